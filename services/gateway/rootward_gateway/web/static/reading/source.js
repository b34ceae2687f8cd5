// A file's text, with a link on each line number and on each name that the graph knows.
import { useListener } from "../hooks.js";
import { shortName } from "../parts/basics.js";
import { languageOf, tokenLines, withSpans } from "../parts/highlight.js";
import { fileHref, linksFrom, versionOf } from "../parts/links.js";
import { html, useMemo, useRef, useState } from "../vendor/libraries.js";
import { Hover } from "./hover.js";
import { isChoice, placeNames } from "./names.js";
import { LINE_HEIGHT, stayAt, useScrolling } from "./scrolling.js";

/** The browser lays out only the blocks in view, and still finds text in the others. */
const BLOCK = 100;
/** Blocks further than this from what is in sight are plain text, which is far quicker to build. */
const LINES_AHEAD = 1000;
const HOVER_MILLISECONDS = 200;

/** Where a name leads: from a use to the definition, and from there to the references. */
const leadsTo = ({ defines, uses }, here) =>
  defines ? { ...here, symbol: defines.id, tab: "References" } : { symbol: uses[0].symbol.id };

function Block({ lines, start, first, last, view, path, address }) {
  const isRich = useRef(false);
  isRich.current ||= start < view[1] + LINES_AHEAD && start > view[0] - LINES_AHEAD;
  const row = ({ pieces, names, remote }, at) => {
    const line = start + at;
    const link = (content, name) =>
      html`<a class="name" href=${address(leadsTo(name, { path, line }))} data-name=${names.indexOf(name)}>${content}</a>`;
    const chip = ({ symbol }) =>
      html`<a class="remote" href=${address({ symbol: symbol.id })} title=${symbol.id} aria-label=${`Calls ${shortName(symbol)}`} data-label=${shortName(symbol)} />`;
    return html`<div class=${first <= line && line <= last ? "line marked" : "line"} data-line=${line}>
      <a class="gutter" href=${address({ path, line })} tabindex="-1" aria-label="Line ${line}" data-label=${line} />
      <code>${withSpans(pieces, names, link)}</code>${remote.map(chip)}
    </div>`;
  };
  const isMarked = first < start + BLOCK && last >= start;
  return useMemo(() => {
    const own = lines.slice(start - 1, start - 1 + BLOCK);
    return html`<div class="block" style=${{ height: `${own.length * LINE_HEIGHT}px` }}>
      ${isRich.current ? own.map(row) : html`<pre>${own.map(({ text }) => text).join("\n")}</pre>`}
    </div>`;
  }, [lines, isRich.current, isMarked && first, isMarked && last]);
}

function useHover() {
  const [hover, setHover] = useState(null);
  const timer = useRef();
  function show(next, delay = HOVER_MILLISECONDS) {
    clearTimeout(timer.current);
    timer.current = setTimeout(setHover, delay, next);
  }
  const close = () => show(null, 0);
  useListener("hashchange", close);
  useListener("keydown", ({ key }) => key === "Escape" && close());
  useListener("wheel", ({ target }) => target.closest(".hover") || close());
  return [hover, show];
}

/** The lines from `first` to `last` are marked. `view` is the first and the last line in sight. */
export function Source({ text, links, first, last, route, view, onView }) {
  const { path, language } = links.file;
  const { texts, lines, width } = useMemo(() => {
    const plain = text.replace(/\r(?=\n|$)/g, "").replace(/\n$/, "");
    const tokens = tokenLines(plain, language || languageOf(path));
    const texts = plain.split("\n");
    return {
      texts,
      lines: placeNames(tokens, links).map((line, at) => ({
        ...line,
        pieces: tokens[at],
        text: texts[at],
      })),
      width: texts.reduce((most, line) => Math.max(most, line.replaceAll("\t", "    ").length), 0),
    };
  }, [text, links]);
  const { box, onScroll } = useScrolling({ texts, first, route, onView });
  const [hover, showHover] = useHover();
  const to = linksFrom(route);
  const address = (place) =>
    fileHref(route.path[1], place.path, place.line, { ...versionOf(route.query), ...place });

  function pointedAt({ target }) {
    const anchor = target.closest("a");
    const line = Number(anchor?.closest(".line")?.dataset.line);
    return { anchor, here: { path, line }, name: lines[line - 1]?.names[anchor.dataset.name] };
  }
  function onClick(event) {
    const { anchor, here, name } = pointedAt(event);
    if (!anchor || event.ctrlKey || event.metaKey) return;
    if (anchor.matches(".gutter")) {
      event.preventDefault();
      const ends = event.shiftKey && first ? [first, here.line].sort((a, b) => a - b) : [here.line];
      stayAt(to({ ...route.query, path, line: [...new Set(ends)].join("-") }));
      return;
    }
    if (!name || event.shiftKey) return;
    event.preventDefault();
    if (isChoice(name)) showHover({ ...pointedAt(event), takesFocus: true }, 0);
    else location.assign(to(leadsTo(name, here)));
  }
  const point = (event) => showHover(pointedAt(event).name ? pointedAt(event) : null);
  const starts = Array.from({ length: Math.ceil(lines.length / BLOCK) }, (_, at) => at * BLOCK + 1);
  const stay = () => showHover(hover);
  const leave = () => showHover(null);
  return html`<div class="source" ref=${box} tabindex="0" role="region" aria-label=${path}
      ...${{ onScroll, onClick }} onMouseOver=${point} onFocusIn=${point} onMouseLeave=${leave}>
      <div style=${{ "--columns": width, "--line": `${LINE_HEIGHT}px` }}>
        ${starts.map((start) => html`<${Block} key=${start} ...${{ lines, start, first, last, view, path, address }} />`)}
      </div>
    </div>
    ${
      hover?.anchor.isConnected &&
      html`<${Hover} ...${hover} to=${to} onMouseEnter=${stay} onMouseLeave=${leave} />`
    }`;
}

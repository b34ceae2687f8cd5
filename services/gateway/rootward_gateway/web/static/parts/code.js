// Code and diffs. Highlighting gives a tree that becomes text nodes, so no text is ever parsed as HTML.
import {
  html,
  lowlight,
  parsePatch,
  useEffect,
  useMemo,
  useRef,
  useState,
} from "../vendor/libraries.js";

const HIGHLIGHT_LIMIT = 300_000;
const WINDOW = 1500;

function highlightedLines(text, language) {
  if (text.length > HIGHLIGHT_LIMIT || !language || !lowlight.registered(language))
    return text.split("\n");
  const lines = [[]];
  (function walk(node, style) {
    if (node.type !== "text") {
      return node.children.forEach((child) =>
        walk(child, node.properties?.className.join(" ") ?? style),
      );
    }
    node.value.split("\n").forEach((piece, place) => {
      if (place) lines.push([]);
      lines.at(-1).push(style ? html`<span class=${style}>${piece}</span>` : piece);
    });
  })(lowlight.highlight(language, text));
  return lines;
}

/** `first` numbers the lines, and `marked` is the one to show. */
export function Code({ text, language, first = 0, marked = 0 }) {
  const lines = useMemo(
    () => highlightedLines(text.replace(/\n$/, ""), language),
    [text, language],
  );
  const [whole, setWhole] = useState(false);
  const target = useRef();
  useEffect(() => target.current?.scrollIntoView({ block: "center" }), [text, marked]);
  const shown = whole ? lines : lines.slice(0, Math.max(marked - first, 0) + WINDOW);
  return html`<div class="code" tabindex="0">
    ${shown.map((line, place) => {
      const here = first > 0 && first + place === marked;
      return html`<div class=${here ? "line marked" : "line"} ref=${here ? target : null}>
        ${first > 0 && html`<span class="gutter">${first + place}</span>`}<code>${line}</code>
      </div>`;
    })}
    ${shown.length < lines.length && html`<button onClick=${() => setWhole(true)}>Show all ${lines.length} lines</button>`}
  </div>`;
}

function filesOf(patch) {
  try {
    return patch.split(/^(?=diff --git )/m).map((part) => ({ part, ...parsePatch(part)[0] }));
  } catch {
    return null;
  }
}

function Hunk({ hunk, language }) {
  let [old, now] = [hunk.oldStart, hunk.newStart];
  const lines = highlightedLines(hunk.lines.map((line) => line.slice(1)).join("\n"), language);
  return html`<div class="line hunk"><code>@@ -${old},${hunk.oldLines} +${now},${hunk.newLines} @@</code></div>
    ${hunk.lines.map(
      ([sign], place) => html`<div class="line ${{ "+": "added", "-": "removed" }[sign] ?? ""}">
      <span class="gutter">${" -".includes(sign) ? old++ : ""}</span>
      <span class="gutter">${" +".includes(sign) ? now++ : ""}</span>
      <code>${sign} ${lines[place]}</code>
    </div>`,
    )}`;
}

export function Diff({ patch }) {
  const files = useMemo(() => filesOf(patch), [patch]);
  if (!files) return html`<${Code} text=${patch} />`;
  return files.map(({ part, hunks, oldFileName, newFileName }) => {
    if (!hunks?.length) return html`<${Code} text=${part.split("GIT binary patch")[0]} />`;
    const path = (newFileName === "/dev/null" ? oldFileName : newFileName).slice(2);
    return html`<div class="file mono">${path}</div>
      <div class="code" tabindex="0">
        ${hunks.map((hunk) => html`<${Hunk} hunk=${hunk} language=${path.split(".").pop()} />`)}
      </div>`;
  });
}

export function DownloadPatch({ patch, name }) {
  function download() {
    const url = URL.createObjectURL(new Blob([patch], { type: "text/x-diff" }));
    Object.assign(document.createElement("a"), { href: url, download: `${name}.patch` }).click();
    setTimeout(() => URL.revokeObjectURL(url));
  }
  return html`<button onClick=${download}>Download patch</button>`;
}

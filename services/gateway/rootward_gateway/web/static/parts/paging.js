// Lists that come a page at a time, and that stay in view while a newer snapshot's are loaded.
import { useLoad } from "../hooks.js";
import { html, useMemo, useRef, useState } from "../vendor/libraries.js";
import { number } from "./basics.js";
import { Sentence } from "./places.js";

/** Like `useLoad`, but when only `version` changes, the last value stays until the next one comes. */
export function useCurrent(load, inputs, version) {
  const loaded = useLoad(load, [inputs, version]);
  const asked = JSON.stringify(inputs);
  const last = useRef({});
  if (!loaded.loading) last.current = { asked, value: loaded.value };
  const kept = loaded.loading && last.current.asked === asked && last.current.value;
  return kept ? { value: kept, busy: true, reload: loaded.reload } : loaded;
}

/**
 * `loadPage(offset, previous)` gives `{items}` with a `total`, or else with `more`. The value is the
 * first page, with the items of all the pages so far.
 */
export function usePages(loadPage, inputs, version) {
  const asked = JSON.stringify(inputs);
  const [wanted, setWanted] = useState({});
  const count = wanted.asked === asked ? wanted.count : 1;
  const pages = useMemo(() => [], [asked, JSON.stringify(version)]);
  async function load() {
    const items = [];
    let more = true;
    for (let at = 0; more && at < count; at++) {
      const page = (pages[at] ??= await loadPage(items.length, pages[at - 1]));
      items.push(...page.items);
      more = page.items.length > 0 && (page.more ?? items.length < page.total);
    }
    return { ...pages[0], items, more };
  }
  const loaded = useCurrent(load, inputs, [version, count]);
  return { ...loaded, showMore: () => setWanted({ asked, count: count + 1 }) };
}

/** Says how much of a list is shown, with the way on. */
export function More({ of: { value, busy, showMore } }) {
  const { items, total, more } = value;
  if (!more && !(items.length < total)) return null;
  const shown = total ? `${number(items.length)} of ${number(total)}` : `The first ${items.length}`;
  return html`<p class="more">
    <span class="quiet">${shown} shown.</span>
    ${more && html`<button onClick=${showMore} disabled=${busy}>Show more</button>`}
  </p>`;
}

/** The API's notes on what an answer leaves out, but for those that `More` stands for. */
export function Notes({ notes = [] }) {
  const shown = notes.filter(
    (text) => !/^The list of [\w ]*(callers|points|tests|lines|neighbours) stops at /.test(text),
  );
  return (
    shown.length > 0 &&
    html`<div class="notes" role="note">${shown.map((text) => html`<p>${typeof text === "string" ? html`<${Sentence} text=${text} />` : text}</p>`)}</div>`
  );
}

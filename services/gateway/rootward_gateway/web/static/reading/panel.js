// The chosen symbol, below the code: what it means, and the lists about it.
import { shortName, Tabs, word } from "../parts/basics.js";
import { versionOf } from "../parts/links.js";
import { useCurrent } from "../parts/paging.js";
import { href } from "../router.js";
import { html } from "../vendor/libraries.js";
import { References } from "./references.js";
import { Impact, Neighbours, Similar } from "./related.js";
import { stayAt } from "./scrolling.js";

const LISTS = { References, Neighbours, Impact, Similar };

function Meaning({ repository, symbol, version }) {
  const load = () => repository.collect("meanings", { symbol_ids: symbol.id });
  const { value } = useCurrent(load, [symbol.id], [repository.snapshot.scope, repository.state]);
  const meaning = value?.[0]?.meanings[0]?.meaning;
  const tag = (name) =>
    html` <a class="badge" href=${href(`r/${repository.name}/explore`, { ...version, tag: name })}>${name}</a>`;
  // Without an author, a description only repeats the name and the docstring, which are in view.
  return (
    (meaning?.author || meaning?.tags.length > 0) &&
    html`<p class="meaning">
    ${meaning.author && html`${meaning.description} <span class="quiet">(by ${meaning.author})</span>`}${meaning.tags.map(tag)}
  </p>`
  );
}

/** Neither another list nor closing the panel moves the code. */
function inPlace(event) {
  const link = event.target.closest("nav a, .close");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  stayAt(link.href);
}

/** `closed` is the link to the same place without the symbol. */
export function Panel({ repository, symbol, route, to, closed }) {
  const { path, line, tab } = route.query;
  const version = versionOf(route.query);
  const List = Object.hasOwn(LISTS, tab) && LISTS[tab];
  const tabs = Object.fromEntries(
    Object.keys(LISTS).map((name) => [
      name,
      to({ path, line, symbol: symbol.id, tab: name === tab ? "" : name }),
    ]),
  );
  return html`<section class=${List ? "panel open" : "panel"} aria-label="Symbol">
    <header onClick=${inPlace}>
      <h3><a class="mono" href=${to({ symbol: symbol.id, tab })}>${shortName(symbol)}</a> <span class="kind">${word(symbol.kind)}</span></h3>
      <${Tabs} label="Symbol" tabs=${tabs} selected=${tab} />
      <a href=${href(`r/${repository.name}/graph`, { ...version, symbol: symbol.id })}>Show in the graph</a>
      <a class="quiet close" href=${closed} aria-label="Close" title="Close">✕</a>
    </header>
    <${Meaning} ...${{ repository, symbol, version }} />
    ${List && html`<div class="scroller" key=${`${tab} ${symbol.id}`}><${List} ...${{ repository, symbol, route, to }} /></div>`}
  </section>`;
}

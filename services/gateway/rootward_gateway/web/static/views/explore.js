// Searching, with the chosen symbol beside the hits.
import { get } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import { Card, Empty, Loaded, SymbolRow } from "../parts/basics.js";
import { go } from "../router.js";
import { html } from "../vendor/libraries.js";
import { SymbolView } from "./symbol.js";

export function Explore({ repository, route }) {
  const { q, tag, symbol } = route.query;
  const tags = useLoad(() => get("tags"), []);
  const found = useLoad(
    () => (q || tag) && repository.get("search", { query: q, tags: tag, limit: 30 }),
    [q, tag, repository.snapshot.scope, repository.state],
  );
  const search = useAction((fields) => go(`r/${repository.name}/explore`, fields));
  const chosen = symbol ?? found.value?.hits[0]?.symbol.id;
  const showHits = ({ hits, notes }) => html`
    ${notes.map((note) => html`<p class="note">${note}</p>`)}
    ${!hits.length && html`<${Empty}>Nothing was found.<//>`}
    <ul class="rows" aria-label="Hits">
      ${hits.map(
        (
          hit,
        ) => html`<${SymbolRow} repository=${repository.name} symbol=${hit.symbol} keep=${{ q, tag }} selected=${hit.symbol.id === chosen}>
        ${hit.meaning?.author ? hit.meaning.description : hit.symbol.docstring.split("\n")[0]}
      <//>`,
      )}
    </ul>`;
  const detail =
    chosen && html`<${SymbolView} key=${chosen} id=${chosen} ...${{ repository, route }} />`;
  return html`<form class="inline" role="search" key=${`${q}/${tag}`} onSubmit=${search.run}>
      <input class="grow" type="search" name="q" aria-label="Search" defaultValue=${q} autofocus=${!symbol}
        placeholder="A name, or a question such as: where is the token checked" />
      <select name="tag" aria-label="Role">
        <option value="">Any role</option>
        ${tags.value?.tags.map(({ name }) => html`<option defaultSelected=${name === tag}>${name}</option>`)}
      </select>
      <button class="primary">Search</button>
    </form>
    ${
      q || tag
        ? html`<div class="split"><${Card} flush><${Loaded} from=${found} show=${showHits} /><//><div>${detail}</div></div>`
        : detail ||
          html`<${Empty}>Search by name, role or meaning. Press <kbd>/</kbd> to get to the box.<//>`
    }`;
}

// Reading a repository's code, with or without a search beside it.
import { counted, Empty, Loaded } from "../parts/basics.js";
import { linksFrom, searchOf, versionOf } from "../parts/links.js";
import { More, Notes, usePages } from "../parts/paging.js";
import { Hit, HITS_AT_ONCE } from "../reading/hits.js";
import { Lines, matchesOf } from "../reading/lines.js";
import {
  exactRequest,
  isExact,
  isSearch,
  rankedRequest,
  SearchForm,
} from "../reading/search_form.js";
import { Workspace } from "../reading/workspace.js";
import { go, href } from "../router.js";
import { html } from "../vendor/libraries.js";

async function pageOfResults(repository, query, offset) {
  if (!isSearch(query)) return { items: [] };
  if (isExact(query)) {
    const found = await repository.get("lines", { ...exactRequest(query), offset, limit: 200 });
    const items = found.lines.map((line) => ({ ...line, matches: matchesOf(line) }));
    return { ...found, items, first: items[0] && { path: items[0].path, line: items[0].line } };
  }
  const { hits, notes } = await repository.get("search", {
    ...rankedRequest(query),
    offset,
    limit: HITS_AT_ONCE + 1,
  });
  return {
    items: hits.slice(0, HITS_AT_ONCE),
    more: hits.length > HITS_AT_ONCE,
    notes: notes.filter((text) => !text.endsWith("more have the tag.")),
    first: hits[0] && { symbol: hits[0].symbol.id },
  };
}

export const Code = ({ repository, route }) =>
  html`<${Workspace} ...${{ repository, route }} place=${route.query} />`;

export function Explore({ repository, route }) {
  const { query } = route;
  const search = searchOf(query);
  const to = linksFrom(route);
  const version = [repository.snapshot.scope, repository.state === "REPOSITORY_STATE_READY"];
  const found = usePages((offset) => pageOfResults(repository, query, offset), [search], version);
  const place = query.symbol || query.path ? query : (found.value?.first ?? {});
  const lines = ({ items, total, files }) => html`
    ${total > 0 && html`<p class="more quiet">${counted(total, "line")} in ${counted(files, "file")}</p>`}
    <${Lines} lines=${items} current=${place} hrefOf=${({ path, line }) => to({ path, line })} />`;
  const hits = ({ items }) => html`<ul class="rows" aria-label="Hits">
    ${items.map((hit) => html`<${Hit} hit=${hit} target=${to({ symbol: hit.symbol.id })} isCurrent=${hit.symbol.id === place.symbol} />`)}
  </ul>`;
  const show = (value) => html`<${Notes} notes=${value.notes} />
    ${!value.items.length && html`<${Empty}>Nothing was found.<//>`}
    ${isExact(query) ? lines(value) : hits(value)}<${More} of=${found} />`;
  const results =
    isSearch(query) &&
    html`<div class="scroller" key=${to({})}><${Loaded} from=${found} show=${show} /></div>`;
  const onSearch = (fields) =>
    go(`r/${repository.name}/explore`, { ...versionOf(query), ...fields });
  return html`<${SearchForm} query=${query} languages=${Object.keys(repository.snapshot.languages).sort()} onSearch=${onSearch}>
      <a href=${href("search", search)}>Search all repositories</a>
    <//>
    <${Workspace} ...${{ repository, route, place, results }} />`;
}

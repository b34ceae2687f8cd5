// A repository at a glance: its size, its entry points, its languages and what was left out.
import { Card, counted, Empty, Loaded, number, SymbolRow, Table, Time } from "../parts/basics.js";
import { versionOf } from "../parts/links.js";
import { More, Notes, usePages } from "../parts/paging.js";
import { go } from "../router.js";
import { html } from "../vendor/libraries.js";

const SORTS = {
  "": "All",
  endpoint: "Endpoints",
  command: "Commands",
  handler: "Handlers",
  job: "Jobs",
  file: "Scripts",
  uncalled: "Code with no known caller",
};

function Languages({ snapshot }) {
  const counts = Object.entries(snapshot.languages)
    .filter(([name]) => name)
    .sort((a, b) => b[1] - a[1]);
  if (!counts.length) return html`<${Empty}>No file is in a language that Rootward parses.<//>`;
  return counts.map(
    ([name, files]) => html`<div class="share">
    <span>${name}</span><progress aria-label=${name} max=${counts[0][1]} value=${files} /><span class="quiet">${counted(files, "file")}</span>
  </div>`,
  );
}

function EntryPoints({ repository, route: { query } }) {
  const { entries: sort = "" } = query;
  const kinds = sort === "uncalled" ? ["function", "method"] : sort;
  async function page(offset) {
    const { entry_points, total } = await repository.get("entry-points", {
      kinds,
      offset,
      limit: offset ? 200 : 30,
    });
    return { items: entry_points, total };
  }
  const found = usePages(page, [sort], repository.snapshot.scope);
  const row = ({
    symbol,
    served_by,
  }) => html`<${SymbolRow} repository=${repository.name} symbol=${symbol} keep=${versionOf(query)}>
    ${
      served_by.length > 0
        ? `Runs ${served_by
            .slice(0, 3)
            .map((id) => id.split("::").pop())
            .join(", ")}${served_by.length > 3 ? ` and ${served_by.length - 3} more` : ""}`
        : /FUNCTION|METHOD/.test(symbol.kind) && "No caller is known outside tests"
    }
  <//>`;
  const show = ({ items }) => html`
    ${!items.length && html`<${Empty}>None was found.<//>`}
    <ul class="rows entries" aria-label="Entry points">${items.map(row)}</ul><${More} of=${found} />
    <${Notes} notes=${["Tests are left out, and so is what an unknown framework registers."]} />`;
  const choose = ({ target }) =>
    go(`r/${repository.name}/overview`, { ...versionOf(query), entries: target.value });
  const aside = html`<select aria-label="Kind of entry point" value=${sort} onChange=${choose}>
    ${Object.entries(SORTS).map(([value, name]) => html`<option value=${value}>${name}</option>`)}
  </select>`;
  return html`<${Card} title="Entry points" aside=${aside} flush><${Loaded} from=${found} show=${show} /><//>`;
}

function Skipped({ repository }) {
  async function page(_, previous) {
    const { files, next_page_token: next } = await repository.get("skipped", {
      page_size: 200,
      page_token: previous?.next,
    });
    return { items: files, next, more: Boolean(next), total: repository.skipped };
  }
  const found = usePages(page, [], repository.snapshot.scope);
  const show = ({ items }) =>
    items.length
      ? html`<div class="bounded"><${Table} heads=${["File", "Reason"]} rows=${items.map((file) => [html`<code>${file.path}</code>`, file.reason])} /></div>
          <${More} of=${found} />`
      : html`<${Empty}>No file was left out.<//>`;
  return html`<${Card} title="Skipped files (${number(repository.skipped)})" flush><${Loaded} from=${found} show=${show} /><//>`;
}

export function Overview({ repository, route }) {
  const { snapshot } = repository;
  return html`<div class="figures">
      ${["files", "symbols", "edges"].map((what) => html`<div><b>${number(snapshot[what])}</b>${what}</div>`)}
      <div><b class="mono">${snapshot.commit.slice(0, 8) || "no commit"}</b><${Time} value=${snapshot.created} /></div>
    </div>
    <div class="halves">
      <${EntryPoints} ...${{ repository, route }} />
      <div>
        <${Card} title="Languages"><${Languages} snapshot=${snapshot} /><//>
        ${!repository.branch && repository.past !== "kept" && html`<${Skipped} repository=${repository} />`}
      </div>
    </div>`;
}

// One repository: its frame of tabs, and its overview.
import { about, get, post, remove } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  counted,
  Empty,
  Failure,
  Heading,
  isAdmin,
  Loaded,
  mayWrite,
  number,
  SymbolRow,
  Table,
  Tabs,
  Time,
  word,
} from "../parts/basics.js";
import { go, href } from "../router.js";
import { html } from "../vendor/libraries.js";
import { Chat } from "./chat.js";
import { Explore } from "./explore.js";
import { Fix } from "./fix.js";
import { Graph } from "./graph.js";
import { sourceOf } from "./repositories.js";

const WORKING = ["queued", "indexing", "enriching"];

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

function Overview({ repository }) {
  const { name, snapshot } = repository;
  const entries = useLoad(() => repository.get("entry-points", { limit: 30 }), [snapshot.scope]);
  const skipped = useLoad(() => repository.get("skipped", { page_size: 200 }), [snapshot.scope]);
  const showEntries = ({ entry_points, total }) => html`<ul class="rows">
      ${entry_points.map((each) => html`<${SymbolRow} repository=${name} symbol=${each.symbol} />`)}
    </ul>
    ${(!total || total > entry_points.length) && html`<${Empty}>${entry_points.length} of ${number(total)} shown.<//>`}`;
  const showSkipped = ({ files, next_page_token }) => html`
    ${files.length > 0 && html`<div class="bounded"><${Table} heads=${["File", "Reason"]} rows=${files.map((f) => [html`<code>${f.path}</code>`, f.reason])} /></div>`}
    ${!files.length && html`<${Empty}>No file was left out.<//>`}
    ${next_page_token && html`<${Empty}>These are the first 200; <code>rootward index --skipped</code> lists all.<//>`}`;
  return html`<div class="figures">
      ${["files", "symbols", "edges"].map((what) => html`<div><b>${number(snapshot[what])}</b>${what}</div>`)}
      <div><b class="mono">${snapshot.commit.slice(0, 8) || "no commit"}</b><${Time} value=${snapshot.created} /></div>
    </div>
    <div class="halves">
      <${Card} title="Entry points" flush><${Loaded} from=${entries} show=${showEntries} /><//>
      <div>
        <${Card} title="Languages"><${Languages} snapshot=${snapshot} /><//>
        <${Card} title="Skipped files (${number(repository.skipped)})" flush><${Loaded} from=${skipped} show=${showSkipped} /><//>
      </div>
    </div>`;
}

const VIEWS = { Overview, Explore, Graph, Fix, Chat };

function Progress({ repository: { state, progress } }) {
  const total = Number(progress?.total ?? 0);
  return html`<div class="notice" role="status">
    <span>${progress?.stage || word(state)}${total > 0 && `: ${number(progress.done)} of ${number(total)}`}</span>
    ${total > 0 ? html`<progress max=${total} value=${progress.done} />` : html`<progress key="endless" />`}
  </div>`;
}

export function Repository({ name, route, caller }) {
  const loaded = useLoad(() => get(`repositories/${name}`), [name], 1000);
  const refresh = useAction(() => post(`repositories/${name}/refresh`).then(loaded.reload));
  const erase = useAction(async () => {
    if (confirm(`Delete ${name}, with its runs, conversations and descriptions?`)) {
      await remove(`repositories/${name}`);
      go("");
    }
  });
  const selected =
    Object.keys(VIEWS).find((each) => each.toLowerCase() === route.path[2]) ?? "Overview";
  const tabs = Object.fromEntries(
    Object.keys(VIEWS).map((each) => [each, href(`r/${name}/${each.toLowerCase()}`)]),
  );
  const show = ({ repository }) => html`
    <${Heading} title=${name}>
      <${Badge} value=${repository.state} />
      <span class="quiet grow">${sourceOf(repository)}</span>
      ${mayWrite(caller) && html`<button onClick=${refresh.run}>Refresh</button>`}
      ${isAdmin(caller) && html`<button class="danger" onClick=${erase.run} disabled=${erase.busy}>Delete</button>`}
    <//>
    <${Tabs} label="Repository" ...${{ tabs, selected }} />
    <${Failure} error=${refresh.error ?? erase.error ?? (repository.error && { message: repository.error })} />
    ${WORKING.includes(word(repository.state)) && html`<${Progress} repository=${repository} />`}
    ${
      repository.snapshot
        ? html`<${VIEWS[selected]} key=${selected} repository=${about(repository)} ...${{ route, caller }} />`
        : html`<${Empty}>Nothing is indexed yet.<//>`
    }`;
  return html`<${Loaded} from=${loaded} show=${show} />`;
}

// One repository: its heading, its branch and its tabs.
import { about, post, remove } from "../api.js";
import { useAction } from "../hooks.js";
import {
  Badge,
  Empty,
  Failure,
  Heading,
  isAdmin,
  Loaded,
  number,
  Tabs,
  word,
} from "../parts/basics.js";
import { versionOf } from "../parts/links.js";
import { Sentence } from "../parts/places.js";
import { Past, useVersion } from "../reading/version.js";
import { go, goLater, href } from "../router.js";
import { html } from "../vendor/libraries.js";
import { Chat } from "./chat.js";
import { Code, Explore } from "./explore.js";
import { Fix } from "./fix.js";
import { Graph } from "./graph.js";
import { Overview } from "./overview.js";
import { mayEdit, mayRefresh, sourceOf } from "./repositories.js";

const WORKING = ["queued", "indexing", "enriching"];
const VIEWS = { Overview, Code, Explore, Graph, Fix, Chat };
/** These read one snapshot at a time, of any branch. */
const READING = ["Overview", "Code", "Explore", "Graph"];

function Branches({ repository: { branches, branch, ref, mainBranch }, route: { path, query } }) {
  const choose = ({ target }) => go(path.join("/"), { ...query, branch: target.value, run: "" });
  return (
    branches.length > 0 &&
    html`<select aria-label="Branch" value=${branch ?? ""} onChange=${choose}>
    <option value="">${ref || mainBranch || "Default branch"}</option>
    ${branches.map((each) => html`<option value=${each.line}>${each.ref || each.folder || each.line}</option>`)}
  </select>`
  );
}

function Staleness({ repository }) {
  const { branch } = repository;
  const { freshness } = repository.branches.find((each) => each.line === branch) ?? repository;
  const warning = repository.gone
    ? "Its organisation no longer lists this repository."
    : freshness?.stale;
  return (
    warning &&
    html`<p class="notice warn" role="status"><span><b>This code may be out of date.</b> <${Sentence} text=${warning} /></span></p>`
  );
}

function Progress({ repository: { state, progress } }) {
  const total = Number(progress?.total ?? 0);
  return html`<div class="notice" role="status">
    <span>${progress?.stage || word(state)}${total > 0 && `: ${number(progress.done)} of ${number(total)}`}</span>
    ${total > 0 ? html`<progress max=${total} value=${progress.done} />` : html`<progress key="endless" />`}
  </div>`;
}

export function Repository({ name, route, caller }) {
  const selected =
    Object.keys(VIEWS).find((each) => each.toLowerCase() === route.path[2]) ?? "Overview";
  const isReading = READING.includes(selected);
  const version = versionOf(isReading ? route.query : {});
  const loaded = useVersion(name, version, 1000);
  const refresh = useAction(() => post(`repositories/${name}/refresh`).then(loaded.reload));
  const erase = useAction(async () => {
    if (confirm(`Delete ${name}, with its runs, conversations and descriptions?`)) {
      const leave = goLater();
      await remove(`repositories/${name}`);
      leave("");
    }
  });
  const tabs = Object.fromEntries(
    Object.keys(VIEWS).map((each) => [
      each,
      href(`r/${name}/${each.toLowerCase()}`, READING.includes(each) ? version : {}),
    ]),
  );
  const show = (repository) => html`
    <${Heading} title=${repository.name}>
      <${Badge} value=${repository.state} />
      ${isReading && html`<${Branches} ...${{ repository, route }} />`}
      <span class="quiet grow origin">${sourceOf(repository)}</span>
      ${mayEdit(caller, repository) && html`<a href=${href("", { edit: repository.name })}>Edit</a>`}
      ${mayRefresh(caller, repository) && html`<button onClick=${refresh.run}>Refresh</button>`}
      ${isAdmin(caller) && html`<button class="danger" onClick=${erase.run} disabled=${erase.busy}>Delete</button>`}
    <//>
    <${Tabs} label="Repository" ...${{ tabs, selected }} />
    <${Failure} error=${refresh.error ?? erase.error ?? (repository.error && { message: repository.error })} />
    <${Staleness} repository=${repository} /><${Past} ...${{ repository, route }} />
    ${WORKING.includes(word(repository.state)) && (selected === "Overview" || !repository.snapshot) && html`<${Progress} repository=${repository} />`}
    ${
      repository.snapshot
        ? html`<${VIEWS[selected]} key=${selected} repository=${about(repository, isReading)} ...${{ route, caller }} />`
        : html`<${Empty}>Nothing is indexed yet.<//>`
    }`;
  return html`<${Loaded} from=${loaded} show=${show} />`;
}

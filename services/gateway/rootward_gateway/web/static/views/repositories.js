// The list of repositories.
import { getAll, post } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Heading,
  isAdmin,
  Loaded,
  mayWrite,
  number,
  Table,
  Time,
  word,
} from "../parts/basics.js";
import { href } from "../router.js";
import { html, useState } from "../vendor/libraries.js";
import { Organisations } from "./repositories/organisations.js";
import { Add, Edit } from "./repositories/forms.js";

const WORKING = ["queued", "indexing", "enriching", "deleting"];
const SHOWN = 100;
const FILTERED_FROM = 8;

export const sourceOf = (repository) =>
  `${repository.url || repository.folder || "An upload"} ${repository.ref}`;

export const mayEdit = (caller, repository) =>
  isAdmin(caller) || (mayWrite(caller) && repository.owner === caller.actor);

/** An upload has no source to read again. */
export const mayRefresh = (caller, repository) =>
  mayWrite(caller) && Boolean(repository.url || repository.folder);

const troubleOf = (repository) => repository.error || repository.freshness?.stale;
const lagOf = ({ gone, freshness }) => (gone ? "gone" : freshness?.stale ? "stale" : "");

function Actions({ caller, repository, changed }) {
  const { name } = repository;
  const refresh = useAction(() => post(`repositories/${name}/refresh`).then(changed));
  if (word(repository.state) === "deleting") return null;
  const isIdle = !WORKING.includes(word(repository.state));
  return html`<div class="row-actions">
      ${isIdle && mayRefresh(caller, repository) && html`<button class="plain" aria-label=${`Refresh ${name}`} disabled=${refresh.busy} onClick=${refresh.run}>Refresh</button>`}
      ${mayEdit(caller, repository) && html`<a href=${href("", { edit: name })} aria-label=${`Edit ${name}`}>Edit</a>`}
    </div>
    <${Failure} error=${refresh.error} />`;
}

function List({ caller, repositories, changed }) {
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(SHOWN);
  if (!repositories.length)
    return html`<${Empty}>${isAdmin(caller) ? "No repositories yet." : "There are no repositories that you may see."}<//>`;
  const words = filter.toLowerCase().split(/\s+/);
  const fitting = repositories.filter((each) => {
    const text = `${each.name} ${sourceOf(each)} ${word(each.state)} ${lagOf(each)}`.toLowerCase();
    return words.every((wanted) => text.includes(wanted));
  });
  const rowOf = (each) => [
    html`<a href=${href(`r/${each.name}`)}><b>${each.name}</b></a><br /><span class="quiet source">${sourceOf(each)}</span>
      ${troubleOf(each) && html`<div class="trouble">${troubleOf(each)}</div>`}`,
    html`<${Badge} value=${each.state} /> ${lagOf(each) && html`<span class="badge warn">${lagOf(each)}</span>`}`,
    each.snapshot && number(each.snapshot.files),
    html`<${Time} value=${each.snapshot?.created} />`,
    ...(mayWrite(caller)
      ? [html`<${Actions} key=${each.name} ...${{ caller, changed }} repository=${each} />`]
      : []),
  ];
  const heads = [
    "Repository",
    "State",
    "Files",
    "Indexed",
    ...(mayWrite(caller) ? ["Actions"] : []),
  ];
  return html`
    ${
      (repositories.length >= FILTERED_FROM || filter) &&
      html`<div class="repository-filter">
      <input type="search" aria-label="Filter the repositories" placeholder="Filter by name, URL or state, such as stale" value=${filter} onInput=${(event) => setFilter(event.target.value)} />
      <span class="quiet" role="status">${number(fitting.length)} of ${number(repositories.length)}</span>
    </div>`
    }
    ${fitting.length ? html`<${Table} stacked heads=${heads} rows=${fitting.slice(0, most).map(rowOf)} />` : html`<${Empty}>No repository fits.<//>`}
    ${fitting.length > most && html`<${Empty}><button onClick=${() => setMost(Infinity)}>Show all ${number(fitting.length)}</button><//>`}`;
}

export function Repositories({ caller, route }) {
  const [isBusy, setBusy] = useState(true);
  const load = async () => {
    const { repositories } = await getAll("repositories", "repositories");
    setBusy(repositories.some((each) => WORKING.includes(word(each.state))));
    return repositories;
  };
  const listed = useLoad(load, [], isBusy ? 2000 : 10000);
  const changed = () => {
    setBusy(true);
    listed.reload();
  };
  const edited = listed.value?.find((each) => each.name === route.query.edit);
  return html`<${Heading} title="Repositories" />
    ${edited && mayEdit(caller, edited) && html`<${Edit} key=${edited.name} ...${{ caller, changed }} repository=${edited} />`}
    <${Card} flush>
      <${Loaded} from=${listed} show=${(repositories) => html`<${List} ...${{ caller, repositories, changed }} />`} />
    <//>
    ${mayWrite(caller) && html`<${Add} caller=${caller} />`}
    ${isAdmin(caller) && html`<${Organisations} changed=${changed} />`}`;
}

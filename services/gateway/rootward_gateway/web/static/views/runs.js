// The list of runs.
import { get } from "../api.js";
import { useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Heading,
  Loaded,
  number,
  Table,
  Time,
  tokensOf,
} from "../parts/basics.js";
import { href } from "../router.js";
import { html } from "../vendor/libraries.js";

export function Runs({ route }) {
  const { page } = route.query;
  const listed = useLoad(() => get("runs", { page_token: page }), [page], 3000);
  const rowOf = (run) => [
    html`<a href=${href(`runs/${run.id}`)}><b>${run.title}</b></a><br /><span class="quiet">${run.scope.repository} · ${run.agent}</span>`,
    html`<${Badge} value=${run.status} />`,
    number(run.spent?.steps),
    number(tokensOf(run.spent?.usage)),
    html`<${Time} value=${run.created} />`,
  ];
  const show = ({ runs, next_page_token }) =>
    runs.length
      ? html`<${Table} heads=${["Task", "Status", "Steps", "Tokens", "Started"]} rows=${runs.map(rowOf)} />
          ${next_page_token && html`<${Empty}><a href=${href("runs", { page: next_page_token })}>Older runs</a><//>`}`
      : html`<${Empty}>No runs yet. Start one under a repository's Fix tab.<//>`;
  return html`<${Heading} title="Runs" /><${Card} flush><${Loaded} from=${listed} show=${show} /><//>`;
}

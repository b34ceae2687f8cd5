// Tokens and outcomes over time, and tokens by user and repository.
import { get, post } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Card,
  Empty,
  Failure,
  Heading,
  isAdmin,
  Loaded,
  number,
  Table,
  tokensOf,
  word,
} from "../parts/basics.js";
import { DayBars } from "../parts/charts.js";
import { html } from "../vendor/libraries.js";

const DAYS = 30;
const MOST_RUNS = 2000;
const OUTCOMES = { verified: "good", answered: "busy", unverified: "warn", failed: "bad" };
const NOBODY = {
  user: "Webhooks, background jobs and erased users",
  repository: "None, or deleted",
};

async function load() {
  const [usage, caller] = await Promise.all([get("usage", { days: DAYS }), get("caller")]);
  const { days, users, repositories } = usage;
  const runs = [];
  for (let page_token = ""; runs.length < MOST_RUNS;) {
    const page = await get("runs", { page_size: 200, page_token });
    const recent = page.runs.filter((run) => run.created >= days[0].date);
    runs.push(...recent);
    page_token = page.next_page_token;
    if (!page_token || recent.length < page.runs.length) break;
  }
  return { days, runs, users, repositories, caller, limit: Number(usage.tokens_per_day) };
}

const tally = (items, keyOf) =>
  Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));

/** `kind` is `user` or `repository`. With `onChange`, each row's quota can be set. */
function Shares({ kind, shares, onChange }) {
  const save = useAction(async ({ tokens, payer }) => {
    await post("quotas", { quota: { [kind]: payer, tokens_per_day: tokens || undefined } });
    onChange();
  });
  const rowOf = (share) => {
    const [name, limit] = [share.name || share[kind], Number(share.tokens_per_day)];
    const isUsedUp = limit > 0 && Number(share.tokens_today) >= limit;
    return [
      name
        ? html`<b title=${share[kind]}>${name}</b>`
        : html`<span class="quiet">${NOBODY[kind]}</span>`,
      number(tokensOf(share.usage)),
      (share.usage?.cost ?? 0).toFixed(2),
      html`${number(share.tokens_today)} ${isUsedUp && html`<span class="badge bad">used up</span>`}`,
      name && (limit ? number(limit) : html`<span class="quiet">none</span>`),
      name &&
        onChange &&
        html`<form class="quota" key=${share[kind]} onSubmit=${save.run}>
          <input type="hidden" name="payer" value=${share[kind]} />
          <input name="tokens" type="number" min="0" placeholder="default" aria-label="Daily quota of ${name}" />
          <button disabled=${save.busy}>Set</button>
        </form>`,
    ].slice(0, onChange ? 6 : 5);
  };
  if (!shares.length) return html`<${Empty}>No tokens were used.<//>`;
  const heads = [kind === "user" ? "User" : "Repository", "Tokens", "Cost", "Today", "Daily quota"];
  return html`<${Failure} error=${save.error} />
    <${Table} stacked heads=${onChange ? [...heads, "New quota"] : heads} rows=${shares.map(rowOf)} />`;
}

function show({ days, runs, users, repositories, caller, limit }, reload) {
  const onChange = isAdmin(caller) && reload;
  const ended = runs.filter((run) => run.result);
  const tokens = days.map(({ date, usage }) => ({
    date,
    values: {
      prompt: Number(usage?.prompt_tokens ?? 0),
      completion: Number(usage?.completion_tokens ?? 0),
    },
  }));
  const outcomes = days.map(({ date }) => ({
    date,
    values: tally(
      ended.filter((run) => run.created.startsWith(date)),
      (run) => word(run.status),
    ),
  }));
  const failures = Object.entries(
    tally(
      ended.filter((run) => word(run.status) === "failed"),
      (run) => word(run.result.exit),
    ),
  );
  const total = (of) => days.reduce((sum, day) => sum + of(day.usage), 0);
  return html`<div class="figures">
      <div><b>${number(runs.length)}${runs.length >= MOST_RUNS && "+"}</b>runs</div>
      <div><b>${number(ended.filter((run) => word(run.status) === "verified").length)}</b>verified</div>
      <div><b>${number(total(tokensOf))}</b>tokens${limit > 0 && `, at most ${number(limit)} a day`}</div>
      <div><b>${total((usage) => usage?.cost ?? 0).toFixed(2)}</b>cost, where prices are set</div>
    </div>
    <${Card} title="Outcomes"><${DayBars} label="Runs by outcome and day" days=${outcomes} series=${OUTCOMES} /><//>
    <${Card} title="Tokens"><${DayBars} label="Tokens by day" days=${tokens} series=${{ prompt: "busy", completion: "good" }} /><//>
    <${Card} title=${isAdmin(caller) ? "Tokens by user" : "Your tokens"} flush><${Shares} kind="user" shares=${users} onChange=${onChange} /><//>
    <${Card} title="Tokens by repository" flush><${Shares} kind="repository" shares=${repositories} onChange=${onChange} /><//>
    <${Card} title="Why runs failed" flush>
      ${failures.length ? html`<${Table} heads=${["Reason", "Runs"]} rows=${failures} />` : html`<${Empty}>No run failed.<//>`}
    <//>`;
}

export function Usage() {
  const loaded = useLoad(load, []);
  return html`<${Heading} title="Usage"><span class="quiet">The last ${DAYS} days, in UTC</span><//>
    <${Loaded} from=${loaded} show=${(value) => show(value, loaded.reload)} />`;
}

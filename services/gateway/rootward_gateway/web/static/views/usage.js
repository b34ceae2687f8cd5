// Tokens and outcomes over time.
import { get } from "../api.js";
import { useLoad } from "../hooks.js";
import { Card, Empty, Heading, Loaded, number, Table, tokensOf, word } from "../parts/basics.js";
import { DayBars } from "../parts/charts.js";
import { html } from "../vendor/libraries.js";

const DAYS = 30;
const MOST_RUNS = 2000;
const OUTCOMES = { verified: "good", answered: "busy", unverified: "warn", failed: "bad" };

async function load() {
  const { days, tokens_per_day } = await get("usage", { days: DAYS });
  const runs = [];
  for (let page_token = ""; runs.length < MOST_RUNS;) {
    const page = await get("runs", { page_size: 200, page_token });
    const recent = page.runs.filter((run) => run.created >= days[0].date);
    runs.push(...recent);
    page_token = page.next_page_token;
    if (!page_token || recent.length < page.runs.length) break;
  }
  return { days, runs, limit: Number(tokens_per_day) };
}

const tally = (items, keyOf) =>
  Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));

function show({ days, runs, limit }) {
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
    <${Card} title="Why runs failed" flush>
      ${failures.length ? html`<${Table} heads=${["Reason", "Runs"]} rows=${failures} />` : html`<${Empty}>No run failed.<//>`}
    <//>`;
}

export const Usage =
  () => html`<${Heading} title="Usage"><span class="quiet">The last ${DAYS} days, in UTC</span><//>
  <${Loaded} from=${useLoad(load, [])} show=${show} />`;

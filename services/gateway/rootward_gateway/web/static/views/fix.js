// From a report or a failing test to its suspects, and on to a run.
import { freshKey, get, getAll } from "../api.js";
import { readDraft, useDraft, writeDraft } from "../drafts.js";
import { pause, useAction, useLoad, useSettled } from "../hooks.js";
import { Card, Empty, Failure, Loaded, mayWrite, submitOnShortcut } from "../parts/basics.js";
import { Suspects } from "../parts/suspects.js";
import { goLater } from "../router.js";
import { html } from "../vendor/libraries.js";

const TYPING_MILLISECONDS = 400;
const PATIENCE_MILLISECONDS = 3000;
const TRACKED = /^(https?:\/\/\S+|[A-Z][A-Z0-9_]+-\d+|([\w-]+\/[\w./-]+)?#\d+)$/;
const METHODS = { fix: "Eight stages", lean: "Lean" };

export function Fix({ repository, caller }) {
  const drafts = ["report", "test"].map((kind) => `${kind}/${repository.name}`);
  const [text, setText] = useDraft(drafts[0]);
  const [test, setTest] = useDraft(drafts[1]);
  const settled = useSettled(text, TYPING_MILLISECONDS).trim();
  const mayStart = mayWrite(caller);
  const model = useLoad(() => mayStart && get("model"), []);
  const isLate = useLoad(() => pause(PATIENCE_MILLISECONDS).then(() => true), []).value;
  const agents = useLoad(
    () => getAll("agents", "agents", { "scope.repository": repository.name }),
    [],
  );
  const own = agents.value?.agents.filter(
    (each) =>
      each.provenance !== "PROVENANCE_BUILT_IN" &&
      each.trusted &&
      ["lean", "staged"].includes(each.method),
  );

  async function read(report) {
    if (!mayStart || !TRACKED.test(report.trim())) return { report };
    return get("issue", { reference: report.trim(), "scope.repository": repository.name });
  }
  const found = useLoad(
    async () =>
      settled && repository.post("locate", { report: (await read(settled)).report, limit: 8 }),
    [settled],
  );
  const start = useAction(async ({ agent, attempts, steps, suite, unverified }) => {
    const go = goLater();
    const { report, url } = await read(text);
    const { run } = await repository.post("runs", {
      ...{ agent, attempts, test, suite },
      task: report,
      issue: url,
      budget: { steps: steps || 0 },
      allow_unverified: Boolean(unverified),
      idempotency_key: freshKey(),
    });
    [text, test].forEach(
      (sent, place) => readDraft(drafts[place]) === sent && writeDraft(drafts[place], null),
    );
    go(`runs/${run.id}`);
  });
  const locate = useAction(async () => {
    const go = goLater();
    const { report } = await read(text);
    go(
      `runs/${(await repository.post("localisations", { test, report, idempotency_key: freshKey() })).run.id}`,
    );
  });
  const starting = html`
    <label title="With a failing test, the report may be empty.">Failing test<input class="mono" value=${test} onInput=${({ target }) => setTest(target.value)}
      placeholder="A command that fails because of the bug" /></label>
    <details><summary>More options</summary><div class="stack">
      <label>Suite<input class="mono" name="suite" placeholder="A command to run in place of the project's whole suite" /></label>
      <label>Most steps<input name="steps" type="number" min="1" /></label>
      <label class="inline"><input type="checkbox" name="unverified" />Go on if the suite can't start, for an unverified patch</label>
    </div></details>
    ${model.loading && isLate && html`<p class="notice warn">The model's server has not answered yet.</p>`}
    <${Failure} error=${start.error ?? locate.error ?? model.error} />
    <div class="inline">
      <label>Method<select name="agent">
        ${Object.entries(METHODS).map(([name, label]) => html`<option value=${name}>${label}</option>`)}
        ${own?.map(({ name }) => html`<option>${name}</option>`)}
      </select></label>
      <label class="grow">Attempts<input name="attempts" type="number" min="1" max="8" defaultValue="1" required /></label>
      ${test.trim() && html`<button type="button" onClick=${locate.run} disabled=${locate.busy}>Rank suspects by the test</button>`}
      ${model.error?.reason !== "no_model" && html`<button class="primary" disabled=${start.busy || !(text.trim() || test.trim())}>Start the fix</button>`}
    </div>`;
  return html`<div class="halves">
    <${Card} title="Report">
      <form class="stack" onSubmit=${start.run}>
        <textarea class="mono" rows="14" autofocus aria-label="Report" value=${text} onInput=${({ target }) => setText(target.value)} onKeyDown=${mayStart && submitOnShortcut}
          placeholder="Paste a bug report or a stack trace${mayStart ? ", or the URL of an issue" : ""}." />
        ${mayStart && starting}
      </form>
    <//>
    <${Card} title="Suspects" flush>
      ${
        settled
          ? html`<${Loaded} from=${found} show=${(value) => html`<${Suspects} repository=${repository.name} found=${value} />`} />`
          : html`<${Empty}>The likeliest code appears here as you type. It needs no chat model.<//>`
      }
    <//>
  </div>`;
}

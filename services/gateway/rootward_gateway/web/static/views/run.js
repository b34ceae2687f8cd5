// One run: its verdict first, and then its changes, evidence, report and steps.
import { remove } from "../api.js";
import { writeDraft } from "../drafts.js";
import { useAction } from "../hooks.js";
import { Answer } from "../parts/answer.js";
import {
  Badge,
  Card,
  counted,
  duration,
  Failure,
  Heading,
  Loaded,
  mayChange,
  ownerOf,
  Since,
  Tabs,
  Time,
  tokensOf,
  word,
} from "../parts/basics.js";
import { Markdown } from "../parts/markdown.js";
import { About } from "../parts/places.js";
import { Suspects } from "../parts/suspects.js";
import { goLater, href } from "../router.js";
import { Changes, hasChanges, useDiff } from "../run/changes.js";
import { Evidence } from "../run/evidence.js";
import { isWorking, useRun } from "../run/follow.js";
import { Steps } from "../run/steps.js";
import { Verdict } from "../run/verdict.js";
import { html, useMemo, useState } from "../vendor/libraries.js";

export const mayDelete = (caller, run) =>
  mayChange(caller, run) &&
  !run.parent_id &&
  !run.conversation_id &&
  (run.result || word(run.status) === "interrupted");

/** Says whether the user went through with it. */
export async function deleteRun(run) {
  if (!confirm(`Delete “${run.title}”, with its steps and its patch?`)) return false;
  await remove(`runs/${run.id}`);
  for (const kind of ["review", "guidance"]) writeDraft(`${kind}/${run.id}`, null);
  return true;
}

function Facts({ run, caller, seen }) {
  const { started } = seen;
  const { repository } = run.scope;
  const owner = ownerOf(caller, run);
  const commit = run.result?.commit ?? started?.snapshot.commit;
  const cost = run.spent?.usage?.cost;
  const link = (path, text) => html`<a href=${href(path)}>${text}</a>`;
  const hasAgent = started && !started.given && !started.recording;
  const facts = [
    html`${link(`r/${repository}`, repository)}${commit && html` at <code>${commit.slice(0, 8)}</code>`}${started?.snapshot.uncommitted && ", with uncommitted changes"}`,
    hasAgent &&
      html`<a href=${href(`agents/${run.agent}`, { repository })}>${run.agent}</a>${run.agent_version > 0 && `, version ${run.agent_version}`}`,
    html`started ${owner && `by ${owner} on `}<${Time} value=${run.created} />`,
    run.result && seen.seconds && `took ${duration(seen.seconds)}`,
    isWorking(run) &&
      seen.goingSince &&
      html`going for <${Since} value=${new Date(seen.goingSince) - (seen.seconds ?? 0) * 1000} />`,
    hasAgent &&
      `${counted(run.spent?.steps, "step")}, ${counted(tokensOf(run.spent?.usage), "token")}`,
    cost > 0 && `cost ${cost.toLocaleString("en", { maximumSignificantDigits: 3 })}`,
    /^https?:/.test(started?.issue) &&
      html`<a href=${started.issue} target="_blank" rel="noreferrer">the issue</a>`,
    run.parent_id && html`part of ${link(`runs/${run.parent_id}`, run.parent_id)}`,
    run.conversation_id && link(`r/${repository}/chat/${run.conversation_id}`, "its conversation"),
  ];
  return html`<ul class="facts quiet">${facts.filter(Boolean).map((fact) => html`<li>${fact}</li>`)}</ul>`;
}

function tabsOf(run) {
  const { result } = run;
  const isAnswer = word(result?.exit) === "answered";
  const shown = {
    Suspects: result?.suspects,
    Answer: isAnswer && !result.suspects && (result.answer || result.report),
    Changes: hasChanges(run),
    Evidence: result && !isAnswer && (result.patch || result.introduced_by),
    Report: result?.report && !isAnswer,
    Steps: true,
  };
  return Object.keys(shown).filter((name) => shown[name]);
}

function Shown({ run, seen, stream, changed, route, caller }) {
  const { result } = run;
  // Among several attempts, the chosen one's log has the calls that the report cites.
  const chosen = useRun(result?.chosen_run_id, { held: false });
  const [worked, log] = result?.chosen_run_id
    ? [result.chosen_run_id, chosen.seen]
    : [run.id, seen];
  const diff = useDiff(run);
  const [isReading, setReading] = useState(false);
  const erase = useAction(async () => {
    const go = goLater();
    if (await deleteRun(run)) go("runs");
  });
  const names = tabsOf(run);
  // When a run ends, its result comes forward, unless someone is reading its steps.
  const usual = result && !isReading && names[0] !== "Report" ? names[0] : "Steps";
  const selected = names.includes(route.query.tab) ? route.query.tab : usual;
  const files = diff.value ?? [];
  const results = Object.keys(log.calls).length;
  const ownResults = Object.keys(seen.calls).length;
  const about = useMemo(
    () => ({
      run,
      files,
      ...(selected === "Steps" ? { worked: run.id, results: ownResults } : { worked, results }),
    }),
    [run.id, result?.chosen_run_id, diff.value, selected, results, ownResults],
  );
  const { notebook } = log;
  const report = () => result.report.replace(/^# .*/, "");
  const views = {
    Suspects: () =>
      html`<${Card} flush><${Suspects} repository=${run.scope.repository} run=${run.id} found=${result.suspects} /><//>`,
    Answer: () => html`<${Card}><${Answer} text=${result.answer || report()} /><//>`,
    Changes: () => html`<${Changes} ...${{ run, seen, notebook, diff, route, caller, changed }} />`,
    Evidence: () => html`<${Evidence} ...${{ run, files, log, notebook, worked }} />`,
    Report: () => html`<${Card}><${Markdown} text=${report()} /><//>`,
    Steps: () => html`<${Steps} touched=${() => setReading(true)} ...${{ run, seen, route }} />`,
  };
  return html`<${About.Provider} value=${about}>
    <${Heading} title=${run.title}>
      <${Badge} value=${run.status} />
      ${mayDelete(caller, run) && html`<button class="danger last" onClick=${erase.run} disabled=${erase.busy}>Delete</button>`}
    <//>
    <${Facts} ...${{ run, caller, seen }} />
    ${stream.reconnecting && html`<p class="notice warn" role="status">The connection was lost. Trying again.</p>`}
    <${Failure} error=${stream.error} retry=${changed} /><${Failure} error=${erase.error} />
    <${Verdict} ...${{ run, seen, caller, changed }} />
    <${Tabs} label="Run" selected=${selected} tabs=${Object.fromEntries(names.map((tab) => [tab, href(`runs/${run.id}`, { tab })]))} />
    ${views[selected]()}
  <//>`;
}

export function Run({ name, route, caller }) {
  const followed = useRun(name);
  return html`<${Loaded} from=${followed.loaded} show=${() => html`<${Shown} ...${{ ...followed, route, caller }} />`} />`;
}

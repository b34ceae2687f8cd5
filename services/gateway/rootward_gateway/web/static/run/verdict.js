// The box at the top of a run: where it stands or how it ended, why, and what can be done next.
import { freshKey, get, post } from "../api.js";
import { useAction, useLoad, useNow } from "../hooks.js";
import { Failure, Mark, mayChange, mayWrite, word } from "../parts/basics.js";
import { Download, Terminal } from "../parts/code.js";
import { Sentence } from "../parts/places.js";
import { goLater } from "../router.js";
import { html } from "../vendor/libraries.js";
import { activityOf, ModelTrouble } from "./activity.js";
import { Approvals } from "./approvals.js";
import { Checks } from "./checks.js";
import { Controls } from "./controls.js";
import { partsOf } from "./events.js";
import { isFinal, isSubmitted } from "./follow.js";

const ENDINGS = {
  rejected: "The patch did not pass its checks",
  "step budget": "Stopped at its limit of steps",
  "token budget": "Stopped at its limit of tokens",
  "time budget": "Stopped at its time limit",
  "cost budget": "Stopped at its cost limit",
  "suite unavailable": "The project's tests can't start",
  error: "Stopped by an error",
  cancelled: "Cancelled",
};
const RESTS = {
  queued: ["busy", "Queued", "It waits for a worker."],
  paused: ["warn", "Paused", "It makes no further call until it is resumed."],
  waiting: ["warn", "Waiting for approval"],
  interrupted: ["warn", "Interrupted", "Its worker stopped. Nothing is lost: resume it."],
};

const awaitsAcceptance = (run) =>
  isSubmitted(run) && run.result.submission?.verification?.awaits_acceptance;

function outcome(run) {
  const { exit, reason, patch, recorded, suspects } = run.result;
  if (word(run.status) === "verified")
    return [
      "good",
      "Verified",
      "A test shows the fault without this patch and not with it, and no test that ran broke.",
    ];
  if (awaitsAcceptance(run))
    return [
      "warn",
      "Not verified: it changes existing tests",
      "Everything else holds. The patch is verified once a person accepts these changes.",
    ];
  if (isSubmitted(run)) return ["warn", "Not verified", reason];
  if (isFinal(run))
    return ["good", recorded ? "Recorded" : suspects ? "Suspects ranked" : "Answered", reason];
  const left =
    patch && word(exit) !== "rejected" ? "\nIts changes are unfinished, and not verified." : "";
  const tone = /budget|cancelled/.test(word(exit)) ? "warn" : "bad";
  return [tone, ENDINGS[word(exit)] ?? "Stopped without a result", reason + left];
}

function Reason({ reason }) {
  const { sentences, output } = partsOf(reason);
  return html`<p class="verbatim"><${Sentence} text=${sentences} /></p>
    ${output && html`<${Terminal} output=${output} patched />`}`;
}

export function Stages({ stages, run, notebook }) {
  const isVerified = word(run.status) === "verified";
  const at = isVerified ? stages.length : Math.max(stages.indexOf(notebook?.stage), 0);
  return html`<ol class="stages ${isVerified ? "good" : run.result ? "warn" : "busy"}" aria-label="Stages">
    ${stages.map(
      (
        stage,
        place,
      ) => html`<li class=${place < at ? "done" : ""} aria-current=${place === at ? "step" : null}
        title=${notebook?.findings.find((finding) => finding.stage === stage)?.text}>${word(stage)}</li>`,
    )}
  </ol>`;
}

function PullRequest({ run, issue, changed }) {
  const { repository, line } = run.scope;
  const possible = useLoad(
    () => get(`repositories/${repository}/pull-request`, { "scope.line": line }),
    [repository, line],
  );
  const propose = useAction(() => post(`runs/${run.id}/pull-request`, { issue }).then(changed));
  // A forge that is only away for now may be back when the button is pressed.
  if (!possible.value && possible.error?.code !== "UNAVAILABLE") {
    if (run.root)
      return html`<span class="quiet">To apply it: <code>rootward runs apply ${run.id}</code></span>`;
    return (
      possible.error &&
      html`<span class="quiet"><${Sentence} text=${`No pull request can be opened. ${possible.error.message}`} /></span>`
    );
  }
  const isVerified = word(run.status) === "verified";
  return html`<button class=${isVerified ? "primary" : ""} onClick=${propose.run} disabled=${propose.busy}>
      ${isVerified ? "Open a pull request" : "Open an unverified pull request"}
    </button>
    <${Failure} error=${propose.error} />`;
}

function Actions({ run, started, caller, changed }) {
  const accept = useAction(async () => {
    const control = { action: "ACTION_APPROVE", revisions: run.revisions };
    await post(`runs/${run.id}/control`, { control }).finally(changed);
  });
  const retry = useAction(async ({ allow_unverified }) => {
    const go = goLater();
    const again = await post(`runs/${run.id}/retries`, {
      allow_unverified,
      idempotency_key: freshKey(),
    });
    go(`runs/${again.run.id}`);
  });
  const again = (label, more) =>
    html`<button onClick=${() => retry.run(more)} disabled=${retry.busy}>${label}</button>`;
  const isOwn = mayChange(caller, run) && !run.parent_id;
  const mayRetry = mayWrite(caller) && !run.parent_id && !run.conversation_id;
  const { patch, exit } = run.result;
  const opened = /^https?:/.test(run.pull_request);
  return html`<div class="inline actions">
    ${isOwn && awaitsAcceptance(run) && html`<button class="primary" onClick=${accept.run} disabled=${accept.busy}>Accept the changed tests</button>`}
    ${opened && html`<a class="button" href=${run.pull_request} target="_blank" rel="noreferrer">View the pull request</a>`}
    ${isOwn && isSubmitted(run) && !opened && html`<${PullRequest} issue=${started.issue} ...${{ run, changed }} />`}
    ${patch && html`<${Download} text=${patch} name="${run.id}.patch">Download patch<//>`}
    ${mayRetry && again("Try again", {})}
    ${mayRetry && word(exit) === "suite unavailable" && !started.given && again("Try again without the suite", { allow_unverified: true })}
    <${Failure} error=${accept.error ?? retry.error} />
  </div>`;
}

export function Verdict({ run, seen, caller, changed }) {
  const { started, briefed, notebook } = seen;
  const { result } = run;
  const now = useNow(!result);
  const [tone, title, reason] = result
    ? outcome(run)
    : (RESTS[word(run.status)] ?? activityOf(seen, now));
  // After any other ending, the last check was of an earlier state of the files.
  const isChecked =
    ["submitted", "rejected"].includes(word(result?.exit)) && result.submission?.verification;
  const isOwn = mayChange(caller, run);
  const steers =
    isOwn && started && !isFinal(run) && !(result && (run.parent_id || run.conversation_id));
  return html`<section class="card verdict ${tone}" aria-label="Verdict">
    <header>
      <${Mark} tone=${tone} />
      <div class="stack"><h2 role="status">${title}</h2>${reason && html`<${Reason} reason=${reason} />`}</div>
    </header>
    ${isChecked && html`<${Checks} run=${run} />`}
    <footer class="stack">
      ${!result && briefed?.stages.length > 0 && html`<${Stages} stages=${briefed.stages} ...${{ run, notebook }} />`}
      ${!result && word(run.status) !== "running" && html`<${ModelTrouble} seen=${seen} />`}
      ${!result && (run.awaiting || run.child_ids.length > 0) && html`<${Approvals} runId=${run.id} mayDecide=${isOwn} />`}
      ${steers && html`<${Controls} ...${{ run, started, changed }} />`}
      ${result && started && html`<${Actions} ...${{ run, started, caller, changed }} />`}
    </footer>
  </section>`;
}

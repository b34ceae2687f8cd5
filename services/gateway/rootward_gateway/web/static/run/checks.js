// What was checked of a patch, a row for each thing. A row that lacks evidence says so.
import { Passages } from "../diff/lines.js";
import { counted, Fold, Mark, number } from "../parts/basics.js";
import { Code } from "../parts/code.js";
import { changeHref, Linked, Sentence } from "../parts/places.js";
import { html } from "../vendor/libraries.js";
import { CheckOutput } from "./feed.js";

const OF_PROOF = /^(reproduction|the patch's tests)/;
const OF_UNTESTED = /^No test ran these changed lines/;
/** The notes that say of changed code that nothing checked it, by the name of their row. */
const GAPS = { Build: /fails without the patch too/, Coverage: /^Not known whether tests ran/ };
const OF_CHANGED_TESTS = /^tests as they were/;

/** Of a command that ended the same way several times, the last output stands for them all. */
export function Outputs({ checks }) {
  const alike = new Map();
  for (const check of checks) {
    const key = JSON.stringify([check.title, check.command, check.exit_status]);
    alike.set(key, { check, times: (alike.get(key)?.times ?? 0) + 1 });
  }
  return [...alike.values()].map(
    ({ check, times }) => html`<figure>
      <figcaption>${check.title}${times > 1 && `, ${times} times`}</figcaption><${CheckOutput} check=${check} />
    </figure>`,
  );
}

export const proofChecks = ({ checks }) =>
  checks
    .filter((check) => OF_PROOF.test(check.title))
    .sort((one, other) => /without/.test(other.title) - /without/.test(one.title));

const Items = ({ items }) =>
  html`<ul>${items.map((item) => html`<li><${Linked} text=${item} /></li>`)}</ul>`;

function proofRow(verification) {
  const { proof, script, intermittent } = verification;
  const checks = proofChecks(verification);
  const lacking = "No test was seen to fail without the patch and pass with it.";
  return {
    tone: proof ? (intermittent ? "warn" : "good") : "bad",
    name: "Proof",
    text: proof || lacking,
    details:
      checks.length > 0 &&
      html`${script && html`<div class="framed"><${Code} text=${script} /></div>`}<${Outputs} checks=${checks} />`,
  };
}

function suiteRow({ counts, checks, narrowed_to, new_failures, inconclusive }) {
  const own = checks.filter(({ title }) => !OF_PROOF.test(title) && !OF_CHANGED_TESTS.test(title));
  const details =
    own.length > 0 &&
    html`${new_failures.length > 0 && html`<${Items} items=${new_failures} />`}<${Outputs} checks=${own} />`;
  if (!counts) return { tone: "plain", name: "Suite", text: "It was not run.", details };
  const others = [
    [counts.broken, "broken by the patch"],
    [counts.already_failing, "already failing"],
    [counts.skipped, "skipped"],
    [counts.not_run, "not run"],
  ].filter(([count]) => count);
  const tally = [[counts.passed, "passed"], ...others].map(
    ([count, what]) => `${number(count)} ${what}`,
  );
  const isPartial = narrowed_to || counts.not_run || !counts.passed || inconclusive;
  return {
    tone: counts.broken ? "bad" : isPartial ? "warn" : "good",
    name: "Suite",
    text: `${tally.join(", ")}.${narrowed_to && ` Only \`${narrowed_to}\` ran, not the project's whole suite.`}`,
    details,
  };
}

function changedTestsRow({ changed_tests, verified, outdated, checks }) {
  const one = (test) => html`<figure class="changed-test">
    <figcaption><b class="mono">${[test.path, test.name].filter(Boolean).join("::")}</b>${test.reason && html`<br />The agent's reason: ${test.reason}`}</figcaption>
    <div class="framed"><${Passages} ...${test} /></div>
  </figure>`;
  return {
    tone: verified ? "good" : "warn",
    name: "Changed tests",
    text: `${counted(changed_tests.length, "change")} to existing tests, ${verified ? "accepted by a person" : "which only a person can accept"}.`,
    open: !verified,
    details: html`${changed_tests.map(one)}
      ${outdated.length > 0 && html`<div>No longer run:<${Items} items=${outdated} /></div>`}
      <${Outputs} checks=${checks.filter(({ title }) => OF_CHANGED_TESTS.test(title))} />`,
  };
}

function untestedRow({ untested }, id) {
  const places = untested.flatMap(({ path, lines }) =>
    lines.map(
      (line) => html`<a class="mono" href=${changeHref(id, path, line)}>${path}:${line}</a>`,
    ),
  );
  const text = `${counted(places.length, "changed line")} ran in no test.`;
  return {
    tone: "warn",
    name: "Coverage",
    text,
    details: html`<p class="inline">${places}</p>`,
    open: places.length <= 10,
  };
}

function noteRows(notes) {
  const nameOf = (text) => Object.keys(GAPS).find((name) => GAPS[name].test(text)) ?? "Note";
  return [...Map.groupBy(new Set(notes), nameOf)].map(([name, texts]) => ({
    tone: name === "Note" ? "remark" : "warn",
    name,
    text: texts.join("\n"),
  }));
}

function Row({ tone, name, text, details, open }) {
  const line = html`<${Mark} tone=${tone} /><b>${name}</b><span class="verbatim"><${Sentence} text=${text} /></span>`;
  if (!details) return html`<li><div class="check">${line}</div></li>`;
  return html`<li><${Fold} open=${open} summary=${html`<span class="check">${line}<span class="opener">Details</span></span>`}>
    <div class="stack">${details}</div>
  <//></li>`;
}

export function Checks({ run: { id, result } }) {
  const { verification } = result.submission;
  const rows = [
    proofRow(verification),
    suiteRow(verification),
    verification.changed_tests.length > 0 && changedTestsRow(verification),
    ...verification.dodges.map((text) => ({ tone: "bad", name: "Hides the fault?", text })),
    verification.untested.length > 0 && untestedRow(verification, id),
    ...noteRows(verification.notes.filter((text) => !OF_UNTESTED.test(text))),
  ];
  return html`<ul class="checked" aria-label="Checks">${rows.filter(Boolean).map((row) => html`<${Row} ...${row} />`)}</ul>`;
}

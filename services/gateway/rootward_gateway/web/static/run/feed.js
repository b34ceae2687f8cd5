// A run's steps: what the agent said, its edits as diffs, and its commands as terminal output.
import { Passages } from "../diff/lines.js";
import { Badge, duration, Failure, Fold, Note, Since, word } from "../parts/basics.js";
import { Terminal } from "../parts/code.js";
import { Following } from "../parts/following.js";
import { Markdown } from "../parts/markdown.js";
import { About, Linked } from "../parts/places.js";
import { href } from "../router.js";
import { html, useContext, useEffect, useMemo, useRef } from "../vendor/libraries.js";
import { Activity, ModelTrouble } from "./activity.js";
import { partsOf } from "./events.js";
import { isFinal, isWorking, useRun } from "./follow.js";

const ENDING = /\n?^\[((?:exit status|killed) [^\n]*)\]$/m;
const isText = (...values) => values.every((value) => typeof value === "string");

// A reproduction "without the patch" still has the patch's tests.
const patchedIn = ({ title }) =>
  /with the patch/.test(title) || (/^reproduction/.test(title) ? "tests" : []);

export const CheckOutput = ({
  check,
}) => html`<${Terminal} command=${check.command} output=${check.output}
  ending=${`exit status ${check.exit_status} · ${check.seconds < 10 ? `${check.seconds.toFixed(1)} s` : duration(check.seconds)}`} patched=${patchedIn(check)} />`;

function spelled(value) {
  if (value === null || typeof value !== "object") return String(value);
  return Object.values(value).map(spelled).join(", ");
}

export const Arguments = ({ given }) => html`<dl class="arguments">
  ${Object.entries(given).map(
    ([name, value]) =>
      html`<dt>${name}</dt><dd><pre>${isText(value) ? value : JSON.stringify(value)}</pre></dd>`,
  )}
</dl>`;

/** What a call asks for and, once it has one, its result. */
export function CallBody({ call: { name }, given, result, patched }) {
  const text = result?.text ?? "";
  const said = (words) =>
    words &&
    html`<pre class="result" tabindex="0"><${Linked} text=${words} patched=${patched} /></pre>`;
  if (isText(given.command)) {
    const { command, ...others } = given;
    return html`${Object.keys(others).length > 0 && html`<${Arguments} given=${others} />`}
      <${Terminal} output=${text.replace(ENDING, "")} ending=${text.match(ENDING)?.[1]} ...${{ command, patched }} />`;
  }
  const [before, after] = name === "create" ? ["", given.text] : [given.old, given.new];
  if (["create", "edit"].includes(name) && isText(before, after)) {
    return html`<div class="framed"><${Passages} path=${String(given.path ?? "")} ...${{ before, after }} /></div>
      ${result?.failed ? said(text) : html`<p class="quiet">${text.split("\n")[0]}</p>`}`;
  }
  return html`<${Arguments} given=${given} />${said(text)}`;
}

function Call({ entry, aimed, open, live }) {
  const { number, call, given, result, time } = entry;
  const box = useRef();
  useEffect(() => {
    if (aimed) box.current.scrollIntoView({ block: "center" });
  }, [aimed]);
  const shows = ["edit", "create", "shell", "values"].includes(call.name) || result?.failed;
  const about = ["edit", "create"].includes(call.name) ? (given.path ?? "") : given;
  const took = result
    ? result.seconds >= 1 && duration(result.seconds)
    : live
      ? html`<${Since} value=${time} />`
      : "not finished";
  const summary = html`<span class="quiet">r${number}</span> <b>${call.name}</b>
    <span class="about">${spelled(about)}</span>
    ${result?.failed && html`<span class="badge bad">failed</span>`}<span class="quiet">${took}</span>`;
  return html`<div ref=${box} class=${aimed ? "aimed" : ""}>
    <${Fold} key=${aimed} class="call ${result || !live ? "" : "pending"}" summary=${summary} open=${aimed || (open && shows)}>
      <div class="stack"><${CallBody} ...${entry} /></div>
    <//>
  </div>`;
}

/** `reopened` is when the parent was resumed, which takes its stopped children along. */
function Child({ run_id, agent, task, reopened }) {
  const { run, seen, loaded, changed } = useRun(run_id, { held: false });
  const about = useContext(About);
  const results = Object.keys(seen.calls).length;
  const isDue =
    run?.result &&
    !isFinal(run) &&
    new Date(seen.entries.findLast((each) => each.ended)?.time) < new Date(reopened);
  useEffect(() => {
    const timer = isDue && setTimeout(changed, 1000);
    return () => clearTimeout(timer);
  }, [run, isDue]);
  const isStarting = isDue || (reopened && word(run?.status) === "interrupted");
  const attempt = run_id.match(/-a(\d)$/)?.[1];
  return html`<article class="child">
    <header>
      <a href=${href(`runs/${run_id}`)}>${attempt ? `Attempt ${attempt}` : agent}</a>
      ${about?.run.result?.chosen_run_id === run_id && html`<span class="badge">chosen</span>`}
      ${run && html`<${Badge} value=${isStarting ? "queued" : run.status} />`}
    </header>
    ${!attempt && html`<p class="quiet">${task.slice(0, 300)}</p>`}
    <${Failure} error=${loaded.error} />
    <${About.Provider} value=${about && { ...about, worked: run_id, results }}>
      <${Following} label=${`Steps of ${run_id}`}><${Feed} seen=${seen} live=${run && isWorking(run)} brief /><//>
    <//>
    <${ModelTrouble} seen=${seen} />
    ${word(run?.status) === "running" && html`<${Activity} seen=${seen} />`}
  </article>`;
}

function content(entry, options) {
  if (entry.said) return html`<${Markdown} text=${entry.said} />`;
  if (entry.note) return html`<${Note} text=${entry.note} />`;
  if (entry.check) return html`<${CheckOutput} check=${entry.check} />`;
  if (entry.call) return html`<${Call} entry=${entry} ...${options} />`;
  if (entry.user)
    return html`<div class="from-user"><b>${entry.user}</b>${entry.text && html`<${Markdown} text=${entry.text} />`}</div>`;
  if (entry.ended) {
    const { exit, reason } = entry.ended;
    if (isFinal({ result: entry.ended }))
      return options.open && html`<p class="quiet">The run ended: ${word(exit)}.</p>`;
    return html`<${Note} text=${partsOf(reason).sentences.split("\n")[0]} />`;
  }
  return html`<div class="children">
    ${entry.children.map((child) => html`<${Child} key=${child.run_id} reopened=${options.reopened} ...${child} />`)}
  </div>`;
}

function clock(milliseconds) {
  const seconds = Math.max(Math.floor(milliseconds / 1000), 0);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** `aim` is the number of the call to bring into view. A `brief` feed has no times and opens nothing. */
export function Feed({ seen, live, aim, brief }) {
  const { entries } = seen;
  const reopened = live && seen.reopened;
  return useMemo(
    () => html`<ol class="feed ${brief ? "brief" : ""}">
      ${entries.map(
        (entry, place) => html`<li key=${place}>
        ${!brief && html`<time class="quiet" datetime=${entry.time} title=${new Date(entry.time).toLocaleString()}>${clock(new Date(entry.time) - new Date(seen.began))}</time>`}
        ${content(entry, { live, reopened, aimed: Boolean(aim) && entry.number === Number(aim), open: !brief })}
      </li>`,
      )}
    </ol>`,
    [seen, live, aim],
  );
}

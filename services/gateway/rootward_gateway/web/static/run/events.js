// A run's events, folded into what the page shows.
import { number } from "../parts/basics.js";

const CONTROLS = {
  ACTION_PAUSE: "Paused",
  ACTION_RESUME: "Resumed",
  ACTION_CANCEL: "Cancelled",
  ACTION_APPROVE: "Approved the call",
  ACTION_DENY: "Denied the call",
};

/** A model may send anything as a call's arguments. */
export function argumentsOf(call) {
  try {
    const given = JSON.parse(call.arguments);
    return given?.constructor === Object ? given : { arguments: given };
  } catch {
    return { arguments: call.arguments };
  }
}

/** A reason may end with a command's output, and with advice for the command line that a button replaces. */
export function partsOf(reason) {
  const own = reason.replace(/\s*For an unverified patch, use `[^`]+`\.$/, "");
  const [, sentences, output] = own.match(/^(.*?)(?:\s*Its output:\n(.*))?$/s);
  return { sentences, output };
}

/**
 * `entries` to show, `calls` by number, the prompt's size at each of the `steps`, the `requests`
 * for a change, and the latest of each event that says where the run stands.
 */
export function digest(events) {
  const seen = { entries: [], calls: {}, steps: [], requests: [], writing: "", edited: [] };
  for (const event of events) {
    const [kind, body] = Object.entries(event).find(([name]) => name !== "time") ?? [];
    const add = (entry) => seen.entries.push({ time: event.time, ...entry });
    seen.began ??= event.time;
    keepTime(seen, kind === "control" ? body.action : kind, event.time);
    if (["writing", "replied", "finished"].includes(kind)) seen.retrying = null;
    if (["started", "briefed", "preflight", "retrying"].includes(kind)) seen[kind] = body;
    // Neither another try nor the user's guidance ends a wait.
    if (kind !== "retrying" && body?.action !== "ACTION_GUIDE") seen.since = event.time;
    if (Object.hasOwn(READERS, kind)) READERS[kind](seen, body, add, event.time);
  }
  return seen;
}

/** `seconds` leaves out the time that the run was paused or had ended. */
function keepTime(seen, what, time) {
  if (["started", "revised", "ACTION_RESUME"].includes(what)) seen.goingSince ??= time;
  if (["finished", "ACTION_PAUSE"].includes(what) && seen.goingSince) {
    seen.seconds = (seen.seconds ?? 0) + (new Date(time) - new Date(seen.goingSince)) / 1000;
    seen.goingSince = null;
  }
}

const READERS = {
  writing: (seen, { restart, text }) => (seen.writing = (restart ? "" : seen.writing) + text),
  retrying: (seen) => (seen.writing = ""),
  replied(seen, { reply, estimated_tokens }, add) {
    const tokens = Number(reply.usage?.prompt_tokens) || estimated_tokens;
    seen.steps.push({ tokens, cut: seen.cut });
    [seen.writing, seen.cut] = ["", false];
    if (reply.message.text.trim()) add({ said: reply.message.text });
  },
  told: (_, { text, guidance }, add) => guidance || add({ note: text }),
  tool_started(seen, started, add, time) {
    // A call that a crash cut short starts again under its number.
    if (seen.calls[started.number]) return Object.assign(seen.calls[started.number], { time });
    add({ ...started, given: argumentsOf(started.call), patched: seen.edited });
    seen.calls[started.number] = seen.entries.at(-1);
  },
  tool_finished(seen, result, add) {
    const call = { name: result.tool, arguments: "{}" };
    if (!seen.calls[result.number])
      READERS.tool_started(seen, { number: result.number, call }, add);
    const entry = Object.assign(seen.calls[result.number], { result });
    if (["edit", "create"].includes(result.tool) && !result.failed)
      entry.patched = seen.edited = [...seen.edited, entry.given.path];
    seen.notebook = result.notebook ?? seen.notebook;
  },
  child_started(seen, child, add) {
    if (!seen.entries.at(-1)?.children) add({ children: [] });
    seen.entries.at(-1).children.push(child);
  },
  cut(seen, { tokens_before, tokens_after }, add) {
    seen.cut = true;
    add({
      note: `The context was cut from ${number(tokens_before)} to ${number(tokens_after)} tokens.`,
    });
  },
  window_changed: (_, { context_window, reason }, add) =>
    add({
      note: `${reason} The run goes on with a window of ${number(context_window)} tokens.`.trim(),
    }),
  control(seen, { action, text }, add, time) {
    if (action === "ACTION_RESUME" && seen.finished) [seen.finished, seen.reopened] = [null, time];
    add({ user: CONTROLS[action] ?? "Guidance", text });
  },
  preflight(_, { suite_commands, suite_problem, test }, add) {
    for (const command of suite_commands) add({ note: `The suite: \`${command}\`` });
    if (suite_problem) add({ note: suite_problem });
    if (test) add({ check: test });
  },
  revised(seen, { text }, add) {
    seen.requests.push(text);
    seen.finished = seen.reopened = null;
    add({ user: "Asked for a change", text });
  },
  accepted: (_, __, add) => add({ user: "Accepted the changed tests" }),
  adopted(seen, { run_id, notebook }, add) {
    seen.notebook = notebook;
    add({ note: `Going on from ${run_id}.` });
  },
  proposed: (_, { url }, add) => add({ note: `Pull request: ${url}` }),
  finished(seen, result, add) {
    [seen.finished, seen.writing] = [result, ""];
    add({ ended: result });
  },
};

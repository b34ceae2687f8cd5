// What a run that is under way is doing or waiting for, and for how long.
import { useNow } from "../hooks.js";
import { duration, Failure } from "../parts/basics.js";
import { Sentence } from "../parts/places.js";
import { html } from "../vendor/libraries.js";

/** A model that hangs can't be told from one that writes at length, so after this both are named. */
const PATIENCE_SECONDS = 30;
const MODEL = "Waiting for the model";

function doing({ started, briefed, calls, entries }) {
  if (started?.given) return "Checking the patch";
  if (started?.recording) return "Running the tests";
  const call = Object.values(calls).find((each) => !each.result)?.call;
  if (call) return call.name === "submit" ? "Checking the patch" : `Calling ${call.name}`;
  if (briefed) return MODEL;
  return entries.some((each) => each.children) ? "The attempts are under way" : "Setting up";
}

/** `[tone, title, reason]`, as of `now`. */
export function activityOf(seen, now) {
  const seconds = (now - new Date(seen.since ?? now)) / 1000;
  const [what, time] = [doing(seen), duration(seconds)];
  if (seen.retrying)
    return [
      "bad",
      "The model is not answering",
      `${seen.retrying.reason}\nThe run has waited ${time}.`,
    ];
  if (what !== MODEL || seconds < PATIENCE_SECONDS) return ["busy", "Running", `${what}, ${time}`];
  const why = "It may be writing a long one, or its server may be stuck.";
  return [
    "warn",
    MODEL,
    `No reply for ${time}. ${why} A silent call is given up after \`llm.timeout\`.`,
  ];
}

export const ModelTrouble = ({ seen: { retrying } }) =>
  html`<${Failure} error=${retrying && { message: retrying.reason }} />`;

/** For the end of a feed. A `brief` one leaves warnings to the verdict. Text that is arriving speaks for itself. */
export function Activity({ seen, brief }) {
  const [tone, title, reason] = activityOf(seen, useNow());
  if (tone === "warn" && !brief)
    return html`<p class="notice warn"><span><b>${title}.</b> <${Sentence} text=${reason} /></span></p>`;
  return tone === "busy" && !seen.writing && html`<p class="quiet waiting activity">${reason}</p>`;
}

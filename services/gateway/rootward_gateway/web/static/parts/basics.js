// Small pieces that every view uses.
import { useNow } from "../hooks.js";
import { symbolHref } from "../router.js";
import { html, useEffect, useState } from "../vendor/libraries.js";
import { Sentence } from "./places.js";

const LONG_SECONDS = 5;

export const number = (value) => Number(value ?? 0).toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
export const tokensOf = (usage) =>
  Number(usage?.prompt_tokens ?? 0) + Number(usage?.completion_tokens ?? 0);

const PREFIX =
  /^(RUN_STATUS|REPOSITORY_STATE|SYMBOL_KIND|EDGE_KIND|STAGE|EXIT|ROLE|ACTION|PROVENANCE|FILE_CHANGE)_/;
export const word = (value = "") => value.replace(PREFIX, "").toLowerCase().replaceAll("_", " ");

const TONES = {
  good: ["ready", "verified", "answered"],
  bad: ["failed", "revoked"],
  warn: ["unverified", "paused", "waiting", "interrupted", "cancelled", "deleting", "untrusted"],
  busy: ["running", "queued", "indexing", "enriching"],
};

export function Badge({ value }) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(word(value))) ?? "";
  return html`<span class="badge ${tone}">${word(value)}</span>`;
}

export function Time({ value }) {
  const shown =
    value && new Date(value).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return html`<time class="quiet" datetime=${value}>${shown}</time>`;
}

export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

/** The time since `value`, as it passes. */
export const Since = ({ value }) => duration((useNow() - new Date(value)) / 1000);

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;
export const Note = ({ text }) => html`<p class="note"><${Sentence} text=${text} /></p>`;

/** A long wait says how long it has been. */
export function Waiting({ children }) {
  const [began] = useState(Date.now);
  const seconds = (useNow() - began) / 1000;
  const time =
    seconds >= LONG_SECONDS && html`<span aria-hidden="true">, ${duration(seconds)}</span>`;
  return html`<p class="empty waiting" role="status">${children ?? "Loading"}${time}</p>`;
}

export const Failure = ({ error, retry }) =>
  error &&
  html`<div class="notice bad" role="alert">
    <span><${Sentence} text=${error.message} />${error.request_id && error.code === "INTERNAL" && html` <small class="quiet">Request ${error.request_id}</small>`}</span>
    ${retry && html`<button onClick=${retry}>Try again</button>`}
  </div>`;

/** What `useLoad` gave: waiting, its failure, or what `show` makes of its value. */
export const Loaded = ({ from, show }) =>
  from.loading
    ? html`<${Waiting} />`
    : html`<${Failure} error=${from.error} retry=${from.reload} />${from.value && show(from.value)}`;

export const Card = ({ title, aside, children, flush }) => html`<section class="card">
  ${title && html`<header><h2>${title}</h2>${aside}</header>`}
  <div class=${flush ? "flush" : "padded"}>${children}</div>
</section>`;

export function Heading({ title, children }) {
  useEffect(() => {
    document.title = `${title} · Rootward`;
  }, [title]);
  return html`<div class="heading"><h1>${title}</h1>${children}</div>`;
}

export const Tabs = ({ label, tabs, selected }) => html`<nav class="tabs" aria-label=${label}>
  ${Object.entries(tabs).map(
    ([name, target]) =>
      html`<a href=${target} aria-current=${name === selected ? "page" : null}>${name}</a>`,
  )}
</nav>`;

/** A `details` whose content is made only once it is opened. `open` is how it starts. */
export function Fold({ summary, open = false, children, ...more }) {
  const [chosen, choose] = useState();
  const isOpen = chosen ?? Boolean(open);
  const toggled = ({ target }) => target.open !== isOpen && choose(target.open);
  return html`<details open=${isOpen} onToggle=${toggled} ...${more}>
    <summary>${summary}</summary>${isOpen && children}
  </details>`;
}

const MARKS = {
  good: ["✓", "passed"],
  bad: ["✕", "failed"],
  warn: ["!", "needs attention"],
  busy: ["●", "under way"],
  remark: ["i", "note"],
  plain: ["–", "not done"],
};

export const Mark = ({ tone }) =>
  html`<span class="mark ${tone}" role="img" aria-label=${MARKS[tone][1]}>${MARKS[tone][0]}</span>`;

/** Submits a textarea's form on Ctrl+Enter. */
export function submitOnShortcut(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
}

/** In a narrow window, the rows of one that is `stacked` list their cells below each other. */
export const Table = ({
  heads,
  rows,
  stacked,
}) => html`<div class="scrolling"><table class=${stacked ? "stacked" : null}>
  <thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead>
  <tbody>${rows.map((row) => html`<tr>${row.map((cell, place) => html`<td data-head=${stacked ? heads[place] : null}>${cell}</td>`)}</tr>`)}</tbody>
</table></div>`;

export const shortName = (symbol) => symbol.id.split("::")[1] ?? symbol.name;

/** One symbol in a list. `keep` is the query that its link carries along. */
export const SymbolRow = ({ repository, symbol, keep, selected, children }) => html`<li>
  <a class="row" href=${symbolHref(repository, symbol.id, keep)} aria-current=${selected ? "true" : null}>
    <span><b class="mono">${shortName(symbol)}</b> <span class="kind">${word(symbol.kind)}</span></span>
    <span class="quiet mono">${symbol.path}${symbol.start_line ? `:${symbol.start_line}` : ""}</span>
    ${children && html`<span class="detail">${children}</span>`}
  </a>
</li>`;

export const mayWrite = (caller) => caller.role !== "ROLE_READER";
export const isAdmin = (caller) => caller.role === "ROLE_ADMIN";
/** Whether the caller may steer or delete a run, a conversation or an agent. */
export const mayChange = (caller, owned) => mayWrite(caller) && owned.may_change !== false;
export const ownerOf = (caller, owned) =>
  owned.owner &&
  (owned.owner === caller.actor ? !caller.local && "you" : owned.owner_name || owned.owner);

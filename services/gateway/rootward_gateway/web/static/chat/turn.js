// One message and its answer, while it is written and afterwards.
import { get } from "../api.js";
import { Files } from "../diff/files.js";
import { useLoad, useStream } from "../hooks.js";
import { Answer } from "../parts/answer.js";
import { Failure, Loaded, Note, Waiting, word } from "../parts/basics.js";
import { Download } from "../parts/code.js";
import { fileHref } from "../parts/links.js";
import { Markdown } from "../parts/markdown.js";
import { href } from "../router.js";
import { Activity, ModelTrouble } from "../run/activity.js";
import { Approvals } from "../run/approvals.js";
import { Feed } from "../run/feed.js";
import { useDigest } from "../run/follow.js";
import { html, useEffect } from "../vendor/libraries.js";

export const isOpen = (turn) =>
  turn?.exit === "EXIT_UNSPECIFIED" && word(turn.status) !== "interrupted";

function Writing({ turn, isOwn, ended }) {
  const stream = useStream(`runs/${turn.run_id}/events`);
  useEffect(() => {
    if (stream.ended) ended();
  }, [stream.ended]);
  const seen = useDigest(stream);
  return html`<${Feed} seen=${seen} live brief />
    <${Approvals} runId=${turn.run_id} mayDecide=${isOwn} />
    <${Failure} error=${stream.error} /><${ModelTrouble} seen=${seen} />
    ${seen.writing && html`<${Markdown} text=${seen.writing} />`}
    ${stream.reconnecting ? html`<${Waiting}>Reconnecting<//>` : html`<${Activity} seen=${seen} />`}`;
}

function Proposal({ turn }) {
  const diff = useLoad(() => get(`runs/${turn.run_id}/diff`), [turn.run_id]);
  const run = { id: turn.run_id, scope: turn.scope };
  return html`<div class="inline"><b class="grow">Proposed change</b><${Download} text=${turn.patch} name="${run.id}.patch">Download patch<//></div>
    <div><${Loaded} from=${diff} show=${({ files }) => html`<${Files} run=${run} files=${files} />`} /></div>`;
}

function Answered({ turn, retry }) {
  const [{ repository }, run] = [turn.scope, turn.run_id];
  const valid = turn.citations.filter((each) => each.verdict === "VERDICT_VALID");
  const linesOf = ({ line, end_line }) => (end_line > line ? `${line}-${end_line}` : line);
  const links = Object.fromEntries(
    valid.map((each) => [each.text, fileHref(repository, each.path, linesOf(each), { run })]),
  );
  const isWhole = ["answered", "submitted"].includes(word(turn.exit));
  const message = turn.reason || "The answer was interrupted.";
  return html`<${Answer} text=${turn.answer} links=${links} />
    ${turn.citations.filter((each) => !valid.includes(each)).map((each) => html`<${Note} text="${each.text}: ${each.note}" />`)}
    ${turn.patch && html`<${Proposal} turn=${turn} />`}
    ${isWhole ? turn.reason && html`<${Note} text=${turn.reason} />` : html`<${Failure} error=${{ message }} retry=${retry} />`}
    <p><a class="quiet" href=${href(`runs/${turn.run_id}`, { tab: "Steps" })}>See its steps</a></p>`;
}

/** `retry` sends the message again. */
export const Turn = ({ turn, isOwn, ended, retry }) => html`<article class="turn">
  <p class="asked">${turn.text}</p>
  ${turn.notes.map((note) => html`<${Note} text=${note} />`)}
  ${isOpen(turn) ? html`<${Writing} ...${{ turn, isOwn, ended }} />` : html`<${Answered} ...${{ turn, retry }} />`}
</article>`;

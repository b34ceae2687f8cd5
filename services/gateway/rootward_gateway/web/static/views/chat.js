// Conversations about a repository.
import { freshKey, get, getAll, post } from "../api.js";
import { useAction, useLoad, useStream } from "../hooks.js";
import { Activity, digest } from "../parts/activity.js";
import { Approvals } from "../parts/approvals.js";
import { Card, Empty, Failure, Loaded, mayWrite, Time, Waiting, word } from "../parts/basics.js";
import { Diff, DownloadPatch } from "../parts/code.js";
import { Composer } from "../parts/composer.js";
import { Markdown } from "../parts/markdown.js";
import { go, href, symbolHref } from "../router.js";
import { html, useEffect } from "../vendor/libraries.js";

const isOpen = (turn) => turn?.exit === "EXIT_UNSPECIFIED" && word(turn.status) !== "interrupted";

function Writing({ id, turn, ended }) {
  const stream = useStream(`conversations/${id}/turns/${turn.number}/events`);
  useEffect(() => stream.ended && ended(), [stream.ended]);
  const { entries, writing } = digest(stream.items.flatMap((item) => item.event ?? []));
  return html`<${Activity} entries=${entries} />
    <${Approvals} runId=${turn.run_id} />
    <${Failure} error=${stream.error} />
    ${writing ? html`<${Markdown} text=${writing} />` : html`<${Waiting}>${stream.reconnecting ? "Reconnecting" : "Thinking"}<//>`}`;
}

function Answer({ repository, turn }) {
  const valid = turn.citations.filter((each) => each.verdict === "VERDICT_VALID");
  const links = Object.fromEntries(
    valid.map((each) => [each.text, symbolHref(repository, each.path, { line: each.line })]),
  );
  return html`<${Markdown} text=${turn.answer} links=${links} />
    ${turn.citations.filter((each) => !valid.includes(each)).map((each) => html`<p class="note">${each.text}: ${each.note}</p>`)}
    ${
      turn.patch &&
      html`<${Card} flush title="Proposed change" aside=${html`<${DownloadPatch} patch=${turn.patch} name=${turn.run_id} />`}>
      <${Diff} patch=${turn.patch} />
    <//>`
    }
    ${turn.reason && html`<p class="note">${turn.reason}</p>`}
    <a class="quiet" href=${href(`runs/${turn.run_id}`)}>See its steps</a>`;
}

export function Chat({ repository, route, caller }) {
  const id = route.path[3];
  const here = `r/${repository.name}/chat`;
  const listed = useLoad(() => get("conversations", { "scope.repository": repository.name }), []);
  const talk = useLoad(() => (id ? getAll(`conversations/${id}`, "turns") : { turns: [] }), [id]);
  const busy = isOpen(talk.value?.turns.at(-1));
  const stop = useAction(() => post(`conversations/${id}/stop`).then(talk.reload));
  const handOver = useAction(async () => {
    go(`runs/${(await post(`conversations/${id}/fix`, { idempotency_key: freshKey() })).run.id}`);
  });
  async function send(text) {
    const to =
      id ??
      (await repository.post("conversations", { idempotency_key: freshKey() })).conversation.id;
    await post(`conversations/${to}/messages`, { text, idempotency_key: freshKey() });
    go(`${here}/${to}`);
    talk.reload();
    listed.reload();
  }
  const showList = ({ conversations }) => html`<ul class="rows">
    ${conversations
      .filter((each) => each.turns)
      .map(
        (each) => html`<li>
      <a class="row" href=${href(`${here}/${each.id}`)} aria-current=${each.id === id ? "true" : null}>${each.title}<${Time} value=${each.updated} /></a>
    </li>`,
      )}
    ${!conversations.length && html`<li class="empty">None yet.</li>`}
  </ul>`;
  const showTurns = ({ turns }) =>
    turns.length
      ? turns.map(
          (turn) => html`<article class="turn" key=${turn.number}>
          <p class="asked">${turn.text}</p>
          ${turn.notes.map((note) => html`<p class="note">${note}</p>`)}
          ${isOpen(turn) ? html`<${Writing} ended=${talk.reload} ...${{ id, turn }} />` : html`<${Answer} repository=${repository.name} turn=${turn} />`}
        </article>`,
        )
      : html`<${Empty}>Answers cite the code, and each citation is checked.<//>`;
  return html`<div class="split">
    <${Card} flush title="Conversations" aside=${html`<a href=${href(here)}>New</a>`}><${Loaded} from=${listed} show=${showList} /><//>
    <${Card}>
      <${Loaded} from=${talk} show=${showTurns} />
      <${Failure} error=${stop.error ?? handOver.error} />
      <${Composer} key="composer" disabled=${busy || !mayWrite(caller)} ...${{ repository, send }}>
        ${busy && html`<button type="button" onClick=${stop.run}>Stop</button>`}
        ${id && !busy && html`<button type="button" onClick=${handOver.run}>Hand over to fix</button>`}
      <//>
    <//>
  </div>`;
}

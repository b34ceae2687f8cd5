// Conversations about a repository.
import { freshKey, get, getAll, post, put, remove } from "../api.js";
import { Composer } from "../chat/composer.js";
import { draftsOf, useOutbox } from "../chat/outbox.js";
import { isOpen, Turn } from "../chat/turn.js";
import { readDraft, removeSent, writeDraft } from "../drafts.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Loaded,
  mayChange,
  mayWrite,
  ownerOf,
  Time,
  Waiting,
} from "../parts/basics.js";
import { Following } from "../parts/following.js";
import { goLater, href } from "../router.js";
import { html, useState } from "../vendor/libraries.js";

const REFRESH_MILLISECONDS = 10_000;

function FixLink({ id }) {
  const found = useLoad(() => get(`runs/${id}`), [id], REFRESH_MILLISECONDS);
  if (found.error?.code === "NOT_FOUND") return null;
  return html`<p class="notice">
    <a href=${href(`runs/${id}`)}>The fix that this was handed over to</a>${found.value && html`<${Badge} value=${found.value.run.status} />`}
  </p>`;
}

function Actions({ repository, conversation, caller, changed }) {
  const { id, shared, title } = conversation;
  const act = useAction(async ({ erases }) => {
    const go = goLater();
    if (!erases) await put(`conversations/${id}/sharing`, { shared: !shared });
    else if (confirm(`Delete “${title}”, with its answers?`)) {
      await remove(`conversations/${id}`);
      for (const name of Object.values(draftsOf(repository, id))) writeDraft(name, null);
      go(`r/${repository.name}/chat`);
    }
    changed();
  });
  if (!mayChange(caller, conversation))
    return html`<span class="quiet">Shared by ${ownerOf(caller, conversation) || "its owner"}</span>`;
  return html`<div class="inline">
    <${Failure} error=${act.error} />
    ${shared && html`<span class="quiet">All who see ${repository.name} can read this.</span>`}
    ${!caller.local && html`<button onClick=${() => act.run({})} disabled=${act.busy}>${shared ? "Stop sharing" : "Share"}</button>`}
    <button class="danger" onClick=${() => act.run({ erases: true })} disabled=${act.busy}>Delete conversation</button>
  </div>`;
}

function Conversations({ listed, id, here, caller, showAll }) {
  function row(each) {
    const owner = ownerOf(caller, each);
    const marks = [
      owner !== "you" && owner,
      each.shared && "shared",
      each.fix_run_ids.length > 0 && "has a fix",
    ];
    return html`<li key=${each.id}>
      <a class="row" href=${href(`${here}/${each.id}`)} aria-current=${each.id === id ? "true" : null}>
        ${each.title || "Not sent yet"}
        <span class="quiet detail"><${Time} value=${each.updated} />${marks.filter(Boolean).map((mark) => ` · ${mark}`)}</span>
      </a>
    </li>`;
  }
  function show({ conversations, next_page_token }) {
    const hasDraft = ({ id, scope }) =>
      Object.values(draftsOf({ name: scope.repository }, id)).some(readDraft);
    const rows = conversations.filter((each) => each.turns || hasDraft(each)).map(row);
    return html`<ul class="rows bounded" aria-label="Conversations">
      ${rows.length ? rows : html`<li class="empty">None yet.</li>`}
      ${next_page_token && html`<li class="empty"><button onClick=${showAll}>Show older ones</button></li>`}
    </ul>`;
  }
  return html`<${Card} flush title="Conversations" aside=${mayWrite(caller) && html`<a href=${href(here)}>New</a>`}><${Loaded} from=${listed} show=${show} /><//>`;
}

export function Chat({ repository, route, caller }) {
  const id = route.path[3];
  const here = `r/${repository.name}/chat`;
  const [all, setAll] = useState(false);
  const [begun, setBegun] = useState({});
  const scope = { "scope.repository": repository.name };
  const listed = useLoad(
    () => (all ? getAll("conversations", "conversations", scope) : get("conversations", scope)),
    [all],
    !all && REFRESH_MILLISECONDS,
  );
  const talk = useLoad(
    () => (id ? getAll(`conversations/${id}`, "turns") : { turns: [] }),
    [id],
    id && REFRESH_MILLISECONDS,
  );
  function changed() {
    talk.reload();
    listed.reload();
  }
  const outbox = useOutbox(repository, id, (to, turn) => {
    setBegun({ to, turn });
    changed();
  });
  const conversation = talk.value?.conversation;
  const known = talk.value?.turns ?? [];
  const turns =
    begun.to === id && begun.turn?.number > known.length ? [...known, begun.turn] : known;
  const busy = isOpen(turns.at(-1));
  const isOwn = conversation ? mayChange(caller, conversation) : mayWrite(caller);
  const { typed } = draftsOf(repository, id);
  const stop = useAction(() => post(`conversations/${id}/stop`).then(changed));
  const handOver = useAction(async () => {
    const [go, text] = [goLater(), readDraft(typed) ?? ""];
    const { run } = await post(`conversations/${id}/fix`, { text, idempotency_key: freshKey() });
    removeSent(typed, text);
    go(`runs/${run.id}`);
  });
  const isIdle = isOwn && !busy && !outbox.message;
  const showTurns = () =>
    turns.map((turn) => {
      const retry = isIdle && turn === turns.at(-1) && (() => outbox.send(turn.text));
      return html`<${Turn} key=${`${id}/${turn.number}`} ended=${changed} ...${{ turn, isOwn, retry }} />`;
    });
  const pending = html`<article class="turn">
    <p class="asked">${outbox.message?.text}</p>
    ${
      outbox.error
        ? html`<div class="notice bad" role="alert"><span>${outbox.error.message}</span><button onClick=${outbox.edit}>Edit</button><button onClick=${outbox.again}>Try again</button></div>`
        : html`<${Waiting}>Sending<//>`
    }
  </article>`;
  return html`<div class="split chat">
    <${Conversations} showAll=${() => setAll(true)} ...${{ listed, id, here, caller }} />
    <section class="card">
      <header>
        <h2>${conversation?.title || "A new conversation"}</h2>
        ${conversation && html`<${Actions} ...${{ repository, conversation, caller, changed }} />`}
      </header>
      <${Following} label="Messages" again=${`${id}/${outbox.message?.key}`}>
        <${Loaded} from=${talk} show=${showTurns} />
        ${outbox.message && pending}
        ${!id && !outbox.message && html`<${Empty}>${isOwn ? "Answers cite the code, and each citation is checked." : "Your role can read the conversations that others share."}<//>`}
        ${conversation?.fix_run_ids.map((run) => html`<${FixLink} key=${run} id=${run} />`)}
      <//>
      ${
        isOwn &&
        html`<footer>
        <${Failure} error=${stop.error ?? handOver.error} />
        <${Composer} repository=${repository} draft=${typed} send=${outbox.sendTyped} disabled=${!isIdle}>
          ${busy && html`<button type="button" onClick=${stop.run}>Stop</button>`}
          ${isIdle && turns.length > 0 && html`<button type="button" onClick=${handOver.run} disabled=${handOver.busy} title="Starts a fix from this conversation, and from what is typed here.">Hand over to fix</button>`}
        <//>
      </footer>`
      }
    </section>
  </div>`;
}

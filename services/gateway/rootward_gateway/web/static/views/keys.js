// API keys: a person's own, or for an admin all of the tenant's.
import { freshKey, getAll, post, remove } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Heading,
  isAdmin,
  Loaded,
  Table,
  Time,
  word,
} from "../parts/basics.js";
import { html, useState } from "../vendor/libraries.js";

const ROLES = ["ROLE_READER", "ROLE_DEVELOPER", "ROLE_ADMIN"];
const HEADS = ["Name", "Id", "Kind", "Owner", "Role", "Created", "Expires", "State"];
const KINDS = {
  personal: "A personal key acts as you, and never has more access than you do.",
  service: "A service key is a user of its own, such as for CI, and is in no group.",
};

const isPerson = (caller) => caller.actor.startsWith("oidc:");
const hasExpired = (key) => key.expires && new Date(key.expires) <= new Date();

/** The kinds of key that a caller may make. */
function kindsFor(caller) {
  if (isPerson(caller) && caller.key) return [];
  return [isPerson(caller) && "personal", isAdmin(caller) && "service"].filter(Boolean);
}

/** On plain HTTP there is no clipboard to write to, and a click selects the key. */
function Secret({ text }) {
  const copy = useAction(() => navigator.clipboard.writeText(text).then(() => true));
  return html`<p class="notice good" role="status">
      <span>Copy it now, as it is shown only once:<br /><code class="secret">${text}</code></span>
      ${navigator.clipboard && html`<button onClick=${copy.run}>${copy.value ? "Copied" : "Copy"}</button>`}
    </p>
    <${Failure} error=${copy.error} />`;
}

function NewKey({ caller, onMade }) {
  const kinds = kindsFor(caller);
  const [kind, setKind] = useState(kinds[0]);
  const create = useAction(async ({ name, role, days }, form) => {
    const personal = kind === "personal";
    const fields = { name, role, personal, days: Number(days), idempotency_key: freshKey() };
    const made = await post("keys", fields);
    form.elements.name.value = "";
    onMade();
    return made;
  });
  if (!kind) return html`<${Empty}>Sign in as yourself to make a key.<//>`;
  const roles = ROLES.slice(0, ROLES.indexOf(caller.role) + 1);
  return html`<form class="inline" onSubmit=${create.run}>
      <label class="grow">What it is for<input name="name" required maxlength="200" /></label>
      ${
        kinds.length > 1 &&
        html`<label>Kind<select value=${kind} onChange=${(event) => setKind(event.target.value)}>
          ${kinds.map((each) => html`<option value=${each}>${each}</option>`)}
        </select></label>`
      }
      <label>Role<select name="role">${roles.map((role) => html`<option value=${role}>${word(role)}</option>`)}</select></label>
      <label>Days until it expires<input name="days" type="number" min="1" max="36500" placeholder=${kind === "personal" ? "30" : "never"} /></label>
      <button class="primary" disabled=${create.busy}>Create</button>
    </form>
    <p class="quiet key-kind">${KINDS[kind]}</p>
    <${Failure} error=${create.error} />
    ${create.value && html`<${Secret} key=${create.value.secret} text=${create.value.secret} />`}`;
}

export function Keys({ caller }) {
  const listed = useLoad(() => getAll("keys", "keys"), []);
  const revoke = useAction(async (key) => {
    if (confirm(`Revoke the key “${key.name}” for good?`))
      await remove(`keys/${key.id}`).then(listed.reload);
  });
  const stateOf = (key) =>
    key.revoked || hasExpired(key)
      ? html`<${Badge} value=${key.revoked ? "revoked" : "expired"} />`
      : html`<button class="danger" onClick=${() => revoke.run(key)}>Revoke</button>`;
  const rowOf = (key) => [
    html`<b>${key.name}</b>`,
    html`<code>${key.id}</code>`,
    key.personal ? "personal" : "service",
    key.owner_name || key.owner,
    word(key.role),
    html`<${Time} value=${key.created} />`,
    key.expires ? html`<${Time} value=${key.expires} />` : html`<span class="quiet">never</span>`,
    stateOf(key),
  ];
  const newestFirst = (keys) => keys.toSorted((a, b) => new Date(b.created) - new Date(a.created));
  const show = ({ keys }) =>
    keys.length
      ? html`<${Table} stacked heads=${HEADS} rows=${newestFirst(keys).map(rowOf)} />`
      : html`<${Empty}>No keys yet.<//>`;
  return html`<${Heading} title="Keys" />
    <${Card} title="Make a key"><${NewKey} caller=${caller} onMade=${listed.reload} /><//>
    <${Failure} error=${revoke.error} />
    <${Card} flush><${Loaded} from=${listed} show=${show} /><//>`;
}

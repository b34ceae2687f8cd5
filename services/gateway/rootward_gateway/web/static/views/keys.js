// API keys, for admins.
import { freshKey, getAll, post, remove } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Heading,
  Loaded,
  Table,
  Time,
  word,
} from "../parts/basics.js";
import { html } from "../vendor/libraries.js";

const ROLES = ["ROLE_READER", "ROLE_DEVELOPER", "ROLE_ADMIN"];

export function Keys() {
  const listed = useLoad(() => getAll("keys", "keys"), []);
  const create = useAction(async (fields, form) => {
    const made = await post("keys", { ...fields, idempotency_key: freshKey() });
    form.reset();
    listed.reload();
    return made;
  });
  const revoke = useAction(async (key) => {
    if (confirm(`Revoke the key “${key.name}” for good?`))
      await remove(`keys/${key.id}`).then(listed.reload);
  });
  const rowOf = (key) => [
    html`<b>${key.name}</b>`,
    html`<code>${key.id}</code>`,
    word(key.role),
    html`<${Time} value=${key.created} />`,
    key.revoked
      ? html`<${Badge} value="revoked" />`
      : html`<button class="danger" onClick=${() => revoke.run(key)}>Revoke</button>`,
  ];
  const show = ({ keys }) =>
    keys.length
      ? html`<${Table} heads=${["Name", "Id", "Role", "Created", "State"]} rows=${keys.map(rowOf)} />`
      : html`<${Empty}>No keys yet.<//>`;
  return html`<${Heading} title="Keys" />
    <${Failure} error=${revoke.error} />
    <${Card} flush><${Loaded} from=${listed} show=${show} /><//>
    <${Card} title="Make a key">
      <form class="inline" onSubmit=${create.run}>
        <label class="grow">What it is for<input name="name" required maxlength="200" /></label>
        <label>Role<select name="role">${ROLES.map((role) => html`<option value=${role}>${word(role)}</option>`)}</select></label>
        <button class="primary" disabled=${create.busy}>Create</button>
      </form>
      <${Failure} error=${create.error} />
      ${create.value && html`<p class="notice good" role="status">Copy it now, as it is shown only once: <code class="secret">${create.value.secret}</code></p>`}
    <//>`;
}

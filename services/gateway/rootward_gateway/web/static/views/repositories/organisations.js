// The organisations whose repositories are kept in the list. For admins.
import { getAll, post, remove } from "../../api.js";
import { useAction, useLoad } from "../../hooks.js";
import { Card, Failure, Loaded, number, Table, Time } from "../../parts/basics.js";
import { html, useState } from "../../vendor/libraries.js";
import { CredentialField, describeAudience, Lines, linesOf } from "./fields.js";

function outcomeOf({ organisation, changes, left_out }) {
  const counts = {};
  for (const { kind } of changes) counts[kind] = (counts[kind] ?? 0) + 1;
  const inWords = (byKind) =>
    Object.entries(byKind)
      .map(([kind, count]) => `${number(count)} ${kind}`)
      .join(", ");
  const leftOut = inWords(left_out);
  return `${organisation.name}: ${inWords(counts) || "nothing changed"}.${leftOut && ` Left out: ${leftOut}.`}`;
}

function Form({ edited, busy, put, cancel }) {
  const { users, keys, groups } = edited?.audience ?? {};
  const submit = useAction(async (fields, form) => {
    const named = linesOf(fields.groups);
    const isLimited = named.length || users?.length || keys?.length;
    // With no group, a new one keeps whatever permission its URL has.
    const unlimited = groups?.length ? { everyone: true } : undefined;
    const organisation = {
      url: fields.url.trim(),
      credential: fields.credential,
      exclude: linesOf(fields.exclude),
      forks: "forks" in fields,
      archived: "archived" in fields,
      describe: edited?.describe,
      audience: isLimited ? { groups: named, users, keys } : unlimited,
    };
    await put(organisation);
    form.reset();
  });
  const check = (name, label) =>
    html`<label class="inline"><input type="checkbox" name=${name} defaultChecked=${edited?.[name]} />${label}</label>`;
  return html`<form class="organisation" aria-label=${edited ? `Edit ${edited.name}` : "Add an organisation"} onSubmit=${submit.run}>
      <div class="inline">
        <label class="grow">Organisation's or group's URL
          <input name="url" required readonly=${Boolean(edited)} defaultValue=${edited?.url} placeholder="https://github.com/acme" />
        </label>
        <${CredentialField} value=${edited?.credential} />
      </div>
      <div class="inline">
        <${Lines} label="Groups that may see its repositories, one a line" name="groups" lines=${groups} placeholder="None: no limit" />
        <${Lines} label="Paths to leave out, one a line" name="exclude" lines=${edited?.exclude} placeholder="sandbox-*" />
      </div>
      <div class="inline">
        ${check("forks", "With forks")} ${check("archived", "With archived ones")}
        <button class="primary" disabled=${busy || submit.busy}>${edited ? "Save organisation" : "Add organisation"}</button>
        ${edited && html`<button type="button" onClick=${cancel}>Cancel</button>`}
      </div>
    </form>
    <${Failure} error=${submit.error} />`;
}

export function Organisations({ changed }) {
  const listed = useLoad(() => getAll("organisations", "organisations"), [], 30000);
  const [edited, setEdited] = useState();
  const [outcome, setOutcome] = useState("");
  const after = async (asking) => {
    setOutcome("");
    const { sync } = await asking.finally(listed.reload);
    setOutcome(sync ? outcomeOf(sync) : "");
    setEdited();
    changed();
  };
  const act = useAction((ask) => after(ask()));
  const rowOf = (each) => {
    const button = (label, onClick) =>
      html`<button class="plain" aria-label=${`${label} the organisation ${each.name}`} disabled=${act.busy} onClick=${onClick}>${label}</button>`;
    const path = `organisations/${each.name}`;
    const question = `Stop following ${each.name}? Its repositories, runs and permissions stay.`;
    return [
      html`<b>${each.name}</b><br /><span class="quiet source">${each.url}</span>
        ${each.error && html`<div class="trouble">${each.error}</div>`}`,
      number(each.listed),
      describeAudience(each.audience),
      html`<${Time} value=${each.synced} />`,
      html`<div class="row-actions">
        ${button("Sync", () => act.run(() => post(`${path}/sync`)))}
        ${button("Edit", () => setEdited(each))}
        ${button("Remove", () => confirm(question) && act.run(() => remove(path)))}
      </div>`,
    ];
  };
  const show = ({ organisations }) =>
    organisations.length > 0 &&
    html`<${Table} stacked heads=${["Organisation", "Repositories", "Seen by", "Synced", "Actions"]} rows=${organisations.map(rowOf)} />`;
  return html`<${Card} title="Organisations" flush>
    <${Loaded} from=${listed} show=${show} />
    <div class="padded">
      <${Failure} error=${act.error} />
      ${outcome && html`<p role="status">${outcome}</p>`}
      <${Form} key=${edited?.name ?? ""} edited=${edited} busy=${act.busy} cancel=${() => setEdited()}
        put=${(organisation) => after(post("organisations", { organisation }))} />
    </div>
  <//>`;
}

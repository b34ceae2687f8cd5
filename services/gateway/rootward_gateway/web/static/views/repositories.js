// The list of repositories, and adding one.
import { freshKey, getAll, messages, post } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Heading,
  Loaded,
  mayWrite,
  number,
  Table,
  Time,
  Waiting,
} from "../parts/basics.js";
import { go, href } from "../router.js";
import { html, useState } from "../vendor/libraries.js";

export const sourceOf = (repository) =>
  `${repository.url || repository.folder || "An upload"} ${repository.ref}`;

function Add({ caller }) {
  const [progress, setProgress] = useState();
  const add = useAction(async ({ place, ref, credential }) => {
    const where = place.trim();
    if (!caller.local || /^https?:/.test(where)) {
      const { repository } = await post("repositories", {
        url: where,
        ref,
        credential,
        idempotency_key: freshKey(),
      });
      return go(`r/${repository.name}`);
    }
    for await (const { step } of messages("local/index", {
      body: { source: { folder: where, ref } },
    })) {
      if (step.progress) setProgress(step.progress);
      if (step.result) go(`r/${step.result.snapshot.scope.repository}`);
    }
  });
  return html`<${Card} title="Add a repository">
    <form class="inline" onSubmit=${add.run}>
      <label class="grow">${caller.local ? "Git URL, or a folder on this machine" : "Git URL"}
        <input name="place" required placeholder="https://github.com/pallets/click" />
      </label>
      <label>Branch<input name="ref" placeholder="default" /></label>
      ${!caller.local && html`<label>Credential<input name="credential" placeholder="none" /></label>`}
      <button class="primary" disabled=${add.busy}>Add</button>
    </form>
    ${add.busy && progress && html`<${Waiting}>${progress.stage} ${number(progress.done)} of ${number(progress.total)}<//>`}
    <${Failure} error=${add.error} />
  <//>`;
}

export function Repositories({ caller }) {
  const listed = useLoad(() => getAll("repositories", "repositories"), [], 3000);
  const rowOf = (each) => [
    html`<a href=${href(`r/${each.name}`)}><b>${each.name}</b></a><br /><span class="quiet">${sourceOf(each)}</span>`,
    html`<${Badge} value=${each.state} />`,
    each.snapshot && number(each.snapshot.files),
    each.snapshot && number(each.snapshot.symbols),
    html`<${Time} value=${each.snapshot?.created} />`,
  ];
  const show = ({ repositories }) =>
    repositories.length
      ? html`<${Table} heads=${["Repository", "State", "Files", "Symbols", "Indexed"]} rows=${repositories.map(rowOf)} />`
      : html`<${Empty}>No repositories yet.<//>`;
  return html`<${Heading} title="Repositories" />
    <${Card} flush><${Loaded} from=${listed} show=${show} /><//>
    ${mayWrite(caller) && html`<${Add} caller=${caller} />`}`;
}

// The calls of a run and of its subagents that wait for the user's word.
import { get, post } from "../api.js";
import { useAction, useLoad } from "../hooks.js";
import { html } from "../vendor/libraries.js";
import { Failure } from "./basics.js";

async function waitingIn(id) {
  const { run } = await get(`runs/${id}`);
  const below = run.result ? [] : await Promise.all(run.child_ids.map(waitingIn));
  return [...(run.awaiting ? [run] : []), ...below.flat()];
}

export function Approvals({ runId }) {
  const waiting = useLoad(() => waitingIn(runId), [runId], 1500);
  const decide = useAction(async ({ run, action }) => {
    await post(`runs/${run.id}/control`, { control: { action, number: run.awaiting.number } });
    waiting.reload();
  });
  return html`<${Failure} error=${decide.error} />
    ${waiting.value?.map(
      (run) => html`<div class="notice warn" role="alert">
      <div>
        <b>${run.agent} asks to call ${run.awaiting.call.name}</b>
        <pre>${JSON.stringify(JSON.parse(run.awaiting.call.arguments), null, 2)}</pre>
      </div>
      <button class="primary" onClick=${() => decide.run({ run, action: "ACTION_APPROVE" })}>Approve</button>
      <button onClick=${() => decide.run({ run, action: "ACTION_DENY" })}>Deny</button>
    </div>`,
    )}`;
}

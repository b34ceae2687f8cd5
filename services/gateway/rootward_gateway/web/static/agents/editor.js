// An editor for an agent's definition, which checks it as one types and keeps what is not saved.
import { post } from "../api.js";
import { readDraft, useDraft } from "../drafts.js";
import { useAction, useLoad, useSettled } from "../hooks.js";
import { Failure } from "../parts/basics.js";
import { Sentence } from "../parts/places.js";
import { goLater } from "../router.js";
import { html, useRef } from "../vendor/libraries.js";

/** `definition` is the one to start from, and has a `name` if it is saved. `draft` names its draft. */
export function Editor({ definition, draft, repository, changed }) {
  const [kept, keep] = useDraft(draft, null);
  const yaml = kept?.yaml ?? definition.yaml;
  // The version that the edits began from, so that a colleague's newer one is not replaced unseen.
  const version = kept?.version ?? definition.version;
  const isBehind = kept && version !== definition.version;
  const [box, gutter] = [useRef(), useRef()];
  const settled = useSettled(yaml);
  const checked = useLoad(() => post("agent-validation", { yaml: settled }), [settled]);
  const isChecked = settled === yaml && checked.value;
  const mistakes = checked.value?.mistakes ?? [];
  const save = useAction(async () => {
    const go = goLater();
    const expected_version = checked.value.name === definition.name ? definition.version : 0;
    const saved = (await post("agents", { yaml, expected_version }).finally(changed)).definition;
    const now = readDraft(draft);
    keep(
      now &&
        now.yaml !== yaml && {
          ...now,
          version: saved.name === definition.name ? saved.version : version,
        },
    );
    go(`agents/${saved.name}`, { tab: "Definition", repository });
  });
  function jump({ line }) {
    const start = yaml
      .split("\n")
      .slice(0, line - 1)
      .reduce((sum, text) => sum + text.length + 1, 0);
    box.current.focus();
    box.current.setSelectionRange(start, start);
  }
  const edit = ({ target }) =>
    keep(target.value !== definition.yaml && { yaml: target.value, version });
  return html`<form class="stack" onSubmit=${save.run}>
    ${isBehind && html`<p class="notice warn" role="alert">Version ${definition.version} was saved after you began these edits. See it under Versions before you save over it.</p>`}
    <div class="editor mono">
      <div class="numbers" ref=${gutter} aria-hidden="true">
        ${yaml.split("\n").map((_, place) => html`<div class=${mistakes.some((each) => each.line === place + 1) ? "wrong" : ""}>${place + 1}</div>`)}
      </div>
      <textarea ref=${box} class="mono" aria-label="Definition" wrap="off" spellcheck=${false} value=${yaml}
        onInput=${edit} onScroll=${({ target }) => gutter.current?.scrollTo({ top: target.scrollTop })} />
    </div>
    <div role="status">
      ${mistakes.map((each) => html`<p class="notice bad"><span><${Sentence} text=${each.message} /></span><button type="button" onClick=${() => jump(each)}>Line ${each.line}</button></p>`)}
      ${!mistakes.length && !checked.error && html`<p class="quiet">${isChecked ? "The definition is valid." : "Checking"}</p>`}
    </div>
    <${Failure} error=${checked.error} retry=${checked.reload} /><${Failure} error=${save.error} />
    <div class="inline">
      <span class="quiet grow">${kept && "Not saved. Your edits are kept in this browser."}</span>
      ${kept && html`<button type="button" onClick=${() => confirm("Discard your edits?") && keep(null)}>Discard</button>`}
      <button class="primary" disabled=${!isChecked || mistakes.length > 0 || save.busy || (definition.name && !kept)}>
        ${isBehind ? `Save over version ${definition.version}` : "Save"}
      </button>
    </div>
  </form>`;
}

// The agents, and an editor for their definitions that checks them as one types.
import { get, getAll, post, remove } from "../api.js";
import { pause, useAction, useLoad } from "../hooks.js";
import { Badge, Card, Failure, Heading, Loaded, mayWrite, word } from "../parts/basics.js";
import { go, href } from "../router.js";
import { html, useRef, useState } from "../vendor/libraries.js";

const TYPING_MILLISECONDS = 300;
const STARTER = `name: my-agent
description: Says what this agent is for.
instructions: |
  Answer from the code, and cite path:line.
tools: [search, symbol, neighbours]
`;

function Editor({ definition, caller, changed }) {
  const [yaml, setYaml] = useState(definition.yaml);
  const [box, gutter] = [useRef(), useRef()];
  const checked = useLoad(async () => {
    await pause(TYPING_MILLISECONDS);
    return box.current?.value === yaml && post("agent-validation", { yaml });
  }, [yaml]);
  const mistakes = checked.value?.mistakes ?? [];
  const save = useAction(async () => {
    // So that neither a colleague's newer version nor another agent of that name is replaced unseen.
    const expected_version = checked.value.name === definition.name ? definition.version : 0;
    go(`agents/${(await post("agents", { yaml, expected_version })).definition.name}`);
    changed();
  });
  const erase = useAction(async () => {
    if (confirm(`Delete ${definition.name}, with all its versions?`))
      await remove(`agents/${definition.name}`).then(() => go("agents"));
  });
  function jump({ line }) {
    const start = yaml
      .split("\n")
      .slice(0, line - 1)
      .reduce((sum, text) => sum + text.length + 1, 0);
    box.current.focus();
    box.current.setSelectionRange(start, start);
  }
  const origin = definition.version ? `version ${definition.version}` : word(definition.provenance);
  return html`<${Card} title=${definition.name ?? "A new agent"} aside=${origin && html`<${Badge} value=${origin} />`}>
    <form class="stack" onSubmit=${save.run}>
      <div class="editor mono">
        <div class="numbers" ref=${gutter} aria-hidden="true">
          ${yaml.split("\n").map((_, place) => html`<div class=${mistakes.some((each) => each.line === place + 1) ? "wrong" : ""}>${place + 1}</div>`)}
        </div>
        <textarea ref=${box} class="mono" aria-label="Definition" wrap="off" spellcheck=${false} value=${yaml}
          onInput=${({ target }) => setYaml(target.value)} onScroll=${({ target }) => (gutter.current.scrollTop = target.scrollTop)} />
      </div>
      <div role="status">
        ${mistakes.map((each) => html`<p class="notice bad"><span>${each.message}</span><button type="button" onClick=${() => jump(each)}>Line ${each.line}</button></p>`)}
        ${!mistakes.length && !checked.error && html`<p class="quiet">${checked.value ? "The definition is valid." : "Checking"}</p>`}
      </div>
      <${Failure} error=${checked.error ?? save.error ?? erase.error} />
      ${
        mayWrite(caller) &&
        html`<div class="inline">
        <span class="quiet grow">${origin === "built in" && "Give it another name to save your own copy."}</span>
        ${definition.version > 0 && html`<button type="button" class="danger" onClick=${erase.run}>Delete</button>`}
        <button class="primary" disabled=${!checked.value || mistakes.length > 0 || save.busy}>Save</button>
      </div>`
      }
    </form>
  <//>`;
}

export function Agents({ name, caller }) {
  const listed = useLoad(() => getAll("agents", "agents"), []);
  const loaded = useLoad(
    () => (name ? get(`agents/${name}`) : { definition: { yaml: STARTER } }),
    [name],
  );
  function changed() {
    listed.reload();
    loaded.reload();
  }
  const showList = ({ agents }) => html`<ul class="rows">
    ${agents.map(
      (
        agent,
      ) => html`<li><a class="row" href=${href(`agents/${agent.name}`)} aria-current=${agent.name === name ? "true" : null}>
      <span><b>${agent.name}</b> <span class="kind">${word(agent.provenance)}</span></span><span class="detail">${agent.description}</span>
    </a></li>`,
    )}
  </ul>`;
  return html`<${Heading} title="Agents" />
    <div class="split">
      <${Card} flush title="Definitions" aside=${html`<a href=${href("agents")}>New</a>`}><${Loaded} from=${listed} show=${showList} /><//>
      <div><${Loaded} from=${loaded} show=${({ definition }) => html`<${Editor} key=${definition.digest} ...${{ definition, caller, changed }} />`} /></div>
    </div>`;
}

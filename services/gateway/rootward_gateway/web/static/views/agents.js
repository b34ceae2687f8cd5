// The agents: running one, reading or editing its definition, and its versions.
import { Editor } from "../agents/editor.js";
import { Launch } from "../agents/launch.js";
import { Versions } from "../agents/versions.js";
import { get, getAll, post, remove } from "../api.js";
import { readDraft, writeDraft } from "../drafts.js";
import { useAction, useLoad } from "../hooks.js";
import {
  Badge,
  Card,
  Empty,
  Failure,
  Heading,
  Loaded,
  mayChange,
  mayWrite,
  ownerOf,
  Tabs,
  word,
} from "../parts/basics.js";
import { Code } from "../parts/code.js";
import { Sentence } from "../parts/places.js";
import { goLater, href, replace } from "../router.js";
import { html } from "../vendor/libraries.js";

const STARTER = `name: my-agent
description: Says what this agent is for.
instructions: |
  Answer from the code, and cite path:line.
tools: [search, symbol, neighbours]
`;

function ReadOnly({ definition, repository, caller, changed }) {
  const { name, yaml, path, trusted, digest, mistakes } = definition;
  const trust = useAction(() =>
    post(`repositories/${repository}/agents/${name}/trust`, { digest, revoke: trusted }).finally(
      changed,
    ),
  );
  return html`<div class="stack">
    ${mistakes.map(({ line, message }) => html`<${Failure} error=${{ message: `Line ${line}: ${message}` }} />`)}
    <div class="framed"><${Code} text=${yaml} language="yaml" numbered /></div>
    <${Failure} error=${trust.error} />
    <div class="inline">
      <span class="quiet grow">${path && `This is ${path} in ${repository}.`}</span>
      ${mayWrite(caller) && html`<a class="button" href=${href("agents", { from: name, repository })}>Make a copy</a>`}
      ${path && mayWrite(caller) && !mistakes.length && html`<button onClick=${trust.run} disabled=${trust.busy}>${trusted ? "Stop trusting it" : "Trust this content"}</button>`}
    </div>
  </div>`;
}

function Agent({ definition, route, repository, caller, changed }) {
  const { name, version, description, provenance, trusted } = definition;
  const draft = `agent/${name}`;
  const isOwn = version > 0 && mayChange(caller, definition);
  const erase = useAction(async () => {
    const go = goLater();
    if (!confirm(`Delete ${name}, with all its versions?`)) return;
    await remove(`agents/${name}`);
    writeDraft(draft, null);
    go("agents", { repository });
    changed();
  });
  const given = { definition, repository, caller, changed };
  const views = {
    Run: () => html`<${Launch} ...${given} />`,
    Definition: () => html`<${isOwn ? Editor : ReadOnly} draft=${draft} ...${given} />`,
    ...(version > 0 && { Versions: () => html`<${Versions} mayRestore=${isOwn} ...${given} />` }),
  };
  const usual = mayWrite(caller) && trusted && !readDraft(draft) ? "Run" : "Definition";
  const selected = Object.hasOwn(views, route.query.tab) ? route.query.tab : usual;
  const owner = ownerOf(caller, definition);
  return html`<section class="card">
    <header>
      <h2>${name} <${Badge} value=${version ? `version ${version}` : word(provenance)} /> ${!trusted && html`<${Badge} value="untrusted" />`}</h2>
      ${isOwn && html`<button class="danger" onClick=${erase.run} disabled=${erase.busy}>Delete</button>`}
    </header>
    <p class="padded"><${Sentence} text=${description} />${owner && html` <span class="quiet">Saved by ${owner}.</span>`}</p>
    <${Tabs} label="Agent" selected=${selected} tabs=${Object.fromEntries(Object.keys(views).map((tab) => [tab, href(`agents/${name}`, { tab, repository })]))} />
    <div class="padded"><${Failure} error=${erase.error} />${views[selected]()}</div>
  </section>`;
}

function NewAgent({ from, definition, caller, ...more }) {
  if (!mayWrite(caller))
    return html`<${Card}><${Empty}>Choose an agent to read its definition.<//><//>`;
  const yaml = from ? definition.yaml.replace(/^name:.*/m, `name: my-${from}`) : STARTER;
  return html`<${Card} title=${from ? `A copy of ${from}` : "A new agent"}>
    <${Editor} key=${from} definition=${{ yaml, version: 0 }} draft="new-agent/${from ?? ""}" ...${more} />
  <//>`;
}

function Catalogue({ name, route, caller, repositories }) {
  const { from } = route.query;
  const names = repositories.filter((each) => each.snapshot).map((each) => each.name);
  const repository = names.includes(route.query.repository) ? route.query.repository : names[0];
  const scope = { "scope.repository": repository };
  const listed = useLoad(() => getAll("agents", "agents", scope), [repository]);
  const loaded = useLoad(
    () => (name || from ? get(`agents/${name ?? from}`, scope) : {}),
    [name, from, repository],
  );
  function changed() {
    listed.reload();
    loaded.reload();
  }
  const isBuiltIn = (agent) => agent.provenance === "PROVENANCE_BUILT_IN";
  const ownFirst = (agents) => agents.toSorted((one, other) => isBuiltIn(one) - isBuiltIn(other));
  const showList = ({ agents }) => html`<ul class="rows" aria-label="Agents">
    ${ownFirst(agents).map(
      (
        agent,
      ) => html`<li><a class="row" href=${href(`agents/${agent.name}`, { repository })} aria-current=${agent.name === name ? "true" : null}>
      <span><b>${agent.name}</b> <span class="kind">${word(agent.provenance)}${readDraft(`agent/${agent.name}`) && ", with unsaved edits"}</span></span>
      <span class="detail"><${Sentence} text=${agent.description} /></span>
    </a></li>`,
    )}
  </ul>`;
  const show = ({ definition }) =>
    html`<${name ? Agent : NewAgent} key=${name} ...${{ definition, from, route, repository, caller, changed }} />`;
  const choose = ({ target }) =>
    replace(href(route.path.join("/"), { ...route.query, repository: target.value }));
  return html`<${Heading} title="Agents">
      ${repository && html`<label class="inline last">Repository<select value=${repository} onChange=${choose}>${names.map((each) => html`<option value=${each}>${each}</option>`)}</select></label>`}
    <//>
    <div class="split agents">
      <${Card} flush title="Definitions" aside=${mayWrite(caller) && html`<a href=${href("agents", { repository })}>New</a>`}><${Loaded} from=${listed} show=${showList} /><//>
      <div><${Loaded} from=${loaded} show=${show} /></div>
    </div>`;
}

export function Agents(props) {
  const listed = useLoad(() => getAll("repositories", "repositories"), []);
  return html`<${Loaded} from=${listed} show=${({ repositories }) => html`<${Catalogue} repositories=${repositories} ...${props} />`} />`;
}

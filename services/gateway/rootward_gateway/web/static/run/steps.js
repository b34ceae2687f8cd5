// A run's Steps tab: the feed, beside the agent's plan.
import { Card, counted, Fold, word } from "../parts/basics.js";
import { ContextPlot } from "../parts/charts.js";
import { Following } from "../parts/following.js";
import { Linked } from "../parts/places.js";
import { Suspects } from "../parts/suspects.js";
import { html } from "../vendor/libraries.js";
import { Activity } from "./activity.js";
import { Checklist, Requirements } from "./evidence.js";
import { Feed } from "./feed.js";
import { isWorking } from "./follow.js";
import { Stages } from "./verdict.js";

const SUSPECTS = 4;

export function Steps({ run, seen, route, touched }) {
  const { started, briefed, notebook, steps } = seen;
  const aim = route.query.result;
  const cuts = counted(steps.filter((step) => step.cut).length, "cut");
  return html`${run.result && briefed?.stages.length > 0 && html`<${Stages} stages=${briefed.stages} ...${{ run, notebook }} />`}
    <div class="sided">
      <section class="card steps ${run.result ? "" : "live"}" onPointerDown=${touched} onWheel=${touched} onKeyDown=${touched}>
        <${Following} label="Steps" follow=${!run.result && !aim} again=${aim}>
          ${started && html`<${Fold} class="call" summary=${html`<b>task</b> <span class="about">${run.title}</span>`}><pre class="result"><${Linked} text=${started.task} /></pre><//>`}
          <${Feed} seen=${seen} live=${isWorking(run)} aim=${aim} />
          ${word(run.status) === "running" && html`<${Activity} seen=${seen} brief />`}
        <//>
      </section>
      <aside>
        <${Requirements} notebook=${notebook} />
        <${Checklist} title="Plan" items=${notebook?.todos.map((todo) => ({ ...todo, met: todo.done }))} />
        ${
          steps.length > 1 &&
          html`<${Card} title="Context" aside=${html`<span class="quiet">${cuts}</span>`}>
          <${ContextPlot} steps=${steps} window=${briefed.context_window} />
        <//>`
        }
        ${
          briefed?.suspects?.files.length > 0 &&
          html`<${Card} title="Suspects" flush>
          <${Suspects} repository=${run.scope.repository} run=${run.id} found=${{ ...briefed.suspects, symbols: briefed.suspects.symbols.slice(0, SUSPECTS) }} />
        <//>`
        }
      </aside>
    </div>`;
}

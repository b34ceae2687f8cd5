// Two small charts. Each mark has a title with its value.
import { useMedia } from "../hooks.js";
import { html } from "../vendor/libraries.js";
import { number } from "./basics.js";

const brief = new Intl.NumberFormat("en", { notation: "compact" });

function Frame({ label, width, height, top, left, right, children }) {
  return html`<svg class="chart" role="img" aria-label=${label} viewBox="-40 -10 ${width + 46} ${height + 30}">
    ${[0, 0.5, 1].map(
      (share) => html`
      <line class="grid" x2=${width} y1=${height * (1 - share)} y2=${height * (1 - share)} />
      <text x="-6" y=${height * (1 - share) + 4} text-anchor="end">${brief.format(top * share)}</text>`,
    )}
    <text y=${height + 16}>${left}</text>
    <text x=${width} y=${height + 16} text-anchor="end">${right}</text>
    ${children}
  </svg>`;
}

/** `days` holds a `date` and the `values` of each series; `series` gives each its colour's class. */
export function DayBars({ label, days, series }) {
  // Its text scales with it, and so would be too small to read on a phone.
  const [width, height] = [useMedia("(width < 700px)") ? 280 : 900, 150];
  const sum = (day) => Object.values(day.values).reduce((all, value) => all + value, 0);
  const top = 2 * Math.ceil(Math.max(1, ...days.map(sum)) / 2);
  const step = width / days.length;
  const bars = days.map((day, place) => {
    let level = height;
    return Object.entries(series).map(([name, tone]) => {
      const size = ((day.values[name] ?? 0) / top) * height;
      return html`<rect class=${tone} x=${(place + 0.15) * step} y=${(level -= size)} width=${step * 0.7} height=${size}>
        <title>${day.date}, ${name}: ${number(day.values[name])}</title>
      </rect>`;
    });
  });
  return html`<${Frame} ...${{ label, width, height, top }} left=${days[0].date} right=${days.at(-1).date}>${bars}<//>
    <p class="legend">${Object.entries(series).map(([name, tone]) => html`<span><i class=${tone}></i>${name}</span>`)}</p>`;
}

/** The prompt's tokens at each step; a step that follows a cut has `cut` set. */
export function ContextPlot({ steps, window }) {
  const [width, height] = [280, 100];
  const top = Math.max(window, ...steps.map((step) => step.tokens));
  const x = (place) => (place / Math.max(steps.length - 1, 1)) * width;
  const y = (step) => height - (step.tokens / top) * height;
  const points = steps.map((step, place) => `${x(place)},${y(step)}`).join(" ");
  return html`<${Frame} label="Prompt tokens by step" ...${{ width, height, top }} left="step 1" right="step ${steps.length}">
    <polygon class="area" points="0,${height} ${points} ${x(steps.length - 1)},${height}" />
    <polyline class="trend" points=${points} />
    ${steps.map(
      (step, place) => html`
      ${step.cut && html`<line class="cut" x1=${x(place)} x2=${x(place)} y2=${height} />`}
      <circle class=${step.cut ? "warn" : "busy"} cx=${x(place)} cy=${y(step)} r="2.5">
        <title>Step ${place + 1}: ${number(step.tokens)} tokens${step.cut ? ", after a cut" : ""}</title>
      </circle>`,
    )}
  <//>`;
}

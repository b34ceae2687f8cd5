// A block of code, and a command with its output.
import { html, useMemo, useState } from "../vendor/libraries.js";
import { highlightedLines } from "./highlight.js";
import { Linked } from "./places.js";

const WINDOW = 1500;

export function Code({ text, language, numbered }) {
  const lines = useMemo(
    () => highlightedLines(text.replace(/\n$/, ""), language),
    [text, language],
  );
  const [whole, setWhole] = useState(false);
  const shown = whole ? lines : lines.slice(0, WINDOW);
  return html`<div class="code" tabindex="0">
    ${shown.map(
      (line, place) =>
        html`<div class="line">${numbered && html`<span class="gutter">${place + 1}</span>`}<code>${line}</code></div>`,
    )}
    ${shown.length < lines.length && html`<button onClick=${() => setWhole(true)}>Show all ${lines.length} lines</button>`}
  </div>`;
}

const folderOf = (command) => command.match(/^(?:\$ )?cd (?:\.\/)?([\w.@/-]+?)\/? *(?:&&|;)/)?.[1];

/** `ending` says how the command ended. `patched` is as for `Linked`. */
export const Terminal = ({ command, output, ending, patched }) => html`<div class="terminal">
  ${command && html`<pre class="command">${command}</pre>`}
  ${output && html`<pre class="output" tabindex="0"><span><${Linked} text=${output.trimEnd()} patched=${patched} folder=${folderOf(command ?? output)} /></span></pre>`}
  ${ending && html`<pre class=${/^exit status 0/.test(ending) ? "ending" : "ending failed"}>${ending}</pre>`}
</div>`;

export function Download({ text, name, children }) {
  function download() {
    const url = URL.createObjectURL(new Blob([text]));
    Object.assign(document.createElement("a"), { href: url, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url));
  }
  return html`<button type="button" onClick=${download}>${children}</button>`;
}

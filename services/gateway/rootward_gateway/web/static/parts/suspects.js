// Where a fault is likeliest to be.
import { html } from "../vendor/libraries.js";
import { Empty, Note, SymbolRow } from "./basics.js";
import { fileHref } from "./links.js";
import { About, Sentence } from "./places.js";

/** `run` is the id of the run that ranked them, if one did. */
export const Suspects = ({ repository, found, run }) => html`
  ${found.notes.map((note) => html`<${Note} text=${note} />`)}
  ${!found.files.length && html`<${Empty}>No code matches the report.<//>`}
  <ol class="rows" aria-label="Suspects">
    ${found.symbols.map((hit) => html`<${SymbolRow} repository=${repository} symbol=${hit.symbol} keep=${{ run }}><${About.Provider} value=${null}><${Sentence} text=${hit.reasons.join("; ")} /><//><//>`)}
  </ol>
  ${found.files.length > 0 && html`<p class="padded quiet inline suspect-files"><span>Files</span>${found.files.slice(0, 5).map(({ path }) => html`<a class="mono" href=${fileHref(repository, path, "", { run })}>${path}</a>`)}</p>`}`;

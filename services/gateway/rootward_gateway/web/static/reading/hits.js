// A symbol that a search by name or meaning found.
import { shortName, word } from "../parts/basics.js";
import { highlightedLines } from "../parts/highlight.js";
import { html } from "../vendor/libraries.js";
import { placeOf } from "./hover.js";

export const HITS_AT_ONCE = 30;

export const Hit = ({
  hit: { symbol, meaning, reasons },
  target,
  repository,
  isCurrent,
}) => html`<li>
  <a class="row" href=${target} title=${reasons.join("; ")} aria-current=${isCurrent ? "true" : null}>
    <span><b class="mono">${shortName(symbol)}</b> <span class="kind">${word(symbol.kind)}</span></span>
    <span class="quiet mono">${repository && html`<b>${repository}</b> `}${placeOf(symbol)}</span>
    ${symbol.signature && html`<code class="signature">${highlightedLines(symbol.signature.replace(/\s+/g, " "), symbol.language)[0]}</code>`}
    <span class="detail">${meaning?.author ? meaning.description : symbol.docstring.split("\n")[0]}</span>
  </a>
</li>`;

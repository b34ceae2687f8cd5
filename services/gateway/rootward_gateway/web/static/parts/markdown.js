// Markdown from a model or a report, as elements. HTML in it stays text, and images are not loaded.
import { h, html, lexer, useMemo } from "../vendor/libraries.js";
import { Table } from "./basics.js";
import { Code } from "./code.js";

const WRAPPERS = {
  paragraph: "p",
  blockquote: "blockquote",
  strong: "strong",
  em: "em",
  del: "del",
};

/** Turns each key of `links` that is in the text into a link to its value. */
function linked(text, links) {
  const keys = Object.keys(links).sort((one, other) => other.length - one.length);
  if (!keys.length) return text;
  const escaped = keys.map((key) => key.replace(/[^\w]/g, "\\$&"));
  return text
    .split(new RegExp(`(${escaped.join("|")})(?!\\w)`))
    .map((piece, place) => (place % 2 ? html`<a href=${links[piece]}>${piece}</a>` : piece));
}

function elements(tokens, links) {
  const inner = (token) => elements(token.tokens, links);
  return tokens.map((token) => {
    switch (token.type) {
      case "heading":
        return h(`h${Math.min(token.depth + 1, 6)}`, null, inner(token));
      case "code":
        return html`<${Code} text=${token.text} language=${token.lang} />`;
      case "codespan":
        return html`<code>${linked(token.text, links)}</code>`;
      case "list":
        return h(
          token.ordered ? "ol" : "ul",
          null,
          token.items.map((item) => h("li", null, inner(item))),
        );
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "table":
        return html`<${Table} heads=${token.header.map(inner)} rows=${token.rows.map((row) => row.map(inner))} />`;
      case "link":
        if (!/^https?:\/\//i.test(token.href)) return inner(token);
        return html`<a href=${token.href} title=${token.href} target="_blank" rel="noreferrer">${inner(token)}</a>`;
      case "text":
      case "escape":
        return token.tokens ? inner(token) : linked(token.text, links);
      case "br":
      case "hr":
        return h(token.type);
      default:
        return token.type in WRAPPERS ? h(WRAPPERS[token.type], null, inner(token)) : token.raw;
    }
  });
}

export function Markdown({ text, links = {} }) {
  const tokens = useMemo(() => lexer(text), [text]);
  return html`<div class="prose">${elements(tokens, links)}</div>`;
}

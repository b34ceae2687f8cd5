// The lines that use a symbol: in source, in tests, and by its name alone.
import { Empty, Fold, Loaded, number, word } from "../parts/basics.js";
import { versionOf } from "../parts/links.js";
import { More, Notes, usePages } from "../parts/paging.js";
import { href } from "../router.js";
import { html } from "../vendor/libraries.js";
import { Lines } from "./lines.js";
import { confidenceOf } from "./names.js";

const inner = (id) => id.split("::")[1];

function shown(reference, name) {
  const { text, source, through, kinds } = reference;
  const escaped = name.replace(/[^\w]/g, "\\$&");
  const matches = [...text.matchAll(new RegExp(`(?<![\\w$])${escaped}(?![\\w$])`, "g"))];
  const how = through ? `through ${inner(through)}` : kinds.map(word).join(", ");
  const sureness = confidenceOf(reference) !== "exact" && confidenceOf(reference);
  return {
    ...reference,
    matches: name ? matches.map(({ index }) => ({ start: index, end: index + name.length })) : [],
    remark: [inner(source), how, sureness].filter(Boolean).join(" · "),
  };
}

function useReferences(repository, symbol, filter) {
  async function page(offset) {
    const found = await repository.get("references", {
      symbol: symbol.id,
      ...filter,
      offset,
      limit: 100,
    });
    return { ...found, items: found.references.map((each) => shown(each, symbol.name)) };
  }
  return usePages(page, [symbol.id, filter], repository.snapshot.scope);
}

function Listed({ found, symbol, to, route }) {
  const hrefOf = ({ path, line }) => to({ path, line, symbol: symbol.id, tab: "References" });
  const show = ({ items }) =>
    html`<${Lines} lines=${items} hrefOf=${hrefOf} current=${route.query} lead=${60} /><${More} of=${found} />`;
  return html`<${Loaded} from=${found} show=${show} />`;
}

const Filtered = ({ repository, filter, ...shared }) =>
  html`<${Listed} found=${useReferences(repository, shared.symbol, filter)} ...${shared} />`;

/** A group that loads once it is opened. */
export const Group = ({ title, count, ...more }) =>
  html`<${Fold} class="grouped" summary=${html`${title} <span class="quiet">${number(count)}</span>`} ...${more} />`;

export function References({ repository, ...shared }) {
  const source = useReferences(repository, shared.symbol, { tests: "TEST_FILTER_SOURCE" });
  const byText = {
    ...versionOf(shared.route.query),
    q: shared.symbol.name,
    mode: "exact",
    case: "on",
    word: "on",
  };
  const group = (title, count, open, filter) =>
    count > 0 &&
    html`<${Group} ...${{ title, count, open }}><${Filtered} ...${{ repository, filter }} ...${shared} /><//>`;
  const show = ({ in_source, in_tests, guesses, notes }) => html`
    ${!in_source && html`<${Empty}>The graph knows of no use ${in_tests ? "outside tests" : "of it"}.<//>`}
    ${in_source > 0 && html`<${Group} title="Source" count=${in_source} open><${Listed} found=${source} ...${shared} /><//>`}
    ${group("Tests", in_tests, !in_source, { tests: "TEST_FILTER_TESTS" })}
    ${group("By name alone", guesses, false, { guesses: true })}
    <${Notes} notes=${[...notes, html`<a href=${href(`r/${repository.name}/explore`, byText)}>Search for the name as text</a> to see what the graph may miss.`]} />`;
  return html`<${Loaded} from=${source} show=${show} />`;
}

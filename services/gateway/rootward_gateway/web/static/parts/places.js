// Links in text: `path:line`, a traceback's frame, a symbol's id, and a result's number such as `r3`.
import { href, symbolHref } from "../router.js";
import { createContext, html, useContext } from "../vendor/libraries.js";

/**
 * What the text below is about: `{run, worked, files, results}`. `worked` is the id of the run
 * whose log has the `results` calls, and `files` are those of the run's diff.
 */
export const About = createContext(null);

const SUFFIXES =
  "py|pyi|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|cs|[ch]|[ch]pp|cc|rb|php|swift|dart|exs?|sh|sql|proto|graphql|html|css|md|rst|txt|json|ya?ml|toml|xml|cfg|ini";
const LETTER = "[\\p{L}\\p{N}_./@+$-]";
const PATH = `${LETTER}{1,300}\\.(?:${SUFFIXES})`;
const PLACES = [
  // A test's id, whose name need not be a symbol's.
  `^(?<testPath>${PATH})::(?![\\w$#.]+$)[^\\n(]+$`,
  `(?<=File ")(?<frame>[^"\\n]{1,300})", line (?<frameLine>\\d+)`,
  `(?<!${LETTER}|:)(?<path>${PATH})(?:(?::|#L)(?<line>\\d+(?:-\\d+)?)|::(?<name>[\\w$#]+(?:\\.[\\w$#]+)*)(?!:|\\w))`,
  `(?<!${LETTER})r(?<result>\\d+)(?![\\w/-]|\\.\\w)`,
];
const INSTALLED = /(^|\/)(site-packages|dist-packages|node_modules)\/|^</;

export const resultHref = (id, result) => href(`runs/${id}`, { tab: "Steps", result });
export const changeHref = (id, path, line) => href(`runs/${id}`, { tab: "Changes", path, line });

/** Nothing for a file that is not the repository's. */
function placeHref({ run, files }, written, line, patched) {
  const root = [run.root, "/workspace"].find((each) => each && written.startsWith(`${each}/`));
  const path = written.slice(root ? root.length + 1 : 0).replace(/^\.\//, "");
  if (path.startsWith("/") || INSTALLED.test(path)) return null;
  const fitting = files.filter((file) => `/${file.path}`.endsWith(`/${path}`));
  const file = fitting.length === 1 && fitting[0];
  const isPatched =
    patched === true || (patched === "tests" ? file.test : patched?.includes(file.path));
  if (file && (isPatched || file.change === "FILE_CHANGE_ADDED"))
    return changeHref(run.id, file.path, line && parseInt(line));
  return href(`go/${run.scope.repository}`, { path, line, run: run.id });
}

function target(about, { testPath, frame, frameLine, path, line, name, result }, patched) {
  if (result) return result > 0 && result <= about.results && resultHref(about.worked, result);
  if (!name) return placeHref(about, testPath ?? frame ?? path, frameLine ?? line, patched);
  const file = about.files.find((each) => each.path === path);
  if (file?.change === "FILE_CHANGE_ADDED") return changeHref(about.run.id, path);
  return symbolHref(about.run.scope.repository, `${path}::${name}`, { run: about.run.id });
}

/**
 * `links` gives the address for some texts, or `null` for none. `patched` says in which files
 * line numbers count with the patch, and so lead into the diff: `true`, `"tests"`, or their paths.
 */
export function Linked({ text, links = {}, patched }) {
  const about = useContext(About);
  const given = Object.keys(links)
    .sort((one, other) => other.length - one.length)
    .map((key) => `(?<!${LETTER})${key.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?!\\w)`);
  const patterns = [...given, ...(about ? PLACES : [])];
  if (!patterns.length) return text;
  const pieces = [];
  let done = 0;
  for (const found of text.matchAll(new RegExp(patterns.join("|"), "gu"))) {
    const [words] = found;
    const to = Object.hasOwn(links, words) ? links[words] : target(about, found.groups, patched);
    pieces.push(text.slice(done, found.index), to ? html`<a href=${to}>${words}</a>` : words);
    done = found.index + words.length;
  }
  return [...pieces, text.slice(done)];
}

/** Text in which backticks mark code. */
export const Sentence = ({ text }) =>
  text.split(/`([^`\n]+)`/).map((piece, place) => {
    const linked = html`<${Linked} text=${piece} />`;
    return place % 2 ? html`<code>${linked}</code>` : linked;
  });

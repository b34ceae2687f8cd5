// Links in text: `path:line`, a traceback's frame, a symbol's id, and a result's number such as `r3`.
import { href, symbolHref } from "../router.js";
import { createContext, html, useContext } from "../vendor/libraries.js";

/**
 * What the text below is about: `{run, worked, files, results}`. `worked` is the id of the run
 * whose log has the `results` calls, and `files` are those of the run's diff.
 */
export const About = createContext(null);

const SUFFIXES =
  "py|pyi|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|cs|[ch]|[ch]pp|cc|rb|php|swift|dart|exs?|sh|sql|proto|graphql|html|css|md|rst|txt|json|ya?ml|toml|xml|cfg|ini|mod|gradle|csproj|properties|tf";
const LETTER = "[\\p{L}\\p{N}_./@+$-]";
const NAMES = "Dockerfile|Makefile|Gemfile|Rakefile";
const PATH = `(?:${LETTER}{1,300}\\.(?:${SUFFIXES})|(?:${LETTER}{1,300}/)?(?:${NAMES}))`;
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

/** The paths that a program may have meant by `path`, if it ran in `folder`. */
export function meant(paths, path, folder) {
  const fitting = paths.filter((each) => `/${each}`.endsWith(`/${path}`));
  const inFolder = folder ? fitting.filter((each) => each.startsWith(`${folder}/`)) : [];
  const [near, exact] = inFolder.length ? [inFolder, `${folder}/${path}`] : [fitting, path];
  return near.includes(exact) ? [exact] : near;
}

/** Nothing for a file that is not the repository's. */
function placeHref({ run, files }, written, line, { patched, folder }) {
  const root = [run.root, "/workspace"].find((each) => each && written.startsWith(`${each}/`));
  const path = written.slice(root ? root.length + 1 : 0).replace(/^\.\//, "");
  if (path.startsWith("/") || INSTALLED.test(path)) return null;
  // A changed file in another service may have the same name.
  const near = files.filter(
    (file) => !folder || file.path === path || file.path.startsWith(`${folder}/`),
  );
  const fitting = meant(
    near.map((file) => file.path),
    path,
    folder,
  );
  const file = fitting.length === 1 && near.find((each) => each.path === fitting[0]);
  const isPatched =
    patched === true || (patched === "tests" ? file.test : patched?.includes(file.path));
  if (file && (isPatched || file.change === "FILE_CHANGE_ADDED"))
    return changeHref(run.id, file.path, line && parseInt(line));
  return href(`go/${run.scope.repository}`, { path, line, folder, run: run.id });
}

function target(about, { testPath, frame, frameLine, path, line, name, result }, where) {
  if (result) return result > 0 && result <= about.results && resultHref(about.worked, result);
  if (!name && !testPath) return placeHref(about, frame ?? path, frameLine ?? line, where);
  // What the patch adds is not in the code that the run saw.
  const file = about.files.find((each) => each.path === (testPath ?? path));
  if (file?.test || file?.change === "FILE_CHANGE_ADDED")
    return changeHref(about.run.id, file.path);
  if (testPath) return placeHref(about, testPath, "", where);
  return symbolHref(about.run.scope.repository, `${path}::${name}`, { run: about.run.id });
}

/**
 * `links` gives the address for some texts, or `null` for none. `patched` says in which files
 * line numbers count with the patch, and so lead into the diff: `true`, `"tests"`, or their paths.
 * `folder` is where the program ran that printed the text.
 */
export function Linked({ text, links = {}, ...where }) {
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
    const to = Object.hasOwn(links, words) ? links[words] : target(about, found.groups, where);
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

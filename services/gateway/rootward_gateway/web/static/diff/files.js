// A run's changed files: their list, and each one's lines with context on demand.
import { get } from "../api.js";
import { useLoad } from "../hooks.js";
import { counted, Empty, Failure, Fold, Note, number, word } from "../parts/basics.js";
import { fileHref } from "../parts/links.js";
import { html, useEffect, useMemo, useRef, useState } from "../vendor/libraries.js";
import { Lines } from "./lines.js";
import { rowsOf, withGaps } from "./rows.js";

const LONGEST_UNASKED = 800;
const MOST_OPEN = 60;
const MOST_PREFETCHED = 8;
const AROUND = 3;
const ENCODINGS = { "latin-1": "Latin-1", cp1252: "Latin-1 (Windows-1252)", cp932: "Shift JIS" };
const MODES = { 100755: "executable", 120000: "symbolic link", 160000: "submodule" };

function labelsOf({ change, binary, encoding, test, old_mode, new_mode }) {
  const mode =
    new_mode &&
    old_mode !== new_mode &&
    (MODES[new_mode] ?? (old_mode && `no longer ${MODES[old_mode]}`));
  return [
    [
      { added: "new", deleted: "deleted", renamed: "renamed" }[word(change)],
      { added: "good", deleted: "bad" }[word(change)],
    ],
    [binary && "binary", "warn"],
    [encoding && (ENCODINGS[encoding] ?? encoding.toUpperCase()), "warn"],
    [mode, "warn"],
    [test && "test"],
  ]
    .filter(([label]) => label)
    .map(([label, tone]) => html`<span class="badge ${tone ?? ""}">${label}</span>`);
}

export function Counts({ files }) {
  const sum = (name) => files.reduce((total, file) => total + file[name], 0);
  if (!sum("added") && !sum("removed")) return null;
  return html`<span class="counts"><span class="good">+${number(sum("added"))}</span> <span class="bad">−${number(sum("removed"))}</span></span>`;
}

// The address alone would not, when it names the file already.
const showFile = (path) =>
  document.querySelector(`.changed-file[aria-label="${CSS.escape(path)}"]`)?.scrollIntoView();

export const FileList = ({
  files,
  hrefOf,
}) => html`<ul class="file-list" aria-label="Changed files">
  ${files.map(
    (file) =>
      html`<li><a class="mono" href=${hrefOf(file)} onClick=${() => showFile(file.path)}>${file.path}</a>${labelsOf(file)}<${Counts} files=${[file]} /></li>`,
  )}
</ul>`;

function Body({ run, file: listed, since, split, eager, aimed, untested = [], review }) {
  const [opened, setOpened] = useState([]);
  const comments = review?.on(listed.path) ?? [];
  const wanted = [aimed?.line, ...comments.map((each) => each.side === "now" && each.line)];
  const shown = [
    ...opened,
    ...wanted.filter(Boolean).map((line) => [line - AROUND, line + AROUND]),
  ];
  const hasMore = !["added", "deleted"].includes(word(listed.change)) && listed.hunks.length > 0;
  const asks = hasMore && (eager || shown.length > 0);
  const whole = useLoad(
    () => asks && get(`runs/${run.id}/diff`, { path: listed.path, since_revision: since }),
    [asks, run.id, listed],
  );
  const read = whole.value?.files?.[0];
  const file = read?.before === undefined ? listed : read;
  const rows = useMemo(() => rowsOf(file), [file]);
  const box = useRef();
  useEffect(() => {
    if (aimed?.line) box.current.querySelector(".aimed")?.scrollIntoView({ block: "center" });
  }, [aimed?.key, whole.loading]);
  const styleOf = (row) =>
    [
      row.now && row.now === aimed?.line && "aimed",
      untested.includes(row.now) && "untested",
      review?.covers(file.path, row) && "commented",
    ]
      .filter(Boolean)
      .join(" ");
  const open = (!read || read === file) && ((range) => setOpened([...opened, range]));
  const note = read?.note || listed.note;
  const otherwise = file.binary ? "A binary file has no lines to show." : "No line changes.";
  return html`<div ref=${box}>
    <${Failure} error=${shown.length > 0 && whole.error} retry=${whole.reload} />
    ${note && html`<${Note} text=${note} />`}
    ${
      file.hunks.length
        ? html`<${Lines} rows=${withGaps(rows, shown)} split=${split && hasMore} ...${{ open, styleOf }}
            pick=${review && ((row, extend) => review.pick(file.path, row, rows, extend))}
            below=${review && ((row) => review.below(file.path, row))} />`
        : !note && html`<${Empty}>${otherwise}<//>`
    }
  </div>`;
}

function File(props) {
  const { run, file, aimed, place, untested } = props;
  const box = useRef();
  useEffect(() => {
    if (aimed && !aimed.line) box.current.scrollIntoView();
  }, [aimed?.key]);
  const isLong = file.added + file.removed > LONGEST_UNASKED || place >= MOST_OPEN;
  const summary = html`<b class="mono">${file.old_path !== file.path && `${file.old_path} → `}${file.path}</b>
    ${labelsOf(file)}
    ${untested && html`<span class="badge warn">${counted(untested.length, "untested line")}</span>`}
    <${Counts} files=${[file]} />
    ${word(file.change) !== "added" && !file.binary && html`<a class="view" href=${fileHref(run.scope.repository, file.old_path, "", { run: run.id })}>View file</a>`}`;
  return html`<section class="card changed-file" ref=${box} aria-label=${file.path}>
    <${Fold} summary=${summary} open=${!isLong || aimed}><${Body} ...${props} /><//>
  </section>`;
}

/** `aim` is the `{path, line}` to bring into view. `review` is from `useReview`. */
export const Files = ({ files, aim, untested = [], ...more }) =>
  files.map((file, place) => {
    const aimed = aim?.path === file.path && { line: Number(aim.line), key: aim };
    const lines = untested.find((each) => each.path === file.path)?.lines;
    return html`<${File} key=${`${more.since}/${file.path}`} untested=${lines} eager=${more.run.result && files.length <= MOST_PREFETCHED}
      ...${{ file, place, aimed, ...more }} />`;
  });

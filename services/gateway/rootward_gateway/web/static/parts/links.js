// Links into the code.
import { href } from "../router.js";

export const SEARCH_FIELDS = [
  "q",
  "mode",
  "in",
  "not",
  "lang",
  "kind",
  "tag",
  "tests",
  "case",
  "word",
];

/** The part of an address that says which code is read: a branch's, or what a run saw. */
export const versionOf = ({ branch, run }) => ({ branch, run });

/** `line` is a number or a range such as `12-20`. `more` may have a version. */
export const fileHref = (repository, path, line, more) =>
  href(`r/${repository}/code`, { ...more, path, line });

export const searchOf = (query) =>
  Object.fromEntries(SEARCH_FIELDS.map((name) => [name, query[name]]));

/**
 * Makes links to a place, `{path, line, symbol, tab}`, that keep the reader's version and search.
 * Without a `path`, a symbol opens at its definition.
 */
export function linksFrom({ path: [, repository, view], query }) {
  const kept = { ...versionOf(query), ...searchOf(query) };
  return (place) =>
    href(`r/${repository}/${view === "explore" ? view : "code"}`, { ...kept, ...place });
}

// Which snapshot is read: the newest of a branch, or the one that a run worked on.
import { get } from "../api.js";
import { useLoad } from "../hooks.js";
import { href } from "../router.js";
import { html } from "../vendor/libraries.js";

function unlessGone(error) {
  if (error.code !== "NOT_FOUND") throw error;
}

/** A rebuilt index may hold the same commit under another number. */
const isSameCode = (one, other) =>
  one.scope.snapshot === other.scope.snapshot ||
  Boolean(one.commit && one.commit === other.commit && one.uncommitted === other.uncommitted);

/** `past` is `"kept"` if the run's snapshot is read in place of the newest, and `"gone"` if it can't be. */
async function withVersion(name, branch, scope) {
  const { repository } = await get(`repositories/${name}`);
  const read = async (query) => (await get(`repositories/${name}/snapshot`, query)).snapshot;
  const line = scope?.line ?? branch;
  const isMain = !line || line === repository.snapshot?.scope.line;
  const newest = isMain ? repository.snapshot : await read({ "scope.line": line });
  const onBranch = {
    ...repository,
    snapshot: newest,
    mainBranch: repository.snapshot?.branch,
    ...(!isMain && { branch: line, skipped: 0 }),
  };
  if (!scope || !newest) return onBranch;
  const at = { "scope.line": line, "scope.snapshot": scope.snapshot, "scope.code": scope.code };
  const kept = await read(at).catch(unlessGone);
  if (!kept) return { ...onBranch, past: "gone" };
  return isSameCode(kept, newest) ? onBranch : { ...onBranch, snapshot: kept, past: "kept" };
}

/** As from `useLoad`: the repository, with the snapshot that `branch` or `run` stands for. */
export function useVersion(name, { branch, run }, every) {
  const found = useLoad(() => run && get(`runs/${run}`).catch(unlessGone), [run]);
  const isKnown = !run || !(found.loading || found.error);
  async function load() {
    const repository = await withVersion(name, branch, found.value?.run?.scope);
    return run && !found.value ? { ...repository, past: "gone" } : repository;
  }
  const loaded = useLoad(() => isKnown && load(), [name, branch, run, isKnown], every);
  return isKnown ? loaded : found;
}

export function Past({ repository: { past, snapshot, branch }, route: { path, query } }) {
  if (!past) return null;
  if (past === "gone") {
    return html`<p class="notice warn" role="status">
      The code that the run saw is no longer kept. This is the newest, where its lines may have moved.
    </p>`;
  }
  const commit = snapshot.commit && html`, at <code>${snapshot.commit.slice(0, 8)}</code>`;
  return html`<div class="notice busy" role="status">
    <span>This is the code as <a href=${href(`runs/${query.run}`)}>the run</a> saw it${commit}. It has changed since.</span>
    <a class="button" href=${href(path.join("/"), { ...query, branch, run: "", line: "" })}>Open the newest</a>
  </div>`;
}

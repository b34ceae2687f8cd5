// Which snapshot is read: the newest of a branch, or the one that a run worked on.
import { collect, get } from "../api.js";
import { useLoad } from "../hooks.js";
import { href } from "../router.js";
import { html } from "../vendor/libraries.js";

function unlessGone(error) {
  if (error.code !== "NOT_FOUND") throw error;
}

/** A revision may have moved the run to a later one. */
async function snapshotOfRun(id) {
  const items = await collect(`runs/${id}/events`, { past_only: true });
  return items.flatMap(({ event }) => (event?.started ?? event?.revised)?.snapshot ?? []).at(-1);
}

/** Not by their numbers, which a rebuilt index gives out again. */
const isSameCode = (one, other) =>
  one.created === other.created ||
  Boolean(one.commit && one.commit === other.commit && one.uncommitted === other.uncommitted);

/** `past` is `"kept"` if the run's snapshot is read in place of the newest, and `"gone"` if it can't be. */
async function withVersion(name, branch, ofRun) {
  const { repository } = await get(`repositories/${name}`);
  const read = async (query) => (await get(`repositories/${name}/snapshot`, query)).snapshot;
  const line = ofRun?.scope.line ?? branch;
  const isMain = !line || line === repository.snapshot?.scope.line;
  const newest = isMain ? repository.snapshot : await read({ "scope.line": line });
  const onBranch = {
    ...repository,
    snapshot: newest,
    mainBranch: repository.snapshot?.branch,
    ...(!isMain && { branch: line, skipped: 0 }),
  };
  if (!ofRun || (newest && isSameCode(newest, ofRun))) return onBranch;
  const at = { "scope.line": line, "scope.snapshot": ofRun.scope.snapshot };
  const kept = await read(at).catch(unlessGone);
  return kept && isSameCode(kept, ofRun)
    ? { ...onBranch, snapshot: kept, past: "kept" }
    : { ...onBranch, past: "gone" };
}

/** As from `useLoad`: the repository, with the snapshot that `branch` or `run` stands for. */
export function useVersion(name, { branch, run }, every) {
  const ofRun = useLoad(() => run && snapshotOfRun(run).catch(unlessGone), [run]);
  const isKnown = !run || !(ofRun.loading || ofRun.error);
  async function load() {
    const repository = await withVersion(name, branch, ofRun.value);
    return run && !ofRun.value ? { ...repository, past: "gone" } : repository;
  }
  const loaded = useLoad(() => isKnown && load(), [name, branch, run, isKnown], every);
  return isKnown ? loaded : ofRun;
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

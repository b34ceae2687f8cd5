"""One update: read what changed, link what that can affect, and write the difference."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from itertools import chain

from msgspec import msgpack, structs
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from rootward.test_files import has_python_cases, is_named_like_tests
from rootward.v1.common_pb2 import Snapshot, Unit
from rootward.v1.graph_pb2 import ListUnitsRequest
from rootward.v1.parser_pb2 import IndexResult
from rootward_parser.codec import pack
from rootward_parser.facts import is_generated
from rootward_parser.index import units
from rootward_parser.index.branch_facts import BranchFacts
from rootward_parser.index.branch_files import BranchFiles, file_table
from rootward_parser.index.draft import Draft
from rootward_parser.index.job import Job, Outcome, snapshot_id
from rootward_parser.index.link_pool import LinkPool
from rootward_parser.index.link_steps import Branch, FileToLink, LinkedUnit, Publication
from rootward_parser.index.linking import SERVED
from rootward_parser.index.project import name_hash, reads_affected
from rootward_parser.index.publications import Publications
from rootward_parser.index.read_graph import PassReads
from rootward_parser.index.reads import BranchReads
from rootward_parser.index.sharded_map import ShardedMap, Sharding
from rootward_parser.index.state import FileState, Summary, state_key
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.pool import pool_for
from rootward_parser.sources.tree import NO_STAMP

_MOST_NAMED = 50
FILES_PER_SHARD = 16


class Update:
    """Without a summary it rebuilds: every file is read and linked, from cached facts if any."""

    def __init__(self, job: Job, summary: Summary | None) -> None:
        self._job = job
        needed = len(job.listing.stamps) // FILES_PER_SHARD + 1
        if summary and needed > 8 * summary.shards:
            summary = None  # The repository has outgrown its shards.
        self._summary = summary
        self._shards = summary.shards if summary else needed
        self._key, new = state_key(job.branch), summary is None
        sharding, keys = Sharding(self._shards, buckets=128), f"{self._key}.keys"
        self._published = ShardedMap(job.blobs, keys, dict[str, list[Published]], sharding, new=new)
        self._publications = Publications(self._published)
        self._reads = BranchReads(
            job.blobs, f"{self._key}.reads", summary.passes if summary else {}
        )
        self._draft = Draft(job)
        self._files = BranchFiles(
            job, file_table(job.blobs, job.branch, self._shards, new=new), summary
        )
        self._facts = BranchFacts(job, self._files)
        self._stored = self._files.before if summary else self._stored_in_graph()
        self._report = job.report

    def run(self) -> Outcome:
        span = self._job.runtime.telemetry.span
        with span("index.read"):
            changed = self._files.refresh()
        before, after = self._files.indexed()
        with span("index.parse"):
            self._facts.gather_fresh()
        branch = self._branch(after)
        cores = pool_for(self._job.runtime.settings.index).size
        with span("index.link"), closing(LinkPool(branch, cores)) as pool:
            affected = self._publish(pool, (p for p in changed if before.get(p) or after.get(p)))
            others = reads_affected(before, after, [*changed, *self._changed_build_files()])
            differing = set(map(name_hash, chain(affected, others)))
            differing.update(map(name_hash, self._publish_served(differing, branch)))
            stale = self._stale(differing)
            self._facts.gather(stale)
            self._link(pool, stale)
            self._write_groups(before, after)
        with span("index.publish"):
            faults = self._files.faults()
            snapshot = self._finish(faults)
        linked = sum(1 for path in stale if after.get(path))
        result = IndexResult(snapshot=snapshot, parsed=self._facts.parsed, linked=linked)
        return Outcome(result, faults)

    def _stored_in_graph(self) -> dict[str, FileState]:
        job = self._job
        if not job.head:
            return {}
        listed = job.runtime.services.graph.list_units(ListUnitsRequest(scope=job.head.scope))
        return {
            unit.path: FileState(NO_STAMP, unit.content_hash, digest=unit.digest)
            for batch in job.bridge.collect(listed)
            for unit in batch.units
        }

    def _branch(self, paths: Collection[str]) -> Branch:
        return Branch(
            paths,
            self._job.listing.build_files,
            self._publications.lookup,
            self._files.source,
            self._facts.packed,
        )

    def _publish(self, pool: LinkPool, changed: Iterable[str]) -> list[str]:
        """Replace what the changed files publish. Returns the keys whose readers are stale."""

        def noted(file: Publication) -> tuple[str, Mapping[str, bytes]]:
            if file.fault:
                self._files.now[file.path].publishing_fault = file.fault
            self._job.bridge.check()
            return file.path, file.values

        with closing(pool.publish(changed)) as published:
            files = map(noted, published)
            if self._summary:
                return [key for file in files for key in self._publications.replace(*file)]
            self._publications.fill(files)
        return []

    def _publish_served(self, differing: set[int], branch: Branch) -> list[str]:
        """Gather what the repository serves, if anything that it came from differs."""
        for _, names in self._publications.lookup(SERVED):
            if differing.isdisjoint(msgpack.decode(names)):
                return []
        project, linking = branch.start_pass()
        values = linking.served()
        reads = {SERVED: msgpack.encode(sorted(project.names()))}
        return list(self._publications.replace(SERVED, {**values, **reads}))

    def _changed_build_files(self) -> list[str]:
        old = self._summary.build_files if self._summary else {}
        new = self._job.listing.build_files
        return [path for path in old | new if old.get(path) != new.get(path)]

    def _stale(self, differing: set[int]) -> list[str]:
        """The files to link, given the hashes of the reads whose answers differ."""
        stale, reads = set(self._files.fresh), self._files.reads
        if self._summary:
            stale.update(self._reads.readers(differing, reads))
            stale.update(self._reads.left_in_old_passes(reads, stale))
        return sorted(stale)

    def _link(self, pool: LinkPool, stale: list[str]) -> None:
        # A file will mostly read what it read the last time.
        before = self._files.before
        self._published.prefetch(self._reads.read_by(before[p] for p in stale if p in before))
        files = {p: FileToLink(p, self._files.now[p].content, self._stats(p)) for p in stale}
        linked = pool.link([*files.values()], self._reads.next_pass, self._published.packed_buckets)
        with closing(linked):
            for number, result in linked:
                self._report("linking", len(stale) - len(files), len(stale))
                if isinstance(result, PassReads):
                    self._reads.add_pass(number, result)
                else:
                    self._write_file(number, result, files.pop(result.path).stats)

    def _stats(self, path: str) -> units.TextStats:
        if (source := self._files.fresh.get(path)) is None:
            state = self._files.now[path]
            return units.TextStats(state.lines, state.generated, state.has_cases)
        return units.TextStats(
            source.count(b"\n") + (not source.endswith(b"\n")),
            bool(self._facts.packed(path)) and is_generated(source),
            not is_named_like_tests(path) or has_python_cases(source),
        )

    def _write_file(self, link_pass: int, linked: LinkedUnit, stats: units.TextStats) -> None:
        path = linked.path
        state = structs.replace(self._files.now[path], fault=self._facts.fault(path))
        state.lines, state.generated, state.has_cases = stats
        if self._facts.packed(path):
            state.link_pass, state.reads, state.fault = link_pass, linked.reads, linked.omission
            if cause := linked.cause or state.publishing_fault:
                state.fault = f"linking failed ({cause}); some of its edges are missing"
        symbols, edges, state.dependencies = linked.unit
        whole = symbols + edges
        state.digest, state.text_digest = xxh3_128_hexdigest(whole), xxh3_64_hexdigest(symbols)
        self._files.put(path, state)
        stored = self._stored.get(path) or FileState(NO_STAMP)
        differs = stored.digest != state.digest
        for_text = self._draft.new_text or (differs and stored.text_digest != state.text_digest)
        # The graph keeps text in blobs, so if our state was lost, the text may be too.
        for_graph = stored.content != state.content or not self._summary
        header = with_text = Unit(digest=state.digest).SerializeToString()
        if for_text or for_graph:
            with_text += Unit(text=self._files.source(path).decode()).SerializeToString()
        if for_text:
            self._draft.text.write(symbols + with_text)
        if differs or not self._summary:
            self._draft.graph.write(whole + (with_text if for_graph else header))

    def _write_groups(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        """Write the packages and dependencies that differ, and remove every unit that is gone."""
        is_same_tree = self._files.has_same_tree()
        if self._summary and is_same_tree and self._files.has_same_dependencies():
            return
        old, new = ({}, {}) if is_same_tree else map(units.packages_of, (before, after))
        used = {name for state in self._files.before.values() for name in state.dependencies}
        using = {name for state in self._files.now.values() for name in state.dependencies}
        made = [units.package_unit(name, new[name]) for name in new if new[name] != old.get(name)]
        for unit in [*made, *map(units.dependency_unit, sorted(using - used))]:
            if unit.path not in self._stored or self._stored[unit.path].digest != unit.digest:
                self._draft.graph.write(unit.SerializeToString())
        stored = {path for path, state in self._stored.items() if state.digest}
        for path in sorted(stored.union(old, used).difference(after, new, using)):
            self._draft.graph.remove(path)
            if path in stored and self._stored[path].content and not self._draft.new_text:
                self._draft.text.remove(path)

    def _described(self, faults: dict[str, str]) -> Snapshot:
        """The origin, with the code that answers can't account for."""
        snapshot, now = Snapshot(), self._files.now
        snapshot.CopyFrom(self._job.listing.origin)
        left_out = self._job.code_among({p: r for p, r in faults.items() if not now[p].content})
        unread = {path: reason for path, reason in faults.items() if now[path].content}
        for listed, reasons in (
            (snapshot.unread, unread),
            (snapshot.left_out, self._job.left_out | left_out),
        ):
            for path in sorted(reasons)[:_MOST_NAMED]:
                listed.add(path=path, reason=reasons[path])
        return snapshot

    def _finish(self, faults: dict[str, str]) -> Snapshot:
        job, draft, summary = self._job, self._draft, self._summary
        snapshot = job.head
        has_moved = not summary or (summary.origin, summary.faults) != (job.origin, faults)
        if snapshot is None or draft.graph.used or has_moved:
            self._report("publishing")
            job.keep_files(draft.scope)
            snapshot = draft.publish(self._described(faults))
        if summary:
            job.blobs.delete_many([f"{self._key}.summary"])
        else:
            job.blobs.delete_under(self._key)
        self._files.save(token := os.urandom(8))
        self._published.save()
        self._reads.save(self._files.reads)
        summary = Summary(
            job.version,
            snapshot_id(snapshot),
            job.listing_digest if self._files.has_sure_stamps() else "",
            job.origin,
            faults,
            job.listing.build_files,
            self._shards,
            self._reads.passes,
            token,
        )
        job.blobs.put_many({f"{self._key}.summary": pack(summary)})
        return snapshot

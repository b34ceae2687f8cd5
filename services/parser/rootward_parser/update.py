"""One update of a line: read what changed, link what that can affect, and write the difference."""

import gc
from array import array
from collections.abc import Collection, Iterable, Mapping

from msgspec import structs
from xxhash import xxh3_64_hexdigest

from rootward.v1.common_pb2 import Snapshot, Unit
from rootward.v1.graph_pb2 import ListUnitsRequest
from rootward.v1.parser_pb2 import IndexResult
from rootward_parser import units
from rootward_parser.draft import Draft
from rootward_parser.extraction import Extracted
from rootward_parser.job import Job, Outcome, mark_of
from rootward_parser.language import Published
from rootward_parser.line_facts import LineFacts
from rootward_parser.line_files import LineFiles
from rootward_parser.linking import LINKER_FAULTS, LinkedFile, LinkPass, publications
from rootward_parser.manifests import is_manifest
from rootward_parser.packing import pack
from rootward_parser.project import RecordingProject, name_hash, reads_affected
from rootward_parser.publications import Publications
from rootward_parser.selection import Skip, is_generated
from rootward_parser.sources.tree import UNSURE
from rootward_parser.state import FileState, Summary, state_key
from rootward_parser.tables import Table

FILES_PER_SHARD = 16
FILES_PER_PASS = 6000
"""Linkers remember all that they work out, so new ones take over to keep memory bounded."""


class Update:
    """Without a summary it rebuilds: every file is read and linked, from cached facts if any."""

    def __init__(self, job: Job, summary: Summary | None) -> None:
        self._job = job
        needed = len(job.listing.stamps) // FILES_PER_SHARD + 1
        if summary and needed > 8 * summary.shards:
            summary = None  # The repository has outgrown its shards.
        self._summary = summary
        self._shards = summary.shards if summary else needed
        self._key, new = state_key(job.line), summary is None
        states = Table(
            job.blobs, f"{self._key}.files", dict[str, FileState], self._shards // 4 + 1, new=new
        )
        self._published = Table(
            job.blobs, f"{self._key}.keys", dict[str, list[Published]], self._shards, new=new
        )
        self._publications = Publications(self._published)
        self._draft = Draft(job.runtime.services, job.bridge, job.line, new_text=not job.has_text)
        self._files = LineFiles(job, states)
        self._facts = LineFacts(job, self._files)
        self._held = self._files.before if summary else self._held_by_graph()
        self._report = job.report

    def run(self) -> Outcome:
        # Linking makes millions of objects that last, which the collector would keep walking.
        gc.set_threshold(100_000, 100, 10)
        span = self._job.runtime.telemetry.span
        with span("index.read"):
            changed = self._files.refresh()
        before, after = _indexed(self._files.before), _indexed(self._files.now)
        with span("index.parse"):
            self._facts.gather_fresh()
        with span("index.link"):
            affected = self._publish(p for p in changed if before.get(p) or after.get(p))
            affected.update(reads_affected(before, after, [*changed, *self._new_surroundings()]))
            stale = sorted({*self._files.fresh, *self._readers_of(affected)})
            self._facts.gather(stale)
            self._link(stale, after)
            self._write_groups(before, after)
        with span("index.publish"):
            snapshot = self._finish()
        linked = sum(1 for path in stale if after.get(path))
        result = IndexResult(snapshot=snapshot, parsed=self._facts.parsed, linked=linked)
        return Outcome(result, self._files.faults())

    def _held_by_graph(self) -> dict[str, FileState]:
        job = self._job
        if not job.head:
            return {}
        listed = job.runtime.services.graph.list_units(ListUnitsRequest(scope=job.head.scope))
        return {
            unit.path: FileState(UNSURE, unit.content_hash, digest=unit.digest)
            for batch in job.bridge.collect(listed)
            for unit in batch.units
        }

    def _publish(self, changed: Iterable[str]) -> set[str]:
        """Replace what the changed files publish. Returns the keys that differ."""
        affected = set[str]()
        for path in changed:
            state = self._files.now.get(path)
            extracted = self._facts.of(path) if state and state.suffix else None
            values: Mapping[str, bytes] = {}
            if isinstance(extracted, Extracted):
                try:
                    values = publications(path, extracted)
                except LINKER_FAULTS as error:
                    self._files.now[path].publishing_fault = f"{error!r:.200}"
            affected.update(self._publications.replace(path, values))
            self._job.bridge.check()
        return affected

    def _new_surroundings(self) -> list[str]:
        old = self._summary.surroundings if self._summary else {}
        new = self._job.listing.surroundings
        return [path for path in old | new if old.get(path) != new.get(path)]

    def _readers_of(self, affected: Collection[str]) -> list[str]:
        if not (self._summary and affected):
            return []
        hashes = set(map(name_hash, affected))
        candidates = list(self._files.now.items())
        if len(hashes) < 16:
            # Searching the bytes is far quicker than making numbers of them.
            needles = [array("I", [value]).tobytes() for value in hashes]
            candidates = [
                item for needle in needles for item in candidates if needle in item[1].reads
            ]
        return [
            path for path, state in candidates if not hashes.isdisjoint(array("I", state.reads))
        ]

    def _link(self, stale: list[str], paths: Collection[str]) -> None:
        def text(path: str) -> str | None:
            if path in paths:
                return self._files.source(path).decode()
            return self._job.listing.surroundings.get(path)

        # A file will mostly read what it read the last time.
        known = (self._files.before[path].reads for path in stale if path in self._files.before)
        self._published.prefetch(value for reads in known for value in array("I", reads))
        for start in range(0, len(stale), FILES_PER_PASS):
            if start:
                gc.collect()
            share = range(start, len(stale))[:FILES_PER_PASS]
            self._link_pass(RecordingProject(paths, self._publications.lookup, text), stale, share)

    def _link_pass(self, project: RecordingProject, stale: list[str], share: range) -> None:
        linking = LinkPass(project)
        for done in share:
            self._report("linking", done, len(stale))
            path = stale[done]
            linked, state = LinkedFile(), structs.replace(self._files.now[path], fault="")
            extracted = self._facts.of(path) if state.suffix else None
            if isinstance(extracted, Skip):
                state.fault = extracted.reason
            elif extracted:
                linked, cause = linking.link_or_fall_back(path, extracted)
                if cause := cause or state.publishing_fault:
                    state.fault = f"linking failed ({cause}); some of its edges are missing"
                else:
                    state.fault = extracted.facts.omission
            state.reads = array("I", project.take_reads()).tobytes()
            self._write_file(path, linked, state)

    def _write_file(self, path: str, linked: LinkedFile, state: FileState) -> None:
        if (source := self._files.fresh.get(path)) is not None:
            state.lines = source.count(b"\n") + (not source.endswith(b"\n"))
            state.generated = bool(linked.language) and is_generated(source)
        outline = units.Outline(state.lines, state.generated)
        if is_manifest(path):
            linked = units.with_module(path, self._files.source(path).decode(), outline, linked)
        unit, searchable, state.dependencies = units.file_unit(path, state.content, outline, linked)
        state.digest, state.text_digest = unit.digest, xxh3_64_hexdigest(searchable)
        self._files.put(path, state)
        held = self._held.get(path) or FileState(UNSURE)
        differs = held.digest != state.digest
        if self._draft.new_text or (differs and held.text_digest != state.text_digest):
            words = Unit.FromString(searchable)
            words.digest, words.text = state.digest, self._files.source(path).decode()
            self._draft.text.write(words)
        # The graph keeps text in blobs, so whatever cost us our state may have cost it that too.
        if differs or not self._summary:
            if held.content != state.content or not self._summary:
                unit.text = self._files.source(path).decode()
            self._draft.graph.write(unit)

    def _write_groups(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        """Write the packages and dependencies that differ, and remove every unit that is gone."""
        old, new = ({}, {}) if before == after else map(units.packages_of, (before, after))
        used = {name for state in self._files.before.values() for name in state.dependencies}
        using = {name for state in self._files.now.values() for name in state.dependencies}
        made = [units.package_unit(name, new[name]) for name in new if new[name] != old.get(name)]
        for unit in [*made, *map(units.dependency_unit, sorted(using - used))]:
            if unit.path not in self._held or self._held[unit.path].digest != unit.digest:
                self._draft.graph.write(unit)
        held = {path for path, state in self._held.items() if state.digest}
        for path in sorted(held.union(old, used).difference(after, new, using)):
            self._draft.graph.remove(path)
            if path in held and self._held[path].content and not self._draft.new_text:
                self._draft.text.remove(path)

    def _finish(self) -> Snapshot:
        job, draft, summary = self._job, self._draft, self._summary
        snapshot = job.head
        has_moved = not summary or summary.origin != job.origin
        if snapshot is None or draft.graph.used or has_moved:
            self._report("publishing")
            job.tree.keep(draft.scope)
            snapshot = draft.publish(job.listing.origin)
        if summary:
            job.blobs.delete_many([f"{self._key}.summary"])
        else:
            job.blobs.delete_under(self._key)
        self._files.save()
        self._published.save()
        summary = Summary(
            job.version,
            mark_of(snapshot),
            job.listing_digest if all(state.stamp for state in self._files.now.values()) else "",
            job.origin,
            self._files.faults(),
            job.listing.surroundings,
            self._shards,
        )
        job.blobs.put_many({f"{self._key}.summary": pack(summary)})
        return snapshot


def _indexed(files: dict[str, FileState]) -> dict[str, str]:
    """The suffix of each file that is not left out."""
    return {path: state.suffix for path, state in files.items() if state.content}

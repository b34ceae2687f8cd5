"""One update of a line: read what changed, link what that can affect, and write the difference."""

import gc
import hashlib
from array import array
from collections.abc import Collection, Iterable, Mapping

from msgspec import structs
from xxhash import xxh3_64_hexdigest

from rootward.errors import Code, RootwardError
from rootward.v1.common_pb2 import Snapshot, Unit
from rootward.v1.graph_pb2 import ListUnitsRequest, ReadFileRequest
from rootward.v1.parser_pb2 import IndexResult
from rootward_parser import units
from rootward_parser.draft import Draft
from rootward_parser.extraction import Extracted
from rootward_parser.fact_cache import Content, FactCache
from rootward_parser.indexer import Job, Outcome, mark_of
from rootward_parser.language import Published
from rootward_parser.languages import suffix_of
from rootward_parser.linking import LINKER_FAULTS, LinkedFile, LinkPass, publications
from rootward_parser.manifests import is_manifest
from rootward_parser.packing import Lost, pack, unpack
from rootward_parser.parsing import Parsed
from rootward_parser.project import RecordingProject, name_hash, reads_affected
from rootward_parser.publications import Publications
from rootward_parser.selection import Selection, Skip, is_generated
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
        self._table = Table(
            job.blobs, f"{self._key}.files", dict[str, FileState], self._shards // 4 + 1, new=new
        )
        self._published = Table(
            job.blobs, f"{self._key}.keys", dict[str, list[Published]], self._shards, new=new
        )
        self._publications = Publications(self._published)
        self._cache = FactCache(job.runtime, job.bridge, job.line)
        self._draft = Draft(job.runtime.services, job.bridge, job.line, new_text=not job.has_text)
        self._before = self._table.everything()
        self._files = dict(self._before)
        self._held = self._before if summary else self._held_by_graph()
        self._sources: dict[str, bytes] = {}
        """The text of the files whose content changed."""
        self._facts: dict[Content, Parsed] = {}
        self._parsed = 0
        self._report = job.report

    def run(self) -> Outcome:
        # Linking makes millions of objects that last, which the collector would keep walking.
        gc.set_threshold(100_000, 20, 100)
        span = self._job.runtime.telemetry.span
        with span("index.read"):
            changed = self._read()
        before, after = _indexed(self._before), _indexed(self._files)
        with span("index.parse"):
            self._cache.note_use(self._contents(self._sources).values())
            self._gather_facts(self._sources)
        with span("index.link"):
            affected = self._publish(changed)
            affected.update(reads_affected(before, after, [*changed, *self._new_surroundings()]))
            stale = sorted({*self._sources, *self._readers_of(affected)})
            self._gather_facts(stale)
            self._link(stale, after)
            self._write_groups(before, after)
        with span("index.publish"):
            snapshot = self._finish()
        linked = sum(1 for path in stale if suffix_of(path))
        result = IndexResult(snapshot=snapshot, parsed=self._parsed, linked=linked)
        return Outcome(result, self._faults())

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

    def _read(self) -> list[str]:
        """Read the files whose stamps differ. Returns the paths added, changed or removed."""
        stamps, selection = self._job.listing.stamps, Selection(self._job.runtime.settings.index)
        changed = []
        for path in self._before.keys() - stamps.keys():
            self._set(path, None)
            changed.append(path)
        doubtful = [
            path
            for path, stamp in stamps.items()
            if stamp == UNSURE or path not in self._before or self._before[path].stamp != stamp
        ]
        for done, (path, data) in enumerate(self._job.tree.read(doubtful)):
            self._report("reading", done, len(doubtful))
            source = data if isinstance(data, Skip) else selection.content(path, data)
            if isinstance(source, Skip):
                # A file that could not be read is tried again, since the cause may pass.
                state = FileState(UNSURE if data is source else stamps[path], fault=source.reason)
            else:
                # A cache that a tenant's repositories share needs a hash that can't be forged.
                state = FileState(stamps[path], hashlib.sha256(source).hexdigest()[:32])
            old = self._before.get(path)
            if old and old.content and old.content == state.content:
                state = structs.replace(old, stamp=state.stamp)
            elif state.content or (old and old.content):
                changed.append(path)
                if not isinstance(source, Skip):
                    self._sources[path] = source
            self._set(path, state)
        return sorted(changed)

    def _gather_facts(self, paths: Iterable[str]) -> None:
        wanted = {p: c for p, c in self._contents(paths).items() if c not in self._facts}
        self._facts |= self._cache.load(wanted.values())
        missing = {path: content for path, content in wanted.items() if content not in self._facts}
        if missing:
            sources = {content: self._source(path) for path, content in missing.items()}
            self._report("parsing", 0, len(sources))
            self._facts |= self._cache.parse(
                sources, lambda done: self._report("parsing", done, len(sources))
            )
        self._parsed += len(missing)
        count = self._job.runtime.telemetry.count
        count("fact_cache_lookups", len(wanted) - len(missing), result="hit")
        count("fact_cache_lookups", len(missing), result="miss")

    def _extracted(self, path: str) -> Extracted | Skip:
        content = Content(suffix_of(path), self._files[path].content)
        if fault := self._facts[content].fault:
            return Skip(f"{fault}; only its text is indexed")
        try:
            return unpack(self._facts[content].packed, Extracted)
        except Lost:
            self._facts |= self._cache.parse({content: self._source(path)}, lambda done: None)
            return self._extracted(path)

    def _publish(self, changed: Iterable[str]) -> set[str]:
        """Replace what the changed files publish. Returns the keys that differ."""
        affected = set[str]()
        for path in filter(suffix_of, changed):
            extracted = self._extracted(path) if path in self._sources else None
            values: Mapping[str, bytes] = {}
            if isinstance(extracted, Extracted):
                try:
                    values = publications(path, extracted)
                except LINKER_FAULTS as error:
                    self._files[path].publishing_fault = f"{error!r:.200}"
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
        candidates = list(self._files.items())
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
                return self._source(path).decode()
            return self._job.listing.surroundings.get(path)

        # A file will mostly read what it read the last time.
        known = (self._before[path].reads for path in stale if path in self._before)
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
            linked, state = LinkedFile(), structs.replace(self._files[path], fault="")
            extracted = self._extracted(path) if suffix_of(path) else None
            if isinstance(extracted, Skip):
                state.fault = extracted.reason
            elif extracted:
                linked, cause = linking.link_or_fall_back(path, extracted)
                if cause := cause or state.publishing_fault:
                    state.fault = f"linking failed ({cause}); some of its edges are missing"
            state.reads = array("I", project.take_reads()).tobytes()
            self._write_file(path, linked, state)

    def _write_file(self, path: str, linked: LinkedFile, state: FileState) -> None:
        if (source := self._sources.get(path)) is not None:
            state.lines = source.count(b"\n") + (not source.endswith(b"\n"))
            state.generated = bool(linked.language) and is_generated(source)
        outline = units.Outline(state.lines, state.generated)
        if is_manifest(path):
            linked = units.with_module(path, self._source(path).decode(), outline, linked)
        unit, searchable, state.dependencies = units.file_unit(path, state.content, outline, linked)
        state.digest, state.text_digest = unit.digest, xxh3_64_hexdigest(searchable)
        self._set(path, state)
        held = self._held.get(path) or FileState(UNSURE)
        differs = held.digest != state.digest
        if self._draft.new_text or (differs and held.text_digest != state.text_digest):
            words = Unit.FromString(searchable)
            words.digest, words.text = state.digest, self._source(path).decode()
            self._draft.text.write(words)
        # The graph keeps text in blobs, so whatever cost us our state may have cost it that too.
        if differs or not self._summary:
            if held.content != state.content or not self._summary:
                unit.text = self._source(path).decode()
            self._draft.graph.write(unit)

    def _write_groups(self, before: Collection[str], after: Collection[str]) -> None:
        """Write the packages and dependencies that differ, and remove every unit that is gone."""
        old, new = ({}, {}) if before == after else map(units.packages_of, (before, after))
        used = {name for state in self._before.values() for name in state.dependencies}
        using = {name for state in self._files.values() for name in state.dependencies}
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
        self._table.save()
        self._published.save()
        summary = Summary(
            job.version,
            mark_of(snapshot),
            job.listing_digest if all(state.stamp for state in self._files.values()) else "",
            job.origin,
            self._faults(),
            job.listing.surroundings,
            self._shards,
        )
        job.blobs.put_many({f"{self._key}.summary": pack(summary)})
        return snapshot

    def _faults(self) -> dict[str, str]:
        return {path: state.fault for path, state in self._files.items() if state.fault}

    def _set(self, path: str, state: FileState | None) -> None:
        if state != self._files.get(path):
            self._table.put(path, state)
            if state:
                self._files[path] = state
            else:
                del self._files[path]

    def _contents(self, paths: Iterable[str]) -> dict[str, Content]:
        return {p: Content(s, self._files[p].content) for p in paths if (s := suffix_of(p))}

    def _source(self, path: str) -> bytes:
        """An unchanged file comes from the graph: the one on disk may be changing right now."""
        if path in self._sources:
            return self._sources[path]
        job = self._job
        assert job.head
        request = ReadFileRequest(scope=job.head.scope, path=path)
        try:
            return job.bridge.wait(job.runtime.services.graph.read_file(request)).text.encode()
        except RootwardError as error:
            if error.code in (Code.UNAVAILABLE, Code.TIMEOUT):
                raise
            raise Lost from error


def _indexed(files: dict[str, FileState]) -> set[str]:
    return {path for path, state in files.items() if state.content}

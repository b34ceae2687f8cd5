"""A recording, as far as it holds for one snapshot."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import or_

from msgspec import msgpack
from xxhash import xxh3_64_hexdigest

from rootward.languages import suffix_of
from rootward.v1.coverage_pb2 import ObservationCounts
from rootward_graph.observed.outlines import outlines_of
from rootward_graph.observed.recording import Recording, Test, Version, bits_of, places_in
from rootward_graph.queries.graph import Graph

Call = tuple[str, str, int]
_PROSE = re.compile(r"\.(md|rst|adoc)$|^docs?/")


def path_of(version: Version) -> str:
    return version.id.partition("::")[0]


def union(bits: Iterable[int]) -> int:
    return reduce(or_, bits, 0)


class View:
    """A set of tests is an integer, with a bit for each of `recording.tests`."""

    def __init__(self, recording: Recording, hashes: dict[str, str], holds: list[bool]) -> None:
        self.recording = recording
        self.hashes = hashes
        self.holds = holds
        """Whether the snapshot has each of `recording.versions`."""

    @classmethod
    async def of(cls, graph: Graph, recording: Recording) -> "View":
        hashes = {unit.path: unit.content_hash for unit in await graph.store.units(graph.scope)}
        versions = recording.versions
        edited = {path_of(v) for v in versions if hashes.get(path_of(v)) != v.content_hash}
        outlines = await outlines_of(graph, edited & hashes.keys())
        digests = {name: each for file in outlines.values() for name, each in file.digests.items()}
        holds = [path_of(v) not in edited or digests.get(v.id) == v.digest for v in versions]
        return cls(recording, hashes, holds)

    def tests_in(self, bits: int) -> dict[int, Test]:
        return {at: test for at in places_in(bits) if (test := self.recording.tests[at])}

    @cached_property
    def _by_file(self) -> dict[str, int]:
        """The tests of each file that the snapshot has, without what stands for several."""
        by_file: dict[str, int] = defaultdict(int)
        for at, test in enumerate(self.recording.tests):
            if test and test.name and test.path in self.hashes:
                by_file[test.path] |= 1 << at
        return by_file

    @cached_property
    def all_tests(self) -> int:
        return union(self._by_file.values())

    def expanded(self, bits: int) -> int:
        """With the tests for which something ran that they share, such as an import."""
        for shared in self.tests_in(bits & ~self.all_tests).values():
            if not shared.name:
                bits |= self._by_file.get(shared.path, 0) if shared.path else self.all_tests
        return bits & self.all_tests

    @cached_property
    def ran(self) -> dict[str, int]:
        """The tests that ran each function, whatever its code was then."""
        ran: dict[str, int] = defaultdict(int)
        for version in self.recording.versions:
            ran[version.id] |= bits_of(version)
        return ran

    def ran_in(self, path: str) -> int:
        """The tests that ran a file's functions. If none did, all that loaded it may use it."""
        inside = union(bits for name, bits in self.ran.items() if name.startswith(f"{path}::"))
        return inside or self.ran.get(path, 0)

    @cached_property
    def lapsed(self) -> int:
        """The tests that ran code which has changed since, or whose own file has."""
        changed = 0
        for version, holds in zip(self.recording.versions, self.holds, strict=True):
            if not holds and version.tests:
                changed |= bits_of(version) if "::" in version.id else self.ran_in(version.id)
        for at, test in enumerate(self.recording.tests):
            if test and test.name and self.hashes.get(test.path) != test.content_hash:
                changed |= 1 << at
        return self.expanded(changed)

    @cached_property
    def data(self) -> str:
        """A digest of the files that steer code without being any: templates, settings, locks."""
        files = (f for f in self.hashes.items() if f[1] and not suffix_of(f[0]))
        kept = sorted(file for file in files if not _PROSE.search(file[0]))
        return xxh3_64_hexdigest(msgpack.encode(kept))

    @cached_property
    def with_other_data(self) -> int:
        """The tests that may now run more than they did, though no code that they ran differs."""
        tests = self.tests_in(self.all_tests)
        return union(1 << at for at, test in tests.items() if test.data != self.data)

    @cached_property
    def calls(self) -> list[Call]:
        """Each caller and callee that are as they were, and the call's line within the caller."""
        versions, holds = self.recording.versions, self.holds
        return [
            (versions[caller].id, versions[callee].id, line)
            for caller, callee, line in self.recording.calls
            if holds[caller] and holds[callee]
        ]

    @cached_property
    def calls_by_ends(self) -> tuple[dict[str, list[Call]], dict[str, list[Call]]]:
        """By caller, and by callee."""
        made, received = dict[str, list[Call]](), dict[str, list[Call]]()
        for call in self.calls:
            made.setdefault(call[0], []).append(call)
            received.setdefault(call[1], []).append(call)
        return made, received

    def counts(self) -> ObservationCounts:
        held = (v for v, holds in zip(self.recording.versions, self.holds, strict=True) if holds)
        return ObservationCounts(
            tests=(self.all_tests & ~self.lapsed).bit_count(),
            functions=len({v.id for v in held if v.tests and "::" in v.id and not v.is_test}),
            calls=len({call[:2] for call in self.calls}),
            lapsed_tests=self.lapsed.bit_count(),
        )

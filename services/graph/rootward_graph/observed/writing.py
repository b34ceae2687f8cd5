"""Adds a batch of observations to a recording."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count

from rootward.v1.common_pb2 import Symbol
from rootward.v1.coverage_pb2 import WriteObservationsRequest
from rootward_graph.observed.outlines import Outline
from rootward_graph.observed.recording import Recording, Test, Version, bits_of
from rootward_graph.observed.view import View, path_of, union


class Writer:
    def __init__(self, view: View, outlines: Mapping[str, Outline]) -> None:
        """`view` is of the recording to change, and `outlines` has the batch's files."""
        self._recording, self._hashes, self._outlines = view.recording, view.hashes, outlines
        self._holds, self._data = list(view.holds), view.data
        self._places = {(v.id, v.digest): at for at, v in enumerate(view.recording.versions)}
        self._bits = [bits_of(version) for version in view.recording.versions]

    def add(self, request: WriteObservationsRequest) -> None:
        holders = [
            outline.holder_of(each.line) if (outline := self._outlines.get(each.path)) else None
            for each in request.lines
        ]
        versions = [self._version_of(holder) if holder else -1 for holder in holders]
        self._add_tests(request, versions)
        calls = set(self._recording.calls)
        for call in request.calls:
            caller, callee = holders[call.site], holders[call.callee]
            # A closure may be no symbol, and a call of it is none of the function around it.
            entry = request.lines[call.callee].line
            if caller and callee and "::" in callee.id and callee.start_line == entry:
                line = request.lines[call.site].line - caller.start_line
                calls.add((versions[call.site], versions[call.callee], max(line, 0)))
        self._recording.calls = sorted(calls)
        self._finish_files(request)
        self._compact()

    def _version_of(self, symbol: Symbol) -> int:
        digest, versions = self._outlines[symbol.path].digests[symbol.id], self._recording.versions
        if (symbol.id, digest) not in self._places:
            self._places[symbol.id, digest] = len(versions)
            versions.append(Version(symbol.id, digest, "", is_test=symbol.is_test))
            self._bits.append(0)
            self._holds.append(True)
        return self._places[symbol.id, digest]

    def _add_tests(self, request: WriteObservationsRequest, versions: list[int]) -> None:
        tests = self._recording.tests
        known = {(test.path, test.name): at for at, test in enumerate(tests) if test}
        free = chain([at for at, test in enumerate(tests) if not test], count(len(tests)))
        size = (len(tests) + len(request.tests)) // 8 + 1
        ran: dict[int, bytearray] = defaultdict(lambda: bytearray(size))
        replaced = shared = 0
        for observed in request.tests:
            path, name = observed.test.path, observed.test.name
            if path and path not in self._hashes:
                continue
            if (at := known.get((path, name))) is None:
                at = known[path, name] = next(free)
            tests[at : at + 1] = [Test(path, name, self._hashes.get(path, ""), self._data)]
            if path:
                replaced |= 1 << at
            else:
                shared |= 1 << at
            for version in {versions[index] for index in observed.functions} - {-1}:
                ran[version][at >> 3] |= 1 << (at & 7)
        for at, holds in enumerate(self._holds):
            # A few tests load less than all of them do, so what all share is only added to.
            self._bits[at] &= ~(replaced if holds else replaced | shared)
        for at, bits in ran.items():
            self._bits[at] |= int.from_bytes(bits, "little")

    def _finish_files(self, request: WriteObservationsRequest) -> None:
        recording, hashes = self._recording, self._hashes
        whole = hashes.keys() & set(request.whole_files)
        recording.files.update({path: (hashes[path], request.command) for path in whole})
        gone = [
            at
            for at, test in enumerate(recording.tests)
            if test and test.path in whole and test.content_hash != hashes[test.path]
        ]
        for at in gone:
            recording.tests[at] = None
        kept = ~union(1 << at for at in gone)
        self._bits = [bits & kept for bits in self._bits]

    def _compact(self) -> None:
        """Drop the versions that no test runs any more, with their calls."""
        recording: Recording = self._recording
        moved, kept = {}, list[Version]()
        for at, (version, bits) in enumerate(zip(recording.versions, self._bits, strict=True)):
            if bits or self._holds[at]:
                moved[at] = len(kept)
                version.tests = bits.to_bytes((bits.bit_length() + 7) // 8, "little")
                if self._holds[at]:
                    version.content_hash = self._hashes[path_of(version)]
                kept.append(version)
        recording.versions = kept
        recording.calls = [
            (moved[caller], moved[callee], line)
            for caller, callee, line in recording.calls
            if caller in moved and callee in moved
        ]

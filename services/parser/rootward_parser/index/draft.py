"""Writing the next snapshot to the graph and the text index."""

from collections.abc import Callable
from functools import cached_property

from rootward.v1 import graph_pb2, vector_pb2
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_parser.index.job import Job
from rootward_parser.index.units import pieces

_BATCH_BYTES = 2_000_000
"""A store takes some twenty times as much memory to write it, and smaller ones cost more time."""


class Batcher:
    """Gathers changes into requests."""

    def __init__(self, send: Callable[[list[bytes], list[str]], None]) -> None:
        self._send = send
        self._units: list[bytes] = []
        self._removed: list[str] = []
        self._size = 0
        self.used = False

    def write(self, unit: bytes) -> None:
        """Takes a serialised `Unit`."""
        for piece in pieces(unit):
            self._reserve(len(piece))
            self._units.append(piece)

    def remove(self, path: str) -> None:
        self._reserve(len(path.encode()))
        self._removed.append(path)

    def flush(self) -> None:
        if self._size:
            self._send(self._units, self._removed)
            self._units, self._removed, self._size = [], [], 0

    def _reserve(self, size: int) -> None:
        if self._size + size > _BATCH_BYTES:
            self.flush()
        self._size += size + 8
        self.used = True


class Draft:
    """Begins with the first write."""

    def __init__(self, job: Job) -> None:
        self._services = job.runtime.services
        self._wait = job.bridge.wait
        self._branch, self._base = job.branch, job.base
        self.new_text = not job.has_text
        """Whether the text index starts empty."""
        self.graph = Batcher(self._write_graph)
        self.text = Batcher(self._write_text)

    @property
    def scope(self) -> Scope:
        return self._begun.scope

    def publish(self, origin: Snapshot) -> Snapshot:
        self.graph.flush()
        # The text goes in first, so that no snapshot is ever seen without it.
        self.text.flush()
        request = graph_pb2.PublishSnapshotRequest(
            scope=self.scope, draft=self._begun.draft, snapshot=origin
        )
        return self._wait(self._services.graph.publish_snapshot(request)).snapshot

    @cached_property
    def _begun(self) -> graph_pb2.BeginSnapshotResponse:
        graph, vector = self._services.graph, self._services.vector
        asked = graph_pb2.BeginSnapshotRequest(scope=self._branch, base=self._base)
        begun = self._wait(graph.begin_snapshot(asked))
        request = vector_pb2.BeginTextRequest(
            scope=begun.scope, empty=self.new_text, base=self._base
        )
        request.kept.extend(begun.kept)
        self._wait(vector.begin_text(request))
        return begun

    def _write_graph(self, units: list[bytes], removed: list[str]) -> None:
        request = graph_pb2.WriteUnitsRequest(
            scope=self.scope, draft=self._begun.draft, removed=removed
        )
        for unit in units:
            request.units.add().MergeFromString(unit)
        self._wait(self._services.graph.write_units(request))

    def _write_text(self, units: list[bytes], removed: list[str]) -> None:
        request = vector_pb2.WriteTextRequest(scope=self.scope, removed=removed)
        for unit in units:
            request.units.add().MergeFromString(unit)
        self._wait(self._services.vector.write_text(request))

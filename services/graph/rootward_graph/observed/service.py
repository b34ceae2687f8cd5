"""The graph service's part in recording tests."""

from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rootward.bus import Bus
from rootward.errors import invalid
from rootward.lru import LruCache
from rootward.rpc.batches import batches
from rootward.v1 import coverage_pb2 as api
from rootward.v1.common_pb2 import Scope
from rootward_graph.observed.recording import Recordings
from rootward_graph.observed.view import View
from rootward_graph.queries.graph import Graph

if TYPE_CHECKING:
    from rootward_graph.queries.impact import RefineTests

_VIEWS = 8


class Observations:
    def __init__(self, bus: Bus) -> None:
        self._recordings = Recordings(bus)
        self._views = LruCache[tuple[str, str, int], View](_VIEWS)

    async def write(
        self, graph: Graph, request: api.WriteObservationsRequest
    ) -> api.WriteObservationsResponse:
        from rootward_graph.observed.outlines import outlines_of
        from rootward_graph.observed.writing import Writer

        indexes = [at for test in request.tests for at in test.functions]
        indexes += (at for call in request.calls for at in (call.site, call.callee))
        if max(indexes, default=-1) >= len(request.lines):
            raise invalid("An index lies outside `lines`; correct the request.")
        if request.tests or request.calls or request.whole_files:
            outlines = await outlines_of(graph, {line.path for line in request.lines})
            async with self._recordings.editing(graph.scope, request.reset) as recording:
                Writer(await View.of(graph, recording), outlines).add(request)
        view = await self._view(graph)
        return api.WriteObservationsResponse(counts=view.counts() if view else None)

    async def list_recorded(
        self, graph: Graph, command: str
    ) -> AsyncIterator[api.ListRecordedTestsResponse]:
        if not (view := await self._view(graph)):
            return
        recorded = view.recording.files.items()
        files = {path for path, was in recorded if was == (view.hashes.get(path), command)}
        for paths in batches(sorted(files), size_of=lambda path: len(path.encode()) + 4):
            yield api.ListRecordedTestsResponse(files=paths)
        lapsed = (test for test in view.tests_in(view.lapsed).values() if test.path in files)
        for batch in batches(api.TestName(path=test.path, name=test.name) for test in lapsed):
            yield api.ListRecordedTestsResponse(lapsed=batch)

    async def delete(self, scope: Scope) -> None:
        await self._recordings.delete(scope)

    async def with_calls(self, graph: Graph) -> Graph:
        """The graph with the observed calls that hold for it."""
        if not (view := await self._view(graph)):
            return graph
        from rootward_graph.observed.calls import WithObservedCalls

        return replace(graph, store=WithObservedCalls(graph.store, view))

    async def tests_of(self, graph: Graph) -> "RefineTests | None":
        from rootward_graph.observed.impact import observed_tests

        view = await self._view(graph)
        return partial(observed_tests, graph, view) if view else None

    async def _view(self, graph: Graph) -> View | None:
        if not (stamp := await self._recordings.stamp(graph.scope)):
            return None
        name = stamp, graph.scope.line, graph.snapshot.created.ToNanoseconds()
        if view := self._views.get(name):
            return view
        recording = await self._recordings.read(graph.scope, stamp)
        return self._views.put(name, await View.of(graph, recording))

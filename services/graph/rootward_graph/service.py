"""The graph service: checks requests, and hands each to its query.

Most queries are imported where they are used, since a command asks only one.
"""

from collections.abc import AsyncIterator
from functools import cached_property
from typing import TYPE_CHECKING

from rootward.rpc.batches import batches
from rootward.telemetry import Telemetry
from rootward.text import listed
from rootward.v1 import coverage_pb2, reading_pb2
from rootward.v1 import graph_pb2 as api
from rootward.v1.common_pb2 import Scope, Unit
from rootward_graph.history import History
from rootward_graph.memory.cache import Memory
from rootward_graph.observed.service import Observations
from rootward_graph.queries import traversal
from rootward_graph.queries.cache import ResultCache
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.kinds import RUNS
from rootward_graph.queries.limits import fit_in_reply, limit_of
from rootward_graph.queries.lookup import find_symbol, unknown_file
from rootward_graph.stores import Follow, SymbolFilter
from rootward_graph.stores.conversion import edge_of

if TYPE_CHECKING:
    from rootward_graph.queries.text_across import TextAcross


class GraphService:
    def __init__(
        self,
        history: History,
        observed: Observations,
        memory: Memory,
        telemetry: Telemetry,
    ) -> None:
        self._history = history
        self._observed = observed
        self._memory = memory
        self._telemetry = telemetry
        self._cache = ResultCache(12)
        # These are small, and a look-up must not wait for its own while clusters are computed.
        self._file_lists = ResultCache(500)
        self._trees = ResultCache(24)

    @cached_property
    def _across(self) -> "TextAcross":
        from rootward_graph.queries.text_across import TextAcross

        return TextAcross(self._stored)

    async def _graph(self, scope: Scope, *, is_costly: bool = False) -> Graph:
        return await self._memory.open(await self._history.find(scope), is_costly=is_costly)

    async def _stored(self, scope: Scope) -> Graph:
        """For what reads a snapshot once through, or keeps it."""
        return self._memory.in_store(await self._history.find(scope))

    async def begin_snapshot(self, request: api.BeginSnapshotRequest) -> api.BeginSnapshotResponse:
        base = request.base
        scope, draft = await self._history.begin(request.scope, base.line, base.snapshot)
        kept = await self._history.numbers(scope)
        return api.BeginSnapshotResponse(scope=scope, draft=draft, kept=kept)

    async def write_units(self, request: api.WriteUnitsRequest) -> api.WriteUnitsResponse:
        await self._history.write(request.scope, request.draft, request.units, request.removed)
        self._telemetry.count("graph_units_written", len(request.units))
        return api.WriteUnitsResponse()

    async def publish_snapshot(
        self, request: api.PublishSnapshotRequest
    ) -> api.PublishSnapshotResponse:
        snapshot = await self._history.publish(request.scope, request.draft, request.snapshot)
        return api.PublishSnapshotResponse(snapshot=snapshot)

    async def pin_snapshot(self, request: api.PinSnapshotRequest) -> api.PinSnapshotResponse:
        snapshot = await self._history.pin(request.scope, request.holder)
        return api.PinSnapshotResponse(snapshot=snapshot)

    async def unpin_snapshot(self, request: api.UnpinSnapshotRequest) -> api.UnpinSnapshotResponse:
        await self._history.unpin(request.scope, request.holder)
        return api.UnpinSnapshotResponse()

    async def delete_graph(self, request: api.DeleteGraphRequest) -> api.DeleteGraphResponse:
        await self._history.delete(request.scope)
        await self._observed.delete(request.scope)
        await self._memory.forget(request.scope)
        for cache in (self._cache, self._file_lists, self._trees):
            cache.forget(request.scope)
        await self._across.cache.forget(request.scope)
        return api.DeleteGraphResponse()

    async def set_default_line(
        self, request: api.SetDefaultLineRequest
    ) -> api.SetDefaultLineResponse:
        await self._history.set_default(request.scope)
        return api.SetDefaultLineResponse()

    async def list_lines(self, request: api.ListLinesRequest) -> api.ListLinesResponse:
        return api.ListLinesResponse(lines=await self._history.branches(request.scope))

    async def delete_line(self, request: api.DeleteLineRequest) -> api.DeleteLineResponse:
        await self._history.delete_branch(request.scope)
        await self._memory.forget(request.scope, request.scope.line)
        return api.DeleteLineResponse()

    async def write_observations(
        self, request: coverage_pb2.WriteObservationsRequest
    ) -> coverage_pb2.WriteObservationsResponse:
        return await self._observed.write(await self._graph(request.scope), request)

    async def list_recorded_tests(
        self, request: coverage_pb2.ListRecordedTestsRequest
    ) -> AsyncIterator[coverage_pb2.ListRecordedTestsResponse]:
        graph = await self._graph(request.scope)
        async for batch in self._observed.list_recorded(graph, request.command):
            yield batch

    async def get_snapshot(self, request: api.GetSnapshotRequest) -> api.GetSnapshotResponse:
        return api.GetSnapshotResponse(snapshot=await self._history.find(request.scope))

    async def list_units(
        self, request: api.ListUnitsRequest
    ) -> AsyncIterator[api.ListUnitsResponse]:
        graph = await self._stored(request.scope)
        if request.since:
            stored = await self._history.changed(graph.scope, request.since)
        else:
            stored = sorted(await graph.store.units(graph.scope, request.paths))
        for batch in batches(Unit(path=p, digest=d, content_hash=h) for p, d, h in stored):
            yield api.ListUnitsResponse(units=batch)

    async def get_symbol(self, request: api.GetSymbolRequest) -> api.GetSymbolResponse:
        graph = await self._graph(request.scope)
        symbol = await find_symbol(graph, request.symbol)
        text = await graph.text(symbol.path) or ""
        lines = text.removesuffix("\n").split("\n") if text else []
        code = "".join(
            f"{line}\n" for line in lines[max(symbol.start_line, 1) - 1 : symbol.end_line]
        )
        return api.GetSymbolResponse(symbol=symbol, code=code)

    async def list_symbols(
        self, request: api.ListSymbolsRequest
    ) -> AsyncIterator[api.ListSymbolsResponse]:
        is_look_up = request.ids or request.names
        graph = await (self._graph if is_look_up else self._stored)(request.scope)
        wanted = SymbolFilter(
            request.ids, request.paths, request.names, request.kinds, request.exclude_tests
        )
        async for symbols in graph.scan_symbols(wanted):
            for batch in batches(symbols):
                yield api.ListSymbolsResponse(symbols=batch)

    async def list_edges(
        self, request: api.ListEdgesRequest
    ) -> AsyncIterator[api.ListEdgesResponse]:
        is_look_up = request.sources or request.targets
        graph = await (self._graph if is_look_up else self._stored)(request.scope)
        follow = Follow(request.kinds, request.include_guesses)
        async for links in graph.scan_links(
            follow, sources=request.sources, targets=request.targets
        ):
            for batch in batches(map(edge_of, links)):
                yield api.ListEdgesResponse(edges=batch)

    async def read_file(self, request: api.ReadFileRequest) -> api.ReadFileResponse:
        graph = await self._graph(request.scope)
        text = await graph.text(request.path)
        if text is None:
            raise await unknown_file(graph, request.path)
        return api.ReadFileResponse(text=text)

    async def list_files(
        self, request: reading_pb2.ListFilesRequest
    ) -> reading_pb2.ListFilesResponse:
        from rootward_graph.queries.files import list_files

        return await list_files(await self._graph(request.scope), self._trees, request)

    async def get_file_links(
        self, request: reading_pb2.GetFileLinksRequest
    ) -> reading_pb2.GetFileLinksResponse:
        from rootward_graph.queries.file_links import file_links

        graph = await self._observed.with_calls(await self._graph(request.scope))
        return await file_links(graph, request.path)

    async def find_references(
        self, request: reading_pb2.FindReferencesRequest
    ) -> reading_pb2.FindReferencesResponse:
        from rootward_graph.queries.references import references

        graph = await self._observed.with_calls(await self._graph(request.scope))
        symbol = await find_symbol(graph, request.symbol)
        return await references(graph, self._file_lists, symbol, request)

    async def find_text(self, request: api.FindTextRequest) -> api.FindTextResponse:
        from rootward_graph.queries.text_search import find_text

        return await find_text(await self._graph(request.scope), request, limit_of(request.limit))

    async def find_text_across(
        self, request: api.FindTextAcrossRequest
    ) -> api.FindTextAcrossResponse:
        return await self._across.find(request, limit_of(request.find.limit))

    async def get_neighbours(self, request: api.GetNeighboursRequest) -> api.GetNeighboursResponse:
        graph = await self._observed.with_calls(await self._graph(request.scope))
        symbol = await find_symbol(graph, request.symbol)
        follow = Follow(request.kinds, request.include_guesses)
        limit = limit_of(request.limit)
        return await traversal.neighbours(
            graph, self._file_lists, symbol, request.direction, follow, limit
        )

    async def traverse(self, request: api.TraverseRequest) -> api.TraverseResponse:
        graph = await self._observed.with_calls(await self._graph(request.scope))
        start = await find_symbol(graph, request.symbol)
        follow = Follow(request.kinds, request.include_guesses)
        return await traversal.traverse(
            graph, start, request.direction, follow, request.depth, limit_of(request.limit)
        )

    async def find_path(self, request: api.FindPathRequest) -> api.FindPathResponse:
        from rootward_graph.queries.paths import shortest_path

        graph = await self._observed.with_calls(await self._graph(request.scope))
        source = await find_symbol(graph, request.source)
        target = await find_symbol(graph, request.target)
        direction = api.DIRECTION_UNSPECIFIED if request.undirected else api.DIRECTION_OUT
        follow = Follow(request.kinds or RUNS, request.include_guesses)
        return await shortest_path(graph, source, target, direction, follow)

    async def get_origins(self, request: api.GetOriginsRequest) -> api.GetOriginsResponse:
        from rootward_graph.queries.origins import origins

        graph = await self._graph(request.scope)
        function = await find_symbol(graph, request.symbol)
        limit = limit_of(request.limit)
        return await origins(
            graph, function, request.parameter, request.include_guesses, request.depth, limit
        )

    async def list_entry_points(
        self, request: api.ListEntryPointsRequest
    ) -> api.ListEntryPointsResponse:
        from rootward_graph.queries.entry_points import entry_points

        limit, graph = limit_of(request.limit), await self._graph(request.scope)
        found = await self._cache.get(graph, entry_points)
        found = [e for e in found if not request.kinds or e.symbol.kind in request.kinds]
        page = fit_in_reply(found[request.offset : request.offset + limit], 3)
        more = request.offset + len(page) < len(found)
        return api.ListEntryPointsResponse(entry_points=page, total=len(found), truncated=more)

    async def get_clusters(self, request: api.GetClustersRequest) -> api.GetClustersResponse:
        from rootward_graph.queries.clusters import open_cluster

        limit, graph = limit_of(request.limit), await self._graph(request.scope)
        return await open_cluster(graph, self._cache, request.cluster, request.include_tests, limit)

    async def get_services(
        self, request: reading_pb2.GetServicesRequest
    ) -> reading_pb2.GetServicesResponse:
        from rootward_graph.queries.services import services

        return await self._cache.get(await self._graph(request.scope), services)

    async def get_impact(self, request: api.GetImpactRequest) -> api.GetImpactResponse:
        from rootward_graph.queries.diffs import changed_by
        from rootward_graph.queries.impact import impact

        graph = await self._graph(request.scope, is_costly=True)
        named = [await find_symbol(graph, name) for name in dict.fromkeys(request.symbols)]
        changes = await changed_by(graph, request.diff)
        limit = limit_of(request.limit)
        refine = await self._observed.tests_of(graph)
        graph = await self._observed.with_calls(graph)
        response = await impact(graph, self._file_lists, named, changes.symbols, request, refine)
        if unknown := changes.unknown_paths:
            response.unknown_paths.extend(unknown[:limit])
            response.notes.append(f"Not in the index, so not followed: {listed(unknown, 10)}.")
        return response

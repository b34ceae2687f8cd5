"""Reading one snapshot from the graph and vector services, in requests of bounded size."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from rootward.credential_files import is_credential_file
from rootward.masking import mask
from rootward.services import Services
from rootward.v1 import graph_pb2 as graph
from rootward.v1.common_pb2 import Edge, EdgeKind, Scope, Snapshot, Symbol, SymbolKind
from rootward.v1.vector_pb2 import EmbeddedMeaning, ListMeaningsRequest
from rootward_inference.enrichment.derived import BEHAVIOURS

T = TypeVar("T")
_NAMES_AT_ONCE = 2000


def chunks(items: Iterable[T], size: int = _NAMES_AT_ONCE) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


class SnapshotReader:
    def __init__(self, services: Services, scope: Scope) -> None:
        self._services = services
        self.scope = scope

    def at(self, number: int) -> "SnapshotReader":
        scope = Scope(tenant=self.scope.tenant, repository=self.scope.repository)
        scope.line, scope.snapshot = self.scope.line, number
        return SnapshotReader(self._services, scope)

    async def snapshot(self) -> Snapshot:
        request = graph.GetSnapshotRequest(scope=self.scope)
        return (await self._services.graph.get_snapshot(request)).snapshot

    async def digests(self, paths: Iterable[str] | None = None) -> dict[str, str]:
        """The digest of each file's unit, by path. Packages and dependencies aren't searched."""
        requests = [graph.ListUnitsRequest(scope=self.scope)]
        if paths is not None:
            requests = [graph.ListUnitsRequest(scope=self.scope, paths=c) for c in chunks(paths)]
        return {
            unit.path: unit.digest
            for request in requests
            async for batch in self._services.graph.list_units(request)
            for unit in batch.units
            if unit.content_hash and not is_credential_file(unit.path)
        }

    async def changed(self, since: int) -> list[str]:
        """The paths that were written or removed after that snapshot."""
        request = graph.ListUnitsRequest(scope=self.scope, since=since)
        return [
            u.path async for batch in self._services.graph.list_units(request) for u in batch.units
        ]

    async def text(self, path: str) -> str:
        """Masked whole, before a model gets pieces of it."""
        request = graph.ReadFileRequest(scope=self.scope, path=path)
        return mask((await self._services.graph.read_file(request)).text)

    async def symbols(self, ids: Iterable[str]) -> dict[str, Symbol]:
        requests = (graph.ListSymbolsRequest(ids=chunk) for chunk in chunks(ids))
        return {symbol.id: symbol for symbol in await self._symbols(requests)}

    async def files(self, paths: Iterable[str]) -> dict[str, list[Symbol]]:
        """The symbols of each unit, its own included."""
        requests = (graph.ListSymbolsRequest(paths=chunk) for chunk in chunks(paths))
        by_path: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in await self._symbols(requests):
            by_path[symbol.path].append(symbol)
        return by_path

    async def behaviours(self, paths: Collection[str] | None = None) -> dict[str, list[Symbol]]:
        """By id, the endpoints and the like that a symbol serves, and the queries that it holds.

        With `paths`, it is complete only for the symbols of those files.
        """
        if paths is None:
            return await self._served_by([graph.ListSymbolsRequest()])
        own = [symbol.id for symbols in (await self.files(paths)).values() for symbol in symbols]
        callers = {e.source for e in await self.edges([EdgeKind.EDGE_KIND_CALLS], targets=own)}
        return await self._served_by(
            [graph.ListSymbolsRequest(ids=c) for c in chunks({*own, *callers})]
        )

    async def served_from(self, paths: Collection[str]) -> Collection[str]:
        """The ids of the symbols that serve the endpoints and the like of some files."""
        return await self._served_by([graph.ListSymbolsRequest(paths=c) for c in chunks(paths)])

    async def _served_by(self, requests: list[graph.ListSymbolsRequest]) -> dict[str, list[Symbol]]:
        for request in requests:
            request.MergeFrom(graph.ListSymbolsRequest(kinds=BEHAVIOURS, exclude_tests=True))
        nodes = {symbol.id: symbol for symbol in await self._symbols(requests)}
        found: dict[str, list[Symbol]] = defaultdict(list)
        for node in sorted(nodes.values(), key=lambda node: (node.start_line, node.id)):
            if node.kind == SymbolKind.SYMBOL_KIND_QUERY:
                found[node.parent].append(node)
        served = (node.id for node in nodes.values() if node.kind != SymbolKind.SYMBOL_KIND_QUERY)
        calls = await self.edges([EdgeKind.EDGE_KIND_CALLS], sources=served)
        for edge in sorted(calls, key=lambda edge: edge.source):
            found[edge.target].append(nodes[edge.source])
        return dict(found)

    async def edges(
        self,
        kinds: Sequence[EdgeKind.ValueType],
        *,
        sources: Iterable[str] = (),
        targets: Iterable[str] = (),
    ) -> list[Edge]:
        """The edges that leave `sources`, and then those that reach `targets`."""
        requests = [graph.ListEdgesRequest(sources=chunk) for chunk in chunks(sources)]
        requests += [graph.ListEdgesRequest(targets=chunk) for chunk in chunks(targets)]
        found: list[Edge] = []
        for request in requests:
            request.MergeFrom(graph.ListEdgesRequest(scope=self.scope, kinds=kinds))
            async for batch in self._services.graph.list_edges(request):
                found += batch.edges
        return found

    async def meanings(self, ids: Iterable[str]) -> dict[str, EmbeddedMeaning]:
        found: dict[str, EmbeddedMeaning] = {}
        for chunk in chunks(ids):
            request = ListMeaningsRequest(scope=self.scope, symbol_ids=chunk)
            async for batch in self._services.vector.list_meanings(request):
                found |= {each.meaning.symbol_id: each for each in batch.meanings}
        return found

    async def _symbols(self, requests: Iterable[graph.ListSymbolsRequest]) -> list[Symbol]:
        found: list[Symbol] = []
        for request in requests:
            request.scope.CopyFrom(self.scope)
            async for batch in self._services.graph.list_symbols(request):
                found += batch.symbols
        return found

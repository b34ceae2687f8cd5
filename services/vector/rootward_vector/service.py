"""The vector service.

Ranking is imported where it is used: indexing precedes every command, and must not pay for it.
"""

import asyncio
from collections.abc import AsyncIterator

from rootward.errors import Code, RootwardError
from rootward.rpc.batches import batches
from rootward.services import Services
from rootward.telemetry import Telemetry
from rootward.v1 import vector_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import GetSnapshotRequest, ListSymbolsRequest
from rootward_vector.documents import documents_of
from rootward_vector.stores import EVERYTHING, Described, SearchStore, Shelf
from rootward_vector.words import spaced


class Vector:
    def __init__(self, store: SearchStore, services: Services, telemetry: Telemetry) -> None:
        self._store = store
        self._services = services
        self._telemetry = telemetry

    async def begin_text(self, request: pb.BeginTextRequest) -> pb.BeginTextResponse:
        await self._store.begin(_draft(request.scope), empty=request.empty)
        return pb.BeginTextResponse()

    async def write_text(self, request: pb.WriteTextRequest) -> pb.WriteTextResponse:
        dropped = {*request.removed, *(unit.path for unit in request.units if not unit.continued)}
        documents = await asyncio.to_thread(
            lambda: [document for unit in request.units for document in documents_of(unit)]
        )
        await self._store.write(_draft(request.scope), dropped, documents)
        return pb.WriteTextResponse()

    async def write_meanings(self, request: pb.WriteMeaningsRequest) -> pb.WriteMeaningsResponse:
        if any(m.vector and (len(m.vector) % 4 or not m.model) for m in request.meanings):
            message = "A vector must be 32-bit floats and name its model; correct the request."
            raise RootwardError(Code.INVALID, message)
        described = [
            Described(each, spaced(each.meaning.description) if each.meaning.author else "")
            for each in request.meanings
        ]
        await self._store.write_meanings(await self._pinned(request.scope), described)
        return pb.WriteMeaningsResponse()

    async def delete_text(self, request: pb.DeleteTextRequest) -> pb.DeleteTextResponse:
        await self._store.delete(request.scope)
        return pb.DeleteTextResponse()

    async def get_coverage(self, request: pb.GetCoverageRequest) -> pb.GetCoverageResponse:
        held = await self._store.holds(await self._pinned(request.scope))
        return pb.GetCoverageResponse(has_text=held)

    async def list_meanings(
        self, request: pb.ListMeaningsRequest
    ) -> AsyncIterator[pb.ListMeaningsResponse]:
        scope = await self._pinned(request.scope)
        found = await self._store.meanings(scope, list(request.symbol_ids), list(request.tags))
        for batch in batches(found):
            yield pb.ListMeaningsResponse(meanings=batch)

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        hits = await self._hits(request.scope, request.query, request.limit or 10)
        return pb.SearchResponse(hits=hits)

    async def find_similar(self, request: pb.FindSimilarRequest) -> pb.FindSimilarResponse:
        hits = await self._hits(request.scope, request.symbol, request.limit or 10)
        return pb.FindSimilarResponse(hits=hits)

    async def locate(self, request: pb.LocateRequest) -> pb.LocateResponse:
        limit = request.limit or 10
        files = await self._hits(request.scope, request.report, limit, Shelf.FILES)
        return pb.LocateResponse(
            files=[
                pb.SuspectFile(path=f.symbol.path, score=f.score, reasons=f.reasons) for f in files
            ],
            symbols=await self._hits(request.scope, request.report, limit),
        )

    async def _hits(
        self, scope: Scope, text: str, limit: int, shelf: Shelf = Shelf.DEFINITIONS
    ) -> list[pb.Hit]:
        scope = await self._pinned(scope)
        terms = dict.fromkeys(spaced(text).split(), 1)
        scores = await self._store.match_words(
            scope, shelf, terms, {"name": 4, "place": 2, "body": 1}, EVERYTHING, limit
        )
        if not scores:
            return []
        listed = self._services.graph.list_symbols(ListSymbolsRequest(scope=scope, ids=scores))
        hits = [
            pb.Hit(symbol=symbol, score=scores[symbol.id], reasons=["its words match"])
            async for batch in listed
            for symbol in batch.symbols
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    async def _pinned(self, scope: Scope) -> Scope:
        if scope.line and scope.snapshot:
            return scope
        found = await self._services.graph.get_snapshot(GetSnapshotRequest(scope=scope))
        return found.snapshot.scope


def _draft(scope: Scope) -> Scope:
    if not (scope.repository and scope.snapshot):
        message = "Words are written to a numbered snapshot; pass the scope of the graph's draft."
        raise RootwardError(Code.INVALID, message)
    return scope

"""The vector service.

Ranking is imported where it is used: indexing precedes every command, and must not pay for it.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from rootward.credential_files import is_credential_file
from rootward.errors import invalid
from rootward.limits import MOST_HITS, REPORT_BYTES
from rootward.lru import LruCache
from rootward.rpc.batches import batches
from rootward.services import Runtime
from rootward.v1 import vector_pb2 as pb
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.inference_pb2 import EnrichResult
from rootward_vector.across.service import Across
from rootward_vector.catch_up import CatchUp
from rootward_vector.stores import Described, SearchStore, no_text
from rootward_vector.text.documents import documents_of
from rootward_vector.text.terms import tokenized

if TYPE_CHECKING:
    from rootward_vector.scoring.snapshot import SnapshotIndex

_HITS = 10
_QUERY_CHARACTERS = 10_000
_SNAPSHOTS = 8
_MOST_OFFSET = 2000


class Vector:
    def __init__(self, store: SearchStore, runtime: Runtime) -> None:
        self._store = store
        self._services = runtime.services
        self._telemetry = runtime.telemetry
        self._catch_up = CatchUp(runtime)
        self._across = Across(store, runtime)
        self._opened: LruCache[tuple[str, str, str, int, int], SnapshotIndex] = LruCache(_SNAPSHOTS)

    async def begin_text(self, request: pb.BeginTextRequest) -> pb.BeginTextResponse:
        scope = _draft(request.scope)
        if not request.HasField("base"):
            await self._store.begin(scope, empty=request.empty, kept=list(request.kept))
        elif request.empty or scope.snapshot != 1 or request.base.line == scope.line:
            raise invalid("A base is of another line, and for a first snapshot; drop it.")
        else:
            base = Scope(tenant=scope.tenant, repository=scope.repository, line=request.base.line)
            base.snapshot = request.base.snapshot
            await self._store.begin_from(scope, base)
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
            raise invalid("A vector must be 32-bit floats and name its model; correct the request.")
        described = [
            Described(each, tokenized(each.meaning.description) if each.meaning.author else "")
            for each in request.meanings
        ]
        await self._store.write_meanings(await self._resolved(request.scope), described)
        return pb.WriteMeaningsResponse()

    async def delete_text(self, request: pb.DeleteTextRequest) -> pb.DeleteTextResponse:
        await self._catch_up.cancel(request.scope)
        await self._store.delete(request.scope)
        await self._across.delete(request.scope)
        self._opened.clear(lambda key: key[:2] == (request.scope.tenant, request.scope.repository))
        return pb.DeleteTextResponse()

    async def delete_line_text(
        self, request: pb.DeleteLineTextRequest
    ) -> pb.DeleteLineTextResponse:
        await self._catch_up.cancel(request.scope, request.scope.line)
        await self._store.delete_branch(request.scope)
        return pb.DeleteLineTextResponse()

    async def get_coverage(self, request: pb.GetCoverageRequest) -> pb.GetCoverageResponse:
        held = await self._store.holds(await self._resolved(request.scope))
        return pb.GetCoverageResponse(has_text=held)

    async def list_meanings(
        self, request: pb.ListMeaningsRequest
    ) -> AsyncIterator[pb.ListMeaningsResponse]:
        scope = await self._resolved(request.scope)
        found = await self._store.meanings(scope, list(request.symbol_ids), list(request.tags))
        found = [m for m in found if not is_credential_file(m.meaning.symbol_id.partition("::")[0])]
        for batch in batches(found):
            yield pb.ListMeaningsResponse(meanings=batch)

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        from rootward_vector.search.ranking import search

        limit = _checked_limit(request)
        index, enriched = await self._open_enriched(request)
        found = await search(index, request, limit)
        _say_what_lacks(found, enriched)
        return found

    async def search_across(self, request: pb.SearchAcrossRequest) -> pb.SearchAcrossResponse:
        if request.search.offset > _MOST_OFFSET:
            raise invalid(f"The offset is at most {_MOST_OFFSET:,}; narrow the search.")
        return await self._across.search(request, _checked_limit(request.search))

    async def prepare_search_across(
        self, request: pb.PrepareSearchAcrossRequest
    ) -> pb.PrepareSearchAcrossResponse:
        await self._across.prepare(request.searchable)
        return pb.PrepareSearchAcrossResponse()

    async def find_similar(self, request: pb.FindSimilarRequest) -> pb.FindSimilarResponse:
        from rootward_vector.search.similar import find_similar

        limit = _limit(request.limit)
        index, enriched = await self._open_enriched(request)
        found = await find_similar(index, request, limit)
        _say_what_lacks(found, enriched)
        return found

    async def locate(self, request: pb.LocateRequest) -> pb.LocateResponse:
        from rootward_vector.locate.by_tests import locate_by_tests
        from rootward_vector.locate.ranking import locate
        from rootward_vector.locate.reranking import CHOICES, rerank

        if len(request.report.encode()) > REPORT_BYTES:
            message = f"The report is larger than the limit of {REPORT_BYTES:,} bytes; shorten it."
            raise invalid(message)
        has_tests = request.HasField("spectrum")
        if not request.report.strip() and not has_tests:
            raise invalid("The report is empty; describe the fault.")
        limit = _limit(request.limit)
        index, enriched = await self._open_enriched(request)
        with self._telemetry.span("rank suspects") as span:
            span.content("rootward.report", request.report)
            most = max(limit, CHOICES)
            if has_tests:
                found = await locate_by_tests(index, request.report, request.spectrum, most)
            else:
                found = await locate(index, request.report, most)
        if request.rerank:
            report = f"{request.report}\n{request.spectrum.output}".strip()
            await rerank(index, request.scope.actor, report, found)
        del found.files[limit:], found.symbols[limit:]
        _say_what_lacks(found, enriched)
        return found

    async def watch_catch_up(
        self, request: pb.WatchCatchUpRequest
    ) -> AsyncIterator[pb.WatchCatchUpResponse]:
        async for progress in self._catch_up.watch((await self.open(request.scope)).scope):
            yield pb.WatchCatchUpResponse(progress=progress)

    async def _open_enriched(
        self, request: pb.SearchRequest | pb.FindSimilarRequest | pb.LocateRequest
    ) -> tuple[SnapshotIndex, EnrichResult]:
        index = await self.open(request.scope)
        return index, await self._catch_up.wait(index.scope, request.wait_seconds)

    async def open(self, scope: Scope) -> SnapshotIndex:
        """The snapshot that a scope names, with what earlier requests have loaded of it."""
        from rootward_vector.scoring.snapshot import SnapshotIndex

        snapshot = await self._snapshot(scope)
        if not await self._store.holds(snapshot.scope):
            raise no_text()
        # A deleted repository's numbers are used again, but not its times.
        found, created = snapshot.scope, snapshot.created.ToNanoseconds()
        key = found.tenant, found.repository, found.line, found.snapshot, created
        return self._opened.get(key) or self._opened.put(
            key, SnapshotIndex(snapshot.scope, self._store, self._services)
        )

    async def _resolved(self, scope: Scope) -> Scope:
        is_resolved = scope.line and scope.snapshot and not scope.code
        return scope if is_resolved else (await self._snapshot(scope)).scope

    async def _snapshot(self, scope: Scope) -> Snapshot:
        return (await self._services.graph.get_snapshot(GetSnapshotRequest(scope=scope))).snapshot


def _say_what_lacks(
    found: pb.SearchResponse | pb.FindSimilarResponse | pb.LocateResponse, enriched: EnrichResult
) -> None:
    found.notes.extend(enriched.notes)
    found.pending = enriched.pending


def _draft(scope: Scope) -> Scope:
    if not (scope.repository and scope.snapshot):
        message = "The scope has no snapshot number; pass the scope that BeginSnapshot returned."
        raise invalid(message)
    return scope


def _checked_limit(request: pb.SearchRequest) -> int:
    if len(request.query) > _QUERY_CHARACTERS:
        message = f"A query is at most {_QUERY_CHARACTERS:,} characters; use `locate` for more."
        raise invalid(message)
    if not (request.query.strip() or request.tags):
        raise invalid("The query is empty; give a name, words or a tag.")
    return _limit(request.limit)


def _limit(asked: int) -> int:
    if asked > MOST_HITS:
        raise invalid(f"The limit is at most {MOST_HITS}; lower it.")
    return asked or _HITS

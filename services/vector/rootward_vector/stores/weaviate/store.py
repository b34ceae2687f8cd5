"""The store. It runs queries here, and writes through `BranchWriter` under a lock."""

import asyncio
import base64
import struct
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from weaviate.classes.query import Filter as Where
from weaviate.collections.classes.filters import FilterReturn as Condition

from rootward.bus import Locks, key
from rootward.config.weaviate import WeaviateSettings
from rootward.network import Network
from rootward.v1.common_pb2 import Scope
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.stores import Corpus, Described, Document, Field, Filter, Scores
from rootward_vector.stores.weaviate import layout
from rootward_vector.stores.weaviate.layout import BRANCHES, MEANINGS, WORDS, Row, Shard, passing
from rootward_vector.stores.weaviate.server import Server
from rootward_vector.stores.weaviate.writing import BranchWriter, floats_of, shards_of, state_of


class WeaviateSearchStore:
    def __init__(self, settings: WeaviateSettings, locks: Locks, network: Network) -> None:
        self._server = Server(settings, network)
        self._locks = locks

    async def close(self) -> None:
        await self._server.close()

    @asynccontextmanager
    async def _writer(self, scope: Scope) -> AsyncIterator[BranchWriter]:
        # Weaviate has no transactions, and enrichment may write while the next snapshot does.
        async with self._locks.hold(key(scope.tenant, "text", scope.repository, scope.line)):
            state = await state_of(self._server, scope)
            yield BranchWriter(self._server, self._locks, scope, state)

    async def begin(self, scope: Scope, *, empty: bool, kept: Collection[int] = ()) -> None:
        async with self._writer(scope) as writer:
            await writer.begin(empty, kept)

    async def begin_from(self, scope: Scope, base: Scope) -> None:
        await self.delete_branch(scope)
        # The base is locked too, so that a file's meaning is never copied without its symbols'.
        async with self._writer(scope) as writer, self._writer(base) as other:
            await writer.begin_from(other)

    async def write(
        self, scope: Scope, dropped: Collection[str], documents: Sequence[Document]
    ) -> None:
        async with self._writer(scope) as writer:
            await writer.write(dropped, documents)

    async def write_meanings(self, scope: Scope, meanings: Sequence[Described]) -> None:
        async with self._writer(scope) as writer:
            await writer.write_meanings(meanings)

    async def holds(self, scope: Scope) -> bool:
        return (await state_of(self._server, scope)).snapshots.get(scope.snapshot, False)

    async def models(self, scope: Scope) -> set[str]:
        return (await state_of(self._server, scope)).models

    async def delete(self, scope: Scope) -> None:
        await self._delete(Where.by_property("repository").equal(layout.repository_of(scope)))

    async def delete_branch(self, scope: Scope) -> None:
        await self._delete(Where.by_id().equal(layout.branch_of(scope)))

    async def _delete(self, owned: Condition) -> None:
        while branches := await self._server.some(Shard(BRANCHES), owned, 1, ["repository"]):
            await self._server.remove(shards_of(branches[0]))
            await self._server.delete(Shard(BRANCHES), Where.by_id().equal(branches[0].id))

    async def meanings(
        self, scope: Scope, ids: Collection[str] = (), tags: Collection[str] = ()
    ) -> list[EmbeddedMeaning]:
        where = passing(scope.snapshot, Filter(tags=tags, ids=ids))
        corpora = await asyncio.gather(
            *(self._server.every(_shard(MEANINGS, scope, s), where, ["message"]) for s in Corpus)
        )
        messages = (base64.b64decode(row.values["message"]) for rows in corpora for row in rows)
        found = map(EmbeddedMeaning.FromString, messages)
        return sorted(found, key=lambda each: each.meaning.symbol_id)

    async def vectors(self, scope: Scope, corpus: Corpus, model: str) -> dict[str, bytes]:
        where = passing(scope.snapshot, Filter()) & layout.among("model", [model])
        return {
            layout.unquoted(row.values["symbol"]): struct.pack(f"<{len(numbers)}f", *numbers)
            for row in await self._server.every(_shard(MEANINGS, scope, corpus), where)
            for numbers in row.vectors.values()
        }

    async def ids(self, scope: Scope, corpus: Corpus, only: Filter) -> list[str]:
        if _matches_nothing(only):
            return []
        shard = _shard(MEANINGS if only.tags else WORDS, scope, corpus)
        rows = await self._server.every(shard, passing(scope.snapshot, only), ["symbol"])
        return sorted(layout.unquoted(row.values["symbol"]) for row in rows)

    async def match_words(
        self,
        scope: Scope,
        corpus: Corpus,
        terms: Mapping[str, int],
        fields: Mapping[Field, int],
        only: Filter,
        limit: int,
    ) -> Scores:
        if only.tags:
            only = replace(only, tags=(), ids=await self.ids(scope, corpus, only))
        searched = layout.properties_for(fields)
        return await self._match(_shard(WORDS, scope, corpus), scope, terms, searched, only, limit)

    async def match_descriptions(
        self, scope: Scope, corpus: Corpus, terms: Mapping[str, int], only: Filter, limit: int
    ) -> Scores:
        return await self._match(
            _shard(MEANINGS, scope, corpus), scope, terms, ["terms"], only, limit
        )

    async def _match(
        self,
        shard: Shard,
        scope: Scope,
        terms: Mapping[str, int],
        fields: list[str],
        only: Filter,
        limit: int,
    ) -> Scores:
        # Weaviate counts a term as often as the query repeats it.
        query = "".join(f"{term} " * repeats for term, repeats in terms.items())
        if _matches_nothing(only) or not (query and fields and limit):
            return {}
        where = passing(scope.snapshot, only)
        return _scores(await self._server.by_words(shard, query, fields, where, limit))

    async def match_vector(
        self, scope: Scope, corpus: Corpus, model: str, vector: bytes, only: Filter, limit: int
    ) -> Scores:
        if _matches_nothing(only) or not limit:
            return {}
        where = passing(scope.snapshot, only) & layout.among("model", [model])
        shard = _shard(MEANINGS, scope, corpus)
        return _scores(await self._server.by_vector(shard, floats_of(vector), where, limit))


def _shard(collection: str, scope: Scope, corpus: Corpus) -> Shard:
    return layout.shard_of(collection, layout.branch_of(scope), corpus)


def _matches_nothing(only: Filter) -> bool:
    return only.ids is not None and not only.ids


def _scores(rows: Sequence[Row]) -> Scores:
    ranked = sorted((-row.score, layout.unquoted(row.values["symbol"])) for row in rows)
    return {symbol_id: -negated for negated, symbol_id in ranked if negated < 0}

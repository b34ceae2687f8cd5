"""Every change made to one branch. The caller holds the branch's lock."""

import asyncio
import base64
import struct
import uuid
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

import msgspec
from weaviate.classes.query import Filter as Where
from weaviate.collections.classes.filters import FilterReturn as Condition

from rootward.bus import Locks, key
from rootward.errors import Code, RootwardError
from rootward.v1.common_pb2 import SYMBOL_KIND_FILE, Scope
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.stores import (
    EVERYTHING,
    KEPT_SNAPSHOTS,
    OPEN,
    Corpus,
    Described,
    Document,
    no_text,
)
from rootward_vector.stores.weaviate import layout
from rootward_vector.stores.weaviate.layout import BRANCHES, LISTING, MEANINGS, WORDS, Row, Shard
from rootward_vector.stores.weaviate.server import Server

_ROWS_REWRITTEN = 40
"""How many at once. A row can hold two megabytes of terms, and a reply a hundred."""


class State(msgspec.Struct):
    snapshots: dict[int, bool] = {}
    """Whether each one that was opened is whole."""
    models: set[str] = set()
    enriched: bool = False


async def state_of(server: Server, scope: Scope) -> State:
    found = await server.some(
        Shard(BRANCHES), Where.by_id().equal(layout.branch_of(scope)), 1, ["state"]
    )
    return msgspec.json.decode(found[0].values["state"], type=State) if found else State()


def shards_of(row: Row) -> list[Shard]:
    """Those of the branch that an object of `Lines` stands for."""
    return [
        layout.shard_of(name, row.id, corpus) for name, corpus in product((WORDS, MEANINGS), Corpus)
    ]


class BranchWriter:
    def __init__(self, server: Server, locks: Locks, scope: Scope, state: State) -> None:
        self._locks = locks
        self._server = server
        self._scope = scope
        self._state = state
        self._branch = layout.branch_of(scope)
        self._shards = shards_of(self._row())

    async def begin(self, empty: bool, kept: Collection[int]) -> None:
        number, opened = self._scope.snapshot, self._state.snapshots
        if empty or not opened:
            await self._server.prepare(self._shards)
        since, until = Where.by_property("since"), Where.by_property("until")
        horizon = number - KEPT_SNAPSHOTS
        staying = [-1, *sorted(each for each in kept if each < horizon), horizon]
        gaps = [(a, b) for a, b in pairwise(staying) if any(a < each < b for each in opened)]
        for shard in self._shards:
            if any(earlier >= number for earlier in opened):
                await self._server.delete(shard, since.greater_or_equal(number))
                await self._end(shard, until.greater_or_equal(number) & until.less_than(OPEN), OPEN)
            for before, after in gaps:
                await self._server.delete(
                    shard, since.greater_than(before) & until.less_or_equal(after)
                )
        whole = empty or number == 1 or opened.get(number - 1, False)
        left = {n: held for n, held in opened.items() if n < number and (n >= horizon or n in kept)}
        # Noted before rows are ended, so that the next attempt undoes an interrupted one.
        self._state.snapshots = left | {number: whole and not empty}
        await self._save()
        if empty:
            for shard in self._shards:
                await self._end(shard, until.equal(OPEN), number)
            self._state.snapshots[number] = True
            await self._save()

    async def begin_from(self, base: "BranchWriter") -> None:
        """Weaviate can't copy a tenant, so the rows pass through this process."""
        number = base._scope.snapshot
        if not base._state.snapshots.get(number):
            raise no_text()
        await self._server.prepare(self._shards)
        # Noted first, so that what an interrupted copy leaves can be found and deleted.
        self._state = State({1: False}, base._state.models, base._state.enriched)
        await self._save()
        for theirs, own in zip(base._shards, self._shards, strict=True):
            live = await self._server.every(theirs, layout.passing(number, EVERYTHING), ["kind"])
            for ids in _batches(live):
                rows = await self._server.some(theirs, Where.by_id().contains_any(ids), len(ids))
                await self._server.put(own, [layout.written_in(1, row) for row in rows])
        self._state.snapshots[1] = True
        await self._save()

    async def write(self, dropped: Collection[str], documents: Sequence[Document]) -> None:
        number = self._scope.snapshot
        if max(self._state.snapshots, default=0) != number:
            message = f"Snapshot {number} of the text index is not open for writing; index again."
            raise RootwardError(Code.CONFLICT, message)
        for shard in self._shards if dropped else ():
            live = layout.among("path", dropped) & Where.by_property("until").equal(OPEN)
            await self._server.delete(shard, live & Where.by_property("since").equal(number))
            await self._end(shard, live, number)
        earlier = await self._meanings_of(documents) if self._state.enriched else {}
        for corpus in Corpus:
            own = [each for each in documents if each.corpus is corpus]
            rows = await asyncio.to_thread(list[Row], (layout.row_of(d, number) for d in own))
            await self._server.put(self._shard(WORDS, corpus), rows)
            carried = [
                _listed(row, was) for row in rows if (was := earlier.get(row.values["symbol"]))
            ]
            await self._server.put(self._shard(MEANINGS, corpus), carried)

    async def write_meanings(self, meanings: Sequence[Described]) -> None:
        if not (meanings and self._state.snapshots):
            return
        given = {layout.quoted(each.meaning.meaning.symbol_id): _row_of(each) for each in meanings}
        models = {each.model for each, _ in meanings if each.vector}
        if not (self._state.enriched and models <= self._state.models):
            async with self._locks.hold(key("weaviate", "schema")):
                names = {name for row in given.values() for name in row.vectors}
                await self._server.add_vectors(MEANINGS, names)
            self._state.models |= models
            self._state.enriched = True
            await self._save()
        where = Where.by_property("symbol").contains_any(list(given))
        order = {symbol: position for position, symbol in enumerate(given)}
        # A file's own meaning comes last, and tells that those of its symbols are stored.
        for corpus in Corpus.DEFINITIONS, Corpus.TESTS, Corpus.TEXTS, Corpus.FILES:
            versions = await self._server.every(self._shard(WORDS, corpus), where, LISTING)
            versions.sort(key=lambda row: order[row.values["symbol"]])
            rows = [_listed(row, given[row.values["symbol"]]) for row in versions]
            await self._server.put(self._shard(MEANINGS, corpus), rows)

    async def _meanings_of(self, documents: Sequence[Document]) -> dict[str, Row]:
        """What earlier versions of the documents mean, by symbol. They all mean the same."""
        found: dict[str, Row] = {}
        until, number = Where.by_property("until"), self._scope.snapshot
        # Most were ended just now, which spares reading each of their older versions.
        for ended, corpus in product((until.equal(number), until.less_than(number)), Corpus):
            if missing := [each.id for each in documents if layout.quoted(each.id) not in found]:
                where = layout.among("symbol", missing) & ended
                rows = await self._server.every(self._shard(MEANINGS, corpus), where)
                found |= {row.values["symbol"]: row for row in rows}
        return found

    async def _end(self, shard: Shard, where: Condition, until: int) -> None:
        """Set `until`, which must take a row out of `where`. Weaviate updates no batch in place."""
        while rows := await self._server.some(shard, where, _ROWS_REWRITTEN):
            for row in rows:
                row.values["until"] = until
            await self._server.put(shard, rows)

    async def _save(self) -> None:
        await self._server.put(Shard(BRANCHES), [self._row()])

    def _row(self) -> Row:
        state = msgspec.json.encode(self._state).decode()
        return Row(
            self._branch, {"repository": layout.repository_of(self._scope), "state": state}, {}
        )

    def _shard(self, collection: str, corpus: Corpus) -> Shard:
        return layout.shard_of(collection, self._branch, corpus)


def _batches(rows: Sequence[Row]) -> Iterator[list[uuid.UUID]]:
    """Their ids, as many at once as fit in a reply. Only a whole file's row can be very large."""
    for is_file, size in (True, _ROWS_REWRITTEN), (False, 10 * _ROWS_REWRITTEN):
        ids = [row.id for row in rows if (row.values["kind"] == SYMBOL_KIND_FILE) == is_file]
        yield from (ids[start : start + size] for start in range(0, len(ids), size))


def _listed(document: Row, meaning: Row) -> Row:
    """The meaning, as that of one version of a document."""
    listing = {name: document.values[name] for name in LISTING}
    return Row(document.id, meaning.values | listing, meaning.vectors)


def _row_of(described: Described) -> Row:
    whole = described.meaning
    bare = EmbeddedMeaning(meaning=whole.meaning, model=whole.model, digest=whole.digest)
    values = {
        "terms": described.terms,
        "tags": [layout.quoted(tag) for tag in whole.meaning.tags],
        "model": layout.quoted(whole.model),
        "message": base64.b64encode(bare.SerializeToString()).decode(),
    }
    numbers = floats_of(whole.vector)
    return Row(layout.NO_ID, values, {layout.vector_name(len(numbers)): numbers} if numbers else {})


def floats_of(vector: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(vector) // 4}f", vector))

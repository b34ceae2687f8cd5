"""The life of snapshots: drafted, published, pinned and collected."""

import asyncio
import os
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from itertools import pairwise

from rootward.bus import Bus, key
from rootward.errors import Code, RootwardError, did_you_mean
from rootward.v1.common_pb2 import Scope, Snapshot, Unit
from rootward_graph.pieces import piece_of
from rootward_graph.stores import OPEN, GraphStore, Line
from rootward_graph.texts import Texts

PIN_SECONDS = 30 * 24 * 3600
"""A pin lapses, so that a run which never ends can't keep a snapshot for ever."""
FIRST_LINE = "default"


class History:
    def __init__(self, store: GraphStore, texts: Texts, bus: Bus, keep_seconds: float) -> None:
        self._store = store
        self._texts = texts
        self._bus = bus
        self._keep_seconds = keep_seconds

    async def find(self, scope: Scope) -> Snapshot:
        if scope.snapshot < OPEN and (snapshot := await self._store.snapshot(scope)):
            return snapshot
        lines = [line.name for line in await self._store.lines(scope) if line.head]
        if not lines:
            message = f"The repository `{scope.repository}` is not indexed; index it first."
            raise RootwardError(Code.NOT_FOUND, message, "not_indexed")
        if scope.line and scope.line not in lines:
            hint = did_you_mean(scope.line, lines)
            message = (
                f"`{scope.line}` of `{scope.repository}` is not indexed{hint}; index it first."
            )
            raise RootwardError(Code.NOT_FOUND, message, "not_indexed")
        message = f"`{scope.repository}` has no snapshot {scope.snapshot}; ask for the newest."
        raise RootwardError(Code.NOT_FOUND, message, "no_snapshot")

    async def begin(self, scope: Scope) -> tuple[Scope, str]:
        if not scope.repository:
            raise RootwardError(Code.INVALID, "A snapshot needs a repository; name one.")
        async with self._writing(scope):
            lines = await self._store.lines(scope)
            name = scope.line or next((line.name for line in lines if line.head), FIRST_LINE)
            head = next((line.head for line in lines if line.name == name), 0)
            drafted = Scope(
                tenant=scope.tenant, repository=scope.repository, line=name, snapshot=head + 1
            )
            draft = os.urandom(12).hex()
            await self._forget(scope, await self._store.begin(drafted, draft))
        return drafted, draft

    async def write(
        self, scope: Scope, draft: str, units: Sequence[Unit], removed: Sequence[str]
    ) -> None:
        pieces = await asyncio.to_thread(lambda: [piece_of(unit) for unit in units])
        async with self._writing(scope):
            if not (await self._line(scope, draft)).drafting:
                raise _discarded(scope)
            texts = {unit.content_hash: unit.text for unit in units if unit.HasField("text")}
            await self._store.write(scope, pieces, removed)
            await self._texts.put(scope, texts)

    async def publish(self, scope: Scope, draft: str, described: Snapshot) -> Snapshot:
        async with self._writing(scope):
            if not (await self._line(scope, draft)).drafting:
                return await self.find(scope)
            tallies = await self._store.tally(scope)
            snapshot = Snapshot()
            snapshot.CopyFrom(described)
            snapshot.scope.CopyFrom(scope)
            snapshot.created.GetCurrentTime()
            snapshot.files = sum(tally.units for tally in tallies if tally.language is not None)
            snapshot.symbols = sum(tally.symbols for tally in tallies)
            snapshot.edges = sum(tally.edges for tally in tallies)
            snapshot.languages.clear()
            snapshot.languages.update({t.language: t.units for t in tallies if t.language})
            await self._store.publish(snapshot)
            await self._collect(scope)
        return snapshot

    async def pin(self, scope: Scope, holder: str) -> Snapshot:
        # Under the lock, so that it is not collected between being found and being pinned.
        async with self._writing(scope):
            snapshot = await self.find(scope)
            pin = f"{snapshot.scope.snapshot} {time.time() + PIN_SECONDS:.0f}"
            await self._bus.records.put(_pins(snapshot.scope, holder), pin.encode())
        return snapshot

    async def unpin(self, scope: Scope, holder: str) -> None:
        line = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)
        if head := await self._store.snapshot(line):
            await self._bus.records.delete(_pins(head.scope, holder))

    async def delete(self, scope: Scope) -> None:
        async with self._writing(scope):
            await self._store.delete(scope)
            await self._texts.delete_all(scope)
            await self._bus.records.delete_under(key(scope.tenant, "pin", scope.repository))

    def _writing(self, scope: Scope) -> AbstractAsyncContextManager[None]:
        return self._bus.locks.hold(key(scope.tenant, "graph", scope.repository))

    async def _line(self, scope: Scope, draft: str) -> Line:
        for line in await self._store.lines(scope):
            number = line.head + line.drafting
            if (line.name, line.draft, number) == (scope.line, draft, scope.snapshot):
                return line
        raise _discarded(scope)

    async def _collect(self, head: Scope) -> None:
        snapshots = sorted(await self._store.snapshots(head), key=lambda s: s.scope.snapshot)
        horizon = time.time() - self._keep_seconds
        stale = {
            older.scope.snapshot
            for older, newer in pairwise(snapshots)
            if newer.created.ToMicroseconds() / 1e6 <= horizon
        }
        if stale and (stale := stale - await self._pinned(head)):
            kept = {snapshot.scope.snapshot for snapshot in snapshots} - stale
            await self._forget(head, await self._store.collect(head, kept))

    async def _pinned(self, scope: Scope) -> set[int]:
        pinned, after = set[int](), ""
        while records := await self._bus.records.scan(_pins(scope), after):
            for record in records:
                number, lapses = map(int, record.value.split())
                if lapses > time.time():
                    pinned.add(number)
                else:
                    await self._bus.records.delete(record.key)
            after = records[-1].key
        return pinned

    async def _forget(self, scope: Scope, content_hashes: Collection[str]) -> None:
        if content_hashes:
            used = await self._store.contents(scope, content_hashes)
            await self._texts.delete(scope, set(content_hashes) - used)


def _pins(scope: Scope, *holder: str) -> str:
    return key(scope.tenant, "pin", scope.repository, scope.line, *holder)


def _discarded(scope: Scope) -> RootwardError:
    message = f"Another indexing of `{scope.repository}` replaced this draft; index again."
    return RootwardError(Code.CONFLICT, message, "draft_discarded")

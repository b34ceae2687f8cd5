"""Drafts, publishes, pins and garbage-collects snapshots."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from copy import deepcopy
from itertools import pairwise

from msgspec import msgpack
from xxhash import xxh3_128_hexdigest

from rootward.bus import Bus, key
from rootward.errors import Code, Reason, RootwardError, did_you_mean, invalid, not_found
from rootward.lru import LruCache
from rootward.snapshots import code_of
from rootward.v1.common_pb2 import Scope, Snapshot, Unit
from rootward_graph.stores import OPEN, Branch, GraphStore, StoredUnit
from rootward_graph.stores.conversion import part_of
from rootward_graph.stores.texts import Texts

PIN_SECONDS = 30 * 24 * 3600
"""A pin expires, so that a run which never ends can't keep a snapshot for ever."""
FIRST_BRANCH = "default"


class History:
    def __init__(self, store: GraphStore, texts: Texts, bus: Bus, keep_seconds: float) -> None:
        self._store = store
        self._texts = texts
        self._bus = bus
        self._keep_seconds = keep_seconds
        self._digests = LruCache[tuple[str, str, str, int, str], str](256)

    async def find(self, scope: Scope) -> Snapshot:
        scope = await self._with_line(scope)
        code = scope.code if scope.snapshot else ""
        snapshot = await self._store.snapshot(scope) if scope.snapshot < OPEN else None
        if snapshot and (not code or await self._holds(snapshot, code)):
            return snapshot
        branches = [branch.name for branch in await self._store.branches(scope) if branch.head]
        if not branches:
            message = f"The repository `{scope.repository}` is not indexed; index it first."
            raise not_found(message, Reason.NOT_INDEXED)
        if scope.line and scope.line not in branches:
            hint = did_you_mean(scope.line, branches)
            message = (
                f"`{scope.line}` of `{scope.repository}` is not indexed{hint}; index it first."
            )
            raise not_found(message, Reason.NOT_INDEXED)
        # The first one may have been published since the look-up above.
        if not scope.snapshot and (snapshot := await self._store.snapshot(scope)):
            return snapshot
        if code:
            return await self._with_code(scope, scope.line or branches[0])
        message = f"`{scope.repository}` has no snapshot {scope.snapshot}; ask for the newest."
        raise not_found(message, Reason.NO_SNAPSHOT)

    async def _with_code(self, scope: Scope, line: str) -> Snapshot:
        branch = Scope(tenant=scope.tenant, repository=scope.repository, line=line)
        for snapshot in sorted(await self._store.snapshots(branch), key=lambda s: s.scope.snapshot):
            if await self._holds(snapshot, scope.code):
                return snapshot
        message = (
            f"The index of `{scope.repository}` no longer has the code of snapshot "
            f"{scope.snapshot}; ask for the newest, or start a new run."
        )
        raise not_found(message, Reason.NO_SNAPSHOT)

    async def _holds(self, snapshot: Snapshot, code: str) -> bool:
        return code == code_of(snapshot) or code == await self._lasting_code(snapshot)

    async def _lasting_code(self, snapshot: Snapshot) -> str:
        """The `Scope.code` that a rebuild of the same files has too."""
        if snapshot.commit:
            return code_of(snapshot)
        scope = snapshot.scope
        name = scope.tenant, scope.repository, scope.line, scope.snapshot, code_of(snapshot)
        if not (digest := self._digests.get(name)):
            units = await self._store.units(scope)
            files = sorted((unit.path, unit.content_hash) for unit in units if unit.content_hash)
            digest = self._digests.put(name, xxh3_128_hexdigest(msgpack.encode(files)))
        return digest

    async def changed(self, scope: Scope, since: int) -> list[StoredUnit]:
        """In order. A unit that was removed has only its path."""
        if since > scope.snapshot:
            raise invalid(f"Snapshot {since} is later than {scope.snapshot}; name an earlier one.")
        paths = await self._store.changed(scope, since)
        # Afterwards, since the units that only it had go with it.
        earlier = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)
        earlier.snapshot = since
        await self.find(earlier)
        held = {unit.path: unit for unit in await self._store.units(scope, paths)} if paths else {}
        return [held.get(path) or StoredUnit(path, "", "") for path in sorted(paths)]

    async def set_default(self, scope: Scope) -> None:
        await self._bus.records.put(_default_line(scope), scope.line.encode())

    async def _with_line(self, scope: Scope) -> Scope:
        """Unless a default was chosen, the stores take the first branch that was indexed."""
        if scope.line or not (chosen := await self._bus.records.get(_default_line(scope))):
            return scope
        filled = Scope(line=chosen.value.decode())
        filled.MergeFrom(scope)
        return filled

    async def begin(
        self, scope: Scope, base_line: str = "", base_number: int = 0
    ) -> tuple[Scope, str]:
        if not scope.repository:
            raise invalid("A snapshot needs a repository; name one.")
        async with self._writing(scope):
            branches = await self._store.branches(scope)
            name = scope.line or next((b.name for b in branches if b.head), FIRST_BRANCH)
            head = next((branch.head for branch in branches if branch.name == name), 0)
            drafted = Scope(
                tenant=scope.tenant, repository=scope.repository, line=name, snapshot=head + 1
            )
            draft, base = os.urandom(12).hex(), None
            if base_line:
                if head:
                    raise invalid(f"`{name}` has a snapshot already; begin without a base.")
                asked = Scope(tenant=scope.tenant, repository=scope.repository, line=base_line)
                asked.snapshot = base_number
                base = (await self.find(asked)).scope
            await self._forget(scope, await self._store.begin(drafted, draft, base))
        return drafted, draft

    async def write(
        self, scope: Scope, draft: str, units: Sequence[Unit], removed: Sequence[str]
    ) -> None:
        parts = await asyncio.to_thread(lambda: [part_of(unit) for unit in units])
        async with self._writing(scope):
            if not (await self._branch(scope, draft)).drafting:
                raise _discarded(scope)
            texts = {unit.content_hash: unit.text for unit in units if unit.HasField("text")}
            await self._store.write(scope, parts, removed)
            await self._texts.put(scope, texts)

    async def publish(self, scope: Scope, draft: str, described: Snapshot) -> Snapshot:
        async with self._writing(scope):
            if not (await self._branch(scope, draft)).drafting:
                return await self.find(scope)
            branch = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)
            head = await self._store.snapshot(branch) or Snapshot()
            sums = await self._store.growth(scope)
            snapshot = Snapshot()
            snapshot.CopyFrom(described)
            snapshot.scope.CopyFrom(scope)
            snapshot.created.GetCurrentTime()
            snapshot.files = head.files + sum(t.units for t in sums if t.language is not None)
            snapshot.symbols = head.symbols + sum(totals.symbols for totals in sums)
            snapshot.edges = head.edges + sum(totals.edges for totals in sums)
            snapshot.languages.clear()
            grown = {t.language: t.units for t in sums if t.language}
            snapshot.languages.update(Counter(dict(head.languages)) + Counter(grown))
            await self._store.publish(snapshot)
            await self._collect(scope)
        return snapshot

    async def pin(self, scope: Scope, holder: str) -> Snapshot:
        # Under the lock, so that it is not collected between being found and being pinned.
        async with self._writing(scope):
            snapshot = await self.find(scope)
            pin = f"{snapshot.scope.snapshot} {time.time() + PIN_SECONDS:.0f}"
            await self._bus.records.put(_pins(snapshot.scope, holder), pin.encode())
            pinned = deepcopy(snapshot)
            pinned.scope.code = await self._lasting_code(snapshot)
        return pinned

    async def unpin(self, scope: Scope, holder: str) -> None:
        branch = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)
        if head := await self._store.snapshot(await self._with_line(branch)):
            await self._bus.records.delete(_pins(head.scope, holder))

    async def delete(self, scope: Scope) -> None:
        async with self._writing(scope):
            await self._store.delete(scope)
            await self._texts.delete_all(scope)
            await self._bus.records.delete_under(key(scope.tenant, "pin", scope.repository))
            await self._bus.records.delete(_default_line(scope))

    async def numbers(self, branch: Scope) -> list[int]:
        """Of the snapshots that are kept."""
        return [snapshot.scope.snapshot for snapshot in await self._store.snapshots(branch)]

    async def branches(self, scope: Scope) -> list[str]:
        return [branch.name for branch in await self._store.branches(scope)]

    async def delete_branch(self, scope: Scope) -> None:
        async with self._writing(scope):
            if scope.line not in await self.branches(scope):
                return
            head = await self._store.snapshot(scope)
            newest = await self._store.units(head.scope) if head else []
            replaced = await self._store.collect(scope, [head.scope.snapshot] if head else [])
            await self._store.delete_branch(scope)
            await self._forget(scope, replaced | {unit.content_hash for unit in newest})
            await self._bus.records.delete_under(_pins(scope))

    def _writing(self, scope: Scope) -> AbstractAsyncContextManager[None]:
        return self._bus.locks.hold(key(scope.tenant, "graph", scope.repository))

    async def _branch(self, scope: Scope, draft: str) -> Branch:
        for branch in await self._store.branches(scope):
            number = branch.head + branch.drafting
            if (branch.name, branch.draft, number) == (scope.line, draft, scope.snapshot):
                return branch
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


def _default_line(scope: Scope) -> str:
    return key(scope.tenant, "default-line", scope.repository)


def _pins(scope: Scope, *holder: str) -> str:
    return key(scope.tenant, "pin", scope.repository, scope.line, *holder)


def _discarded(scope: Scope) -> RootwardError:
    message = f"Another indexing of `{scope.repository}` replaced this draft; index again."
    return RootwardError(Code.CONFLICT, message, Reason.DRAFT_DISCARDED)

"""Chooses which snapshots are kept in memory, and loads them while the store answers."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rootward.errors import RootwardError
from rootward.lru import LruCache
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_graph.queries.graph import Graph
from rootward_graph.stores import GraphStore
from rootward_graph.stores.texts import Texts

if TYPE_CHECKING:
    from rootward_graph.memory.graphs import HeldGraph, LoadingGraph

QUERIES = 20
"""How many queries of a branch the store answers before the branch is worth loading."""
IDLE_SECONDS = 300
"""A snapshot gives way only after this long unused, so that two never keep evicting each other."""
_UPDATE_SECONDS = 1
_COUNTED_BRANCHES = 1000
_SYMBOL_BYTES, _EDGE_BYTES = 1000, 130
_WORDS_SHARE = 4
"""A word index may take a fourth of the memory."""
_log = logging.getLogger(__name__)

_Branch = tuple[str, str, str]


@dataclass
class _Entry:
    graph: HeldGraph
    used: float

    @property
    def size(self) -> int:
        return _size(self.graph.snapshot) + (self.graph.words.size if self.graph.words else 0)


class _Loading(NamedTuple):
    graph: LoadingGraph
    task: asyncio.Task[None]


class Memory:
    """Holds the newest snapshot that was asked for of each busy branch, in about `most_bytes`."""

    def __init__(self, store: GraphStore, texts: Texts, most_bytes: int) -> None:
        self._store = store
        self._texts = texts
        self._most_bytes = most_bytes
        self._held: dict[_Branch, _Entry] = {}
        self._asked = LruCache[_Branch, int](_COUNTED_BRANCHES)
        self._loading: _Loading | None = None

    def in_store(self, snapshot: Snapshot) -> Graph:
        return Graph(snapshot, self._store, self._texts)

    def _find(self, snapshot: Snapshot) -> Graph:
        entry = self._held.get(_branch(snapshot.scope))
        if entry and _is_same(entry.graph.snapshot, snapshot):
            entry.used = time.monotonic()
            return entry.graph
        if self._loading and _is_same(self._loading.graph.snapshot, snapshot):
            return self._loading.graph
        return self.in_store(snapshot)

    async def open(self, snapshot: Snapshot, *, is_costly: bool = False) -> Graph:
        """A query that `is_costly` is reason enough to load, and waits a moment for an update."""
        graph, branch = self._find(snapshot), _branch(snapshot.scope)
        if graph.store is not self._store or _size(snapshot) >= self._most_bytes:
            return graph
        entry = self._held.get(branch)
        if entry and _is_older(snapshot, entry.graph.snapshot):
            return graph
        weight = QUERIES if is_costly or entry else 1
        asked = self._asked.put(branch, (self._asked.get(branch) or 0) + weight)
        if asked >= QUERIES and not self._loading and self._make_room(branch, _size(snapshot)):
            self._start(snapshot)
        if is_costly and entry and self._loading and _branch(self._loading.graph.scope) == branch:
            await self.loaded(_UPDATE_SECONDS)
        return self._find(snapshot)

    async def loaded(self, seconds: float | None = None) -> None:
        """Wait for the snapshot that is being loaded, if any."""
        if self._loading:
            await asyncio.wait([self._loading.task], timeout=seconds)

    async def forget(self, scope: Scope | None = None, branch: str | None = None) -> None:
        """One branch, one repository, or all."""
        named: tuple[str, ...] = (scope.tenant, scope.repository) if scope else ()
        named += () if branch is None else (branch,)
        if self._loading and _branch(self._loading.graph.scope)[: len(named)] == named:
            self._loading.task.cancel()
            await self.loaded()
        self._held = {b: entry for b, entry in self._held.items() if b[: len(named)] != named}

    def _start(self, snapshot: Snapshot) -> None:
        from rootward_graph.memory.graphs import LoadingGraph

        def ended(_: object) -> None:
            self._loading = None
            self._asked.put(_branch(snapshot.scope), 0)
            if not graph.words.done():
                graph.words.set_result(None)

        graph = LoadingGraph(snapshot, self._store, self._texts, asyncio.Future())
        # It belongs to no request, and so to no request's trace.
        task = asyncio.create_task(self._load(graph), context=contextvars.Context())
        task.add_done_callback(ended)
        self._loading = _Loading(graph, task)

    def _make_room(self, branch: _Branch, size: int) -> bool:
        others = sorted((e.used, b) for b, e in self._held.items() if b != branch)
        over = size + sum(self._held[b].size for _, b in others) - self._most_bytes
        leaving = []
        for used, other in others:
            if over > 0 and used < time.monotonic() - IDLE_SECONDS:
                leaving.append(other)
                over -= self._held[other].size
        for other in leaving if over <= 0 else [branch]:
            self._held.pop(other, None)
        return over <= 0

    async def _load(self, graph: LoadingGraph) -> None:
        from rootward_graph.memory.loading import load

        branch = _branch(graph.scope)
        related = (entry for other, entry in self._held.items() if other[:2] == branch[:2])
        entry = self._held.get(branch) or next(related, None)
        try:
            base, most = entry.graph if entry else None, self._most_bytes // _WORDS_SHARE
            changed = await self._changed(graph.scope, base.snapshot) if base else None
            held = await load(graph, base, changed, most)
            # A snapshot that was collected meanwhile has been read only in part.
            if await self._is_kept(graph.snapshot):
                self._held[branch] = _Entry(held, time.monotonic())
                if entry is None:
                    size = self._held[branch].size >> 20
                    _log.info("%s is held in about %d MB of memory", graph.scope.repository, size)
        except RootwardError as error:
            self._held.pop(branch, None)
            _log.info("%s stays in the store: %s", graph.scope.repository, error)

    async def _changed(self, scope: Scope, since: Snapshot) -> list[str] | None:
        """`None` where the store can't tell."""
        if since.scope.line != scope.line or since.scope.snapshot >= scope.snapshot:
            return None
        paths = await self._store.changed(scope, since.scope.snapshot)
        return paths if await self._is_kept(since) else None

    async def _is_kept(self, snapshot: Snapshot) -> bool:
        now = await self._store.snapshot(snapshot.scope)
        return now is not None and _is_same(now, snapshot)


def _branch(scope: Scope) -> _Branch:
    return scope.tenant, scope.repository, scope.line


def _is_same(snapshot: Snapshot, other: Snapshot) -> bool:
    """By its time too, since a rebuilt index uses numbers again."""
    return snapshot.created == other.created and snapshot.scope == other.scope


def _is_older(snapshot: Snapshot, other: Snapshot) -> bool:
    return snapshot.created.ToNanoseconds() < other.created.ToNanoseconds()


def _size(snapshot: Snapshot) -> int:
    return snapshot.symbols * _SYMBOL_BYTES + snapshot.edges * _EDGE_BYTES

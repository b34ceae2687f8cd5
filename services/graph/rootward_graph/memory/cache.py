"""Chooses which snapshots are kept in memory, and loads them while the store answers."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rootward.errors import RootwardError
from rootward.lru import LruCache
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_graph.queries.graph import Graph
from rootward_graph.stores import GraphStore
from rootward_graph.stores.texts import Texts

if TYPE_CHECKING:
    from rootward_graph.memory.loading import HeldGraph

QUERIES = 20
"""How many queries of a branch the store answers before the branch is worth loading."""
IDLE_SECONDS = 300
"""A snapshot gives way only after this long unused, so that two never keep evicting each other."""
_UPDATE_SECONDS = 1
_COUNTED_BRANCHES = 1000
_SYMBOL_BYTES, _EDGE_BYTES = 850, 100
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


class Memory:
    """Holds the newest snapshot that was asked for of each busy branch, in about `most_bytes`."""

    def __init__(self, store: GraphStore, texts: Texts, most_bytes: int) -> None:
        self._store = store
        self._texts = texts
        self._most_bytes = most_bytes
        self._held: dict[_Branch, _Entry] = {}
        self._asked = LruCache[_Branch, int](_COUNTED_BRANCHES)
        self._loading: tuple[_Branch, asyncio.Task[None]] | None = None

    def in_store(self, snapshot: Snapshot) -> Graph:
        return Graph(snapshot, self._store, self._texts)

    def _find(self, snapshot: Snapshot) -> Graph:
        entry = self._held.get(_branch(snapshot.scope))
        if entry is None or entry.graph.snapshot.created != snapshot.created:
            return self.in_store(snapshot)
        entry.used = time.monotonic()
        return entry.graph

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
            # It belongs to no request, and so to no request's trace.
            task = asyncio.create_task(self._load(graph), context=contextvars.Context())
            self._loading = branch, task
        if is_costly and entry and self._loading and self._loading[0] == branch:
            await self.loaded(_UPDATE_SECONDS)
            return self._find(snapshot)
        return graph

    async def loaded(self, seconds: float | None = None) -> None:
        """Wait for the snapshot that is being loaded, if any."""
        if self._loading:
            await asyncio.wait([self._loading[1]], timeout=seconds)

    async def forget(self, scope: Scope | None = None, branch: str | None = None) -> None:
        """One branch, one repository, or all."""
        named: tuple[str, ...] = (scope.tenant, scope.repository) if scope else ()
        named += () if branch is None else (branch,)
        if self._loading and self._loading[0][: len(named)] == named:
            (_, task), self._loading = self._loading, None
            task.cancel()
            await asyncio.wait([task])
        self._held = {b: entry for b, entry in self._held.items() if b[: len(named)] != named}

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

    async def _load(self, graph: Graph) -> None:
        from rootward_graph.memory.loading import load

        branch = _branch(graph.scope)
        related = (entry for other, entry in self._held.items() if other[:2] == branch[:2])
        base = self._held.get(branch) or next(related, None)
        try:
            held = await load(graph, base and base.graph, self._most_bytes // _WORDS_SHARE)
            # A snapshot that was collected meanwhile has been read only in part.
            now = await self._store.snapshot(graph.scope)
            if now and now.created == graph.snapshot.created:
                self._held[branch] = _Entry(held, time.monotonic())
        except RootwardError as error:
            self._held.pop(branch, None)
            _log.info("%s stays in the store: %s", graph.scope.repository, error)
        finally:
            self._asked.put(branch, 0)
            if self._loading and self._loading[1] is asyncio.current_task():
                self._loading = None


def _branch(scope: Scope) -> _Branch:
    return scope.tenant, scope.repository, scope.line


def _is_older(snapshot: Snapshot, other: Snapshot) -> bool:
    return snapshot.created.ToNanoseconds() < other.created.ToNanoseconds()


def _size(snapshot: Snapshot) -> int:
    return snapshot.symbols * _SYMBOL_BYTES + snapshot.edges * _EDGE_BYTES

"""One snapshot's units, symbols and edges, which answer as the store does."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import TypeVar

from rootward.v1.common_pb2 import (
    CONFIDENCE_GUESS,
    EDGE_KIND_CONTAINS,
    EDGE_KIND_FLOWS,
    EDGE_KIND_OVERRIDES,
    Scope,
    Symbol,
)
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, Direction
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, Link, StoredUnit, SymbolFilter

T = TypeVar("T")
Groups = dict[str, tuple[T, ...]]


# Most walks want none or only these, and so need not pass over the others.
_APART: Mapping[int, int] = {EDGE_KIND_OVERRIDES: 1, EDGE_KIND_CONTAINS: 2, EDGE_KIND_FLOWS: 2}
_PARTS = range(3)


@dataclass(frozen=True)
class _Edges:
    """By the id at one of their ends."""

    end: str
    parts: Sequence[Groups[Link]] = tuple({} for _ in _PARTS)

    def at(self, ids: Collection[str], kinds: Collection[int] = ()) -> list[Link]:
        parts = {_APART.get(kind, 0) for kind in kinds} or _PARTS
        found = chain.from_iterable(members(self.parts[part], ids) for part in parts)
        return [link for link in found if link.kind in kinds] if kinds else list(found)

    def changed(self, removed: Sequence[Link], added: Sequence[Link]) -> "_Edges":
        def among(links: Sequence[Link], part: int) -> list[Link]:
            return [link for link in links if _APART.get(link.kind, 0) == part]

        end = attrgetter(self.end)
        parts = [_regrouped(self.parts[n], end, among(removed, n), among(added, n)) for n in _PARTS]
        return _Edges(self.end, parts)


@dataclass(frozen=True)
class HeldSnapshot:
    """Implements `GraphReader`. It never changes, and shares what it can with its successor."""

    stored: Mapping[str, StoredUnit] = field(default_factory=dict)
    by_id: dict[str, Node] = field(default_factory=dict)
    by_path: Groups[Node] = field(default_factory=dict)
    _by_name: Groups[Node] = field(default_factory=dict)
    _by_source: _Edges = field(default_factory=lambda: _Edges("source"))
    _by_target: _Edges = field(default_factory=lambda: _Edges("target"))

    def changed(
        self,
        stored: Mapping[str, StoredUnit],
        dropped: Iterable[str],
        nodes: Sequence[Node],
        links: Sequence[Link],
    ) -> "HeldSnapshot":
        """Without what the `dropped` paths had, and with the rest."""
        old_nodes = members(self.by_path, dropped)
        old_links = self._by_source.at([node.id for node in old_nodes])
        by_id = self.by_id.copy()
        for node in old_nodes:
            del by_id[node.id]
        by_id.update((node.id, node) for node in nodes)
        return HeldSnapshot(
            stored,
            by_id,
            _regrouped(self.by_path, attrgetter("path"), old_nodes, nodes),
            _regrouped(self._by_name, attrgetter("name"), old_nodes, nodes),
            self._by_source.changed(old_links, links),
            self._by_target.changed(old_links, links),
        )

    async def units(self, scope: Scope, paths: Sequence[str] = ()) -> list[StoredUnit]:
        return [self.stored[path] for path in set(paths) or self.stored if path in self.stored]

    async def names(self, scope: Scope) -> list[str]:
        return list(self._by_name)

    async def symbols(self, scope: Scope, wanted: SymbolFilter) -> list[Symbol]:
        names, paths, kinds = set(wanted.names), set(wanted.paths), set(wanted.kinds)
        if wanted.ids:
            nodes = list(filter(None, map(self.by_id.get, set(wanted.ids))))
        elif names:
            nodes = members(self._by_name, names)
        else:
            nodes = members(self.by_path, paths or self.by_path)
        return [
            node.symbol()
            for node in nodes
            if (not names or node.name in names) and (not paths or node.path in paths)
            if (not kinds or node.kind in kinds) and not (wanted.exclude_tests and node.is_test)
        ]

    async def links(
        self,
        scope: Scope,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> list[Link]:
        kinds = set(follow.kinds)
        if sources:
            found, ends = self._by_source.at(set(sources), kinds), set(targets)
            found = [link for link in found if link.target in ends] if ends else found
        elif targets:
            found = self._by_target.at(set(targets), kinds)
        else:
            found = self._by_source.at([n.id for n in members(self.by_path, set(paths))], kinds)
        return found if follow.guesses else [k for k in found if k.confidence != CONFIDENCE_GUESS]

    async def step(
        self,
        scope: Scope,
        frontier: Sequence[str],
        direction: Direction.ValueType,
        follow: Follow,
        limit: int,
    ) -> list[str]:
        ends = set[str]()
        if direction != DIRECTION_IN:
            ends |= {link.target for link in await self.links(scope, follow, sources=frontier)}
        if direction != DIRECTION_OUT:
            ends |= {link.source for link in await self.links(scope, follow, targets=frontier)}
        ranked = [(node.is_test, node.id) for node in map(self.by_id.get, ends) if node]
        return [found for _, found in heapq.nsmallest(limit, ranked)]


def members(groups: Groups[T], keys: Iterable[str]) -> list[T]:
    return list(chain.from_iterable(filter(None, map(groups.get, keys))))


def _regrouped(
    groups: Groups[T], key: Callable[[T], str], removed: Sequence[T], added: Iterable[T]
) -> Groups[T]:
    """A copy, in which only the groups that differ are new."""
    gone, changed = set(map(id, removed)), defaultdict[str, list[T]](list)
    for item in added:
        changed[key(item)].append(item)
    groups = groups.copy() if gone or changed else groups
    for name in {*changed, *map(key, removed)}:
        kept = [item for item in groups.pop(name, ()) if id(item) not in gone]
        if group := (*kept, *changed.get(name, ())):
            groups[name] = group
    return groups

"""One snapshot's units, symbols and edges, which answer as the store does."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import attrgetter
from typing import TypeVar

from rootward.v1.common_pb2 import CONFIDENCE_GUESS, Scope, Symbol
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, Direction
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, Link, StoredUnit, SymbolFilter

T = TypeVar("T")
Groups = dict[str, tuple[T, ...]]


@dataclass(frozen=True)
class HeldSnapshot:
    """Implements `GraphReader`. It never changes, and shares what it can with its successor."""

    stored: Mapping[str, StoredUnit] = field(default_factory=dict)
    by_id: dict[str, Node] = field(default_factory=dict)
    by_path: Groups[Node] = field(default_factory=dict)
    _by_name: Groups[Node] = field(default_factory=dict)
    _by_source: Groups[Link] = field(default_factory=dict)
    _by_target: Groups[Link] = field(default_factory=dict)

    def changed(
        self,
        stored: Mapping[str, StoredUnit],
        dropped: Iterable[str],
        nodes: Sequence[Node],
        links: Sequence[Link],
    ) -> "HeldSnapshot":
        """Without what the `dropped` paths had, and with the rest."""
        old_nodes = members(self.by_path, dropped)
        old_links = members(self._by_source, [node.id for node in old_nodes])
        by_id = self.by_id.copy()
        for node in old_nodes:
            del by_id[node.id]
        by_id.update((node.id, node) for node in nodes)
        return HeldSnapshot(
            stored,
            by_id,
            _regrouped(self.by_path, attrgetter("path"), old_nodes, nodes),
            _regrouped(self._by_name, attrgetter("name"), old_nodes, nodes),
            _regrouped(self._by_source, attrgetter("source"), old_links, links),
            _regrouped(self._by_target, attrgetter("target"), old_links, links),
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
        if sources:
            found, ends = members(self._by_source, set(sources)), set(targets)
            found = [link for link in found if link.target in ends] if ends else found
        elif targets:
            found = members(self._by_target, set(targets))
        else:
            found = members(self._by_source, [n.id for n in members(self.by_path, set(paths))])
        if kinds := set(follow.kinds):
            found = [link for link in found if link.kind in kinds]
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
    return list(chain.from_iterable(map(groups.get, keys, repeat(()))))


def _regrouped(
    groups: Groups[T], key: Callable[[T], str], removed: Sequence[T], added: Iterable[T]
) -> Groups[T]:
    """A copy, in which only the groups that differ are new."""
    gone, changed = set(map(id, removed)), defaultdict[str, list[T]](list)
    for item in added:
        changed[key(item)].append(item)
    groups = groups.copy()
    for name in {*changed, *map(key, removed)}:
        kept = [item for item in groups.pop(name, ()) if id(item) not in gone]
        if group := (*kept, *changed.get(name, ())):
            groups[name] = group
    return groups

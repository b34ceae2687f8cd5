"""Reads a snapshot into memory: all of it, or only the units in which it differs from another."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from rootward.credential_files import is_credential_file
from rootward_graph.memory.snapshot import HeldSnapshot, members
from rootward_graph.memory.words import Hashes, WordIndex, words_of
from rootward_graph.queries.blind_spots import is_prose
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, Link, SymbolFilter

_UNITS_AT_ONCE = 25
_PAUSE_SECONDS = 0.005
"""Between pages, in which queries have the event loop to themselves."""
_BYTES_A_WORD = 12


@dataclass(frozen=True)
class HeldGraph(Graph):
    held: HeldSnapshot = field(default_factory=HeldSnapshot)
    """Also its `store`, unless observed calls are laid over that."""
    words: WordIndex | None = field(default_factory=WordIndex)
    """`None` if it would be too large."""

    async def nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        return {node.id: node for node in map(self.held.by_id.get, ids) if node}

    async def nodes_in(self, paths: Sequence[str]) -> list[Node]:
        return members(self.held.by_path, [p for p in paths if not is_credential_file(p)])

    def files_with(self, name: str) -> Collection[str] | None:
        return self.words and self.words.files_with(name)


async def load(graph: Graph, base: HeldGraph | None, most_word_bytes: int) -> HeldGraph:
    base = base or HeldGraph(graph.snapshot, graph.store, graph.texts)
    before = base.held.stored
    stored = {unit.path: unit for unit in await graph.store.units(graph.scope)}
    read = [path for path, unit in stored.items() if unit != before.get(path) or not unit.digest]
    dropped = (before.keys() - stored.keys()).union(read)
    nodes, links = await _read(graph, read)
    held = await asyncio.to_thread(base.held.changed, stored, dropped, nodes, links)
    words = base.words and await _words(graph, base.words, dropped, read, most_word_bytes)
    return HeldGraph(graph.snapshot, held, graph.texts, held, words)


async def _read(graph: Graph, paths: Sequence[str]) -> tuple[list[Node], list[Link]]:
    nodes, links = list[Node](), list[Link]()
    # Equal strings and numbers are kept once, which more than halves the size.
    values: dict[Any, Any] = {}
    one = values.setdefault
    for start in range(0, len(paths), _UNITS_AT_ONCE):
        await asyncio.sleep(_PAUSE_SECONDS if start else 0)
        page = paths[start : start + _UNITS_AT_ONCE]
        for node in map(Node.of, await graph.store.symbols(graph.scope, SymbolFilter(paths=page))):
            for name in ("id", "path", "name", "language", "start_line", "outer"):
                value = getattr(node, name)
                setattr(node, name, one(value, value))
            nodes.append(node)
        links += [
            Link(
                one(k.source, k.source),
                one(k.line, k.line),
                k.kind,
                one(k.target, k.target),
                k.confidence,
                one(k.flows, k.flows),
            )
            for k in await graph.store.links(graph.scope, Follow(guesses=True), paths=page)
        ]
    return nodes, links


async def _words(
    graph: Graph, base: WordIndex, dropped: Collection[str], paths: Sequence[str], most_bytes: int
) -> WordIndex | None:
    added, size = dict[str, Hashes](), base.size
    async for path, text in graph.scan_texts(path for path in paths if not is_prose(path)):
        added[path] = words_of(text)
        if (size := size + len(added[path]) * _BYTES_A_WORD) > most_bytes:
            return None
        await asyncio.sleep(0 if len(added) % _UNITS_AT_ONCE else _PAUSE_SECONDS)
    return await asyncio.to_thread(base.changed, dropped, added)

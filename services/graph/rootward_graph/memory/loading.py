"""Reads a snapshot into memory: all of it, or only the units in which it differs from another."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

from rootward_graph.memory.graphs import HeldGraph, LoadingGraph
from rootward_graph.memory.snapshot import HeldSnapshot
from rootward_graph.memory.words import Hashes, WordIndex, words_of
from rootward_graph.queries.blind_spots import is_prose
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, Link, SymbolFilter

_UNITS_AT_ONCE = 25
_PAUSE_SECONDS = 0.005
"""Between pages, in which queries have the event loop to themselves."""
_BYTES_A_WORD = 12


async def load(
    graph: LoadingGraph, base: HeldGraph | None, changed: Sequence[str] | None, word_bytes: int
) -> HeldGraph:
    """Unless the paths that `changed` since `base` are known, every unit is compared."""
    held, words = (base.held, base.words) if base else (HeldSnapshot(), WordIndex())
    before = held.stored
    units = [] if changed == [] else await graph.store.units(graph.scope, changed or ())
    read = [unit for unit in units if unit != before.get(unit.path) or not unit.digest]
    dropped = set(before if changed is None else changed) - {unit.path for unit in units}
    dropped.update(paths := [unit.path for unit in read])
    stored = {path: unit for path, unit in before.items() if path not in dropped}
    stored |= {unit.path: unit for unit in read}
    words = words and await _words(graph, words, dropped, paths, word_bytes)
    graph.words.set_result(words)
    nodes, links = await _read(graph, paths)
    held = await asyncio.to_thread(held.changed, stored, dropped, nodes, links)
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
        if not len(added) % _UNITS_AT_ONCE:
            await asyncio.sleep(0)
    return await asyncio.to_thread(base.changed, dropped, added)

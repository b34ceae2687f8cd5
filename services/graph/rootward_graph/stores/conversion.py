"""Converts units and edges between the API's form and the stores'."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from msgspec.structs import astuple

from rootward.v1.common_pb2 import (
    CONFIDENCE_EXACT,
    EDGE_KIND_CONTAINS,
    EDGE_KIND_FLOWS,
    SYMBOL_KIND_FILE,
    Edge,
    Unit,
)
from rootward_graph.stores import Link, Links, UnitPart


def part_of(unit: Unit) -> UnitPart:
    """Spell out the `contains` edges, and merge edges that differ only in flows or confidence."""
    symbols, edges = list(unit.symbols), list(unit.edges)
    ids, parents = [s.id for s in symbols], [s.parent for s in symbols]
    kinds: list[int] = [edge.kind for edge in edges]
    members = len(parents) - parents.count("")
    flows = [
        Edge(flows=edge.flows).SerializeToString() if kind == EDGE_KIND_FLOWS else b""
        for edge, kind in zip(edges, kinds, strict=True)
    ]
    links = Links(
        [*filter(None, parents), *[edge.source for edge in edges]],
        [s.start_line for s in compress(symbols, parents)] + [edge.line for edge in edges],
        [EDGE_KIND_CONTAINS] * members + kinds,
        [*compress(ids, parents), *[edge.target for edge in edges]],
        [CONFIDENCE_EXACT] * members + [edge.confidence for edge in edges],
        [b""] * members + flows,
    )
    if len(set(zip(*links[:4], strict=True))) < len(links.sources):
        links = _merged(links)
    language = next((s.language for s in symbols if s.kind == SYMBOL_KIND_FILE), None)
    return UnitPart(
        unit.path, unit.digest, unit.content_hash, language, unit.continued, symbols, ids, links
    )


def links_of(rows: Iterable[Sequence[Any]]) -> Links:
    """From the fields of each `Link`."""
    return Links(*zip(*rows, strict=True))


def _merged(links: Links) -> Links:
    rows: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    for row in zip(*links, strict=True):
        known = rows.setdefault(ends := row[:4], row)
        if known is not row:
            # Serialised messages merge when they are joined.
            flows = known[5] if row[5] == known[5] else known[5] + row[5]
            rows[ends] = *ends, min(row[4], known[4]), flows
    return links_of(rows.values())


def edge_of(link: Link) -> Edge:
    fields: tuple[Any, ...] = astuple(link)
    source, line, kind, target, confidence, flows = fields
    edge = Edge(kind=kind, source=source, target=target, line=line, confidence=confidence)
    if flows:
        edge.MergeFromString(flows)
    return edge

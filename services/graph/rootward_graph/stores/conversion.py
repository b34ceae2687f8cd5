"""Converts units and edges between the API's form and the stores'."""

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
from rootward_graph.stores import Link, UnitPart


def part_of(unit: Unit) -> UnitPart:
    """Spell out the `contains` edges, and merge edges that differ only in flows or confidence."""
    symbols = list(unit.symbols)
    links: dict[tuple[str, int, int, str], tuple[int, bytes]] = {
        (parent, symbol.start_line, EDGE_KIND_CONTAINS, symbol.id): (CONFIDENCE_EXACT, b"")
        for symbol in symbols
        if (parent := symbol.parent)
    }
    for edge in unit.edges:
        kind = edge.kind
        ends = edge.source, edge.line, kind, edge.target
        confidence: int = edge.confidence
        flows = Edge(flows=edge.flows).SerializeToString() if kind == EDGE_KIND_FLOWS else b""
        if known := links.get(ends):
            # Serialised messages merge when they are joined.
            confidence = min(confidence, known[0])
            flows = known[1] if flows == known[1] else known[1] + flows
        links[ends] = confidence, flows
    language = next((s.language for s in symbols if s.kind == SYMBOL_KIND_FILE), None)
    return UnitPart(
        unit.path, unit.digest, unit.content_hash, language, unit.continued, symbols, links
    )


def edge_of(link: Link) -> Edge:
    fields: tuple[Any, ...] = astuple(link)
    source, line, kind, target, confidence, flows = fields
    edge = Edge(kind=kind, source=source, target=target, line=line, confidence=confidence)
    if flows:
        edge.MergeFromString(flows)
    return edge

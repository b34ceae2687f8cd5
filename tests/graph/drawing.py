"""Graphs written as text, and published without the parser."""

import hashlib
import re

from rootward.enums import value_of
from rootward.v1 import graph_pb2 as api
from rootward.v1.common_pb2 import Confidence, Edge, EdgeKind, Symbol, SymbolKind, Unit


def edge(source, kind, target, line=1, confidence="exact", flows=()):
    return Edge(
        source=source,
        kind=value_of(EdgeKind, kind),
        target=target,
        line=line,
        confidence=value_of(Confidence, confidence),
        flows=flows,
    )


def unit(path, definitions=(), edges=(), text="pass\n"):
    """A definition is `name`, or `kind name first-last` with either end left out."""
    shared = {"path": path, "is_test": path.startswith("tests/"), "language": "python"}
    file = Symbol(id=path, name=path.rpartition("/")[2], kind="SYMBOL_KIND_FILE", **shared)
    file.start_line, file.end_line = 1, text.count("\n")
    symbols = [file]
    for number, definition in enumerate(definitions, 1):
        kind, inner, first, last = re.fullmatch(
            r"(?:([a-z]+) (?!\d))?(.+?)(?: (\d+)-(\d+))?", definition
        ).groups()
        outer, _, name = inner.rpartition(".")
        symbols.append(
            Symbol(
                id=f"{path}::{inner}",
                name=re.split("[(#]", name)[0],
                kind=value_of(SymbolKind, kind or "function"),
                parent=f"{path}::{outer}" if outer else path,
                start_line=int(first or number),
                end_line=int(last or number),
                start_column=4 * inner.count("."),
                **shared,
            )
        )
    content_hash = hashlib.sha256(text.encode()).hexdigest()
    made = Unit(path=path, content_hash=content_hash, text=text, symbols=symbols, edges=edges)
    made.digest = hashlib.sha256(made.SerializeToString()).hexdigest()
    return made


def calls(*arrows):
    """Units from arrows such as `a.py::f > b.py::g`, in which `m.py` may be left out."""
    pairs = [[n if "::" in n else f"m.py::{n}" for n in arrow.split(" > ")] for arrow in arrows]
    files = {}
    for name in dict.fromkeys(name for pair in pairs for name in pair):
        path, _, inner = name.partition("::")
        files.setdefault(path, []).append(inner)
    return [
        unit(path, names, [edge(a, "calls", b) for a, b in pairs if a.startswith(f"{path}::")])
        for path, names in files.items()
    ]


async def begin(graph, scope, base=None):
    draft = await graph.begin_snapshot(api.BeginSnapshotRequest(scope=scope, base=base))
    return {"scope": draft.scope, "draft": draft.draft}


async def publish(graph, scope, units=(), removed=(), base=None):
    draft = await begin(graph, scope, base)
    await graph.write_units(api.WriteUnitsRequest(**draft, units=units, removed=removed))
    return (await graph.publish_snapshot(api.PublishSnapshotRequest(**draft))).snapshot


async def symbols(graph, scope, **filters):
    request = api.ListSymbolsRequest(scope=scope, **filters)
    return [s.id async for batch in graph.list_symbols(request) for s in batch.symbols]


async def edges(graph, scope, **filters):
    request = api.ListEdgesRequest(scope=scope, **filters)
    return [e async for batch in graph.list_edges(request) for e in batch.edges]

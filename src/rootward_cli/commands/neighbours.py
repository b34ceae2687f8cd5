"""`callers`, `callees` and `neighbours`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click

from rootward.v1.common_pb2 import EDGE_KIND_CALLS, EDGE_KIND_INSTANTIATES, Edge
from rootward.v1.graph_pb2 import (
    DIRECTION_IN,
    DIRECTION_OUT,
    GetNeighboursRequest,
    GetNeighboursResponse,
    ListEdgesRequest,
)
from rootward_cli import options
from rootward_cli.decorators import command
from rootward_cli.inputs import in_snapshot
from rootward_cli.output import note
from rootward_cli.output.graph import (
    bold,
    columns,
    print_lines,
    print_notes,
    relation,
    sites,
    styled_id,
)
from rootward_cli.output.mermaid import print_symbols
from rootward_cli.session import Session


@command()
@click.argument("symbol")
@options.guesses
@options.limit(1000)
@options.mermaid
async def callers(session: Session, **given: Any) -> None:
    """List what calls a function, or instantiates a class."""
    kinds = [EDGE_KIND_CALLS, EDGE_KIND_INSTANTIATES]
    await _list(session, "No callers were found.", direction=DIRECTION_IN, kinds=kinds, **given)


@command()
@click.argument("symbol")
@options.guesses
@options.limit(1000)
@options.mermaid
async def callees(session: Session, **given: Any) -> None:
    """List what a function calls."""
    empty = "It calls nothing in this repository."
    await _list(session, empty, direction=DIRECTION_OUT, kinds=[EDGE_KIND_CALLS], **given)


@command()
@click.argument("symbol")
@options.kinds("Only edges of this kind.")
@options.direction
@options.guesses
@options.limit(200)
@options.mermaid
async def neighbours(session: Session, **given: Any) -> None:
    """List everything one edge away from a symbol."""
    await _list(session, "It has no such edges.", **given)


async def _list(
    session: Session, empty: str, *, symbol: str, guesses: bool, mermaid: bool, **fields: Any
) -> None:
    options.check_format(session, mermaid)
    scope, (name,) = await in_snapshot(session, symbol)
    request = GetNeighboursRequest(scope=scope, symbol=name, include_guesses=guesses, **fields)
    found = await session.services.graph.get_neighbours(request)
    if session.as_json:
        session.print_result(found)
        return
    if mermaid:
        print_symbols([found.symbol, *found.symbols], found.edges)
    else:
        print_lines([styled_id(found.symbol.id), *_groups(found, request.direction)])
    if not found.symbols:
        request.symbol, request.include_guesses = found.symbol.id, True
        guessed = await _count(session, request)
        note(f"{empty} --guesses shows {guessed:,} that match by name." if guessed else empty)
    print_notes(found.notes)


async def _count(session: Session, request: GetNeighboursRequest) -> int:
    graph = session.services.graph
    if request.direction != DIRECTION_IN:
        return (await graph.get_neighbours(request)).total
    # Asking for callers again would search every file for the name again.
    asked = ListEdgesRequest(
        scope=request.scope, targets=[request.symbol], kinds=request.kinds, include_guesses=True
    )
    return len({edge.source async for batch in graph.list_edges(asked) for edge in batch.edges})


def _groups(found: GetNeighboursResponse, direction: int) -> Iterator[str]:
    """A heading for each relation, with the neighbours in tests after all the others."""
    between: dict[str, list[Edge]] = defaultdict(list)
    for edge in found.edges:
        between[edge.target if edge.source == found.symbol.id else edge.source].append(edge)
    groups: dict[tuple[bool, bool, int], dict[str, list[Edge]]] = defaultdict(dict)
    for neighbour in found.symbols:
        for edge in between[neighbour.id]:
            inward = direction == DIRECTION_IN or edge.source != found.symbol.id
            apart = neighbour.is_test and not found.symbol.is_test
            groups[apart, inward, edge.kind].setdefault(neighbour.id, []).append(edge)
    for (apart, inward, kind), members in sorted(groups.items()):
        yield ""
        yield bold(f"{relation(kind, not inward)}{' tests' * apart} ({len(members):,})")
        # What a symbol uses reads best in the order of its code.
        order = members if inward else sorted(members, key=lambda far: members[far][0].line)
        yield from ("  " + columns(styled_id(far), sites(members[far])) for far in order)

"""What a change can affect."""

from collections.abc import Awaitable, Callable, Sequence

from rootward.text import counted
from rootward.v1.common_pb2 import CONFIDENCE_GUESS, Symbol
from rootward.v1.graph_pb2 import GetImpactRequest, GetImpactResponse, Reached
from rootward_graph.queries import blind_spots
from rootward_graph.queries.cache import ResultCache
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.kinds import TRIGGERS
from rootward_graph.queries.limits import DEFAULT_LIMIT, MAX_SYMBOLS, fit_in_reply
from rootward_graph.queries.reach import Reach, Step

DEFAULT_TESTS = 2000
"""Tests are listed in order to be run, so more of them are of use than of callers."""
RefineTests = Callable[[list[Symbol], list[Reached]], Awaitable[tuple[list[Reached], list[str]]]]
"""From the changed symbols and the tests that the code links to them, to better ones and notes."""


async def impact(
    graph: Graph,
    cache: ResultCache,
    named: Sequence[Symbol],
    edited: Sequence[Symbol],
    request: GetImpactRequest,
    refine: RefineTests | None,
) -> GetImpactResponse:
    """A symbol that is `named` changes with all its members, and one that is `edited` alone."""
    depth, limit, offset = request.depth, request.limit, request.offset
    changed = {symbol.id: symbol for symbol in (*named, *edited)}
    members = await graph.by_id(await graph.members(named))
    starts = changed | {name: members[name] for name in sorted(members)}
    reach = Reach(graph, list(starts.values()), depth)
    await reach.spread(changed.values())
    source = [step for step in reach.reached.values() if not step.node.is_test]
    callers = [step for step in source if step.depth and step.node.kind not in TRIGGERS]
    endpoints = [step for step in source if step.node.kind in TRIGGERS]
    known = set(reach.reached)
    # A test too many costs seconds, and one too few a regression, so only tests follow guesses.
    await reach.spread_guesses()
    linked, of_recording = list(reach.tests.values()), list[str]()
    page = slice(offset, offset + (limit or DEFAULT_TESTS))
    confidences: list[int]
    if refine:
        refined, of_recording = await refine(list(starts.values()), [s.message() for s in linked])
        tests, confidences = refined[page], [step.via.confidence for step in refined]
    else:
        tests = [step.message() for step in linked[page]]
        confidences = [step.via.confidence if step.via else 0 for step in linked]

    most = limit or DEFAULT_LIMIT
    response = GetImpactResponse(
        changed=fit_in_reply(changed.values(), 0.7),
        callers=fit_in_reply(map(Step.message, callers[offset:][:most]), 0.9),
        endpoints=fit_in_reply(map(Step.message, endpoints[offset:][:most]), 0.7),
        tests=fit_in_reply(tests, 1.3),
        total_callers=len(callers),
        total_endpoints=len(endpoints),
        total_tests=len(confidences),
        deeper=reach.deeper,
    )
    notes = [
        *blind_spots.cut("changed symbols", len(response.changed), len(changed)),
        *blind_spots.cut("callers", offset + len(response.callers), len(callers)),
        *blind_spots.cut("entry points", offset + len(response.endpoints), len(endpoints)),
        *blind_spots.cut("tests", offset + len(response.tests), response.total_tests),
    ]
    if reach.truncated:
        notes.append(f"The search stops at {MAX_SYMBOLS:,} symbols, so there are more of each.")
    response.truncated = bool(notes)
    if reach.deeper:
        notes.append(f"There is more beyond {counted(depth, 'step')}; raise the depth to see it.")
    notes += of_recording
    if guessed := confidences.count(CONFIDENCE_GUESS):
        notes.append(
            f"A guess leads to {guessed:,} of {counted(response.total_tests, 'test')}: a name"
            " alone, or the use of a class whose method has no known caller."
        )
    notes += await blind_spots.of_users(graph, cache, list(changed.values()), known)
    if not response.total_tests and changed:
        notes.append("No test is known to reach it; one that runs it by other means is not seen.")
    response.notes.extend(notes)
    return response

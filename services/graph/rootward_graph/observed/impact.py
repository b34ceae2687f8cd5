"""The tests that a change can affect, by what they were seen to run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rootward.text import counted
from rootward.v1.common_pb2 import (
    CONFIDENCE_GUESS,
    CONFIDENCE_INFERRED,
    CONFIDENCE_OBSERVED,
    EDGE_KIND_CALLS,
    EDGE_KIND_IMPORTS,
    EDGE_KIND_READS,
    Edge,
    Symbol,
)
from rootward.v1.graph_pb2 import DIRECTION_IN, Reached
from rootward_graph.observed.outlines import outlines_of
from rootward_graph.observed.recording import places_in
from rootward_graph.observed.view import View
from rootward_graph.queries.graph import Graph, by_position
from rootward_graph.queries.kinds import CALLABLES, DEPENDS
from rootward_graph.queries.limits import MAX_SYMBOLS
from rootward_graph.stores import Follow

_USES = Follow((*DEPENDS, EDGE_KIND_READS))
_ALWAYS_LISTED = 1
"""A test this near the change names it, so its signature or its decorators may matter."""
_UNLINKED = 2
"""The depth of a test that ran the change by way of calls that are not known."""


async def observed_tests(
    graph: Graph, view: View, changed: Sequence[Symbol], linked: Sequence[Reached]
) -> tuple[list[Reached], list[str]]:
    """Tests that ran the change, then `linked` ones that may yet, then those that load it."""
    ran = await _tests_by_function(graph, view, changed)
    direct = {name: bits & view.all_tests for name, bits in ran.items()}
    # Whatever is no function takes effect as its file loads, as does a function that ran then.
    loading = ran | {s.id: view.ran_in(s.path) for s in changed if s.kind not in CALLABLES}
    symbols = await _TestSymbols.of(graph, view, view.all_tests)

    by_code = {step.symbol.id: step for step in linked}
    steps: dict[str, Reached] = {}
    for test, bits, cause in symbols.among(direct):
        via = Edge(kind=EDGE_KIND_CALLS, source=test.id, target=cause)
        via.confidence = CONFIDENCE_OBSERVED if bits & ~view.lapsed else CONFIDENCE_INFERRED
        depth = by_code[test.id].depth if test.id in by_code else _UNLINKED
        steps[test.id] = Reached(symbol=test, depth=depth, via=via)
    steps = dict(sorted(steps.items(), key=lambda item: item[1].depth))
    notes = [f"By the recording, {counted(len(steps), 'test')} ran this code."]

    # Of code that no test has run, such as a new override, the recording can't say who will.
    is_known = all(symbol.kind in CALLABLES and symbol.id in view.ran for symbol in changed)
    unsure = view.lapsed | view.with_other_data
    cleared = symbols.ids(view.all_tests) - symbols.ids(unsure) if is_known else set()
    kept = [s for s in linked if s.symbol.id not in cleared or s.depth <= _ALWAYS_LISTED]
    for step in (step for step in kept if step.via.confidence != CONFIDENCE_GUESS):
        steps.setdefault(step.symbol.id, step)
    beyond = max((step.depth for step in steps.values()), default=0) + 1
    for test, _, cause in symbols.among({n: view.expanded(bits) for n, bits in loading.items()}):
        via = Edge(kind=EDGE_KIND_IMPORTS, source=test.id, target=cause)
        via.confidence = CONFIDENCE_INFERRED
        steps.setdefault(test.id, Reached(symbol=test, depth=beyond, via=via))
    for step in kept:
        steps.setdefault(step.symbol.id, step)

    if left_out := len(by_code.keys() - steps.keys()):
        notes.append(f"Left out: {counted(left_out, 'test')} that could reach it and did not.")
    if lapsed := view.lapsed.bit_count():
        stale = counted(lapsed, "test")
        notes.append(f"The recording is out of date for {stale}; `rootward record` updates it.")
    if outdated := (view.with_other_data & ~view.lapsed).bit_count():
        notes.append(
            f"Data or templates have changed since {counted(outdated, 'test')} ran, so the "
            "recording rules none of those out; `rootward record --all` renews it."
        )
    return list(steps.values()), notes


async def _tests_by_function(graph: Graph, view: View, changed: Sequence[Symbol]) -> dict[str, int]:
    """For the changed functions, and for those that use what else changed."""
    others = [symbol for symbol in changed if symbol.kind not in CALLABLES]
    wholes = [symbol for symbol in others if symbol.id != symbol.path]
    names = dict.fromkeys([*(symbol.id for symbol in changed), *await graph.members(wholes)])
    frontier = [name for name in names if name not in view.ran] if others else []
    while frontier:
        users = await graph.store.step(graph.scope, frontier, DIRECTION_IN, _USES, MAX_SYMBOLS)
        new = await graph.by_id(user for user in users if user not in names)
        names |= dict.fromkeys(new)
        frontier = [s.id for s in new.values() if s.kind not in CALLABLES and s.id != s.path]
    return {name: view.ran[name] for name in names if "::" in name and name in view.ran}


class _TestSymbols:
    """One symbol stands for all the variants of a test."""

    def __init__(self, symbols: dict[int, Symbol]) -> None:
        self._symbols = symbols

    @classmethod
    async def of(cls, graph: Graph, view: View, bits: int) -> "_TestSymbols":
        tests = view.tests_in(bits)
        outlines = await outlines_of(graph, {test.path for test in tests.values()})
        known = ((at, test) for at, test in tests.items() if test.path in outlines)
        return cls({at: outlines[test.path].test_named(test.name) for at, test in known})

    def ids(self, bits: int) -> set[str]:
        return {self._symbols[at].id for at in places_in(bits) if at in self._symbols}

    def among(self, by_cause: dict[str, int]) -> Iterator[tuple[Symbol, int, str]]:
        """Each symbol once, with its tests and the first cause that it has."""
        done, given = 0, set[str]()
        for cause, bits in by_cause.items():
            grouped: dict[str, int] = defaultdict(int)
            symbols = {}
            for at in places_in(bits & ~done):
                if (symbol := self._symbols.get(at)) and symbol.id not in given:
                    grouped[symbol.id] |= 1 << at
                    symbols[symbol.id] = symbol
            done |= bits
            given.update(symbols)
            for symbol in sorted(symbols.values(), key=by_position):
                yield symbol, grouped[symbol.id], cause

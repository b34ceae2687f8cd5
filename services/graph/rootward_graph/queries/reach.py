"""Spreads a change to all that depends on it, nearest first."""

import asyncio
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from rootward.languages import COMPONENT_LANGUAGES
from rootward.test_files import is_named_like_tests
from rootward.v1.common_pb2 import (
    CONFIDENCE_GUESS,
    CONFIDENCE_INFERRED,
    EDGE_KIND_CALLS,
    EDGE_KIND_CONTAINS,
    EDGE_KIND_IMPORTS,
    EDGE_KIND_OVERRIDES,
    EDGE_KIND_READS,
    EDGE_KIND_REFERENCES,
    EDGE_KIND_WRITES,
    SYMBOL_KIND_CLASS,
    SYMBOL_KIND_DEPENDENCY,
    SYMBOL_KIND_FILE,
    SYMBOL_KIND_PACKAGE,
    SYMBOL_KIND_VARIABLE,
    Symbol,
)
from rootward.v1.graph_pb2 import Reached
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.kinds import CALLABLES, DEPENDS, TRIGGERS
from rootward_graph.queries.limits import MAX_SYMBOLS
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, Link
from rootward_graph.stores.conversion import edge_of

_USES = Follow((*DEPENDS, EDGE_KIND_OVERRIDES, EDGE_KIND_READS), guesses=True)
_OVERRIDES, _CALLS = Follow([EDGE_KIND_OVERRIDES]), Follow([EDGE_KIND_CALLS])
_MODULES = (SYMBOL_KIND_FILE, SYMBOL_KIND_PACKAGE, SYMBOL_KIND_DEPENDENCY)
_CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor", "initialize", "__construct"})


class Step(Struct, gc=False):
    node: Node
    depth: int = 0
    via: Link | None = None

    def message(self) -> Reached:
        reached = Reached(depth=self.depth, via=edge_of(self.via) if self.via else None)
        reached.symbol.MergeFromString(self.node.body)
        return reached


def _link(source: str, kind: int, target: Node, confidence: int) -> Link:
    """A dependency that the stores hold no edge for."""
    return Link(source, target.start_line, kind, target.id, confidence, b"")


class Reach:
    """`spread` follows what is known, and `spread_guesses` then goes on from what is not."""

    def __init__(self, graph: Graph, starts: Sequence[Symbol], depth: int) -> None:
        self._graph = graph
        self._starts = list(map(Node.of, starts))
        self._depth = depth or MAX_SYMBOLS
        self._room = MAX_SYMBOLS
        self._known = {node.id: node for node in self._starts}
        self._chains: dict[str, tuple[Node, ...]] = {"": ()}
        """By id: that symbol, the definitions around it and its file, innermost first."""
        self._cases: dict[str, list[Node]] = {}
        """By path."""
        self._guesses: dict[int, list[Link]] = {}
        self.reached = {node.id: Step(node) for node in self._starts}
        self.tests: dict[str, Step] = {}
        """The tests that can be run. Everything here is in `reached` too."""
        self.truncated = False
        self.deeper = False

    async def spread(self, modules: Iterable[Symbol]) -> None:
        """`modules` count for their importers, and for one step only: in the end nearly every
        file imports every other."""
        imported = [symbol.id for symbol in modules if symbol.kind in _MODULES]
        fields = [node.id for node in self._starts if node.kind == SYMBOL_KIND_VARIABLE]
        first = await self._graph.links(Follow([EDGE_KIND_IMPORTS]), targets=imported)
        first += await self._graph.links(Follow([EDGE_KIND_WRITES]), targets=fields)
        links = await self._dependents(list(self.reached.values()), guessing=False)
        await self._follow({1: first + links}, guessing=False)

    async def spread_guesses(self) -> None:
        await self._follow(self._guesses, guessing=True)

    async def _follow(self, pending: dict[int, list[Link]], *, guessing: bool) -> None:
        """`pending` has the edges to follow back, by the depth of their sources."""
        while pending:
            depth = min(pending)
            via = self._surest(pending.pop(depth))
            if via and depth > self._depth:
                self.deeper |= not guessing
                return
            self.truncated |= len(via) > self._room
            nodes = await self._nodes(sorted(via)[: self._room])
            self._room -= len(nodes)
            steps = [Step(n, depth, via[n.id]) for n in nodes if not n.is_test]
            steps += [Step(n, depth, via[n.id]) for n in nodes if n.is_test]
            for step in steps:
                if guessing and step.via:
                    step.via = replace(step.via, confidence=CONFIDENCE_GUESS)
                self.reached[step.node.id] = step
            if links := steps and await self._dependents(steps, guessing=guessing):
                pending.setdefault(depth + 1, []).extend(links)
            # A graph in memory never waits, and other queries must get their turn.
            await asyncio.sleep(0)

    def _surest(self, links: Iterable[Link]) -> dict[str, Link]:
        """For each source that is not reached yet, the first of its surest edges."""
        reached, via = self.reached, dict[str, Link]()
        for link in links:
            if link.source not in reached:
                best = via.setdefault(link.source, link)
                if best is not link and (link.confidence, link.kind) < (best.confidence, best.kind):
                    via[link.source] = link
        return via

    async def _dependents(self, steps: Sequence[Step], *, guessing: bool) -> list[Link]:
        """The edges that lead to some symbols. Unless `guessing`, guesses are put aside."""
        if not steps:
            return []
        nodes, reached = [step.node for step in steps], self.reached
        uses = await self._graph.unsorted_links(_USES, targets=[node.id for node in nodes])
        used = {k.target for k in uses if k.confidence != CONFIDENCE_GUESS and k.source != k.target}
        links = _in_order([link for link in uses if link.source not in reached])
        methods = [n.id for n in nodes if n.kind in CALLABLES and n.name not in _CONSTRUCTORS]
        bases = await self._bases(methods)
        links += await self._calls_of(dict(bases), used)
        # A library calls what overrides its methods, whoever else does.
        used -= {method for base, method in bases if base.startswith("external:")}
        await self._add_chains(nodes)
        for step in steps:
            node = step.node
            outer = self._chains[node.outer]
            if node.is_test:
                self._list_test(step, outer)
            is_doubtful = node.is_set_up or not (node.id in used or node.kind in TRIGGERS)
            if is_doubtful and not node.is_case:
                links += _holder(step, outer)
        links += await self._cases_within([step for step in steps if step.node.is_test])
        if guessing:
            return links
        guesses = [link for link in links if link.confidence == CONFIDENCE_GUESS]
        self._guesses[steps[0].depth + 1] = guesses
        return [link for link in links if link.confidence != CONFIDENCE_GUESS]

    async def _bases(self, methods: Sequence[str]) -> list[tuple[str, str]]:
        """Each method that one of these overrides, however distantly, with that one."""
        found: dict[tuple[str, str], None] = {}
        origins = dict(zip(methods, methods, strict=True))
        while origins:
            links = await self._graph.links(_OVERRIDES, sources=list(origins))
            level = [pair for k in links if (pair := (k.target, origins[k.source])) not in found]
            found |= dict.fromkeys(level)
            origins = dict(level)
        return list(found)

    async def _calls_of(self, override_of: dict[str, str], used: set[str]) -> list[Link]:
        """A call of a base's method may run the override, which is then `used` too."""
        bases, links = list(override_of), self._graph.unsorted_links
        # The other overrides call the base through `super`, which never leads to this one.
        siblings = {link.source for link in await links(_OVERRIDES, targets=bases)}
        calls = [link for link in await links(_CALLS, targets=bases) if link.source not in siblings]
        used |= {method for k in calls if (method := override_of[k.target]) != k.source}
        return [
            replace(link, target=override_of[link.target], confidence=CONFIDENCE_INFERRED)
            for link in _in_order([link for link in calls if link.source not in self.reached])
        ]

    def _list_test(self, step: Step, outer: Sequence[Node]) -> None:
        """What is defined inside a test stands for that test, since only it can be run."""
        for node in reversed(outer):
            if node.is_case:
                listed = Step(node, step.depth, step.via)
                self.tests.setdefault(node.id, listed)
                self.reached.setdefault(node.id, listed)
                return
        if step.node.is_case:
            self.tests.setdefault(step.node.id, step)

    async def _cases_within(self, steps: Sequence[Step]) -> list[Link]:
        """The code of a file, a class or a `describe` runs for each test in it."""
        wholes = {
            step.node.id: step
            for step in steps
            if step.node.kind in (SYMBOL_KIND_FILE, SYMBOL_KIND_CLASS) or step.node.role == "group"
        }
        paths = sorted({step.node.path for step in wholes.values()})
        await self._add_cases([path for path in paths if path not in self._cases])
        # Where no test is recognised, as in a C program of assertions, the file is the test.
        for path in paths:
            if path in wholes and not self._cases[path] and is_named_like_tests(path):
                self.tests.setdefault(path, wholes[path])
        cases = [case for path in paths for case in self._cases[path]]
        inside = {
            outer: next((whole for whole in self._chains[outer] if whole.id in wholes), None)
            for outer in {case.outer for case in cases}
        }
        return [
            _link(case.id, EDGE_KIND_REFERENCES, whole, CONFIDENCE_INFERRED)
            for case in cases
            if (whole := inside[case.outer]) and case.id not in self.reached
        ]

    async def _add_cases(self, paths: Sequence[str]) -> None:
        self._cases |= {path: [] for path in paths}
        cases = [node for node in await self._graph.nodes_in(paths) if node.is_case]
        for case in cases:
            self._cases[case.path].append(case)
            self._known[case.id] = case
        await self._add_chains(cases)

    async def _add_chains(self, nodes: Collection[Node]) -> None:
        """Of what lies around these."""
        found: list[Node] = []
        while missing := [i for i in {node.outer for node in nodes} if i not in self._chains]:
            self._chains |= dict.fromkeys(missing, ())
            found += (nodes := await self._nodes(missing))
        for node in sorted(found, key=lambda node: len(node.id)):
            self._chains[node.id] = (node, *self._chains[node.outer])

    async def _nodes(self, ids: Sequence[str]) -> list[Node]:
        known = self._known
        known |= await self._graph.nodes([each for each in ids if each not in known])
        return [known[each] for each in ids if each in known]


def _in_order(links: list[Link]) -> list[Link]:
    """Each source's edges by line and target, since stores give them in no order."""
    links.sort(key=lambda link: link.target)
    links.sort(key=lambda link: link.line)
    return links


def _holder(step: Step, outer: Sequence[Node]) -> list[Link]:
    """What nothing is known to use is probably run on behalf of what it is defined in."""
    node = step.node
    if not outer:
        return []
    holder, is_at_top = outer[0], outer[0].kind == SYMBOL_KIND_FILE
    if node.is_test:
        # A runner calls a test, a group of tests or a fixture for its own sake.
        is_group = node.role is not None or (is_at_top and node.kind == SYMBOL_KIND_CLASS)
        is_likely, is_possible = not is_group and not any(each.is_case for each in outer), False
    else:
        runs_members = holder.kind in (*CALLABLES, SYMBOL_KIND_VARIABLE) or (
            is_at_top and holder.language in COMPONENT_LANGUAGES
        )
        # The changed symbol itself may well be dead code, and must not seem to have a caller.
        is_likely = runs_members and step.depth > 0
        is_possible = not is_at_top and node.kind in CALLABLES
    if not (is_likely or is_possible):
        return []
    confidence = CONFIDENCE_INFERRED if is_likely else CONFIDENCE_GUESS
    return [_link(holder.id, EDGE_KIND_CONTAINS, node, confidence)]

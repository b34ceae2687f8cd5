"""The graph's answers as lines for a model: the agent's tools and MCP's both give these."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rootward.enums import word
from rootward.masking import mask
from rootward.services import Services
from rootward.text import clip, counted
from rootward.v1 import common_pb2 as common
from rootward.v1 import graph_pb2 as graph
from rootward.v1 import vector_pb2 as vector
from rootward.v1.coverage_pb2 import Spectrum

MOST_SYMBOLS = 200
_GIST_LENGTH = 110
_RUN_IT = {"calls it", "instantiates it"}
# An outline shows what a symbol contains, and every flow goes along a call.
_UNLISTED = (common.EDGE_KIND_UNSPECIFIED, common.EDGE_KIND_CONTAINS, common.EDGE_KIND_FLOWS)


class Answer(NamedTuple):
    lines: list[str]
    """The most useful first."""
    about: Sequence[common.Symbol] = ()
    is_empty: bool = False
    """Whether the lines list no symbol, and only say so."""


@dataclass(frozen=True)
class Style:
    """All that differs between readers: how a symbol is named, and how much is shown."""

    place: Callable[[common.Symbol], str]
    gutter: str
    """Between a line's number and its code."""
    hits: int
    per_kind: int = MOST_SYMBOLS
    files: int | None = None
    reasons_length: int = 2000
    bullet: str = ""

    def code(self, found: graph.GetSymbolResponse) -> list[str]:
        lines = found.code.replace("\r\n", "\n").removesuffix("\n").split("\n")
        numbered = enumerate(lines, found.symbol.start_line or 1)
        return [self.place(found.symbol), *(f"{n}{self.gutter}{line}" for n, line in numbered)]

    def hit(self, hit: vector.Hit) -> str:
        # A description that no model wrote only repeats the name and the docstring.
        described = hit.meaning.description if hit.meaning.author else ""
        text = described or hit.symbol.docstring.strip().partition("\n")[0] or hit.symbol.signature
        return f"{self.place(hit.symbol)}: {gist(text)}".removesuffix(": ")

    def suspects(self, found: vector.LocateResponse) -> list[str]:
        # Files are ranked on more evidence, and the likeliest may have none of these symbols.
        files = ", ".join(file.path for file in found.files[: self.files])
        lines = [f"Files: {files}"] if files else []
        for hit in found.symbols:
            reasons = clip("; ".join(hit.reasons), self.reasons_length)
            lines.append(f"{self.bullet}{self.place(hit.symbol)}: {reasons}".removesuffix(": "))
        return lines

    def impact(self, found: graph.GetImpactResponse) -> list[str]:
        groups = {"endpoint": found.endpoints, "caller": found.callers, "test": found.tests}
        remote = sum(bool(each.repository) for each in found.callers)
        totals = found.total_endpoints, found.total_callers + remote, found.total_tests
        counts = ", ".join(f"{total} {name}s" for name, total in zip(groups, totals, strict=True))
        nearest = sorted(
            ((each, name) for name, reached in groups.items() for each in reached),
            key=lambda pair: (pair[1] != "endpoint", _is_guess(pair[0]), pair[0].depth),
        )
        rows = (
            (n, f"{self._place_in(each)}: {n}, {each.depth} away{', a guess' * _is_guess(each)}")
            for each, n in nearest
        )
        # The notes come first, since a reader's own limit cuts from the end.
        return [f"Affects {counts}", *found.notes, *self.limited(rows)]

    def _place_in(self, step: graph.Reached) -> str:
        return f"[{step.repository}] " * bool(step.repository) + self.place(step.symbol)

    def limited(self, rows: Iterable[tuple[str, str]]) -> list[str]:
        """The first lines of each kind, so that no kind crowds out another."""
        lines, seen = [], Counter[str]()
        for kind, line in rows:
            seen[kind] += 1
            if seen[kind] <= self.per_kind:
                lines.append(line)
        left_out = seen.total() - len(lines)
        return [*lines, f"and {left_out} more"] if left_out else lines


def _is_guess(step: graph.Reached) -> bool:
    return step.via.confidence == common.CONFIDENCE_GUESS


def gist(text: str) -> str:
    return clip(mask(text), _GIST_LENGTH)


@dataclass(frozen=True)
class GraphAnswers:
    services: Services
    scope: common.Scope
    style: Style
    wait_seconds: int = 0
    """The longest that a search waits for descriptions. Zero means the server's setting."""

    async def symbol(self, name: str) -> Answer:
        found = await self._get(name)
        return Answer(self.style.code(found), [found.symbol])

    async def search(self, query: str, path: str, tests: bool) -> Answer:
        request = vector.SearchRequest(
            scope=self.scope, query=query, path=path, tests=tests, limit=self.style.hits
        )
        request.wait_seconds = self.wait_seconds
        found = await self.services.vector.search(request)
        return Answer([*map(self.style.hit, found.hits), *found.notes])

    async def lines(self, pattern: str, regex: bool, path: str) -> Answer:
        request = graph.FindTextRequest(scope=self.scope, pattern=pattern, regex=regex, path=path)
        found = await self.services.graph.find_text(request)
        title = f"{counted(found.total, 'line')} in {counted(found.files, 'file')}"
        rows = (f"{each.path}:{each.line}: {each.text.strip()}" for each in found.lines)
        return Answer([title, *found.notes, *rows])

    async def similar(self, name: str) -> Answer:
        symbol, limit = (await self._get(name)).symbol, self.style.hits
        request = vector.FindSimilarRequest(scope=self.scope, symbol=symbol.id, limit=limit)
        request.wait_seconds = self.wait_seconds
        found = await self.services.vector.find_similar(request)
        return Answer([*map(self.style.hit, found.hits), *found.notes], [symbol])

    async def locate(self, report: str, spectrum: Spectrum | None = None) -> Answer:
        request = vector.LocateRequest(
            scope=self.scope, report=report, spectrum=spectrum, limit=self.style.hits
        )
        request.wait_seconds = self.wait_seconds
        found = await self.services.vector.locate(request)
        return Answer([*self.style.suspects(found), *found.notes])

    async def impact(self, name: str, diff: str) -> Answer:
        request = graph.GetImpactRequest(scope=self.scope, symbols=filter(None, [name]), diff=diff)
        found = await self.services.graph.get_impact(request)
        is_empty = not (found.callers or found.endpoints or found.tests)
        return Answer(self.style.impact(found), found.changed, is_empty)

    async def neighbours(self, name: str, relation: str) -> Answer:
        """`relation` is `all`, `callers` or `callees`."""
        place = self.style.place
        request = graph.GetNeighboursRequest(scope=self.scope, symbol=name, limit=MOST_SYMBOLS)
        if relation == "all":
            request.kinds.extend(kind for kind in common.EdgeKind.values() if kind not in _UNLISTED)
        else:
            request.kinds.append(common.EDGE_KIND_CALLS)
            if relation == "callers":
                request.kinds.append(common.EDGE_KIND_INSTANTIATES)
            request.direction = graph.DIRECTION_IN if relation == "callers" else graph.DIRECTION_OUT
        found = await self.services.graph.get_neighbours(request)
        relations = {symbol.id: dict[str, set[int]]() for symbol in found.symbols}
        for edge in found.edges:
            verb, outward = word(common.EdgeKind, edge.kind), edge.source == found.symbol.id
            own = relations.get(edge.target if outward else edge.source, {})
            own.setdefault(f"it {verb} this" if outward else f"{verb} it", set()).add(edge.line)
        rows = [
            (",".join(relations[each.id]), f"{place(each)}: {_spelled_out(relations[each.id])}")
            for each in found.symbols
        ]
        # Calls on values of unknown type are noise beside real callers, and a lead without any.
        if relation != "callees" and not any(_RUN_IT & each.keys() for each in relations.values()):
            request.kinds[:] = [common.EDGE_KIND_CALLS]
            request.direction, request.include_guesses = graph.DIRECTION_IN, True
            guessed = (await self.services.graph.get_neighbours(request)).symbols
            rows += (("guess", f"{place(each)}: may call it, by name alone") for each in guessed)
        title = f"{place(found.symbol)} has {found.total} neighbours of that kind"
        return Answer([title, *found.notes, *self.style.limited(rows)], [found.symbol], not rows)

    async def _get(self, name: str) -> graph.GetSymbolResponse:
        request = graph.GetSymbolRequest(scope=self.scope, symbol=name)
        return await self.services.graph.get_symbol(request)


def _spelled_out(relations: dict[str, set[int]]) -> str:
    return ", ".join(
        f"{relation} at line {', '.join(map(str, sorted(lines)[:4]))}"
        for relation, lines in relations.items()
    )

"""A store with the observed calls beside its own edges, so that every traversal follows them."""

from collections.abc import Sequence
from operator import attrgetter

from rootward.v1.common_pb2 import (
    CONFIDENCE_EXACT,
    CONFIDENCE_OBSERVED,
    EDGE_KIND_CALLS,
    Scope,
    Symbol,
)
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, Direction
from rootward_graph.observed.view import View
from rootward_graph.stores import Follow, GraphReader, Link, StoredUnit, SymbolFilter

_place = attrgetter("source", "line", "kind", "target")


class WithObservedCalls:
    """Implements `GraphReader`, for the snapshot of `view`."""

    def __init__(self, store: GraphReader, view: View) -> None:
        self._store = store
        self._from, self._to = view.calls_by_ends

    async def units(self, scope: Scope, paths: Sequence[str] = ()) -> list[StoredUnit]:
        return await self._store.units(scope, paths)

    async def names(self, scope: Scope) -> list[str]:
        return await self._store.names(scope)

    async def symbols(self, scope: Scope, wanted: SymbolFilter) -> list[Symbol]:
        return await self._store.symbols(scope, wanted)

    async def links(
        self,
        scope: Scope,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> list[Link]:
        read = await self._store.links(scope, follow, sources=sources, targets=targets, paths=paths)
        if not _follows_calls(follow):
            return read
        files, ends = set(paths), set(targets)
        starts = set(sources) or {name for name in self._from if name.partition("::")[0] in files}
        if sources or not targets:
            seen = [c for s in starts for c in self._from.get(s, ()) if not ends or c[1] in ends]
        else:
            seen = [call for end in ends for call in self._to.get(end, ())]
        calls = (link for link in read if link.kind == EDGE_KIND_CALLS)
        exact = {
            (link.source, link.target) for link in calls if link.confidence == CONFIDENCE_EXACT
        }
        if not (seen := [call for call in seen if call[:2] not in exact]):
            return read
        callers = await self._store.symbols(scope, SymbolFilter(ids=list({c[0] for c in seen})))
        first_lines = {caller.id: caller.start_line for caller in callers}
        observed = {
            Link(
                caller,
                first_lines[caller] + line,
                EDGE_KIND_CALLS,
                callee,
                CONFIDENCE_OBSERVED,
                b"",
            )
            for caller, callee, line in seen
        }
        # What happened takes the place of what was only inferred or guessed.
        settled = set(map(_place, observed))
        return [*(link for link in read if _place(link) not in settled), *observed]

    async def step(
        self,
        scope: Scope,
        frontier: Sequence[str],
        direction: Direction.ValueType,
        follow: Follow,
        limit: int,
    ) -> list[str]:
        read = await self._store.step(scope, frontier, direction, follow, limit)
        seen = set()
        if _follows_calls(follow) and direction != DIRECTION_IN:
            seen |= {call[1] for name in frontier for call in self._from.get(name, ())}
        if _follows_calls(follow) and direction != DIRECTION_OUT:
            seen |= {call[0] for name in frontier for call in self._to.get(name, ())}
        if seen.issubset(read):
            return read
        symbols = await self._store.symbols(scope, SymbolFilter(ids=list(seen.union(read))))
        return [name for _, name in sorted((s.is_test, s.id) for s in symbols)[:limit]]


def _follows_calls(follow: Follow) -> bool:
    return not follow.kinds or EDGE_KIND_CALLS in follow.kinds

"""One snapshot, as the queries read it: every list in a fixed order, whatever the store."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rootward.credential_files import is_credential_file
from rootward.errors import Reason, RootwardError, not_ready
from rootward.v1.common_pb2 import EDGE_KIND_CONTAINS, Scope, Snapshot, Symbol
from rootward.v1.graph_pb2 import DIRECTION_OUT, Direction
from rootward_graph.queries.kinds import CALLABLES
from rootward_graph.queries.limits import MAX_SYMBOLS
from rootward_graph.queries.nodes import Node
from rootward_graph.stores import Follow, GraphReader, Link, SymbolFilter
from rootward_graph.stores.texts import Texts

_FILES_AT_ONCE = 400


def by_position(symbol: Symbol) -> tuple[str, int, int, int, str]:
    """Sorts by path and line, with a definition before what it contains."""
    return symbol.path, symbol.start_line, symbol.start_column, -symbol.end_line, symbol.id


def source_first(symbol: Symbol) -> tuple[object, ...]:
    return symbol.is_test, *by_position(symbol)


@dataclass(frozen=True)
class Graph:
    """A snapshot of an earlier release may have credential files, which are never served."""

    snapshot: Snapshot
    store: GraphReader
    texts: Texts

    @property
    def scope(self) -> Scope:
        return self.snapshot.scope

    async def symbols(self, wanted: SymbolFilter) -> list[Symbol]:
        found = await self.store.symbols(self.scope, wanted)
        hidden = set(filter(is_credential_file, {symbol.path for symbol in found}))
        return sorted((symbol for symbol in found if symbol.path not in hidden), key=by_position)

    async def by_id(self, ids: Iterable[str]) -> dict[str, Symbol]:
        wanted = SymbolFilter(ids=list(ids))
        return {s.id: s for s in await self.store.symbols(self.scope, wanted)} if wanted.ids else {}

    async def nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        return {name: Node.of(symbol) for name, symbol in (await self.by_id(ids)).items()}

    async def nodes_in(self, paths: Sequence[str]) -> list[Node]:
        return list(map(Node.of, await self.symbols(SymbolFilter(paths=paths)))) if paths else []

    async def files_with(self, names: Sequence[str]) -> set[str] | None:
        """Those, apart from prose, that hold each word of one of the names, if that is known."""
        return None

    async def links(
        self, follow: Follow, *, sources: Sequence[str] = (), targets: Sequence[str] = ()
    ) -> list[Link]:
        return sorted(await self.unsorted_links(follow, sources=sources, targets=targets))

    async def unsorted_links(
        self, follow: Follow, *, sources: Sequence[str] = (), targets: Sequence[str] = ()
    ) -> list[Link]:
        if not sources and not targets:
            return []
        return await self.store.links(self.scope, follow, sources=sources, targets=targets)

    async def members(self, symbols: Iterable[Symbol]) -> list[str]:
        """The ids of all that lies in those of the symbols that are classes, files or packages."""
        wholes = [symbol.id for symbol in symbols if symbol.kind not in CALLABLES]
        levels = self.levels(wholes, DIRECTION_OUT, Follow([EDGE_KIND_CONTAINS]), MAX_SYMBOLS)
        return [member async for level in levels for member in level]

    async def levels(
        self, starts: Iterable[str], direction: Direction.ValueType, follow: Follow, limit: int
    ) -> AsyncIterator[list[str]]:
        """The ids one edge from the starts, then two and so on, each once and `limit` in all."""
        seen = set(starts)
        frontier, most = list(seen), len(seen) + limit
        while frontier and len(seen) < most:
            found = await self.store.step(self.scope, frontier, direction, follow, most)
            frontier = [each for each in found if each not in seen][: most - len(seen)]
            seen.update(frontier)
            if frontier:
                yield frontier

    async def scan_symbols(self, wanted: SymbolFilter) -> AsyncIterator[list[Symbol]]:
        """A few files at a time, so that memory does not grow with the repository."""
        if wanted.ids or wanted.names:
            yield await self.symbols(wanted)
            return
        for paths in _pages(wanted.paths or await self.paths()):
            yield await self.symbols(replace(wanted, paths=paths))

    async def scan_links(
        self,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] | None = None,
    ) -> AsyncIterator[list[Link]]:
        if sources or targets:
            yield await self.links(follow, sources=sources, targets=targets)
            return
        for page in _pages(await self.paths() if paths is None else paths):
            yield sorted(await self.store.links(self.scope, follow, paths=page))

    async def paths(self) -> list[str]:
        units = await self.store.units(self.scope)
        return [unit.path for unit in units if not is_credential_file(unit.path)]

    async def text(self, path: str) -> str | None:
        """`None` for a path that is not a file of the snapshot."""
        units = await self.store.units(self.scope, [path])
        if not units or not units[0].content_hash or is_credential_file(path):
            return None
        text = await self.texts.get(self.scope, units[0].content_hash)
        if text is None:
            raise _text_lost(path)
        return text

    async def scan_texts(self, paths: Iterable[str]) -> AsyncIterator[tuple[str, str]]:
        """The paths that are files, in order, each with its text."""
        for page in _pages(path for path in paths if not is_credential_file(path)):
            units = sorted(u for u in await self.store.units(self.scope, page) if u.content_hash)
            texts = await self.texts.get_many(self.scope, {unit.content_hash for unit in units})
            for unit in units:
                if unit.content_hash not in texts:
                    raise _text_lost(unit.path)
                yield unit.path, texts[unit.content_hash]


def _text_lost(path: str) -> RootwardError:
    message = f"The index has lost the text of {path}; index the repository again."
    return not_ready(message, Reason.TEXT_LOST)


def _pages(paths: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(set(paths))
    for start in range(0, len(ordered), _FILES_AT_ONCE):
        yield ordered[start : start + _FILES_AT_ONCE]

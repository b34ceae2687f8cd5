"""One snapshot as ranking sees it: its words, its vectors and its graph."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rootward.credential_files import is_credential_file
from rootward.errors import Code, RootwardError
from rootward.lru import LruCache
from rootward.services import Services
from rootward.v1.common_pb2 import Edge, EdgeKind, Meaning, Scope, Symbol, SymbolKind
from rootward.v1.graph_pb2 import ListEdgesRequest, ListSymbolsRequest, ReadFileRequest
from rootward.v1.inference_pb2 import EmbedRequest
from rootward_vector.stores import EVERYTHING, Corpus, Field, Filter, Scores, SearchStore
from rootward_vector.text.terms import folded, terms

_MAX_TERMS = 200
_MAX_REPEATS = 8
_KEPT_TEXTS = 200
_BARE_NAME = re.compile(r"::(?:[^(]*\.)?([^.(#]+)")


def path_of(symbol_id: str) -> str:
    return symbol_id.partition("::")[0]


def is_served(symbol_id: str) -> bool:
    """A snapshot of an earlier release may have credential files."""
    return not is_credential_file(symbol_id.partition("::")[0])


def name_of(symbol_id: str) -> str:
    """`Outer.inner` for a definition, and the path for a file."""
    return symbol_id.partition("::")[2] or symbol_id


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def query_of(text: str) -> dict[str, int]:
    """The terms to search for, each with how much it counts."""
    counted = Counter(terms(text)).most_common(_MAX_TERMS)
    return {term: min(count, _MAX_REPEATS) for term, count in counted}


@dataclass(frozen=True)
class Embedded:
    model: str = ""
    vectors: Sequence[bytes] = ()
    note: str = ""
    """Why there are no vectors, for the user."""


@dataclass
class SnapshotIndex:
    """Shared between requests. Caches what can't change within a snapshot."""

    scope: Scope
    store: SearchStore
    services: Services
    _by_stem: dict[str, list[str]] | None = None
    _names: dict[str, list[str]] | None = None
    _texts: LruCache[str, list[str]] = field(default_factory=lambda: LruCache(_KEPT_TEXTS))

    async def match(
        self,
        corpus: Corpus,
        query: Mapping[str, int],
        fields: Mapping[Field, int],
        limit: int,
        only: Filter = EVERYTHING,
    ) -> Scores:
        if not query:
            return {}
        found = await self.store.match_words(self.scope, corpus, query, fields, only, limit)
        return {key: value for key, value in found.items() if is_served(key)}

    async def embed(self, texts: Sequence[str]) -> Embedded:
        """Vectors that can be compared with the snapshot's own, or why there are none."""
        held = await self.store.models(self.scope)
        if not held:
            return Embedded(note="Only words were searched; `rootward enrich` adds meaning.")
        try:
            embedded = await self.services.inference.embed(EmbedRequest(texts=texts))
        except RootwardError as error:
            if error.code is Code.INTERNAL:
                raise
            return Embedded(note=f"Only words were searched. {error.message}")
        if embedded.model not in held:
            return Embedded(
                note=f"Only words were searched, as the index has no vectors of {embedded.model}; "
                "`rootward enrich` makes them."
            )
        return Embedded(embedded.model, embedded.vectors)

    async def meanings(self, ids: Collection[str]) -> dict[str, Meaning]:
        found = await self.store.meanings(self.scope, ids) if ids else []
        return {each.meaning.symbol_id: each.meaning for each in found}

    async def symbols(self, ids: Iterable[str]) -> dict[str, Symbol]:
        found = await self._list(ListSymbolsRequest(scope=self.scope, ids=ids))
        return {symbol.id: symbol for symbol in found}

    async def symbols_in(self, paths: Iterable[str]) -> list[Symbol]:
        return await self._list(ListSymbolsRequest(scope=self.scope, paths=paths))

    async def symbols_named(self, names: Iterable[str]) -> list[Symbol]:
        """The symbols with these names, apart from tests."""
        request = ListSymbolsRequest(scope=self.scope, names=names, exclude_tests=True)
        return await self._list(request)

    async def _list(self, request: ListSymbolsRequest) -> list[Symbol]:
        if not (request.ids or request.paths or request.names):
            return []
        listed = self.services.graph.list_symbols(request)
        return [symbol async for batch in listed for symbol in batch.symbols]

    async def edges(
        self,
        kinds: Iterable[EdgeKind.ValueType],
        sources: Iterable[str] = (),
        targets: Iterable[str] = (),
    ) -> list[Edge]:
        request = ListEdgesRequest(scope=self.scope, sources=sources, targets=targets, kinds=kinds)
        if not (request.sources or request.targets):
            return []
        listed = self.services.graph.list_edges(request)
        return [edge async for batch in listed for edge in batch.edges]

    async def lines(self, path: str) -> list[str]:
        if (held := self._texts.get(path)) is None:
            file = await self.services.graph.read_file(ReadFileRequest(scope=self.scope, path=path))
            held = self._texts.put(path, file.text.split("\n"))
        return held

    async def code(self, symbol: Symbol) -> str:
        if not symbol.start_line:
            return ""
        return "\n".join((await self.lines(symbol.path))[symbol.start_line - 1 : symbol.end_line])

    async def files_by_stem(self) -> Mapping[str, list[str]]:
        """The paths of source and text files, by their names up to the first dot."""
        if self._by_stem is None:
            files = Filter(kinds=[SymbolKind.SYMBOL_KIND_FILE])
            corpora = await asyncio.gather(
                *(
                    self.store.ids(self.scope, corpus, files)
                    for corpus in (Corpus.FILES, Corpus.TEXTS)
                )
            )
            by_stem = defaultdict(list)
            for paths in corpora:
                for path in filter(is_served, paths):
                    by_stem[stem_of(path)].append(path)
            self._by_stem = dict(by_stem)
        return self._by_stem

    async def ids_by_name(self) -> Mapping[str, list[str]]:
        """What source files define, by its bare name in lower case and without underscores."""
        if self._names is None:
            ids = await self.store.ids(self.scope, Corpus.DEFINITIONS, EVERYTHING)
            self._names = await asyncio.to_thread(_by_name, ids)
        return self._names


def _by_name(ids: list[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for symbol_id in ids:
        if name := _BARE_NAME.search(symbol_id):
            names[folded(name[1])].append(symbol_id)
    return dict(names)

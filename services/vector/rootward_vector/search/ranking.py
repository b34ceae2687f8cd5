"""Fusing words, vectors and the graph into one ranking."""

import asyncio
import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import islice

from rootward.v1.common_pb2 import EdgeKind, Meaning, Symbol, SymbolKind
from rootward.v1.vector_pb2 import Hit, SearchRequest, SearchResponse
from rootward_vector.scoring.evidence import (
    Evidence,
    Feature,
    Scored,
    explain,
    hit_of,
    normalized,
    rescale_cosines,
    score,
    top,
)
from rootward_vector.scoring.snapshot import Embedded, SnapshotIndex, name_of, path_of, query_of
from rootward_vector.search.filters import filter_of
from rootward_vector.search.names import score_name
from rootward_vector.stores import Corpus, Field, Filter, Scores
from rootward_vector.text.documents import is_peripheral
from rootward_vector.text.terms import terms

WEIGHTS = {
    "path": 10.0,
    "name": 3.0,
    "spelling": 3.0,
    "use": 0.6,
    "words": 0.5,
    "description": 0.5,
    "meaning": 0.8,
    "role": 0.1,
    "file_words": 1.0,
    "file_meaning": 0.7,
    "graph": 0.35,
    "size": 0.3,
    "minor": -0.3,
    "aside": -0.5,
    "not_source": -0.6,
    "test": -1.0,
    "same_file": -0.4,
}
FIELD_WEIGHTS: Mapping[Field, int] = {"name": 4, "place": 2, "summary": 1, "body": 1}
_DEPTHS = (75, 600, 5000)
"""Each signal gives this many candidates for the hits up to this rank."""
_FINALISTS = 20
"""How many places a hit may gain once its symbol and its links have been read."""
NEAR_COSINE = 0.33
"""With the default embedding model, unrelated text stays below this."""
POOR_MATCHES = "Nothing matches well: these hits have few or none of the query's words."
_JUDGED = 5
_JUDGED_TERMS = 9
_FULL_SIZE_LINES = 100
# Words that are rare in code, and so would score high, but mean nothing in a question.
_FILLER = """
again always another anything each else ever every itself just make many might much must one other
own really several should some someone something sure thing too very way whether
"""
_ASKS_FOR_TESTS = re.compile(
    r"\b(?:[Tt]ests? (?:for|of|that)|tested)\b|\b[Tt]ests$|\btest_|\bTest[A-Z_]|_test\b"
)
_QUESTION = re.compile(r"(?:how|wh(?:at|ere|en|ich|o|y))\b", re.IGNORECASE)
MINOR_KINDS = (SymbolKind.SYMBOL_KIND_VARIABLE, SymbolKind.SYMBOL_KIND_QUERY)
_LINKS = (EdgeKind.EDGE_KIND_CALLS, EdgeKind.EDGE_KIND_INSTANTIATES, EdgeKind.EDGE_KIND_INHERITS)


async def search(
    index: SnapshotIndex, request: SearchRequest, limit: int, weights: Mapping[str, float] = WEIGHTS
) -> SearchResponse:
    notes: list[str] = []
    only = await filter_of(index, request, notes)
    if query := request.query.strip():
        ranking = partial(_Ranking, index, query, only, weights_for(query, request.tests, weights))
        hits = (await _ranked(ranking, request.offset + limit, notes))[request.offset :]
    else:
        hits = await _tagged(index, only, request.offset, limit, notes)
    if only.tags and not hits and not request.offset:
        notes.append(
            "Nothing that fits has such a tag; `rootward enrich` gives symbols their tags."
        )
    return SearchResponse(hits=hits, notes=notes)


def weights_for(
    query: str, tests: bool, weights: Mapping[str, float] = WEIGHTS
) -> Mapping[str, float]:
    if _ASKS_FOR_TESTS.search(query):
        return {**weights, "test": -weights["test"]}
    return {**weights, "test": 0} if tests else weights


async def _ranked(ranking: Callable[[], "_Ranking"], count: int, notes: list[str]) -> list[Hit]:
    """The start of one order, whatever the count, so that pages neither repeat nor skip a hit."""
    hits: dict[str, Hit] = {}
    for depth in _DEPTHS:
        wanted = min(count, depth)
        found = await ranking().hits(depth, wanted, [] if hits else notes)
        new = [(hit.symbol.id, hit) for hit in found if hit.symbol.id not in hits]
        hits.update(new[: wanted - len(hits)])
        if wanted == count or len(found) < wanted:
            break
    else:
        notes.append(f"Only the first {len(hits):,} hits are ranked; narrow the search.")
    return list(hits.values())


async def _tagged(
    index: SnapshotIndex, only: Filter, offset: int, limit: int, notes: list[str]
) -> list[Hit]:
    corpora = await asyncio.gather(*(index.store.ids(index.scope, s, only) for s in Corpus))
    ids = [symbol_id for corpus in corpora for symbol_id in corpus]
    page = ids[offset : offset + limit]
    if offset + limit < len(ids):
        notes.append(f"{len(ids) - offset - limit:,} more have the tag.")
    symbols, meanings = await asyncio.gather(index.symbols(page), index.meanings(page))
    tagged = Scored(1, {"role": 1}, ["it has the tag"])
    return [hit_of(symbols[i], tagged, meanings.get(i)) for i in page if i in symbols]


class _Ranking:
    def __init__(
        self, index: SnapshotIndex, query: str, only: Filter, weights: Mapping[str, float]
    ) -> None:
        self._index = index
        self._query = query
        self._only = only
        self._weights = weights
        self._terms = terms_of(query)
        # A file's score counts for its symbols, even if the filter excludes the file itself.
        self._files = Filter(languages=only.languages, paths=only.paths)
        self._evidence = Evidence()
        self._matched: dict[Corpus, Scores] = {}
        self._is_near = False

    async def hits(self, depth: int, count: int, notes: list[str]) -> list[Hit]:
        _, embedded = await asyncio.gather(self._match_words(depth), self._match_meaning(depth))
        if embedded.note:
            notes.append(embedded.note)
        await score_name(self._index, self._query, self._only, self._evidence)
        first = self._first_scores(await self._listed_files())
        crowded = _crowded(first, self._weights["same_file"], count + _FINALISTS)
        finalists = {key: first[key] for key in crowded}
        symbols, meanings, _ = await asyncio.gather(
            self._index.symbols(finalists),
            self._index.meanings(finalists),
            self._score_links(dict(islice(finalists.items(), _FINALISTS))),
        )
        features = {
            key: self._features(symbol, meanings.get(key)) for key, symbol in symbols.items()
        }
        scores = {key: score(features[key], self._weights) for key in finalists if key in symbols}
        best = _picked(scores, self._weights["same_file"], count)
        for key, penalty in best.items():
            features[key]["same_file"] = Feature(penalty)
        if best and not await self._matches_well(list(best)[:_JUDGED]):
            notes.append(POOR_MATCHES)
        return [
            hit_of(symbols[key], explain(features[key], self._weights), meanings.get(key))
            for key in best
        ]

    async def _matches_well(self, best: list[str]) -> bool:
        """Scores are relative to the best hit's, so they can't say that even it is poor."""
        if self._is_near or any(map(self._evidence.of, ("path", "name", "spelling"))):
            return True
        index, only, wanted = self._index, Filter(ids=best), list(self._terms)[:_JUDGED_TERMS]
        corpora = [
            each for each, found in self._matched.items() if not found.keys().isdisjoint(best)
        ]
        needed = len(wanted) // 3 + 1
        holding = Counter[str]()
        for term in wanted:
            matches = await asyncio.gather(
                *(index.match(each, {term: 1}, FIELD_WEIGHTS, _JUDGED, only) for each in corpora),
                index.store.match_descriptions(
                    index.scope, Corpus.DEFINITIONS, {term: 1}, only, _JUDGED
                ),
            )
            holding.update(_merged(matches).keys())
            if max(holding.values(), default=0) >= needed:
                return True
        return False

    async def _match_words(self, depth: int) -> None:
        index, wanted = self._index, self._terms
        filters = dict.fromkeys(Corpus, self._only) | {Corpus.FILES: self._files}
        found = await asyncio.gather(
            *(
                index.match(corpus, wanted, FIELD_WEIGHTS, depth, only)
                for corpus, only in filters.items()
            )
        )
        self._matched = corpora = dict(zip(Corpus, found, strict=True))
        own = _merged(scores for corpus, scores in corpora.items() if corpus is not Corpus.FILES)
        self._evidence.add_all("words", normalized(own), "its words match")
        self._evidence.add_all("file_words", normalized(corpora[Corpus.FILES]))
        # A file of tests is not indexed whole, so its best test stands for it.
        for test, value in normalized(corpora[Corpus.TESTS]).items():
            self._evidence.add("file_words", path_of(test), value)
        self._evidence.add_all("test", dict.fromkeys(corpora[Corpus.TESTS], 1))
        self._evidence.add_all("not_source", dict.fromkeys(corpora[Corpus.TEXTS], 1))

    async def _match_meaning(self, depth: int) -> Embedded:
        store, scope, only = self._index.store, self._index.scope, self._only
        corpora = [Corpus.DEFINITIONS]
        if self._weights["test"] >= 0 or only.paths:
            corpora.append(Corpus.TESTS)
        described = await asyncio.gather(
            *(
                store.match_descriptions(scope, corpus, self._terms, only, depth)
                for corpus in (*corpora, Corpus.FILES)
            )
        )
        self._evidence.add_all(
            "description", normalized(_merged(described)), "its description matches"
        )
        if not self._weights.get("meaning"):
            return Embedded()
        embedded = await self._index.embed([as_question(self._query)])
        for vector in embedded.vectors:
            files, *near = await asyncio.gather(
                store.match_vector(scope, Corpus.FILES, embedded.model, vector, self._files, depth),
                *(
                    store.match_vector(scope, corpus, embedded.model, vector, only, depth)
                    for corpus in corpora
                ),
            )
            cosines = top(_merged(near), depth)
            self._is_near = max(cosines.values(), default=0) >= NEAR_COSINE
            meaning = rescale_cosines(cosines, depth)
            self._evidence.add_all("meaning", meaning, "its meaning is close")
            self._evidence.add_all("file_meaning", rescale_cosines(files, depth))
            if Corpus.TESTS in corpora:
                for test in filter(near[-1].__contains__, meaning):
                    self._evidence.add("file_meaning", path_of(test), meaning[test])
        return embedded

    async def _listed_files(self) -> list[str]:
        """The source files that match as a whole and may be hits themselves."""
        paths = {*self._evidence.of("file_words"), *self._evidence.of("file_meaning")}
        paths = paths if self._only.ids is None else paths.intersection(self._only.ids)
        only = replace(self._only, ids=paths)
        return await self._index.store.ids(self._index.scope, Corpus.FILES, only)

    def _first_scores(self, files: Iterable[str]) -> Scores:
        """Scores from the evidence so far, before the graph is asked."""
        evidence, weights = self._evidence, self._weights
        found = ("words", "description", "meaning", "path", "name", "spelling")
        of_files: Scores = defaultdict(float)
        scores = {key: 0.0 for keys in (*map(evidence.of, found), files) for key in keys}
        for signal, values in evidence.signals.items():
            totals = of_files if signal.startswith("file_") else scores
            weight = weights[signal]
            for key, value in values.items():
                totals[key] += weight * value
        return {key: own + of_files.get(path_of(key), 0) for key, own in scores.items()}

    async def _score_links(self, finalists: Scores) -> None:
        """Favour the hits that other good hits call, instantiate or inherit from."""
        if not self._weights.get("graph"):
            return
        worth = normalized({key: value for key, value in finalists.items() if value > 0})
        users: dict[str, dict[str, float]] = defaultdict(dict)
        for edge in await self._index.edges(_LINKS, sources=worth, targets=worth):
            if edge.source != edge.target:
                users[edge.target][edge.source] = worth[edge.source]
        for target, sources in users.items():
            reason = f"{name_of(next(iter(top(sources, 1))))}, another match, uses it"
            self._evidence.add("graph", target, math.tanh(sum(sources.values())), reason)

    def _features(self, symbol: Symbol, meaning: Meaning | None) -> dict[str, Feature]:
        features = self._evidence.features(symbol.id)
        for signal in ("file_words", "file_meaning"):
            features[signal] = Feature(
                self._evidence.of(signal).get(symbol.path, 0), "its file matches"
            )
        features["test"] = Feature(symbol.is_test)
        features["aside"] = Feature(bool(symbol.language) and is_peripheral(symbol))
        features["minor"] = Feature(symbol.kind in MINOR_KINDS)
        lines = symbol.end_line - symbol.start_line + 1 if "::" in symbol.id else 1
        features["size"] = Feature(min(1, math.log(max(1, lines), _FULL_SIZE_LINES)))
        for tag in meaning.tags if meaning else ():
            if self._terms.keys() >= _terms_of_tag(tag):
                features["role"] = Feature(1, f"it is tagged {tag}")
        return features


def _penalty(earlier: int) -> float:
    """It grows with each further hit in one file, so that results vary."""
    return 2 - 2 * 0.5**earlier


def _picked(finalists: Scores, weight: float, count: int) -> Scores:
    """Each hit with its penalty. A place goes to the best of the finalists that can reach it."""
    waiting, earlier, penalties = iter(finalists), Counter[str](), Scores()
    paths = {key: path_of(key) for key in finalists}
    running = set(islice(waiting, _FINALISTS + 1))
    while running and len(penalties) < count:
        _, key = min((-finalists[k] - weight * _penalty(earlier[paths[k]]), k) for k in running)
        penalties[key] = _penalty(earlier[paths[key]])
        earlier[paths[key]] += 1
        running ^= {key, *islice(waiting, 1)}
    return penalties


def _crowded(scores: Scores, weight: float, count: int) -> list[str]:
    """The best after their penalties."""
    waiting = [(-value, key) for key, value in scores.items()]
    heapq.heapify(waiting)
    earlier, totals = dict[str, int](), Scores()
    highest: list[float] = []
    # A penalty only lowers a score, so the rest can't catch up with `count` that are ahead.
    while waiting and (len(highest) < count or -waiting[0][0] >= highest[0] or weight > 0):
        _, key = heapq.heappop(waiting)
        before = earlier.get(path := path_of(key), 0)
        totals[key], earlier[path] = scores[key] + _penalty(before) * weight, before + 1
        (heapq.heappush if len(highest) < count else heapq.heappushpop)(highest, totals[key])
    return list(top(totals, count))


def as_question(query: str) -> str:
    """Sentence models are trained on questions, and a bare phrase lies further from its answer."""
    phrase = query.rstrip(".?! ")
    if " " not in phrase or not phrase.isascii():
        return query
    return f"{phrase} in code" if _QUESTION.match(phrase) else f"how to {phrase} in code"


def terms_of(query: str) -> dict[str, int]:
    """The query's distinctive terms, or all its words if it has none."""
    every, filler = query_of(query), _filler()
    distinctive = {term: count for term, count in every.items() if term not in filler}
    return distinctive or every or dict.fromkeys(re.findall(r"[^\W_]+", query.lower()), 1)


@lru_cache(1000)
def _terms_of_tag(tag: str) -> frozenset[str]:
    return frozenset(terms(tag) or [tag])


@cache
def _filler() -> frozenset[str]:
    return frozenset(terms(_FILLER))


def _merged(corpora: Iterable[Scores]) -> Scores:
    return {key: value for scores in corpora for key, value in scores.items()}

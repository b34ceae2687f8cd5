"""Queries that are a symbol's name, spelt right or nearly."""

import asyncio
import math
import re
from dataclasses import replace

from rootward.v1.common_pb2 import SYMBOL_KIND_FILE, EdgeKind
from rootward.v1.graph_pb2 import Direction, GetNeighboursRequest, ListSymbolsRequest
from rootward_vector.scoring.evidence import Evidence, normalized
from rootward_vector.scoring.snapshot import SnapshotIndex, name_of, path_of
from rootward_vector.stores import Corpus, Filter
from rootward_vector.text.terms import folded

_SPELLINGS = 5
_MIN_SIMILARITY = 0.74
_MAX_CANDIDATES = 12
_MAX_PATH = 1000
_NAME = re.compile(r"[\w$./:#-]{1,300}")
_USES = [kind for kind in EdgeKind.values() if kind and kind != EdgeKind.EDGE_KIND_CONTAINS]


async def score_name(index: SnapshotIndex, query: str, only: Filter, evidence: Evidence) -> None:
    query = query.strip("`'\"").removesuffix("()")
    if await _score_file(index, query, only, evidence):
        return
    if not _NAME.fullmatch(query) or not (names := re.findall(r"[\w$]+", query)):
        return
    by_name = await index.ids_by_name()
    wanted = folded(names[-1])
    spellings = {wanted: 1.0}
    # A word that the code uses is no misspelling, even if nothing is named by it.
    if wanted not in by_name and not (query.isalpha() and query.islower() and evidence.of("words")):
        spellings = _spellings(wanted, list(by_name))
    similarity = {i: like for name, like in spellings.items() for i in by_name.get(name, ())}
    ids = set(similarity) if only.ids is None else set(similarity).intersection(only.ids)
    fitting = await index.store.ids(index.scope, Corpus.DEFINITIONS, replace(only, ids=ids))
    qualifiers = {folded(name) for name in names[:-1]}
    for symbol_id in fitting:
        own = re.findall(r"[\w$]+", name_of(symbol_id))
        around = {folded(name) for name in (*own, *re.findall(r"[\w$]+", path_of(symbol_id)))}
        # `json.dumps` is still a `dumps` where no `json` has one, but `csrf.py` is not a `py`.
        fit = 1 if qualifiers <= around else 0.2
        if similarity[symbol_id] < 1:
            reason = f"its name is spelt much like `{names[-1]}`"
            evidence.add("spelling", symbol_id, fit * similarity[symbol_id] ** 4, reason)
        else:
            exact = 1 if names[-1] in own else 0.8
            evidence.add("name", symbol_id, fit * exact, "it has that name")
    await _score_use(index, evidence)


async def _score_file(index: SnapshotIndex, query: str, only: Filter, evidence: Evidence) -> bool:
    """Whether the query is a file's name or the end of its path, as a trace may give it too."""
    path = re.sub(r"(:\d+)+$", "", query).replace("\\", "/").removeprefix("./")
    if len(path) > _MAX_PATH or not (name := path.rpartition("/")[2]):
        return False
    if " " in name and "." not in name.rstrip("."):
        # Nearly always a sentence. A file with such a name has been found by its words.
        found_by_words = (*evidence.of("not_source"), *evidence.of("file_words"))
        named = [each for each in found_by_words if each.endswith(name) and "::" not in each]
    else:
        request = ListSymbolsRequest(scope=index.scope, names=[name], kinds=[SYMBOL_KIND_FILE])
        named = [s.id async for b in index.services.graph.list_symbols(request) for s in b.symbols]
    ids = {i for i in named if f"/{i}".endswith(f"/{path}") or path.endswith(f"/{i}")}
    only = replace(only, ids=ids if only.ids is None else ids.intersection(only.ids))
    corpora = [await index.store.ids(index.scope, corpus, only) for corpus in Corpus if ids]
    found = [file for corpus in corpora for file in corpus]
    for file in found:
        is_whole = file == path or path.endswith(f"/{file}")
        evidence.add("path", file, 1 if is_whole else 0.8, "it is the file of that name")
    # `build` may name a script and a function alike.
    return bool(found) and not path.isidentifier()


def _spellings(wanted: str, known: list[str]) -> dict[str, float]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = process.extract(
        wanted,
        known,
        scorer=OSA.normalized_similarity,
        score_cutoff=_MIN_SIMILARITY,
        limit=_SPELLINGS,
    )
    return {name: similarity for name, similarity, _ in found}


async def _score_use(index: SnapshotIndex, evidence: Evidence) -> None:
    """Of several symbols with one name, the most used is probably the one meant."""
    named = {**evidence.of("spelling"), **evidence.of("name")}
    words = evidence.of("words")
    ids = sorted(named, key=lambda i: (-named[i], "." in name_of(i), -words.get(i, 0)))[
        :_MAX_CANDIDATES
    ]
    if len(ids) < 2:
        return
    requests = (
        GetNeighboursRequest(
            scope=index.scope, symbol=i, direction=Direction.DIRECTION_IN, kinds=_USES, limit=1
        )
        for i in ids
    )
    found = await asyncio.gather(*map(index.services.graph.get_neighbours, requests))
    users = {each.symbol.id: each.total for each in found}
    for symbol_id, value in normalized({i: math.log1p(n) for i, n in users.items()}).items():
        evidence.add("use", symbol_id, value, f"it is used in {users[symbol_id]:,} places")

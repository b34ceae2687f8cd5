"""Ranking files, and then the functions in the best of them.

Each score is a weighted sum of signs. `bench/locate/fit.py` fits the weights.
"""

import asyncio
import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from rootward.v1.vector_pb2 import LocateResponse, SuspectFile
from rootward_vector.evidence import Evidence, Sign, hit_of, strongest, weigh
from rootward_vector.locate.features import file_candidates, symbol_candidates
from rootward_vector.locate.gathering import gather
from rootward_vector.reports.clues import read_clues
from rootward_vector.snapshot import SnapshotIndex

OPENED_FILES = 12
"""How many of the best files have their functions ranked."""


class Weights(NamedTuple):
    files: Mapping[str, float]
    symbols: Mapping[str, float]


@cache
def fitted_weights() -> dict[str, Weights]:
    """By the signals that they use: `words`, those and the `graph`, or all with `vectors`."""
    fitted = json.loads(files(__package__).joinpath("weights.json").read_text())
    return {signals: Weights(**weights) for signals, weights in fitted.items()}


async def locate(index: SnapshotIndex, report: str, limit: int) -> LocateResponse:
    evidence, embedded = await gather(index, await asyncio.to_thread(read_clues, report))
    weights = fitted_weights()["vectors" if embedded.vectors else "graph"]
    found = await rank(index, evidence, weights, limit)
    if not found.files:
        found.notes.append("Nothing in the report matches this repository's code.")
    elif embedded.note:
        found.notes.append(embedded.note)
    return found


async def rank(
    index: SnapshotIndex, evidence: Evidence, weights: Weights, limit: int
) -> LocateResponse:
    candidates = await file_candidates(index, evidence, limit)
    of_files = {path: weigh(signs, weights.files) for path, signs in candidates.items()}
    paths = strongest({path: verdict.score for path, verdict in of_files.items()}, len(of_files))
    opened = list(paths)[: max(OPENED_FILES, limit // 4)]

    symbols = await symbol_candidates(index, evidence, opened)
    verdicts = {}
    for key, (symbol, signs) in symbols.items():
        signs["file"] = Sign(paths[symbol.path] - paths[opened[0]])
        verdicts[key] = weigh(signs, weights.symbols)
    best = strongest({key: verdict.score for key, verdict in verdicts.items()}, limit)
    meanings = await index.meanings(best)

    found = LocateResponse()
    for path in list(paths)[:limit]:
        score, parts, reasons = of_files[path]
        reasons = reasons or ["it shares words with the report"]
        found.files.append(SuspectFile(path=path, score=score, reasons=reasons, parts=parts))
    for key in best:
        hit = hit_of(symbols[key][0], verdicts[key], meanings.get(key))
        if not hit.reasons:
            hit.reasons.append("it is in a suspect file")
        found.symbols.append(hit)
    return found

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
from rootward_vector.evidence import Evidence, Verdict, hit_of, score, strongest, weigh
from rootward_vector.locate.features import file_candidates, symbol_candidates
from rootward_vector.locate.gathering import gather
from rootward_vector.reports.clues import read_clues
from rootward_vector.snapshot import SnapshotIndex, path_of
from rootward_vector.stores import Scores

OPENED_FILES = 12
"""How many of the best files have their functions ranked."""
_FILE_SHARE = 0.65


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
    file_scores = {path: verdict.score for path, verdict in of_files.items()}
    opened = strongest(file_scores, max(OPENED_FILES, limit // 4))
    symbols = await symbol_candidates(index, evidence, opened)
    symbol_scores = {key: score(signs, weights.symbols) for key, (_, signs) in symbols.items()}
    totals = with_files(symbol_scores, file_scores)

    found = LocateResponse()
    for path in strongest(file_scores, limit):
        total, parts, reasons = of_files[path]
        reasons = reasons or ["it shares some words with the report"]
        found.files.append(SuspectFile(path=path, score=total, reasons=reasons, parts=parts))
    shown = list(totals)[:limit]
    meanings = await index.meanings(shown)
    for key in shown:
        symbol, signs = symbols[key]
        own, parts, reasons = weigh(signs, weights.symbols)
        parts["file"] = round(totals[key] - own, 4)
        verdict = Verdict(round(totals[key], 4), parts, reasons or ["it is in a suspect file"])
        found.symbols.append(hit_of(symbol, verdict, meanings.get(key)))
    return found


def with_files(of_symbols: Scores, of_files: Scores) -> Scores:
    """Each symbol's score with a share of its file's, best first."""
    totals = {key: own + _FILE_SHARE * of_files[path_of(key)] for key, own in of_symbols.items()}
    return strongest(totals, len(totals))

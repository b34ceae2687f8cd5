"""Fit `locate`'s weights on the tune split, and print how they do on reports held out of it."""

import asyncio
import json
from importlib.resources import files

from bench.locate.cases import arguments, prepared, read_cases, runtime
from bench.locate.listwise import Lists
from bench.locate.scoring import Outcome, table
from rootward_vector.assembly import assemble
from rootward_vector.locate.features import file_candidates, symbol_candidates
from rootward_vector.locate.gathering import gather
from rootward_vector.locate.ranking import OPENED_FILES
from rootward_vector.reports.clues import read_clues
from rootward_vector.snapshot import path_of

PENALTY = 0.5
SIGNED = {"aside", "not_source", "not_function"}
OF_VECTORS = ("meaning",)
OF_GRAPH = ("callee", "caller", "tested", "base", "member")
WITHOUT = {"words": OF_GRAPH + OF_VECTORS, "graph": OF_VECTORS, "vectors": ()}


def values(signs):
    return {signal: float(sign.value) for signal, sign in signs.items()}


def fit(lists, answers, without):
    """The weights, and each list's scores under weights that never saw it."""
    signals = sorted({s for each in lists for signs in each.values() for s in signs})
    ranker = Lists(lists, answers, [s for s in signals if not s.endswith(without)])
    weights = ranker.fit(range(len(lists)), PENALTY, SIGNED)
    named = {s: round(float(w), 2) for s, w in zip(ranker.signals, weights, strict=True)}
    return {s: w for s, w in named.items() if w}, ranker.held_out(PENALTY, SIGNED)


async def main(options):
    cases, gathered, file_lists = read_cases(options.data, "tune"), [], []
    fitted, outcomes = {}, {}
    async with runtime() as opened:
        vector = assemble(opened)
        async for case, scope in prepared(opened.services, options.releases, cases):
            index = await vector.open(scope)
            evidence, _ = await gather(index, read_clues(case.report))
            gathered.append((index, evidence))
            candidates = await file_candidates(index, evidence, 10)
            file_lists.append({path: values(signs) for path, signs in candidates.items()})

        for name, without in WITHOUT.items():
            of_files, ranked_files = fit(file_lists, [[c.gold_file] for c in cases], without)
            symbol_lists = []
            for (index, evidence), scores in zip(gathered, ranked_files, strict=True):
                best = max(scores.values())
                found = await symbol_candidates(index, evidence, list(scores)[:OPENED_FILES])
                symbol_lists.append(
                    {
                        key: values(signs) | {"file": scores[path_of(key)] - best}
                        for key, (_, signs) in found.items()
                    }
                )
            of_symbols, ranked = fit(symbol_lists, [c.gold_functions for c in cases], without)
            fitted[name] = {"files": of_files, "symbols": of_symbols}
            outcomes[name] = list(map(Outcome, cases, map(list, ranked_files), map(list, ranked)))

    print(table(outcomes))
    target = files("rootward_vector.locate") / "weights.json"
    target.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    asyncio.run(main(arguments(__doc__).parse_args()))

"""Measure `search` on questions that avoid the code's words, beside its ablations."""

import argparse
import asyncio
import json
import statistics
import time
from collections import defaultdict
from pathlib import Path

from bench.locate.cases import prepare, runtime
from rootward.v1.vector_pb2 import SearchRequest
from rootward_vector.assembly import assemble
from rootward_vector.search.ranking import WEIGHTS, search

ABLATIONS = {
    "Words": WEIGHTS | {"meaning": 0, "role": 0, "description": 0, "graph": 0},
    "Words and vectors": WEIGHTS | {"graph": 0},
}
FULL = "Words, vectors and graph"


def read_questions(split):
    lines = Path(__file__).with_name("questions.jsonl").read_text().splitlines()
    by_repository = defaultdict(list)
    for row in map(json.loads, lines):
        if row["split"] == split:
            by_repository[row["repository"]].append(row)
    return by_repository


def answered(row, found, depth):
    """Counts hits, not distinct files: five methods of a wrong file fill the top five."""
    return any(hit.symbol.path in row["files"] for hit in found.hits[:depth])


async def main(options):
    questions = read_questions(options.split)
    questions = {name: questions[name] for name in options.only or questions}
    answers, timings = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    async with runtime() as opened:
        ablated, service = assemble(opened), opened.services.vector
        for repository, rows in questions.items():
            scope = await prepare(opened.services, options.repositories / repository)
            if notes := (await service.search(SearchRequest(scope=scope, query="warm up"))).notes:
                raise SystemExit(notes[0])
            index = await ablated.open(scope)
            for row in rows:
                request = SearchRequest(scope=scope, query=row["question"])
                for name, weights in ABLATIONS.items():
                    answers[name][repository].append(
                        (row, await search(index, request, 10, weights))
                    )
                # The second time, the index has the question's words in memory.
                for words in "new words", "known words":
                    began = time.process_time()
                    found = await service.search(request)
                    timings[f"{repository}, {words}"].append((time.process_time() - began) * 1000)
                answers[FULL][repository].append((row, found))

    print(f"| Signals | First | Top 5 | {' | '.join(questions)} |")
    print("| --- " * (3 + len(questions)) + "|")
    for name, by_repository in answers.items():
        every = [pair for pairs in by_repository.values() for pair in pairs]
        columns = [(every, 1), (every, 5), *((pairs, 5) for pairs in by_repository.values())]
        marks = [[answered(*pair, depth) for pair in pairs] for pairs, depth in columns]
        print(f"| {name} |", *(f"{sum(m) / len(m):.0%} ({sum(m)}/{len(m)}) |" for m in marks))
    for repository, taken in timings.items():
        slow = statistics.quantiles(taken, n=20, method="inclusive")[-1]
        print(f"{repository}: median {statistics.median(taken):.0f}, p95 {slow:.0f} CPU-ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, help="holds each as NAME-VERSION")
    parser.add_argument("--split", choices=["report", "tune"], default="report")
    parser.add_argument("--only", action="append", metavar="NAME-VERSION")
    asyncio.run(main(parser.parse_args()))

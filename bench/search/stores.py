"""Compare Weaviate with SQLite: how many of the top ten they share, and how long each takes.

ROOTWARD_WEAVIATE_URL names the server.
"""

import argparse
import asyncio
import os
import statistics
import time
from pathlib import Path

from bench.locate.cases import prepare, read_cases
from bench.search.measure import read_questions
from rootward.config.loading import load_settings
from rootward.v1.vector_pb2 import LocateRequest, SearchRequest
from rootward_cli.wiring import open_runtime


async def search(services, scope, text):
    found = await services.vector.search(SearchRequest(scope=scope, query=text, limit=10))
    return {hit.symbol.id for hit in found.hits}


async def locate(services, scope, text):
    found = await services.vector.locate(LocateRequest(scope=scope, report=text, limit=10))
    return {file.path for file in found.files}


async def answers(settings, folder, tasks):
    """For each task, the top ten for each of its texts and the median time in milliseconds."""
    async with open_runtime(settings) as runtime:
        scope, results = await prepare(runtime.services, folder), {}
        for ask, texts in tasks.items():
            tens, times = [], []
            for text in texts:
                began = time.perf_counter()
                tens.append(await ask(runtime.services, scope, text))
                times.append(time.perf_counter() - began)
            results[ask] = tens, statistics.median(times) * 1000
        return results


async def main(options):
    name = options.repository.name
    tasks = {search: [r["question"] for s in ("tune", "report") for r in read_questions(s)[name]]}
    if options.reports:
        cases = read_cases(options.reports, "report")
        project = name.rpartition("-")[0].lower()
        tasks[locate] = [c.report for c in cases if c.release.lower().startswith(project)][:20]
    results = []
    for url in ("", os.environ["ROOTWARD_WEAVIATE_URL"]):
        settings = load_settings(os.environ | {"ROOTWARD_WEAVIATE_URL": url})
        results.append(await answers(settings, options.repository, tasks))
    print(
        "| | Queries | Shared of ten | Fewest | SQLite, ms | Weaviate, ms |\n" + "| --- " * 6 + "|"
    )
    for ask in tasks:
        (ours, our_time), (theirs, their_time) = (result[ask] for result in results)
        shared = [len(one & other) for one, other in zip(ours, theirs, strict=True)]
        figures = f"{len(shared)} | {statistics.mean(shared):.1f} | {min(shared)}"
        print(f"| `{ask.__name__}` | {figures} | {our_time:.0f} | {their_time:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="one that questions.jsonl asks about")
    parser.add_argument("--reports", type=Path, help="SWE-bench data, to compare `locate` too")
    asyncio.run(main(parser.parse_args()))

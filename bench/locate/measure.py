"""Measure `locate` on SWE-bench Lite with no chat model, beside its ablations."""

import asyncio
import statistics
import time
from collections import defaultdict

from bench.locate.cases import arguments, prepared, read_cases, runtime
from bench.locate.scoring import Outcome, table
from rootward.v1.vector_pb2 import LocateRequest
from rootward_vector.assembly import assemble
from rootward_vector.locate.gathering import gather
from rootward_vector.locate.ranking import fitted_weights, rank
from rootward_vector.reports.clues import read_clues


def outcome(case, found):
    return Outcome(case, [f.path for f in found.files], [hit.symbol.id for hit in found.symbols])


async def main(options):
    cases = read_cases(options.data, options.split)
    outcomes, seconds, warm = defaultdict(list), [], None
    async with runtime() as opened:
        ablated = assemble(opened)
        async for case, scope in prepared(opened.services, options.releases, cases):
            index = await ablated.open(scope)
            evidence, embedded = await gather(index, read_clues(case.report))
            if embedded.note:
                raise SystemExit(embedded.note)
            for name, signals in (("Words", "words"), ("Words and graph", "graph")):
                found = await rank(index, evidence, fitted_weights()[signals], 10)
                outcomes[name].append(outcome(case, found))

            began = time.process_time()
            request = LocateRequest(scope=scope, report=case.report)
            found = await opened.services.vector.locate(request)
            if warm == scope and case.release.startswith("django-"):
                seconds.append(time.process_time() - began)
            warm = scope
            outcomes["Words, graph and vectors"].append(outcome(case, found))

    print(table(outcomes))
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(f"\nOn Django, warm: median {median:.2f}, p95 {slow:.2f} CPU-s ({len(seconds)} reports)")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["report", "tune"], default="report")
    asyncio.run(main(parser.parse_args()))

"""Load one repository into SQLite and into a Bolt server, and compare every answer.

Each is asked as a command asks it, and then as a server does once it holds the snapshot in memory.

    python -m bench.graph_stores REPOSITORY [--symbols 100] [--sqlite-only]

It starts Neo4j (see tests/stack/install/neo4j.sh), unless TEST_GRAPH_URL names a server.
"""

import argparse
import asyncio
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from rootward.config.loading import load_settings
from rootward.errors import RootwardError
from rootward.rpc.batches import batches
from rootward.v1 import graph_pb2 as api
from rootward.v1.common_pb2 import EDGE_KIND_CONTAINS, Scope, Unit
from rootward_cli.wiring import ALL, open_runtime, open_wiring
from tests.graph.drawing import begin, edges, publish
from tests.repositories import index
from tests.stack.bolt import bolt_server

CALLS = {"kinds": ["EDGE_KIND_CALLS"]}


def settings_of(home, variables=None):
    return load_settings(os.environ | {"ROOTWARD_HOME": str(home)} | (variables or {}))


def opened(home, variables=None):
    return open_runtime(settings_of(home, variables))


async def units_of(repository, home):
    """What indexing writes, read back so that loading can be timed without parsing."""
    async with opened(home) as runtime:
        graph, scope = runtime.services.graph, await index(runtime.services, repository)
        listed = graph.list_units(api.ListUnitsRequest(scope=scope))
        units = {unit.path: unit async for batch in listed for unit in batch.units}
        symbols = {}
        async for batch in graph.list_symbols(api.ListSymbolsRequest(scope=scope)):
            for symbol in batch.symbols:
                symbols[symbol.id] = symbol
                units[symbol.path].symbols.append(symbol)
        for edge in await edges(graph, scope, include_guesses=True):
            if edge.kind != EDGE_KIND_CONTAINS or symbols[edge.target].parent != edge.source:
                units[symbols[edge.source].path].edges.append(edge)
        for unit in units.values():
            if unit.content_hash:
                unit.text = (
                    await graph.read_file(api.ReadFileRequest(scope=scope, path=unit.path))
                ).text
    return list(units.values())


async def load(name, graph, scope, units):
    wall, cpu = time.perf_counter(), time.process_time()
    draft = await begin(graph, scope)
    for batch in batches(units, 2 << 20):
        await graph.write_units(api.WriteUnitsRequest(**draft, units=batch))
    snapshot = (await graph.publish_snapshot(api.PublishSnapshotRequest(**draft))).snapshot
    print(
        f"{name}: {snapshot.symbols:,} symbols and {snapshot.edges:,} edges loaded in "
        f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU-s in this process"
    )
    edited = Unit()
    edited.CopyFrom(sorted(units, key=lambda unit: len(unit.symbols))[len(units) * 9 // 10])
    del edited.edges[:1]
    edited.digest += "-edited"
    wall, cpu = time.perf_counter(), time.process_time()
    await publish(graph, scope, [edited])
    print(
        f"{name}: a file of {len(edited.symbols)} symbols replaced in "
        f"{(time.perf_counter() - wall) * 1000:.0f} ms, "
        f"{(time.process_time() - cpu) * 1000:.0f} CPU-ms",
        flush=True,
    )


def questions(scope, units, count):
    functions = [s for unit in units for s in unit.symbols if "(" in s.signature and not s.is_test]
    chosen = random.Random(0).sample(functions, min(count, len(functions)))
    yield "symbols", "list_symbols", api.ListSymbolsRequest(scope=scope)
    yield "edges", "list_edges", api.ListEdgesRequest(scope=scope, include_guesses=True)
    yield "entry points", "list_entry_points", api.ListEntryPointsRequest(scope=scope, limit=5000)
    for cluster in ("", "1", "1.1"):
        yield "clusters", "get_clusters", api.GetClustersRequest(scope=scope, cluster=cluster)
    for number, symbol in enumerate(chosen):
        one = {"scope": scope, "symbol": symbol.id}
        yield (
            "callers",
            "get_neighbours",
            api.GetNeighboursRequest(**one, direction="DIRECTION_IN", **CALLS),
        )
        yield "neighbours", "get_neighbours", api.GetNeighboursRequest(**one, include_guesses=True)
        yield "name", "get_symbol", api.GetSymbolRequest(scope=scope, symbol=symbol.name)
        yield "tree", "traverse", api.TraverseRequest(**one, depth=2)
        yield (
            "call graph",
            "traverse",
            api.TraverseRequest(**one, direction="DIRECTION_OUT", **CALLS),
        )
        yield "origins", "get_origins", api.GetOriginsRequest(**one)
        if number % 5 == 0:
            yield "impact", "get_impact", api.GetImpactRequest(scope=scope, symbols=[symbol.id])
            yield (
                "path",
                "find_path",
                api.FindPathRequest(scope=scope, source=symbol.id, target=chosen[number - 1].id),
            )


async def answers(name, graph, asked):
    found, times = [], defaultdict(list)
    for label, method, request in asked:
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            reply = getattr(graph, method)(request)
            found.append([m async for m in reply] if hasattr(reply, "__aiter__") else await reply)
        except RootwardError as error:
            if error.exit_status != 2:
                raise
            found.append(error.message)
        times[label].append((time.perf_counter() - wall, time.process_time() - cpu))
    for label, each in times.items():
        walls, cpus = ([seconds * 1000 for seconds in column] for column in zip(*each, strict=True))
        print(
            f"{name}: {label:13} median {statistics.median(walls):8.1f} ms, "
            f"CPU {statistics.median(cpus):8.1f} ms, most CPU {max(cpus):8.1f} ms",
            flush=True,
        )
    return found


async def held_answers(name, settings, asked):
    async with open_wiring(settings, ALL) as wiring:
        graph, began = wiring.runtime.services.graph, time.perf_counter()
        await graph.get_impact(next(request for label, _, request in asked if label == "impact"))
        await wiring.service("graph")._memory.loaded()
        print(f"{name}: held in memory after {time.perf_counter() - began:.1f} s", flush=True)
        return await answers(f"{name}, held", graph, asked)


def differences(name, asked, expected, found):
    different = [q for q, a, b in zip(asked, expected, found, strict=True) if a != b]
    for label, _, request in different:
        print(f"different: {label} {request}")
    print(f"{name}: {len(asked) - len(different)} of {len(asked)} answers are SQLite's")
    return len(different)


async def compare(options, scratch):
    units = await units_of(options.repository, options.home or scratch / "indexed")
    scope = Scope(tenant=f"bench-{os.getpid()}", repository="measured")
    asked = list(questions(scope, units, options.symbols))
    async with opened(scratch / "sqlite") as runtime:
        await load("SQLite", runtime.services.graph, scope, units)
        expected = await answers("SQLite", runtime.services.graph, asked)
    sizes = {file.name: file.stat().st_size / 1e6 for file in scratch.glob("sqlite/index/*.db")}
    print(f"SQLite: {sizes['graph.db']:.1f} MB of graph, {sizes['blobs.db']:.1f} MB of text")
    held = await held_answers("SQLite", settings_of(scratch / "sqlite"), asked)
    wrong = differences("SQLite, held", asked, expected, held)
    if options.sqlite_only:
        return bool(wrong)
    with bolt_server(scratch / "neo4j") as server:
        async with opened(scratch / "bolt", server) as runtime:
            await load("Bolt", runtime.services.graph, scope, units)
            found = await answers("Bolt", runtime.services.graph, asked)
            held = await held_answers("Bolt", settings_of(scratch / "bolt", server), asked)
            await runtime.services.graph.delete_graph(api.DeleteGraphRequest(scope=scope))
    wrong += differences("Bolt", asked, expected, found)
    return bool(wrong + differences("Bolt, held", asked, expected, held))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=lambda path: Path(path).resolve())
    parser.add_argument("--symbols", type=int, default=100, help="how many to ask about")
    parser.add_argument("--home", help="a ROOTWARD_HOME that may have the repository indexed")
    parser.add_argument("--sqlite-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(asyncio.run(compare(options, Path(scratch))))


if __name__ == "__main__":
    main()

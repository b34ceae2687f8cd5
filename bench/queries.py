"""Hold a steady rate of distinct queries from many clients, and report the latencies.

    python -m bench.queries REPOSITORY [--six-processes] [--rate 100] [--clients 50] [--seconds 30]

Four of five queries are graph look-ups, and the fifth is a search. A query's latency counts from
when it was due, so a server that falls behind can't hide it. Clients and server share a machine.
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack
from itertools import cycle, islice
from pathlib import Path

import aiohttp

from bench.sites import serving
from rootward.client import Client
from rootward.errors import RootwardError
from rootward.rpc.methods import methods_of
from rootward.rpc.routes import error_of, route_of
from rootward.v1 import graph_pb2
from rootward.v1.common_pb2 import Scope
from rootward.v1.vector_pb2 import SearchRequest
from rootward_cli.session import working_tree
from tests.stack.bolt import bolt_server

NAME = "measured"
SCOPE = Scope(repository=NAME)
WARM_UP = 100
QUIET_LOOKS = 30


async def prepare(client, repository, count):
    """Add the repository, and draw `count` of its functions, none again until all are drawn."""
    if NAME not in [each.name for each in await client.repositories()]:
        archive = working_tree.pack(repository, working_tree.files_of(repository))
        await client.add_repository(name=NAME, archive=archive)
    else:
        # An index that an earlier version made is built again.
        await client.refresh(NAME)
    if error := (await client.wait_for(NAME)).error:
        raise SystemExit(error)
    kinds = ["SYMBOL_KIND_FUNCTION", "SYMBOL_KIND_METHOD"]
    listing = graph_pb2.ListSymbolsRequest(scope=SCOPE, kinds=kinds, exclude_tests=True)
    symbols = [s async for batch in client.graph.list_symbols(listing) for s in batch.symbols]
    random.Random(1).shuffle(symbols)
    return list(islice(cycle(symbols), count))


class LightClient:
    """Reads each reply without decoding it. `Client` would take as much CPU as the server does."""

    def __init__(self, site):
        headers = {"authorization": f"Bearer {site.key}", "content-type": "application/json"}
        self.session = aiohttp.ClientSession(site.url, headers=headers)

    async def ask(self, service, name, request):
        route = route_of(next(each for each in methods_of(service) if each.name == name))
        path, parameters, body = route.write(request)
        async with self.session.request(route.verb, path, params=parameters, data=body) as reply:
            data = await reply.read()
            if reply.status != 200:
                raise error_of(data)


async def light_clients(stack, site, count):
    clients = [LightClient(site) for _ in range(count)]
    for client in clients:
        await stack.enter_async_context(client.session)
    return clients


def query(client, number, symbol):
    """The kind and the call of the query with this number."""
    if number % 5 == 4:
        words = re.findall(r"[A-Z]?[a-z]+", symbol.id.rpartition("/")[2].replace(".py", ""))
        asked = SearchRequest(scope=SCOPE, query=" ".join(words), limit=10)
        return "search", client.ask("vector", "search", asked)
    if number % 5 == 3:
        asked = graph_pb2.GetSymbolRequest(scope=SCOPE, symbol=symbol.id)
        return "graph", client.ask("graph", "get_symbol", asked)
    direction = graph_pb2.DIRECTION_OUT if number % 5 == 2 else graph_pb2.DIRECTION_IN
    asked = graph_pb2.GetNeighboursRequest(
        scope=SCOPE, symbol=symbol.id, direction=direction, kinds=["EDGE_KIND_CALLS"]
    )
    return "graph", client.ask("graph", "get_neighbours", asked)


async def hold(clients, symbols, rate):
    """The latencies by kind, and the failures."""
    latencies, failures, began = defaultdict(list), [], time.perf_counter()

    async def ask_in_turn(first, client):
        for number in range(first, len(symbols), len(clients)):
            due = began + number / rate
            await asyncio.sleep(due - time.perf_counter())
            kind, call = query(client, number, symbols[number])
            try:
                await call
            except (RootwardError, aiohttp.ClientError) as error:
                failures.append(error)
            latencies[kind].append(time.perf_counter() - due)

    await asyncio.gather(*(ask_in_turn(*pair) for pair in enumerate(clients)))
    return latencies, failures


def show(latencies, failures):
    everything = [each for times in latencies.values() for each in times]
    for kind, times in {"all": everything, **latencies}.items():
        cuts = [cut * 1000 for cut in statistics.quantiles(times, n=100)]
        shown = ", ".join(f"p{share} {cuts[share - 1]:.0f} ms" for share in (50, 95, 99))
        print(f"{kind}: {len(times):,} queries, {shown}")
    print(f"Failures: {len(failures)}", *failures[:1])


async def warm_up(clients, symbols, site):
    """Returns once the servers have loaded what these queries make them keep in memory."""
    began = time.monotonic()
    await hold(clients, symbols, 20)
    quiet = 0
    while quiet < QUIET_LOOKS:
        await asyncio.sleep(0.1)
        quiet = 0 if site.is_computing() else quiet + 1
    print(f"Warm after {time.monotonic() - began:.0f} s", flush=True)


async def measure(site, options):
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(site.url, site.key))
        count = options.rate * options.seconds
        symbols = await prepare(client, options.repository, WARM_UP + count)
        clients = await light_clients(stack, site, options.clients)
        await warm_up(clients, symbols[:WARM_UP], site)
        before, own = site.cpu_seconds(), time.process_time()
        show(*await hold(clients, symbols[WARM_UP:], options.rate))
        used = {name: (s - before[name]) / count * 1000 for name, s in site.cpu_seconds().items()}
        parts = ", ".join(f"{name} {each:.1f}" for name, each in used.items())
        print(f"Rootward's CPU for a query: {sum(used.values()):.1f} ms ({parts})")
        print(f"The clients' CPU for a query: {(time.process_time() - own) / count * 1000:.1f} ms")
        print(f"Load average: {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=lambda path: Path(path).resolve())
    parser.add_argument("--six-processes", action="store_true")
    parser.add_argument("--bolt", action="store_true", help="with the graph in a Bolt server")
    parser.add_argument("--state", type=Path, help="a folder that keeps the index between runs")
    for name, default in (("--rate", 100), ("--clients", 50), ("--seconds", 30)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        stores = stack.enter_context(bolt_server(folder / "bolt")) if options.bolt else {}
        site = stack.enter_context(serving(folder, stores, options.six_processes))
        asyncio.run(measure(site, options))


if __name__ == "__main__":
    main()

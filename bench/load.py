"""Load a server with runs, indexing and queries at once, and report how it holds up.

    python -m bench.load REPOSITORY [--seconds 600] [--runs 50] [--rate 20] [--state FOLDER]
                         [--six-processes] [--suite-seconds 60] [--suite-busy 0.1]

Each tenant does one thing for the whole time:

    busy     keeps --runs fixes at work, as many queued, and goes on starting more
    indexer  adds the repository, waits until it is enriched, deletes it and adds it again
    local    asks --rate queries a second of its own copy of the repository
    quiet    changes its small repository and has it fixed, one run at a time

The model is scripted and takes --think seconds for a reply. The tools, the sandbox and the
verification are real. The fixed project's suite takes --suite-seconds on an idle machine, and
computes for the share --suite-busy of them. Needs Linux.
"""

import argparse
import asyncio
import glob
import itertools
import os
import shutil
import statistics
import tempfile
import time
from collections import Counter, deque
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

from bench import queries
from bench.sites import serving
from rootward.client import Client
from rootward.enums import word
from rootward.errors import Code, RootwardError
from rootward.v1 import gateway_pb2, run_pb2
from rootward.v1.common_pb2 import Scope
from rootward_cli.session import working_tree
from tests.agent.runs import shop
from tests.by_turn import by_turn
from tests.doubles.model import ScriptedModel
from tests.repositories import write_repository

TARGET_SECONDS = 0.5
LEVEL_GROWTH = 1.1
"""Memory is level if the last third's peak is at most this many times the earlier peak."""
STARTERS = 5
SLOW_TEST = """import time
import unittest

from shop.prices import taxed


class SlowTest(unittest.TestCase):
    def test_many_prices(self):
        for _ in range({seconds}):
            until = time.process_time() + {busy}
            while time.process_time() < until:
                self.assertEqual(taxed(100, 20), 120)
            time.sleep(1 - {busy})
"""
TICKS = os.sysconf("SC_CLK_TCK")


class Sample(NamedTuple):
    megabytes: dict[str, float]
    """Of each serving process, and of all with their children."""
    at_work: float


def family(pid):
    """A process and its descendants."""
    found = [pid]
    for each in found:
        # Unlike `Path.glob`, this passes over a process that ends meanwhile.
        for listing in map(Path, glob.glob(f"/proc/{each}/task/*/children")):
            with suppress(OSError):
                found += map(int, listing.read_text().split())
    return found


def megabytes(pid):
    """Proportional set size, so that pages which processes share count once in a sum."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    return 0


def cpu_seconds(pid, *, with_ended_children=True):
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11 : 15 if with_ended_children else 13])) / TICKS
    return 0


def cpu_used(pids):
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:9])
    used = {name: cpu_seconds(pid, with_ended_children=False) for name, pid in pids.items()}
    whole = sum(cpu_seconds(each) for pid in pids.values() for each in family(pid))
    used["children"] = whole - sum(used.values())
    used["clients and model"] = time.process_time()
    machine = (user + nice + system + sum(interrupts)) / TICKS
    return used | {"other work": machine - sum(used.values())}


def packed(folder):
    return working_tree.pack(folder, working_tree.files_of(folder))


class Load:
    def __init__(self, site, clients, options, scratch):
        self.site, self.clients, self.options = site, clients, options
        slow = SLOW_TEST.format(seconds=options.suite_seconds, busy=options.suite_busy)
        files = shop.FILES | ({"tests/test_slow.py": slow} if options.suite_seconds else {})
        self.shop = write_repository(scratch / "shop", files)
        self.large = packed(options.repository)
        self.samples, self.indexes, self.quiet = [], [], []
        self.endings, self.refusals = Counter(), Counter()
        self.accepted = 0

    async def prepare(self):
        for tenant in ("busy", "quiet"):
            await self.clients[tenant].add_repository(name="shop", archive=packed(self.shop))
            await self.clients[tenant].wait_for("shop")
        # The first run of a server is slower by a second or two, which only a quick suite shows.
        for _ in range(1 if self.options.suite_seconds else 2):
            await self.visit()
        self.alone = self.quiet.pop()
        self.quiet.clear()
        self.endings.clear()

    async def follow(self, tenant, run):
        """The seconds that it waited for a worker."""
        events = [event async for event in self.clients[tenant].events(run.id)]
        self.endings[word(run_pb2.RunStatus, events[-1].finished.status)] += 1
        claimed = next(event for event in events if event.HasField("claimed"))
        return (claimed.time.ToMilliseconds() - events[0].time.ToMilliseconds()) / 1000

    async def flood(self):
        started = asyncio.Queue()

        async def watch():
            while True:
                await self.follow("busy", await started.get())

        async def start():
            while True:
                try:
                    started.put_nowait(await self.clients["busy"].start("shop", shop.REPORT))
                    self.accepted += 1
                except RootwardError as error:
                    if error.code != Code.EXHAUSTED:
                        raise
                    self.refusals[bool(error.retry_after)] += 1
                    # Sooner than it was told to, as a careless client would.
                    await asyncio.sleep(STARTERS)

        async with asyncio.TaskGroup() as tasks:
            for work in [watch] * self.options.runs + [start] * STARTERS:
                tasks.create_task(work())

    async def index(self):
        client, scope = self.clients["indexer"], Scope(repository="large")
        while True:
            began = time.monotonic()
            await client.add_repository(name="large", archive=self.large)
            await client.wait_for("large", enriched=False)
            self.indexes.append([time.monotonic() - began])
            await client.wait_for("large")
            self.indexes[-1].append(time.monotonic() - began)
            await client.gateway.delete_repository(gateway_pb2.DeleteRepositoryRequest(scope=scope))

    async def visit(self):
        client, began = self.clients["quiet"], time.monotonic()
        (self.shop / "shop/__init__.py").write_text(f"VERSION = {began}\n")
        await client.refresh("shop", archive=await asyncio.to_thread(packed, self.shop))
        await client.wait_for("shop")
        indexed = time.monotonic()
        waited = await self.follow("quiet", await client.start("shop", shop.REPORT))
        self.quiet.append((indexed - began, waited, time.monotonic() - indexed))

    async def keep_visiting(self):
        while True:
            await self.visit()
            await asyncio.sleep(2)

    async def sample(self):
        def read():
            pids = self.site.pids
            sizes = {name: megabytes(pid) for name, pid in pids.items()}
            sizes["all"] = sum(megabytes(each) for pid in pids.values() for each in family(pid))
            lines = http.get("/metrics").text.splitlines()
            text = "\n".join(line for line in lines if line.startswith("rootward_jobs_at_work"))
            gauges = (s for each in text_string_to_metric_families(text) for s in each.samples)
            at_work = sum(each.value for each in gauges if each.labels["queue"] == "runs")
            return Sample(sizes, at_work)

        agent = self.site.servers.get("agent") or self.site.servers["daemon"]
        with httpx.Client(base_url=f"http://127.0.0.1:{agent.port}", timeout=120) as http:
            while True:
                self.samples.append(await asyncio.to_thread(read))
                await asyncio.sleep(5)

    def show(self):
        def spread(values):
            return f"median {statistics.median(values):.1f}, most {max(values):.1f}"

        print(f"Runs at work: {spread([each.at_work for each in self.samples])}")
        print(f"Runs accepted from the busy tenant: {self.accepted}; ended: {dict(self.endings)}")
        print(f"Refusals with Retry-After: {self.refusals[True]}; without: {self.refusals[False]}")
        times = ["/".join(f"{seconds:.0f}" for seconds in each) for each in self.indexes]
        print(f"Seconds until the large repository was indexed/enriched: {times}")
        print(f"The quiet tenant's runs: {len(self.quiet)}")
        names = "refresh", "wait for a worker", "whole run"
        for name, alone, *loaded in zip(names, self.alone, *self.quiet, strict=True):
            print(f"  {name}, seconds: alone {alone:.1f}; {spread(loaded) if loaded else 'never'}")
        for name in self.samples[0].megabytes:
            sizes = [each.megabytes[name] for each in self.samples]
            cuts = [len(sizes) * tenth // 10 for tenth in range(11)]
            peaks = [round(max(sizes[a:b])) for a, b in itertools.pairwise(cuts) if a < b]
            third = len(sizes) * 2 // 3
            level = max(sizes[third:]) <= max(sizes[:third]) * LEVEL_GROWTH
            print(f"Peak MB in each tenth, {name}: {peaks} ({'level' if level else 'GROWING'})")


async def measure(site, options, scratch):
    async with AsyncExitStack() as stack:

        async def client(key):
            return await stack.enter_async_context(Client(site.url, key, timeout=600))

        operator, askers = await client(site.key), await queries.light_clients(stack, site, 50)
        clients = {}
        for tenant in ("busy", "quiet", "indexer"):
            asked = gateway_pb2.CreateKeyRequest(name="Load", role="ROLE_ADMIN", tenant=tenant)
            clients[tenant] = await client((await operator.gateway.create_key(asked)).secret)
        count = queries.WARM_UP + options.rate * options.seconds
        symbols = await queries.prepare(operator, options.repository, count)
        await queries.warm_up(askers, symbols[: queries.WARM_UP], site)
        load = Load(site, clients, options, scratch)
        await load.prepare()
        print(f"Loading the processes {site.pids}", flush=True)
        before, began = cpu_used(site.pids), time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            works = load.flood, load.index, load.keep_visiting, load.sample
            running = [tasks.create_task(work()) for work in works]
            latencies, failures = await queries.hold(
                askers, symbols[queries.WARM_UP :], options.rate
            )
            after, seconds = cpu_used(site.pids), time.monotonic() - began
            for task in running:
                task.cancel()
    queries.show(latencies, failures)
    p95 = statistics.quantiles(itertools.chain(*latencies.values()), n=20)[-1]
    print(f"The target of {TARGET_SECONDS} s is {'met' if p95 < TARGET_SECONDS else 'MISSED'}")
    load.show()
    cores = ", ".join(f"{name} {(after[name] - before[name]) / seconds:.2f}" for name in after)
    print(f"Cores used of {os.cpu_count()}: {cores}; load average {os.getloadavg()[0]:.1f}")


async def bring_up_to_date(site, repository):
    async with Client(site.url, site.key, timeout=600) as client:
        await queries.prepare(client, repository, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=lambda path: Path(path).resolve())
    parser.add_argument("--state", type=Path, help="a folder that keeps the queried index")
    parser.add_argument("--six-processes", action="store_true")
    parser.add_argument("--suite-seconds", type=int, default=0)
    parser.add_argument("--suite-busy", type=float, default=0.1)
    for name, default in (("--seconds", 600), ("--runs", 50), ("--rate", 20), ("--think", 2)):
        parser.add_argument(name, type=int, default=default)
    options, script = parser.parse_args(), by_turn(shop.staged_fix())
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.state:
            with serving(options.state, {}, options.six_processes) as site:
                asyncio.run(bring_up_to_date(site, options.repository))
            # A copy, since the load leaves queued runs behind.
            shutil.copytree(options.state, scratch / "home")
        model = stack.enter_context(ScriptedModel())
        model.requests = deque(maxlen=1)
        model.answer(lambda request: time.sleep(options.think) or script(request))
        limits = "ROOTWARD_LIMITS_RUNS", "ROOTWARD_LIMITS_WAITING_RUNS"
        variables = model.variables | dict.fromkeys(limits, str(options.runs))
        site = stack.enter_context(serving(scratch / "home", variables, options.six_processes))
        try:
            asyncio.run(measure(site, options, scratch))
        finally:
            logs = (server.log.read_text() for server in site.servers.values())
            lines = [line for log in logs for line in log.splitlines()]
            complaints = [line for line in lines if '"info"' not in line.lower() and "{" in line]
            print(f"Warnings and errors in the log: {len(complaints)}", *complaints[:3], sep="\n")


if __name__ == "__main__":
    main()

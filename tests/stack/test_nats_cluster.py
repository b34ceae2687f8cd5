"""The bus on three real servers, of which one is lost."""

import asyncio
from contextlib import AsyncExitStack
from itertools import cycle

import nats.errors
import pytest
from nats.js import JetStreamContext

from rootward.bus.nats import nats_bus, replication
from rootward.bus.nats.connection import Connection
from rootward.config.serving import NatsSettings
from rootward.errors import RootwardError
from tests.contracts.bus import LARGE
from tests.gateway.conftest import git_host, serve  # noqa: F401
from tests.stack.nats import nats_cluster
from tests.waiting import eventually

pytestmark = pytest.mark.stack
STREAMS = [
    *(f"rootward_{name}" for name in ("logs", "jobs", "parts")),
    *(f"KV_rootward_{name}" for name in ("records", "blobs", "uploads", "locks")),
]


class Cluster:
    def __init__(self, servers, resources):
        self.servers, self._resources = servers, resources
        self.urls = tuple(server.url for server in servers)

    def start(self, *numbers):
        for number in numbers:
            self.servers[number].start()
            self._resources.callback(self.servers[number].kill)

    async def bus(self, **settings):
        return await nats_bus(NatsSettings(url=self.urls, **settings), self._resources, lease=2)

    async def ask(self, subject):
        connection = await Connection.open(NatsSettings(url=self.urls))
        try:
            return await connection.ask(subject)
        finally:
            await connection.close()

    async def copies(self, subject):
        """Those that are up to date."""
        group = (await self.ask(subject))["cluster"]
        return ("leader" in group) + sum(each["current"] for each in group.get("replicas", ()))

    async def has_copies(self, count):
        return {await self.copies(f"STREAM.INFO.{name}") for name in STREAMS} == {count}

    async def lose_leader_of(self, stream):
        leader = (await self.ask(f"STREAM.INFO.{stream}"))["cluster"]["leader"]
        (server,) = (server for server in self.servers if server.name == leader)
        server.kill()


@pytest.fixture
async def cluster(tmp_path):
    async with AsyncExitStack() as resources:
        yield Cluster(nats_cluster(tmp_path), resources)


async def test_by_default_writers_outlive_a_server_and_no_entry_is_lost_or_doubled(cluster):
    async def write(log, numbered):
        written = 0
        while not stop.is_set():
            await bus.streams.append(log, b"%d" % written, written if numbered else None)
            written += 1
            total.append(log)
        entries = await bus.streams.read(log, limit=written + 10)
        assert [int(entry.value) for entry in entries] == list(range(written))

    cluster.start(0, 1, 2)
    bus, stop, total = await cluster.bus(), asyncio.Event(), []
    await eventually(lambda: cluster.has_copies(3))
    async with asyncio.TaskGroup() as tasks:
        for number in range(16):
            tasks.create_task(write(f"t.log.{number}", number % 2))
        await eventually(lambda: len(total) > 100)
        await cluster.lose_leader_of("rootward_logs")
        total.clear()
        await eventually(lambda: len(set(total)) == 16 and len(total) > 200)
        stop.set()


async def test_streams_are_raised_so_that_their_first_home_can_be_lost_at_once(cluster):
    cluster.start(0, 1, 2)
    old = await cluster.bus(replicas=1)
    await old.records.put("t.r.a", b"record")
    await old.uploads.put_many({"t.u.a": LARGE})
    await old.streams.append("t.log.a", b"entry")
    for job in (b"done", b"waiting"):
        await old.queues.put("q", job)
    await (await old.queues.take("q")).finish()
    assert await cluster.has_copies(1)
    first_home = (await cluster.ask("STREAM.INFO.rootward_jobs"))["cluster"]["leader"]

    async def all_are_raised():
        infos = await asyncio.gather(*(cluster.ask(f"STREAM.INFO.{name}") for name in STREAMS))
        return all(info["config"]["num_replicas"] == 3 for info in infos)

    await asyncio.gather(cluster.bus(), cluster.bus())
    await eventually(all_are_raised)
    next(server for server in cluster.servers if server.name == first_home).kill()

    # A process that starts while the server is away, and that would be content with one copy.
    bus = await cluster.bus(replicas=1)
    assert (await cluster.ask("STREAM.INFO.rootward_logs"))["config"]["num_replicas"] == 3
    assert (await bus.records.get("t.r.a")).value == b"record"
    assert await bus.uploads.get_many(["t.u.a"]) == {"t.u.a": LARGE}
    assert await bus.streams.append("t.log.a", b"next", expected=1) == 2
    async with asyncio.timeout(60), bus.locks.hold("t.l.a"):
        assert (await bus.queues.take("q")).value == b"waiting"


async def test_setting_replicas_later_takes_effect(cluster):
    cluster.start(0, 1, 2)
    await cluster.bus(replicas=1)
    await cluster.bus(replicas=2)
    await eventually(lambda: cluster.has_copies(2))


async def test_a_write_whose_answer_is_lost_does_not_conflict_with_itself(cluster, monkeypatch):
    async def answer_every_second(self, *arguments, **options):
        stored = await publish(self, *arguments, **options)
        if next(lost):
            raise nats.errors.TimeoutError
        return stored

    cluster.start(0, 1, 2)
    bus, publish, lost = await cluster.bus(), JetStreamContext.publish, cycle([True, False])
    monkeypatch.setattr(JetStreamContext, "publish", answer_every_second)
    first = await bus.records.put("t.r.a", b"first", expected=0)
    second = await bus.records.put("t.r.a", LARGE, expected=first)
    assert await bus.records.get("t.r.a") == ("t.r.a", LARGE, second)
    with pytest.raises(RootwardError, match="changed"):
        await bus.records.put("t.r.a", LARGE, expected=first)


async def test_a_server_that_joins_later_gets_its_copies(cluster, monkeypatch):
    monkeypatch.setattr(replication, "REVIEW_SECONDS", 0.5)
    cluster.start(0, 1)
    await cluster.bus()
    await eventually(lambda: cluster.has_copies(2))
    cluster.start(2)
    await eventually(lambda: cluster.has_copies(3))


async def test_a_server_that_knows_one_address_works_on_without_that_node(
    cluster,
    serve,  # noqa: F811
    git_host,  # noqa: F811
):
    cluster.start(0, 1, 2)
    served = await serve(NATS_URL=cluster.urls[0], SERVER_LEASE=3)
    client = served.client(await served.key("developer"))
    await client.add_repository(f"{git_host.url}/shop")
    await client.wait_for("shop")
    await eventually(lambda: cluster.has_copies(3))
    cluster.servers[0].kill()
    assert await client.search("shop", "total")
    await client.add_repository(f"{git_host.url}/shop", name="second")
    await client.wait_for("second")
    assert await client.search("second", "total")

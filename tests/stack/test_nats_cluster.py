"""The bus on real servers, of which some are lost: the chart's version, and Debian's."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from itertools import cycle

import nats.errors
import pytest
from nats.js import JetStreamContext

from rootward.bus.nats import connection, nats_bus, replication
from rootward.config.serving import NatsSettings
from rootward.errors import RootwardError
from tests.contracts.bus import LARGE
from tests.gateway.conftest import git_host, serve  # noqa: F401
from tests.stack.nats import nats_cluster, pinned_nats, system_nats
from tests.waiting import eventually

pytestmark = pytest.mark.stack
STREAMS = [
    *(f"rootward_{name}" for name in ("logs", "jobs", "parts")),
    *(f"KV_rootward_{name}" for name in ("records", "blobs", "uploads", "locks")),
]
OLD_ELECTION_SECONDS = 110
"""Before 2.10.16, a copy that is behind spoils each round of 4 to 9 seconds with even odds."""
on_both_versions = pytest.mark.parametrize("program", [pinned_nats, system_nats])


class Cluster:
    def __init__(self, servers, resources):
        self.servers, self._resources = servers, resources

    @property
    def urls(self):
        """Until a server starts, its port may be given to another test's."""
        return tuple(server.url for server in self.servers if server.process)

    def start(self, *numbers):
        for number in numbers:
            self.servers[number].start()
            self._resources.callback(self.servers[number].kill)

    async def bus(self, **settings):
        return await nats_bus(NatsSettings(url=self.urls, **settings), self._resources, lease=2)

    async def ask(self, subject, **arguments):
        opened = await connection.Connection.open(NatsSettings(url=self.urls))
        try:
            return await opened.ask(subject, **arguments)
        finally:
            await opened.close()

    async def configs(self):
        infos = await asyncio.gather(*(self.ask(f"STREAM.INFO.{name}") for name in STREAMS))
        return [info["config"] for info in infos]

    async def is_raised_to(self, count):
        return all(config["num_replicas"] == count for config in await self.configs())

    async def has_settled_at(self, count):
        found = {(each["num_replicas"], each.get("description")) for each in await self.configs()}
        return found == {(count, None)}

    async def elect(self, number):
        """Make it the leader of every stream."""
        name = self.servers[number].name

        async def leads(stream):
            if (await self.ask(f"STREAM.INFO.{stream}"))["cluster"].get("leader") == name:
                return True
            await self.ask(f"STREAM.LEADER.STEPDOWN.{stream}", placement={"preferred": name})
            return False

        await asyncio.gather(*(eventually(partial(leads, each), pause=1) for each in STREAMS))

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
def program():
    return pinned_nats


@pytest.fixture
def size():
    return 3


@pytest.fixture
async def cluster(tmp_path, program, size, monkeypatch):
    if program is system_nats:
        monkeypatch.setattr(connection, "RETRY_SECONDS", OLD_ELECTION_SECONDS)
    async with AsyncExitStack() as resources:
        yield Cluster(nats_cluster(tmp_path, program(), size), resources)


async def writes_to_every_stream(bus):
    await bus.records.put("t.r.b", b"record")
    await bus.streams.append("t.log.b", b"entry")
    await bus.blobs.put_many({"t.b.b": LARGE})
    await bus.uploads.put_many({"t.u.b": b"upload"})
    async with bus.locks.hold("t.l.b"):
        await bus.queues.put("q", b"job")
    assert (await bus.queues.take("q", 60)).value == b"job"
    assert await bus.blobs.get_many(["t.b.b"]) == {"t.b.b": LARGE}


@on_both_versions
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
        await eventually(lambda: len(set(total)) == 16 and len(total) > 200, OLD_ELECTION_SECONDS)
        stop.set()


@on_both_versions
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

    await asyncio.gather(cluster.bus(), cluster.bus())
    await eventually(lambda: cluster.is_raised_to(3))
    next(server for server in cluster.servers if server.name == first_home).kill()

    # A process that starts while the server is away, and that would be content with one copy.
    bus = await cluster.bus(replicas=1)
    assert (await cluster.ask("STREAM.INFO.rootward_logs"))["config"]["num_replicas"] == 3
    assert (await bus.records.get("t.r.a")).value == b"record"
    assert await bus.uploads.get_many(["t.u.a"]) == {"t.u.a": LARGE}
    assert await bus.streams.append("t.log.a", b"next", expected=1) == 2
    async with asyncio.timeout(OLD_ELECTION_SECONDS), bus.locks.hold("t.l.a"):
        assert (await bus.queues.take("q")).value == b"waiting"


@pytest.mark.parametrize("program", [system_nats])
async def test_keys_are_not_listed_by_a_copy_that_is_behind(cluster):
    """The chart's version does so only for the seconds of an election, which can't be held open."""

    async def answers_without_a_leader():
        return not (await cluster.ask("STREAM.INFO.KV_rootward_records"))["cluster"].get("leader")

    cluster.start(0, 1, 2)
    bus = await cluster.bus()
    await eventually(lambda: cluster.has_copies(3))
    cluster.servers[2].stop()
    await bus.records.put("t.r.a", b"record")
    cluster.servers[0].stop()
    cluster.servers[1].stop()
    cluster.start(2)
    await eventually(answers_without_a_leader)

    listing = asyncio.create_task(bus.records.keys_under("t"))
    await asyncio.wait([listing], timeout=2)
    cluster.start(0, 1)
    assert await listing == ["t.r.a"]


async def test_setting_replicas_later_takes_effect(cluster):
    cluster.start(0, 1, 2)
    await cluster.bus(replicas=1)
    await cluster.bus(replicas=2)
    await eventually(lambda: cluster.has_copies(2))


@on_both_versions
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


async def test_a_server_that_joins_later_can_lead_without_the_first(cluster, monkeypatch):
    monkeypatch.setattr(replication, "REVIEW_SECONDS", 0.5)
    cluster.start(0, 1)
    bus = await cluster.bus()
    await bus.queues.take("q", 0.2)
    await eventually(lambda: cluster.has_copies(2))
    cluster.start(2)
    await eventually(lambda: cluster.has_copies(3))
    await eventually(lambda: cluster.has_settled_at(3))
    await cluster.elect(2)
    cluster.servers[0].kill()
    await writes_to_every_stream(bus)


@pytest.mark.parametrize("size", [5])
async def test_five_servers_outlive_two_of_the_three_that_they_grew_from(cluster, monkeypatch):
    monkeypatch.setattr(replication, "REVIEW_SECONDS", 0.5)
    cluster.start(0, 1, 2)
    await cluster.bus()
    await eventually(lambda: cluster.has_copies(3))
    cluster.start(3, 4)
    async with AsyncExitStack() as stopped_early:
        await nats_bus(NatsSettings(url=cluster.urls, replicas=5), stopped_early, lease=2)
        await eventually(lambda: cluster.is_raised_to(5))

    bus = await cluster.bus(replicas=5)
    await eventually(lambda: cluster.has_copies(5))
    await eventually(lambda: cluster.has_settled_at(5))
    await cluster.elect(4)
    cluster.servers[0].kill()
    cluster.servers[1].kill()
    await writes_to_every_stream(bus)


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

import asyncio
import uuid
from contextlib import AsyncExitStack

import pytest

from rootward.bus.nats import nats_bus, queues
from rootward.bus.nats.connection import Connection
from rootward.config.serving import NatsSettings
from rootward.errors import RootwardError
from tests.contracts.bus import (  # noqa: F401
    LARGE,
    TestBlobs,
    TestJobs,
    TestLocks,
    TestRecords,
    TestSpace,
    TestStreams,
)
from tests.stack.nats import nats_server
from tests.waiting import eventually

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with nats_server(tmp_path_factory.mktemp("nats")) as started:
        yield started


@pytest.fixture
def nats_settings(server):
    return NatsSettings(url=(server.url,), namespace=uuid.uuid4().hex)


@pytest.fixture
async def bus(nats_settings):
    async with AsyncExitStack() as resources:
        yield await nats_bus(nats_settings, resources, lease=2)


async def test_a_queue_whose_consumer_is_deleted_goes_on(bus, nats_settings, monkeypatch):
    monkeypatch.setattr(queues, "CONSUMER_SECONDS", 0.2)
    await bus.queues.put("q", b"before")
    await (await bus.queues.take("q")).finish()
    operator = await Connection.open(nats_settings)
    await operator.ask(f"CONSUMER.DELETE.{nats_settings.namespace}_jobs.q")
    await operator.close()
    await bus.queues.put("q", b"after")
    assert (await bus.queues.take("q", 60)).value == b"after"


async def test_a_restart_loses_and_doubles_no_entry(bus, server):
    async def write():
        for number in range(300):
            await bus.streams.append("t.log.a", b"%d" % number, expected=number)

    async def watch():
        async for entry in bus.streams.follow("t.log.a"):
            seen.append(int(entry.value))
            if entry.sequence == 300:
                return

    seen = []
    both = asyncio.gather(write(), watch())
    await eventually(lambda: seen)
    server.kill()
    assert len(seen) < 300
    await asyncio.to_thread(server.start)
    await both
    assert seen == list(range(300))


async def test_a_dead_holders_lock_lapses(bus, nats_settings):
    async with AsyncExitStack() as resources:
        other = await nats_bus(nats_settings, resources, lease=2)
        held = other.locks.hold("t.l.a")
        await held.__aenter__()
    assert await bus.locks.is_held("t.l.a")
    async with bus.locks.hold("t.l.a"):
        await held.__aexit__(None, None, None)
        assert await bus.locks.is_held("t.l.a")


async def test_large_values_leave_no_parts_behind(bus):
    parts = bus.blobs._store.parts
    await bus.blobs.put_many({"t.b.x.1": LARGE, "t.b.x": LARGE})
    await bus.blobs.put_many({"t.b.x": LARGE[1:]})
    await bus.blobs.delete_under("t.b.x")
    assert await bus.blobs.get_many(["t.b.x"]) == {"t.b.x": LARGE[1:]}
    await bus.blobs.delete_many(["t.b.x"])
    await bus.streams.append("t.log.a", LARGE)
    await bus.streams.delete("t.log.a")
    await bus.queues.put("q", LARGE)
    await (await bus.queues.take("q")).finish()
    assert await parts.keys(">") == []


async def test_copies_that_a_single_server_cannot_keep_are_refused(bus, nats_settings):
    for namespace in (nats_settings.namespace, "new"):
        settings = NatsSettings(url=nats_settings.url, namespace=namespace, replicas=3)
        async with AsyncExitStack() as resources:
            with pytest.raises(RootwardError, match="NATS is a single server"):
                await nats_bus(settings, resources, lease=2)


async def test_a_missing_stream_is_not_taken_for_a_missing_record(bus):
    await bus.records.put("t.r.a", b"record")
    stream = bus.records._store.stream
    await stream.connection.ask(f"STREAM.DELETE.{stream.name}")
    with pytest.raises(RootwardError, match="has no stream"):
        await bus.records.get("t.r.a")


async def test_newer_data_is_refused(bus, nats_settings):
    await bus.records.put("_bus.format", b"99")
    async with AsyncExitStack() as resources:
        with pytest.raises(RootwardError, match="newer Rootward"):
            await nats_bus(nats_settings, resources, lease=2)


@pytest.mark.parametrize("waiting_for", ["entries", "a job", "answers"])
async def test_a_cancellation_is_heeded_at_whichever_turn_of_the_loop_it_comes(bus, waiting_for):
    async def follow():
        async for _ in bus.streams.follow("t.log.a"):
            pass

    async def take():
        while True:
            await bus.queues.put("work", b"job")
            await (await bus.queues.take("work")).finish()

    async def ask():
        while True:
            await bus.streams.read("t.log.a")

    for _ in range(20):
        await bus.streams.append("t.log.a", b"entry")
    for turns in range(200):
        task = asyncio.create_task(
            {"entries": follow, "a job": take, "answers": ask}[waiting_for]()
        )
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=30)
        assert task.cancelled(), turns

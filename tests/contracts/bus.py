"""What every bus must do. A module that imports these tests provides the fixture `bus`."""

import asyncio
import os
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import msgspec
import pytest

from rootward import jobs
from rootward.bus import VALUE_LIMIT, key
from rootward.errors import Code, RootwardError
from rootward.jobs.fan_out import fan_out, serve_fan_out
from tests.waiting import eventually

LARGE = os.urandom(3 << 20)


@asynccontextmanager
async def running(worker):
    task = asyncio.create_task(worker)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


class TestRecords:
    async def test_compare_and_set(self, bus):
        first = await bus.records.put("t.k.a", b"1", expected=0)
        for stale in (0, first + 1000):
            with pytest.raises(RootwardError) as refused:
                await bus.records.put("t.k.a", b"2", expected=stale)
            assert refused.value.code == Code.CONFLICT
        second = await bus.records.put("t.k.a", b"3", expected=first)
        assert await bus.records.get("t.k.a") == ("t.k.a", b"3", second)

    async def test_a_deleted_key_is_new_again_and_repeats_no_revision(self, bus):
        first = await bus.records.put("t.k.a", b"1")
        await bus.records.delete("t.k.a")
        assert await bus.records.get("t.k.a") is None
        assert await bus.records.put("t.k.a", b"", expected=0) != first
        assert await bus.records.get_many(["t.k.a", "t.k.b"]) == {"t.k.a": b""}

    async def test_one_of_many_racing_writers_wins(self, bus):
        tries = [bus.records.put("t.k.a", bytes([n]), expected=0) for n in range(8)]
        results = await asyncio.gather(*tries, return_exceptions=True)
        assert sum(isinstance(result, int) for result in results) == 1

    async def test_scan_pages_in_order_within_its_prefix(self, bus):
        await bus.records.put_many(dict.fromkeys(["t.k.c", "t.k.a.x", "t.k.b", "t.kk.a"], b"v"))
        assert [r.key for r in await bus.records.scan("t.k", limit=2)] == ["t.k.a.x", "t.k.b"]
        assert [r.key for r in await bus.records.scan("t.k", after="t.k.b")] == ["t.k.c"]
        await bus.records.delete_under("t.k")
        assert [r.key for r in await bus.records.scan("t")] == ["t.kk.a"]
        assert "t.kk.a" in [r.key for r in await bus.records.scan("")]

    async def test_keys_of_one_kind_are_found_in_every_tenant(self, bus):
        wanted = ["a-b.k.1", "a.k.1", "a.k.2.x", "b.k.1"]
        await bus.records.put_many(dict.fromkeys([*wanted, "a.j.k.1", "a.kk.1", "c.l.1"], b""))
        assert await bus.records.keys_of("k") == wanted

    async def test_no_part_of_a_key_poses_as_several(self, bus):
        names = [key("t", "k", part) for part in ("a.b", "*", ">", "", "é /", "=2A")]
        await bus.records.put_many({name: name.encode() for name in names})
        assert {r.key: r.value.decode() for r in await bus.records.scan("t.k")} == {
            name: name for name in names
        }
        assert await bus.records.scan("t.k.a") == []

    async def test_large_values_work_up_to_the_limit(self, bus):
        await bus.records.put("t.k.a", LARGE)
        assert (await bus.records.scan("t.k"))[0].value == LARGE
        with pytest.raises(RootwardError, match="over the limit"):
            await bus.records.put("t.k.a", bytes(VALUE_LIMIT + 1))


class TestStreams:
    async def test_entries_are_numbered_without_gaps_in_each_stream(self, bus):
        for value in (b"a", LARGE, b""):
            await bus.streams.append("t.log.other", b"noise")
            await bus.streams.append("t.log.one", value)
        assert await bus.streams.read("t.log.one") == [(1, b"a"), (2, LARGE), (3, b"")]
        assert await bus.streams.read("t.log.one", after=2) == [(3, b"")]
        assert await bus.streams.read("t.log.one", limit=1) == [(1, b"a")]

    async def test_a_stale_writer_is_refused(self, bus):
        assert await bus.streams.append("t.log.a", b"1", expected=0) == 1
        for stale in (0, 5):
            with pytest.raises(RootwardError) as refused:
                await bus.streams.append("t.log.a", b"2", expected=stale)
            assert refused.value.code == Code.CONFLICT
        assert await bus.streams.append("t.log.a", b"2", expected=1) == 2

    async def test_racing_writers_each_get_a_number(self, bus):
        numbers = await asyncio.gather(*(bus.streams.append("t.log.a", b"x") for _ in range(20)))
        assert sorted(numbers) == list(range(1, 21))

    async def test_following_gives_old_entries_and_then_new_ones(self, bus):
        await bus.streams.append("t.log.a", b"1")
        await bus.streams.append("t.log.a", b"2")
        entries = bus.streams.follow("t.log.a", after=1)
        assert await anext(entries) == (2, b"2")
        later = asyncio.ensure_future(anext(entries))
        await bus.streams.append("t.log.a", b"3")
        assert await later == (3, b"3")
        await entries.aclose()

    async def test_a_deleted_stream_starts_again(self, bus):
        await bus.streams.append("t.log.a", b"1")
        await bus.streams.append("t.log.a.inner", b"kept")
        await bus.streams.delete("t.log.a")
        assert await bus.streams.read("t.log.a") == []
        assert await bus.streams.keys() == await bus.streams.keys("t.log") == ["t.log.a.inner"]
        assert await bus.streams.keys("t.lo") == []
        assert await bus.streams.append("t.log.a", b"2", expected=0) == 1
        assert await bus.streams.read("t.log.a.inner") == [(1, b"kept")]


class TestBlobs:
    async def test_round_trip_and_deletion(self, bus):
        values = {"t.b.x.1": b"1", "t.b.x.2": LARGE, "t.b.y": b"3", "t.b.z": b"4"}
        await bus.blobs.put_many(values)
        assert await bus.blobs.get_many([*values, "t.b.none"]) == values
        assert sorted(await bus.blobs.keys_under("t.b.x")) == ["t.b.x.1", "t.b.x.2"]
        await bus.blobs.delete_under("t.b.x")
        await bus.blobs.delete_many(["t.b.y", "t.b.none"])
        assert await bus.blobs.get_many(list(values)) == {"t.b.z": b"4"}


class TestSpace:
    async def test_every_store_is_weighed_by_key(self, bus):
        await bus.records.put("t.k.a", b"replaced")
        await bus.records.put_many({"t.k.a": bytes(1000), "t.k.gone": b"x"})
        await bus.records.delete("t.k.gone")
        for value in (bytes(2000), LARGE):
            await bus.streams.append("t.log.a", value)
        await bus.blobs.put_many({"u.b.x": LARGE})
        await bus.uploads.put_many({"u.upload.x": bytes(3000)})
        await bus.queues.put("q", bytes(4000))
        sizes = Counter()
        async for store, name, size in bus.space.sizes():
            if name != "_bus.format":
                sizes[store, "" if store == "queues" else name] += size
        expected = {
            ("records", "t.k.a"): 1000,
            ("streams", "t.log.a"): 2000 + len(LARGE),
            ("blobs", "u.b.x"): len(LARGE),
            ("uploads", "u.upload.x"): 3000,
            ("queues", ""): 4000,
        }
        assert dict(sizes) == pytest.approx(expected, abs=200)
        assert await bus.queues.depth("q") == 1


class TestLocks:
    async def test_a_held_lock_refuses_and_a_released_one_is_free(self, bus):
        async with bus.locks.hold("t.l.a"):
            assert await bus.locks.is_held("t.l.a")
            with pytest.raises(RootwardError) as refused:
                async with bus.locks.hold("t.l.a", wait=False):
                    pass
            assert refused.value.reason == "locked"
        assert not await bus.locks.is_held("t.l.a")

    async def test_holders_take_turns(self, bus):
        steps = []

        async def hold():
            async with bus.locks.hold("t.l.a"):
                steps.append("in")
                await asyncio.sleep(0.02)
                steps.append("out")

        await asyncio.gather(hold(), hold(), hold())
        assert steps == ["in", "out"] * 3


class TestJobs:
    @pytest.fixture
    def host(self, runtime, bus):
        return replace(runtime, bus=bus)

    async def test_a_job_comes_back_until_it_is_finished(self, bus):
        await bus.queues.put("q", LARGE)
        await (await bus.queues.take("q")).release(0)
        assert (await bus.queues.take("q")).tries == 2
        after_the_lease = await bus.queues.take("q")
        assert (after_the_lease.tries, after_the_lease.value) == (3, LARGE)
        assert await bus.queues.depth("q") == 1
        await after_the_lease.finish()
        assert await bus.queues.depth("q") == 0

    async def test_heartbeats_keep_a_long_job_with_its_worker(self, host):
        started = []

        async def handle(job):
            started.append(job.payload)
            await asyncio.sleep(host.bus.queues.lease * 1.3)

        await jobs.submit(host, "q", "t", b"long")
        async with running(jobs.work(host, "q", handle, concurrency=2)):
            await eventually(lambda: self.drained(host))
        assert started == [b"long"]

    @staticmethod
    async def drained(host):
        return not await host.bus.queues.depth("q")

    @pytest.mark.parametrize(("code", "tries"), [(Code.UNAVAILABLE, jobs.TRIES), (Code.INVALID, 1)])
    async def test_a_failing_job_becomes_a_dead_letter(self, host, code, tries):
        seen = []

        async def handle(job):
            seen.append(job)
            raise RootwardError(code, "It broke.", retry_after=0.01)

        await jobs.submit(host, "q", "t", b"bad")
        async with running(jobs.work(host, "q", handle)):
            await eventually(lambda: self.drained(host))
        (record,) = await host.bus.records.scan("t.dead")
        letter = msgspec.msgpack.decode(record.value, type=jobs.DeadLetter)
        assert (letter.job.payload, letter.error, len(seen)) == (b"bad", "It broke.", tries)

    async def test_a_job_that_waits_lets_others_pass_and_keeps_its_lease(self, host):
        seen, began = [], time.monotonic()

        async def has_passed():
            return "other" in seen and time.monotonic() > began + host.bus.queues.lease * 1.3

        async def handle(job):
            seen.append(job.tenant)
            if job.tenant == "busy":
                await jobs.wait_until(has_passed)

        await jobs.submit(host, "q", "busy", b"")
        await jobs.submit(host, "q", "other", b"")
        async with running(jobs.work(host, "q", handle)):
            await eventually(lambda: self.drained(host))
        assert seen == ["busy", "other"]

    async def test_a_tenants_backlog_blocks_nobody_and_each_job_is_handled_once(self, host):
        seen, gate = [], asyncio.Event()

        async def handle(job):
            seen.append((job.tenant, job.payload[0]))
            await gate.wait()

        for tenant, number in [*(("busy", n) for n in range(30)), ("other", 0)]:
            await jobs.submit(host, "q", tenant, bytes([number]))
        async with running(jobs.work(host, "q", handle, concurrency=4, per_tenant=2)):
            await eventually(lambda: ("other", 0) in seen)
            assert seen == [("busy", 0), ("busy", 1), ("other", 0)]
            assert await host.bus.queues.depth("q") == 31
            gate.set()
            await eventually(lambda: self.drained(host))
        assert [number for tenant, number in seen if tenant == "busy"] == list(range(30))

    async def test_another_replica_takes_over_a_backlog(self, host):
        done = []

        async def finish(job):
            done.append(job.payload[0])

        for number in range(5):
            await jobs.submit(host, "q", "t", bytes([number]))
        stuck = jobs.work(host, "q", lambda _: asyncio.Event().wait(), concurrency=2, per_tenant=1)

        async def is_moved():
            return await host.bus.queues.depths() == {"q": 1, "q--t": 4}

        async with running(stuck):
            await eventually(is_moved)
        async with running(jobs.work(host, "q", finish, per_tenant=1)):
            await eventually(lambda: self.drained(host))
        assert sorted(done) == list(range(5))

    async def test_a_dead_letter_lasts_until_the_same_work_next_ends(self, host):
        broken = {b"a", b"b"}

        async def handle(job):
            if job.payload in broken:
                raise RootwardError(Code.INVALID, "It broke.")

        async def letters_after(*payloads):
            for payload in payloads:
                await jobs.submit(host, "q", "t", payload)
            await eventually(lambda: self.drained(host))
            kept = await host.bus.records.scan("t.dead")
            return sorted(msgspec.msgpack.decode(each.value)["subject"] for each in kept)

        async with running(jobs.work(host, "q", handle, subject=lambda job: job.payload.decode())):
            assert await letters_after(b"a", b"b", b"a") == ["a", "b"]
            broken.clear()
            assert await letters_after(b"a") == ["b"]

    async def test_the_depth_stays_true_as_jobs_turn_over(self, bus):
        turned = 600 if bus.shared else 3
        for _ in range(20):
            await bus.queues.put("q", b"x")
        await bus.queues.put("quite-another", b"x")
        for _ in range(turned):
            await bus.queues.put("q", b"x")
            await (await bus.queues.take("q")).finish()
        assert await bus.queues.depth("q") == 20
        assert await bus.queues.take("empty", 0.1) is None

    async def test_pieces_are_shared_and_each_is_gathered_once(self, host):
        workers = set()

        def doubler(name):
            async def compute(tenant, payload):
                workers.add(name)
                await eventually(lambda: len(workers) == 2)
                return payload * 2

            return serve_fan_out(host, "q", compute)

        payloads = [bytes([n]) for n in range(9)]
        async with running(doubler("a")), running(doubler("b")):
            results = [pair async for pair in fan_out(host, "q", "t", payloads, width=4)]
        assert sorted(results) == [(n, bytes([n, n])) for n in range(9)]

    async def test_a_piece_given_up_fails_the_task(self, host):
        async def compute(tenant, payload):
            raise RootwardError(Code.INVALID, "No good.")

        async with running(serve_fan_out(host, "q", compute)):
            with pytest.raises(RootwardError, match="No good"):
                await anext(fan_out(host, "q", "t", [b""]))
            await eventually(lambda: self.drained(host))
        assert await host.bus.records.scan("t.dead") == []

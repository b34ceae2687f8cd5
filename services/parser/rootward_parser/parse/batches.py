"""Parses batches of sources, on this machine's workers or on all replicas."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from msgspec import Struct

from rootward.config.index import IndexSettings
from rootward.services import Runtime
from rootward_parser.bridge import Bridge
from rootward_parser.codec import pack, unpack
from rootward_parser.facts import Skip
from rootward_parser.parse.pool import pool_for
from rootward_parser.parse.version import parser_version
from rootward_parser.parse.worker import EXTRACT

QUEUE = "parse"
_MANY_BATCHES = 16

Batch = list[tuple[str, bytes]]
"""Suffixes and sources."""


class Parsed(Struct, array_like=True, gc=False):
    version: str
    packed: bytes
    """The `Extracted`, unless there is a fault."""
    fault: str = ""

    def is_current(self, settings: IndexSettings) -> bool:
        return self.version == _version(settings, failed=bool(self.fault))


def _version(settings: IndexSettings, *, failed: bool) -> str:
    return f"{parser_version()} {settings.parse_timeout}" if failed else parser_version()


def parse_batch(batch: Batch, settings: IndexSettings) -> list[Parsed]:
    seconds = settings.parse_timeout
    with pool_for(settings).borrow() as worker:
        replies = [worker.ask(EXTRACT, suffix, source, seconds) for suffix, source in batch]
    return [
        Parsed(_version(settings, failed=True), b"", reply.reason)
        if isinstance(reply, Skip)
        else Parsed(_version(settings, failed=False), reply)
        for reply in replies
    ]


def parse_batches(
    runtime: Runtime, bridge: Bridge, tenant: str, batches: Sequence[Batch]
) -> Generator[tuple[int, list[Parsed]]]:
    """Each batch's position and facts."""
    settings = runtime.settings.index
    if runtime.bus.shared and len(batches) > 1:
        from rootward.jobs.fan_out import fan_out

        with closing(bridge.follow(fan_out(runtime, QUEUE, tenant, map(pack, batches)))) as replies:
            for number, reply in replies:
                answers = unpack(reply, list[Parsed])
                # During an upgrade, the replica that answered may be of another version.
                fits = all(answer.is_current(settings) for answer in answers)
                yield number, answers if fits else parse_batch(batches[number], settings)
        return
    workers = pool_for(settings)
    threads = ThreadPoolExecutor(workers.size, "parsing")
    try:
        yield from enumerate(threads.map(lambda batch: parse_batch(batch, settings), batches))
    finally:
        threads.shutdown(cancel_futures=True)
        # After many files, linking needs the memory more than the next edit needs a warm worker.
        workers.shrink(keep=1 if len(batches) < _MANY_BATCHES else 0)


async def serve_parse_queue(runtime: Runtime) -> None:
    """Take batches from the queue until cancelled."""
    from rootward.jobs.fan_out import serve_fan_out

    settings = runtime.settings.index

    async def compute(tenant: str, batch: bytes) -> bytes:
        return await Bridge().run(lambda: pack(parse_batch(unpack(batch, Batch), settings)))

    await serve_fan_out(runtime, QUEUE, compute, concurrency=pool_for(settings).size)

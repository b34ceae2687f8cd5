"""What each key takes in JetStream, which itself reports only whole streams."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import nats.errors
from nats.js import api

from rootward.bus import Size
from rootward.bus.nats.connection import REPLY_SECONDS, Stream
from rootward.bus.nats.stores import key_of_entry
from rootward.errors import Code, RootwardError

_BATCH = 2000
_ABANDONED_SECONDS = 60


@dataclass(frozen=True)
class NatsSpace:
    stores: Mapping[str, Stream]
    jobs: Stream
    parts: Stream

    async def sizes(self) -> AsyncIterator[Size]:
        for store, stream in self.stores.items():
            async for key, size in _messages(stream):
                yield _size(store, key, size)
        owners = {stream.name: store for store, stream in self.stores.items()}
        async for name, size in _messages(self.parts):
            owner, *key_parts, _identity, _number = name.split(".")
            yield _size(owners.get(owner, "queues"), ".".join(key_parts), size)
        # Reading a work queue would take its jobs, so they are only weighed together.
        state = (await self.jobs.info())["state"]
        if state["messages"]:
            yield Size("queues", "", state["bytes"])


def _size(store: str, key: str, size: int) -> Size:
    return Size(store, key_of_entry(key) if store == "streams" else key, size)


async def _messages(stream: Stream) -> AsyncIterator[tuple[str, int]]:
    """Each message's key and size, read without its data."""
    connection = stream.connection
    config = api.ConsumerConfig(
        headers_only=True,
        ack_policy=api.AckPolicy.NONE,
        inactive_threshold=_ABANDONED_SECONDS,
        mem_storage=True,
        num_replicas=1,
    )
    consumer = await connection.retrying(
        lambda: connection.jetstream.add_consumer(stream.name, config)
    )
    reader = await connection.jetstream.pull_subscribe_bind(consumer.name, stream.name)
    try:
        # Those that were there at the start, so that a busy writer can't keep it reading.
        left = consumer.num_pending or 0
        while left:
            try:
                messages = await reader.fetch(min(left, _BATCH), REPLY_SECONDS)
            except TimeoutError:
                info = await connection.retrying(reader.consumer_info)
                if not info.num_pending:
                    return
                raise
            for message in messages:
                left = min(left - 1, message.metadata.num_pending)
                size = int((message.headers or {})["Nats-Msg-Size"])
                yield message.subject.removeprefix(f"{stream.root}."), size
            left = max(left, 0)
    except (TimeoutError, nats.errors.Error) as error:
        message_text = f"NATS stopped answering while {stream.name} was read; try again."
        raise RootwardError(Code.UNAVAILABLE, message_text) from error
    finally:
        with suppress(nats.errors.Error):
            await reader.unsubscribe()
            await connection.jetstream.delete_consumer(stream.name, consumer.name)

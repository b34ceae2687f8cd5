"""Job queues as pull consumers of one work-queue stream."""

import math
import time
from dataclasses import dataclass
from functools import partial

import nats.errors
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from nats.js.errors import APIError, NotFoundError

from rootward.bus import Queues
from rootward.bus.nats.chunked_store import ChunkedStore

PULL_SECONDS = 2
CONSUMER_SECONDS = 30
"""How long a queue's consumer is taken to be there."""
_EARLY_SECONDS = 0.1
"""The server ends a pull a little before its time."""


class NatsQueues(Queues):
    def __init__(self, store: ChunkedStore, lease: float) -> None:
        self._store = store
        self._connection = store.stream.connection
        self._subscriptions: dict[str, JetStreamContext.PullSubscription] = {}
        self._known_until: dict[str, float] = {}
        self.lease = lease

    async def put(self, queue: str, value: bytes) -> None:
        await self._store.put(queue, value)

    async def take(self, queue: str, seconds: float = math.inf) -> "_Pulled | None":
        deadline = time.monotonic() + seconds
        pull = partial(self._pull, queue, min(seconds, PULL_SECONDS))
        while True:
            if message := await self._connection.retrying(pull):
                value = await self._store.unpack(message.data)
                if value is not None:
                    return _Pulled(self._store, message, value)
                # Its parts go only after it is done, so this is a late second delivery.
                await self._connection.retrying(message.ack)
            elif time.monotonic() + _EARLY_SECONDS > deadline:
                return None

    async def _pull(self, queue: str, seconds: float) -> Msg | None:
        stream, jetstream = self._store.stream, self._connection.jetstream
        if time.monotonic() >= self._known_until.get(queue, 0):
            await self._ensure_consumer(queue)
            self._known_until[queue] = time.monotonic() + CONSUMER_SECONDS
        if queue not in self._subscriptions:
            self._subscriptions[queue] = await jetstream.pull_subscribe_bind(queue, stream.name)
        try:
            (message,) = await self._subscriptions[queue].fetch(1, seconds)
        except (TimeoutError, nats.errors.TimeoutError, APIError):
            # The server also answers with an error when it shuts down or changes its leader.
            return None
        return message

    async def _ensure_consumer(self, queue: str) -> None:
        """Also after someone has deleted it, which a pull can't tell from an empty queue."""
        stream, jetstream = self._store.stream, self._connection.jetstream
        try:
            await jetstream.consumer_info(stream.name, queue)
        except NotFoundError:
            config = api.ConsumerConfig(
                name=queue,
                durable_name=queue,
                filter_subject=f"{stream.root}.{queue}",
                ack_wait=self.lease,
                max_ack_pending=100_000,
            )
            await jetstream.add_consumer(stream.name, config)

    async def depths(self) -> dict[str, int]:
        # A wildcard, since NATS 2.9 loses count of one literal subject as its messages turn over.
        return await self._store.stream.counts("*")


@dataclass(frozen=True)
class _Pulled:
    store: ChunkedStore
    message: Msg
    value: bytes

    @property
    def tries(self) -> int:
        return self.message.metadata.num_delivered

    async def renew(self) -> None:
        await self.store.stream.connection.retrying(self.message.in_progress)

    async def release(self, delay: float) -> None:
        await self._acknowledge(b'-NAK {"delay": %d}' % (delay * 1e9) if delay else b"-NAK")

    async def finish(self) -> None:
        await self._acknowledge(b"+ACK")
        await self.store.discard(self.message.data)

    async def _acknowledge(self, reply: bytes) -> None:
        # As a request, which unlike `Msg.nak` is confirmed and can be repeated.
        connection = self.store.stream.connection
        await connection.retrying(lambda: connection.client.request(self.message.reply, reply, 5))

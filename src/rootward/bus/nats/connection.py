"""A connection to JetStream that survives a server's restart, and the streams on it."""

import asyncio
import logging
import ssl
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import nats.errors
from nats.aio.client import Client
from nats.js import api
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError, ServiceUnavailableError

from rootward.bus import conflict
from rootward.bus.nats.replication import Replication, is_from_leader
from rootward.config.serving import NatsSettings
from rootward.errors import Code, Reason, RootwardError

T = TypeVar("T")
RETRY_SECONDS = 30
REPLY_SECONDS = 5
# JetStream's error codes.
_WRONG_LAST_SEQUENCE = (10071, 10164)
_NO_MESSAGE, _STREAM_OFFLINE, _BEING_STORED = 10037, 10118, 10158
_OUT_OF_ROOM = (10002, 10023, 10047, 10077)
_log = logging.getLogger(__name__)


@contextmanager
def cancellable() -> Iterator[None]:
    """Around a call of nats-py, which can swallow a cancellation that comes with an answer."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


class Connection:
    def __init__(self, client: Client, settings: NatsSettings) -> None:
        self.client = client
        self.jetstream = client.jetstream(timeout=REPLY_SECONDS)
        self.replication = Replication(self.ask, settings.replicas)
        self._settings = settings
        # Unbounded fan-out would overrun the server's queue of API requests.
        self._in_flight = asyncio.Semaphore(64)

    @classmethod
    async def open(cls, settings: NatsSettings) -> "Connection":
        client, faults = Client(), list[Exception]()

        async def report(error: Exception) -> None:
            faults[:] = [error]
            _log.warning("NATS: %r", error)

        try:
            async with asyncio.timeout(RETRY_SECONDS):
                authority = settings.tls_ca
                await client.connect(
                    list(settings.url),
                    token=settings.token or None,
                    tls=ssl.create_default_context(cafile=authority) if authority else None,
                    max_reconnect_attempts=-1,
                    reconnect_time_wait=1,
                    pending_size=64 << 20,
                    error_cb=report,
                )
        except (OSError, ValueError, nats.errors.Error) as error:
            cause = str(faults[0] if faults else error)
            message = f"NATS can't be reached ({cause}); check ROOTWARD_NATS_URL and its token."
            raise RootwardError(Code.UNAVAILABLE, message) from error
        return cls(client, settings)

    async def close(self) -> None:
        await self.client.close()

    async def retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeat a call, which must be safe to repeat, until the server answers it."""
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                async with self._in_flight:
                    with cancellable():
                        return await call()
            except APIError as error:
                if error.err_code in _OUT_OF_ROOM:
                    message = f"NATS can't store more ({error.description}); give it more space."
                    raise RootwardError(Code.EXHAUSTED, message, Reason.DISK_FULL) from error
                transient = error.err_code in (_STREAM_OFFLINE, _BEING_STORED)
                if not (transient or isinstance(error, ServiceUnavailableError)):
                    raise
            except (OSError, NoStreamResponseError, nats.errors.Error):
                pass
            if time.monotonic() > deadline or self.client.is_closed:
                message = "NATS does not answer; check that it runs, with JetStream on."
                raise RootwardError(Code.UNAVAILABLE, message)
            await asyncio.sleep(0.25)

    async def ask(self, subject: str, **arguments: object) -> Any:
        """Call JetStream's API, for what nats-py has no option for or decodes slowly."""
        return await self.retrying(lambda: self.ask_once(subject, **arguments))

    async def ask_once(self, subject: str, **arguments: object) -> Any:
        body = msgspec.json.encode(arguments)
        reply = await self.client.request(f"$JS.API.{subject}", body, REPLY_SECONDS)
        answer = msgspec.json.decode(reply.data)
        if "error" in answer:
            APIError.from_error(answer["error"])
        return answer

    async def bucket(self, name: str, ttl: float | None = None) -> "Stream":
        bucket = f"{self._settings.namespace}_{name}"

        def create(copies: int) -> Awaitable[object]:
            config = api.KeyValueConfig(bucket, ttl=ttl, replicas=copies)
            return self.retrying(lambda: self.jetstream.create_key_value(config))

        await self.replication.ensure(f"KV_{bucket}", create)
        return Stream(self, f"KV_{bucket}", f"$KV.{bucket}")

    async def stream(self, name: str, **options: Any) -> "Stream":
        namespace = self._settings.namespace
        stream = Stream(self, f"{namespace}_{name}", f"{namespace}.{name}")

        def create(copies: int) -> Awaitable[object]:
            subjects = [f"{stream.root}.>"]
            config = api.StreamConfig(
                stream.name, subjects=subjects, num_replicas=copies, **options
            )
            return self.retrying(lambda: self.jetstream.add_stream(config))

        await self.replication.ensure(stream.name, create)
        return stream


class Stored(msgspec.Struct):
    seq: int
    data: bytes = b""
    hdrs: bytes = b""


@dataclass(frozen=True)
class Stream:
    """Messages by key, each under the subject `root.key`."""

    connection: Connection
    name: str
    root: str

    async def publish(self, key: str, data: bytes, expected: int | None = None) -> int:
        """Store once, even if an answer is lost. `expected` is the key's last sequence, or 0."""
        identity, tries = uuid.uuid4().hex, 0
        headers = {api.Header.MSG_ID.value: identity}
        if expected is not None:
            headers[api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value] = str(expected)

        async def send() -> int:
            nonlocal tries
            tries += 1
            publish = self.connection.jetstream.publish
            return (await publish(f"{self.root}.{key}", data, headers=headers)).seq

        try:
            return await self.connection.retrying(send)
        except APIError as error:
            if error.err_code not in _WRONG_LAST_SEQUENCE:
                raise
        # A cluster compares the sequence before the id, so a repeat conflicts with its first try.
        if tries > 1 and (stored := await self.last(key)) and identity.encode() in stored.hdrs:
            return stored.seq
        raise conflict(key)

    async def last(self, key: str) -> Stored | None:
        # Not a direct get, which a lagging replica may answer.
        try:
            answer = await self.connection.ask(
                f"STREAM.MSG.GET.{self.name}", last_by_subj=f"{self.root}.{key}"
            )
        except NotFoundError as error:
            if error.err_code == _NO_MESSAGE:
                return None
            message = f"NATS has no stream {self.name} now; check its servers and their storage."
            raise RootwardError(Code.UNAVAILABLE, message) from error
        return msgspec.convert(answer["message"], Stored)

    async def keys(self, pattern: str) -> list[str]:
        return sorted(await self.counts(pattern))

    async def counts(self, pattern: str) -> dict[str, int]:
        """How many messages each key has."""
        found: dict[str, int] = {}
        offset = 0
        while True:
            answer = await self.info(subjects_filter=f"{self.root}.{pattern}", offset=offset)
            page = answer["state"].get("subjects") or {}
            found |= {name.removeprefix(f"{self.root}."): count for name, count in page.items()}
            offset += len(page)
            if not page or offset >= answer.get("total", 0):
                return found

    async def info(self, **arguments: object) -> Any:
        """As the leader tells it. During an election any copy answers, even an empty one."""

        async def call() -> Any:
            answer = await self.connection.ask_once(f"STREAM.INFO.{self.name}", **arguments)
            if not is_from_leader(answer):
                raise NoStreamResponseError
            return answer

        return await self.connection.retrying(call)

    async def purge(self, pattern: str, up_to: int | None = None) -> None:
        """Remove messages, leaving no marker behind. `up_to` spares later sequences."""
        bound = {"seq": up_to + 1} if up_to else {}
        await self.connection.ask(
            f"STREAM.PURGE.{self.name}", filter=f"{self.root}.{pattern}", **bound
        )

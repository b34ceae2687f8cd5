"""Records, blobs and logs in JetStream."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

import nats.errors
from nats.aio.msg import Msg

from rootward.bus import Entry, Record, conflict
from rootward.bus.nats.chunked_store import ChunkedStore
from rootward.bus.nats.connection import cancellable
from rootward.errors import Reason, ignoring
from rootward.lru import LruCache

POLL_SECONDS = 1.0
"""How soon an entry is noticed whose announcement was missed."""
_REMEMBERED_ENDS = 10_000


class NatsTable:
    """A key-value bucket, which serves as `Records` and as `Blobs`."""

    def __init__(self, store: ChunkedStore) -> None:
        self._store = store

    async def get(self, key: str) -> Record | None:
        stored = await self._store.get(key)
        return Record(key, stored.data, stored.seq) if stored else None

    async def _get_all(self, keys: Sequence[str]) -> list[Record]:
        return [record for record in await asyncio.gather(*map(self.get, keys)) if record]

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        return {record.key: record.value for record in await self._get_all(keys)}

    async def put(self, key: str, value: bytes, expected: int | None = None) -> int:
        return await self._store.replace(key, value, expected)

    async def put_many(self, values: Mapping[str, bytes]) -> None:
        await asyncio.gather(*map(self.put, values, values.values()))

    async def scan(self, prefix: str, after: str = "", limit: int = 1000) -> list[Record]:
        keys = await self._store.stream.keys(f"{prefix}.>" if prefix else ">")
        return await self._get_all([key for key in keys if key > after][:limit])

    async def keys_under(self, prefix: str) -> list[str]:
        return await self._store.stream.keys(f"{prefix}.>")

    async def keys_of(self, kind: str) -> list[str]:
        return await self._store.stream.keys(f"*.{kind}.>")

    async def delete(self, key: str) -> None:
        await self._store.delete(key)

    async def delete_many(self, keys: Sequence[str]) -> None:
        await asyncio.gather(*map(self.delete, keys))

    async def delete_under(self, prefix: str) -> None:
        await self._store.delete_under(prefix)


class NatsStreams:
    """Each entry has a subject of its own, `log.number`, which only one writer can create."""

    def __init__(self, store: ChunkedStore) -> None:
        self._store = store
        self._ends = LruCache[str, int](_REMEMBERED_ENDS)
        self._appending: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def append(self, key: str, value: bytes, expected: int | None = None) -> int:
        if expected is not None:
            if expected and not await self._has(key, expected):
                raise conflict(key)
            return await self._create(key, expected + 1, value)
        async with self._appending.setdefault(key, asyncio.Lock()):
            while True:
                with ignoring(Reason.CHANGED):
                    return await self._create(key, await self._end(key) + 1, value)

    async def _create(self, key: str, number: int, value: bytes) -> int:
        await self._store.put(f"{_log(key)}.{number}", value, expected=0)
        return self._ends.put(key, number)

    async def _has(self, key: str, number: int) -> bool:
        return await self._store.stream.last(f"{_log(key)}.{number}") is not None

    async def _end(self, key: str) -> int:
        """Exponential search from the last known end, since a wildcard makes NATS scan."""
        low = self._ends.get(key) or 0
        if low and not await self._has(key, low):
            low = 0
        step = 1
        while await self._has(key, low + step):
            low, step = low + step, step * 2
        while step := step // 2:
            if await self._has(key, low + step):
                low += step
        return low

    async def read(self, key: str, after: int = 0, limit: int = 1000) -> list[Entry]:
        entries: list[Entry] = []
        while (width := min(len(entries) + 1, 64, limit - len(entries))) > 0:
            first = after + len(entries) + 1
            wanted = (self._store.get(f"{_log(key)}.{n}") for n in range(first, first + width))
            for number, stored in enumerate(await asyncio.gather(*wanted), first):
                if stored is None:
                    return entries
                entries.append(Entry(number, stored.data))
        return entries

    async def follow(self, key: str, after: int = 0) -> AsyncIterator[Entry]:
        grown = asyncio.Event()

        async def announce(_: Msg) -> None:
            grown.set()

        stream = self._store.stream
        subject = f"{stream.root}.{_log(key)}.*"
        listening = None
        try:
            with cancellable():
                listening = await stream.connection.client.subscribe(subject, cb=announce)
            poll = POLL_SECONDS
            while True:
                grown.clear()
                entries = await self.read(key, after)
                for entry in entries:
                    after = entry.sequence
                    yield entry
                if not entries:
                    try:
                        async with asyncio.timeout(poll):
                            await grown.wait()
                        # An entry is announced a moment before it is stored.
                        poll = 0.01
                    except TimeoutError:
                        poll = min(poll * 4, POLL_SECONDS)
        finally:
            if listening:
                with suppress(nats.errors.Error), cancellable():
                    await listening.unsubscribe()

    async def keys(self, prefix: str = "") -> list[str]:
        logs = map(key_of_entry, await self._store.stream.keys("*.1"))
        return sorted(log for log in logs if not prefix or log.startswith(f"{prefix}."))

    async def delete(self, key: str) -> None:
        await self._store.delete_under(_log(key))


def _log(key: str) -> str:
    """The key as one token, so that no log's subjects lie among another's."""
    return key.replace(".", "/")


def key_of_entry(subject: str) -> str:
    return subject.partition(".")[0].replace("/", ".")

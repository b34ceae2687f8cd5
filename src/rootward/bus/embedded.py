"""The bus on one machine: three SQLite files and a folder of lock files."""

import asyncio
import json
import math
import sqlite3
import time
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from rootward.bus import Bus, Entry, Queues, Record, Size, checked, conflict
from rootward.bus.file_locks import FileLocks
from rootward.errors import RootwardError
from rootward.sqlite import Damaged, Database

POLL_SECONDS = 0.1
"""How soon a change by another process is noticed."""

_DATA = """
CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE revision (last INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TABLE entries (
    key TEXT, sequence INTEGER, value BLOB NOT NULL, PRIMARY KEY (key, sequence)
);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, due REAL NOT NULL,
    tries INTEGER NOT NULL, value BLOB NOT NULL
)
"""
_BLOBS = "CREATE TABLE blobs (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
_AMONG = "key IN (SELECT value FROM json_each(?))"
# A slash is the character after the dot.
_UNDER = "key > ?1 || '.' AND key < ?1 || '/'"


def embedded_bus(home: Path, resources: AsyncExitStack, lease: float) -> Bus:
    data = Database(home / "data.db", _DATA, version=1, derived=False)
    blobs = Database(home / "index/blobs.db", _BLOBS, version=2, derived=True)
    uploads = Database(home / "uploads.db", _BLOBS, version=1, derived=False)
    for database in (data, blobs, uploads):
        resources.callback(database.close)
    locks = FileLocks(home / "locks")
    locks.remove_abandoned()
    return Bus(
        SqliteRecords(data),
        SqliteStreams(data),
        CheckedBlobs(blobs),
        SqliteBlobs(uploads),
        locks,
        SqliteQueues(data, lease),
        SqliteSpace(data, blobs, uploads),
    )


class _Table:
    def __init__(self, database: Database, table: str) -> None:
        self._database = database
        self._table = table

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        query = f"SELECT key, value FROM {self._table} WHERE {_AMONG}"
        read = self._database.look_up if len(keys) == 1 else self._database.read
        return await read(
            lambda db: {key: self._decode(v) for key, v in db.execute(query, (json.dumps(keys),))}
        )

    def _decode(self, stored: bytes) -> bytes:
        return stored

    async def delete_many(self, keys: Sequence[str]) -> None:
        await self._delete(_AMONG, json.dumps(keys))

    async def delete_under(self, prefix: str) -> None:
        await self._delete(_UNDER, prefix)

    async def _delete(self, condition: str, argument: str) -> None:
        await self._database.execute(f"DELETE FROM {self._table} WHERE {condition}", argument)


class SqliteBlobs(_Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "blobs")

    async def put_many(self, values: Mapping[str, bytes]) -> None:
        rows = ((key, self._encode(checked(value))) for key, value in list(values.items()))
        query = "INSERT OR REPLACE INTO blobs VALUES (?, ?)"
        await self._database.write(lambda db: db.executemany(query, rows).rowcount)

    async def keys_under(self, prefix: str) -> list[str]:
        rows = await self._database.rows(f"SELECT key FROM blobs WHERE {_UNDER}", prefix)
        return [key for (key,) in rows]

    def _encode(self, value: bytes) -> bytes:
        return value


class CheckedBlobs(SqliteBlobs):
    """SQLite checks its own structure and not the values, so each gets a checksum."""

    def _encode(self, value: bytes) -> bytes:
        return zlib.crc32(value).to_bytes(4) + value

    def _decode(self, stored: bytes) -> bytes:
        if (
            not isinstance(stored, bytes)
            or zlib.crc32(value := stored[4:]).to_bytes(4) != stored[:4]
        ):
            raise Damaged
        return value


class SqliteRecords(_Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "records")

    async def get(self, key: str) -> Record | None:
        query = "SELECT * FROM records WHERE key = ?"
        rows = await self._database.rows(query, key)
        return Record(*rows[0]) if rows else None

    async def put(self, key: str, value: bytes, expected: int | None = None) -> int:
        def change(db: sqlite3.Connection) -> int:
            row = db.execute("SELECT revision FROM records WHERE key = ?", (key,)).fetchone()
            if expected is not None and expected != (row[0] if row else 0):
                raise conflict(key)
            return self._store(db, {key: value})

        return await self._database.write(change)

    async def put_many(self, values: Mapping[str, bytes]) -> None:
        await self._database.write(lambda db: self._store(db, values))

    @staticmethod
    def _store(db: sqlite3.Connection, values: Mapping[str, bytes]) -> int:
        # One counter for all keys, so that a key deleted and made again never repeats a revision.
        db.execute("UPDATE revision SET last = last + 1")
        (revision,) = db.execute("SELECT last FROM revision").fetchone()
        rows = [(key, checked(value), revision) for key, value in values.items()]
        db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)
        return int(revision)

    async def scan(self, prefix: str, after: str = "", limit: int = 1000) -> list[Record]:
        under = _UNDER if prefix else "?1 = ''"
        query = f"SELECT * FROM records WHERE {under} AND key > ?2 ORDER BY key LIMIT ?3"
        return [Record(*row) for row in await self._database.rows(query, prefix, after, limit)]

    async def keys_of(self, kind: str) -> list[str]:
        def find(db: sqlite3.Connection) -> list[str]:
            # From tenant to tenant through the index, since a pattern would read all of it.
            following = "SELECT min(key) FROM records WHERE key > ?"
            under = f"SELECT key FROM records WHERE {_UNDER} ORDER BY key"
            found, after = list[str](), ""
            while first := db.execute(following, (after,)).fetchone()[0]:
                tenant = first.partition(".")[0]
                found += (key for (key,) in db.execute(under, (f"{tenant}.{kind}",)))
                after = f"{tenant}/"
            return found

        return await self._database.read(find)

    async def delete(self, key: str) -> None:
        await self.delete_many([key])


class SqliteStreams:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._grown: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._waiting: set[tuple[str, int, object]] = set()
        self._polling: asyncio.Task[None] | None = None

    async def append(self, key: str, value: bytes, expected: int | None = None) -> int:
        def change(db: sqlite3.Connection) -> int:
            query = "SELECT coalesce(max(sequence), 0) FROM entries WHERE key = ?"
            last: int = db.execute(query, (key,)).fetchone()[0]
            if expected is not None and expected != last:
                raise conflict(key)
            db.execute("INSERT INTO entries VALUES (?, ?, ?)", (key, last + 1, checked(value)))
            return last + 1

        sequence = await self._database.write(change)
        self._wake(key)
        return sequence

    async def read(self, key: str, after: int = 0, limit: int = 1000) -> list[Entry]:
        query = """SELECT sequence, value FROM entries WHERE key = ? AND sequence > ?
                   ORDER BY sequence LIMIT ?"""
        return [Entry(*row) for row in await self._database.rows(query, key, after, limit)]

    async def follow(self, key: str, after: int = 0) -> AsyncIterator[Entry]:
        while True:
            grown = self._grown.setdefault(key, asyncio.Event())
            entries = await self.read(key, after)
            for entry in entries:
                after = entry.sequence
                yield entry
            if not entries:
                await self._wait(key, after, grown)

    async def _wait(self, key: str, after: int, grown: asyncio.Event) -> None:
        waiter = key, after, object()
        self._waiting.add(waiter)
        self._polling = self._polling or asyncio.create_task(self._poll())
        try:
            await grown.wait()
        finally:
            self._waiting.remove(waiter)
            if self._polling and not self._waiting:
                self._polling.cancel()
                self._polling = None

    async def _poll(self) -> None:
        """Notice other processes' entries, with one query however many are following."""
        query = """SELECT json_extract(w.value, '$[0]') FROM json_each(?) w WHERE EXISTS (
                   SELECT 1 FROM entries WHERE key = json_extract(w.value, '$[0]')
                   AND sequence > json_extract(w.value, '$[1]'))"""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            wanted = [(key, after) for key, after, _ in self._waiting]
            try:
                rows = await self._database.rows(query, json.dumps(wanted))
            except RootwardError:
                # Each follower then meets the error in its own read.
                rows = wanted
            for key, *_ in rows:
                self._wake(key)

    def _wake(self, key: str) -> None:
        if grown := self._grown.pop(key, None):
            grown.set()

    async def keys(self, prefix: str = "") -> list[str]:
        under = _UNDER if prefix else "?1 = ''"
        query = f"SELECT DISTINCT key FROM entries WHERE {under} ORDER BY key"
        return [key for (key,) in await self._database.rows(query, prefix)]

    async def delete(self, key: str) -> None:
        await self._database.execute("DELETE FROM entries WHERE key = ?", key)


class SqliteQueues(Queues):
    def __init__(self, database: Database, lease: float) -> None:
        self._database = database
        self.lease = lease

    async def put(self, queue: str, value: bytes) -> None:
        query = "INSERT INTO jobs (queue, due, tries, value) VALUES (?, 0, 0, ?)"
        await self._database.execute(query, queue, checked(value))

    async def take(self, queue: str, seconds: float = math.inf) -> "_Claimed | None":
        oldest = "SELECT id FROM jobs WHERE queue = ?1 AND due <= ?2 ORDER BY id LIMIT 1"
        claim = f"""UPDATE jobs SET due = ?2 + ?3, tries = tries + 1 WHERE id = ({oldest})
                    RETURNING id, tries, value"""
        deadline = time.monotonic() + seconds
        while True:
            # Looking first keeps an idle worker from taking the write lock.
            if await self._database.rows(oldest, queue, time.time()) and (
                rows := await self._database.write(
                    lambda db: db.execute(claim, (queue, time.time(), self.lease)).fetchall()
                )
            ):
                return _Claimed(self._database, self.lease, *rows[0])
            if time.monotonic() > deadline:
                return None
            await asyncio.sleep(POLL_SECONDS)

    async def depths(self) -> dict[str, int]:
        return dict(await self._database.rows("SELECT queue, count(*) FROM jobs GROUP BY queue"))


class SqliteSpace(NamedTuple):
    data: Database
    blobs: Database
    uploads: Database

    async def sizes(self) -> AsyncIterator[Size]:
        tables = {
            "records": (self.data, "key", "records"),
            "streams": (self.data, "key", "entries"),
            "queues": (self.data, "queue", "jobs"),
            "blobs": (self.blobs, "key", "blobs"),
            "uploads": (self.uploads, "key", "blobs"),
        }
        for store, (database, name, table) in tables.items():
            query = f"SELECT {name}, sum(length(value)) FROM {table} GROUP BY {name}"
            for key, size in await database.rows(query):
                yield Size(store, key, size)


class _Claimed(NamedTuple):
    database: Database
    lease: float
    id: int
    tries: int
    value: bytes

    async def renew(self) -> None:
        await self.release(self.lease)

    async def release(self, delay: float) -> None:
        query = "UPDATE jobs SET due = ? WHERE id = ? AND tries = ?"
        await self.database.execute(query, time.time() + delay, self.id, self.tries)

    async def finish(self) -> None:
        await self.database.execute("DELETE FROM jobs WHERE id = ?", self.id)

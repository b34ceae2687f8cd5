"""SQLite files with a format version, shared safely by tasks, threads and processes."""

import asyncio
import fcntl
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rootward.errors import Code, RootwardError

T = TypeVar("T")
BUSY_SECONDS = 120
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """One file, opened on first use.

    Users' data (`derived=False`) is upgraded by `migrations`, the scripts that lead from version 1
    to 2, 2 to 3 and so on, and is refused if it is newer. A derived file of another version, or a
    damaged one, is replaced by an empty one.
    """

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int,
        *,
        derived: bool,
        migrations: Sequence[str] = (),
    ) -> None:
        self.path = path
        self._schema = schema
        self._version = version
        self._derived = derived
        self._migrations = migrations
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        # Writers of one process queue here rather than poll SQLite's lock, or fill the threads.
        self._writing = threading.Lock()
        self._turn = asyncio.Lock()

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run `query` on a thread, on one consistent view of the file."""
        return await asyncio.to_thread(self._run, query, False)

    async def write(self, change: Callable[[sqlite3.Connection], T]) -> T:
        """Run `change` on a thread, as one transaction."""
        async with self._turn:
            return await asyncio.to_thread(self._run, change, True)

    def _run(self, work: Callable[[sqlite3.Connection], T], write: bool) -> T:
        if not write:
            with self.transaction() as connection:
                return work(connection)
        with self._writing, self.transaction(write=True) as connection:
            return work(connection)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """The blocking form of `read` and `write`, for code that is on a thread already."""
        try:
            connection = self._take()
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
                connection.commit()
            finally:
                connection.rollback()
                self._idle.append(connection)
                if self._closed:
                    self.close()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Only one process at a time may create, upgrade or replace the file.
            with self.path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                return self._open()
        except OSError as error:
            raise unwritable(self.path, error) from error

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            if not self._derived or error.sqlite_errorcode not in _DAMAGED:
                connection.close()
                raise
            found = -1
        if self._derived and found not in (0, self._version):
            connection.close()
            self._remove()
            return self._open()
        if found > self._version:
            connection.close()
            message = f"{self.path} was written by a newer Rootward; upgrade to open it."
            raise RootwardError(Code.NOT_READY, message, "newer_format")
        if found < self._version:
            script = ";".join(self._migrations[found - 1 :]) if found else self._schema
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(
                f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {self._version}; COMMIT"
            )
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if self._derived else 'FULL'}")
        connection.execute("PRAGMA journal_size_limit = 4194304")
        return connection

    def _remove(self) -> None:
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _explain(self, error: sqlite3.Error) -> RootwardError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED and self._derived:
            self._close_idle()
            self._remove()
            message = f"The index {self.path} was damaged and is removed; try again to rebuild it."
            return RootwardError(Code.CONFLICT, message, "index_damaged")
        if code in _DAMAGED:
            return RootwardError(
                Code.INTERNAL, f"{self.path} is damaged; restore it from a backup."
            )
        if code == sqlite3.SQLITE_FULL:
            message = f"The disk that holds {self.path} is full; free some space and try again."
            return RootwardError(Code.EXHAUSTED, message, "disk_full")
        if code == sqlite3.SQLITE_BUSY:
            message = f"Another process keeps {self.path} locked; try again when it is done."
            return RootwardError(Code.UNAVAILABLE, message)
        return RootwardError(Code.INTERNAL, f"SQLite failed on {self.path}: {error}.")


def unwritable(path: Path, error: OSError) -> RootwardError:
    message = f"{path} can't be written ({error.strerror}); check ROOTWARD_HOME."
    return RootwardError(Code.INVALID, message)

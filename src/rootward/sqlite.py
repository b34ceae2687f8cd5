"""SQLite files with a format version, shared safely by tasks, threads and processes."""

import asyncio
import fcntl
import itertools
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rootward.errors import (
    Code,
    Reason,
    RootwardError,
    disk_full,
    invalid,
    is_disk_full,
    newer_format,
)
from rootward.home import close_database_to_others

T = TypeVar("T")
BUSY_SECONDS = 120
THREADS = 4
BRIEF_STEPS = 8000
"""The steps of SQLite's virtual machine that `look_up` may take on the event loop."""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NEARLY_FULL = 1 << 20


class Damaged(sqlite3.DatabaseError):
    """Raised within a transaction that has read corrupt data that SQLite can't detect."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class _TooLong(Exception):
    pass


class _Opened(NamedTuple):
    connection: sqlite3.Connection
    inode: int | None


class Database:
    """One file, opened on first use.

    Users' data (`derived=False`) is upgraded by `migrations`, the scripts that lead from version 1
    to 2, 2 to 3 and so on, and is refused if it is newer. A derived file of another version, or a
    damaged one, is replaced by an empty one. Without `makes_folder`, a missing folder is an error.
    """

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int,
        *,
        derived: bool,
        migrations: Sequence[str] = (),
        readers: int = THREADS,
        makes_folder: bool = True,
        page_size: int = 4096,
    ) -> None:
        self.path = path
        self._schema = schema
        self._version = version
        self._derived = derived
        self._migrations = migrations
        self._makes_folder = makes_folder
        self._page_size = page_size
        self._idle: list[_Opened] = []
        self._closed = False
        # Writers of one process queue here rather than poll SQLite's lock, or fill the threads.
        self._writing = threading.Lock()
        self._turn = asyncio.Lock()
        # Separate threads, so that a look-up never waits behind other work, or another file's lock.
        self._readers = ThreadPoolExecutor(readers, "sqlite")
        self._writer = ThreadPoolExecutor(1, "sqlite-writer")

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run `query` on a thread, on one consistent view of the file."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, self._run, query, False)

    async def look_up(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """As `read`, for plain SQL that is mostly done in less time than a thread takes to wake.

        It gets about a millisecond on the event loop, and then starts again on a thread.
        """
        # Other tasks get their turn, as they would with a thread.
        await asyncio.sleep(0)
        return await self.look_up_now(query)

    async def look_up_now(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """As `look_up`, but other tasks may get no turn, so it is not for a loop."""
        # Opening the file can mean waiting for a lock.
        if self._idle:
            with suppress(_TooLong), self.transaction() as connection:
                return _with_step_limit(query, connection)
        return await self.read(query)

    async def write(self, change: Callable[[sqlite3.Connection], T]) -> T:
        """Run `change` on a thread, as one transaction."""
        async with self._turn:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._writer, self._run, change, True)

    async def rows(self, query: str, *values: object) -> list[Any]:
        return await self.look_up(lambda db: db.execute(query, values).fetchall())

    async def execute(self, statement: str, *values: object) -> None:
        await self.write(lambda db: db.execute(statement, values).rowcount)

    def _run(self, work: Callable[[sqlite3.Connection], T], write: bool) -> T:
        with self._writing if write else nullcontext(), self.transaction(write=write) as connection:
            return work(connection)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """The blocking form of `read` and `write`, for code that is on a thread already."""
        inode = None
        try:
            connection, inode = opened = self._take()
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
                connection.commit()
            finally:
                connection.rollback()
                self._idle.append(opened)
                if self._closed:
                    self.close()
        except sqlite3.Error as error:
            raise self._explain(error, inode) from error

    def close(self) -> None:
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().connection.close()

    def _take(self) -> _Opened:
        with suppress(IndexError):
            while True:
                opened = self._idle.pop()
                # Anyone may delete or replace a derived file, and writes to the old one are lost.
                if not self._derived or opened.inode == self._inode():
                    return opened
                opened.connection.close()
        with self._exclusive():
            return _Opened(self._open(), self._inode())

    def _inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except OSError:
            return None

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Only one process at a time may create, upgrade or replace the file."""
        try:
            if self._makes_folder:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise unwritable(self.path, error) from error

    def _open(self) -> sqlite3.Connection:
        # SQLite gives its other files this one's mode. An existing file must not be opened here:
        # closing it would release the locks of this process's other connections.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        close_database_to_others(self.path)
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
            raise newer_format(self.path)
        if found < self._version:
            script = ";".join(self._migrations[found - 1 :]) if found else self._schema
            connection.execute(f"PRAGMA page_size = {self._page_size}")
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

    def _explain(self, error: sqlite3.Error, inode: int | None) -> RootwardError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED and self._derived:
            with self._exclusive():
                # Another reader may have met the damage first, and begun a new file.
                if inode in (None, self._inode()):
                    self._remove()
            message = f"The index {self.path} was damaged and is removed; try again to rebuild it."
            return RootwardError(Code.CONFLICT, message, Reason.INDEX_DAMAGED)
        if code in _DAMAGED:
            message = f"{self.path} is damaged; restore it from a backup."
            return RootwardError(Code.INTERNAL, message)
        # With no room for its shared memory, SQLite reports only a failure to read or write.
        if code == sqlite3.SQLITE_FULL or (
            code == sqlite3.SQLITE_IOERR and self._is_disk_nearly_full()
        ):
            return disk_full(self.path)
        if code == sqlite3.SQLITE_BUSY:
            message = f"Another process keeps {self.path} locked; try again when it is done."
            return RootwardError(Code.UNAVAILABLE, message)
        return RootwardError(Code.INTERNAL, f"SQLite failed on {self.path}: {error}.")

    def _is_disk_nearly_full(self) -> bool:
        try:
            disk = os.statvfs(self.path.parent)
        except OSError:
            return False
        return disk.f_bavail * disk.f_frsize < _NEARLY_FULL


def _with_step_limit(query: Callable[[sqlite3.Connection], T], connection: sqlite3.Connection) -> T:
    # In quarters, because SQLite's count goes on from the statement's last use.
    quarters = itertools.count(1)
    connection.set_progress_handler(lambda: next(quarters) > 4, BRIEF_STEPS // 4)
    try:
        return query(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise _TooLong from None
        raise
    finally:
        connection.set_progress_handler(None, 0)


def insert_rows(db: sqlite3.Connection, table: str, columns: Sequence[Sequence[object]]) -> None:
    """Add the rows whose keys are not there yet. Many to a statement take half the time."""
    width, count = len(columns), len(columns[0])
    values: list[object] = [None] * (width * count)
    for number, column in enumerate(columns):
        values[number::width] = column
    row, done = f"({', '.join('?' * width)})", 0
    # Few sizes, because a long statement is slow to prepare.
    for rows in 256, 16, 1:
        statement = f"INSERT OR IGNORE INTO {table} VALUES {', '.join([row] * rows)}"
        while count - done >= rows:
            db.execute(statement, values[done * width : (done + rows) * width])
            done += rows


def unwritable(path: Path, error: OSError) -> RootwardError:
    if is_disk_full(error):
        return disk_full(path)
    return invalid(f"{path} can't be written ({error.strerror}); check ROOTWARD_HOME.")

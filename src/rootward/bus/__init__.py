"""State that services share: records, streams, blobs, locks and queues.

Everything is named by a key, `tenant.kind.id` with as many further parts as it needs.
"""

import math
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rootward.errors import Code, Reason, RootwardError, invalid

VALUE_LIMIT = 64 << 20
"""The most bytes in one record, entry, blob or job."""
_SPECIAL = re.compile(r"[^A-Za-z0-9_-]+")


def key(*parts: str) -> str:
    """Join the parts of a key, escaping dots and other special characters."""
    return ".".join([_SPECIAL.sub(_escape, part) or "=" for part in parts])


def _escape(match: re.Match[str]) -> str:
    return "".join(f"={byte:02X}" for byte in match[0].encode(errors="surrogateescape"))


def backlog_of(queue: str, tenant: str) -> str:
    """The name of the queue that holds a tenant's jobs beyond its share of `queue`."""
    return f"{queue}--{key(tenant)}"


def conflict(name: str) -> RootwardError:
    message = f"Someone else changed {name} meanwhile; try again."
    return RootwardError(Code.CONFLICT, message, Reason.CHANGED)


def busy(name: str) -> RootwardError:
    return RootwardError(Code.CONFLICT, f"Someone else is working on {name}; wait.", Reason.LOCKED)


def checked(value: bytes) -> bytes:
    if len(value) > VALUE_LIMIT:
        message = f"{len(value):,} bytes are over the limit of {VALUE_LIMIT:,}; store less at once."
        raise invalid(message)
    return value


class Record(NamedTuple):
    key: str
    value: bytes
    revision: int


class Entry(NamedTuple):
    sequence: int
    """From 1, without gaps."""
    value: bytes


class Records(Protocol):
    """Users' data by key."""

    async def get(self, key: str) -> Record | None: ...

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]: ...

    async def put(self, key: str, value: bytes, expected: int | None = None) -> int:
        """Store a value and return its revision.

        With `expected`, raise a conflict unless that is the revision now; 0 stands for no record.
        """

    async def put_many(self, values: Mapping[str, bytes]) -> None: ...

    async def scan(self, prefix: str, after: str = "", limit: int = 1000) -> list[Record]:
        """The records whose keys continue `prefix` with further parts, in order of key.

        The empty prefix stands for every record.
        """

    async def keys_of(self, kind: str) -> list[str]:
        """The keys `tenant.kind.…` of every tenant, in order."""

    async def delete(self, key: str) -> None: ...

    async def delete_under(self, prefix: str) -> None: ...


class Streams(Protocol):
    """Users' data that has an order: append-only logs."""

    async def append(self, key: str, value: bytes, expected: int | None = None) -> int:
        """Add an entry and return its number.

        With `expected`, raise a conflict unless that is the last number now; 0 for no entries.
        """

    async def read(self, key: str, after: int = 0, limit: int = 1000) -> list[Entry]: ...

    def follow(self, key: str, after: int = 0) -> AsyncIterator[Entry]:
        """Every entry after `after`, and then each new one, without end."""

    async def keys(self, prefix: str = "") -> list[str]:
        """The streams that have entries and whose keys continue `prefix`, in order."""

    async def delete(self, key: str) -> None: ...


class Blobs(Protocol):
    """Large values by key."""

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]: ...

    async def put_many(self, values: Mapping[str, bytes]) -> None: ...

    async def keys_under(self, prefix: str) -> list[str]:
        """The keys that continue `prefix` with further parts."""

    async def delete_many(self, keys: Sequence[str]) -> None: ...

    async def delete_under(self, prefix: str) -> None: ...


class Locks(Protocol):
    """Locks across processes, which a holder's death releases."""

    def hold(self, key: str, *, wait: bool = True) -> AbstractAsyncContextManager[None]:
        """Without `wait`, raise a conflict with the reason `locked` if it is held."""

    async def is_held(self, key: str) -> bool: ...


class Delivery(Protocol):
    """A job that a worker has taken. It goes back on its queue when the lease runs out."""

    @property
    def value(self) -> bytes: ...

    @property
    def tries(self) -> int:
        """How often it has been delivered, this time included."""

    async def renew(self) -> None:
        """Start the lease again."""

    async def finish(self) -> None: ...

    async def release(self, delay: float) -> None:
        """Give it back, to be delivered again after `delay` seconds."""


class Queues(Protocol):
    """Jobs, each delivered until a worker finishes it. `rootward.jobs` builds on this."""

    lease: float
    """Seconds."""

    async def put(self, queue: str, value: bytes) -> None: ...

    async def take(self, queue: str, seconds: float = math.inf) -> Delivery | None:
        """The oldest job, or `None` if none comes in about that long."""

    async def depths(self) -> dict[str, int]:
        """The jobs that wait or are being worked on, for each queue that has any."""

    async def depth(self, queue: str) -> int:
        """With the jobs of its backlogs."""
        depths = (await self.depths()).items()
        return sum(jobs for name, jobs in depths if name.partition("--")[0] == queue)

    async def backlogs(self, queue: str) -> list[str]:
        """The names, as `backlog_of` gives them, of those that have jobs."""
        return [name for name in await self.depths() if name.startswith(f"{queue}--")]


class Size(NamedTuple):
    store: str
    """The name of a field of `Bus`."""
    key: str
    """For a job, its queue."""
    bytes: int


class Space(Protocol):
    def sizes(self) -> AsyncIterator[Size]:
        """What everything stored takes, without the store's own overhead. A key may recur."""


@dataclass(frozen=True)
class Bus:
    records: Records
    streams: Streams
    blobs: Blobs
    """Derived data. It can be made again, so an upgrade may drop it."""
    uploads: Blobs
    """What users sent, of which there may be no other copy."""
    locks: Locks
    queues: Queues
    space: Space
    shared: bool = False
    """Whether other machines may be on it, so that fanning work out helps."""

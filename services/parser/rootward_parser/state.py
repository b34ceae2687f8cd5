"""What a line remembers between runs, so that the next one costs in proportion to the change.

It is written after the snapshot is published. The summary is removed first and written last, and
names the snapshot, so a run that was killed on the way leaves a state that is known not to fit.
"""

import zlib
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from msgspec import Struct

from rootward.bus import key
from rootward.v1.common_pb2 import Scope
from rootward_parser.bridge import BlockingBlobs
from rootward_parser.packing import pack, unpack

V = TypeVar("V")
FILES_PER_SHARD = 16


class FileState(Struct, array_like=True, gc=False):
    stamp: int
    content: str = ""
    """The content's hash, or nothing if the file is left out."""
    fault: str = ""
    """Why it is left out, or indexed only in part."""
    digest: str = ""
    text_digest: str = ""
    """Of the part of the unit that the text index has."""
    reads: bytes = b""
    """The hashes of what linking it read, 32 bits each."""
    dependencies: tuple[str, ...] = ()
    lines: int = 0
    generated: bool = False


class Summary(Struct, array_like=True):
    """All that a run needs in order to see that nothing has changed."""

    version: str
    """Of the parser and of its settings."""
    snapshot: tuple[int, int]
    """The number, and the time of creation."""
    listing: str
    """A digest of the files' stamps and of their origin."""
    origin: str
    faults: dict[str, str]
    surroundings: dict[str, str]
    shards: int


def states_key(scope: Scope) -> str:
    return key(scope.tenant, "links", scope.repository)


def state_key(scope: Scope) -> str:
    return f"{states_key(scope)}.{key(scope.line)}"


def read_hash(name: str) -> int:
    """Two names with one hash only cause a file to be linked again needlessly."""
    return zlib.crc32(name.encode(errors="surrogatepass"))


class Table(Generic[V]):
    """A map whose shards are loaded when they are needed, and stored when they have changed."""

    def __init__(
        self, blobs: BlockingBlobs, name: str, shard: type[dict[str, V]], count: int, *, new: bool
    ) -> None:
        self._blobs = blobs
        self._name = name
        self._type = shard
        self._count = count
        self._shards: dict[int, dict[str, V]] = {n: {} for n in range(count)} if new else {}
        self._changed = set(self._shards)

    def get(self, name: str) -> V | None:
        return self._shard(read_hash(name) % self._count).get(name)

    def put(self, name: str, value: V | None) -> None:
        """`None` removes the entry."""
        number = read_hash(name) % self._count
        self._changed.add(number)
        if value is None:
            self._shard(number).pop(name, None)
        else:
            self._shard(number)[name] = value

    def prefetch(self, names: Iterable[str]) -> None:
        self._load({read_hash(name) % self._count for name in names})

    def everything(self) -> dict[str, V]:
        self._load(range(self._count))
        return {name: value for shard in self._shards.values() for name, value in shard.items()}

    def save(self) -> None:
        changed = sorted(self._changed)
        for start in range(0, len(changed), 256):
            numbers = changed[start : start + 256]
            self._blobs.put_many({f"{self._name}.{n}": pack(self._shards[n]) for n in numbers})

    def _shard(self, number: int) -> dict[str, V]:
        if number not in self._shards:
            self._load([number])
        return self._shards[number]

    def _load(self, numbers: Iterable[int]) -> None:
        names = {f"{self._name}.{n}": n for n in numbers if n not in self._shards}
        found: Mapping[str, bytes] = self._blobs.get_many(list(names))
        for name, number in names.items():
            self._shards[number] = unpack(found.get(name), self._type)

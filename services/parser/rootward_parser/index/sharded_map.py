"""Large maps in blobs, of which an update reads and writes only a small part."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from msgspec import Raw, msgpack

from rootward_parser.bridge import BlockingBlobs
from rootward_parser.codec import pack, unpack
from rootward_parser.index.project import name_hash

V = TypeVar("V")
_SHARDS_PER_WRITE = 256


class Sharding(NamedTuple):
    shards: int
    buckets: int
    """In each shard. A shard is large enough to compress well, and a bucket is quick to decode."""


class ShardedMap(Generic[V]):
    """Shards are loaded when they are needed, and stored when they have changed."""

    def __init__(
        self,
        blobs: BlockingBlobs,
        name: str,
        bucket: type[dict[str, V]],
        sharding: Sharding,
        *,
        new: bool,
    ) -> None:
        self._blobs = blobs
        self._name = name
        self._decode = msgpack.Decoder(bucket).decode
        self._count, self._buckets = sharding
        self._shards: dict[int, list[Raw | dict[str, V]]] = {
            number: [{} for _ in range(self._buckets)]
            for number in range(sharding.shards if new else 0)
        }
        self._changed = set(self._shards)
        self._packed: dict[int, bytes] = {}
        """Changed shards that are not saved yet."""

    def get(self, name: str) -> V | None:
        place, number = divmod(name_hash(name), self._count)
        return self._bucket(number, place % self._buckets).get(name)

    def put(self, name: str, value: V | None) -> None:
        """`None` removes the entry."""
        place, number = divmod(name_hash(name), self._count)
        self._changed.add(number)
        if value is None:
            self._bucket(number, place % self._buckets).pop(name, None)
        else:
            self._bucket(number, place % self._buckets)[name] = value

    def setdefault(self, name: str, value: V) -> V:
        """Like a dictionary's `setdefault`."""
        place, number = divmod(name_hash(name), self._count)
        found = self._bucket(number, place % self._buckets).setdefault(name, value)
        if found is value:
            self._changed.add(number)
        return found

    def prefetch(self, hashes: Iterable[int]) -> None:
        """Load in one request the shards of the names with these hashes."""
        if len(self._shards) < self._count:
            self._load({value % self._count for value in hashes})

    def everything(self) -> dict[str, V]:
        self._load(range(self._count))
        merged: dict[str, V] = {}
        for number in range(self._count):
            for place in range(self._buckets):
                merged |= self._bucket(number, place)
        return merged

    def shrink(self) -> None:
        """Keep the shards only as they are stored, which takes far less memory."""
        for number in self._changed:
            self._packed[number] = bytes(memoryview(pack(self._shards.pop(number))))
        self._shards.clear()
        self._changed.clear()

    def save(self) -> None:
        self.shrink()
        changed = sorted(self._packed)
        for start in range(0, len(changed), _SHARDS_PER_WRITE):
            numbers = changed[start : start + _SHARDS_PER_WRITE]
            self._blobs.put_many({f"{self._name}.{n}": self._packed[n] for n in numbers})

    def _bucket(self, number: int, place: int) -> dict[str, V]:
        if number not in self._shards:
            self._load([number])
        bucket = self._shards[number][place]
        if isinstance(bucket, Raw):
            bucket = self._shards[number][place] = self._decode(bucket)
        return bucket

    def _load(self, numbers: Iterable[int]) -> None:
        names = {f"{self._name}.{n}": n for n in numbers if n not in self._shards}
        found = self._blobs.get_many([name for name, n in names.items() if n not in self._packed])
        for name, number in names.items():
            self._shards[number] = [*unpack(self._packed.get(number) or found.get(name), list[Raw])]

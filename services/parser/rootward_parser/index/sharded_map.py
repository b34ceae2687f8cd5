"""Large maps in blobs, of which an update reads and writes only a small part."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from rootward_parser.bridge import BlockingBlobs
from rootward_parser.codec import pack, pack_to_keep, unpack
from rootward_parser.index.project import name_hash

V = TypeVar("V")
_SHARDS_PER_WRITE = 256


class Sharding(NamedTuple):
    shards: int
    buckets: int
    """In each shard. A shard is worth a request, and a bucket is quick to unpack."""


class ShardedMap(Generic[V]):
    """Shards are loaded when they are needed, and stored when they have changed.

    A name's slot is its hash modulo the number of all buckets, which are dealt out to the shards.
    """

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
        self._kind = bucket
        self._count = sharding.shards
        self._slots = sharding.shards * sharding.buckets
        self._packed = [pack({})] * self._slots
        self._loaded = set(range(sharding.shards if new else 0))
        self._unsaved = set(self._loaded)
        self._unpacked: dict[int, dict[str, V]] = {}
        self._changed: set[int] = set()
        """The slots whose packed form is out of date."""

    def shard_of(self, name: str) -> int:
        return name_hash(name) % self._count

    def get(self, name: str) -> V | None:
        return self._bucket(name_hash(name) % self._slots).get(name)

    def put(self, name: str, value: V | None) -> None:
        """`None` removes the entry."""
        self._changed.add(slot := name_hash(name) % self._slots)
        if value is None:
            self._bucket(slot).pop(name, None)
        else:
            self._bucket(slot)[name] = value

    def prefetch(self, hashes: Iterable[int]) -> None:
        """Load in one request the shards of the names with these hashes."""
        if len(self._loaded) < self._count:
            self._load({value % self._count for value in hashes})

    def everything(self) -> dict[str, V]:
        self._load(range(self._count))
        merged: dict[str, V] = {}
        for slot in range(self._slots):
            merged |= self._bucket(slot)
        return merged

    def packed_buckets(self) -> list[bytes]:
        """All of them, by slot."""
        self._load(range(self._count))
        self.shrink()
        return self._packed

    def shrink(self) -> None:
        """Keep the buckets only as they are stored, which takes far less memory."""
        for slot in self._changed:
            self._packed[slot] = pack_to_keep(self._unpacked[slot])
            self._unsaved.add(slot % self._count)
        self._unpacked.clear()
        self._changed.clear()

    def save(self) -> None:
        self.shrink()
        unsaved = sorted(self._unsaved)
        for start in range(0, len(unsaved), _SHARDS_PER_WRITE):
            self._blobs.put_many(
                {
                    f"{self._name}.{number}": pack(self._packed[number :: self._count])
                    for number in unsaved[start : start + _SHARDS_PER_WRITE]
                }
            )

    def _bucket(self, slot: int) -> dict[str, V]:
        bucket = self._unpacked.get(slot)
        if bucket is None:
            if slot % self._count not in self._loaded:
                self._load([slot % self._count])
            bucket = self._unpacked[slot] = unpack(self._packed[slot], self._kind)
        return bucket

    def _load(self, numbers: Iterable[int]) -> None:
        names = {f"{self._name}.{n}": n for n in numbers if n not in self._loaded}
        found = self._blobs.get_many(list(names))
        for name, number in names.items():
            self._packed[number :: self._count] = unpack(found.pop(name, None), list[bytes])
            self._loaded.add(number)

"""All that a branch has published, in the form in which a link worker holds it."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from msgspec import Raw, Struct, msgpack

from rootward_parser.codec import pack, unpack
from rootward_parser.languages.protocols import Published

_KEYS_PER_BLOCK = 64
_PUBLISHED = msgpack.Decoder(list[Published])


class PackedTable(Struct, array_like=True):
    """Sorted, so that the keys of files which a worker never reads stay packed together."""

    first_keys: list[str] = []
    blocks: list[bytes] = []

    @staticmethod
    def of(published: Mapping[str, Sequence[Published]]) -> "PackedTable":
        keys = sorted(published)
        runs = (keys[at : at + _KEYS_PER_BLOCK] for at in range(0, len(keys), _KEYS_PER_BLOCK))
        blocks = [pack({key: published[key] for key in run}) for run in runs]
        return PackedTable(keys[::_KEYS_PER_BLOCK], blocks)

    def reader(self) -> Callable[[str], Sequence[Published]]:
        """Keeps the blocks that it has unpacked."""

        @cache
        def block(number: int) -> dict[str, Raw]:
            return unpack(self.blocks[number], dict[str, Raw]) if number >= 0 else {}

        def lookup(key: str) -> Sequence[Published]:
            found = block(bisect_right(self.first_keys, key) - 1).get(key)
            return () if found is None else _PUBLISHED.decode(found)

        return lookup

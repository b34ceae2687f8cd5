"""What the files of a branch have published for each other."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from msgspec import msgpack

from rootward_parser.index.project import name_hash
from rootward_parser.index.sharded_map import ShardedMap
from rootward_parser.languages.protocols import Published

# The entry in which a file's own keys are listed.
_KEYS_OF = "\0keys:"


class Publications:
    def __init__(self, table: ShardedMap[list[Published]]) -> None:
        self._table = table

    def lookup(self, key: str) -> Sequence[Published]:
        return self._table.get(key) or ()

    def everything(self) -> dict[str, list[Published]]:
        """For others to link with. The table lets go of it, so that it is freed after that."""
        found = {k: v for k, v in self._table.everything().items() if not k.startswith(_KEYS_OF)}
        self._table.shrink()
        return found

    def replace(self, path: str, values: Mapping[str, bytes]) -> Iterator[str]:
        """Set all that a file publishes, and yield the keys whose look-ups now differ."""
        listed = self._table.get(_KEYS_OF + path)
        before = msgpack.decode(listed[0].value, type=list[str]) if listed else []
        if before != list(values):
            keys = [Published("", msgpack.encode(list(values)))] if values else None
            self._table.put(_KEYS_OF + path, keys)
        touched = [*values, *(key for key in before if key not in values)]
        self._table.prefetch(map(name_hash, touched))
        for key in touched:
            new = [Published(path, values[key])] if key in values else []
            entries = self._table.setdefault(key, new)
            if entries is new:
                yield key
                continue
            start = bisect_left(entries, (path,))
            end = start + (start < len(entries) and entries[start].path == path)
            if entries[start:end] != new:
                entries[start:end] = new
                self._table.put(key, entries or None)
                yield key

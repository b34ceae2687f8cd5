"""What the files of a branch have published for each other."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from msgspec import msgpack

from rootward_parser.index.project import name_hash
from rootward_parser.index.sharded_map import ShardedMap
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.batching import batched

# The entry in which a file's own keys are listed.
_KEYS_OF = "\0keys:"
_ENTRIES_AT_ONCE = 20_000
_Entry = tuple[str, Published]
_RUN = msgpack.Decoder(list[_Entry])


class Publications:
    def __init__(self, table: ShardedMap[list[Published]]) -> None:
        self._table = table

    def lookup(self, key: str) -> Sequence[Published]:
        return self._table.get(key) or ()

    def fill(self, files: Iterable[tuple[str, Mapping[str, bytes]]]) -> None:
        """Fill an empty table. Entries wait encoded, since as objects they take thrice the room."""
        table, runs = self._table, defaultdict[int, list[bytes]](list)
        for group in batched(_entries(files), lambda _: 1, _ENTRIES_AT_ONCE):
            by_shard = defaultdict[int, list[_Entry]](list)
            for entry in group:
                by_shard[table.shard_of(entry[0])].append(entry)
            for shard, entries in by_shard.items():
                runs[shard].append(msgpack.encode(entries))
        while runs:
            entries = sorted(entry for run in runs.popitem()[1] for entry in _RUN.decode(run))
            for key, alike in groupby(entries, itemgetter(0)):
                table.put(key, [published for _, published in alike])
            table.shrink()

    def replace(self, path: str, values: Mapping[str, bytes]) -> Iterator[str]:
        """Set all that a file publishes, and yield the keys whose look-ups now differ."""
        listed = self._table.get(_KEYS_OF + path)
        before = msgpack.decode(listed[0].value, type=list[str]) if listed else []
        if before != list(values):
            self._table.put(_KEYS_OF + path, [_keys_of(values)] if values else None)
        touched = [*values, *(key for key in before if key not in values)]
        self._table.prefetch(map(name_hash, touched))
        for key in touched:
            new = [Published(path, values[key])] if key in values else []
            entries = self._table.get(key) or []
            start = bisect_left(entries, (path,))
            end = start + (start < len(entries) and entries[start].path == path)
            if entries[start:end] != new:
                entries[start:end] = new
                self._table.put(key, entries or None)
                yield key


def _entries(files: Iterable[tuple[str, Mapping[str, bytes]]]) -> Iterator[_Entry]:
    for path, values in files:
        if values:
            yield _KEYS_OF + path, _keys_of(values)
        for key, value in values.items():
            yield key, Published(path, value)


def _keys_of(values: Mapping[str, bytes]) -> Published:
    return Published("", msgpack.encode(list(values)))

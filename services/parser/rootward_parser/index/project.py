"""The repository as languages see it, and the record of what each file's links depend on."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple

from rootward_parser.index.read_graph import ReadGraph
from rootward_parser.languages.protocols import Published, Reads

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

# A read is named by a string: a published key, or one of these and a path.
_EXISTS, _ENTRIES, _TEXT = "\0exists:", "\0entries:", "\0text:"
_NOTHING = -1
"""The node for the empty set."""
_GENERATION = 24_000
"""A cached value is dropped once between this many others and twice as many were used after it."""
_MOST_LOOKUPS_KEPT = 8192
"""Linkers remember what they make of most answers, and then have no more use for the bytes."""


def name_hash(name: str) -> int:
    """31 bits. Two reads with one hash only cause a file to be linked again needlessly."""
    return zlib.crc32(name.encode(errors="surrogatepass")) >> 1


class RecordingProject:
    """Implements `language.Project`.

    Reads form a graph whose nodes are numbers: the hash of a name, or a negative number for a set
    of nodes. So `replay` takes constant time however much was read.
    """

    def __init__(
        self,
        paths: Collection[str],
        published: Callable[[str], Sequence[Published]],
        text: Callable[[str], str | None],
    ) -> None:
        self._paths = paths
        self._published = published
        self._text = text
        self._found: dict[str, tuple[Sequence[Published], int]] = {}
        self._remembered: dict[Hashable, tuple[Any, int]] = {}
        self._newer: dict[Hashable, tuple[Any, int]] = {}
        self._older: dict[Hashable, tuple[Any, int]] = {}
        self._members = array("i")
        self._ends = array("i", [0, 0])
        """Of the members of the nodes -1, -2 and so on, after a zero."""
        self._names: set[int] = set()
        self._reads: set[Any] = set()
        self._enclosing: list[set[int]] = []

    def lookup(self, key: str) -> Sequence[Published]:
        known = self._found.get(key)
        if known is None:
            if len(self._found) >= _MOST_LOOKUPS_KEPT:
                self._found.clear()
            known = self._found[key] = self._published(key), name_hash(key)
            self._names.add(known[1])
        self._reads.add(known[1])
        return known[0]

    def has_file(self, path: str) -> bool:
        self._note(_EXISTS + path)
        return path in self._paths

    def entries(self, folder: str) -> Sequence[str]:
        folder = folder.rstrip("/")
        self._note(_ENTRIES + folder)
        return self._folders.get(folder, ())

    def read(self, path: str) -> str | None:
        self._note(_TEXT + path)
        return self._text(path)

    def remember(self, key: Hashable, compute: Callable[[*Ts], T], *arguments: *Ts) -> T:
        known = self._remembered.get(key)
        if known is None:
            known = self._remembered[key] = self._computed(compute, arguments)
        self._reads.add(known[1])
        return known[0]  # type: ignore[no-any-return]

    def cached(self, key: Hashable, compute: Callable[[*Ts], T], *arguments: *Ts) -> T:
        known = self._newer.get(key)
        if known is None:
            known = self._older.pop(key, None) or self._computed(compute, arguments)
            if len(self._newer) >= _GENERATION:
                self._older, self._newer = self._newer, {}
            self._newer[key] = known
        self._reads.add(known[1])
        return known[0]  # type: ignore[no-any-return]

    def begin(self) -> None:
        self._enclosing.append(self._reads)
        self._reads = set()

    def end(self) -> int:
        node = self._node(self._reads)
        self._reads = self._enclosing.pop()
        self._reads.add(node)
        return node

    def replay(self, reads: Reads) -> None:
        self._reads.add(reads)

    def take_reads(self) -> int:
        """The node for all that was read since the last call."""
        node = self._node(self._reads.union(*self._enclosing))
        self._reads, self._enclosing = set(), []
        return node

    def graph(self) -> ReadGraph:
        return ReadGraph(self._members.tobytes(), self._ends.tobytes())

    def names(self) -> set[int]:
        """The hashes of the names of all reads."""
        return self._names

    def _computed(self, compute: Callable[[*Ts], T], arguments: tuple[*Ts]) -> tuple[T, int]:
        self.begin()
        try:
            value = compute(*arguments)
        finally:
            reads = self.end()
        return value, reads

    def _note(self, name: str) -> None:
        self._reads.add(node := name_hash(name))
        self._names.add(node)

    def _node(self, reads: set[int]) -> int:
        if len(reads) == 1:
            return reads.pop()
        if not reads:
            return _NOTHING
        self._members.fromlist(list(reads))
        self._ends.append(len(self._members))
        return 1 - len(self._ends)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        return folders_of(self._paths)


def folders_of(paths: Iterable[str]) -> dict[str, list[str]]:
    """The sorted entries of every folder that holds one of the paths."""
    folders = defaultdict[str, list[str]](list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        while folder and folder not in folders:
            folders[folder].append(name)
            folder, _, name = folder.rpartition("/")
            name += "/"
        folders[folder].append(name)
    return {folder: sorted(names) for folder, names in folders.items()}


def reads_affected(
    before: Collection[str], after: Collection[str], changed: Iterable[str]
) -> Iterator[str]:
    """The names of the reads, other than look-ups, whose answers differ between two trees."""
    moved = False
    for path in changed:
        yield _TEXT + path
        if (path in before) != (path in after):
            moved = True
            yield _EXISTS + path
    if moved:
        old, new = folders_of(before), folders_of(after)
        yield from (_ENTRIES + name for name in old | new if old.get(name) != new.get(name))

"""The repository as languages see it, and the record of what each file's links depend on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from rootward_parser.language import Published, Reads

T = TypeVar("T")

# A read is named by a string: a published key, or one of these and a path.
_EXISTS, _ENTRIES, _TEXT = "\0exists:", "\0entries:", "\0text:"


class RecordingProject:
    """Implements `language.Project`.

    Reads form a graph: a node is a name, or a frozenset of nodes. So `replay` takes constant time
    however much was read, and the graph is flattened only once for each file.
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
        self._found: dict[str, Sequence[Published]] = {}
        self._remembered: dict[Hashable, tuple[Any, Reads]] = {}
        self._nodes: dict[frozenset[Reads], frozenset[Reads]] = {}
        self._reads: set[Reads] = set()
        self._enclosing: list[set[Reads]] = []

    def lookup(self, key: str) -> Sequence[Published]:
        self._reads.add(key)
        found = self._found.get(key)
        if found is None:
            found = self._found[key] = self._published(key)
        return found

    def has_file(self, path: str) -> bool:
        self._reads.add(_EXISTS + path)
        return path in self._paths

    def entries(self, folder: str) -> Sequence[str]:
        folder = folder.rstrip("/")
        self._reads.add(_ENTRIES + folder)
        return self._folders.get(folder, ())

    def read(self, path: str) -> str | None:
        self._reads.add(_TEXT + path)
        return self._text(path)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        known = self._remembered.get(key)
        if known is None:
            self.begin()
            try:
                value = compute()
            finally:
                reads = self.end()
            self._remembered[key] = value, reads
            return value
        self._reads.add(known[1])
        return known[0]  # type: ignore[no-any-return]

    def begin(self) -> None:
        self._enclosing.append(self._reads)
        self._reads = set()

    def end(self) -> Reads:
        reads, self._reads = self._reads, self._enclosing.pop()
        if len(reads) == 1:
            node = reads.pop()
        else:
            frozen = frozenset(reads)
            node = self._nodes.setdefault(frozen, frozen)
        self._reads.add(node)
        return node

    def replay(self, reads: Reads) -> None:
        self._reads.add(reads)

    def take_reads(self) -> list[str]:
        """The names of all that was read since the last call."""
        seen = self._reads.union(*self._enclosing)
        self._reads, self._enclosing = set(), []
        fresh = seen
        while fresh:
            fresh = set().union(*[node for node in fresh if type(node) is frozenset]) - seen
            seen |= fresh
        return [node for node in seen if type(node) is str]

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

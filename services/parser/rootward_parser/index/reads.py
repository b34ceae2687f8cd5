"""What linking each file read, kept between runs to tell which files an edit can affect."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from rootward_parser.bridge import BlockingBlobs
from rootward_parser.codec import unpack
from rootward_parser.index.read_graph import PassReads, ReadGraph, numbers
from rootward_parser.index.state import FileState

Readers = Mapping[int, Mapping[str, int]]
"""By pass, the node of each file whose edges come from it."""

MAX_SUPERSEDED = 500
"""Once more files than this were linked again since a pass, its remaining few are too."""


class BranchReads:
    """A graph for each pass of linking that some file's edges still come from."""

    def __init__(self, blobs: BlockingBlobs, key: str, passes: Mapping[int, int]) -> None:
        self._blobs = blobs
        self._key = key
        self._stored = passes
        self._graphs: dict[int, ReadGraph] = {}
        self._unsaved: dict[str, bytes] = {}
        self.passes = dict(passes)
        """How many source files each one linked, by its number."""

    @property
    def next_pass(self) -> int:
        return max(self.passes, default=0) + 1

    def add_pass(self, number: int, reads: PassReads) -> None:
        self.passes[number] = reads.files
        self._unsaved[f"{self._key}.sets.{number}"] = reads.graph
        self._unsaved[f"{self._key}.names.{number}"] = reads.names

    def readers(self, names: Collection[int], files: Readers) -> Iterator[str]:
        keys = {number: f"{self._key}.names.{number}" for number in self._stored}
        stored = self._blobs.get_many(list(keys.values()))
        for number, key in keys.items():
            read = numbers(unpack(stored.get(key), bytes))
            places = ((name, bisect_left(read, name)) for name in names)
            if hits := [name for name, at in places if at < len(read) and read[at] == name]:
                nodes = self._graph(number).holding(hits)
                yield from (path for path, node in files.get(number, {}).items() if node in nodes)

    def read_by(self, files: Iterable[FileState]) -> Iterator[int]:
        nodes = defaultdict[int, list[int]](list)
        for state in files:
            if state.link_pass:
                nodes[state.link_pass].append(state.reads)
        for number, roots in nodes.items():
            yield from self._graph(number).names(roots)

    def left_in_old_passes(self, files: Readers, stale: Collection[str]) -> list[str]:
        """The few files left from large, old passes. Linking them again frees those graphs."""
        found: list[str] = []
        for number, linked in self._stored.items():
            paths = files.get(number, {})
            left = len(paths) - sum(path in paths for path in stale)
            if linked - left > max(MAX_SUPERSEDED, 3 * left):
                found += paths
        return found

    def save(self, files: Readers) -> None:
        unused = self.passes.keys() - {number for number, linked in files.items() if linked}
        self._blobs.put_many(self._unsaved)
        if unused:
            parts = ("sets", "names")
            self._blobs.delete_many([f"{self._key}.{part}.{n}" for part in parts for n in unused])
            self.passes = {n: linked for n, linked in self.passes.items() if n not in unused}

    def _graph(self, number: int) -> ReadGraph:
        if number not in self._graphs:
            self._graphs[number] = unpack(self._blobs.get(f"{self._key}.sets.{number}"), ReadGraph)
        return self._graphs[number]

"""What one pass of linking read, in the form in which it is stored."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable

from msgspec import Struct

from rootward_parser.codec import pack

_BYTES_WORTH_NUMPY = 100_000_000
"""Searching this much, a node at a time, takes about as long as importing it."""


class ReadGraph(Struct, array_like=True, gc=False):
    """The sets that one `RecordingProject` made, as arrays of 32-bit numbers.

    Files share most of what they read. Spelling it out for each took a tenth of linking's time.
    """

    members: bytes
    """The members of all sets, concatenated. A set holds only names and earlier sets."""
    ends: bytes

    def names(self, nodes: Iterable[int]) -> set[int]:
        """The hashes of all the names that some nodes hold, however deeply."""
        members, ends = numbers(self.members), numbers(self.ends)
        pending = list(nodes)
        seen = set(pending)
        while pending:
            if (node := pending.pop()) < 0:
                fresh = set(members[ends[~node] : ends[~node + 1]]) - seen
                seen |= fresh
                pending += fresh
        return {node for node in seen if node >= 0}

    def holding(self, names: Collection[int]) -> set[int]:
        """The nodes that are one of the names, or hold one however deeply."""
        found, fresh = set(names), list(names)
        while fresh:
            is_small = len(found) * len(self.members) < _BYTES_WORTH_NUMPY
            holders = self._holders_of_few(fresh) if is_small else self._holders_of_many(fresh)
            fresh = list(holders - found)
            found |= holders
        return found

    def _holders_of_few(self, nodes: list[int]) -> set[int]:
        holders, ends = set[int](), numbers(self.ends)
        for node in nodes:
            wanted, at = array("i", [node]).tobytes(), -1
            while (at := self.members.find(wanted, at + 1)) >= 0:
                place, askew = divmod(at, len(wanted))
                if not askew:
                    holders.add(-bisect_right(ends, place))
        return holders

    def _holders_of_many(self, nodes: list[int]) -> set[int]:
        import numpy as np

        members, ends = (np.frombuffer(each, np.intc) for each in (self.members, self.ends))
        places = np.flatnonzero(np.isin(members, nodes, kind="table" if nodes[0] < 0 else None))
        return set((-np.searchsorted(ends, places, side="right")).tolist())


class PassReads(Struct, array_like=True, gc=False):
    files: int
    """How many source files the pass linked."""
    graph: bytes
    """The packed `ReadGraph`."""
    names: bytes
    """The hashes of all names, sorted and packed. They show that most edits affect no file."""

    @staticmethod
    def of(files: int, graph: ReadGraph, names: Iterable[int]) -> "PassReads":
        return PassReads(files, pack(graph), pack(array("i", sorted(names)).tobytes()))


def numbers(data: bytes) -> memoryview:
    return memoryview(data).cast("i")

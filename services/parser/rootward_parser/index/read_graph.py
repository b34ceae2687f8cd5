"""What one pass of linking read, in the form in which it is stored."""

from array import array
from collections.abc import Collection, Iterable

from msgspec import Struct

from rootward_parser.codec import pack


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
        import numpy as np

        members, ends = (np.frombuffer(each, np.intc) for each in (self.members, self.ends))
        found, fresh = set(names), list(names)
        while fresh:
            places = np.flatnonzero(np.isin(members, fresh, kind="table" if fresh[0] < 0 else None))
            holders = set((-np.searchsorted(ends, places, side="right")).tolist())
            fresh = list(holders - found)
            found |= holders
        return found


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

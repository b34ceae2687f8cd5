"""The states of a branch's files, with the views of them that an update needs."""

from collections import defaultdict
from copy import copy
from typing import NamedTuple

from rootward.lru import LruCache
from rootward_parser.index.state import FileState


class FileStates:
    """The views are kept up to date, since making one takes a walk over every file."""

    def __init__(self, states: dict[str, FileState]) -> None:
        self.states = states
        self.stamps = {path: state.stamp for path, state in states.items()}
        self.suffixes = {path: state.suffix for path, state in states.items() if state.content}
        """Of the files that are not left out."""
        self.faults = {path: state.fault for path, state in states.items() if state.fault}
        self.reads = defaultdict[int, dict[str, int]](dict)
        """By pass of linking, each source file's node in that pass's `ReadGraph`."""
        for path, state in states.items():
            if state.link_pass:
                self.reads[state.link_pass][path] = state.reads

    def copy(self) -> "FileStates":
        made = copy(self)
        made.states, made.stamps = self.states.copy(), self.stamps.copy()
        made.suffixes, made.faults = self.suffixes.copy(), self.faults.copy()
        made.reads = defaultdict(
            dict, {n: files.copy() for n, files in self.reads.items() if files}
        )
        return made

    def put(self, path: str, state: FileState | None) -> None:
        """`None` removes it."""
        if (old := self.states.get(path)) and old.link_pass:
            del self.reads[old.link_pass][path]
        self.faults.pop(path, None)
        if state is None:
            del self.states[path], self.stamps[path]
        else:
            self.states[path], self.stamps[path] = state, state.stamp
            if state.fault:
                self.faults[path] = state.fault
            if state.link_pass:
                self.reads[state.link_pass][path] = state.reads
        if state and state.content:
            self.suffixes[path] = state.suffix
        else:
            self.suffixes.pop(path, None)


class Saved(NamedTuple):
    token: bytes
    """That of the summary which was saved with them."""
    files: FileStates


RecentStates = LruCache[str, Saved]
"""What this process saved last, by the key of a branch's state. It need not be read again."""

"""What indexing needs of a set of files, wherever they are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_parser.facts import Skip

NO_STAMP = 0
"""The stamp of a file whose changes can't be detected, so that it is read every time."""
_SIZE_BITS = 0xFF
NAME_CLASH = "its name is not UTF-8, and another file has the escaped form of that name"
_BUILD_FILES = {
    "go.mod",
    "go.work",
    "package.json",
    "jsconfig.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.cfg",
    "composer.json",
}


@dataclass
class Listing:
    origin: Snapshot
    """Where the files come from: the fields of a snapshot that the parser fills in."""
    stamps: dict[str, int] = field(default_factory=dict)
    """The files to read. A file's stamp changes whenever its content does."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reasons by path. A folder's path ends with a slash."""
    build_files: dict[str, str] = field(default_factory=dict)
    """The text of the build files above an indexed subfolder, which languages may consult."""
    identity: str = ""
    """Changes with any file that `Tree.keep` keeps, also one that is not indexed."""


class Tree(Protocol):
    def scan(self) -> Listing: ...

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | Skip]]:
        """The contents of listed files, in any order."""

    def keep(self, scope: Scope, exists: Callable[[int], bool]) -> None:
        """Make the files available as the archive of a snapshot, unless they are a folder's.

        `exists` says which of the branch's other snapshots still need theirs.
        """


def stamp_of(identity: int, size: int) -> int:
    """Its last bits are the size's, by which the files of two trees can be compared unread."""
    return identity & ~_SIZE_BITS | size & _SIZE_BITS


def size_in(stamp: int) -> int:
    return stamp & _SIZE_BITS


def printable_path(path: str) -> str:
    r"""A path as ids hold it: a byte that is not UTF-8 is written like `\xe9`."""
    if path.isascii():
        return path
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_build_file(name: str) -> bool:
    return name in _BUILD_FILES or (name.startswith("tsconfig") and name.endswith(".json"))

"""Paths within the repository, for finding the manifests above a file and what they point to."""

import posixpath
from collections.abc import Iterator


def join(folder: str, *relative: str) -> str:
    """The root is the empty string."""
    path = posixpath.normpath(posixpath.join(folder, *relative))
    return "" if path == "." else path


def folders_above(folder: str) -> Iterator[str]:
    """The folder itself, and so on to the root."""
    yield folder
    while folder:
        folder = folder.rpartition("/")[0]
        yield folder

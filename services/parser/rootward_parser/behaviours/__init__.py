"""Endpoints, queries, handlers, commands and jobs."""

from collections.abc import Mapping, Sequence

from tree_sitter import Tree

from rootward_parser.facts import Definition, FileFacts, Link
from rootward_parser.language import Linker, Project


def extract(language: str, tree: Tree, source: bytes, facts: FileFacts) -> bytes:
    """What one file shows on its own. If it is empty, the other two are not called for the file."""
    return b""


def publish(path: str, facts: FileFacts, found: bytes) -> Mapping[str, bytes]:
    """What other files may look up, as in `Language.publish`."""
    return {}


def link(
    project: Project, linker: Linker, path: str, facts: FileFacts, found: bytes
) -> tuple[Sequence[Definition], Sequence[Link]]:
    """The file's further symbols and edges."""
    return (), ()

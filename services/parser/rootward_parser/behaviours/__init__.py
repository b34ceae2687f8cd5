"""Endpoints, queries, handlers, commands and jobs.

The files under `frameworks/` say what to look for. `sites` and `wiring` read one file; `routes` and
`nodes` resolve what they found against the rest of the repository.
"""

from collections.abc import Mapping, Sequence

from msgspec import msgpack
from tree_sitter import Tree

from rootward_parser.behaviours.names import Names
from rootward_parser.behaviours.nodes import Nodes
from rootward_parser.behaviours.records import Found
from rootward_parser.behaviours.routes import publication
from rootward_parser.behaviours.sites import find_sites
from rootward_parser.behaviours.sql import find_statements
from rootward_parser.behaviours.syntax import Source
from rootward_parser.behaviours.viewsets import find_viewsets
from rootward_parser.behaviours.wiring import Wiring
from rootward_parser.facts import Definition, FileFacts, Link
from rootward_parser.language import Linker, Project


def extract(language: str, tree: Tree, source: bytes, facts: FileFacts) -> bytes:
    """What one file shows on its own. If it is empty, the other two are not called for the file."""
    file = Source(tree, source, facts.definitions)
    found = Wiring(file, language).read(find_sites(file, language))
    found.marks += find_statements(file)
    found.viewsets.update(find_viewsets(file))
    return b"" if found == Found(language) else msgpack.encode(found)


def publish(path: str, facts: FileFacts, found: bytes) -> Mapping[str, bytes]:
    """What other files may look up, as in `Language.publish`."""
    return publication(path, facts, msgpack.decode(found, type=Found))


def link(
    project: Project, linker: Linker, path: str, facts: FileFacts, found: bytes
) -> tuple[Sequence[Definition], Sequence[Link]]:
    """The file's further symbols and edges."""
    return Nodes(Names(project, linker, path, facts)).build(msgpack.decode(found, type=Found))

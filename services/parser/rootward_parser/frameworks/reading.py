"""What frameworks' patterns find in one file."""

from msgspec import msgpack
from tree_sitter import Tree

from rootward_parser.facts import FileFacts
from rootward_parser.frameworks.classes import find_controllers
from rootward_parser.frameworks.records import FrameworkFacts
from rootward_parser.frameworks.routers import RouterReader
from rootward_parser.frameworks.sites import find_sites
from rootward_parser.frameworks.sql import find_statements
from rootward_parser.frameworks.syntax import Source
from rootward_parser.frameworks.viewsets import find_viewsets


def extract(language: str, tree: Tree, source: bytes, facts: FileFacts) -> bytes:
    """One file's `FrameworkFacts`, encoded, or nothing if there are none."""
    file = Source(tree, source, facts.definitions)
    found = RouterReader(file, language).read(find_sites(file, language))
    found.usages += find_statements(file)
    found.viewsets.update(find_viewsets(file))
    found.controllers += find_controllers(file, language)
    return b"" if found == FrameworkFacts(language) else msgpack.encode(found)

"""What frameworks publish for a file, and what they add to its symbols and edges."""

from collections.abc import Mapping, Sequence

from msgspec import msgpack

from rootward_parser.facts import Definition, FileFacts, Link, symbol_id
from rootward_parser.frameworks import routes
from rootward_parser.frameworks.classes import publish_controllers
from rootward_parser.frameworks.crossing import crossings, outgoing, served
from rootward_parser.frameworks.file_routes import file_routes
from rootward_parser.frameworks.patterns import FAMILIES
from rootward_parser.frameworks.queries import mapper_links
from rootward_parser.frameworks.records import FrameworkFacts
from rootward_parser.frameworks.symbols import SymbolBuilder
from rootward_parser.frameworks.workspace import File
from rootward_parser.languages import language_for


def _decoded(path: str, language: str, facts: FileFacts, encoded: bytes) -> FrameworkFacts:
    found = msgpack.decode(encoded, type=FrameworkFacts) if encoded else FrameworkFacts(language)
    found.usages += file_routes(path, language, facts)
    return found


def publish(path: str, suffix: str, facts: FileFacts, encoded: bytes) -> Mapping[str, bytes]:
    """What other files may look up, as in `Language.publish`."""
    found = _decoded(path, language_for(suffix).name, facts, encoded)
    return {
        **routes.publication(path, suffix, facts, found),
        **served.publication(path, suffix, facts, found),
        **publish_controllers(found.controllers),
    }


def link(
    file: File, encoded: bytes, own: Sequence[Link]
) -> tuple[list[Definition], list[Link], dict[str, str]]:
    """The symbols, edges and attributes that frameworks add to what the file's language found."""
    usages = _decoded(file.path, file.language, file.facts, encoded).usages
    built = list(SymbolBuilder(file, own).build(usages))
    links = [
        Link(t.kind, symbol_id(file.path, each.definition.id), t.id, t.line, t.confidence)
        for each in built
        for t in each.targets
    ]
    crossing, calls = crossings(file, built, own)
    links += crossing
    links += mapper_links(file) if FAMILIES.get(file.language) == "jvm" else ()
    return [each.definition for each in built], links, outgoing.attributes_of(calls)

"""What a class adds to its routes: its decorators, its bases' and its subclasses'."""

import re
from collections.abc import Iterator, Mapping

from msgspec import msgpack

from rootward.v1.common_pb2 import SYMBOL_KIND_CLASS
from rootward_parser.facts import Definition, symbol_id
from rootward_parser.frameworks.decorators import decorators_of, labels_of
from rootward_parser.frameworks.patterns import Pattern, patterns_of
from rootward_parser.frameworks.records import Controller
from rootward_parser.frameworks.strings import constant
from rootward_parser.frameworks.syntax import Source
from rootward_parser.frameworks.workspace import File

_BASES = re.compile(r"\b(?:class|interface|object) \w+(.*)", re.DOTALL)
_MAX_ANCESTORS = 16


def bases_of(definition: Definition) -> list[str]:
    found = _BASES.search(definition.signature)
    listed = found[1] if found else ""
    for _ in range(3):
        listed = re.sub(r"<[^<>]*>|\([^()]*\)", "", listed)
    return [name for name in re.findall(r"[\w.]+", listed) if name.rpartition(".")[2][:1].isupper()]


def lineage(file: File, definition: Definition) -> Iterator[tuple[File, Definition]]:
    """A class, and then its ancestors in the repository."""
    pending = [(file, definition)]
    for file, definition in pending:
        yield file, definition
        if len(pending) < _MAX_ANCESTORS:
            found = (file.resolve(definition.parent, base) for base in bases_of(definition))
            pending += filter(None, map(file.definition, found))


def find_controllers(file: Source, language: str) -> Iterator[Controller]:
    for pattern in patterns_of(language):
        if not (pattern.controllers and any(w.encode() in file.data for w in pattern.controllers)):
            continue
        for each in file.definitions:
            if each.kind == SYMBOL_KIND_CLASS and (bases := bases_of(each)):
                decorators = decorators_of(file, each)
                if any(call.text in pattern.controllers for call in decorators):
                    prefixes = labels_of(decorators, pattern.class_prefix, pattern.label)
                    yield Controller(each.id, bases, prefixes)


def publish_controllers(controllers: list[Controller]) -> Mapping[str, bytes]:
    names = {base.rpartition(".")[2] for each in controllers for base in each.bases}
    return {f"controller:{name}": msgpack.encode(controllers) for name in sorted(names)}


def heirs_of(file: File, owner: Definition) -> Iterator[tuple[File, str, list[str]]]:
    """The controllers that extend a class or interface, each with its own prefixes."""
    wanted = symbol_id(file.path, owner.id)
    for path, value in file.project.lookup(f"controller:{owner.name}"):
        home = file.workspace.file(path, file)
        for heir in msgpack.decode(value, type=list[Controller]):
            if home and any(home.resolve(heir.id, base) == wanted for base in heir.bases):
                yield home, heir.id, [constant(home, prefix) for prefix in heir.prefixes]


def inherited_prefixes(file: File, owner: Definition, pattern: Pattern) -> list[str]:
    """Those of the nearest ancestor that has any."""
    for home, ancestor in list(lineage(file, owner))[1:]:
        if found := labels_of(
            decorators_of(home.source, ancestor), pattern.class_prefix, pattern.label
        ):
            return [constant(home, prefix) for prefix in found]
    return []

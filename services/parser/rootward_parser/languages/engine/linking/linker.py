"""The engine's implementation of `Linker`."""

from collections.abc import Iterable

from msgspec import msgpack

from rootward_parser.facts import EXTERNAL, FileFacts, Link
from rootward_parser.languages.engine.linking.edges import FileEdges
from rootward_parser.languages.engine.records import UNKNOWN, Body, LocalTerms
from rootward_parser.languages.engine.resolution.hooks import ResolutionHooks
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Instance,
    Unit,
    Value,
    first_of,
)
from rootward_parser.languages.protocols import Project

_BODY = msgpack.Decoder(Body)
_LOCAL_TERMS = msgpack.Decoder(LocalTerms)


class _OpenFile:
    def __init__(self, facts: FileFacts, body: Body, unit: Unit) -> None:
        self.facts = facts
        self.body = body
        self.unit = unit
        self._local_terms: LocalTerms | None = None

    def local_term(self, scope: Entity, name: str) -> int:
        if self._local_terms is None:
            self._local_terms = _LOCAL_TERMS.decode(self.body.local_terms)
        for level in scope.outward():
            if name in (terms := self._local_terms.get(level.declaration.symbol, {})):
                return terms[name]
        return UNKNOWN


class QueryLinker:
    def __init__(self, language: ResolutionHooks, project: Project) -> None:
        self._language = language
        self._resolver = Resolver(language, project)
        self._latest: _OpenFile | None = None

    def _open(self, path: str, facts: FileFacts) -> _OpenFile:
        """A file is linked, and then asked about many names."""
        unit, latest = self._resolver.catalog.unit(path), self._latest
        if latest is not None:
            if latest.facts is facts and latest.unit.path == path:
                return latest
            latest.unit.close()
        body = _BODY.decode(facts.body)
        if unit is None or unit.published != body.public:
            unit = Unit(self._language, path, body.public)
        unit.open(body.private)
        self._latest = _OpenFile(facts, body, unit)
        return self._latest

    def link(self, path: str, facts: FileFacts) -> Iterable[Link]:
        file, resolver = self._open(path, facts), self._resolver
        lines = {definition.id: definition.start_line for definition in facts.definitions}
        return resolver.memo.apart(
            lambda: FileEdges(resolver, file.unit).all(file.body.sites, lines)
        )

    def resolve(self, path: str, facts: FileFacts, scope: str, name: str) -> str | None:
        file = self._open(path, facts)
        return self._resolver.memo.apart(lambda: self._resolve(file, scope, name))

    def _resolve(self, file: _OpenFile, scope: str, name: str) -> str | None:
        resolver, unit = self._resolver, file.unit
        places = (
            entity
            for entity in unit.entities
            if (entity.declaration.symbol == scope if scope else "open" in entity.marks)
        )
        inside = next(places, unit.file)
        head, *rest = self._language.split(name) or [""]
        value: Value | None
        receiver: Value | None = None
        if head in ("this", "self", "$this") and (this := resolver.this(inside)):
            value = this
        elif local := file.local_term(inside, head):
            value = resolver.value(unit, local)
        else:
            value, receiver = _first(resolver, inside, head)
        for member in rest:
            holder = resolver.value_of(value, receiver) if isinstance(value, Entity) else value
            found = resolver.names.member(holder, member, "value", unit)
            value, receiver = found.first, found.receiver
        value = first_of(value)
        value = value.of if isinstance(value, Instance) else value
        if isinstance(value, Entity) and value.kind == "variable":
            held = self._language.default_export(resolver, resolver.value_of(value, receiver))
            value = held if not value.id and isinstance(held, Entity | External) else value
        if isinstance(value, External):
            return EXTERNAL + value.name if value.library else None
        return (
            resolver.calls.implementation(value).id or None if isinstance(value, Entity) else None
        )


def _first(resolver: Resolver, scope: Entity, name: str) -> tuple[Value | None, Value | None]:
    found = resolver.names.lexical(scope, name, "value")
    if isinstance(found.first, External) and not found.first.library:
        # A library's wildcard import is the likeliest source of a name that nothing declares.
        opened = (
            resolver.refer(scope.unit, scope.unit.entities[index].declaration.value, "type").first
            for level in scope.outward()
            for index in level.declaration.wildcards
        )
        libraries = [each for each in opened if isinstance(each, External)]
        if len(libraries) == 1:
            return External(f"{libraries[0].name}.{name}", libraries[0].library), None
    return found.first, found.receiver

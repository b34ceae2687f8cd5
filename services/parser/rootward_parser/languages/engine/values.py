"""What a term can evaluate to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct, msgpack

from rootward.test_files import is_test_file
from rootward_parser.languages.engine.records import FILE, Declaration, SymbolTable, Term
from rootward_parser.languages.engine.traits import Traits

Want = Literal["value", "call", "type", "write"]
"""One name may be a field, a method, a class and a setter at once."""

LIST = "[]"
TUPLE = "()"


_SYMBOL_TABLE = msgpack.Decoder(SymbolTable)


class Unit:
    """A file. The one being linked is open, and the others have only what they published.

    A linker has one for each file, so units and entities are compared by identity.
    """

    __slots__ = (
        "base_namespace",
        "entities",
        "is_test",
        "path",
        "public_entities",
        "public_terms",
        "published",
        "terms",
    )

    def __init__(self, language: Traits, path: str, published: bytes) -> None:
        table = _SYMBOL_TABLE.decode(published)
        self.path = path
        self.published = published
        self.base_namespace = language.base_namespace(path)
        self.is_test = is_test_file(path)
        self.public_entities = len(table.declarations)
        self.public_terms = len(table.terms)
        self.entities: list[Entity] = []
        self.terms: list[Term] = []
        self.open(table)

    @property
    def file(self) -> Entity:
        return self.entities[FILE]

    def open(self, rest: SymbolTable) -> None:
        entities = self.entities
        added = [Entity(self, at, each) for at, each in enumerate(rest.declarations, len(entities))]
        entities += added
        for entity in added:
            entity.parent = entities[entity.declaration.parent]
        self.terms += rest.terms

    def close(self) -> None:
        del self.entities[self.public_entities :]
        del self.terms[self.public_terms :]


class Entity:
    """A declaration in a file: a function, variable, module or class (not its instance)."""

    __slots__ = (
        "declaration",
        "id",
        "index",
        "is_public",
        "kind",
        "marks",
        "name",
        "parent",
        "unit",
    )

    def __init__(self, unit: Unit, index: int, declaration: Declaration) -> None:
        symbol = declaration.symbol
        self.unit = unit
        self.index = index
        self.declaration = declaration
        self.kind: str = declaration.kind
        self.name = declaration.name
        self.marks = declaration.marks
        self.parent: Entity = self
        self.is_public = index < unit.public_entities
        self.id = f"{unit.path}::{symbol}" if symbol else unit.path if index == FILE else ""
        """Empty if it is not a symbol of the graph."""

    def marked(self, mark: str) -> bool:
        return mark in self.marks

    def members(self, name: str) -> list[Entity]:
        """The members of this name that are declared directly inside it."""
        indexes = self.declaration.members.get(name)
        if indexes is None:
            return []
        entities = self.unit.entities
        return [entities[indexes[0]]] if len(indexes) == 1 else [entities[at] for at in indexes]

    def outward(self) -> list[Entity]:
        entity, levels = self, [self]
        while entity.index != FILE:
            entity = entity.parent
            levels.append(entity)
        return levels

    def qualified(self) -> tuple[str, ...]:
        names: tuple[str, ...] = ()
        entity = self
        while entity.index != FILE:
            if entity.name:
                names = (*entity.declaration.qualifiers, entity.name, *names)
            entity = entity.parent
        return self.unit.base_namespace + names


class Namespace(Struct, frozen=True, gc=False):
    names: tuple[str, ...] = ()


class External(Struct, frozen=True, gc=False):
    """Something outside the repository."""

    name: str
    """The library's own qualified name for it."""
    library: str = ""
    """Empty for what is built in, or simply not found."""

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]


class Instance(Struct, frozen=True, gc=False):
    of: Entity | External
    arguments: tuple[Value | None, ...] = ()


class Union(Struct, frozen=True, gc=False):
    """A union or intersection. A member comes from the first value that has it."""

    values: tuple[Value, ...]


Value: TypeAlias = Entity | Namespace | External | Instance | Union
Bindings: TypeAlias = Mapping[str, Value | None]


class Found(Struct, frozen=True, gc=False):
    """What a name refers to: several values if it is overloaded."""

    first: Value | None = None
    receiver: Value | None = None
    """The object or class that it is a member of."""
    exact: bool = True
    """Whether scopes and imports alone decided it."""
    others: tuple[Value, ...] = ()

    @property
    def values(self) -> tuple[Value, ...]:
        return () if self.first is None else (self.first, *self.others)

    def inferred(self) -> Found:
        return Found(self.first, self.receiver, False, self.others)


NOTHING = Found()
NULL = Instance(External("null"))


def library_instance(name: str, *arguments: Value | None) -> Instance:
    return Instance(External(name), arguments)


def alternatives(value: Value | None) -> tuple[Value, ...]:
    if isinstance(value, Union):
        return value.values
    return () if value is None else (value,)


def union(values: Iterable[Value | None]) -> Value | None:
    flat = tuple({each: None for value in values for each in alternatives(value)})[:8]
    return Union(flat) if len(flat) > 1 else flat[0] if flat else None


def first_of(value: Value | None) -> Value | None:
    return value.values[0] if isinstance(value, Union) else value


def type_variable(value: Value | None) -> str:
    """The name of the type parameter that a value is an instance of, if it is."""
    if isinstance(value, Instance) and isinstance(value.of, Entity) and value.of.kind == "generic":
        return value.of.name
    return ""


def substitute(value: Value | None, bindings: Bindings, depth: int = 4) -> Value | None:
    """Replace type parameters. The depth keeps a recursive type from growing without end."""
    if not bindings:
        return value
    if not depth:
        return None
    if isinstance(value, Union):
        return union(substitute(each, bindings, depth) for each in value.values)
    if not isinstance(value, Instance):
        return value
    if value.arguments:
        given = tuple([substitute(each, bindings, depth - 1) for each in value.arguments])
        return Instance(value.of, given)
    # A Go method names its receiver's parameters without declaring them.
    name = value.of.name if isinstance(value.of, External) else type_variable(value)
    return bindings.get(name) or value


def symbols_first(value: Value | None) -> list[Value]:
    """The alternatives. What a wrapper returns stands beside what it wraps, which says more."""
    if not isinstance(value, Union):
        return [] if value is None else [value]
    return sorted(value.values, key=lambda each: not (isinstance(each, Entity) and each.id))

"""What an expression may be: a few atoms, in an order that depends on the source alone."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from msgspec import Struct

# What an atom is. "Class", "function" and "variable" mean that `id` is the whole id of one.
MODULE: Final = 0  # id: a file, or a folder with its closing slash
EXTERNAL: Final = 1  # id: a library's qualified name for it
OBJECT: Final = 2  # id: the external class or function that made it
CLASS: Final = 3  # class; parts: its type arguments
SUBCLASS: Final = 4  # that class or one derived from it
SELF_CLASS: Final = 5  # the class of a method's receiver
INSTANCE: Final = 6  # an instance of a CLASS
SUBTYPE: Final = 7  # an instance of a SUBCLASS
SELF: Final = 8  # an instance of a SELF_CLASS
FUNCTION: Final = 9  # function; parts: the receiver, if it is bound
SUPER: Final = 10  # the class after which look-up starts; parts: the receiver
SEQUENCE: Final = 11  # id: the generator that runs when it is iterated, if any; parts: items
MAPPING: Final = 12  # parts: keys, values
TUPLE: Final = 13  # parts: each item
CALLABLE: Final = 14  # parts: the result
MANAGER: Final = 15  # parts: what `with` binds
HINT: Final = 16  # a form such as `list[int]`; parts: the values that it describes
PATTERN: Final = 17  # id: a string, with * for the part that varies
ACCESSOR: Final = 18  # the result of `property(...)`; parts: getter, setter

# Atoms that stand for values not worked out yet.
PROPERTY: Final = 19  # the function that computes it; parts: the receiver
VARIABLE: Final = 20  # variable; parts: the receiver, if it was found as an attribute
PARAMETER: Final = 21  # id: a function, a colon and the parameter's name
TYPE_VARIABLE: Final = 22  # id: its name; parts: its bound

CLASSES: Final = frozenset({CLASS, SUBCLASS, SELF_CLASS})
INSTANCES: Final = frozenset({INSTANCE, SUBTYPE, SELF})
CONTAINERS: Final = frozenset({SEQUENCE, MAPPING, TUPLE})

_MAX_ATOMS = 80
_MAX_DEPTH = 4


class Atom(Struct, frozen=True, cache_hash=True, gc=False):
    kind: int
    id: str = ""
    parts: tuple["Value", ...] = ()
    depth: int = 0
    is_alternative: bool = False
    """Not the member that look-up finds first, but one that a subclass may put in its place."""


Value = tuple[Atom, ...]


def union(atoms: Iterable[Atom]) -> Value:
    return tuple(dict.fromkeys(atoms))[:_MAX_ATOMS]


@lru_cache(maxsize=16_384)
def compound(kind: int, identifier: str, *parts: Value) -> Atom:
    """An atom that holds others. Nesting is limited, since code can nest a value in itself.

    Equal ones are mostly one object, so that comparing them needs no descent.
    """
    depth = 0
    for part in parts:
        for atom in part:
            if atom.depth > depth:
                depth = atom.depth
    if depth >= _MAX_DEPTH:
        parts = tuple(tuple(atom for atom in part if atom.depth < _MAX_DEPTH) for part in parts)
        depth = _MAX_DEPTH - 1
    return Atom(kind, identifier, parts, depth + 1)


def sequence(items: Value) -> Value:
    return (compound(SEQUENCE, "", items),)


def instance_of(cls: Atom) -> Atom:
    return Atom(cls.kind + INSTANCE - CLASS, cls.id, cls.parts, cls.depth)


def class_of(instance: Atom) -> Atom:
    return Atom(instance.kind - INSTANCE + CLASS, instance.id, instance.parts, instance.depth)


def items_of(container: Atom) -> Value:
    """What iterating a built-in container gives."""
    if container.kind == TUPLE:
        return union(atom for part in container.parts for atom in part)
    return container.parts[0]


def path_of(identifier: str) -> str:
    return identifier.rpartition("::")[0]

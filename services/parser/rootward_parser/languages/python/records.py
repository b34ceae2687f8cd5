"""What a file tells other files, in pieces small enough that an edit changes few of them."""

from typing import Final

from msgspec import Struct

from rootward_parser.languages.python.ops import IS_FUNCTION, IS_PROPERTY, Op

# The keys' prefixes, with what follows them and what is stored.
MODULE: Final = "py:o:"  # a module's path without its suffix or `/__init__`: nothing
PACKAGE: Final = "py:p:"  # a package's own name: nothing
NAMES: Final = "py:n:"  # `names_key`: bindings by name
EXPORTS: Final = "py:e:"  # a path: Exports
CLASS: Final = "py:c:"  # an id: Class
FUNCTION: Final = "py:f:"  # an id: Function
RESULT: Final = "py:r:"  # an id: Result
VARIABLE: Final = "py:v:"  # an id: a slice for each assignment
SUBCLASSES: Final = "py:s:"  # a base's bare name, after the path in tests: definitions
METHODS: Final = "py:m:"  # a method's name: the classes that define it
PROTOCOLS: Final = "py:i"  # nothing: the protocols, each with the first of its methods
CALLS: Final = "py:a:"  # a callee's bare name: a slice for each call
INDIRECT_CALLS: Final = "py:x:"  # a path: a slice for each call of a computed function there
FIXTURES: Final = "py:t:"  # a fixture's name: definitions
AUTOMATIC_FIXTURES: Final = "py:u:"  # a path: the names of its `autouse` fixtures
STORES: Final = "py:w:"  # an attribute's name: a slice for each assignment from outside its class

MAX_SITES: Final = 80
"""How many of the slices under one key of calls or stores are looked at."""


class Slice(Struct, array_like=True, gc=False):
    """The operations that one value depends on, without their lines."""

    scope: str
    ops: list[Op]
    root: int


class Binding(Struct, array_like=True, gc=False, omit_defaults=True):
    role: int
    text: str
    """A definition, or an imported module."""
    name: str = ""
    """The name taken from that module."""


class Exports(Struct, array_like=True, gc=False):
    stars: list[str]
    exported: list[str] | None


class Class(Struct, array_like=True, gc=False):
    members: dict[str, list[Binding]]
    bases: list[Slice]
    metaclass: Slice | None
    type_parameters: list[str]


class Function(Struct, array_like=True, gc=False):
    role: int
    parent: str
    parameters: tuple[str, ...]
    hints: list[Slice | None]
    """One for each parameter, then one for the result. Empty if the result has none."""
    decorated: Slice | None
    is_generator: bool
    is_context_manager: bool
    is_empty: bool
    extends: bool
    """Whether it mentions a method of its own name, as in calling the one that it overrides."""
    is_fixture: bool = False


class Result(Struct, array_like=True, gc=False):
    """What a function returns or, if it is a generator, yields."""

    values: list[Slice]


def names_key(path: str, name: str, is_test: bool) -> str:
    """Few files depend on a file of tests, so its names are not worth a key each."""
    return f"{NAMES}{path}" if is_test else f"{NAMES}{path}:{name}"


def method_names(members: dict[str, list[Binding]]) -> list[str]:
    return sorted(
        name
        for name, bindings in members.items()
        if bindings and IS_FUNCTION <= bindings[0].role <= IS_PROPERTY and name.isidentifier()
    )

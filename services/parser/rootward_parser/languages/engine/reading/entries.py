"""A file's declarations, scopes and local variables, while they still have syntax nodes."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct, field
from tree_sitter import Node

from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.records import CLASSES, Kind


class Origin(Struct, frozen=True):
    """A declared type, a value or a parameter, and the steps that destructuring takes from it."""

    type: Node | None
    value: Node | None
    steps: tuple[tuple[str, str], ...] = ()
    parameter: tuple[Entry, int] | None = None

    def then(self, operation: str, argument: str = "") -> Origin:
        return Origin(self.type, self.value, (*self.steps, (operation, argument)), self.parameter)


class Import(NamedTuple):
    alias: str
    """The name that it binds, if any."""
    module: str = ""
    """What `locate` is given. If empty, `members` start in the file itself."""
    members: tuple[str, ...] = ()
    """The member names that lead from the module to the imported value."""
    everything: bool = False
    value: Node | None = None
    """An expression to bind instead."""


class Entry(Struct, eq=False):
    """A declaration, while it still has its syntax."""

    kind: Kind
    name: str
    """The symbol's name."""
    key: str
    """The key that it is looked up by."""
    parent: Entry | None
    capture: Capture
    marks: set[str]
    qualifiers: tuple[str, ...] = ()
    symbol: str = ""
    docstring: str = ""
    members: list[Entry] = field(default_factory=list)
    generics: list[Entry] = field(default_factory=list)
    parameters: list[Capture] = field(default_factory=list)
    values: list[Origin] = field(default_factory=list)
    imported: Import | None = None

    def outward(self) -> list[Entry]:
        entry, levels = self, [self]
        while entry.parent is not None:
            entry = entry.parent
            levels.append(entry)
        return levels

    def enclosing_class(self) -> Entry | None:
        return next((entry for entry in self.outward() if entry.kind in CLASSES), None)


class Local(Struct, eq=False):
    name: str
    start: int
    """The byte from which it is visible."""
    origins: list[Origin] = field(default_factory=list)
    entry: Entry | None = None
    """Set for a nested function, class, import or type parameter."""
    wider: Local | None = None
    """The variable that a type test narrowed into this one."""
    narrowings: list[Origin] = field(default_factory=list)


class Scope(Struct, eq=False):
    parent: Scope | None
    entry: Entry
    end: int
    is_local: bool = False
    names: dict[str, list[Local]] = field(default_factory=dict)
    symbol: int = -1
    """The position of the innermost entry that is a symbol, once that was asked for."""

    def bind(self, local: Local) -> None:
        self.names.setdefault(local.name, []).append(local)

    def find(self, name: str, position: int, variables: bool = True) -> Local | None:
        """The latest binding before a position. A closure also sees those that follow it."""
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                bound = scope.names[name]
                for local in reversed(bound):
                    if local.start <= position and (variables or local.entry):
                        return local
                if variables and scope.entry is not self.entry and bound[0].start >= self.end:
                    return bound[0]
            scope = scope.parent
        return None


def unpack(captures: Captures, pattern: Node, origin: Origin) -> list[tuple[Node, Origin]]:
    """The names that a pattern binds, each with its share of the value."""
    pending = [(pattern, origin)]
    if captures.pattern(pattern) is None:
        return pending
    found = []
    while pending:
        node, origin = pending.pop()
        capture = captures.pattern(node)
        if capture is None:
            if not node.named_child_count:
                found.append((node, origin))
            continue
        variant = capture.captured("type")
        if variant is not None:
            origin = Origin(variant, None)
        inner = capture.parts.get("pattern")
        if not inner:
            declared = capture.part("type")
            inner = [child for child in children(node) if child != declared]
        match capture.role.removeprefix("unpack."):
            case "same":
                parts = [(child, origin) for child in inner]
            case "item" | "result" as step:
                parts = [(child, origin.then(step, str(at))) for at, child in enumerate(inner)]
            case "field":
                share = origin.then("member", captures.text(capture.part("key") or node))
                if not inner:
                    found.append((node, share))
                parts = [(child, share) for child in inner]
            case _:
                parts = []
        pending += reversed(parts)
    return found

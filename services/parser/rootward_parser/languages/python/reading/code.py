"""Builds one scope's operations, and tracks which of them each name stands for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tree_sitter import Node

from rootward.v1 import common_pb2 as api
from rootward_parser.facts import Definition
from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import UNKNOWN, Op, Scope

Reader = Callable[["Code", Node | None], int]
"""Reads any expression. Passed to the modules that the reader of expressions itself imports."""
Bindings = dict[str, int]
"""By name. An attribute that `isinstance` has narrowed is entered under its operation's number."""

_MAX_ALTERNATIVES = 96
_MAX_VARIABLE_SIGNATURE_LENGTH = 100
_SELF_CONTAINED = frozenset({ops.FUNCTION, ops.CLASS, ops.IMPORT, ops.SELF, ops.SELF_CLASS})
_NAMED = frozenset({ops.FUNCTION, ops.CLASS, ops.IMPORT})


@dataclass(slots=True)
class File:
    source: bytes
    definitions: dict[str, Definition] = field(default_factory=dict)
    id_counts: dict[str, int] = field(default_factory=dict)
    unread: list[tuple["Code", Node]] = field(default_factory=list)
    """Inner scopes wait for their parents to end, when all the names they can see are known."""
    stars: list[str] = field(default_factory=list)
    exported: list[str] | None = None
    exports_computed: bool = False


@dataclass(slots=True)
class Loop:
    start: int
    carried: dict[tuple[str, int], int] = field(default_factory=dict)
    exits: list[Bindings] = field(default_factory=list)


class Code:
    def __init__(self, file: File, scope: Scope, parent: "Code | None") -> None:
        self.file = file
        self.source = file.source
        self.scope = scope
        self.parent = parent
        self.module: Code = parent.module if parent else self
        self.ops = scope.ops
        self.is_function = scope.role >= ops.IS_FUNCTION
        self.bindings: Bindings = {}
        self.history: dict[str, list[int]] = {}
        self.declared: dict[str, int] = {}
        self.outer_names: dict[str, str] = {}
        """The variable or cell behind each name declared `global` or `nonlocal`."""
        self.captured: set[str] = set()
        self.mentions: dict[str | int, int] = {}
        self.attributes: dict[tuple[int, str], int] = {}
        self._alike: dict[tuple[object, ...], int] = {}
        self.loop: Loop | None = None
        self.reachable = True
        self.has_narrowed = False
        self.in_header = False
        """Annotations, defaults and bases see the names of an enclosing class; a body does not."""
        self.depth = 0
        self.postponed: list[Node] = []
        """What lay too deep to recurse into, or within a syntax error."""
        self.overloads: list[Node] = []

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode()

    def add(self, kind: int, inputs: tuple[int, ...], text: str = "", line: int = 0) -> int:
        self.ops.append(Op(kind, inputs, text, line))
        return len(self.ops) - 1

    def append(self, op: Op) -> int:
        self.ops.append(op)
        return len(self.ops) - 1

    def kind_of(self, index: int) -> int:
        return self.ops[index].kind if index >= 0 else index

    def join(self, alternatives: Iterable[int]) -> int:
        found: dict[int, None] = {}
        for index in alternatives:
            if index >= 0 and self.ops[index].kind == ops.JOIN:
                found.update(dict.fromkeys(self.ops[index].inputs))
            else:
                found[index] = None
        if self.has_narrowed:
            found = {
                index: None
                for index in found
                if self.kind_of(index) != ops.NARROW or self.ops[index].inputs[0] not in found
            }
        if len(found) < 2:
            return next(iter(found), UNKNOWN)
        return self.add(ops.JOIN, tuple(found)[:_MAX_ALTERNATIVES])

    def attribute(self, owner: int, name: str, line: int) -> int:
        if owner < 0:
            return owner
        index = self.attributes.get((owner, name))
        if index is None:
            index = self.attributes[owner, name] = len(self.ops)
            self.ops.append(Op(ops.ATTRIBUTE, (owner,), name, line))
        elif self.has_narrowed:
            return self.bindings.get(str(index), index)
        return index

    def operator(self, method: str, operands: tuple[int, ...], line: int) -> int:
        """Operands of the same types give the same result and the same edges, so they share one.

        A loop needs its own, since positions there say what was assigned within it.
        """
        if self.loop is not None and method != "bool":
            return self.add(ops.OPERATOR, operands, method, line)
        key = (method, *map(self._first_alike, operands))
        index = self._alike.get(key)
        if index is None:
            index = self._alike[key] = self.add(ops.OPERATOR, operands, method, line)
        return index

    def _first_alike(self, index: int) -> int:
        """`f(x, 1)` gives what an earlier `f(x, 2)` did, as far as types go."""
        if index < 0 or (op := self.ops[index]).kind not in (ops.CALL, ops.ITEM):
            return index
        return self._alike.setdefault((op.kind, op.text, op.labels, op.inputs), index)

    def load(self, name: str, node: Node) -> int:
        index = self.bindings.get(name)
        if index is None:
            index = self.mentions.get(name)
            if index is None:
                index = self.mentions[name] = self._outer(name, node.start_point[0] + 1)
            return index
        if index >= 0:
            kind = self.ops[index].kind
            if kind in _NAMED or not self.is_function:
                if index not in self.mentions:
                    self.mentions[index] = self.add(ops.USE, (index,), "", node.start_point[0] + 1)
                return self.mentions[index]
            if kind == ops.SELF:
                return index
        loop = self.loop
        if loop is None or index >= loop.start:
            return index
        if (name, index) not in loop.carried:
            loop.carried[name, index] = self.add(ops.CARRIED, (index,))
        return loop.carried[name, index]

    def _outer(self, name: str, line: int) -> int:
        owner = self.enclosing(name)
        if owner is None:
            return self.add(ops.GLOBAL, (), name, line)
        assigned = owner.history[name]
        kind = owner.kind_of(assigned[-1])
        if kind == ops.TYPE_VARIABLE:
            return self.add(kind, (), name)
        if not owner.is_function or (len(assigned) == 1 and kind in _SELF_CONTAINED):
            if kind not in _SELF_CONTAINED and kind != ops.VARIABLE:
                return UNKNOWN
            bound = owner.ops[assigned[-1]]
            copy = self.append(Op(kind, (), bound.text, 0, bound.labels))
            is_receiver = kind in (ops.SELF, ops.SELF_CLASS)
            return copy if is_receiver else self.add(ops.USE, (copy,), "", line)
        return self.add(ops.CELL, (), owner.capture(name), line)

    def enclosing(self, name: str) -> "Code | None":
        """The scope between this one and the module that a name comes from."""
        if name in self.outer_names and ":" not in self.outer_names[name]:
            return None
        outer = self.parent
        while outer is not None and outer.parent is not None:
            visible = outer.is_function or (self.in_header and outer is self.parent)
            if visible and name in outer.history:
                return outer
            outer = outer.parent
        return None

    def capture(self, name: str) -> str:
        cell = f"{self.scope.id}:{name}"
        if name not in self.captured:
            self.captured.add(name)
            for index in self.history[name]:
                self.store(cell, index)
        return cell

    def bind(self, name: str, index: int) -> None:
        self.bindings[name] = index
        self.history.setdefault(name, []).append(index)

    def store(self, variable: str, index: int) -> None:
        if index != UNKNOWN:
            self.scope.stores.append((variable, index))

    def qualified(self, name: str) -> str:
        return f"{self.scope.id}.{name}" if self.scope.id else name

    def variable(self, name: str, statement: Node) -> str | None:
        """The id of this module's or class's variable, or `None` if a definition has the name."""
        identifier = self.qualified(name)
        known = self.file.definitions.get(identifier)
        if known is not None:
            return identifier if known.kind == api.SYMBOL_KIND_VARIABLE else None
        start, end = statement.start_point, statement.end_point
        first = statement.start_byte
        opening = self.source[
            first : min(statement.end_byte, first + _MAX_VARIABLE_SIGNATURE_LENGTH)
        ]
        self.file.definitions[identifier] = Definition(
            identifier,
            name,
            api.SYMBOL_KIND_VARIABLE,
            self.scope.id,
            start[0] + 1,
            end[0] + 1,
            start[1],
            end[1],
            opening.partition(b"\n")[0].decode(errors="ignore").rstrip(),
        )
        return identifier

    def class_named(self, identifier: str) -> "Code | None":
        outer = self.parent
        while outer is not None and outer.scope.id != identifier:
            outer = outer.parent
        return outer

    def branch(self, bindings: Bindings) -> None:
        self.bindings = dict(bindings)
        self.reachable = True

    def ends(self) -> list[Bindings]:
        return [self.bindings] if self.reachable else []

    def merge(self, branches: list[Bindings]) -> None:
        """Continue after the branches that did not leave."""
        self.reachable = bool(branches)
        if not branches:
            return
        merged = self.bindings = branches[0]
        for other in branches[1:]:
            if other == merged:
                continue
            if self.has_narrowed:
                for key in [key for key in merged if key.isdigit() and key not in other]:
                    del merged[key]
            for name, index in other.items():
                known = merged.get(name)
                if known is None:
                    if not name.isdigit():
                        merged[name] = index
                elif known != index:
                    merged[name] = self.join((known, index))

    def close_loop(self, loop: Loop) -> None:
        for (name, _), index in loop.carried.items():
            later = [value for value in self.history.get(name, ()) if value > index]
            self.ops[index].inputs += tuple(later[:_MAX_ALTERNATIVES])
        self.loop = None

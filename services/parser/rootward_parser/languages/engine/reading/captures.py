"""Runs a language's query and gathers what it says about each node.

A capture with a dot, such as `@define.function`, gives a node a role. The plain captures of the
same pattern, such as `@name`, are its parts. docs/internals.md lists them all.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from sys import intern
from typing import Any, cast

from msgspec import Struct
from tree_sitter import Node, Query, QueryCursor, Tree
from tree_sitter_language_pack import get_language

# A query's cost grows with the square of the depth, and only generated code goes deeper.
MAX_DEPTH = 400
_MAX_PARTS = 64
# One statement may declare several of these, so its node alone doesn't identify one.
_SEVERAL = frozenset(
    {"define.variable", "define.field", "define.alias", "bind.local", "bind.parameter"}
)


class Capture(Struct, eq=False, gc=False):
    """A node in a role, with the parts that all the patterns for that role gave it."""

    role: str
    node: Node
    parts: dict[str, list[Node]]
    id: int
    start: int
    end: int
    """These three are the node's, which makes each anew whenever it is asked."""
    pattern: int = 0
    marks: frozenset[str] = frozenset()

    @staticmethod
    def of(role: str, node: Node, parts: dict[str, list[Node]]) -> Capture:
        return Capture(role, node, parts, node.id, node.start_byte, node.end_byte)

    def captured(self, name: str) -> Node | None:
        nodes = self.parts.get(name)
        return nodes[0] if nodes else None

    def part(self, name: str) -> Node | None:
        """The captured part, or else the node's field of that name."""
        nodes = self.parts.get(name)
        if nodes is None:
            return self.node.child_by_field_name(name)
        return nodes[0] if nodes else None

    def inner(self, name: str) -> Node | None:
        """The part, or else the last child."""
        if found := self.part(name):
            return found
        for child in reversed(self.node.named_children):
            if not child.is_extra:
                return child
        return None

    def absorb(self, other: Capture) -> None:
        self.marks |= other.marks
        for name, nodes in other.parts.items():
            known = self.parts.setdefault(name, nodes)
            if known != nodes and len(known) < _MAX_PARTS:
                added = [node for node in nodes if node not in known]
                self.parts[name] = (known + added)[:_MAX_PARTS]


def children(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]


@cache
def _query(grammar: str, files: tuple[Path, ...]) -> Query:
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return Query(get_language(cast(Any, grammar)), text)


_Roles = tuple[list[tuple[str, str]], frozenset[str]]
_ROLES: dict[tuple[str, ...], _Roles] = {}


def _classify(names: tuple[str, ...]) -> _Roles:
    """The roles among a match's captures, each with its family, and the marks."""
    dotted = [name.partition(".") for name in names if "." in name]
    roles = [
        (intern(f"{family}.{name}"), intern(family))
        for family, _, name in dotted
        if family != "mark"
    ]
    return roles, frozenset(name for family, _, name in dotted if family == "mark")


Refine = Callable[[Capture, "Captures"], bool]


class Captures:
    def __init__(
        self, tree: Tree, source: bytes, grammar: str, queries: tuple[Path, ...], refine: Refine
    ) -> None:
        self.source = source
        self._characters = source.decode("latin-1")
        self.root = tree.root_node
        self.terms: dict[int, Capture] = {}
        """Expressions and types by node. The first pattern in the query wins."""
        self.patterns: dict[int, Capture] = {}
        self.parameters: dict[int, list[Capture]] = {}
        self.statements: list[Capture] = []
        """The captures that define or bind a name, or open a scope."""
        self.notes: dict[str, list[Capture]] = {}
        self._merged: dict[tuple[str, int, int], Capture] = {}
        cursor = QueryCursor(_query(grammar, queries))
        cursor.set_max_start_depth(MAX_DEPTH)
        terms = self.terms
        for pattern, parts in cursor.matches(self.root):
            names = tuple(parts)
            roles, marks = _ROLES.get(names) or _ROLES.setdefault(names, _classify(names))
            for role, family in roles:
                node = parts[role][0]
                key = node.id
                capture = Capture(
                    role, node, parts, key, node.start_byte, node.end_byte, pattern, marks
                )
                if family in ("expr", "type"):
                    if terms.setdefault(key, capture) is not capture:
                        _join(terms, capture)
                else:
                    self._add(capture, family, refine)

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        text = self._characters[start:end]
        return text if text.isascii() else self.source[start:end].decode(errors="replace")

    def excerpt(self, start: int, end: int, limit: int) -> str:
        """A stretch of the source on one line, cut at `limit` characters."""
        if end - start > limit * 4:
            end = start + limit * 4
        piece = self._characters[start:end]
        if not piece.isascii():
            piece = self.source[start:end].decode(errors="ignore")
        line = " ".join(piece.split())
        return line if len(line) <= limit else line[: limit - 1] + "…"

    def omission(self) -> str:
        """A note on where the tree is deeper than `MAX_DEPTH`, or "" if it never is."""
        level = [self.root]
        for room in range(MAX_DEPTH, -1, -1):
            # A subtree is no deeper than it has nodes, which rules out nearly all of them.
            level = [c for node in level for c in node.children if c.descendant_count > room]
            if not level:
                return ""
        return (
            f"nested more than {MAX_DEPTH} levels deep at line {level[0].start_point.row + 1};"
            " the symbols and edges below that depth are missing"
        )

    def noted(self, role: str) -> list[Capture]:
        return self.notes.get(role, [])

    def _add(self, capture: Capture, family: str, refine: Refine) -> None:
        if family == "note":
            self.notes.setdefault(capture.role, []).append(capture)
        elif family == "flow":
            self.statements.append(capture)
        elif family == "unpack":
            if self.patterns.setdefault(capture.id, capture) is not capture:
                _join(self.patterns, capture)
        elif family == "scope":
            self._merge(capture)
        else:
            capture.parts = capture.parts.copy()
            if refine(capture, self):
                self._merge(capture)

    def _merge(self, capture: Capture) -> None:
        name = capture.role in _SEVERAL and (capture.part("name") or capture.part("pattern"))
        key = (capture.role, capture.id, name.id if name else 0)
        known = self._merged.setdefault(key, capture)
        if known is not capture:
            known.absorb(capture)
        elif capture.role == "bind.parameter":
            self.parameters.setdefault(capture.id, []).append(capture)
        else:
            self.statements.append(capture)


def _join(table: dict[int, Capture], capture: Capture) -> None:
    """Add a node's second capture. The earlier pattern wins."""
    first, second = table[capture.id], capture
    if second.pattern < first.pattern:
        first, second = second, first
    if first.role == second.role and first.pattern == second.pattern:
        first.absorb(second)
    elif first.role == second.role:
        first.parts = second.parts | first.parts
    table[capture.id] = first

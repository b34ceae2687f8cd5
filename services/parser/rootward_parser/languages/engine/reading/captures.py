"""Runs a language's query and gathers what it says about each node."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct
from tree_sitter import Node, QueryCursor, Tree

from rootward_parser.languages.engine.reading.rules import Rules, rule_for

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
        found = self.part(name)
        position = self.node.named_child_count
        while position and (found is None or found.is_extra):
            position -= 1
            found = self.node.named_child(position)
        return found

    def absorb(self, other: Capture) -> None:
        self.marks |= other.marks
        for name, nodes in other.parts.items():
            known = self.parts.setdefault(name, nodes)
            if known != nodes and len(known) < _MAX_PARTS:
                added = [node for node in nodes if node not in known]
                self.parts[name] = (known + added)[:_MAX_PARTS]


def children(node: Node) -> list[Node]:
    """The named children, without comments."""
    named = node.named_children
    for child in named:
        if child.is_extra:
            return [each for each in named if not each.is_extra]
    return named


Refine = Callable[[Capture, "Captures"], bool]


class Captures:
    def __init__(self, tree: Tree, source: bytes, rules: Rules, refine: Refine) -> None:
        self.source = source
        self.root = tree.root_node
        self.term_kinds = rules.term_kinds
        self.terms: dict[int, Capture] = {}
        """By node, the expressions and types that `term_kinds` doesn't settle."""
        self.names: list[Node] = []
        """The nodes whose kind makes them names. An entry in `terms` overrules that."""
        self.parameters: dict[int, list[Capture]] = {}
        self.statements: list[Capture] = []
        """The captures that define or bind a name, or open a scope."""
        self.wrappers: dict[int, Node] = {}
        """By their inner node."""
        self._characters = source.decode("latin-1")
        self._unpack_kinds = rules.unpack_kinds
        self._patterns: dict[int, Capture] = {}
        self._notes: dict[str, list[Node]] = {}
        self._merged: dict[tuple[str, int, int], Capture] = {}
        self._match(rules, refine)

    def _match(self, rules: Rules, refine: Refine) -> None:
        cursor = QueryCursor(rules.query)
        cursor.set_max_start_depth(MAX_DEPTH)
        terms, kinds, names = self.terms, self.term_kinds, self.names
        patterns, bare_names = rules.patterns, rules.bare_names
        for pattern, parts in cursor.matches(self.root):
            if pattern in bare_names:
                names += parts[bare_names[pattern]]
                continue
            roles, marks, size = patterns[pattern]
            if len(parts) != size:
                roles, marks, size = rule_for(parts)
            for role, family in roles:
                node = parts[role][0]
                if family == "note":
                    self._note(role, node, parts)
                    continue
                key = node.id
                capture = Capture(
                    role, node, parts, key, node.start_byte, node.end_byte, pattern, marks
                )
                if family in ("expr", "type"):
                    if key in terms or node.kind_id in kinds:
                        _join(terms, kinds, capture)
                    else:
                        terms[key] = capture
                elif family in ("flow", "scope"):
                    self.statements.append(capture)
                elif family == "unpack":
                    _join(self._patterns, self._unpack_kinds, capture)
                else:
                    capture.parts = parts.copy()
                    if refine(capture, self):
                        self._merge(capture)

    def term(self, node: Node) -> Capture | None:
        """A node's role as an expression or a type."""
        return self.terms.get(node.id) or _by_kind(self.term_kinds, node)

    def role(self, node: Node) -> str:
        """That of `term`, or nothing."""
        capture = self.terms.get(node.id)
        return capture.role if capture else self.term_kinds.get(node.kind_id, ("", 0))[0]

    def pattern(self, node: Node) -> Capture | None:
        """A node's role in destructuring."""
        return self._patterns.get(node.id) or _by_kind(self._unpack_kinds, node)

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        start, end = node.byte_range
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

    def noted(self, role: str) -> list[Node]:
        return self._notes.get(role, [])

    def _note(self, role: str, node: Node, parts: dict[str, list[Node]]) -> None:
        if role == "note.wrapper":
            self.wrappers[parts["inner"][0].id] = node
        elif role in self._notes:
            self._notes[role].append(node)
        else:
            self._notes[role] = [node]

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


def _by_kind(kinds: dict[int, tuple[str, int]], node: Node) -> Capture | None:
    known = kinds.get(node.kind_id)
    return None if known is None else Capture.of(known[0], node, {})


def _join(table: dict[int, Capture], kinds: dict[int, tuple[str, int]], capture: Capture) -> None:
    """Add a capture of a node that may have a role already. The earlier pattern wins."""
    role, pattern = kinds.get(capture.node.kind_id, (capture.role, capture.pattern))
    if pattern < capture.pattern and role != capture.role:
        return
    first, second = table.get(capture.id, capture), capture
    if second.pattern < first.pattern:
        first, second = second, first
    if first is not second and first.role == second.role:
        if first.pattern == second.pattern:
            first.absorb(second)
        else:
            first.parts = second.parts | first.parts
    table[capture.id] = first

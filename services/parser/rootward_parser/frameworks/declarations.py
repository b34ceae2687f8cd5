"""Where one file gives a name its value or its type, read from the syntax tree on demand."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.expressions import read
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.syntax import Source, ancestors, parts

_MAX_MENTIONS = 2000
_WORD = re.compile(rb"\w").match
_CONTINUES = re.compile(rb"[\w$]|\.\w").match
_BLOCKS = re.compile(r"block$|_case$|^statements$")


class Declaration(NamedTuple):
    place: int
    """Of the name."""
    since: int
    """The byte from which it holds."""
    scope: tuple[int, int]
    """The function, class or file in which it can be named."""
    block: tuple[int, int]
    """A use outside this may be reached without it."""
    value: Expression | None = None
    type: str = ""
    parameter: int | None = None
    """Its position, if it is a parameter. Then `value` is the default."""
    key: str = ""
    """The member of the argument or value that it takes, if that is destructured."""
    member: bool = False
    """Whether it is named only through an object, as in `self.name`."""
    reassigns: bool = False


def parameter_nodes(function: Node) -> list[Node]:
    """A function's parameters, without `self`."""
    if only := function.child_by_field_name("parameter"):
        return [only]
    lists = (child for child in function.named_children if child.type in syntax.PARAMETERS)
    declared = function.child_by_field_name("parameters") or next(lists, None)
    if declared is None or "identifier" in declared.type:
        return [declared] if declared else []
    # Go declares several with one type.
    each = (p.children_by_field_name("name") or [p] for p in parts(declared))
    return [node for nodes in each for node in nodes if node.text not in (b"self", b"cls")]


def mentions(data: bytes, name: bytes) -> Iterator[tuple[int, int]]:
    """Where a name stands alone, and not before one of its members."""
    end = 0
    while name and (start := data.find(name, end)) >= 0:
        end = start + len(name)
        if not _CONTINUES(data, end) and not (start and _WORD(data, start - 1)):
            yield start, end


def _contains(outer: tuple[int, int], place: int) -> bool:
    return outer[0] <= place < outer[1]


def _size(scope: tuple[int, int]) -> int:
    return scope[1] - scope[0]


class Declarations:
    def __init__(self, file: Source) -> None:
        self._file = file
        self._whole = 0, len(file.data) + 1
        self._named: dict[str, list[Declaration]] = {}
        self._visible: dict[tuple[str, int], list[Declaration]] = {}

    def visible(self, name: str, place: int) -> list[Declaration]:
        """Those that may have given a bare name the value that it has at a place."""
        if (name, place) not in self._visible:
            self._visible[name, place] = self._reaching(name, place)
        return self._visible[name, place]

    def _reaching(self, name: str, place: int) -> list[Declaration]:
        around = [d for d in self.named(name) if d.scope[0] <= place < d.scope[1] and not d.member]
        scope = min((d.scope for d in around), key=_size, default=None)
        here = [d for d in around if d.scope == scope]
        found: list[Declaration] = []
        for declaration in reversed([d for d in here if d.since <= place]):
            found.append(declaration)
            if _contains(declaration.block, place) and (declaration.value or not here[1:]):
                break
        found = found or [d for d in here if not (d.place <= place < d.since)]
        return found + [d._replace(value=None) for d in here if d.type and d not in found]

    def of_class(self, name: str, place: int) -> list[Declaration]:
        """The members of this name of the class or object around a place."""
        if not self.named(name):
            return []
        node = self._file.node_at(place, place + 1)
        owner = next((n.byte_range for n in ancestors(node) if n.type in syntax.CLASSES), None)
        return [d for d in self.named(name) if d.scope == owner]

    def named(self, name: str) -> list[Declaration]:
        if name not in self._named:
            spans = islice(mentions(self._file.data, name.encode()), _MAX_MENTIONS)
            nodes = ((self._file.node_at(*span), span) for span in spans)
            found = [
                declaration
                for node, span in nodes
                if node.byte_range == span and (declaration := self._declaration(node))
            ]
            self._named[name] = [self._rescoped(d, found) if d.reassigns else d for d in found]
        return self._named[name]

    def _rescoped(self, assignment: Declaration, others: list[Declaration]) -> Declaration:
        """An assignment to what is declared further out, as in a constructor."""
        scopes = (d.scope for d in others if not d.reassigns and not d.member)
        around = (scope for scope in scopes if _contains(scope, assignment.place))
        return assignment._replace(scope=min(around, key=_size, default=assignment.scope))

    def _declaration(self, name: Node) -> Declaration | None:
        node, parent, position, key, member = name, name.parent, 0, "", False
        if parent and parent.type in syntax.MEMBERS:
            if self._file.text(parts(parent)[0], 8) not in ("self", "this", "cls"):
                return None
            node, parent, member = parent, parent.parent, True
        while parent and parent.type in syntax.PATTERNS:
            if parent.type == "object_assignment_pattern" and parts(parent)[0] != node:
                return None
            if parent.type == "expression_list":
                position = parts(parent).index(node)
            elif "pattern" in parent.type and parent.type != "as_pattern_target":
                key = key or (self._file.text(name) if "shorthand" in name.type else "?")
            node, parent = parent, parent.parent
        if parent is None:
            return None
        found = self._declared_by(parent, node, position)
        if found is None:
            return None
        if member:
            found = found._replace(scope=self._around(parent, syntax.CLASSES), reassigns=False)
        return found._replace(place=name.start_byte, key=key, member=member or found.member)

    def _declared_by(self, parent: Node, node: Node, position: int) -> Declaration | None:
        kind = parent.type
        is_named = node in parent.children_by_field_name("name")
        if kind in syntax.FUNCTIONS | syntax.NAMED_FUNCTIONS:
            if node in parameter_nodes(parent):
                return self._parameter(parent, node)
            if is_named or (node.type == "simple_identifier" and node in parts(parent)[:2]):
                scope = self._around(parent, syntax.SCOPES)
                return Declaration(0, scope[0], scope, scope, read(self._file, parent))
            return None
        is_first = is_named or self._target(parent) == node
        if kind in syntax.PARAMETERS or ("parameter" in kind and is_first):
            return self._parameter(parent, node)
        if kind == "as_pattern" and node.type == "as_pattern_target":
            return self._variable(parent, read(self._file, parts(parent)[0]))
        if kind in syntax.LOOPS and is_first:
            return self._variable(parent, Expression("other"))._replace(since=node.end_byte)
        if kind == "pair" and is_first:
            value = read(self._file, parts(parent)[-1])
            scope = (parent.parent or parent).byte_range
            return Declaration(0, 0, scope, scope, value, member=True)
        if kind in syntax.ASSIGNMENTS | syntax.FIELDS and is_first:
            return self._assignment(parent, node, position)
        return None

    def _target(self, node: Node) -> Node | None:
        fields = (node.child_by_field_name(field) for field in ("name", "left", "pattern", "key"))
        plain = (part for part in parts(node) if part.type not in syntax.MODIFIERS)
        return next(filter(None, fields), None) or next(plain, None)

    def _assignment(self, whole: Node, target: Node, position: int) -> Declaration:
        assigned = whole.child_by_field_name("value") or whole.child_by_field_name("right")
        signs = [child.type for child in whole.children if not child.is_named]
        if assigned is None and "=" in signs:
            assigned = parts(whole)[-1]
        if assigned and assigned.type == "expression_list":
            assigned = next(iter(parts(assigned)[position:]), None)
        value = read(self._file, assigned) if assigned else None
        if value and "+=" in signs:
            value = Expression("sum", items=[read(self._file, target), value])
        reassigns = whole.type.endswith(("assignment_expression", "assignment_statement"))
        found = self._variable(whole, value)
        return found._replace(type=self._type(whole, target), reassigns=reassigns)

    def _variable(self, whole: Node, value: Expression | None) -> Declaration:
        blocks = (n.byte_range for n in ancestors(whole) if _BLOCKS.search(n.type))
        scope = self._around(whole, syntax.SCOPES)
        return Declaration(0, whole.end_byte, scope, next(blocks, self._whole), value)

    def _parameter(self, whole: Node, name: Node) -> Declaration:
        owner = next((n for n in (whole, *ancestors(whole)) if n.type in syntax.SCOPES), whole)
        declared = parameter_nodes(owner)
        places = (at for at, node in enumerate(declared) if node.end_byte >= name.end_byte)
        default = whole.child_by_field_name("value") if "parameter" in whole.type else None
        # TypeScript's `constructor(private client: Client)` declares a field.
        is_field = any(part.type == "accessibility_modifier" for part in parts(whole))
        scope = self._around(owner, syntax.CLASSES) if is_field else owner.byte_range
        value = read(self._file, default) if default else None
        typed = self._type(whole, name) if "parameter" in whole.type else ""
        return Declaration(0, scope[0], scope, scope, value, typed, next(places, 0))

    def _type(self, whole: Node, target: Node) -> str:
        holders = (whole, whole.parent) if whole.type == "variable_declarator" else (whole,)
        fields = (node.child_by_field_name("type") for node in holders if node)
        unlabelled = (n for n in (*parts(whole), *parts(target)) if n.type.endswith("_type"))
        declared = next(filter(None, fields), None) or next(unlabelled, None)
        return type_name(self._file.text(declared, 200)) if declared else ""

    def _around(self, node: Node, kinds: frozenset[str]) -> tuple[int, int]:
        return next((n.byte_range for n in ancestors(node) if n.type in kinds), self._whole)


def type_name(written: str) -> str:
    """The dotted name in a declared type, without `Optional`, pointers and type arguments."""
    bare = re.sub(r"\b(?:typing\.)?(?:Optional|Annotated|Promise|Task|Final)[\[<]", "", written)
    found = re.search(r"[^\W\d][\w.]*", bare)
    return found[0] if found and found[0] not in ("var", "any", "Any") else ""

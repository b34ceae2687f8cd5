"""What assignments, and changes to containers, do to names, variables and fields."""

import re

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import UNKNOWN
from rootward_parser.languages.python.reading.code import Code, Reader

_GROUPS = frozenset(
    {"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list"}
)
_WRAPPERS = frozenset({"as_pattern_target", "parenthesized_expression"})
_STARRED = frozenset({"list_splat_pattern", "list_splat"})
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
# An atomic group, because Python before 3.11.5 matches a possessive group wrongly.
_LITERAL_EXPORTS = re.compile(
    r"""__all__(?:\s*:[^=]*)?\s*(?:\+?=|\.extend|\.append)(?>(?:[\s,()\[\]+]|#.*+|["']\w+["'])*)"""
)


def iterate(code: Code, iterable: int, node: Node) -> int:
    if iterable < 0:
        return iterable
    manner = "a" if code.source.startswith(b"async ", node.start_byte) else ""
    return code.add(ops.ITERATE, (iterable,), manner, node.start_point[0] + 1)


def assign(code: Code, target: Node | None, result: int, statement: Node, read: Reader) -> None:
    pending = [] if target is None else [(target, result)]
    while pending:
        node, index = pending.pop()
        kind = node.type
        if kind == "identifier":
            assign_name(code, code.text(node), index, statement)
        elif kind == "attribute":
            owner = read(code, node.child_by_field_name("object"))
            assign_attribute(code, owner, code.text(node.named_children[-1]), index, statement)
        elif kind == "subscript":
            container, *keys = node.named_children
            owner, key = read(code, container), code.join([read(code, key) for key in keys])
            if owner >= 0:
                code.operator("setitem", (owner,), node.start_point[0] + 1)
                extend(code, container, owner, code.add(ops.MAPPING, (key, index)))
        elif kind in _WRAPPERS:
            pending.extend((child, index) for child in node.named_children)
        elif kind in _GROUPS:
            pending.extend(reversed(_unpack(code, node, index)))


def _unpack(code: Code, group: Node, whole: int) -> list[tuple[Node, int]]:
    parts = [child for child in group.named_children if not child.is_extra]
    starred = [position for position, part in enumerate(parts) if part.type in _STARRED]
    if not starred and code.kind_of(whole) == ops.TUPLE:
        return list(zip(parts, code.ops[whole].inputs + (UNKNOWN,) * len(parts), strict=False))
    line = group.start_point[0] + 1
    unpacked = []
    for position, part in enumerate(parts):
        if position in starred:
            rest = code.add(ops.SEQUENCE, (iterate(code, whole, group),))
            unpacked += [(name, rest) for name in part.named_children]
        else:
            place = position - len(parts) if starred and position > starred[0] else position
            item = code.add(ops.UNPACK, (whole,), str(place), line) if whole >= 0 else whole
            unpacked.append((part, item))
    return unpacked


def assign_name(code: Code, name: str, index: int, statement: Node) -> None:
    if name in code.outer_names:
        _assign_outer(code, name, index, statement)
    elif code.is_function:
        if name in code.declared and code.kind_of(index) != ops.DECLARED:
            index = code.add(ops.REASSIGNED, (code.declared[name], index))
        code.bind(name, index)
    elif variable := code.variable(name, statement):
        code.store(variable, index)
        code.bind(name, code.add(ops.VARIABLE, (), variable))
        if variable == "__all__":
            note_exports(code, statement)


def _assign_outer(code: Code, name: str, index: int, statement: Node) -> None:
    if ":" in code.outer_names[name]:
        code.store(code.outer_names[name], index)
    elif variable := code.module.variable(name, statement):
        module = code.module
        if name not in module.bindings:
            module.bind(name, module.add(ops.VARIABLE, (), variable))
        code.store(variable, index)
        code.add(ops.STORE_GLOBAL, (), variable, statement.start_point[0] + 1)


def note_exports(code: Code, statement: Node) -> None:
    text = code.text(statement)
    if _LITERAL_EXPORTS.fullmatch(text):
        code.file.exported = [*(code.file.exported or ()), *_QUOTED_NAME.findall(text)]
    else:
        code.file.exports_computed = True


def assign_attribute(code: Code, owner: int, name: str, index: int, statement: Node) -> None:
    if owner < 0:
        return
    code.add(ops.STORE, (owner, index), name, statement.start_point[0] + 1)
    if variable := _field(code, owner, name, statement):
        code.store(variable, index)


def _field(code: Code, owner: int, name: str, statement: Node) -> str | None:
    receiver = code.ops[owner]
    if receiver.kind not in (ops.SELF, ops.SELF_CLASS):
        return None
    cls = code.class_named(receiver.text)
    if cls is None or (name.startswith("__") and name.endswith("__")):
        return None
    is_new = cls.qualified(name) not in code.file.definitions
    variable = cls.variable(name, statement)
    if is_new:
        cls.scope.fields.append(name)
    return variable


def extend(code: Code, container: Node, owner: int, addition: int) -> None:
    """Note that a container now also holds what `addition`, another container, holds."""
    op = code.ops[owner]
    if op.kind == ops.USE:
        op = code.ops[op.inputs[0]]
    if op.kind == ops.ATTRIBUTE:
        receiver = code.ops[op.inputs[0]]
        if receiver.kind in (ops.SELF, ops.SELF_CLASS):
            code.store(f"{receiver.text}.{op.text}", addition)
    elif op.kind in (ops.GLOBAL, ops.VARIABLE, ops.CELL):
        code.store(op.text, addition)
    elif code.is_function and container.type == "identifier":
        name = code.text(container)
        if name in code.bindings:
            code.bind(name, code.add(ops.FILLED, (owner, addition)))

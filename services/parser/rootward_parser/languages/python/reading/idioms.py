"""Calls whose meaning is plain from how they are written."""

import re

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import UNKNOWN, Op
from rootward_parser.languages.python.reading import targets
from rootward_parser.languages.python.reading.code import Code
from rootward_parser.languages.python.reading.hints import hint

_ADDS_ITEM = frozenset({"append", "appendleft", "add", "insert", "put", "put_nowait"})
_ADDS_ALL = frozenset({"extend", "update"})
_TYPING = frozenset({"cast", "TypeVar"})
_BUILT_IN = frozenset({"super", "getattr", "hasattr", "setattr"})
IDIOMS = _ADDS_ITEM | _ADDS_ALL | _TYPING | _BUILT_IN | {"setdefault"}
_QUOTED_NAME = re.compile(rb"""["']([A-Za-z_]\w*)["']""").fullmatch


def idiom(code: Code, call: Op, function: Node, arguments: list[Node]) -> int | None:
    """The result of the call, or `None` if it is to be added as an ordinary one."""
    callee = code.ops[call.inputs[0]]
    if callee.kind == ops.USE:
        callee = code.ops[callee.inputs[0]]
    name = callee.labels[0] if callee.kind == ops.IMPORT and callee.labels else callee.text
    if name not in IDIOMS:
        return None
    if name in _TYPING:
        return _typing(code, name, call, function, arguments)
    if callee.kind == ops.ATTRIBUTE:
        if arguments and function.type == "attribute":
            _fill(code, callee, call, function)
        return None
    if callee.kind != ops.GLOBAL or name not in _BUILT_IN or name in code.module.bindings:
        return None
    if name == "super":
        return _super(code, call)
    member = len(arguments) > 1 and _QUOTED_NAME(code.text(arguments[1]).encode())
    if not member:
        return None
    owner, rest = call.inputs[1], call.inputs[3:]
    if name == "setattr":
        targets.assign_attribute(code, owner, member[1].decode(), code.join(rest), function)
        return UNKNOWN
    found = code.attribute(owner, member[1].decode(), call.line)
    return code.join((found, *rest)) if name == "getattr" else UNKNOWN


def _typing(code: Code, name: str, call: Op, function: Node, arguments: list[Node]) -> int | None:
    module = code.text(function).rpartition(".")[0] or name
    binding = code.module.bindings.get(module, UNKNOWN)
    if code.module.kind_of(binding) != ops.IMPORT or not arguments:
        return None
    if not code.module.ops[binding].text.startswith("typing"):
        return None
    if name == "cast":
        return code.add(ops.DECLARED, (hint(code, arguments[0]), call.inputs[-1]))
    bounds = [
        hint(code, argument)
        for label, argument in zip(call.labels[1:], arguments[1:], strict=True)
        if label in ("", "bound")
    ]
    return code.add(ops.TYPE_VARIABLE, tuple(bounds), code.text(arguments[0]).strip("\"'"))


def _super(code: Code, call: Op) -> int:
    method = code
    while method.parent is not None and method.parent.scope.role != ops.IS_CLASS:
        method = method.parent
    if method.parent is None:
        return UNKNOWN
    cls = method.parent.scope.id
    is_instance = method.scope.role in (ops.IS_METHOD, ops.IS_PROPERTY)
    receiver = code.add(ops.SELF if is_instance else ops.SELF_CLASS, (), cls)
    return code.add(ops.SUPER, (receiver, *call.inputs[1:2]), cls)


def _fill(code: Code, method: Op, call: Op, function: Node) -> None:
    container, added = function.named_children[0], call.inputs[-1]
    if not code.scope.id and code.text(container) == "__all__" and function.parent:
        targets.note_exports(code, function.parent)
    if added < 0 or any(call.labels):
        return
    if method.text in _ADDS_ITEM:
        added = code.add(ops.SEQUENCE, (added,))
    elif method.text == "setdefault":
        added = code.add(ops.MAPPING, (call.inputs[1], added))
    elif method.text not in _ADDS_ALL:
        return
    targets.extend(code, container, method.inputs[0], code.add(ops.FILLED, (UNKNOWN, added)))

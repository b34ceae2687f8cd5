"""Truth tests, and what they show about the classes of values."""

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import Op
from rootward_parser.languages.python.reading.code import Bindings, Code, Reader
from rootward_parser.languages.python.reading.nodes import MAX_DEPTH, children, line_of, symbol_of


def condition(code: Code, node: Node | None, read: Reader) -> tuple[Bindings, Bindings]:
    """Read a test. Returns what `isinstance` narrows where it holds, and where it does not."""
    if node is None:
        return {}, {}
    kind = node.type
    if kind in ("not_operator", "parenthesized_expression", "boolean_operator"):
        if code.depth > MAX_DEPTH:
            code.postponed.append(node)
            return {}, {}
        code.depth += 1
        narrowed = _compound_condition(code, node, read)
        code.depth -= 1
        return narrowed
    index = read(code, node)
    if index < 0:
        return {}, {}
    op = code.ops[index]
    if op.kind == ops.CALL and len(op.inputs) == 3 and op.inputs[0] >= 0:
        test = code.ops[op.inputs[0]]
        if test.kind == ops.GLOBAL and test.text == "isinstance" and op.inputs[1] >= 0:
            return _narrowing(code, op), {}
    truth(code, index, node)
    return {}, {}


def _narrowing(code: Code, test: Op) -> Bindings:
    subject = test.inputs[1]
    name = test.sources.partition(ops.BETWEEN_SOURCES)[0].decode(errors="ignore")
    if not code.is_function:
        return {}
    if name not in code.bindings:
        if code.kind_of(subject) != ops.ATTRIBUTE:
            return {}
        name = str(subject)
    code.has_narrowed = True
    return {name: code.add(ops.NARROW, test.inputs[1:])}


def _compound_condition(code: Code, node: Node, read: Reader) -> tuple[Bindings, Bindings]:
    parts = children(node)
    holds, fails = condition(code, parts[0] if parts else None, read)
    if node.type == "not_operator":
        return fails, holds
    if len(parts) < 2:
        return holds, fails
    is_and = symbol_of(node) == "and"
    assumed = holds if is_and else fails
    hidden = assume(code, assumed)
    right_holds, right_fails = condition(code, parts[1], read)
    restore(code, hidden)
    return (holds | right_holds, {}) if is_and else ({}, fails | right_fails)


def assume(code: Code, bindings: Bindings) -> dict[str, int | None]:
    hidden = {name: code.bindings.get(name) for name in bindings}
    code.bindings.update(bindings)
    return hidden


def restore(code: Code, hidden: dict[str, int | None]) -> None:
    for name, index in hidden.items():
        if index is None:
            code.bindings.pop(name, None)
        else:
            code.bindings[name] = index


def truth(code: Code, index: int, node: Node) -> None:
    if index >= 0:
        code.operator("bool", (index,), line_of(node))

"""Turns expressions into operations. Each reader returns the position of its result."""

import re
from collections.abc import Callable

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import LITERAL, UNKNOWN, Op
from rootward_parser.languages.python.reading import targets
from rootward_parser.languages.python.reading.code import Bindings, Code
from rootward_parser.languages.python.reading.conditions import assume, condition, restore, truth
from rootward_parser.languages.python.reading.hints import hint
from rootward_parser.languages.python.reading.idioms import IDIOMS, idiom
from rootward_parser.languages.python.reading.nodes import (
    EXTRAS,
    MAX_DEPTH,
    children,
    line_of,
    symbol_of,
)
from rootward_parser.languages.python.reading.strings import pattern, percent_formatted, string

_MAX_SOURCE_LENGTH = 40
_MAX_TUPLE_LENGTH = 12
_LITERALS = frozenset({"integer", "float", "true", "false", "none", "ellipsis"})
_SPLATS = {"list_splat": "*", "dictionary_splat": "**"}
_NOT_PLAIN = EXTRAS | {"keyword_argument", *_SPLATS}
_DOTTED = re.compile(rb"[A-Za-z_]\w*(?:\.\w+)+").fullmatch
# An atomic group, because Python before 3.11.5 matches a possessive group wrongly.
_CONSTANTS = re.compile(
    rb"""[\s,()\[\]]*+(?>(?:(?:"[^"\\\n]*+"|'[^'\\\n]*+'|[\d.-]++)[\s,()\[\]]*+)+)"""
).fullmatch
_TYPING_FORMS = re.compile(
    rb"(?:\w+\.)?(?:Union|Optional|Callable|Type|List|Dict|Set|Tuple|Sequence|Mapping|Iterable"
    rb"|Iterator|type|list|tuple)\[[^(]*"
).fullmatch
_OPERATORS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
_UNARY = {"-": "neg", "+": "pos", "~": "invert"}


def value(code: Code, node: Node | None) -> int:
    if node is None:
        return UNKNOWN
    kind = node.type
    if kind == "identifier":
        return code.load(code.source[node.start_byte : node.end_byte].decode(), node)
    if kind in _LITERALS or (kind == "string" and code.source[node.start_byte] in b"\"'"):
        return LITERAL
    if code.depth > MAX_DEPTH or kind == "ERROR":
        code.postponed.append(node)
        return UNKNOWN
    code.depth += 1
    result = _READERS.get(kind, _parts)(code, node)
    code.depth -= 1
    return result


def operator(code: Code, symbol: str, left: int, right: int, node: Node, prefix: str = "") -> int:
    if symbol not in _OPERATORS or (left < 0 and right < 0):
        return min(left, right) if left == right else UNKNOWN
    return code.operator(prefix + _OPERATORS[symbol], (left, right), line_of(node))


def _parts(code: Code, node: Node) -> int:
    for child in node.named_children:
        value(code, child)
    return UNKNOWN


def _inner(code: Code, node: Node) -> int:
    parts = node.named_children
    if len(parts) == 1 and parts[0].type not in EXTRAS:
        return value(code, parts[0])
    return code.join([value(code, child) for child in children(node)])


def _attribute(code: Code, node: Node) -> int:
    # Splitting the text is several times faster than visiting the nodes.
    if dotted := _DOTTED(code.source, node.start_byte, node.end_byte):
        names = dotted[0].decode().split(".")
        index = code.load(names[0], node)
        line = node.start_point[0] + 1
        for name in names[1:]:
            index = code.attribute(index, name, line)
        return index
    parts = node.named_children
    return code.attribute(value(code, parts[0]), code.text(parts[-1]), node.end_point[0] + 1)


def call(code: Code, node: Node) -> int:
    parts = node.children
    function, arguments = parts[0], parts[-1]
    is_method = function.type == "attribute"
    callee = _attribute(code, function) if is_method else value(code, function)
    inputs, labels, sources, nodes = [callee], [], [], []
    source = code.source
    for argument in arguments.named_children if arguments.type == "argument_list" else [arguments]:
        kind = argument.type
        label = ""
        if kind in _NOT_PLAIN:
            if kind in EXTRAS:
                continue
            parts = argument.named_children
            label = _SPLATS.get(kind) or source[parts[0].start_byte : parts[0].end_byte].decode()
            argument = parts[-1]
            kind = argument.type
        start, end = argument.start_byte, argument.end_byte
        text = source[
            start : end if end - start < _MAX_SOURCE_LENGTH else start + _MAX_SOURCE_LENGTH
        ]
        # The commonest cases of `value`, which is worth avoiding in a loop this hot.
        if kind in _LITERALS or (kind == "string" and text[0] in b"\"'"):
            inputs.append(LITERAL)
        elif kind == "identifier":
            inputs.append(code.load(source[start:end].decode(), argument))
        else:
            inputs.append(value(code, argument))
        labels.append(label)
        nodes.append(argument)
        sources.append(text)
    if callee < 0:
        if callee == LITERAL and is_method and source.endswith(b".format", 0, function.end_byte):
            return pattern(code, function.named_children[0])
        return callee
    line, written = function.end_point[0] + 1, ops.BETWEEN_SOURCES.join(sources)
    op = Op(ops.CALL, tuple(inputs), "", line, tuple(labels), written)
    named = code.ops[callee]
    if named.text in IDIOMS or named.kind == ops.USE:
        special = idiom(code, op, function, nodes)
        if special is not None:
            return special
    code.ops.append(op)
    return len(code.ops) - 1


def _binary(code: Code, node: Node) -> int:
    parts = node.children
    first, sign, second = parts if len(parts) == 3 else _without_comments(node)
    left, right, symbol = value(code, first), value(code, second), sign.type if sign else ""
    if left == LITERAL and first is not None and first.type == "string" and symbol in "%+":
        return percent_formatted(code, first, right) if symbol == "%" else pattern(code, first)
    return operator(code, symbol, left, right, node)


def _without_comments(binary: Node) -> list[Node | None]:
    return [binary.child_by_field_name(field) for field in ("left", "operator", "right")]


def _comparison(code: Code, node: Node) -> int:
    operands = [value(code, child) for child in children(node)]
    symbols = node.children_by_field_name("operators")
    for symbol, left, right in zip(symbols, operands, operands[1:], strict=False):
        if symbol.type in ("in", "not in"):
            if right >= 0:
                code.operator("contains", (right,), line_of(node))
        else:
            operator(code, symbol.type, left, right, node)
    return UNKNOWN


def _unary(code: Code, node: Node) -> int:
    operand = value(code, node.child_by_field_name("argument"))
    if operand < 0:
        return operand
    return code.operator(_UNARY.get(symbol_of(node), "neg"), (operand,), line_of(node))


def _not(code: Code, node: Node) -> int:
    condition(code, node.child_by_field_name("argument"), value)
    return UNKNOWN


def _boolean(code: Code, node: Node) -> int:
    first, second = node.child_by_field_name("left"), node.child_by_field_name("right")
    if symbol_of(node) == "and":
        hidden = assume(code, condition(code, first, value)[0])
        result = value(code, second)
        restore(code, hidden)
        return result
    left = value(code, first)
    truth(code, left, node)
    return code.join((left, value(code, second)))


def _conditional(code: Code, node: Node) -> int:
    parts = children(node)
    if len(parts) != 3:
        return _parts(code, node)
    results = []
    for part, narrowed in zip(parts[::2], condition(code, parts[1], value), strict=True):
        hidden = assume(code, narrowed)
        results.append(value(code, part))
        restore(code, hidden)
    return code.join(results)


def _subscript(code: Code, node: Node) -> int:
    if _TYPING_FORMS(code.source, node.start_byte, node.end_byte):
        return hint(code, node)
    owner, *indices = children(node)
    inputs = (value(code, owner), *[value(code, index) for index in indices])
    if inputs[0] < 0 or not indices:
        return UNKNOWN
    kind = indices[0].type
    position = ":" if kind == "slice" else code.text(indices[0]) if kind == "integer" else ""
    return code.add(ops.ITEM, inputs, position, line_of(node))


def _sequence(code: Code, node: Node) -> int:
    if _CONSTANTS(code.source, node.start_byte, node.end_byte):
        return LITERAL
    items = []
    is_fixed = node.type in ("tuple", "expression_list")
    for child in node.named_children:
        kind = child.type
        if kind == "list_splat":
            is_fixed = False
            items.append(targets.iterate(code, value(code, child.named_children[-1]), child))
        elif kind not in EXTRAS:
            items.append(value(code, child))
    if (items or is_fixed) and all(item == LITERAL for item in items):
        return LITERAL
    if is_fixed and len(items) <= _MAX_TUPLE_LENGTH:
        return code.add(ops.TUPLE, tuple(items))
    return code.add(ops.SEQUENCE, (code.join(items),))


def _dictionary(code: Code, node: Node) -> int:
    keys, values, others = [], [], []
    for child in node.named_children:
        if child.type == "pair":
            parts = child.named_children
            keys.append(value(code, parts[0]))
            values.append(value(code, parts[-1]))
        elif child.type == "dictionary_splat":
            others.append(value(code, child.named_children[-1]))
    return code.join([code.add(ops.MAPPING, (code.join(keys), code.join(values))), *others])


def _comprehension(code: Code, node: Node) -> int:
    outer, was_function = code.bindings, code.is_function
    # Its variables are its own, also at the top of a module.
    code.bindings, code.is_function = dict(outer), True
    history, code.history = code.history, {}
    for clause in node.named_children:
        if clause.type == "for_in_clause":
            items = value(code, clause.child_by_field_name("right"))
            item = targets.iterate(code, items, clause)
            targets.assign(code, clause.child_by_field_name("left"), item, clause, value)
        elif clause.type == "if_clause":
            code.bindings.update(condition(code, clause.named_children[-1], value)[0])
    body = node.child_by_field_name("body")
    if body is not None and body.type == "pair":
        parts = body.named_children
        result = code.add(ops.MAPPING, (value(code, parts[0]), value(code, parts[-1])))
    else:
        result = code.add(ops.SEQUENCE, (value(code, body),))
    code.bindings, code.is_function, code.history = outer, was_function, history
    return result


def _lambda(code: Code, node: Node) -> int:
    own: Bindings = {}
    parameters = node.child_by_field_name("parameters")
    for parameter in children(parameters) if parameters else ():
        name = code.text(parameter).partition("=")[0].strip("* ")
        own[name] = value(code, parameter.child_by_field_name("value"))
    hidden = assume(code, own)
    result = value(code, node.child_by_field_name("body"))
    restore(code, hidden)
    return code.add(ops.LAMBDA, (result,))


def _named(code: Code, node: Node) -> int:
    result = value(code, node.child_by_field_name("value"))
    targets.assign(code, node.child_by_field_name("name"), result, node, value)
    return result


def _yield(code: Code, node: Node) -> int:
    result = _inner(code, node)
    if any(child.type == "from" for child in node.children):
        result = targets.iterate(code, result, node)
    code.scope.yields.append(result)
    return UNKNOWN


def assignment(code: Code, node: Node) -> int:
    parts = node.children
    if len(parts) == 3 and parts[1].type == "=":
        result = value(code, parts[2])
        targets.assign(code, parts[0], result, node, value)
        return result
    result = value(code, node.child_by_field_name("right"))
    left, annotation = node.child_by_field_name("left"), node.child_by_field_name("type")
    if annotation is not None and left is not None:
        if code.text(annotation).endswith("TypeAlias"):
            result = hint(code, node.child_by_field_name("right"))
        else:
            declared = hint(code, annotation)
            result = code.add(ops.DECLARED, (declared, result))
            code.declared[code.text(left)] = declared
    targets.assign(code, left, result, node, value)
    return result


def _augmented_assignment(code: Code, node: Node) -> int:
    left = node.child_by_field_name("left")
    old, change = value(code, left), value(code, node.child_by_field_name("right"))
    result = operator(code, symbol_of(node)[:-1], old, change, node, "i")
    targets.assign(code, left, result, node, value)
    return UNKNOWN


_READERS: dict[str, Callable[[Code, Node], int]] = {
    "assignment": assignment,
    "attribute": _attribute,
    "augmented_assignment": _augmented_assignment,
    "await": _inner,
    "binary_operator": _binary,
    "boolean_operator": _boolean,
    "call": call,
    "comparison_operator": _comparison,
    "concatenated_string": _inner,
    "conditional_expression": _conditional,
    "dictionary": _dictionary,
    "dictionary_comprehension": _comprehension,
    "expression_list": _sequence,
    "generator_expression": _comprehension,
    "lambda": _lambda,
    "list": _sequence,
    "list_comprehension": _comprehension,
    "named_expression": _named,
    "not_operator": _not,
    "parenthesized_expression": _inner,
    "set": _sequence,
    "set_comprehension": _comprehension,
    "string": lambda code, node: string(code, node, value),
    "subscript": _subscript,
    "tuple": _sequence,
    "unary_operator": _unary,
    "yield": _yield,
}

"""Turns expressions into operations. Each reader returns the position of its result."""

import re
from collections.abc import Callable

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import LITERAL, UNKNOWN, Op
from rootward_parser.languages.python.reading import targets
from rootward_parser.languages.python.reading.code import Bindings, Code
from rootward_parser.languages.python.reading.hints import hint
from rootward_parser.languages.python.reading.idioms import idiom

DEEPEST = 60
EXTRAS = frozenset({"comment", "line_continuation"})

_LONGEST_SOURCE = 40
_LONGEST_TUPLE = 12
_LITERALS = frozenset({"integer", "float", "true", "false", "none", "ellipsis"})
_SPLATS = {"list_splat": "*", "dictionary_splat": "**"}
_DOTTED = re.compile(rb"[A-Za-z_]\w*(?:\.\w+)+").fullmatch
_FORMATTED = re.compile(rb"[rR]?[fFtT]").match
_TEMPLATE = re.compile(rb"""[fF]?["'](\w*)(%s|%\(\w+\)s|\{[^{}]*\})?(\w*)["']""").fullmatch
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
    if code.depth > DEEPEST or kind == "ERROR":
        code.postponed.append(node)
        return UNKNOWN
    code.depth += 1
    result = _READERS.get(kind, _parts)(code, node)
    code.depth -= 1
    return result


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type not in EXTRAS]


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def operator(code: Code, symbol: str, left: int, right: int, node: Node, prefix: str = "") -> int:
    if symbol not in _OPERATORS or (left < 0 and right < 0):
        return min(left, right) if left == right else UNKNOWN
    return code.add(ops.OPERATOR, (left, right), prefix + _OPERATORS[symbol], line_of(node))


def condition(code: Code, node: Node | None) -> tuple[Bindings, Bindings]:
    """Read a test. Returns what `isinstance` narrows where it holds, and where it does not."""
    if node is None:
        return {}, {}
    kind = node.type
    if kind in ("not_operator", "parenthesized_expression", "boolean_operator"):
        if code.depth > DEEPEST:
            code.postponed.append(node)
            return {}, {}
        code.depth += 1
        narrowed = _compound_condition(code, node)
        code.depth -= 1
        return narrowed
    index = value(code, node)
    if index < 0:
        return {}, {}
    op = code.ops[index]
    if op.kind == ops.CALL and len(op.inputs) == 3 and op.inputs[0] >= 0:
        test = code.ops[op.inputs[0]]
        if test.kind == ops.GLOBAL and test.text == "isinstance" and op.inputs[1] >= 0:
            return _narrowing(code, op), {}
    _truth(code, index, node)
    return {}, {}


def _narrowing(code: Code, test: Op) -> Bindings:
    subject = test.inputs[1]
    name = test.sources[0].decode(errors="ignore")
    if not code.is_function:
        return {}
    if name not in code.bindings:
        if code.kind_of(subject) != ops.ATTRIBUTE:
            return {}
        name = str(subject)
    code.has_narrowed = True
    return {name: code.add(ops.NARROW, test.inputs[1:])}


def _compound_condition(code: Code, node: Node) -> tuple[Bindings, Bindings]:
    parts = children(node)
    holds, fails = condition(code, parts[0] if parts else None)
    if node.type == "not_operator":
        return fails, holds
    if len(parts) < 2:
        return holds, fails
    is_and = _symbol(node) == "and"
    assumed = holds if is_and else fails
    hidden = _assume(code, assumed)
    right_holds, right_fails = condition(code, parts[1])
    _restore(code, hidden)
    return (holds | right_holds, {}) if is_and else ({}, fails | right_fails)


def _assume(code: Code, bindings: Bindings) -> dict[str, int | None]:
    hidden = {name: code.bindings.get(name) for name in bindings}
    code.bindings.update(bindings)
    return hidden


def _restore(code: Code, hidden: dict[str, int | None]) -> None:
    for name, index in hidden.items():
        if index is None:
            code.bindings.pop(name, None)
        else:
            code.bindings[name] = index


def _truth(code: Code, index: int, node: Node) -> None:
    if index >= 0 and (index, "?") not in code.attributes:
        code.attributes[index, "?"] = code.add(ops.OPERATOR, (index,), "bool", line_of(node))


def _symbol(node: Node) -> str:
    symbol = node.child_by_field_name("operator")
    return symbol.type if symbol else ""


def _parts(code: Code, node: Node) -> int:
    for child in node.named_children:
        value(code, child)
    return UNKNOWN


def _inner(code: Code, node: Node) -> int:
    return code.join([value(code, child) for child in children(node)])


def _attribute(code: Code, node: Node) -> int:
    start, end = node.start_byte, node.end_byte
    # Splitting the text is several times faster than visiting the nodes.
    if _DOTTED(code.source, start, end):
        first, *rest = code.source[start:end].decode().split(".")
        index = code.load(first, node)
        line = node.start_point[0] + 1
        for name in rest:
            index = code.attribute(index, name, line)
        return index
    owner = value(code, node.child_by_field_name("object"))
    member = node.child_by_field_name("attribute")
    return code.attribute(owner, code.text(member), line_of(member)) if member else UNKNOWN


def _call(code: Code, node: Node) -> int:
    function = node.child_by_field_name("function")
    arguments = node.child_by_field_name("arguments")
    if function is None or arguments is None:
        return _parts(code, node)
    inputs = [value(code, function)]
    labels, sources, nodes = [], [], []
    source = code.source
    for argument in arguments.named_children if arguments.type == "argument_list" else [arguments]:
        kind = argument.type
        label = ""
        if kind == "keyword_argument":
            parts = argument.named_children
            label, argument = code.text(parts[0]), parts[-1]
        elif kind in _SPLATS:
            label, argument = _SPLATS[kind], argument.named_children[-1]
        elif kind in EXTRAS:
            continue
        inputs.append(value(code, argument))
        labels.append(label)
        nodes.append(argument)
        start = argument.start_byte
        sources.append(source[start : min(argument.end_byte, start + _LONGEST_SOURCE)])
    if inputs[0] < 0:
        is_format = inputs[0] == LITERAL and source.endswith(b".format", 0, function.end_byte)
        if is_format:
            return _pattern(code, function.named_children[0])
        return inputs[0]
    line = function.end_point[0] + 1
    call = Op(ops.CALL, tuple(inputs), "", line, tuple(labels), tuple(sources))
    special = idiom(code, call, function, nodes)
    return code.append(call) if special is None else special


def _pattern(code: Code, string: Node) -> int:
    """A string such as `f"visit_{kind}"`, which may be the name of a method."""
    match = _TEMPLATE(code.source, string.start_byte, string.end_byte)
    if match is None or not (match[1] or match[3]):
        return LITERAL
    return code.add(ops.PATTERN, (), f"{match[1].decode()}*{match[3].decode()}")


def _string(code: Code, node: Node) -> int:
    if not _FORMATTED(code.source, node.start_byte):
        return LITERAL
    for part in node.named_children:
        if part.type == "interpolation":
            shown = value(code, part.child_by_field_name("expression"))
            conversion = part.child_by_field_name("type_conversion")
            value(code, part.child_by_field_name("format_specifier"))
            if shown >= 0:
                method = "repr" if conversion and code.text(conversion) != "!s" else "str"
                code.add(ops.OPERATOR, (shown,), method, line_of(part))
    pattern = _pattern(code, node)
    return code.add(ops.PATTERN, ()) if pattern == LITERAL else pattern


def _binary(code: Code, node: Node) -> int:
    first = node.child_by_field_name("left")
    left, right = value(code, first), value(code, node.child_by_field_name("right"))
    symbol = _symbol(node)
    if left == LITERAL and first is not None and first.type == "string" and symbol in "%+":
        if symbol == "%" and right >= 0:
            is_repr = b"%r" in code.source[first.start_byte : first.end_byte]
            shown = code.ops[right].inputs if code.kind_of(right) == ops.TUPLE else (right,)
            for index in shown:
                if index >= 0:
                    code.add(ops.OPERATOR, (index,), "repr" if is_repr else "str", line_of(node))
        pattern = _pattern(code, first)
        return code.add(ops.PATTERN, ()) if pattern == LITERAL else pattern
    return operator(code, symbol, left, right, node)


def _comparison(code: Code, node: Node) -> int:
    operands = [value(code, child) for child in children(node)]
    symbols = node.children_by_field_name("operators")
    for symbol, left, right in zip(symbols, operands, operands[1:], strict=False):
        if symbol.type in ("in", "not in"):
            if right >= 0:
                code.add(ops.OPERATOR, (right,), "contains", line_of(node))
        else:
            operator(code, symbol.type, left, right, node)
    return UNKNOWN


def _unary(code: Code, node: Node) -> int:
    operand = value(code, node.child_by_field_name("argument"))
    if operand < 0:
        return operand
    return code.add(ops.OPERATOR, (operand,), _UNARY.get(_symbol(node), "neg"), line_of(node))


def _not(code: Code, node: Node) -> int:
    condition(code, node.child_by_field_name("argument"))
    return UNKNOWN


def _boolean(code: Code, node: Node) -> int:
    first, second = node.child_by_field_name("left"), node.child_by_field_name("right")
    if _symbol(node) == "and":
        hidden = _assume(code, condition(code, first)[0])
        result = value(code, second)
        _restore(code, hidden)
        return result
    left = value(code, first)
    _truth(code, left, node)
    return code.join((left, value(code, second)))


def _conditional(code: Code, node: Node) -> int:
    parts = children(node)
    if len(parts) != 3:
        return _parts(code, node)
    results = []
    for part, narrowed in zip(parts[::2], condition(code, parts[1]), strict=True):
        hidden = _assume(code, narrowed)
        results.append(value(code, part))
        _restore(code, hidden)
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
    if is_fixed and len(items) <= _LONGEST_TUPLE:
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
            code.bindings.update(condition(code, clause.named_children[-1])[0])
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
    hidden = _assume(code, own)
    result = value(code, node.child_by_field_name("body"))
    _restore(code, hidden)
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


def _assignment(code: Code, node: Node) -> int:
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
    result = operator(code, _symbol(node)[:-1], old, change, node, "i")
    targets.assign(code, left, result, node, value)
    return UNKNOWN


_READERS: dict[str, Callable[[Code, Node], int]] = {
    "assignment": _assignment,
    "attribute": _attribute,
    "augmented_assignment": _augmented_assignment,
    "await": _inner,
    "binary_operator": _binary,
    "boolean_operator": _boolean,
    "call": _call,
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
    "string": _string,
    "subscript": _subscript,
    "tuple": _sequence,
    "unary_operator": _unary,
    "yield": _yield,
}

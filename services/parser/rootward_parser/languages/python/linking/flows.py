"""Says where each argument of a call comes from."""

from rootward.v1.common_pb2 import Origin
from rootward_parser.facts import Passed
from rootward_parser.languages.python import ops
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.arguments import receivers
from rootward_parser.languages.python.linking.frame import Frame
from rootward_parser.languages.python.linking.values import Atom
from rootward_parser.languages.python.ops import Op

_Source = tuple[Origin.ValueType, str]

_MOST_SOURCES = 4
_PARAMETER, _RETURN, _VARIABLE = (
    Origin.ORIGIN_PARAMETER,
    Origin.ORIGIN_RETURN,
    Origin.ORIGIN_VARIABLE,
)
_LITERAL, _EXPRESSION = Origin.ORIGIN_LITERAL, Origin.ORIGIN_EXPRESSION
_PASSED_THROUGH = {
    ops.JOIN: slice(None),
    ops.CARRIED: slice(None),
    ops.NARROW: slice(1),
    ops.FILLED: slice(1),
    ops.DECLARED: slice(1, 2),
    ops.REASSIGNED: slice(1, 2),
}
_MENTIONS = frozenset({ops.GLOBAL, ops.USE, ops.ATTRIBUTE})


def flows(frame: Frame, call: Op, function: Atom) -> tuple[Passed, ...]:
    record = frame.inference.catalog.function(function.id)
    if record is None:
        return ()
    names = receivers(record.parameters, bool(function.parts), call.labels)
    found = [
        Passed(name.lstrip("*"), origin, value)
        for name, index, source in zip(names, call.inputs[1:], call.sources, strict=True)
        if name
        for origin, value in _sources(frame, index, source)
    ]
    return tuple(dict.fromkeys(found))


def _sources(frame: Frame, index: int, source: bytes) -> list[_Source]:
    text = source.partition(b"\n")[0].decode(errors="ignore").rstrip()
    if index < 0:
        return [(_LITERAL if index == ops.LITERAL else _EXPRESSION, text)]
    found: list[_Source] = []
    reached = [index]
    for at in reached:
        if at < 0:
            found.append((_LITERAL if at == ops.LITERAL else _EXPRESSION, text))
        elif (op := frame.ops[at]).kind in _PASSED_THROUGH:
            reached += [i for i in op.inputs[_PASSED_THROUGH[op.kind]] if i not in reached]
        else:
            found += _source(frame, op, at) or [(_EXPRESSION, text)]
        if len(found) >= _MOST_SOURCES:
            break
    return found[:_MOST_SOURCES]


def _source(frame: Frame, op: Op, index: int) -> list[_Source]:
    if op.kind == ops.PARAMETER:
        return [(_PARAMETER, op.text)]
    if op.kind in (ops.SELF, ops.SELF_CLASS):
        return [(_PARAMETER, "self" if op.kind == ops.SELF else "cls")]
    if op.kind == ops.CALL:
        callee = frame.concrete(op.inputs[0])
        made = [(_RETURN, atom.id) for atom in callee if atom.kind == values.FUNCTION]
        run = frame.inference.functions(callee)
        return made[:1] or [(_RETURN, atom.id) for atom in run if not atom.is_alternative][-1:]
    if op.kind in _MENTIONS:
        return [
            (_VARIABLE if atom.kind == values.VARIABLE else _RETURN, atom.id)
            for atom in frame.meaning(index)
            if atom.kind in (values.VARIABLE, values.PROPERTY) and not atom.is_alternative
        ]
    return []

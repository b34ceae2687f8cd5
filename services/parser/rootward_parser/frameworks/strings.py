"""The text that an expression may spell, with a hole for each part that only run time knows."""

import re
from itertools import islice, product

from rootward_parser.frameworks.expressions import flattened
from rootward_parser.frameworks.patterns import string_functions
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.values import MAX_ALTERNATIVES, Evaluator, Frame, Value, string_kind
from rootward_parser.frameworks.workspace import File

HOLE = re.compile("\0([^\1]*)\1")
"""Its group is the name that stood there, if any."""
ROUTE_NAME = "\2"
"""Precedes the name of a route, as Django's `reverse` takes it."""
_PRINTF = re.compile(r"%(?:\(\w+\)|\[\d\])?[-+0-9.]*[a-z]")
_BRACES = re.compile(r"\{(\w*)[^{}]*\}")
_MAX_DEPTH = 12


def hole(name: str = "") -> str:
    return f"\0{name}\1"


def is_known(text: str) -> bool:
    return bool(HOLE.sub("", text))


def constant(file: File, expression: Expression) -> str:
    """A string's one value, with `{name}` for each part that is known only at run time."""
    if expression.form == "text":
        return expression.text
    if expression.form == "sum":
        return "".join(constant(file, item) for item in expression.items)
    found = Strings(Evaluator()).of(Value(expression, Frame(file)))
    if len(found) == 1 and (is_known(found[0]) or not found[0]):
        return HOLE.sub(lambda name: f"{{{name[1] or '…'}}}", found[0])
    return f"{{{expression.text or '…'}}}"


class Strings:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._depth = 0

    def of(self, value: Value) -> list[str]:
        """At least one. What is wholly unknown is left out, unless nothing else is there."""
        found: list[str] = []
        if self._depth < _MAX_DEPTH:
            self._depth += 1
            if value.expression.form == "call":
                found = self._built(value)
            if not found:
                found = [
                    t for meaning in self._evaluator.meanings(value) for t in self._own(meaning)
                ]
            self._depth -= 1
        known = [text for text in dict.fromkeys(found) if is_known(text) or not text]
        if known == [""] and len(found) > 1:  # A default, or a field that is set later.
            known = [] if any(found) else known
        name = value.expression.text if value.expression.form in ("name", "call") else ""
        return known[:MAX_ALTERNATIVES] or [hole(name)]

    def _own(self, value: Value) -> list[str]:
        match value.expression.form:
            case "text":
                return [value.expression.text]
            case "sum":
                return self._joined(value, value.expression.items, "")
            case "call":
                return self._built(value) or [hole()]
            case "type":
                return []
        return [hole()]

    def _joined(self, value: Value, items: list[Expression], separator: str) -> list[str]:
        choices = islice(product(*(self.of(value.of(item)) for item in items)), MAX_ALTERNATIVES)
        return [separator.join(choice) for choice in choices]

    def _built(self, value: Value) -> list[str]:
        """What a library's function makes of its arguments."""
        call, kinds = value.expression, string_functions()
        receiver, items = call.receiver, call.items
        kind = string_kind(call)
        if kind == "format" and items:
            return self._filled(value, items[0], items[1:], _PRINTF)
        if kind == "method_format" and receiver:
            is_printf = call.text != "format"
            return self._filled(value, receiver, items, _PRINTF if is_printf else _BRACES)
        if kind == "first" and items:
            return self.of(value.of(items[0]))
        if kind == "default" and items[1:]:
            return self.of(value.of(items[1]))
        if kind == "receiver" and receiver:
            return self.of(value.of(receiver))
        if kind == "append" and receiver:
            return self._joined(value, [receiver, *items], "")
        if kind == "segments":
            leading = [receiver] if receiver and call.callee not in kinds else []
            return self._joined(value, flattened([*leading, *items]), "/")
        if kind == "relative" and items:
            return self._joined(value, items[1::-1], "/")
        if kind == "route" and items and items[0].form == "text":
            return [ROUTE_NAME + items[0].text]
        return []

    def _filled(
        self, value: Value, template: Expression, items: list[Expression], field: re.Pattern[str]
    ) -> list[str]:
        def filled(text: str) -> str:
            left = iter(items)

            def argument(found: re.Match[str]) -> str:
                key = found[1] if found.groups() else ""
                numbered = items[int(key) :][:1] if key.isdecimal() else []
                given = value.expression.named.get(key) or next(iter(numbered or left), None)
                texts = self.of(value.of(given)) if given else []
                return texts[0] if len(texts) == 1 else hole()

            return (_BRACES if "{0" in text else field).sub(argument, text)

        return [filled(text) for text in self.of(value.of(template))]

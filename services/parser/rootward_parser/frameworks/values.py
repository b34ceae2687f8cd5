"""What an expression may hold, through variables, constants, fields and functions' results."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from rootward_parser.facts import CALLABLE_KINDS
from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.declarations import Declaration, type_name
from rootward_parser.frameworks.expressions import read, select
from rootward_parser.frameworks.patterns import FAMILIES, Selectors, string_functions
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.syntax import parts
from rootward_parser.frameworks.workspace import File

MAX_ALTERNATIVES = 8
_MAX_STEPS = 400
_MAX_DEPTH = 24
_MAX_FUNCTION_BYTES = 6000


class Frame(NamedTuple):
    """A file, or a function in it that is being followed from one call."""

    file: File
    function: tuple[int, int] = (0, 0)
    call: Value | None = None
    outer: Frame | None = None
    """Where the function was written, for the parameters of the functions around it."""


class Value(NamedTuple):
    expression: Expression
    frame: Frame

    def of(self, inner: Expression) -> Value:
        return Value(inner, self.frame)

    @property
    def scope(self) -> str:
        return self.frame.file.scope_at(self.expression.span[0])

    def resolve(self, name: str) -> str | None:
        return self.frame.file.resolve(self.scope, name)


class Evaluator:
    """Answers the questions about one site, within a budget of steps."""

    def __init__(self) -> None:
        self._steps = _MAX_STEPS
        self._depth = 0
        self.arguments_read: list[Value] = []
        """The call of each function whose parameter was followed to its argument."""

    def meanings(self, value: Value) -> list[Value]:
        """Literals, types, functions and libraries' calls; or else the value itself."""
        form = value.expression.form
        self._steps -= 1
        if self._steps < 0 or self._depth > _MAX_DEPTH or form not in ("name", "call", "either"):
            return [value]
        self._depth += 1
        try:
            if form == "name":
                found = self._named(value)
            elif form == "call" and string_kind(value.expression) == "route":
                found = []  # What it returns is known, also where the repository defines it.
            elif form == "call":
                found = [result for frame in self.entered(value) for result in self._results(frame)]
            else:
                found = [
                    m for item in value.expression.items for m in self.meanings(value.of(item))
                ]
        finally:
            self._depth -= 1
        return found[:MAX_ALTERNATIVES] or [value]

    def entered(self, call: Value) -> list[Frame]:
        """The functions of the repository that a call runs."""
        called = call.expression
        if called.callee:
            functions = self.meanings(call.of(Expression("name", called.callee, span=called.span)))
        elif called.receiver and called.receiver.form == "call":
            holders = self.meanings(call.of(called.receiver))
            functions = [f for holder in holders for f in self.member(holder, called.text)]
        else:
            return []
        return [
            Frame(function.frame.file, function.expression.span, call, function.frame)
            for function in functions
            if function.expression.form == "function"
        ]

    def arguments(self, call: Value, selectors: Selectors) -> list[Value]:
        """As `select`, also where the options are in a variable or are spread into a table."""
        options = None
        for selector in selectors:
            if found := select(call.expression, (selector,)):
                return [call.of(each) for each in found]
            if selector.isidentifier():
                if options is None:
                    options = [m for i in call.expression.items for m in self.meanings(call.of(i))]
                if members := [m for option in options for m in self.member(option, selector)]:
                    return members
        return []

    def member(self, holder: Value, name: str) -> list[Value]:
        whole = holder.expression
        if whole.form == "text" and name == "value":  # Of an enum's member.
            return [holder]
        if name in whole.named:
            return self.meanings(holder.of(whole.named[name]))
        spread = whole.items if whole.form == "table" and self._steps > 0 else ()
        tables = (table for item in spread for table in self.meanings(holder.of(item)))
        return [found for table in tables for found in self.member(table, name)]

    def _named(self, value: Value) -> list[Value]:
        names, place = value.expression.text.split("."), value.expression.span[0]
        file, taken = value.frame.file, 1
        if names[0] in ("this", "self", "cls") and names[1:]:
            declared, taken = file.declarations.of_class(names[1], place), 2
        else:
            declared = file.declarations.visible(names[0], place)
        found = self._members(self._declared(declared, value.frame), names[taken:])
        is_import = any(each.expression.text == "require" for each in found)
        if not is_import and (found or (len(names) == taken and any(_own(d) for d in declared))):
            return found
        for taken in range(len(names), 0, -1):
            if held := self._elsewhere(value, ".".join(names[:taken])):
                return self._members(held, names[taken:])
        return found

    def _members(self, holders: list[Value], names: list[str]) -> list[Value]:
        for name in names:
            holders = [found for holder in holders for found in self.member(holder, name)]
        return holders

    def _elsewhere(self, value: Value, name: str) -> list[Value]:
        """What the language says a name is, which may be in another file."""
        file, symbol = value.frame.file, value.resolve(name)
        located = file.definition(symbol)
        if located is None:
            # `export default { … }` is no symbol.
            is_script = symbol and FAMILIES[file.language] == "javascript"
            module = file.workspace.file(symbol, file) if symbol and is_script else None
            exported = module.source.default_export() if module else None
            if module is None or exported is None:
                return []
            return self.meanings(Value(read(module.source, exported), Frame(module)))
        home, definition = located
        node = home.source.node_of(definition)
        if definition.kind in CALLABLE_KINDS and (function := _function_in(node)):
            return [Value(read(home.source, function), Frame(home))]
        named = home.declarations.named(definition.name)
        first = next((d for d in named if node.start_byte <= d.place < node.end_byte), None)
        declared = [d for d in named if first and d.scope == first.scope]
        return self._declared(declared, Frame(home))

    def _declared(self, declarations: list[Declaration], frame: Frame) -> list[Value]:
        found: list[Value] = []
        for declared in declarations:
            held = None if declared.parameter is None else self._argument(declared, frame)
            if held is None and declared.parameter is None and declared.value:
                held = self.meanings(Value(declared.value, frame))
            held = self._members(held or [], [declared.key] if declared.key else [])
            found += held
            if declared.type and not declared.key:
                span = declared.place, declared.place + 1
                found.append(Value(Expression("type", declared.type, span=span), frame))
        return found

    def _argument(self, parameter: Declaration, frame: Frame | None) -> list[Value] | None:
        while frame and frame.function != parameter.scope:
            frame = frame.outer
        if frame is None or frame.call is None or parameter.parameter is None:
            return None
        given = frame.call.expression
        name = frame.file.source.text(
            frame.file.source.node_at(parameter.place, parameter.place + 1)
        )
        passed = given.named.get(name) or next(iter(given.items[parameter.parameter :]), None)
        if passed is None:
            default = parameter.value or Expression("table")
            return self.meanings(Value(default, frame))
        self.arguments_read.append(frame.call)
        return self.meanings(frame.call.of(passed))

    def _results(self, frame: Frame) -> list[Value]:
        results = frame.file.derived(_results_of, frame.function)
        return [meaning for result in results for meaning in self.meanings(Value(result, frame))]


def string_kind(call: Expression) -> str | None:
    """How a call builds a string, if `strings.toml` knows."""
    kinds = string_functions()
    return kinds.get(call.callee) or kinds.get(f".{call.text}" if call.receiver else call.text)


def _results_of(file: File, span: tuple[int, int]) -> list[Expression]:
    """What a function returns, and then the type that it declares."""
    source = file.source
    function = source.node_at(*span)
    if function.end_byte - function.start_byte > _MAX_FUNCTION_BYTES:
        return []
    found = [read(source, node) for node in islice(_returned(function), MAX_ALTERNATIVES)]
    fields = ("return_type", "result", "type", "returns")
    declared = next(filter(None, map(function.child_by_field_name, fields)), None)
    if declared and (name := type_name(source.text(declared, 200))):
        found.append(Expression("type", name, span=declared.byte_range))
    return found


def _own(declaration: Declaration) -> bool:
    """Whether nothing more can be learnt of it from other files."""
    return declaration.parameter is not None or not declaration.key


def _function_in(node: Node) -> Node | None:
    """The function that a definition's node is, or names."""
    for _ in range(5):
        if node.type in syntax.FUNCTIONS | syntax.NAMED_FUNCTIONS:
            return node
        if not parts(node):
            break
        node = parts(node)[-1]
    return None


def _returned(function: Node) -> Iterator[Node]:
    body = function.child_by_field_name("body") or parts(function)[-1]
    if body.type in ("function_body", "arrow_expression_clause") and parts(body):
        body = parts(body)[0]
    if not body.type.endswith(("block", "statements", "parameters", "_type")):
        yield body
        return
    for node in syntax.descendants(body, syntax.SCOPES):
        if node.type in ("return_statement", "jump_expression"):
            yield from parts(node)[:1]

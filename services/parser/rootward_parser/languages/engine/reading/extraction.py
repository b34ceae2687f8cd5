"""From a syntax tree to a file's facts."""

import re
from bisect import bisect_left

from msgspec import msgpack
from tree_sitter import Node

from rootward_parser.facts import FileFacts
from rootward_parser.languages.engine.reading.captures import Capture, Captures
from rootward_parser.languages.engine.reading.entries import Entry, Origin
from rootward_parser.languages.engine.reading.hooks import ReadingHooks
from rootward_parser.languages.engine.reading.outline import Outline
from rootward_parser.languages.engine.reading.rules import CALLS
from rootward_parser.languages.engine.reading.scopes import Nesting
from rootward_parser.languages.engine.reading.sites import Sites
from rootward_parser.languages.engine.reading.terms import Terms
from rootward_parser.languages.engine.records import (
    FILE,
    UNKNOWN,
    Body,
    Declaration,
    LocalTerms,
    Parameter,
    SymbolTable,
    Use,
)

# JSDoc's `@param {T} x`, PHPDoc's `@param T $x` and YARD's `@param [T] x` or `@param x [T]`.
_DOCUMENTED = re.compile(
    r"@(param|returns?|var|type)[ \t]+(?:(\w+)[ \t]+(?=\[))?"
    r"(?:\{([^}\n]+)\}|\[([^]\n]+)\]|(\S+(?:, \S+>)?))(?:[ \t]+\[?([$\w]+))?"
)
_DOCUMENTED_LIST = re.compile(r"(.+)\[\]|(?:array|list|iterable)\.?<(?:\w+, ?)?(.+)>", re.I)
_PRIMITIVE = re.compile(r"null|nil|undefined|void|false|mixed|any|\*|object", re.I)
_MAX_VALUES = 8


class Extraction:
    def __init__(self, language: ReadingHooks, captures: Captures, overloads: bool) -> None:
        self._language = language
        self._captures = captures
        self._nesting = Nesting(language, self._captures)
        self._outline = Outline(language, self._captures, overloads)
        self._terms = Terms(language, self._captures, self._nesting)
        self._declarations: list[Declaration] = []
        self._calls = [capture for capture in captures.terms.values() if capture.role in CALLS]
        self._written: dict[int, Use] = {}
        self._passed: dict[int, tuple[Node, int]] = {}
        """For a lambda that is an argument: the call, and its position there."""

    def facts(self) -> FileFacts:
        self._language.finish_entries(self._nesting.entries, self._captures)
        definitions = self._outline.definitions(self._nesting.entries)
        self._follow_assignments()
        self._find_callbacks()
        for entry in self._nesting.entries:
            if entry.symbol or entry.kind in ("extension", "namespace"):
                self._terms.position(entry)
        self._declare_pending()
        declarations, terms = self._declarations, self._terms.table
        public = msgpack.encode(SymbolTable(declarations, terms))
        public_declarations, public_terms = len(declarations), len(terms)
        uses = Sites(self._language, self._captures, self._nesting, self._terms, self._written)
        sites, local_terms = uses.all(self._calls), self._local_terms()
        self._declare_pending()
        private = SymbolTable(declarations[public_declarations:], terms[public_terms:])
        body = Body(public, private, sites, msgpack.encode(local_terms))
        docstring, omission = self._outline.file_docstring(), self._captures.omission()
        return FileFacts(definitions, msgpack.encode(body), docstring, omission)

    def _follow_assignments(self) -> None:
        for assignment, scope in self._nesting.assignments:
            target = assignment.captured("target")
            if target is None:
                continue
            updates = "update" in assignment.marks
            self._written[target.id] = "update" if updates else "write"
            value, assigned = assignment.captured("value"), self._captures.term(target)
            if value is None or assigned is None:
                continue
            holders: list[Entry] = []
            if assigned.role == "expr.name":
                if local := scope.find(self._captures.text(target), target.start_byte):
                    local.origins.append(Origin(None, value))
                    continue
                holders = scope.entry.outward()
            elif assigned.role == "expr.member" and self._is_own(assigned):
                holders = list(filter(None, [scope.entry.enclosing_class()]))
            if not holders:
                continue
            name = self._captures.text(assigned.part("name") or target)
            variables = (self._nesting.variables.get((holder, name)) for holder in holders)
            variable = next(filter(None, variables), None)
            if variable is not None and not any(origin.type for origin in variable.values):
                variable.values.append(Origin(None, value))

    def _is_own(self, member: Capture) -> bool:
        holder = member.part("object")
        return holder is None or self._captures.role(holder) == "expr.self"

    def _find_callbacks(self) -> None:
        entries = self._nesting.by_node
        starts = [e.capture.start for e in entries.values() if e.kind == "function"]
        starts.append(self._captures.root.end_byte)
        for call in self._calls:
            if starts[bisect_left(starts, call.start)] >= call.end:
                continue
            for position, argument in enumerate(self._terms.arguments(call)):
                wrapper = self._captures.term(argument)
                wraps = wrapper and wrapper.role in ("expr.same", "expr.named")
                inner = wrapper.inner("value") if wrapper and wraps else argument
                if inner is not None and inner.id in entries:
                    self._passed[inner.id] = call.node, position

    def _declare_pending(self) -> None:
        while len(self._declarations) < len(self._terms.entries):
            self._declarations.append(self._declare(self._terms.entries[len(self._declarations)]))

    def _declare(self, entry: Entry) -> Declaration:
        terms, capture = self._terms, entry.capture
        parent = terms.position(entry.parent) if entry.parent else FILE
        declared = Declaration(
            entry.kind,
            entry.key,
            parent,
            entry.symbol,
            tuple(sorted(entry.marks)),
        )
        declared.qualifiers = entry.qualifiers
        if entry.generics:
            declared.generics = tuple(generic.name for generic in entry.generics)
        for member in entry.members:
            if member.imported and member.imported.everything:
                declared.wildcards += (terms.position(member),)
            else:
                declared.members.setdefault(member.key, []).append(terms.position(member))
        if entry.kind != "function" and "base" in capture.parts:
            bases = sorted(capture.parts["base"], key=lambda node: node.start_byte)
            declared.bases = tuple(filter(None, map(terms.of, bases)))
        if entry.imported is not None:
            declared.value = self._imported(entry)
        elif entry.kind == "function":
            self._describe_function(entry, declared)
        elif entry.kind == "generic":
            declared.type = terms.either([terms.of(bound.type) for bound in entry.values])
        elif entry.kind == "variable":
            declared.type = self._documented(entry, "")
            declared.value = self._value(entry)
        elif entry.kind == "extension" and entry.qualifiers and entry.parent:
            declared.type = terms.path([*entry.qualifiers, entry.name], entry.parent)
        elif entry.kind in ("alias", "extension"):
            declared.type = terms.of(capture.part("type"))
        else:
            declared.type = terms.of(capture.captured("type"))
        return declared

    def _value(self, entry: Entry) -> int:
        terms = self._terms
        return terms.either(list(map(terms.of_origin, entry.values[:_MAX_VALUES])))

    def _imported(self, entry: Entry) -> int:
        assert entry.imported and entry.parent
        if entry.imported.value is not None:
            return self._terms.of(entry.imported.value)
        if not entry.imported.module:
            return self._terms.path(list(entry.imported.members), entry.parent)
        term = self._terms.add("module", self._terms.position(entry.parent), entry.imported.module)
        for name in entry.imported.members:
            term = self._terms.add("member", term, name)
        return term

    def _describe_function(self, entry: Entry, declared: Declaration) -> None:
        terms, capture = self._terms, entry.capture
        declared.parameters = tuple([self._parameter(entry, each) for each in entry.parameters])
        declared.type = terms.of(capture.part("type")) or self._documented(entry, "")
        if "attribute" in entry.marks:
            this = terms.add("self", terms.position(entry))
            declared.value = terms.add("member", this, f"@{entry.key}")
        elif not declared.type:
            declared.value = self._value(entry)
        declared.receiver = terms.of(capture.captured("receiver"))
        if passed := self._passed.get(capture.id):
            declared.expected = terms.wrap("expected", terms.of(passed[0]), items=(passed[1],))
        else:
            declared.expected = terms.wrap("instance", terms.of(capture.captured("expected")))

    def _parameter(self, function: Entry, capture: Capture) -> Parameter:
        named = capture.part("name") or capture.part("pattern")
        is_name = named is not None and self._captures.pattern(named) is None
        name = self._captures.text(named) if is_name else ""
        default, rest = capture.part("value"), "rest" in capture.marks
        declared = self._terms.of(capture.part("type"))
        if not declared or self._terms.table[declared].operation == "builtin":
            declared = (name and self._documented(function, name)) or declared
        if rest and "listed" not in capture.marks:
            declared = self._terms.wrap("list", declared)
        optional = rest or default is not None or "optional" in capture.marks
        return Parameter(name, declared, self._terms.of(default), optional, rest)

    def _documented(self, entry: Entry, parameter: str) -> int:
        """The type that a doc comment gives a parameter or, without one, the entry itself."""
        if not self._language.typed_comments or "@" not in entry.docstring:
            return UNKNOWN
        for tag, before, *spellings, after in _DOCUMENTED.findall(entry.docstring):
            if ((before or after) if tag == "param" else "") == parameter:
                names = re.split(r"\||,(?![^<]*>)", "".join(spellings))
                return self._terms.either([self._written_type(name, entry) for name in names])
        return UNKNOWN

    def _written_type(self, text: str, entry: Entry) -> int:
        text = text.strip(" ?!=()")
        if listed := _DOCUMENTED_LIST.fullmatch(text):
            return self._terms.add("list", self._written_type(listed[1] or listed[2], entry))
        if text in ("self", "static", "this", "$this"):
            return self._terms.add("self", self._terms.position(entry))
        if _PRIMITIVE.fullmatch(text):
            return UNKNOWN
        return self._terms.path(self._language.split(text), entry)

    def _local_terms(self) -> LocalTerms:
        found: LocalTerms = {}
        for scope in self._nesting.scopes:
            if scope.names:
                symbol = self._terms.entries[self._terms.symbol_around(scope)].symbol
                known = found.setdefault(symbol, {})
                for name, bound in scope.names.items():
                    known.setdefault(name, self._terms.of_local(bound[0]))
        return found

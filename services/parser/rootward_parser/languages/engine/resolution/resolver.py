"""Evaluates terms: what a name refers to, what an expression holds, and what a type describes."""

from __future__ import annotations

from typing import cast

from rootward_parser.languages.engine import stdlib
from rootward_parser.languages.engine.catalog import Catalog
from rootward_parser.languages.engine.records import CLASSES, Term
from rootward_parser.languages.engine.resolution.calls import Calls
from rootward_parser.languages.engine.resolution.hierarchy import Hierarchy
from rootward_parser.languages.engine.resolution.hooks import ResolutionHooks
from rootward_parser.languages.engine.resolution.memo import Memo
from rootward_parser.languages.engine.resolution.names import Names
from rootward_parser.languages.engine.values import (
    LIST,
    NOTHING,
    NULL,
    TUPLE,
    Entity,
    External,
    Found,
    Instance,
    Namespace,
    Unit,
    Value,
    Want,
    alternatives,
    library_instance,
    substitute,
    union,
)
from rootward_parser.languages.protocols import Project

_REFERENCES = frozenset({"name", "member", "declared", "module", "generic", "static", "root"})


class Resolver:
    """Serves all the files of a pass. The work for each runs within `memo.apart`."""

    def __init__(self, language: ResolutionHooks, project: Project) -> None:
        self.language = language
        self.project = project
        self.memo = Memo(project)
        self.catalog = Catalog(language, project)
        self.names = Names(self)
        self.hierarchy = Hierarchy(self)
        self.calls = Calls(self)

    def without_generics(self, unit: Unit, index: int) -> Term:
        """A term without its type arguments."""
        term = unit.terms[index]
        return unit.terms[term.of] if term.operation == "generic" else term

    def refer(self, unit: Unit, index: int, want: Want) -> Found:
        """The declarations that a term names. A variable is not replaced by what it holds."""
        term = unit.terms[index]
        if term.operation not in _REFERENCES:
            return NOTHING
        if term.operation == "module" and self.language.imports_files:
            want = "value"
        return self.memo.once(
            (unit, index, want),
            index < unit.public_terms,
            lambda: self._refer(unit, term, want),
            NOTHING,
        )

    def _refer(self, unit: Unit, term: Term, want: Want) -> Found:
        match term.operation:
            case "name":
                return self.names.lexical(unit.entities[term.of], term.text, want)
            case "declared":
                declared = unit.entities[term.of]
                is_import = declared.kind == "import"
                return self.names.choose([declared], want) if is_import else Found(declared)
            case "module":
                return self.language.locate(self, unit.entities[term.of], term.text, want)
            case "generic":
                return self.refer(unit, term.of, want)
            case "static":
                return self.refer(unit, term.of, "type")
            case "root":
                return Found(Namespace())
        holder = self.refer(unit, term.of, "type").first if want == "type" else None
        if holder is None or isinstance(holder, External) or _is(holder, "alias", "generic"):
            holder = self.value(unit, term.of)
        found = self.names.member(holder, term.text, want, unit)
        if not found.first and isinstance(holder, Namespace):
            return Found(External(".".join((*holder.names, term.text))), holder)
        certain = unit.terms[term.of].operation in ("self", "super") or (
            not isinstance(holder, Instance) and unit.terms[term.of].operation in _REFERENCES
        )
        return found if certain else Found(found.first, found.receiver, False, found.others)

    def value(self, unit: Unit, index: int) -> Value | None:
        while (term := unit.terms[index]).operation in ("local", "named"):
            index = term.of
        if not index:
            return None
        return self.memo.once(
            (unit, index), index < unit.public_terms, lambda: self._value(unit, index), None
        )

    def _value(self, unit: Unit, index: int) -> Value | None:
        term = unit.terms[index]
        match term.operation:
            case "instance":
                declared = self.instance(unit, term.of)
                return declared or (self.value(unit, term.items[0]) if term.items else None)
            case "literal":
                return self.instance(unit, term.of)
            case "builtin":
                return self.instance(unit, index)
            case "call" | "new":
                return self.calls.result(unit, index)
            case "parameter":
                return self._parameter(unit.entities[term.of], term.items[0])
            case "self":
                return self.this(unit.entities[term.of])
            case "super":
                return self._super(unit.entities[term.of])
            case "either":
                values = [self.value(unit, item) for item in term.items]
                return union(v for v in values if v != NULL)
            case "list":
                return library_instance(LIST, self.value(unit, term.of))
            case "tuple":
                return library_instance(TUPLE, *(self.value(unit, item) for item in term.items))
            case "element" | "each" | "item" | "result":
                return self._part(self.value(unit, term.of), term, unit)
        found = self.refer(unit, index, "value")
        first = found.first
        if isinstance(first, Entity):
            return self.value_of(first, found.receiver)
        if term.operation == "member":
            holder = self.value(unit, term.of)
            if isinstance(holder, External):
                return stdlib.result(holder, None, term.text, None) or first
            known = stdlib.result(holder, self.container(holder), term.text, None)
            known = self.language.library_member(holder, term.text) or known
            return known or (None if isinstance(holder, Instance) else first)
        return first

    def value_of(self, entity: Entity, receiver: Value | None) -> Value | None:
        """The value of an expression that names this declaration."""
        declaration, unit = entity.declaration, entity.unit
        match declaration.kind:
            case "variable":
                if entity.marked("variant"):
                    return self.this(entity.parent, static=False)
                value = self.instance(unit, declaration.type) or self.value(unit, declaration.value)
                if value == NULL:
                    value = None
                if self.language.extends_variables and self.hierarchy.extensions(entity):
                    value = union((Instance(entity), value))
                return substitute(value, self.hierarchy.bindings(receiver, entity))
            case "function":
                runs = entity.marked("getter") or (self.language.bare_calls and entity.name)
                return self.returned(entity, receiver) if runs else entity
            case "class" if entity.marked("variant"):
                return Instance(entity)
            case "object":
                return Instance(entity)
            case "alias":
                aliased = self.instance(unit, declaration.type)
                return aliased.of if isinstance(aliased, Instance) else aliased
            case "generic":
                return Instance(entity)
        return entity

    def returned(self, function: Entity, receiver: Value | None) -> Value | None:
        declaration, unit = function.declaration, function.unit
        if unit.terms[declaration.type or declaration.value].operation == "self":
            if isinstance(receiver, Instance) and function.name:
                return receiver
            if isinstance(receiver, Entity) and declaration.type:
                return Instance(receiver)
        value = self.instance(unit, declaration.type) or self.value(unit, declaration.value)
        return substitute(value, self.hierarchy.bindings(receiver, function))

    def instance(self, unit: Unit, index: int) -> Value | None:
        """An instance of the type that a term names."""
        if not index:
            return None
        return self.memo.once(
            (unit, index, "instance"),
            index < unit.public_terms,
            lambda: self._instance(unit, index),
            None,
        )

    def _instance(self, unit: Unit, index: int) -> Value | None:
        term = unit.terms[index]
        arguments: tuple[Value | None, ...] = ()
        if term.operation in ("generic", "builtin", "tuple", "either"):
            arguments = tuple([self.instance(unit, item) for item in term.items])
        match term.operation:
            case "builtin":
                return library_instance(term.text, *arguments)
            case "list":
                return library_instance(LIST, self.instance(unit, term.of))
            case "tuple":
                return library_instance(TUPLE, *arguments)
            case "either":
                return union(arguments)
            case "typeof":
                return self.value(unit, term.of)
            case "super":
                return self.value(unit, index)
            case "self":
                return self.this(unit.entities[term.of], static=False)
        found = self.refer(unit, index, "type")
        # C# tells `Result` from `Result<T>`.
        named = found.first
        if found.others:
            named = min(found.values, key=lambda each: _arity(each) != len(arguments))
        if isinstance(named, External):
            wraps = arguments and stdlib.is_wrapper(named)
            return arguments[0] if wraps else Instance(named, arguments)
        if not isinstance(named, Entity):
            return None
        if named.kind == "alias":
            aliased = self.instance(named.unit, named.declaration.type)
            return substitute(
                aliased, dict(zip(named.declaration.generics, arguments, strict=False))
            )
        is_signature = named.kind == "function" and (not named.name or named.marked("signature"))
        return named if is_signature else Instance(named, arguments)

    def constructed(self, unit: Unit, index: int) -> Value | None:
        """An instance of the class after `new` or `extends`, which a variable may hold."""
        if unit.terms[index].operation == "super":
            return self.value(unit, index)
        named = self.instance(unit, index)
        if isinstance(named, Instance) and _is(named.of, *CLASSES, "function", "generic"):
            return named
        for value in alternatives(self.value(unit, index)):
            held = self.language.default_export(self, value)
            if isinstance(held, Entity) and held.kind in ("class", "function"):
                return Instance(held)
            if isinstance(held, Instance) and _is(held.of, "object"):
                return held  # `{ ...defaults }`
        return named

    def this(self, scope: Entity, *, static: bool = True) -> Value | None:
        """What `this` is in a declaration: with `static`, the class itself in a static method."""
        on_class = static and self.language.bare_calls
        for level in scope.outward():
            if level.kind == "function":
                if receiver := self.calls.receiver_of(level):
                    return receiver
                if level.name:
                    on_class = static and level.marked("static")
                if level.name and self.language.extends_variables and level.name[0].isupper():
                    return Instance(level)
            elif level.kind in CLASSES or level.kind == "extension":
                if level.kind == "object" and not self._is_method_of(scope, level):
                    continue
                owner = self.hierarchy.owner(self.language.this_in(level))
                if owner is None:
                    return self.instance(level.unit, level.declaration.type)
                return owner if on_class else Instance(owner)
        return None

    def _is_method_of(self, scope: Entity, literal: Entity) -> bool:
        """In an object literal, only methods have it for their `this`."""
        inside = next((e for e in scope.outward() if e != literal and e.parent == literal), None)
        return inside is not None and inside.kind == "function" and not inside.marked("arrow")

    def _super(self, scope: Entity) -> Value | None:
        this = self.this(scope)
        owner = this.of if isinstance(this, Instance) else this
        if not isinstance(owner, Entity):
            return None
        ancestors = self.hierarchy.mro(owner)[1:]
        ancestors = [each for each in ancestors if not _is(each.of, "interface")] or ancestors
        if isinstance(this, Entity):
            return union(ancestor.of for ancestor in ancestors)
        return union(ancestors) if self.language.mixins else next(iter(ancestors), None)

    def _parameter(self, function: Entity, position: int) -> Value | None:
        parameters = function.declaration.parameters
        if position < len(parameters):
            parameter = parameters[position]
            if declared := self.instance(function.unit, parameter.type):
                return declared
            default = self.value(function.unit, parameter.default)
            if default is not None and default != NULL:
                return default
        offered = self.calls.expected(function).parameters if function.declaration.expected else ()
        if len(offered) == 1 < len(parameters) and _is_tuple(offered[0]):
            offered = cast(Instance, offered[0]).arguments
        given = offered[position] if position < len(offered) else None
        if given is None and self.language.duck_typed and position < len(parameters):
            return self._class_named_like(function, parameters[position].name)
        return given

    def _class_named_like(self, scope: Entity, variable: str) -> Value | None:
        """A parameter `parse_context` that has no type is taken for a `ParseContext` in scope."""
        name = "".join(word[:1].upper() + word[1:] for word in variable.lstrip("$").split("_"))
        named = self.names.lexical(scope, name, "type").first if len(name) > 2 else None
        return Instance(named) if isinstance(named, Entity) and named.kind == "class" else None

    def container(self, value: Value | None) -> Instance | None:
        """The library's collection that a value is, or derives from."""
        for each in alternatives(value):
            if isinstance(each, Instance):
                for ancestor in self.hierarchy.ancestry(each):
                    if isinstance(ancestor.of, External) and any(ancestor.arguments):
                        return ancestor
        return None

    def _part(self, whole: Value | None, term: Term, unit: Unit) -> Value | None:
        if term.operation in ("item", "result"):
            position = term.items[0]
            if isinstance(whole, Instance) and _is_tuple(whole):
                return whole.arguments[position] if position < len(whole.arguments) else None
            if term.operation == "result":
                return None if position else whole
            field = self.names.member(whole, str(position), "value", unit).first
            if isinstance(field, Entity):
                return self.value_of(field, whole)
        elif term.operation == "element":
            indexer = self.names.member(whole, self.language.operator("[]"), "call", unit).first
            if isinstance(indexer, Entity):
                return self.returned(indexer, whole)
        container = self.container(whole)
        if container is None:
            return whole if self.language.pointers and term.operation != "item" else None
        return stdlib.each(container) if term.operation == "each" else stdlib.element(container)


def _is(value: Value, *kinds: str) -> bool:
    return isinstance(value, Entity) and value.kind in kinds


def _arity(value: Value) -> int:
    if isinstance(value, Entity) and value.kind in CLASSES:
        return len(value.declaration.generics)
    return -1


def _is_tuple(value: Value | None) -> bool:
    return isinstance(value, Instance) and value.of.name == TUPLE

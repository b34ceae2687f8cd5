"""What a call runs, what it returns, and what it passes to the lambdas among its arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from rootward_parser.languages.engine import stdlib
from rootward_parser.languages.engine.records import CLASSES, CONSTRUCTOR, Term
from rootward_parser.languages.engine.resolution import overloads
from rootward_parser.languages.engine.resolution.overloads import Arguments
from rootward_parser.languages.engine.values import (
    Bindings,
    Entity,
    External,
    Found,
    Instance,
    Namespace,
    Unit,
    Value,
    alternatives,
    first_of,
    substitute,
    symbols_first,
    type_variable,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.resolution.resolver import Resolver

_MAX_EXTENSIONS = 60


class Call(Struct, gc=False):
    """Filled in step by step while it is resolved, and not changed afterwards."""

    arguments: Arguments
    function: Entity | None = None
    """As declared: it may be a prototype, a lambda or only a function's type."""
    created: Value | None = None
    receiver: Value | None = None
    exact: bool = False
    external: External | None = None


class Expected(NamedTuple):
    """The arguments and receiver that a lambda will be called with."""

    parameters: tuple[Value | None, ...] = ()
    receiver: Value | None = None


class Calls:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._language = resolver.language

    def call(self, unit: Unit, index: int) -> Call:
        term = unit.terms[index]
        arguments = Arguments(unit, term.items)
        return self._resolver.memo.once(
            (unit, index, "run"),
            index < unit.public_terms,
            lambda: self._call(Call(arguments), term),
            Call(arguments),
        )

    def _call(self, call: Call, term: Term) -> Call:
        resolver, unit = self._resolver, call.arguments.unit
        if term.operation == "new":
            return self._construct(call, resolver.constructed(unit, term.of), term)
        callee = resolver.without_generics(unit, term.of)
        if callee.operation == "super":
            return self._construct(call, resolver.value(unit, term.of), term)
        found = resolver.refer(unit, term.of, "call")
        extensible = self._language.has_extension_functions and not self._fits(
            found, call.arguments
        )
        if extensible and (extension := self._extension_call(call, callee)):
            return extension
        call.receiver, call.exact = found.receiver, found.exact
        first = found.first
        if isinstance(first, External):
            call.external = first
            return call
        if not isinstance(first, Entity):
            return self._indirect(call, resolver.value(unit, term.of), term)
        if first.kind in ("class", "alias") and not self._prefers_function(found, call):
            return self._construct(call, resolver.instance(unit, term.of), term)
        if "getter" in first.marks and not self._language.separate_methods:
            return self._indirect(call, resolver.returned(first, found.receiver), term)
        if functions := _functions(found):
            return self._run(call, functions)
        return self._indirect(call, resolver.value_of(first, found.receiver), term)

    def _fits(self, found: Found, arguments: Arguments) -> bool:
        functions = _functions(found)
        if functions:
            return any(arguments.fit(f) and not f.declaration.receiver for f in functions)
        return isinstance(found.first, Entity)

    def _prefers_function(self, found: Found, call: Call) -> bool:
        """Kotlin lets a factory function share its class's name."""
        return any(call.arguments.fit(function) for function in _functions(found))

    def _run(self, call: Call, functions: list[Entity]) -> Call:
        function, clear = functions[0], True
        if "instance" in function.marks and not isinstance(call.receiver, Instance):
            call.arguments = Arguments(call.arguments.unit, call.arguments.terms, -1)
        if len(functions) > 1 and not self._language.overloads:
            functions = [each for each in functions if _is_alternative(each, function)]
        if len(functions) > 1:
            function, clear = overloads.choose(self._resolver, functions, call.arguments)
        call.function = function
        call.exact = call.exact and (clear or not self._language.overloads)
        return call

    def _indirect(self, call: Call, callee: Value | None, term: Term) -> Call:
        """A call through a variable, a parameter or the result of another call."""
        call.exact = False
        for value in symbols_first(self._language.default_export(self._resolver, callee)):
            if isinstance(value, External):
                call.external = value
                break
            if isinstance(value, Entity) and value.kind == "class":
                self._construct(call, Instance(value), term).exact = False
                break
            if isinstance(value, Instance):
                name = self._language.operator("()")
                found = self._resolver.names.member(value, name, "call", call.arguments.unit)
                if functions := _functions(found):
                    call.receiver = value
                    return self._run(call, functions)
            if function := self.signature(value):
                call.function, call.receiver = function, None
                break
        return call

    def _construct(self, call: Call, created: Value | None, term: Term) -> Call:
        created = call.created = call.receiver = first_of(created)
        call.exact = True
        if not isinstance(created, Instance) or not isinstance(created.of, Entity):
            return call
        if created.of.kind == "function":
            call.function = created.of
            return call
        found = self._resolver.names.member(created, CONSTRUCTOR, "call", call.arguments.unit)
        functions = _functions(found)
        if self._language.overloads:
            functions = [function for function in functions if call.arguments.fit(function)]
        return self._run(call, functions) if functions and "plain" not in term.text else call

    def _extension_call(self, call: Call, callee: Term) -> Call | None:
        resolver, unit = self._resolver, call.arguments.unit
        if callee.operation not in ("member", "name"):
            return None
        named = resolver.catalog.functions(callee.text, _MAX_EXTENSIONS)
        named = [f for f in named if f.declaration.receiver and unit.is_test >= f.unit.is_test]
        if not named:
            return None
        if callee.operation == "member":
            receiver = first_of(resolver.value(unit, callee.of))
        else:
            receiver = resolver.this(unit.entities[callee.of])
        if isinstance(receiver, Entity | Namespace):
            return None
        # C# lists the receiver among the parameters.
        arguments = Arguments(unit, call.arguments.terms, int(named[0].marked("extension")))
        scored = [
            (overloads.compatibility(resolver, receiver, self.receiver_of(function)), function)
            for function in named
            if arguments.fit(function)
        ]
        best = max((score for score, _ in scored), default=-1)
        functions = [function for score, function in scored if score == best >= 0]
        if best == 0:
            functions = [f for f in functions if self._language.is_in_scope(resolver, unit, f)]
        functions.sort(key=lambda function: function.unit.path != unit.path)
        return self._run(Call(arguments, receiver=receiver), functions) if functions else None

    def implementation(self, function: Entity) -> Entity:
        """The definition of a prototype, if it is in the repository."""
        if "prototype" not in function.marks:
            return function
        namesakes = self._language.definitions_of(self._resolver, function)
        defined = [f for f in namesakes if f.kind == "function" and not f.marked("prototype")]
        if self._language.overloads and len(defined) > 1:
            wanted = function.declaration.parameters
            defined = [f for f in defined if len(f.declaration.parameters) == len(wanted)]
            defined.sort(key=lambda candidate: -self._similarity(function, candidate))
        return defined[0] if defined else function

    def _similarity(self, one: Entity, other: Entity) -> int:
        instance = self._resolver.instance
        pairs = zip(one.declaration.parameters, other.declaration.parameters, strict=True)
        return sum(
            2 * (instance(one.unit, a.type) == instance(other.unit, b.type)) + (a.name == b.name)
            for a, b in pairs
        ) + (one.marked("const") == other.marked("const"))

    def signature(self, value: Value | None) -> Entity | None:
        """The function that calling a value runs, or the type of such a function."""
        for each in alternatives(value):
            if isinstance(each, Entity) and each.kind == "function":
                return each
            if isinstance(each, Instance) and isinstance(each.of, Entity):
                of = each.of
                if of.kind in ("class", "alias", "generic") and of.declaration.type:
                    underlying = self._resolver.instance(of.unit, of.declaration.type)
                    if isinstance(underlying, Entity):
                        return underlying
                if of.kind == "interface":
                    members = [m for name in of.declaration.members for m in of.members(name)]
                    abstract = [member for member in members if "abstract" in member.marks]
                    if len(abstract) == 1:
                        return abstract[0]
        return None

    def result(self, unit: Unit, index: int) -> Value | None:
        call, term = self.call(unit, index), unit.terms[index]
        known = self._result(call, term)
        return known if call.created else self._language.result(self._resolver, call, term, known)

    def _result(self, call: Call, term: Term) -> Value | None:
        created = call.created
        of = created.of if isinstance(created, Instance) and not created.arguments else None
        if call.function and isinstance(of, Entity) and of.declaration.generics:
            inferred = self._bindings(call, term, lambdas=False)
            return Instance(of, tuple(map(inferred.get, of.declaration.generics)))
        if call.created is not None:
            return call.created
        if call.function is None:
            return self._library_result(call, term)
        returned = self._resolver.returned(call.function, call.receiver)
        if call.function.declaration.generics:
            return substitute(returned, self._bindings(call, term, lambdas=True))
        return returned

    def _library_result(self, call: Call, term: Term) -> Value | None:
        resolver, unit = self._resolver, call.arguments.unit
        callee = resolver.without_generics(unit, term.of)
        if call.external is not None and not isinstance(call.receiver, Instance):
            given = resolver.value(unit, term.items[0]) if term.items else None
            if known := stdlib.function_result(call.external, given):
                return known
            if unit.terms[term.of].operation == "generic":
                return resolver.instance(unit, term.of)
        if callee.operation == "name" and callee.text in ("apply", "also"):
            has_receiver = self._language.lambda_receivers
            return resolver.this(unit.entities[callee.of]) if has_receiver else None
        if callee.operation == "member":
            receiver = resolver.value(unit, callee.of)
            transforms = term.items and stdlib.transforms(callee.text)
            callback = self.signature(resolver.value(unit, term.items[-1])) if transforms else None
            produced = resolver.returned(callback, None) if callback else None
            if known := stdlib.result(
                receiver, resolver.container(receiver), callee.text, produced
            ):
                return known
        external = call.external
        return (
            External(f"{external.name}()", external.library)
            if external and external.library
            else None
        )

    def _lambda(self, unit: Unit, index: int) -> Entity | None:
        term = unit.terms[index]
        if term.operation == "named":
            term = unit.terms[term.of]
        is_function = term.operation == "declared" and unit.entities[term.of].kind == "function"
        return unit.entities[term.of] if is_function else None

    def _bindings(self, call: Call, term: Term, *, lambdas: bool) -> Bindings:
        """The function's type arguments: as written, or as its arguments imply."""
        resolver, unit, function = self._resolver, call.arguments.unit, call.function
        assert function is not None
        bindings: dict[str, Value | None] = {}
        if (callee := unit.terms[term.of]).operation == "generic":
            given = (resolver.instance(unit, index) for index in callee.items)
            bindings.update(zip(function.declaration.generics, given, strict=False))
        if function.declaration.receiver:
            self._unify(self.receiver_of(function), call.receiver, bindings)
        for position, parameter in call.arguments.matched(function):
            if lambdas or self._lambda(unit, term.items[position]) is None:
                wanted = resolver.instance(function.unit, parameter.type)
                self._unify(wanted, resolver.value(unit, term.items[position]), bindings)
        return bindings

    def _unify(
        self,
        wanted: Value | None,
        given: Value | None,
        bindings: dict[str, Value | None],
        depth: int = 3,
    ) -> None:
        if given is None or not depth:
            return
        for option in alternatives(wanted):
            if name := type_variable(option):
                bindings[name] = bindings.get(name) or given
            elif isinstance(given, Entity) and given.kind == "function":
                if signature := self.signature(option):
                    promised = self._resolver.returned(signature, option)
                    self._unify(promised, self._resolver.returned(given, None), bindings, depth - 1)
            elif isinstance(option, Instance) and isinstance(given, Instance):
                ancestry = self._resolver.hierarchy.ancestry(given)
                match = next((each for each in ancestry if each.of == option.of), given)
                for inner, value in zip(option.arguments, match.arguments, strict=False):
                    self._unify(inner, value, bindings, depth - 1)

    def receiver_of(self, function: Entity) -> Value | None:
        """What `this` is in an extension function, or in a lambda that is called as one."""
        declaration = function.declaration
        if declaration.receiver:
            return self._resolver.instance(function.unit, declaration.receiver)
        if declaration.expected and self._language.lambda_receivers:
            return self.expected(function).receiver
        return self._language.implicit_receiver(self._resolver, function)

    def expected(self, function: Entity) -> Expected:
        return self._resolver.memo.once(
            ("expected", function), function.is_public, lambda: self._expected(function), Expected()
        )

    def _expected(self, function: Entity) -> Expected:
        resolver, unit = self._resolver, function.unit
        context = unit.terms[function.declaration.expected]
        if context.operation != "expected":
            return self._expected_by(resolver.value(unit, function.declaration.expected), {})
        call, term = self.call(unit, context.of), unit.terms[context.of]
        if call.function is None:
            if given := self._language.callback_parameters(resolver, call, term):
                return Expected(given)
            callee = resolver.without_generics(unit, term.of)
            if callee.text == "with" and term.items:
                return Expected(receiver=resolver.value(unit, term.items[0]))
            receiver = resolver.value(unit, callee.of) if callee.operation == "member" else None
            if callee.text in ("apply", "run"):
                return Expected(receiver=receiver)
            container = resolver.container(receiver)
            return Expected(stdlib.callback_parameters(receiver, container, callee.text))
        for position, parameter in call.arguments.matched(call.function):
            if position == context.items[0]:
                bindings = {
                    **resolver.hierarchy.bindings(call.receiver, call.function),
                    **self._bindings(call, term, lambdas=False),
                }
                return self._expected_by(
                    resolver.instance(call.function.unit, parameter.type), bindings
                )
        return Expected()

    def _expected_by(self, wanted: Value | None, bindings: Bindings) -> Expected:
        """The parameters of a function's type."""
        wanted = substitute(wanted, bindings)
        signature = self.signature(wanted)
        if signature is None:
            # A library's `Consumer<T>` or `Func<T, R>` lists them first.
            is_outside = isinstance(wanted, Instance) and isinstance(wanted.of, External)
            return Expected(wanted.arguments if is_outside and isinstance(wanted, Instance) else ())
        if signature.parent.kind in CLASSES and signature.name:
            bindings = self._resolver.hierarchy.bindings(wanted, signature)
        types = (
            self._resolver.instance(signature.unit, parameter.type)
            for parameter in signature.declaration.parameters
        )
        receiver = substitute(self.receiver_of(signature), bindings)
        return Expected(tuple(substitute(each, bindings) for each in types), receiver)


def _is_alternative(function: Entity, first: Entity) -> bool:
    """TypeScript's signatures, and a Rust trait that is implemented twice, are overloads too."""
    if "prototype" in first.marks:
        return "prototype" in function.marks
    return all(
        f.parent.kind == "extension" and f.parent.declaration.bases for f in (function, first)
    )


def _functions(found: Found) -> list[Entity]:
    first = found.first
    if not found.others:
        return [first] if isinstance(first, Entity) and first.kind == "function" else []
    return [v for v in found.values if isinstance(v, Entity) and v.kind == "function"]

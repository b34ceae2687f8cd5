"""Chooses among functions of one name by the arguments of a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from rootward_parser.languages.engine import stdlib
from rootward_parser.languages.engine.records import Parameter
from rootward_parser.languages.engine.values import (
    LIST,
    Entity,
    External,
    Instance,
    Union,
    Unit,
    Value,
    alternatives,
    first_of,
    type_variable,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.resolution.resolver import Resolver

_SAME = 12
_SUBTYPE = 10
_CONVERTIBLE = 5
_ANYTHING = 1
_DOUBTFUL = -2
_IMPOSSIBLE = -30
_WIDENINGS = {("integer", "float"), ("char", "integer"), ("string", "char")}
_USUAL = {"integer": "int", "float": "double"}


class Arguments(Struct, frozen=True, gc=False):
    unit: Unit
    terms: tuple[int, ...]
    skipped: int = 0
    """One if the receiver fills the first parameter, and minus one if the first argument is it."""

    def matched(self, function: Entity) -> list[tuple[int, Parameter]]:
        """The position of each argument that has a parameter, with that parameter."""
        parameters = function.declaration.parameters
        pairs = []
        for position, index in enumerate(self.terms):
            term, at = self.unit.terms[index], position + self.skipped
            if term.operation == "named":
                pairs += [(position, p) for p in parameters if p.name.lstrip("$") == term.text]
            elif 0 <= at < len(parameters):
                # A trailing lambda goes to the last parameter, past those that have defaults.
                trails = term.operation == "declared" and position == len(self.terms) - 1
                trails = trails and parameters[at].optional and not parameters[-1].optional
                pairs.append((position, parameters[-1 if trails else at]))
            elif at >= 0 and parameters and parameters[-1].rest:
                pairs.append((position, parameters[-1]))
        return pairs

    def fit(self, function: Entity) -> bool:
        parameters = function.declaration.parameters
        count = len(self.terms) + self.skipped
        if count == len(parameters):
            return True
        if count < len(parameters):
            return count >= len([each for each in parameters if not each.optional])
        return any(each.rest for each in parameters)


def choose(
    resolver: Resolver, functions: Sequence[Entity], arguments: Arguments
) -> tuple[Entity, bool]:
    """The best fit, or the nearest among equals, and whether the number of arguments decided."""
    fitting = [function for function in functions if arguments.fit(function)] or list(functions)
    if len(fitting) == 1:
        return fitting[0], True
    unit = arguments.unit
    given = [first_of(resolver.value(unit, index)) for index in arguments.terms]

    def best() -> tuple[Entity, bool]:
        scores = [_score(resolver, function, arguments, given) for function in fitting]
        shape = _shape(fitting[0])
        alike = all(_shape(function) == shape for function in fitting[1:])
        return fitting[scores.index(max(scores))], alike

    # Unless an argument is named or is a lambda, its type is all that counts.
    by_types = all(unit.terms[at].operation not in ("named", "declared") for at in arguments.terms)
    key = "overload", arguments.skipped, tuple(fitting), tuple(given)
    return resolver.memo.shared(key, by_types, best)


def _shape(function: Entity) -> tuple[str, ...]:
    terms = function.unit.terms
    return tuple(terms[parameter.type].text for parameter in function.declaration.parameters)


def _score(
    resolver: Resolver, function: Entity, arguments: Arguments, values: list[Value | None]
) -> float:
    score = -0.5 * any(parameter.rest for parameter in function.declaration.parameters)
    for position, parameter in arguments.matched(function):
        given = values[position]
        if given is None:
            continue
        wanted = resolver.instance(function.unit, parameter.type)
        if not parameter.rest and not isinstance(wanted, Union):
            score += compatibility(resolver, given, wanted)
            continue
        options = list[Value | None](alternatives(wanted))
        if parameter.rest and isinstance(wanted, Instance):
            options.append(stdlib.element(wanted))
        score += max((compatibility(resolver, given, option) for option in options), default=0)
    return score


def compatibility(resolver: Resolver, given: Value | None, wanted: Value | None) -> int:
    """Above zero if a value suits a declared type, below if it can't, and zero if unknown."""
    if given is None or wanted is None:
        return 0
    # The same few pairs of types meet in call after call.
    key, is_type = ("suits", given, wanted), isinstance(given, Instance)
    return resolver.memo.shared(key, is_type, lambda: _compatibility(resolver, given, wanted))


def _compatibility(resolver: Resolver, given: Value, wanted: Value) -> int:
    if type_variable(wanted):
        return _ANYTHING
    primitive = _family(wanted)
    if primitive == "any":
        return _ANYTHING
    if isinstance(given, Entity) and given.kind == "function":
        signature = resolver.calls.signature(wanted)
        if signature is None:
            return _IMPOSSIBLE if primitive or _is_ours(wanted) else _ANYTHING
        counts = {len(f.declaration.parameters) for f in (given, signature)}
        return _SAME if len(counts) == 1 else _CONVERTIBLE
    if not isinstance(given, Instance):
        return 0
    if _family(given) == "null":
        return _DOUBTFUL if primitive not in ("", "string") else 0
    if not isinstance(wanted, Instance):
        return _IMPOSSIBLE if _family(given) else _DOUBTFUL
    for distance, ancestor in enumerate(resolver.hierarchy.ancestry(given)):
        if _same_class(ancestor.of, wanted.of):
            if ancestor.of.name == LIST and ancestor.arguments and wanted.arguments:
                return compatibility(resolver, ancestor.arguments[0], wanted.arguments[0])
            return max(_SUBTYPE - distance, _CONVERTIBLE) if distance else _SAME
    return _conversion(given, wanted)


def _conversion(given: Instance, wanted: Instance) -> int:
    families = _family(given), _family(wanted)
    if families[0] and families[0] == families[1]:
        return _SUBTYPE + (_USUAL.get(given.of.name) == wanted.of.name.lower())
    if families in _WIDENINGS:
        return _CONVERTIBLE if families[0] != "string" else _DOUBTFUL
    if type_variable(given):
        return _DOUBTFUL
    if any(families) or _is_ours(wanted) or LIST in (given.of.name, wanted.of.name):
        return _IMPOSSIBLE if families[1] or _is_ours(wanted) else _DOUBTFUL * 2
    # Two of a library's classes may well be related: `StringReader` and `Reader`.
    related = given.of.name.endswith(wanted.of.name.rpartition(".")[2])
    return _CONVERTIBLE if related else _DOUBTFUL if _is_ours(given) else 0


def _same_class(one: Entity | External, other: Entity | External) -> bool:
    if isinstance(one, External) and isinstance(other, External):
        return one.short == other.short
    return one == other


def _family(value: Value) -> str:
    if isinstance(value, Instance) and isinstance(value.of, External):
        return stdlib.family(value.of)
    return ""


def _is_ours(value: Value) -> bool:
    return isinstance(value, Instance) and isinstance(value.of, Entity)

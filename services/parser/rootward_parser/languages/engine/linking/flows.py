"""Where the value of each argument of a call comes from."""

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import Flow
from rootward_parser.languages.engine.records import Site
from rootward_parser.languages.engine.resolution.overloads import Arguments
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, Unit


def passed(
    resolver: Resolver, site: Site, arguments: Arguments, target: Entity
) -> tuple[Flow, ...]:
    flows, unit = [], arguments.unit
    for at, parameter in arguments.matched(target):
        if parameter.name:
            known = _origin(resolver, unit, site, arguments.terms[at])
            origin, value = known or (pb.ORIGIN_EXPRESSION, site.arguments[at])
            flows.append(Flow(parameter.name, origin, value))
    return tuple(flows)


def _behind_locals(unit: Unit, index: int) -> int:
    """Follow local variables back to the term that was first assigned."""
    while True:
        term = unit.terms[index]
        if term.operation in ("local", "named", "result"):
            index = term.of
        elif term.operation in ("instance", "either") and term.items:
            index = term.items[0]
        else:
            return index


def _origin(
    resolver: Resolver, unit: Unit, site: Site, argument: int
) -> tuple[pb.Origin.ValueType, str] | None:
    index = _behind_locals(unit, argument)
    term = unit.terms[index]
    if term.operation == "literal":
        return pb.ORIGIN_LITERAL, term.text
    if term.operation == "parameter" and term.of == site.source:
        return pb.ORIGIN_PARAMETER, unit.entities[term.of].declaration.parameters[
            term.items[0]
        ].name
    if term.operation in ("call", "new"):
        function = resolver.calls.call(unit, index).function
        if function and (returner := resolver.calls.implementation(function).id):
            return pb.ORIGIN_RETURN, returner
        return None
    variable = resolver.refer(unit, index, "value").first
    if isinstance(variable, Entity) and variable.kind == "variable" and variable.id:
        return pb.ORIGIN_VARIABLE, variable.id
    return None

"""Turns what a file's sites and declarations resolve to into edges."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import msgpack

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import EXTERNAL, FileFacts, Link, Passed
from rootward_parser.language import Project
from rootward_parser.languages.engine import library
from rootward_parser.languages.engine.calls import Call
from rootward_parser.languages.engine.records import CLASSES, Body, Site, Term
from rootward_parser.languages.engine.resolver import Resolver
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Instance,
    Namespace,
    Unit,
    Value,
    alternatives,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.language import QueryLanguage

BODY = msgpack.Decoder(Body)
# Among more overriders than this, any one is unlikely to be what a call runs.
_LIKELY_OVERRIDERS = 4
_MAX_OVERRIDERS = 24
_MAX_GUESSES = 3
_MAX_NAMESAKES = 60
_EVERY_LINE = (
    pb.EDGE_KIND_CALLS,
    pb.EDGE_KIND_INSTANTIATES,
    pb.EDGE_KIND_FLOWS,
    pb.EDGE_KIND_WRITES,
)


def _confidence(exact: bool) -> pb.Confidence.ValueType:
    return pb.CONFIDENCE_EXACT if exact else pb.CONFIDENCE_INFERRED


class QueryLinker:
    def __init__(self, language: QueryLanguage, project: Project) -> None:
        self._language = language
        self._project = project

    def link(self, path: str, facts: FileFacts) -> Iterable[Link]:
        body = BODY.decode(facts.body)
        unit = Unit(self._language, path, body.whole)
        lines = {definition.id: definition.start_line for definition in facts.definitions}
        return FileLinks(Resolver(self._language, self._project, unit), unit).all(body, lines)

    def resolve(self, path: str, facts: FileFacts, scope: str, name: str) -> str | None:
        body = self._project.remember(("body", path), lambda: BODY.decode(facts.body))
        unit = Unit(self._language, path, body.whole)
        resolver = Resolver(self._language, self._project, unit)
        symbols = [declaration.symbol for declaration in unit.declarations]
        inside = Entity(unit, symbols.index(scope) if scope in symbols else 0)
        head, *rest = self._language.split(name) or [""]
        local_terms = (body.local_terms.get(e.declaration.symbol, {}) for e in inside.outward())
        value: Value | None
        receiver: Value | None = None
        if head in ("this", "self", "$this") and (this := resolver.this(inside)):
            value = this
        elif local := next((terms[head] for terms in local_terms if head in terms), 0):
            value = resolver.value(unit, local)
        else:
            value, receiver = _first(resolver, inside, head)
        for member in rest:
            holder = resolver.held(value, receiver) if isinstance(value, Entity) else value
            found = resolver.names.member(holder, member, "value", unit)
            value, receiver = found.first, found.receiver
        value = next(iter(alternatives(value)), None)
        value = value.of if isinstance(value, Instance) else value
        if isinstance(value, Entity) and value.kind == "variable":
            held = self._language.default_export(resolver, resolver.held(value, receiver))
            value = held if not value.id and isinstance(held, Entity | External) else value
        if isinstance(value, External):
            return EXTERNAL + value.name if value.library else None
        return (
            resolver.calls.implementation(value).id or None if isinstance(value, Entity) else None
        )


def _first(resolver: Resolver, scope: Entity, name: str) -> tuple[Value | None, Value | None]:
    found = resolver.names.lexical(scope, name, "value")
    if isinstance(found.first, External) and not found.first.library:
        # A library's wildcard import is the likeliest source of a name that nothing declares.
        opened = (
            resolver.refer(scope.unit, Entity(scope.unit, index).declaration.value, "type").first
            for level in scope.outward()
            for index in level.declaration.opens
        )
        libraries = [each for each in opened if isinstance(each, External)]
        if len(libraries) == 1:
            return External(f"{libraries[0].name}.{name}", libraries[0].library), None
    return found.first, found.receiver


class FileLinks:
    def __init__(self, resolver: Resolver, unit: Unit) -> None:
        self._resolver = resolver
        self._language = resolver.language
        self._unit = unit
        self._links: dict[tuple[int, str, str, int], Link] = {}

    def all(self, body: Body, lines: dict[str, int]) -> list[Link]:
        for index, declaration in enumerate(self._unit.declarations):
            if declaration.symbol:
                self._relate(Entity(self._unit, index), lines)
        for site in body.sites:
            if site.use == "import":
                self._import(site)
            elif self._unit.terms[site.term].operation in ("call", "new"):
                self._call(site)
            else:
                self._use(site)
        return list(self._links.values())

    def _add(
        self,
        kind: pb.EdgeKind.ValueType,
        source: str,
        target: str,
        line: int,
        confidence: pb.Confidence.ValueType,
        flows: tuple[Passed, ...] = (),
    ) -> None:
        if not target or (source == target and kind not in _EVERY_LINE):
            return
        key = (kind, source, target, line if kind in _EVERY_LINE else 0)
        known = self._links.get(key)
        if known is not None and known.confidence <= confidence:
            confidence, line = known.confidence, known.line
        flows = tuple(dict.fromkeys((*known.flows, *flows))) if known else flows
        self._links[key] = Link(kind, source, target, line, confidence, flows)

    def _at(self, site: Site, kind: pb.EdgeKind.ValueType, target: str, exact: bool) -> None:
        self._add(kind, Entity(self._unit, site.source).id, target, site.line, _confidence(exact))

    def _relate(self, entity: Entity, lines: dict[str, int]) -> None:
        """Inheritance and overriding."""
        resolver, line = self._resolver, lines[entity.declaration.symbol]
        if entity.kind == "function" and entity.parent.kind in CLASSES | {"extension"}:
            overridden = self._language.overridden(resolver, entity)
            for method in self._nearest(overridden):
                target = resolver.calls.implementation(method).id
                exact = not self._language.structural
                self._add(pb.EDGE_KIND_OVERRIDES, entity.id, target, line, _confidence(exact))
        elif entity.kind in CLASSES:
            parts = [entity, *resolver.hierarchy.extensions(entity)]
            resolver.hierarchy.lineage(resolver.hierarchy.whole(entity))
            for base in (base for part in parts for base in resolver.hierarchy.bases(part)):
                if isinstance(base, Instance) and isinstance(base.of, Entity):
                    implements = entity.kind != "interface" and base.of.kind == "interface"
                    kind = pb.EDGE_KIND_IMPLEMENTS if implements else pb.EDGE_KIND_INHERITS
                    self._add(kind, entity.id, base.of.id, line, pb.CONFIDENCE_EXACT)
            for interface in self._language.satisfied(resolver, entity):
                self._add(
                    pb.EDGE_KIND_IMPLEMENTS, entity.id, interface.id, line, _confidence(False)
                )

    def _nearest(self, methods: list[Entity]) -> list[Entity]:
        """Without those that another of them overrides already."""
        if len(methods) < 2 or self._language.structural:
            return methods
        further = {base for m in methods for base in self._resolver.hierarchy.overridden(m)}
        return [method for method in methods if method not in further]

    def _import(self, site: Site) -> None:
        resolver, unit = self._resolver, self._unit
        entry = unit.declarations[unit.terms[site.term].of]
        index = entry.value
        while unit.terms[index].operation == "member":
            index = unit.terms[index].of
        if unit.terms[index].operation != "module":
            return
        imported = resolver.refer(unit, entry.value, "value").first
        if isinstance(imported, Entity) and imported.kind != "file":
            self._at(site, pb.EDGE_KIND_IMPORTS, imported.id, True)
        match module := resolver.refer(unit, index, "value").first:
            case External():
                self._at(
                    site, pb.EDGE_KIND_IMPORTS, module.library and EXTERNAL + module.library, True
                )
            case Entity():
                self._at(site, pb.EDGE_KIND_IMPORTS, module.unit.path, True)
            case Namespace() if module.names:
                folders = {
                    p.rpartition("/")[0] for p in resolver.catalogue.namespace_files(module.names)
                }
                folder = min(folders, key=lambda f: (self._language.is_test(f"{f}/"), len(f), f))
                self._at(site, pb.EDGE_KIND_IMPORTS, f"{folder or '.'}/", True)

    def _use(self, site: Site) -> None:
        resolver, unit = self._resolver, self._unit
        if site.use != "read":
            self._access(site, "write", pb.EDGE_KIND_WRITES)
        if site.use == "write":
            return
        if not self._access(site, "value", pb.EDGE_KIND_READS) and self._language.bare_calls:
            term = unit.terms[site.term]
            if term.operation == "name" and not term.text[:1].isupper():
                self._speculate(site, term, resolver.this(Entity(unit, term.of)), None)

    def _access(self, site: Site, want: str, kind: pb.EdgeKind.ValueType) -> bool:
        found = self._resolver.refer(self._unit, site.term, "write" if want == "write" else "value")
        target = found.first
        if not isinstance(target, Entity):
            return False
        if target.kind == "variable":
            self._at(site, kind, target.id, found.exact)
        elif target.kind == "function":
            accessor = target.marked("setter" if want == "write" else "getter")
            if accessor or (self._language.bare_calls and want != "write"):
                self._runs(site, target, found.receiver, found.exact)
            elif want != "write":
                function = self._resolver.calls.implementation(target)
                self._at(site, pb.EDGE_KIND_REFERENCES, function.id, found.exact)
        elif target.kind != "file":
            self._at(site, pb.EDGE_KIND_REFERENCES, target.id, found.exact)
        return True

    def _call(self, site: Site) -> None:
        resolver, unit = self._resolver, self._unit
        term = unit.terms[site.term]
        callee = resolver.bare(unit, term.of)
        if site.use != "call" and callee.operation == "member":
            # In Ruby, `a.b = c` has the syntax of a call.
            self._use(Site(site.use, term.of, site.source, site.line))
            return
        call = resolver.calls.call(unit, site.term)
        created = call.created.of if isinstance(call.created, Instance) else None
        if isinstance(created, Entity) and created.marked("variant"):
            created = created.parent
        if (
            isinstance(created, Entity)
            and "chained" not in term.text
            and callee.operation != "super"
        ):
            converts = term.operation == "call" and self._language.structural
            kind = pb.EDGE_KIND_REFERENCES if converts else pb.EDGE_KIND_INSTANTIATES
            self._at(site, kind, created.id, call.exact)
        named = resolver.refer(unit, term.of, "call")
        holder = named.first
        if isinstance(holder, Entity) and (holder.kind == "variable" or holder.marked("getter")):
            self._access(Site("read", term.of, site.source, site.line), "value", pb.EDGE_KIND_READS)
        if call.function is not None:
            virtual = callee.operation != "member" or unit.terms[callee.of].operation != "super"
            receiver = call.receiver if virtual and call.created is None else None
            target = self._runs(site, call.function, receiver, call.exact)
            if flows := target.id and self._flows(site, call, target):
                source = Entity(unit, site.source).id
                self._add(
                    pb.EDGE_KIND_FLOWS, source, target.id, site.line, _confidence(False), flows
                )
        elif term.operation == "call" and not term.text and not isinstance(named.first, Entity):
            if callee.operation == "member":
                self._speculate(site, callee, resolver.value(unit, callee.of), call)
            elif callee.operation == "name" and self._language.bare_calls:
                self._speculate(site, callee, resolver.this(Entity(unit, callee.of)), call)
            elif callee.operation == "name" and call.outside and not call.outside.library:
                self._speculate(site, callee, None, call)

    def _runs(self, site: Site, function: Entity, receiver: Value | None, exact: bool) -> Entity:
        """A call of a function, and of the methods that may run in its place."""
        hierarchy = self._resolver.hierarchy
        target = self._resolver.calls.implementation(function)
        self._at(site, pb.EDGE_KIND_CALLS, target.id, exact)
        if not isinstance(receiver, Instance) or not isinstance(receiver.of, Entity):
            return target
        if not target.id or (self._language.structural and not target.marked("abstract")):
            return target
        overriders = [
            method
            for method in hierarchy.overriders(target)
            if self._unit.is_test or not (method.unit.is_test or _in_test(method))
            if self._may_be(receiver.of, method)
        ]
        likely = len(overriders) <= _LIKELY_OVERRIDERS
        confidence = pb.CONFIDENCE_INFERRED if likely else pb.CONFIDENCE_GUESS
        source = Entity(self._unit, site.source).id
        for method in overriders if len(overriders) <= _MAX_OVERRIDERS else ():
            self._add(pb.EDGE_KIND_CALLS, source, method.id, site.line, confidence)
        return target

    def _may_be(self, declared: Entity, method: Entity) -> bool:
        """Whether a receiver's declared class leaves room for a method's class."""
        if self._language.structural or declared.kind == "generic":
            return True
        owner = self._resolver.hierarchy.owner(method.parent)
        return owner is None or self._resolver.hierarchy.descends(owner, declared)

    def _speculate(
        self, site: Site, callee: Term, receiver: Value | None, call: Call | None
    ) -> None:
        """Methods of the right name, where the receiver's type doesn't supply one."""
        hierarchy, unit = self._resolver.hierarchy, self._unit
        owner = receiver.of if isinstance(receiver, Instance) else receiver
        if isinstance(owner, External) and library.family(owner) == "any":
            owner = None
        if owner is not None and not (isinstance(owner, Entity) and self._language.duck_typed):
            return
        candidates = [
            function
            for function in self._resolver.catalogue.functions(callee.text, _MAX_NAMESAKES)
            if unit.is_test or not (function.unit.is_test or _in_test(function))
            if call is None or not self._language.overloads or call.arguments.fit(function)
        ]
        owners = [(f, of) for f in candidates if (of := hierarchy.owner(f.parent))]
        likely: list[Entity] = []
        if isinstance(owner, Entity):
            # A mixin or a base class counts on what its descendants define.
            candidates = likely = [f for f, of in owners if hierarchy.descends(of, owner)]
        elif callee.operation == "member" and self._language.duck_typed:
            words = re.sub(
                r"[\W_\d]", "", self._resolver.bare(unit, callee.of).text or self._called(callee)
            ).lower()
            likely = [f for f, of in owners if words and of.name.lower() == words]
            likely = likely or [f for f, of in owners if _alike(words, of.name.lower())]
        if not 0 < len(likely) <= (_LIKELY_OVERRIDERS if owner else 1):
            likely = []
        source = Entity(unit, site.source).id
        confidence = pb.CONFIDENCE_INFERRED if likely else pb.CONFIDENCE_GUESS
        for function in likely or (candidates if len(candidates) <= _MAX_GUESSES else ()):
            self._add(pb.EDGE_KIND_CALLS, source, function.id, site.line, confidence)

    def _called(self, member: Term) -> str:
        holder = self._unit.terms[member.of]
        return self._unit.terms[holder.of].text if holder.operation == "call" else ""

    def _flows(self, site: Site, call: Call, target: Entity) -> tuple[Passed, ...]:
        return tuple(
            Passed(
                parameter.name, *self._origin(site, call.arguments.terms[at], site.arguments[at])
            )
            for at, parameter in call.arguments.matched(target)
            if parameter.name
        )

    def _origin(self, site: Site, index: int, excerpt: str) -> tuple[pb.Origin.ValueType, str]:
        resolver, unit = self._resolver, self._unit
        term = unit.terms[index]
        while True:
            if term.operation in ("local", "named"):
                index = term.of
            elif term.operation in ("instance", "either") and term.items:
                index = term.items[0]
            elif term.operation == "result":
                index = term.of
            else:
                break
            term = unit.terms[index]
        if term.operation == "literal":
            return pb.ORIGIN_LITERAL, term.text
        if term.operation == "parameter" and term.of == site.source:
            return pb.ORIGIN_PARAMETER, unit.declarations[term.of].parameters[term.items[0]].name
        if term.operation in ("call", "new"):
            function = resolver.calls.call(unit, index).function
            if function and (returner := resolver.calls.implementation(function).id):
                return pb.ORIGIN_RETURN, returner
        variable = resolver.refer(unit, index, "value").first
        if isinstance(variable, Entity) and variable.kind == "variable" and variable.id:
            return pb.ORIGIN_VARIABLE, variable.id
        return pb.ORIGIN_EXPRESSION, excerpt


def _in_test(entity: Entity) -> bool:
    return any(level.marked("test") for level in entity.outward())


def _alike(variable: str, class_name: str) -> bool:
    """`parse_context` is likely a `Context`, and `stream` a `TokenStream`."""
    shorter, longer = sorted((variable, class_name), key=len)
    return len(shorter) > 3 and longer.endswith(shorter)

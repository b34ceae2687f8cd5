"""Turns what a file's sites and declarations resolve to into edges."""

from msgspec import Struct

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import EXTERNAL, Flow, Link
from rootward_parser.languages.engine.linking.dispatch import Candidates, Dispatch
from rootward_parser.languages.engine.linking.flows import passed
from rootward_parser.languages.engine.records import CLASSES, Site, Use
from rootward_parser.languages.engine.resolution.overloads import Arguments
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Instance,
    Namespace,
    Unit,
    Value,
    Want,
)

_EVERY_LINE = frozenset(
    {pb.EDGE_KIND_CALLS, pb.EDGE_KIND_INSTANTIATES, pb.EDGE_KIND_FLOWS, pb.EDGE_KIND_WRITES}
)


class _Target(Struct, gc=False):
    """The far end of an edge."""

    kind: pb.EdgeKind.ValueType
    id: str
    confidence: pb.Confidence.ValueType
    passes: tuple[Arguments, Entity] | None = None
    """For a flow, the call's arguments and the function."""


def _confidence(exact: bool) -> pb.Confidence.ValueType:
    return pb.CONFIDENCE_EXACT if exact else pb.CONFIDENCE_INFERRED


class FileEdges:
    """The same term, or the same function, is used at many sites, and has the same targets."""

    def __init__(self, resolver: Resolver, unit: Unit) -> None:
        self._resolver = resolver
        self._language = resolver.language
        self._unit = unit
        self._dispatch = Dispatch(resolver, unit)
        self._links: dict[tuple[int, str, str, int], Link] = {}
        self._variants_of: dict[Entity, list[Entity]] = {}
        self._callees_of: dict[tuple[Entity, Value | None, bool], list[_Target]] = {}

    def all(self, sites: list[Site], lines: dict[str, int]) -> list[Link]:
        unit, duck_typed = self._unit, self._language.duck_typed
        for entity in unit.entities:
            if entity.declaration.symbol and entity.kind != "variable":
                self._inheritance(entity, lines)
        known: dict[tuple[Use, int, int], list[_Target]] = {}
        for site in sites:
            # Where variables have no types, guesses go by what is in scope.
            key = site.use, site.term, site.source if duck_typed else 0
            targets = known.get(key)
            if targets is None:
                if site.use == "import":
                    targets = self._import(site)
                elif unit.terms[site.term].operation in ("call", "new"):
                    targets = self._call(site)
                elif site.use == "read" and not self._language.bare_calls:
                    targets = self._access(site.term, "value", pb.EDGE_KIND_READS)
                else:
                    targets = self._use(site, site.term)
                known[key] = targets
            for target in targets:
                flows: tuple[Flow, ...] = ()
                if target.passes is not None:
                    flows = passed(self._resolver, site, *target.passes)
                    if not flows:
                        continue
                source = unit.entities[site.source].id
                self._add(target.kind, source, target.id, site.line, target.confidence, flows)
        return list(self._links.values())

    def _add(
        self,
        kind: pb.EdgeKind.ValueType,
        source: str,
        target: str,
        line: int,
        confidence: pb.Confidence.ValueType,
        flows: tuple[Flow, ...] = (),
    ) -> None:
        every_line = kind in _EVERY_LINE
        if not target or (source == target and not every_line):
            return
        key = (kind, source, target, line if every_line else 0)
        known = self._links.get(key)
        if known is not None:
            if known.confidence <= confidence:
                if not flows:
                    return
                confidence, line = known.confidence, known.line
            flows = tuple(dict.fromkeys((*known.flows, *flows)))
        self._links[key] = Link(kind, source, target, line, confidence, flows)

    def _to(self, kind: pb.EdgeKind.ValueType, target: Entity, exact: bool) -> list[_Target]:
        confidence = pb.CONFIDENCE_EXACT if exact else pb.CONFIDENCE_INFERRED
        if not self._language.has_variants:
            return [_Target(kind, target.id, confidence)]
        return [_Target(kind, each.id, confidence) for each in self._variants(target)]

    def _variants(self, entity: Entity) -> list[Entity]:
        found = self._variants_of.get(entity)
        if found is None:
            found = self._language.variants(self._resolver, entity, self._unit)
            self._variants_of[entity] = found
        return found

    def _inheritance(self, entity: Entity, lines: dict[str, int]) -> None:
        """Add a class's `inherits` and `implements` edges, or a method's `overrides` edges."""
        resolver, line = self._resolver, lines[entity.declaration.symbol]
        if entity.kind == "function" and (
            entity.parent.kind in CLASSES or entity.parent.kind == "extension"
        ):
            overridden = self._language.overridden(resolver, entity)
            for method in self._nearest(overridden):
                target = resolver.calls.implementation(method).id
                exact = not self._language.structural
                self._add(pb.EDGE_KIND_OVERRIDES, entity.id, target, line, _confidence(exact))
        elif entity.kind in CLASSES:
            parts = [entity, *resolver.hierarchy.extensions(entity)]
            resolver.hierarchy.mro(resolver.hierarchy.primary_part(entity))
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
        """The methods that none of the others overrides."""
        if len(methods) < 2 or self._language.structural:
            return methods
        further = {base for m in methods for base in self._resolver.hierarchy.overridden(m)}
        return [method for method in methods if method not in further]

    def _import(self, site: Site) -> list[_Target]:
        resolver, unit = self._resolver, self._unit
        index = whole = unit.entities[unit.terms[site.term].of].declaration.value
        while unit.terms[index].operation == "member":
            index = unit.terms[index].of
        if unit.terms[index].operation != "module":
            return []
        imported = resolver.refer(unit, whole, "value").first
        ids = [imported.id] if isinstance(imported, Entity) and imported.kind != "file" else []
        module = resolver.refer(unit, index, "value").first
        if isinstance(module, External):
            ids.append(module.library and EXTERNAL + module.library)
        elif isinstance(module, Entity):
            ids.append(module.unit.path)
        elif isinstance(module, Namespace) and module.names:
            ids.append(resolver.catalog.namespace_folder(module.names))
        return [_Target(pb.EDGE_KIND_IMPORTS, each, pb.CONFIDENCE_EXACT) for each in ids]

    def _use(self, site: Site, index: int) -> list[_Target]:
        written = self._access(index, "write", pb.EDGE_KIND_WRITES) if site.use != "read" else []
        if site.use == "write":
            return written
        read = self._access(index, "value", pb.EDGE_KIND_READS)
        if self._language.bare_calls:
            term, found = self._unit.terms[index], self._resolver.refer(self._unit, index, "value")
            is_unknown = term.operation == "name" and not isinstance(found.first, Entity)
            if is_unknown and not term.text[:1].isupper():
                scope = self._unit.entities[site.source]
                read = _may_call(self._dispatch.by_name(scope, term, None))
        return written + read

    def _access(self, index: int, want: Want, kind: pb.EdgeKind.ValueType) -> list[_Target]:
        found = self._resolver.refer(self._unit, index, want)
        target = found.first
        if not isinstance(target, Entity):
            return []
        if target.kind == "variable":
            return self._to(kind, target, found.exact)
        if target.kind == "function":
            accessor = ("setter" if want == "write" else "getter") in target.marks
            if want == "write" and not accessor:
                return []
            function = self._resolver.calls.implementation(target)
            if accessor or self._language.bare_calls:
                return self._callees(function, found.receiver, found.exact)
            return self._to(pb.EDGE_KIND_REFERENCES, function, found.exact)
        if target.kind != "file" or self._language.is_component(target):
            return self._to(pb.EDGE_KIND_REFERENCES, target, found.exact)
        return []

    def _call(self, site: Site) -> list[_Target]:
        resolver, unit = self._resolver, self._unit
        term = unit.terms[site.term]
        callee = resolver.without_generics(unit, term.of)
        if site.use != "call" and callee.operation == "member":
            # In Ruby, `a.b = c` has the syntax of a call.
            return self._use(site, term.of)
        call = resolver.calls.call(unit, site.term)
        targets: list[_Target] = []
        created = call.created.of if isinstance(call.created, Instance) else None
        if (
            isinstance(created, Entity)
            and "chained" not in term.text
            and callee.operation != "super"
        ):
            converts = term.operation == "call" and self._language.structural
            kind = pb.EDGE_KIND_REFERENCES if converts else pb.EDGE_KIND_INSTANTIATES
            created = created.parent if "variant" in created.marks else created
            targets += self._to(kind, created, call.exact)
        named = resolver.refer(unit, term.of, "call")
        holder = named.first
        if isinstance(holder, Entity):
            if holder.kind != "function" and self._is_called_itself(holder):
                targets += self._to(pb.EDGE_KIND_CALLS, holder, named.exact)
            elif holder.kind == "variable" or "getter" in holder.marks:
                targets += self._access(term.of, "value", pb.EDGE_KIND_READS)
        if call.function is not None:
            virtual = callee.operation != "member" or unit.terms[callee.of].operation != "super"
            receiver = call.receiver if virtual and call.created is None else None
            function = resolver.calls.implementation(call.function)
            targets += self._callees(function, receiver, call.exact)
            for each in self._variants(function) if term.items else ():
                if each.id:
                    targets.append(
                        _Target(
                            pb.EDGE_KIND_FLOWS,
                            each.id,
                            pb.CONFIDENCE_INFERRED,
                            (call.arguments, each),
                        )
                    )
        elif functions := self._language.dispatched(resolver, unit, term):
            targets += _may_call(Candidates(tuple(functions), likely=True))
        elif term.operation == "call" and not term.text and not isinstance(holder, Entity):
            is_unbound = callee.operation == "name" and call.external and not call.external.library
            if callee.operation == "member" or is_unbound:
                scope = unit.entities[site.source]
                targets += _may_call(self._dispatch.by_name(scope, callee, call.arguments))
        return targets

    def _is_called_itself(self, holder: Entity) -> bool:
        """Whether it is a component, or a function that a call made: `save = debounce(write)`."""
        if holder.kind != "variable":
            return self._language.is_component(holder)
        return holder.unit.terms[holder.declaration.value].operation == "call"

    def _callees(self, function: Entity, receiver: Value | None, exact: bool) -> list[_Target]:
        """A function that is called, and the methods that may run in its place."""
        key = function, receiver.of if isinstance(receiver, Instance) else None, exact
        targets = self._callees_of.get(key)
        if targets is None:
            targets = self._callees_of[key] = self._to(pb.EDGE_KIND_CALLS, function, exact)
            if isinstance(receiver, Instance):
                targets += _may_call(self._dispatch.overriders(function, receiver))
        return targets


def _may_call(candidates: Candidates) -> list[_Target]:
    confidence = pb.CONFIDENCE_INFERRED if candidates.likely else pb.CONFIDENCE_GUESS
    return [_Target(pb.EDGE_KIND_CALLS, each.id, confidence) for each in candidates.functions]

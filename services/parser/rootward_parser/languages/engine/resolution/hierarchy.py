"""Classes: their parts, their ancestors, and which methods override which."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rootward_parser.languages.engine.records import CLASSES, CONSTRUCTOR
from rootward_parser.languages.engine.values import (
    Bindings,
    Entity,
    External,
    Instance,
    Value,
    alternatives,
    substitute,
    type_variable,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.resolution.resolver import Resolver

_MAX_ANCESTORS = 64
_MAX_SAME_NAME = 400


class Hierarchy:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._language = resolver.language
        self._catalog = resolver.catalog
        self._memo = resolver.memo
        self._resolving_bases: set[Entity] = set()

    def primary_part(self, entity: Entity) -> Entity:
        """The one declaration that represents a partial or reopened class."""
        if "partial" not in entity.marks:
            return entity
        named = self._catalog.named(entity.qualified(), None)
        return named[0] if named and named[0].marked("partial") else entity

    def owner(self, container: Entity) -> Entity | None:
        """The class whose members are written in a declaration."""
        if container.kind in CLASSES:
            return self.primary_part(container) if "partial" in container.marks else container
        if container.kind != "extension":
            return None
        return self._memo.once(
            ("owner", container), container.is_public, lambda: self._extended(container), None
        )

    def _extended(self, extension: Entity) -> Entity | None:
        unit, term = extension.unit, extension.declaration.type
        if self._language.extends_variables:
            found = self._resolver.refer(unit, term, "value").first
            return found if isinstance(found, Entity) else None
        extended = self._resolver.instance(unit, term)
        is_ours = isinstance(extended, Instance) and extended.of
        return is_ours if isinstance(is_ours, Entity) and is_ours.kind in CLASSES else None

    def extensions(self, of: Entity) -> list[Entity]:
        language = self._language
        if not of.name or not language.has_extensions:
            return []
        if language.structural and of.kind == "interface":
            return []
        return self._memo.once(
            ("extensions", of),
            of.is_public,
            lambda: [each for each in self._catalog.extensions(of) if self._extends(each, of)],
            [],
        )

    def _extends(self, extension: Entity, of: Entity) -> bool:
        owner = self.owner(extension)
        if owner and self._language.has_variants:
            return owner.qualified() == of.qualified()
        return owner == of

    def members(self, of: Entity, name: str) -> list[Entity]:
        """The class's own members of this name, from all its parts and extensions."""
        if "partial" in of.marks:
            return self._catalog.named((*of.qualified(), name), None) or of.members(name)
        found = of.members(name) if of.kind != "function" else []
        if self._language.has_extensions and (extensions := self.extensions(of)):
            holders = [each for each in extensions if name in each.declaration.members]
            for extension in sorted(holders, key=lambda each: bool(each.declaration.bases)):
                found += extension.members(name)
        return found

    def may_have(self, of: Entity, name: str) -> bool:
        """False if neither a class nor any of its ancestors has a member of this name."""
        if self._language.has_extensions:
            return True
        for ancestor in self.mro(of):
            held = ancestor.of
            if isinstance(held, Entity) and (
                name in held.declaration.members or "partial" in held.marks
            ):
                return True
        return False

    def is_resolving_bases(self, of: Entity) -> bool:
        """Whether its bases are being resolved right now, so that they can't be searched yet."""
        if of not in self._resolving_bases:
            return False
        self._memo.taint()
        return True

    def bases(self, part: Entity) -> list[Value]:
        """What one declaration lists as its bases."""
        resolve = self._resolver.constructed
        return [
            v for term in part.declaration.bases for v in alternatives(resolve(part.unit, term))
        ]

    def mro(self, of: Entity) -> list[Instance]:
        """The class and then its ancestors, in the order in which members are looked up."""
        return self._memo.once(("lineage", of), of.is_public, lambda: self._mro(of), [Instance(of)])

    def _mro(self, of: Entity) -> list[Instance]:
        parts = self._catalog.parts_with_bases(of) if of.marked("partial") else [of]
        self._resolving_bases.add(of)
        try:
            bases = [base for part in parts + self.extensions(of) for base in self.bases(part)]
            if of.kind in ("generic", "class"):
                bases += alternatives(self._resolver.instance(of.unit, of.declaration.type))
            bases += self._language.hidden_bases(self._resolver, of)
        finally:
            self._resolving_bases.discard(of)
        if self._language.mixins:
            bases.reverse()
        found: dict[Entity | External, Instance] = {of: Instance(of)}
        for base in bases:
            if isinstance(base, Instance):
                for ancestor in self.ancestry(base):
                    found.setdefault(ancestor.of, ancestor)
        mro = list(found.values())[:_MAX_ANCESTORS]
        if not self._language.mixins:
            mro[1:] = sorted(mro[1:], key=_is_interface)
        return mro

    def ancestry(self, instance: Instance) -> list[Instance]:
        """The `mro`, with an instance's type arguments filled in."""
        if not isinstance(instance.of, Entity):
            return [instance]
        mro = self.mro(instance.of)
        if not instance.arguments:
            return mro
        bindings, found = _arguments(instance.of, instance), [instance]
        for ancestor in mro[1:]:
            filled = substitute(ancestor, bindings)
            found.append(filled if isinstance(filled, Instance) else ancestor)
        return found

    def bindings(self, receiver: Value | None, member: Entity) -> Bindings:
        """What the type parameters around a member stand for, when it is used on a receiver."""
        container = member.parent
        if not isinstance(receiver, Instance):
            return {}
        owner = self.owner(container)
        if owner is None or not owner.declaration.generics:
            return {}
        for ancestor in [receiver] if receiver.of is owner else self.ancestry(receiver):
            if ancestor.of == owner:
                return {**_arguments(owner, ancestor), **_arguments(container, ancestor)}
        return {}

    def descends(self, of: Entity, ancestor: Entity) -> bool:
        return of is ancestor or ancestor in [each.of for each in self.mro(of)]

    def overridden(self, method: Entity) -> list[Entity]:
        """Every method of an ancestor that this one replaces, nearest first."""
        return self._memo.shared(
            ("overridden", method), method.is_public, lambda: self._overridden(method)
        )

    def _overridden(self, method: Entity) -> list[Entity]:
        owner = self.owner(method.parent)
        if method.name == CONSTRUCTOR or (method.marked("static") and self._language.overloads):
            return []
        if owner is None:
            ancestors = [base for base in self.bases(method.parent) if isinstance(base, Instance)]
        else:
            ancestors = self.mro(owner)[1:]
        return [
            candidate
            for ancestor in ancestors
            if isinstance(ancestor.of, Entity)
            for candidate in self.members(ancestor.of, method.name)
            if candidate.kind == "function" and self._replaces(method, candidate)
        ]

    def overriders(self, method: Entity) -> list[Entity]:
        """The methods that may run in place of this one."""
        name = method.name
        table = self._resolver.project.remember(
            (self, name), self._memo.apart, lambda: self._dispatch(name)
        )
        return table.get(method, [])

    def _dispatch(self, name: str) -> dict[Entity, list[Entity]]:
        """For each method of a name that is overridden, those that override it."""
        table: dict[Entity, list[Entity]] = {}
        for method in self._catalog.functions(name, _MAX_SAME_NAME):
            if "abstract" not in method.marks:
                for base in self._language.overridden(self._resolver, method):
                    table.setdefault(self._resolver.calls.implementation(base), []).append(method)
        return table

    def _replaces(self, method: Entity, candidate: Entity) -> bool:
        for mark in ("static", "setter"):
            if (mark in method.marks) != (mark in candidate.marks):
                return False
        if not self._language.overloads:
            return True
        ours, theirs = method.declaration.parameters, candidate.declaration.parameters
        instance = self._resolver.instance
        return len(ours) == len(theirs) and all(
            same_type(instance(method.unit, one.type), instance(candidate.unit, other.type))
            for one, other in zip(ours, theirs, strict=True)
        )


def same_type(one: Value | None, other: Value | None) -> bool:
    """Whether two declared types may be the same, type parameters and arguments aside."""
    if not isinstance(one, Instance) or not isinstance(other, Instance):
        return True
    if type_variable(one) or type_variable(other):
        return True
    if isinstance(one.of, External) and isinstance(other.of, External):
        return one.of.short == other.of.short
    return one.of == other.of


def _arguments(generic: Entity, instance: Instance) -> Bindings:
    return dict(zip(generic.declaration.generics, instance.arguments, strict=False))


def _is_interface(ancestor: Instance) -> bool:
    return isinstance(ancestor.of, Entity) and ancestor.of.kind == "interface"

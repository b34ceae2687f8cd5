"""What a language may override while names are resolved."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rootward_parser.languages.engine.traits import Traits
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Found,
    Namespace,
    Unit,
    Value,
    Want,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.records import Term
    from rootward_parser.languages.engine.resolution.calls import Call
    from rootward_parser.languages.engine.resolution.resolver import Resolver


class ResolutionHooks(Traits):
    def is_visible(self, entity: Entity, asker: Unit) -> bool:
        """Whether a member of a namespace is visible in the asking file."""
        return True

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        """What an import names."""
        names = [name for name in self.split(module) if name]
        found = resolver.names.walk(Namespace(), names, want, scope.unit)
        return found if found.first else Found(External(".".join(names), self.library(names)))

    def exported(self, resolver: Resolver, module: Entity, name: str, want: Want) -> Found:
        """A member of a file or of a module written in one."""
        found = resolver.names.declared(module, name, want)
        return found if found.first else resolver.names.from_wildcards(module, name, want)

    def default_export(self, resolver: Resolver, value: Value | None) -> Value | None:
        """What a module stands for where it is called or extended itself."""
        return value

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        """What a name that no scope declares refers to."""
        return Found(External(name))

    def definitions_of(self, resolver: Resolver, prototype: Entity) -> list[Entity]:
        """Where to look for a prototype's definition."""
        return prototype.parent.members(prototype.name)

    def is_in_scope(self, resolver: Resolver, unit: Unit, extension: Entity) -> bool:
        """Whether to accept an extension function on a receiver of unknown type."""
        return extension.unit.path == unit.path

    def hidden_bases(self, resolver: Resolver, of: Entity) -> list[Value]:
        """Bases that a class has without listing them."""
        return []

    def overridden(self, resolver: Resolver, method: Entity) -> list[Entity]:
        return resolver.hierarchy.overridden(method)

    def satisfied(self, resolver: Resolver, of: Entity) -> list[Entity]:
        """The interfaces that a class implements without saying so."""
        return []

    def is_component(self, file: Entity) -> bool:
        """Whether a file can itself be called or passed on."""
        return False

    def implicit_receiver(self, resolver: Resolver, function: Entity) -> Value | None:
        """The object whose members a function sees by their bare names."""
        return None

    def this_in(self, literal: Entity) -> Entity:
        """What `this` is in the methods of an object literal."""
        return literal

    def result(
        self, resolver: Resolver, call: Call, term: Term, known: Value | None
    ) -> Value | None:
        """What a call returns, given what is `known` from reading its function."""
        return known

    def library_member(self, holder: Value | None, name: str) -> Value | None:
        """A member of what `result` made of a library's call."""
        return None

    def callback_parameters(
        self, resolver: Resolver, call: Call, term: Term
    ) -> tuple[Value | None, ...]:
        """What a library passes to the lambda among a call's arguments."""
        return ()

    def dispatched(self, resolver: Resolver, unit: Unit, call: Term) -> list[Entity]:
        """The functions that a call of a library runs because its arguments name them."""
        return []

    def variants(self, resolver: Resolver, entity: Entity, asker: Unit) -> list[Entity]:
        """All that a use of a declaration may mean, in one build or another."""
        return [entity]

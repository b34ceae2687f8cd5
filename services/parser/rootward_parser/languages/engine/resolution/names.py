"""Looks a name up: in the scopes around it, or in a value."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rootward_parser.languages.engine.records import CLASSES, CONSTRUCTOR
from rootward_parser.languages.engine.values import (
    NOTHING,
    Entity,
    External,
    Found,
    Instance,
    Namespace,
    Unit,
    Value,
    Want,
    symbols_first,
)

if TYPE_CHECKING:
    from rootward_parser.languages.engine.resolution.resolver import Resolver

_TYPES = frozenset({"class", "interface", "alias", "generic", "module", "namespace", "file"})


def _suits(value: Value, want: Want) -> bool:
    if not isinstance(value, Entity):
        return True
    declaration = value.declaration
    if want == "type":
        return declaration.kind in _TYPES or "signature" in declaration.marks
    if declaration.kind != "function":
        if want == "call":
            return declaration.kind == "class"
        return declaration.kind not in ("interface", "alias")
    if want == "write":
        return "setter" in declaration.marks
    if "getter" in declaration.marks:
        return want == "value" or "attribute" in declaration.marks
    return want == "call" and "setter" not in declaration.marks


class Names:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._language = resolver.language
        self._catalog = resolver.catalog
        self._memo = resolver.memo

    def lexical(self, scope: Entity, name: str, want: Want) -> Found:
        """A bare name, from the innermost declaration outward."""
        implicit = self._language.implicit_self
        for level in scope.outward():
            kind = level.kind
            if kind in CLASSES or kind == "extension":
                found = self._of_self(level, scope, name, want) if implicit else NOTHING
                # Ruby's constants are found in the enclosing modules, but their methods are not.
                if self._language.bare_calls and not name[:1].isupper():
                    implicit = False
            elif kind == "function":
                found = NOTHING
                if receiver := self._resolver.calls.receiver_of(level):
                    found = self.member(receiver, name, want, scope.unit).inferred()
            else:
                found = self._in_container(level, name, want)
            if found.first and is_known(found):
                return found
            if level.declaration.wildcards:
                found = self.from_wildcards(level, name, want)
                if found.first:
                    return found
        return self._language.undeclared(self._resolver, scope, name, want)

    def member(self, holder: Value | None, name: str, want: Want, asker: Unit) -> Found:
        if isinstance(holder, Instance):
            of = holder.of
            if isinstance(of, Entity):
                return self._in_class(of, holder, name, want, asker)
            return Found(_outside(of, name), holder)
        if isinstance(holder, Entity):
            if holder.kind not in ("file", "module"):
                return self._in_class(holder, holder, name, want, asker)
            return self._exported(holder, name, want)
        if isinstance(holder, Namespace):
            return self._in_namespace(holder.names, name, want, asker)
        if isinstance(holder, External):
            return Found(_outside(holder, name), None if name == "default" else holder)
        if holder is None:
            return NOTHING
        for value in holder.values:
            if is_known(found := self.member(value, name, want, asker)):
                return found.inferred()
        return self.member(holder.values[0], name, want, asker)

    def _exported(self, module: Entity, name: str, want: Want) -> Found:
        return self._memo.once(
            ("member", module, name, want),
            module.is_public,
            lambda: self._language.exported(self._resolver, module, name, want),
            NOTHING,
        )

    def declared(self, container: Entity, name: str, want: Want) -> Found:
        """What is written directly inside a declaration, with imports followed."""
        members = container.members(name)
        return self.choose(members, want) if members else NOTHING

    def from_wildcards(self, container: Entity, name: str, want: Want) -> Found:
        """What a declaration's wildcard imports bring in."""
        wildcards = [container.unit.entities[index] for index in container.declaration.wildcards]
        return self.search_wildcards(wildcards, name, want)

    def search_wildcards(self, wildcards: Iterable[Entity], name: str, want: Want) -> Found:
        for wildcard in wildcards:
            opened = self._resolver.refer(wildcard.unit, wildcard.declaration.value, "type").first
            found = self.member(opened, name, want, wildcard.unit)
            if found.first and is_known(found):
                return found
        return NOTHING

    def walk(self, start: Value, names: Sequence[str], want: Want, asker: Unit) -> Found:
        """Follow a qualified name."""
        found = Found(start)
        for position, name in enumerate(names, 1):
            found = self.member(
                found.first, name, want if position == len(names) else "type", asker
            )
        return found

    def choose(self, entities: Iterable[Entity], want: Want) -> Found:
        """Of several declarations of one name, those that suit how the name is used."""
        values: list[Value] = []
        for entity in entities:
            if entity.kind == "import" or (entity.kind == "variable" and _is_shorthand(entity)):
                unit, term = entity.unit, entity.declaration.value
                referred = self._resolver.refer(unit, term, want).values
                values += referred or symbols_first(self._resolver.value(unit, term))
            elif entity.kind == "namespace":
                values.append(Namespace(entity.qualified()))
            elif "partial" in entity.marks:
                values.append(self._resolver.hierarchy.primary_part(entity))
            else:
                values.append(entity)
        if len(values) == 1 and _suits(values[0], want):
            return Found(values[0])
        suited = [value for value in values if _suits(value, want)]
        if not suited and want == "type" and self._language.extends_variables:
            suited = [value for value in values if _kind(value) == "function"]
        elif not suited and want != "type":
            apart = self._language.separate_methods and want == "call"
            apart = apart and not self._language.bare_calls
            suited = [v for v in values if not (apart and _kind(v) == "variable")]
        if want == "call" and any(_kind(value) == "class" for value in suited):
            suited.sort(key=lambda value: _kind(value) != "class")
        elif len(suited) > 1:
            # `typedef struct node node` names the struct, and an `extern` its definition.
            suited.sort(key=lambda v: isinstance(v, Entity) and _is_placeholder(v))
        if not suited:
            return NOTHING
        first, *others = dict.fromkeys(suited)
        return Found(first, others=tuple(others))

    def _in_container(self, level: Entity, name: str, want: Want) -> Found:
        own = level.members(name)
        is_open = self._language.global_names and level.kind in ("file", "namespace")
        if not is_open or (own and any(entity.kind == "import" for entity in own)):
            return self.choose(own, want) if own else NOTHING
        names = level.qualified()
        outer = len(level.declaration.qualifiers) if self._language.nested_namespaces else 0
        for length in range(len(names), len(names) - outer - 1, -1):
            found = self._in_namespace(names[:length], name, want, level.unit, own)
            if found.first:
                return found
        return NOTHING

    def _in_namespace(
        self, names: tuple[str, ...], name: str, want: Want, asker: Unit, own: Sequence[Entity] = ()
    ) -> Found:
        whole = (*names, name)
        if not own and not self._catalog.knows(whole):
            return NOTHING
        named = self._catalog.named(whole, asker)
        shared = [e for e in named if e not in own and self._language.is_visible(e, asker)]
        if own and shared and any("static" in entity.marks for entity in own):
            shared = [entity for entity in shared if entity.unit.path == asker.path]
        found = self.choose([*own, *shared], want)
        if not found.first and self._catalog.has_namespace(whole):
            return Found(Namespace(whole))
        return found

    def _of_self(self, level: Entity, scope: Entity, name: str, want: Want) -> Found:
        hierarchy = self._resolver.hierarchy
        owner = hierarchy.owner(level)
        if owner is None:
            # `void ns::f() { … }` sees the namespace's members.
            around = self._resolver.refer(level.unit, level.declaration.type, "type").first
            inside = (
                self.member(around, name, want, scope.unit)
                if isinstance(around, Namespace)
                else NOTHING
            )
            return inside if inside.first else self.declared(level, name, want)
        is_nested = want == "type" and name in owner.declaration.members
        is_nested = is_nested and self.declared(owner, name, want).first is not None
        if not is_nested and hierarchy.is_resolving_bases(owner):
            return self.choose(hierarchy.members(owner, name), want)
        if not is_nested and not hierarchy.may_have(owner, name):
            return NOTHING
        this = self._resolver.this(scope) if self._language.bare_calls else None
        if not isinstance(this, Entity):
            this = Instance(owner)
        found = self._in_class(owner, this, name, want, scope.unit)
        if level.kind == "extension" and not is_known(found) and level.declaration.qualifiers:
            # `void ns::A::f() { … }` sees what surrounds the class.
            return self.lexical(owner.parent, name, want)
        return found

    def _in_class(self, of: Entity, receiver: Value, name: str, want: Want, asker: Unit) -> Found:
        on_class, in_test = isinstance(receiver, Entity), asker.is_test
        found = self._memo.shared(
            (of, name, want, on_class, in_test),
            of.is_public,
            lambda: self._class_members(of, name, want, on_class, in_test),
        )
        return NOTHING if found is None else Found(found.first, receiver, True, found.others)

    def _class_members(
        self, of: Entity, name: str, want: Want, on_class: bool, in_test: bool
    ) -> Found | None:
        hierarchy = self._resolver.hierarchy
        if want == "type" and (nested := self.declared(of, name, want)).first:
            return nested
        candidates: list[Entity] = []
        outside: External | None = None
        for ancestor in hierarchy.mro(of):
            if isinstance(ancestor.of, External):
                outside = outside or ancestor.of
                continue
            candidates += hierarchy.members(ancestor.of, name)
            if name == CONSTRUCTOR and (candidates or self._language.overloads):
                break
        if not candidates:
            return (
                None if outside is None or name == CONSTRUCTOR else Found(_outside(outside, name))
            )
        if len(candidates) > 1 and not self._language.overloads:
            candidates = [c for c in candidates if c.marked("static") == on_class] or candidates
        if self._language.mixins:
            candidates.sort(key=lambda candidate: candidate.marked("abstract"))
        if not in_test:
            candidates = [c for c in candidates if not c.unit.is_test]
        if self._language.bare_calls and want == "value":
            want = "call"
        return self.choose(candidates, want)


def _outside(holder: External, name: str) -> External:
    return holder if name == "default" else External(f"{holder.name}.{name}", holder.library)


def _is_shorthand(variable: Entity) -> bool:
    """Whether it is not a symbol and only forwards a name, as in `{ parse }`."""
    declaration = variable.declaration
    if declaration.symbol or declaration.type:
        return False
    operation = variable.unit.terms[declaration.value].operation
    return operation in ("name", "member", "module", "declared")


def _kind(value: Value) -> str:
    return value.kind if isinstance(value, Entity) else ""


def _is_placeholder(entity: Entity) -> bool:
    return entity.kind == "alias" or (entity.kind == "variable" and entity.marked("prototype"))


def is_known(found: Found) -> bool:
    """A library's class may have any member, so finding one there proves nothing."""
    first = found.first
    return first is not None and (found.receiver is None or not isinstance(first, External))

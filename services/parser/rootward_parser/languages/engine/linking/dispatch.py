"""The methods that a call may run, where its receiver's type doesn't settle the matter."""

import re

from msgspec import Struct

from rootward_parser.languages.engine import stdlib
from rootward_parser.languages.engine.records import Term
from rootward_parser.languages.engine.resolution.overloads import Arguments
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, External, Instance, Unit, Value

# Among more bodies than this, any one is unlikely to be what a call runs.
_LIKELY_BODIES = 2
_MAX_OVERRIDERS = 12
_MAX_GUESSES = 3
_MAX_SAME_NAME = 60


class Candidates(Struct, frozen=True, gc=False):
    functions: tuple[Entity, ...] = ()
    likely: bool = False


class Dispatch:
    def __init__(self, resolver: Resolver, unit: Unit) -> None:
        self._resolver = resolver
        self._language = resolver.language
        self._hierarchy = resolver.hierarchy
        self._unit = unit

    def overriders(self, method: Entity, receiver: Value | None) -> Candidates:
        declared = receiver.of if isinstance(receiver, Instance) else None
        is_abstract = "abstract" in method.marks
        if not isinstance(declared, Entity) or not method.id:
            return Candidates()
        if self._language.structural and not is_abstract:
            return Candidates()
        return self._resolver.memo.shared(
            ("overriders", method, declared, self._unit.is_test),
            method.is_public and declared.is_public,
            lambda: self._overriders(method, declared),
        )

    def _overriders(self, method: Entity, declared: Entity) -> Candidates:
        found = tuple(
            overrider
            for overrider in self._hierarchy.overriders(method)
            if self._is_reachable(overrider) and self._may_be(declared, overrider)
        )
        if len(found) > _MAX_OVERRIDERS:
            return Candidates()
        return Candidates(found, len(found) + ("abstract" not in method.marks) <= _LIKELY_BODIES)

    def by_name(self, scope: Entity, callee: Term, arguments: Arguments | None) -> Candidates:
        """For a call that resolves to nothing, the functions of the right name."""
        owner = self._receiver(callee)
        duck_typed, spelled = self._language.duck_typed, ""
        if isinstance(owner, External) and not owner.library:
            # A doc comment may name a class that its file doesn't import.
            spelled = owner.name if duck_typed and owner.name[:1].isupper() else ""
            owner = None if spelled or stdlib.family(owner) == "any" else owner
        if owner is not None and not (isinstance(owner, Entity) and duck_typed):
            return Candidates()
        name = callee.text
        functions = self._resolver.memo.shared(
            ("namesakes", name, self._unit.is_test), True, lambda: self._namesakes(name)
        )
        if arguments is not None and self._language.overloads:
            functions = tuple(filter(arguments.fit, functions))
        if not functions or not duck_typed:
            return Candidates(functions if len(functions) <= _MAX_GUESSES else ())
        methods = {f: of for f in functions if (of := self._hierarchy.owner(f.parent))}
        likely: list[Entity] = []
        if isinstance(owner, Entity):
            # A mixin or a base class counts on what its descendants define.
            likely = [f for f, of in methods.items() if self._hierarchy.descends(of, owner)]
            likely = likely or self._of_siblings(owner, methods)
            functions = tuple(likely)
        elif spelled:
            likely = [f for f, of in methods.items() if of.name == spelled]
            functions = tuple(likely)
        elif callee.operation == "member":
            likely = _named_like(self._receiver_name(callee), methods)
            if len(methods) > _LIKELY_BODIES:
                likely = [f for f in likely if self._is_in_scope(methods[f], scope)]
        if 0 < len(likely) <= _LIKELY_BODIES:
            return Candidates(tuple(likely), likely=True)
        return Candidates(functions if len(functions) <= _MAX_GUESSES else ())

    def _namesakes(self, name: str) -> tuple[Entity, ...]:
        return tuple(
            function
            for function in self._resolver.catalog.functions(name, _MAX_SAME_NAME)
            if self._is_reachable(function)
            and function.marked("getter") >= function.marked("setter")
        )

    def _of_siblings(self, mixin: Entity, methods: dict[Entity, Entity]) -> list[Entity]:
        """The methods of whatever else the classes that include a mixin include."""
        hierarchy = self._hierarchy
        subclasses = map(
            hierarchy.primary_part, self._resolver.catalog.subclasses(mixin, _MAX_SAME_NAME)
        )
        including = [subclass for subclass in subclasses if hierarchy.descends(subclass, mixin)]
        return [f for f, of in methods.items() if any(hierarchy.descends(h, of) for h in including)]

    def _is_in_scope(self, of: Entity, scope: Entity) -> bool:
        """Many classes have a `close`, so for one of those a similar name is not enough."""
        return self._resolver.names.lexical(scope, of.name, "type").first == of

    def _receiver(self, callee: Term) -> Value | None:
        """The receiver's class."""
        if callee.operation == "member":
            receiver = self._resolver.value(self._unit, callee.of)
        elif self._language.bare_calls:
            receiver = self._resolver.this(self._unit.entities[callee.of])
        else:
            return None
        if isinstance(receiver, External):
            return External(receiver.name, receiver.library or "built in")
        return receiver.of if isinstance(receiver, Instance) else receiver

    def _receiver_name(self, member: Term) -> str:
        holder = self._unit.terms[member.of]
        return (self._unit.terms[holder.of] if holder.operation == "call" else holder).text

    def _is_reachable(self, function: Entity) -> bool:
        """Code outside tests never runs a test double."""
        if self._unit.is_test:
            return True
        return not function.unit.is_test and all("test" not in e.marks for e in function.outward())

    def _may_be(self, declared: Entity, method: Entity) -> bool:
        """Whether a receiver's declared class leaves room for a method's class."""
        if self._language.structural or declared.kind == "generic":
            return True
        owner = self._hierarchy.owner(method.parent)
        return owner is None or self._hierarchy.descends(owner, declared)


def _named_like(variable: str, methods: dict[Entity, Entity]) -> list[Entity]:
    """`parse_context` is likely a `Context`, and `stream` a `TokenStream`."""
    word = re.sub(r"[\W_\d]", "", variable).lower()

    def resembles(class_name: str) -> bool:
        shorter, longer = sorted((word, class_name.lower()), key=len)
        return len(shorter) > 3 and longer.endswith(shorter)

    same = [method for method, of in methods.items() if of.name.lower() == word]
    alike = same or [method for method, of in methods.items() if resembles(of.name)]
    return alike if len(alike) == 1 else []

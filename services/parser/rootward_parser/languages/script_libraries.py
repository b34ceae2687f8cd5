"""What JavaScript's libraries return for the functions and objects that they are given.

Libraries are not read, so without this a store's actions and a wrapped function have no callers.
"""

import re

from rootward_parser.languages.engine.records import Term
from rootward_parser.languages.engine.resolution.calls import Call
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Instance,
    Unit,
    Value,
    alternatives,
    union,
)

COMPUTED_SECTIONS = ("computed", "getters")
_SECTIONS = ("methods", "actions", *COMPUTED_SECTIONS, "filters")
"""The parts of a Vue component's or a Pinia store's options whose members `this` has."""
_HOOK, _SLICE, _REF = (External(name) for name in ("store hook", "slice", "ref"))
_HOLDERS = {"actions": _SLICE, "value": _REF}
_SAME = re.compile(
    r"define(Nuxt)?Component|extend|(shallowR|r)eactive|readonly|markRaw|(storeT|t)oRefs|\$state"
    r"|makeAutoObservable|observable"
)
_MAPS_STORE = re.compile(r"map(Actions|State|WritableState)")
# What these return stops the function that they were given, and does not run it.
_SUBSCRIBES = re.compile(
    r"(?i:subscribe|watch|listen|effect|observe$|register|autorun|reaction)|^(on|add|set)([A-Z]|$)"
)
_VUEX_SECTIONS = {"dispatch": "actions", "commit": "mutations"}
_MAX_NAMESAKES = 60


def result(resolver: Resolver, call: Call, term: Term, known: Value | None) -> Value | None:
    """What a call returns, given what is `known` from reading the function."""
    unit = call.arguments.unit
    if call.function is None:
        if (state := _hooked_state(resolver, call, term)) is not None:
            selector = _function(resolver, unit, term, 0)
            return resolver.returned(selector, None) if selector else state
        if call.external and (made := _made(resolver, call.external, unit, term)):
            return made
    if not term.items or unit.terms[term.items[0]].operation == "literal":
        return known
    if not all(map(_may_be_called, alternatives(known))):
        return known
    wrapped = _function(resolver, unit, term, 0)
    name = resolver.without_generics(unit, term.of).text
    if wrapped and wrapped.id and not _SUBSCRIBES.search(name):
        return union((known or External(f"{name}()"), wrapped))
    return known


def member(holder: Value | None, name: str) -> Value | None:
    """A member of what `result` returned."""
    return _held(holder, _HOLDERS[name]) if name in _HOLDERS else None


def callback_parameters(resolver: Resolver, call: Call, term: Term) -> tuple[Value | None, ...]:
    """A selector is given its store's state."""
    state = _hooked_state(resolver, call, term)
    return () if state is None else (state,)


def options_around(literal: Entity) -> Entity:
    """The object that is `this` in the methods of an object literal."""
    section = literal.parent
    is_section = section.kind == "variable" and section.name in (*_SECTIONS, "watch")
    return section.parent if is_section and section.parent.kind == "object" else literal


def option_members(resolver: Resolver, options: Entity) -> list[Value]:
    """The objects whose members a component or a store takes from its options."""
    values = [
        resolver.value_of(each, None) for section in _SECTIONS for each in options.members(section)
    ]
    values += [
        resolver.returned(each, None)
        for name in ("setup", "data", "state")
        for each in options.members(name)
        if each.kind == "function"
    ]
    for mixins in options.members("mixins"):
        listed = resolver.value_of(mixins, None)
        values += listed.arguments if isinstance(listed, Instance) else ()
    return [
        each
        for value in values
        for each in alternatives(value)
        if isinstance(each, Instance) and isinstance(each.of, Entity) and each.of.kind == "object"
    ]


def dispatched(resolver: Resolver, unit: Unit, call: Term) -> list[Entity]:
    """The action or mutation that Vuex runs for `dispatch("cart/add")` or `commit("add")`."""
    section = _VUEX_SECTIONS.get(unit.terms[call.of].text)
    if not section or not call.items or unit.terms[call.items[0]].operation != "literal":
        return []
    *modules, name = unit.terms[call.items[0]].text.strip("'\"`").split("/")
    found = [
        function
        for function in resolver.catalog.functions(name, _MAX_NAMESAKES)
        if function.parent.kind == "object" and unit.is_test >= function.unit.is_test
        if section in (function.parent.parent.name, function.unit.path.split("/")[-1][:-3])
    ]
    if modules:
        found = [each for each in found if modules[-1] in re.split(r"[/.:]", each.id)] or found
    else:
        found = [each for each in found if each.unit.path == unit.path] or found
    return found if len(found) == 1 else []


def _may_be_called(value: Value) -> bool:
    return isinstance(value, External) or (isinstance(value, Entity) and value.kind == "function")


def _held(value: Value | None, wrapper: External) -> Value | None:
    for each in alternatives(value):
        if isinstance(each, Instance) and each.of == wrapper:
            return each.arguments[0]
    return None


def _function(resolver: Resolver, unit: Unit, call: Term, position: int) -> Entity | None:
    given = resolver.value(unit, call.items[position]) if call.items else None
    entities = (each for each in alternatives(given) if isinstance(each, Entity))
    return next((each for each in entities if each.kind == "function"), None)


def _hooked_state(resolver: Resolver, call: Call, term: Term) -> Value | None:
    """The store that `useCart()` or `useCart.getState()` gives."""
    unit = call.arguments.unit
    callee = unit.terms[term.of]
    if callee.operation == "member" and callee.text == "getState":
        return _held(resolver.value(unit, callee.of), _HOOK)
    return None if call.external else _held(resolver.value(unit, term.of), _HOOK)


def _made(resolver: Resolver, maker: External, unit: Unit, call: Term) -> Value | None:
    name = maker.short.removesuffix("()")
    if maker.library == "zustand":
        if maker.name.startswith("zustand/middleware"):
            return _function(resolver, unit, call, -1 if name == "combine" else 0)
        if not call.items:
            return maker  # `create<State>()(creator)`
        creator = _function(resolver, unit, call, 0)
        return creator and Instance(_HOOK, (resolver.returned(creator, None),))
    if not call.items:
        return None
    if name == "defineStore":
        setup = _function(resolver, unit, call, min(len(call.items) - 1, 1))
        options = resolver.value(unit, call.items[:2][-1])
        return Instance(_HOOK, (resolver.returned(setup, None) if setup else options,))
    if name == "createSlice":
        options = resolver.value(unit, call.items[0])
        reducers = resolver.names.member(options, "reducers", "value", unit).first
        held = resolver.value_of(reducers, None) if isinstance(reducers, Entity) else reducers
        return Instance(_SLICE, (held,))
    if _MAPS_STORE.fullmatch(name):
        return _held(resolver.value(unit, call.items[0]), _HOOK)
    if name in ("ref", "shallowRef"):
        # A template uses what a ref holds without `.value`.
        held = resolver.value(unit, call.items[0])
        return held and union((Instance(_REF, (held,)), held))
    if _SAME.fullmatch(name) and (name != "extend" or maker.library == "vue"):
        given = resolver.value(unit, call.items[0])
        return given if isinstance(given, Instance) else None
    return None

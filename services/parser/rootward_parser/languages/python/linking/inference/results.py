"""What calling a function gives: in general, and for one call's receiver and arguments."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.linking import hints, values
from rootward_parser.languages.python.linking.arguments import match_arguments
from rootward_parser.languages.python.linking.values import (
    CLASSES,
    INSTANCES,
    Atom,
    Value,
    class_of,
    compound,
    instance_of,
    path_of,
    union,
)
from rootward_parser.languages.python.records import Function, Slice

if TYPE_CHECKING:
    from rootward_parser.languages.python.linking.inference.frame import Call
    from rootward_parser.languages.python.linking.inference.solver import Inference

_SYMBOLIC = frozenset({values.PARAMETER, values.TYPE_VARIABLE, values.SELF, values.SELF_CLASS})
_BOUND = frozenset({values.FUNCTION, values.SUPER})


def general_result(inference: Inference, function: str) -> Value:
    record = inference.catalog.function(function)
    if record is None:
        return ()
    path = path_of(function)
    found = _declared(inference, path, record.hints[-1]) if record.hints else ()
    if record.is_generator:
        found = inference.items(found)
    if inference.is_vague(found):
        results = inference.catalog.results(function)
        found = tuple(
            dict.fromkeys([*found, *(a for r in results for a in inference.value(path, r))])
        )
    if record.is_context_manager:
        return (compound(values.MANAGER, "", found),)
    return (compound(values.SEQUENCE, function, found),) if record.is_generator else found


def _declared(inference: Inference, path: str, hint: Slice | None) -> Value:
    return hints.described(inference.value(path, hint)) if hint else ()


def specialised(inference: Inference, result: Value, function: Atom, call: Call | None) -> Value:
    """Put one call's receiver and arguments in place of the symbols in a general result."""
    if not _symbols_in(result):
        return result
    record = inference.catalog.function(function.id)
    return _Invocation(inference, function, record, call).substitute(result) if record else result


@lru_cache(maxsize=16_384)
def _symbols_in(value: Value) -> tuple[int, ...]:
    """The positions of the atoms that are symbols, or hold one."""
    return tuple(
        position
        for position, atom in enumerate(value)
        if atom.kind in _SYMBOLIC or (atom.kind not in _BOUND and any(map(_symbols_in, atom.parts)))
    )


class _Invocation:
    def __init__(
        self, inference: Inference, function: Atom, record: Function, call: Call | None
    ) -> None:
        self._inference = inference
        self._function = function
        self._record = record
        self._call = call
        self._path = path_of(function.id)
        self._owner = f"{self._path}::{record.parent}"
        self._receiver = function.parts[0][0] if function.parts else None

    def substitute(self, value: Value) -> Value:
        if not (positions := _symbols_in(value)):
            return value
        found = list(value)
        # From the end, since one atom may become several.
        for position, atoms in reversed([(at, self._replaced(value[at])) for at in positions]):
            found[position : position + 1] = atoms
        return tuple(dict.fromkeys(found))

    def _replaced(self, atom: Atom) -> Value:
        if atom.kind in _SYMBOLIC:
            return self._symbol(atom)
        return (compound(atom.kind, atom.id, *map(self.substitute, atom.parts)),)

    def _symbol(self, atom: Atom) -> Value:
        if atom.kind == values.PARAMETER:
            function, _, name = atom.id.rpartition(":")
            if function != self._function.id or self._call is None:
                return (atom,)
            return self._argument(name)
        if atom.kind != values.TYPE_VARIABLE:
            return self._self(atom.kind == values.SELF) if atom.id == self._owner else (atom,)
        name = atom.id.removeprefix("type:")
        if name == hints.SELF_TYPE.id:
            return self._self(name == atom.id)
        meant = self._type_arguments.get(name, ())
        return (meant if name == atom.id else hints.classes_of(meant)) or atom.parts[0]

    def _self(self, is_instance: bool) -> Value:
        receiver = self._receiver or Atom(values.SUBTYPE, self._owner)
        if receiver.kind in CLASSES:
            return (instance_of(receiver) if is_instance else receiver,)
        return (receiver if is_instance else class_of(receiver),)

    @cached_property
    def _parameter_names(self) -> list[str]:
        labels = self._call.labels if self._call else ()
        names = match_arguments(self._record.parameters, self._receiver is not None, labels)
        return [name if "*" not in label else "" for name, label in zip(names, labels, strict=True)]

    def _argument(self, name: str) -> Value:
        call = self._call
        if call is None:
            return ()
        positions = (i for i, receiver in enumerate(self._parameter_names) if receiver == name)
        return union(atom for position in positions for atom in call.argument(position))

    @cached_property
    def _type_arguments(self) -> dict[str, Value]:
        found: dict[str, Value] = {}
        receiver, record = self._receiver, self._record
        if receiver is not None:
            found.update(class_arguments(self._inference, receiver, self._owner))
        for position, (name, hint) in enumerate(zip(record.parameters, record.hints, strict=False)):
            if hint is not None:
                given = (receiver,) if receiver and not position else self._argument(name)
                declared = _declared(self._inference, self._path, hint)
                hints.match(declared, self._inference.concrete(given), found)
        return found


def class_arguments(inference: Inference, receiver: Atom, owner: str) -> dict[str, Value]:
    """What the type parameters of `owner` stand for in an instance of it or of a subclass."""
    if receiver.kind not in INSTANCES and receiver.kind not in CLASSES:
        return {}
    arguments = {receiver.id: receiver.parts}
    for cls in inference.classes.mro(receiver.id):
        record = inference.catalog.cls(cls)
        names = list(record.type_parameters)
        bases = []
        for base in record.bases:
            if base.ops and base.ops[0].kind == ops.ITEM:
                frame = inference.frame(path_of(cls), base)
                generic, *inputs = base.ops[0].inputs
                given = [frame.declared(index) for index in inputs]
                names += [a.id for part in given for a in part if a.kind == values.TYPE_VARIABLE]
                bases += [(atom.id, given) for atom in frame.value(generic)]
        meant = dict(zip(dict.fromkeys(names), arguments.get(cls, ()), strict=False))
        if cls == owner:
            return meant
        for base_id, given in bases:
            arguments[base_id] = tuple(
                union(a for atom in part for a in meant.get(atom.id, (atom,))) for part in given
            )
    return {}

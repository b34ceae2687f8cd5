"""What reaches a parameter or an attribute from elsewhere, found by the names at call sites."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from rootward.test_files import is_test_file
from rootward_parser.languages.python import ops, records
from rootward_parser.languages.python.builtin_names import COMMON_METHODS
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.arguments import match_arguments
from rootward_parser.languages.python.linking.values import INSTANCES, Atom, Value, path_of, union
from rootward_parser.languages.python.ops import bare_name
from rootward_parser.languages.python.records import Function, Slice

if TYPE_CHECKING:
    from rootward_parser.languages.python.linking.inference.solver import Inference

_MAX_FILES = 24
_MAX_SUBCLASSES = 16


class Site(NamedTuple):
    path: str
    code: Slice
    callees: dict[str, bool] | None
    """Whether each is bound to a receiver. `None` for a method of an unknown object."""


def sites_of(inference: Inference, key: str) -> tuple[Site, ...]:
    found = []
    for path, code in inference.catalog.sites(key, _MAX_FILES):
        frame = inference.frame(path, code)
        index = code.ops[0].inputs[0]
        callee = code.ops[index]
        if callee.kind == ops.ATTRIBUTE and not frame.concrete(callee.inputs[0]):
            found.append(Site(path, code, None))
        elif functions := inference.functions(frame.concrete(index)):
            found.append(Site(path, code, {f.id: bool(f.parts) for f in functions}))
    return tuple(found)


def passed_to(inference: Inference, parameter: str) -> Value:
    function, _, name = parameter.rpartition(":")
    record = inference.catalog.function(function)
    if record is None or is_test_file(path_of(function)):
        return ()
    found: list[Atom] = []
    for site, is_bound in _calls_of(inference, function, record):
        call = site.code.ops[0]
        names = match_arguments(record.parameters, is_bound, call.labels)
        for index, label, receiver in zip(call.inputs[1:], call.labels, names, strict=True):
            if receiver == name and index >= 0 and "*" not in label:
                found += inference.frame(site.path, site.code).concrete(index)
    return union(map(_without_self, found))


def _calls_of(inference: Inference, function: str, record: Function) -> list[tuple[Site, bool]]:
    """The function's call sites, each with whether it passes a receiver."""
    found = []
    for name in _names_called_by(inference, function, record):
        is_distinctive = record.role != ops.IS_FUNCTION and name not in COMMON_METHODS
        for site in inference.sites(records.CALLS + name):
            if site.callees is None:
                if is_distinctive and function.endswith(f".{name}"):
                    found.append((site, True))
            elif function in site.callees:
                found.append((site, site.callees[function]))
    if found or function.endswith("__"):
        return found
    # What nothing calls by name may be a callback, or picked by `getattr` in a base class.
    owners = [function]
    if record.role != ops.IS_FUNCTION:
        owners += inference.classes.mro(f"{path_of(function)}::{record.parent}")
    return [
        (site, site.callees[function])
        for path in dict.fromkeys(map(path_of, owners))
        for site in inference.sites(records.INDIRECT_CALLS + path)
        if site.callees and function in site.callees
    ]


def _without_self(atom: Atom) -> Atom:
    """Once passed on, `self` is just an instance."""
    if atom.kind == values.SELF:
        return Atom(values.SUBTYPE, atom.id)
    return Atom(values.SUBCLASS, atom.id) if atom.kind == values.SELF_CLASS else atom


def _names_called_by(inference: Inference, function: str, record: Function) -> list[str]:
    path, _, definition = function.rpartition("::")
    name = bare_name(definition)
    if name in ("__init__", "__new__", "__call__") and record.role != ops.IS_FUNCTION:
        subclasses = inference.classes.descendants(f"{path}::{record.parent}")[:_MAX_SUBCLASSES]
        owners = [record.parent, *(cls.rpartition("::")[2] for cls in subclasses)]
        return list(dict.fromkeys(map(bare_name, owners)))
    # An inner function, such as a decorator, is often called as the result of the outer one.
    is_inner = record.parent and inference.catalog.function(f"{path}::{record.parent}")
    return list(dict.fromkeys([name, bare_name(record.parent)])) if is_inner else [name]


def stored_in(inference: Inference, cls: str, name: str) -> Value:
    """What is assigned to an attribute of a class's instances outside of its methods."""
    found: list[Atom] = []
    ancestors = inference.classes.mro(cls)
    for path, code in inference.catalog.sites(records.STORES + name, _MAX_FILES):
        frame = inference.frame(path, code)
        owner, assigned = code.ops[0].inputs
        if any(
            atom.kind in INSTANCES
            and (atom.id in ancestors or cls in inference.classes.mro(atom.id))
            for atom in frame.concrete(owner)
        ):
            found += frame.concrete(assigned)
    return union(map(_without_self, found))

"""Attribute look-up on modules, classes and instances."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import ops
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.catalog import Catalog
from rootward_parser.languages.python.linking.classes import Classes, MemberTable
from rootward_parser.languages.python.linking.names import Names, external
from rootward_parser.languages.python.linking.values import (
    CLASSES,
    INSTANCES,
    Atom,
    Value,
    class_of,
    instance_of,
    path_of,
    union,
)

_MAX_OVERRIDERS = 48
_FIXED = frozenset({values.CLASS, values.INSTANCE})


class Members:
    """Variables and properties are found here, and left for inference to evaluate."""

    def __init__(self, project: Project, catalog: Catalog, names: Names, classes: Classes) -> None:
        self._project = project
        self._catalog = catalog
        self._names = names
        self._classes = classes

    def of(self, owner: Atom, name: str) -> Value:
        kind = owner.kind
        if kind == values.MODULE:
            return self._names.in_module(owner.id, name)
        if kind <= values.OBJECT:
            return external(owner.id, name)
        if kind <= values.SELF:
            return self._project.cached((owner, name), self._look_up, owner, name)
        if kind == values.SUPER:
            return self._project.cached((owner, name), self._inherited, owner, name)
        return ()

    def matching(self, owner: Atom, pattern: str) -> Value:
        """The members that `getattr` may find for a computed name."""
        if owner.kind not in INSTANCES and owner.kind not in CLASSES:
            return ()
        names = sorted(self._classes.member_table(owner.id).names())
        if owner.kind not in _FIXED:
            names += self._classes.overriders(owner.id)
        matches = (name for name in dict.fromkeys(names) if fnmatchcase(name, pattern))
        # These can outnumber what `union` keeps, and each is a real target.
        return tuple(atom for name in matches for atom in self.of(owner, name))

    def constructors(self, cls: Atom) -> Value:
        return self._project.cached((cls, "()"), self._constructors, cls)

    def _constructors(self, cls: Atom) -> Value:
        instance = instance_of(cls)
        found = [*self.of(instance, "__new__"), *self.of(instance, "__init__")]
        if not any(atom.kind == values.FUNCTION and not atom.is_alternative for atom in found):
            # The `__init__` that a dataclass or attrs generates calls these.
            found += self.of(instance, "__post_init__") + self.of(instance, "__attrs_post_init__")
        return tuple(
            replace(atom, parts=((instance,),)) for atom in found if atom.kind == values.FUNCTION
        )

    def _look_up(self, owner: Atom, name: str) -> Value:
        is_instance = owner.kind in INSTANCES
        if name == "__class__":
            return (class_of(owner),) if is_instance else ()
        table = self._classes.member_table(owner.id)
        found = self._in_order(table.owners(name), owner, name)
        if not found and not name.startswith("__") and name.isidentifier():
            found = self._missing(owner, name, table)
        if owner.kind not in _FIXED:
            others = self._classes.overriders(owner.id).get(name, ())
            for cls in others[:_MAX_OVERRIDERS]:
                found += [replace(a, is_alternative=True) for a in self._in_class(cls, owner, name)]
        return union(found) if len(found) > 1 else tuple(found)

    def _missing(self, owner: Atom, name: str, table: MemberTable) -> list[Atom]:
        found: list[Atom] = []
        if owner.kind in INSTANCES:
            found = [
                replace(hook, kind=values.PROPERTY)
                for hook in self._in_order(table.owners("__getattr__"), owner, "__getattr__")
                if hook.kind == values.FUNCTION
            ]
        elif owner.kind in CLASSES:
            found = [
                atom
                for metaclass in self._classes.metaclass(owner.id)
                if metaclass.kind == values.CLASS
                for atom in self._in_order(
                    self._classes.mro(metaclass.id), instance_of(metaclass), name
                )
            ]
        return found or list(external(table.external_base, name) if table.external_base else ())

    def _inherited(self, proxy: Atom, name: str) -> Value:
        receiver = proxy.parts[0][0]
        found = self._in_order(self._classes.mro(proxy.id)[1:], receiver, name)
        orders = self._classes.alternative_mros(proxy.id)
        others = union(atom for order in orders for atom in self._in_order(order, receiver, name))
        found += [replace(atom, is_alternative=True) for atom in others if atom not in found]
        return union(found)

    def _in_order(self, order: Sequence[str], receiver: Atom, name: str) -> list[Atom]:
        """The first class attribute in the order, then the fields that methods assign.

        A field counts as that of the furthest ancestor that assigns it, so that the reads and
        writes of a whole hierarchy meet at one symbol.
        """
        found: list[Atom] = []
        fields: list[Atom] = []
        for cls in order:
            bindings = self._catalog.cls(cls).members.get(name)
            if bindings and bindings[0].role == ops.IS_FIELD:
                fields[:0] = self._in_class(cls, receiver, name)
            elif bindings and not found:
                found = self._in_class(cls, receiver, name)
                if bindings[0].role != ops.IS_VARIABLE:
                    break
        if not found:
            found, fields = fields[:1], fields[1:]
        return found + [replace(field, is_alternative=True) for field in fields]

    def _in_class(self, cls: str, receiver: Atom, name: str) -> list[Atom]:
        path = path_of(cls)
        is_instance = receiver.kind in INSTANCES
        found: list[Atom] = []
        for binding in self._catalog.cls(cls).members[name]:
            role, identifier = binding.role, f"{path}::{binding.text}"
            kind, bound = values.FUNCTION, receiver
            if role == ops.IS_CLASS_METHOD and name != "__new__":
                bound = class_of(receiver) if is_instance else receiver
            elif role == ops.IS_PROPERTY and (is_instance or self._takes_class(identifier)):
                kind = values.PROPERTY
            elif role == ops.IS_VARIABLE:
                kind = values.VARIABLE
            elif role != ops.IS_METHOD or not is_instance:
                found += self._names.bound(path, binding)
                continue
            found.append(Atom(kind, identifier, ((bound,),), bound.depth + 1))
        return found

    def _takes_class(self, function: str) -> bool:
        record = self._catalog.function(function)
        return record is not None and record.parameters[:1] == ("cls",)

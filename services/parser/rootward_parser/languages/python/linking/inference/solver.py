"""Follows values across functions and files."""

from collections.abc import Hashable
from functools import cache

from msgspec.structs import replace

from rootward.test_files import is_test_file
from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import ops, records
from rootward_parser.languages.python.linking import hints, stdlib, values
from rootward_parser.languages.python.linking.catalog import Catalog
from rootward_parser.languages.python.linking.classes import Classes
from rootward_parser.languages.python.linking.duck_typing import DuckTyping
from rootward_parser.languages.python.linking.fixtures import Fixtures
from rootward_parser.languages.python.linking.inference import callers, results
from rootward_parser.languages.python.linking.inference.frame import Call, Frame
from rootward_parser.languages.python.linking.members import Members
from rootward_parser.languages.python.linking.memo import Memo
from rootward_parser.languages.python.linking.names import Names
from rootward_parser.languages.python.linking.values import (
    CLASSES,
    CONTAINERS,
    INSTANCES,
    Atom,
    Value,
    instance_of,
    path_of,
    union,
)
from rootward_parser.languages.python.records import Slice

# Following a variable or a result costs 1, and looking for what callers pass costs more.
_FUEL = 6
_CALLERS_COST = 3
_MAX_RESULTS_FOLLOWED = 12
_TYPES = CLASSES | {values.HINT, values.EXTERNAL}
_FALLBACKS = {"bool": "len", "str": "repr", "format": "str", "ne": "eq", "contains": "iter"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


class Inference:
    def __init__(self, project: Project) -> None:
        self.catalog = Catalog(project)
        self.names = Names(project, self.catalog)
        self.classes = Classes(project, self.catalog, self.names)
        self.members = Members(project, self.catalog, self.names, self.classes)
        self.duck_typing = DuckTyping(project, self.catalog, self.classes, self.members)
        self.fixtures = Fixtures(project, self.catalog, self.names, self.classes)
        self.in_file = self.names.in_file
        self._ask = Memo(project, _FUEL).ask

    def frame(self, path: str, code: Slice) -> Frame:
        return Frame(self, path, code.scope, code.ops)

    def value(self, path: str, code: Slice) -> Value:
        return Frame(self, path, code.scope, code.ops).value(code.root)

    def is_vague(self, declared: Value) -> bool:
        return hints.is_vague(declared) or any(
            atom.kind == values.SUBTYPE and self.classes.is_protocol(atom.id) for atom in declared
        )

    def concrete(self, value: Value) -> Value:
        for atom in value:
            if atom.kind >= values.PARAMETER:
                break
        else:
            return value
        found: list[Atom] = []
        for atom in value:
            if atom.kind == values.PARAMETER:
                found += self._ask(callers.passed_to, self, atom.id, cost=_CALLERS_COST)
            else:
                found += atom.parts[0] if atom.kind == values.TYPE_VARIABLE else (atom,)
        return union(found)

    def attribute(self, owners: Value, name: str) -> Value:
        if len(owners) == 1 and owners[0].kind != values.FUNCTION:
            return self.members.of(owners[0], name)
        found: list[Atom] = []
        for owner in owners:
            # A decorator may have turned a function into an object, as a command's does.
            for actual in self.wrappers(owner.id) if owner.kind == values.FUNCTION else (owner,):
                found += self.members.of(actual, name)
        # `__getattr__` answers to any name, so it says nothing for the class that has it.
        return union([atom for atom in found if not atom.id.endswith(".__getattr__")] or found)

    def evaluated(self, meaning: Value) -> Value:
        """A name's meaning, with variables and properties replaced by their values."""
        if not meaning or (len(meaning) == 1 and meaning[0].kind < values.PROPERTY):
            return meaning
        found: list[Atom] = []
        for atom in meaning[:_MAX_RESULTS_FOLLOWED]:
            if atom.kind == values.PROPERTY:
                found += self._result(atom, None)
            elif atom.kind != values.VARIABLE:
                found.append(atom)
            elif atom.parts:
                found += self._class_variable(atom)
            else:
                found += self._ask(self._variable, atom.id)
        found += [atom for atom in meaning[_MAX_RESULTS_FOLLOWED:] if atom.kind < values.PROPERTY]
        return tuple(dict.fromkeys(found))

    def accessors(self, variable: Atom, access: str) -> Value:
        """The functions that run to `get` or `set` a class variable that holds a descriptor."""
        found: list[Atom] = []
        for held in self._ask(self._variable, variable.id) if variable.parts else ():
            if held.kind == values.ACCESSOR:
                functions = [f for f in held.parts[access == "set"] if f.kind == values.FUNCTION]
                found += [replace(function, parts=variable.parts) for function in functions]
            elif held.kind == values.INSTANCE:
                found += [
                    f for f in self.members.of(held, f"__{access}__") if f.kind == values.FUNCTION
                ]
        return tuple(found)

    def assigned_from_outside(self, owners: Value, name: str) -> Value:
        if not self.catalog.has(records.STORES + name):
            return ()
        return union(
            atom
            for owner in owners[:_MAX_RESULTS_FOLLOWED]
            if owner.kind in INSTANCES and not is_test_file(path_of(owner.id))
            for atom in self._ask(callers.stored_in, self, owner.id, name, cost=_CALLERS_COST)
        )

    def functions(self, callee: Value) -> Value:
        """The functions that calling a value runs first."""
        if len(callee) == 1 and callee[0].kind == values.FUNCTION:
            return callee
        found: list[Atom] = []
        for atom in callee:
            if atom.kind == values.FUNCTION:
                found.append(atom)
            elif atom.kind in CLASSES:
                found += self.members.constructors(atom)
            elif atom.kind in INSTANCES:
                found += self.special((atom,), "call")
        return tuple(found)

    def wrappers(self, function: str) -> Value:
        """What a function's decorators put in its place."""
        record = self.catalog.function(function)
        return self._ask(self._wrappers, function) if record and record.decorated else ()

    def call(self, callee: Value, call: Call | None) -> Value:
        found: list[Atom] = []
        for position, atom in enumerate(callee):
            if atom.kind in CLASSES:
                found.append(instance_of(atom))
            elif atom.kind == values.CALLABLE:
                found += atom.parts[0]
            elif atom.kind == values.EXTERNAL:
                rule = stdlib.RESULTS.get(atom.id)
                found += rule(call) if rule and call else (Atom(values.OBJECT, atom.id),)
            elif position < _MAX_RESULTS_FOLLOWED:
                for function in self.functions((atom,)):
                    found += self._result(function, call)
        return tuple(dict.fromkeys(found))

    def special(self, owners: Value, method: str) -> Value:
        """The special method, named without its underscores, that Python would use."""
        found: Value = ()
        for owner in owners:
            if owner.kind in INSTANCES:
                found += self._ask(self._special, owner, method, cost=0)
        return found

    def operators(self, left: Value, right: Value | None, method: str) -> Value:
        """The methods that an operator may run. A unary one has no `right`."""
        return self._ask(self._operators, left, right, method, cost=0)

    def _operators(self, left: Value, right: Value | None, method: str) -> Value:
        found = self.special(left, method)
        if right is None:
            return found
        if not found and method.startswith("i"):
            method = method[1:]
            found = self.special(left, method)
        return found or self.special(right, _MIRRORED.get(method, f"r{method}"))

    def operated(self, left: Value, right: Value | None, method: str) -> Value:
        """What an operator gives."""
        return self._ask(self._operated, left, right, method, cost=0)

    def _operated(self, left: Value, right: Value | None, method: str) -> Value:
        found = self.call(self.operators(left, right, method), None)
        operands = left + (right or ())
        if method == "or" and all(atom.kind in _TYPES for atom in operands):
            return union(operands)
        kept = (atom for atom in operands if atom.kind in CONTAINERS or atom.kind == values.PATTERN)
        return union((*found, *kept))

    def iteration(self, iterable: Value, manner: str = "") -> Value:
        """The functions that run when a value is iterated."""
        starts = self.special(iterable, manner + "iter")
        iterators = self.call(starts, None)
        generators = [
            Atom(values.FUNCTION, atom.id)
            for atom in iterable + iterators
            if atom.kind == values.SEQUENCE and atom.id
        ]
        return (*starts, *self.special(iterators, manner + "next"), *generators)

    def items(self, iterable: Value, manner: str = "") -> Value:
        if not iterable or (len(iterable) == 1 and iterable[0].kind in CONTAINERS):
            return values.items_of(iterable[0]) if iterable else ()
        iterators = self.concrete(self.call(self.special(iterable, manner + "iter"), None))
        found = list(self.call(self.special(iterators, manner + "next"), None))
        for atom in iterable + iterators:
            if atom.kind in CONTAINERS:
                found += values.items_of(atom)
        return union(found)

    def fixture_value(self, path: str, scope: str, name: str) -> Value:
        """What pytest passes for a parameter of a test or a fixture."""
        fixture = self.fixtures.takes_fixtures(path, scope) and self.fixtures.find(
            path, scope, name
        )
        if not fixture or not (record := self.catalog.function(fixture)):
            return ()
        result = self._result(Atom(values.FUNCTION, fixture), None)
        return self.items(result) if record.is_generator else result

    def sites(self, key: str) -> tuple[callers.Site, ...]:
        return self._ask(callers.sites_of, self, key, cost=0)

    def _special(self, owner: Atom, method: str) -> Value:
        found: list[Atom] = []
        name: str | None = method
        while name is not None:
            members = self.members.of(owner, f"__{name}__")
            found += self._methods_among(members)
            is_defined = bool(members) and not members[0].is_alternative
            name = None if is_defined else _FALLBACKS.get(name)
        return tuple(found)

    def _methods_among(self, members: Value) -> list[Atom]:
        """With aliases such as `__radd__ = __add__` followed, in the class itself."""
        direct = tuple(m for m in members if m.kind == values.FUNCTION or not m.is_alternative)
        return [atom for atom in self.evaluated(direct) if atom.kind == values.FUNCTION]

    def _result(self, function: Atom, call: Call | None) -> Value:
        general = self._ask(results.general_result, self, function.id)
        return results.specialised(self, general, function, call) if general else ()

    def _class_variable(self, variable: Atom) -> Value:
        receiver = variable.parts[0][0]
        found: list[Atom] = []
        for held in self._ask(self._variable, variable.id):
            if held.kind == values.FUNCTION and not held.parts and receiver.kind in INSTANCES:
                record = self.catalog.function(held.id)
                is_method = record is not None and record.role == ops.IS_METHOD
                found.append(replace(held, parts=variable.parts) if is_method else held)
            elif held.kind == values.TYPE_VARIABLE:
                owner = variable.id.rpartition(".")[0]
                found += results.class_arguments(self, receiver, owner).get(held.id) or (held,)
            else:
                found.append(held)
        return self.call(self.accessors(variable, "get"), None) or tuple(found)

    def _variable(self, variable: str) -> Value:
        path = path_of(variable)
        assignments = self.catalog.assignments(variable)
        for code in assignments:
            if code.ops and code.ops[0].kind == ops.DECLARED:
                declared = self.frame(path, code).declared(code.ops[0].inputs[0])
                if not self.is_vague(declared):
                    return declared
        return union(atom for code in assignments for atom in self.value(path, code))

    def _wrappers(self, function: str) -> Value:
        record = self.catalog.function(function)
        made = (
            self.value(path_of(function), record.decorated) if record and record.decorated else ()
        )
        return tuple(atom for atom in made if atom.id != function)


class FileInference:
    """Caches `Inference` for one file. A hit records no reads: the file has them already.

    Work that is cached for all files must ask `Inference` itself, or it would lose those reads.
    """

    def __init__(self, inference: Inference) -> None:
        self._call = inference.call
        self._calls: dict[Hashable, Value | int] = {}
        """By a call and the arguments known so far: its result, or the argument needed next."""
        self.by_usage = cache(inference.duck_typing.methods)
        self.is_method_name = cache(inference.duck_typing.is_method_name)
        self.is_vague = inference.is_vague
        self.accessors = cache(inference.accessors)
        self.assigned_from_outside = cache(inference.assigned_from_outside)
        self.attribute = cache(inference.attribute)
        self.concrete = cache(inference.concrete)
        self.evaluated = cache(inference.evaluated)
        self.fixture_value = cache(inference.fixture_value)
        self.function = cache(inference.catalog.function)
        self.functions = cache(inference.functions)
        self.in_file = cache(inference.in_file)
        self.items = cache(inference.items)
        self.iteration = cache(inference.iteration)
        self.members = inference.members
        self.names = inference.names
        self.operated = cache(inference.operated)
        self.operators = cache(inference.operators)
        self.special = cache(inference.special)
        self.wrappers = cache(inference.wrappers)

    def call(self, callee: Value, call: Call | None) -> Value:
        """Evaluates the same arguments, in the same order, as working it out again would."""
        key: tuple[Hashable, ...] = (callee, call and call.labels)
        step = self._calls.get(key)
        while call and isinstance(step, int):
            key += (call.argument(step),)
            step = self._calls.get(key)
        if isinstance(step, tuple):
            return step
        found, key = self._call(callee, call), key[:2]
        for position, argument in call.asked.items() if call else ():
            self._calls[key] = position
            key += (argument,)
        self._calls[key] = found
        return found

    def start_file(self) -> None:
        self._calls.clear()
        for method in vars(self).values():
            if hasattr(method, "cache_clear"):
                method.cache_clear()

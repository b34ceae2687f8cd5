"""Cuts a file's operations into the records that other files look up."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import msgpack

from rootward.test_files import is_test_file
from rootward_parser.facts import FileFacts
from rootward_parser.languages.python import ops, records
from rootward_parser.languages.python.builtin_names import BUILTINS, COMMON_METHODS
from rootward_parser.languages.python.ops import LITERAL, UNKNOWN, Op, Scope, bare_name
from rootward_parser.languages.python.records import Binding, Slice

_MAX_VALUE_OPS = 200
_MAX_CALL_OPS = 40
_MAX_STORES = 64
_MENTIONS = frozenset({ops.GLOBAL, ops.USE, ops.ATTRIBUTE})


def publish(path: str, facts: FileFacts) -> dict[str, bytes]:
    publisher = _Publisher(path, ops.BODY.decode(facts.body))
    return {key: msgpack.encode(record) for key, record in publisher.all_records()}


def slice_of(scope: Scope, root: int, limit: int = _MAX_VALUE_OPS) -> Slice:
    """What `root` depends on, nearest first, with anything beyond the limit left unknown."""
    if root < 0:
        return Slice(scope.id, [], root)
    code = scope.ops
    order = [root]
    places = {root: 0, UNKNOWN: UNKNOWN, LITERAL: LITERAL}
    kept = []
    for index in order:
        op = code[index]
        inputs = op.inputs
        if inputs:
            for needed in inputs:
                if needed not in places:
                    if len(order) < limit:
                        places[needed] = len(order)
                        order.append(needed)
                    else:
                        places[needed] = UNKNOWN
            inputs = tuple([places[needed] for needed in inputs])
        kept.append(Op(op.kind, inputs, op.text, 0, op.labels))
    return Slice(scope.id, kept, 0)


def _optional(scope: Scope, root: int) -> Slice | None:
    return slice_of(scope, root) if root >= 0 else None


class _Publisher:
    def __init__(self, path: str, body: ops.Body) -> None:
        self.path = path
        self.body = body
        self.module = body.scopes[0]
        self.scopes = {scope.id: scope for scope in body.scopes}
        self.is_test = is_test_file(path)
        parents = {scope.parent for scope in body.scopes}
        for scope, code in zip(body.scopes, body.code, strict=True):
            has_values = scope.stores or scope.returns or scope.yields
            if has_values or scope.id in parents or not self._is_plain_case(scope):
                scope.ops = ops.CODE.decode(code)
        self.lists: defaultdict[str, list[object]] = defaultdict(list)

    def all_records(self) -> Iterator[tuple[str, object]]:
        yield from self._module()
        for scope in self.body.scopes:
            if scope.role == ops.IS_CLASS:
                yield self._class(scope)
            elif scope.role != ops.IS_MODULE:
                yield from self._function(scope)
            for variable, index in scope.stores:
                stores = self.lists[f"{records.VARIABLE}{self.path}::{variable}"]
                if len(stores) < _MAX_STORES and (index >= 0 or not stores):
                    stores.append(slice_of(scope, index))
            # Leaving out what tests pass and subclass is what keeps library code from seeming to
            # call them.
            if not self.is_test:
                self._arguments(scope)
        yield from self.lists.items()

    def _module(self) -> Iterator[tuple[str, object]]:
        folder, _, file = self.path.rpartition("/")
        if file.startswith("__init__."):
            yield records.PACKAGE + folder.rpartition("/")[2], None
            yield f"{records.MODULE}{folder}", None
        elif "." in file[1:]:  # A script without a suffix can't be imported.
            yield records.MODULE + self.path.rpartition(".")[0], None
        if self.body.stars or self.body.exported is not None:
            yield records.EXPORTS + self.path, records.Exports(self.body.stars, self.body.exported)
        tables: defaultdict[str, dict[str, list[Binding]]] = defaultdict(dict)
        for name, index in self.module.names.items():
            key = records.names_key(self.path, name, self.is_test)
            tables[key][name] = self._bindings(self.module, index)
        yield from tables.items()

    def _bindings(self, scope: Scope, index: int) -> list[Binding]:
        if index < 0:
            return []
        bound = scope.ops[index]
        options = (
            [scope.ops[i] for i in bound.inputs if i >= 0] if bound.kind == ops.JOIN else [bound]
        )
        found = []
        for op in options:
            if op.kind == ops.IMPORT:
                binding = Binding(ops.IS_IMPORT, op.text, *op.labels)
            elif op.kind == ops.VARIABLE:
                binding = Binding(ops.IS_VARIABLE, op.text)
            elif op.kind in (ops.FUNCTION, ops.CLASS):
                binding = Binding(self.scopes[op.text].role, op.text)
            else:
                continue
            if binding not in found:
                found.append(binding)
        return found

    def _class(self, scope: Scope) -> tuple[str, records.Class]:
        members = {name: self._bindings(scope, index) for name, index in scope.names.items()}
        for name in scope.fields:
            members[name] = [Binding(ops.IS_FIELD, f"{scope.id}.{name}")]
        place = f"{self.path}:" if self.is_test else ""
        bases = self._base_names(scope)
        for base in bases:
            self.lists[f"{records.SUBCLASSES}{place}{base}"].append(scope.id)
        if not self.is_test:
            if "Protocol" in bases and (methods := records.method_names(members)):
                self.lists[records.PROTOCOLS].append((scope.id, methods[0]))
            for name in records.method_names(members):
                if not name.startswith("__"):
                    self.lists[records.METHODS + name].append(scope.id)
        record = records.Class(
            dict(sorted(members.items())),
            [slice_of(scope, base) for base in scope.bases],
            _optional(scope, scope.metaclass),
            scope.type_parameters,
        )
        return f"{records.CLASS}{self.path}::{scope.id}", record

    def _base_names(self, scope: Scope) -> list[str]:
        names = []
        for base in scope.bases:
            made = (
                scope.ops[base].inputs[1:] if base >= 0 and scope.ops[base].kind == ops.CALL else ()
            )
            names += [self._name(scope, index) for index in (base, *made)]
        return [name for name in dict.fromkeys(names) if name]

    def _is_plain_case(self, scope: Scope) -> bool:
        return (
            self.is_test
            and scope.role >= ops.IS_FUNCTION
            and len(scope.parameters) <= 1
            and not scope.fixture
            and bare_name(scope.id).startswith("test")
        )

    def _function(self, scope: Scope) -> Iterator[tuple[str, object]]:
        identifier = f"{self.path}::{scope.id}"
        name = bare_name(scope.id)
        if scope.fixture:
            self.lists[records.FIXTURES + scope.fixture].append(scope.id)
        if scope.is_automatic:
            self.lists[records.AUTOMATIC_FIXTURES + self.path].append(scope.fixture)
        if not self._is_plain_case(scope):
            has_result_hint = scope.hints and scope.hints[-1] >= 0
            record = records.Function(
                scope.role,
                scope.parent,
                tuple(scope.parameters),
                [_optional(scope, hint) for hint in scope.hints] if has_result_hint else [],
                _optional(self.scopes[scope.parent], scope.decorated),
                bool(scope.yields),
                scope.is_context_manager,
                scope.is_empty,
                scope.role != ops.IS_FUNCTION and any(op.text == name for op in scope.ops),
                bool(scope.fixture),
            )
            yield records.FUNCTION + identifier, record
        if results := dict.fromkeys(i for i in scope.yields or scope.returns if i >= 0):
            values = [slice_of(scope, index) for index in list(results)[:_MAX_STORES]]
            yield records.RESULT + identifier, records.Result(values)

    def _arguments(self, scope: Scope) -> None:
        for index, op in enumerate(scope.ops):
            if op.kind in (ops.CALL, ops.DECORATE):
                if len(op.inputs) > 1 and max(op.inputs[1:]) >= 0:
                    for key in self._call_keys(scope, op.inputs[0]):
                        self._add_site(key, scope, index)
            elif (
                op.kind == ops.STORE
                and min(op.inputs) >= 0
                and scope.ops[op.inputs[0]].kind not in (ops.SELF, ops.SELF_CLASS)
            ):
                self._add_site(records.STORES + op.text, scope, index)

    def _add_site(self, key: str, scope: Scope, index: int) -> None:
        if len(sites := self.lists[key]) < records.MAX_SITES:
            sites.append(slice_of(scope, index, _MAX_CALL_OPS))

    def _call_keys(self, scope: Scope, callee: int) -> list[str]:
        names = self._callee_names(scope, callee)
        if not names and callee >= 0 and scope.ops[callee].kind not in _MENTIONS:
            return [records.INDIRECT_CALLS + self.path]
        return [records.CALLS + name for name in names]

    def _callee_names(self, scope: Scope, callee: int) -> list[str]:
        name = self._name(scope, callee)
        if not name:
            return []
        op = scope.ops[callee]
        if op.kind != ops.ATTRIBUTE:
            return [name]
        owner = scope.ops[op.inputs[0]]
        if name in ("__init__", "__new__"):
            if owner.kind == ops.SUPER:
                return self._base_names(self.scopes[owner.text])
            return [self._name(scope, op.inputs[0])]
        return [name] if name not in COMMON_METHODS or owner.kind == ops.SELF else []

    def _name(self, scope: Scope, index: int) -> str:
        """The name that a callee or base was most likely defined under."""
        while index >= 0:
            op = scope.ops[index]
            if op.kind == ops.GLOBAL:
                if op.text not in self.module.names:
                    return "" if op.text in BUILTINS else op.text
                bound = self.module.names[op.text]
                is_import = bound >= 0 and self.module.ops[bound].kind == ops.IMPORT
                return "".join(self.module.ops[bound].labels) if is_import else op.text
            if op.kind == ops.IMPORT:
                return "".join(op.labels)
            if op.kind in (ops.USE, ops.CALL, ops.ITEM, ops.JOIN):
                index = op.inputs[0]
            elif op.kind in (ops.ATTRIBUTE, ops.FUNCTION, ops.CLASS, ops.VARIABLE, ops.SELF_CLASS):
                return bare_name(op.text)
            else:
                break
        return ""

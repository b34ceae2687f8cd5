"""Reduces expressions and types to a table of terms, each stored once."""

from typing import cast

from tree_sitter import Node

from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Local, Origin, Scope
from rootward_parser.languages.engine.reading.hooks import ReadingHooks
from rootward_parser.languages.engine.reading.rules import CALLS, NAMES
from rootward_parser.languages.engine.reading.scopes import Nesting
from rootward_parser.languages.engine.records import CLASSES, FILE, UNKNOWN, Operation, Term

EXCERPT_LIMIT = 40
_MAX_DEPTH = 80
_MAX_ALTERNATIVES = 6
_LITERALS = {
    f"expr.{kind}": kind for kind in ("string", "integer", "float", "boolean", "char", "null")
}
_CALL_MARKS = frozenset({"chained", "operator", "plain"})


class Terms:
    """Terms and entries get their indexes as they are first asked for."""

    def __init__(self, language: ReadingHooks, captures: Captures, nesting: Nesting) -> None:
        self._language = language
        self._captures = captures
        self._nesting = nesting
        self.table = [Term("unknown")]
        self.entries = [nesting.file]
        self._indexes = {self.table[UNKNOWN]: UNKNOWN}
        self._positions = {nesting.file: FILE}
        self._of_node: dict[int, int] = {}
        self._of_local: dict[Local, int] = {}
        self._arguments: dict[int, list[Node]] = {}
        self._starts: dict[Entry, int] = {}
        self._depth = 0

    def add(
        self, operation: Operation, of: int = 0, text: str = "", items: tuple[int, ...] = ()
    ) -> int:
        term, count = Term(operation, of, text, items), len(self.table)
        index = self._indexes.setdefault(term, count)
        if index == count:
            self.table.append(term)
        return index

    def position(self, entry: Entry) -> int:
        index = self._positions.get(entry)
        if index is None:
            index = self._positions[entry] = len(self.entries)
            self.entries.append(entry)
        return index

    def wrap(
        self, operation: Operation, of: int, text: str = "", items: tuple[int, ...] = ()
    ) -> int:
        return self.add(operation, of, text, items) if of else UNKNOWN

    def either(self, alternatives: list[int]) -> int:
        if len(alternatives) == 1:
            return alternatives[0]
        known = tuple(dict.fromkeys(filter(None, alternatives)))[:_MAX_ALTERNATIVES]
        return self.add("either", items=known) if len(known) > 1 else sum(known)

    def path(self, names: list[str], entry: Entry) -> int:
        """A qualified name. An empty first part stands for the global namespace."""
        if not names:
            return UNKNOWN
        term = self.add("name", self._start(entry), names[0]) if names[0] else self.add("root")
        for name in names[1:]:
            term = self.add("member", term, name)
        return term

    def symbol_around(self, scope: Scope) -> int:
        """The position of the innermost entry that is a symbol."""
        if scope.symbol < 0:
            level = scope.entry
            while not level.symbol and level.parent is not None:
                level = level.parent
            scope.symbol = self.position(level)
        return scope.symbol

    def of(self, node: Node | None) -> int:
        if node is None:
            return UNKNOWN
        key = node.id
        index = self._of_node.get(key)
        if index is not None:
            return index
        if key in self._nesting.by_node:
            return self.add("declared", self.position(self._nesting.by_node[key]))
        capture = self._captures.terms.get(key)
        if capture is None:
            known = self._captures.term_kinds.get(node.kind_id)
            if known is None:
                return UNKNOWN
            role, (start, end) = known[0], node.byte_range
            if role in NAMES:
                name, is_value = self._captures.text(node), role == "expr.name"
                if not is_value and name in self._language.inferred_types:
                    return UNKNOWN
                index = self._of_node[key] = self._named(name, start, end, is_value)
                return index
            if role in _LITERALS:
                return self._literal(_LITERALS[role], start, end)
            capture = Capture(role, node, {}, key, start, end)
        if self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        if capture.role in CALLS:
            index = self._call(capture)
        elif capture.role == "expr.member":
            index = self._member(capture)
        else:
            index = self._reduce(capture)
        self._of_node[key] = index
        self._depth -= 1
        return index

    def of_each(self, nodes: list[Node]) -> tuple[int, ...]:
        return tuple(map(self.of, nodes))

    def of_origin(self, origin: Origin) -> int:
        steps = origin.steps
        if origin.parameter is not None:
            function, at = origin.parameter
            term = self.add("parameter", self.position(function), "", (at,))
        elif origin.type is not None and (declared := self.of(origin.type)):
            if steps and steps[0] in (("each", ""), ("element", "")):
                steps = steps[1:]
            term = self.add("instance", declared, "", (self.of(origin.value),))
        else:
            term = self.of(origin.value)
        for operation, argument in steps:
            if operation in ("item", "result"):
                term = self._item(cast(Operation, operation), term, int(argument))
            else:
                term = self.wrap(cast(Operation, operation), term, argument)
        return term

    def of_local(self, local: Local) -> int:
        if local.entry is not None:
            return self.add("declared", self.position(local.entry))
        index = self._of_local.get(local)
        if index is None:
            # A variable may be assigned from itself.
            self._of_local[local] = UNKNOWN
            origins = local.origins[:_MAX_ALTERNATIVES] + local.narrowings[:_MAX_ALTERNATIVES]
            self._depth += 1
            held = list(map(self.of_origin, origins)) if self._depth <= _MAX_DEPTH else []
            if local.wider is not None and self._depth <= _MAX_DEPTH:
                held.append(self.of_local(local.wider))
            self._depth -= 1
            index = self._of_local[local] = self.add("local", self.either(held), local.name)
        return index

    def arguments(self, call: Capture) -> list[Node]:
        given = self._arguments.get(call.id)
        if given is None:
            listed = call.part("arguments")
            given = children(listed) if listed else []
            if "argument" in call.parts:
                given = given + call.parts["argument"]
            if "reflective" in call.marks:
                given = given[1:]  # `f.call(receiver, a)` passes only `a`.
            self._arguments[call.id] = given
        return given

    def _start(self, entry: Entry) -> int:
        """Where to look a name up from: the nearest entry that has names beside its locals.

        So all of a file's functions share one term for a name, which is resolved once.
        """
        if entry not in self._starts:
            levels = [entry]
            while (level := levels[-1]) not in self._starts:
                if level.parent is None or self._has_names(level):
                    self._starts[level] = self.position(level)
                else:
                    levels.append(level.parent)
            self._starts.update(dict.fromkeys(levels, self._starts[level]))
        return self._starts[entry]

    def _has_names(self, entry: Entry) -> bool:
        language = self._language
        if language.bare_calls or language.has_extension_functions or language.implicit_receivers:
            return True
        if entry.kind in CLASSES or entry.kind == "extension":
            imports = (member.imported for member in entry.members)
            return language.implicit_self or any(each and each.everything for each in imports)
        return entry.kind in ("namespace", "module") or bool(entry.members)

    def _around(self, entry: Entry, name: str, position: int) -> Entry:
        """A name among a class's bases is not one that the class inherits."""
        bases = entry.capture.parts["base"]
        if entry.parent is None or entry.kind not in CLASSES or self._language.bare_calls:
            return entry
        among = any(base.start_byte <= position < base.end_byte for base in bases)
        return entry.parent if among and all(m.key != name for m in entry.members) else entry

    def _item(self, operation: Operation, whole: int, at: int) -> int:
        term = self.table[whole]
        if term.operation == "tuple" and at < len(term.items):
            return term.items[at]
        return self.wrap(operation, whole, items=(at,))

    def _reduce(self, capture: Capture) -> int:
        role = capture.role.partition(".")[2]
        match role:
            case "member":
                return self._member(capture)
            case "name":
                return self._name(capture, capture.node, capture.role == "expr.name")
            case "path":
                return self._generic(self._qualified(capture), capture)
            case "self" | "super":
                return self._this(cast(Operation, role), capture)
            case "module":
                module = self._captures.text(capture.part("module")).strip("'\"`")
                return self.add("module", self.position(self._entry(capture)), module)
            case "same":
                inner = self.of(capture.inner("value"))
                if "computed" in capture.marks:
                    return self.wrap("instance", self.wrap("typeof", inner))
                return inner
            case "class" | "array":
                name = self._language.class_of_classes if role == "class" else "[]"
                return self.add("builtin", text=name, items=(self.of(capture.inner("value")),))
            case "cast":
                return self.wrap("instance", self.of(capture.inner("type")))
            case "element" | "typeof":
                return self.wrap(cast(Operation, role), self.of(capture.inner("value")))
            case "named":
                key = self._captures.text(capture.part("key"))
                return self.add("named", self.of(capture.inner("value")), key)
            case "generic":
                return self._generic(self.of(capture.part("type")), capture)
            case "builtin":
                name = self._captures.text(capture.node)
                return self.add("builtin", text=name) if name.isidentifier() else UNKNOWN
            case "either" | "tuple" | "list" | "map":
                return self._compound(role, capture)
        if capture.role not in _LITERALS:
            return UNKNOWN
        if "computed" in capture.marks:
            return self.add("builtin", text=role)
        return self._literal(role, capture.start, capture.end)

    def _literal(self, kind: str, start: int, end: int) -> int:
        text = self._captures.excerpt(start, end, EXCERPT_LIMIT)
        return self.add("literal", self.add("builtin", 0, kind), text)

    def _qualified(self, capture: Capture) -> int:
        scope = self._nesting.scope_at(capture.start, capture.end)
        names = self._language.split(self._captures.text(capture.node))
        local = scope.find(names[0], capture.start, variables=False) if names else None
        if local is None:
            entry = scope.entry
            if names and "base" in entry.capture.parts:
                entry = self._around(entry, names[0], capture.start)
            return self.path(names, entry)
        term = self.of_local(local)
        for name in names[1:]:
            term = self.add("member", term, name)
        return term

    def _entry(self, capture: Capture) -> Entry:
        return self._nesting.scope_at(capture.start, capture.end).entry

    def _this(self, operation: Operation, capture: Capture) -> int:
        return self.add(operation, self.position(self._entry(capture)))

    def _name(self, capture: Capture, node: Node, variables: bool) -> int:
        name = self._captures.text(node) + "!" * ("macro" in capture.marks)
        return self._named(name, node.start_byte, node.end_byte, variables)

    def _named(self, name: str, start: int, end: int, variables: bool) -> int:
        scope = self._nesting.scope_at(start, end)
        local = scope.find(name, start, variables) if name in self._nesting.local_names else None
        if local is not None:
            return self._of_local.get(local) or self.of_local(local)
        entry = scope.entry
        if "base" in entry.capture.parts:
            entry = self._around(entry, name, start)
        return self.add("name", self._start(entry), name)

    def _member(self, capture: Capture, holder: Node | None = None) -> int:
        """Without an object, it is a member of the enclosing class."""
        holder, marks = holder or capture.part("object"), capture.marks
        if holder is None:
            owner = self._this("super" if "super" in marks else "self", capture)
        else:
            owner = self.of(holder)
            if self.table[owner].operation not in ("local", "call", "self"):
                is_type = self._captures.role(holder).startswith("type.")
                owner = self.wrap("static", owner) if is_type else owner
        if named := capture.parts.get("name"):
            name = self._captures.text(named[0])
        elif "super" in marks and "name" not in capture.parts:
            outward = self._entry(capture).outward()
            name = next((e.key for e in outward if e.kind == "function" and e.key), "")
        else:
            name = self._captures.text(capture.part("name") or capture.node)
        if "operator" in marks:
            return self.wrap("member", owner, self._language.operator(name))
        return self.add("member", owner, self._language.key(name))

    def _call(self, capture: Capture) -> int:
        operation: Operation = "call"
        if capture.role == "expr.new":
            operation, created = "new", capture.part("type")
            if created is None:
                callee = self._this("super" if "super" in capture.marks else "self", capture)
            else:
                callee = self.of(created)
        elif target := capture.parts.get("callee"):
            callee = self.of(target[0])
        elif (holder := capture.part("object")) or "super" in capture.marks:
            callee = self._member(capture, holder)
        elif named := capture.part("name"):
            callee = self._name(capture, named, not self._language.separate_methods)
        else:
            return UNKNOWN
        if "types" in capture.parts:
            callee = self._generic(callee, capture, "types")
        if not callee:
            return UNKNOWN
        text = " ".join(sorted(capture.marks & _CALL_MARKS)) if capture.marks else ""
        return self.add(operation, callee, text, tuple(map(self.of, self.arguments(capture))))

    def _generic(self, base: int, capture: Capture, part: str = "arguments") -> int:
        listed = capture.captured(part)
        if listed is None:
            return base
        given = [node for node in children(listed) if node.type != "lifetime"]
        return self.add("generic", base, "", self.of_each(given)) if base else UNKNOWN

    def _compound(self, role: str, capture: Capture) -> int:
        nodes = capture.parts.get("value") or children(capture.node)
        if role == "either":
            return self.either(list(self.of_each(nodes[:_MAX_ALTERNATIVES])))
        if role == "list":
            return self.add("list", self.of(nodes[0]) if nodes else UNKNOWN)
        items = self.of_each(nodes[: _MAX_ALTERNATIVES * 2])
        if role == "map":
            return self.add("builtin", text="map", items=items)
        return items[0] if len(items) == 1 else self.add("tuple", items=items)

"""Nests a file's captures into entries and scopes, and binds its local names."""

from bisect import bisect
from collections import Counter
from typing import cast

from tree_sitter import Node

from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Local, Origin, Scope, unpack
from rootward_parser.languages.engine.reading.hooks import ReadingHooks
from rootward_parser.languages.engine.records import CONSTRUCTOR, CONTAINERS, Kind

# Among captures of the same text: `x => y => z` returns a function before it enters it.
_ORDER = {"flow.return": 0, "define.variable": 1, "define.field": 1, "scope.block": 3}


def _position(capture: Capture) -> tuple[int, int, int, int]:
    order = _ORDER.get(capture.role)
    if order is None:
        order = 2 if capture.role.startswith("define.") else 4
    return capture.start, -capture.end, order, capture.pattern


class Nesting:
    def __init__(self, language: ReadingHooks, captures: Captures) -> None:
        self._language = language
        self._captures = captures
        root = Capture.of("define.file", captures.root, {"name": []})
        self.file = Entry("file", "", "", None, root, set())
        self.entries = [self.file]
        self.by_node: dict[int, Entry] = {}
        """The entries that are expressions too: functions, classes and objects."""
        self.scopes = [Scope(None, self.file, captures.root.end_byte + 1)]
        self._starts = [0]
        """Of the scopes."""
        self.binders: set[int] = set()
        """The nodes that declare a name, and so are not uses of it."""
        self.assignments: list[tuple[Capture, Scope]] = []
        self.imports: list[Entry] = []
        self._extensions: dict[tuple[Entry, str], Entry] = {}
        self.variables: dict[tuple[Entry, str], Entry] = {}
        """By what holds them and their name."""
        self._declared_by = Counter(
            capture.id for capture in captures.statements if capture.role == "define.variable"
        )
        # `const f = () => ...` is a function, and so no variable.
        self._taken = {
            name.id
            for capture in captures.statements
            if capture.role in ("define.function", "define.class", "define.interface")
            if (name := capture.captured("name"))
        }
        scope = self.scopes[0]
        for capture in sorted(captures.statements, key=_position):
            while capture.start >= scope.end and scope.parent is not None:
                scope = scope.parent
            scope = self._enter(capture, scope)
        self.local_names = {name for scope in self.scopes for name in scope.names}

    def scope_at(self, start: int, end: int) -> Scope:
        """The innermost scope that holds a stretch of the source."""
        scope = self.scopes[bisect(self._starts, start) - 1]
        while end > scope.end and scope.parent is not None:
            scope = scope.parent
        return scope

    def _enter(self, capture: Capture, scope: Scope) -> Scope:
        """Record one statement, and return the scope for the nodes after its start."""
        match capture.role:
            case "scope.block":
                return self._open(scope, scope.entry, capture.start, capture.end, is_block=True)
            case "define.variable" | "define.field":
                return self._variable(capture, scope)
            case "define.generic":
                self._generic(capture, scope)
            case "bind.import":
                self._import(capture, scope)
            case "bind.local":
                self._local(capture, scope)
            case "flow.narrow":
                self._narrow(capture, scope)
            case "flow.assign":
                self._assign(capture, scope)
            case "flow.return":
                for returner in scope.entry.outward():
                    if returner.kind == "function":
                        returner.values.append(Origin(None, capture.node))
                        break
            case _:
                return self._define(capture, scope)
        return scope

    def _open(self, outer: Scope, entry: Entry, start: int, end: int, is_block: bool) -> Scope:
        scope = Scope(outer, entry, end, is_block or entry.kind not in CONTAINERS)
        self.scopes.append(scope)
        self._starts.append(start)
        return scope

    def _add(self, kind: Kind, name: str, parent: Entry, capture: Capture) -> Entry:
        entry = Entry(kind, name, self._language.key(name), parent, capture, set(capture.marks))
        self.entries.append(entry)
        return entry

    def _place(self, entry: Entry, scope: Scope) -> None:
        """Make an entry visible by its name: as a member, or within a function as a local."""
        if (
            not entry.key
            or "unbound" in entry.marks
            or entry.kind == "extension"
            or not entry.parent
        ):
            return
        if scope.is_local and entry.parent is scope.entry:
            scope.bind(Local(entry.key, -1, entry=entry))
        else:
            entry.parent.members.append(entry)

    def _define(self, capture: Capture, scope: Scope) -> Scope:
        kind = cast(Kind, capture.role.removeprefix("define."))
        if "open" in capture.marks and "open" in scope.entry.marks and scope.parent:
            scope = scope.parent
        named = capture.part("name")
        name = self._captures.text(named)
        if named is not None:
            if kind == "alias" and named.id in self._taken:
                return scope
            self.binders.add(named.id)
        parent = scope.entry
        if kind == "function" and (owner := capture.parts.get("owner")):
            parent = self._extension(owner, scope)
        elif kind == "extension":
            name = self._language.owner_name(self._captures.text(capture.part("type")))
        entry = self._add(kind, name, parent, capture)
        self._language.name_entry(entry, self._captures)
        if kind in ("namespace", "class", "module") and (path := self._language.split(entry.name)):
            entry.qualifiers = tuple(filter(None, path[:-1]))
            entry.name = entry.key = path[-1]
        if "constructor" in entry.marks:
            entry.key = CONSTRUCTOR
            entry.name = entry.name or parent.name
        self._place(entry, scope)
        self.by_node[capture.id] = entry
        if "flat" in entry.marks:
            return scope
        end = self.scopes[0].end if "open" in capture.marks else capture.end
        inner = self._open(scope, entry, capture.start, end, is_block=False)
        if kind == "function":
            self._parameters(entry, inner)
        return inner

    def _extension(self, owner: list[Node], scope: Scope) -> Entry:
        """`owner` has a node for each part of a qualified name."""
        names = [self._language.owner_name(self._captures.text(part)) for part in owner]
        key = (scope.entry, ".".join(names))
        if key not in self._extensions:
            capture = Capture.of("define.extension", owner[-1], {"type": owner[-1:], "name": []})
            self._extensions[key] = self._add("extension", names[-1], scope.entry, capture)
            self._extensions[key].qualifiers = tuple(names[:-1])
        return self._extensions[key]

    def _parameters(self, function: Entry, scope: Scope) -> None:
        listed = function.capture.part("parameters")
        parameters = self._captures.parameters
        nodes = [] if listed is None else [listed] if listed.id in parameters else children(listed)
        for node in nodes:
            # One node may declare several, as in Go's `a, b int`.
            declared = parameters.get(node.id, [])
            if len(declared) > 1:
                declared.sort(key=lambda each: (each.part("name") or each.node).start_byte)
            function.parameters += declared
        for position, parameter in enumerate(function.parameters):
            origin = Origin(None, None, (), (function, position))
            for name, part in self._bound(parameter, origin):
                scope.bind(Local(name, -1, [part]))
        implicit = self._language.implicit_parameter
        if implicit and listed is None and "lambda" in function.marks:
            scope.bind(Local(implicit, -1, [Origin(None, None, (), (function, 0))]))

    def _bound(self, capture: Capture, origin: Origin) -> list[tuple[str, Origin]]:
        target = capture.part("name") or capture.part("pattern")
        bound = []
        for node, part in unpack(self._captures, target, origin) if target else ():
            self.binders.add(node.id)
            bound.append((self._captures.text(node), part))
        return bound

    def _origin(self, capture: Capture) -> Origin:
        for step in ("each", "element"):
            if step in capture.parts and (source := capture.captured(step)):
                return Origin(capture.part("type"), source, ((step, ""),))
        return Origin(capture.part("type"), capture.part("value"))

    def _local(self, capture: Capture, scope: Scope) -> None:
        origin = self._origin(capture)
        # In `let x = x.trim()` the new name is not yet visible in its own value.
        start = origin.value.end_byte if origin.value else capture.start
        for name, part in self._bound(capture, origin):
            scope.bind(Local(name, start, [part]))

    def _variable(self, capture: Capture, scope: Scope) -> Scope:
        named = capture.part("name") or capture.part("pattern")
        if named is not None and named.id in self._taken:
            return scope
        holder = scope.entry
        if capture.role == "define.field":
            if (enclosing := holder.enclosing_class()) is None:
                return scope
            holder = enclosing
        elif owner := capture.parts.get("owner"):
            holder = self._extension(owner, scope)
        elif scope.is_local:
            self._local(capture, scope)
            return scope
        origin = self._origin(capture)
        bound = self._bound(capture, origin)
        if "positional" in capture.marks:
            bound = [(str(len(holder.members)), origin)]
        for name, part in bound:
            entry = self.variables.get((holder, name))
            if entry is None or "prototype" in entry.marks:
                entry = self.variables[holder, name] = self._add("variable", name, holder, capture)
                holder.members.append(entry)
            entry.values.append(part)
            alone = len(bound) == self._declared_by[capture.id] == 1
            if alone and holder is scope.entry and "flat" not in capture.marks:
                return self._open(scope, entry, capture.start, capture.end, is_block=False)
        return scope

    def _generic(self, capture: Capture, scope: Scope) -> None:
        named = capture.part("name") or capture.node
        self.binders.add(named.id)
        name = self._captures.text(named)
        # A `where` clause adds bounds to a parameter that is already declared.
        entry = next((known for known in scope.entry.generics if known.name == name), None)
        if entry is None:
            entry = self._add("generic", name, scope.entry, capture)
            scope.entry.generics.append(entry)
            scope.bind(Local(name, -1, entry=entry))
        entry.values += [Origin(bound, None) for bound in capture.parts.get("type", ())]

    def _import(self, capture: Capture, scope: Scope) -> None:
        for imported in self._language.imports(capture, self._captures):
            entry = self._add("import", imported.alias, scope.entry, capture)
            entry.imported = imported
            self.imports.append(entry)
            if imported.everything:
                scope.entry.members.append(entry)
            else:
                self._place(entry, scope)

    def _assign(self, capture: Capture, scope: Scope) -> None:
        target = capture.captured("target")
        if target is not None and "declares" in capture.marks:
            name = self._captures.text(target)
            if scope.find(name, target.start_byte) is None:
                whole = scope
                while whole.parent is not None and whole.parent.entry is scope.entry:
                    whole = whole.parent
                whole.bind(Local(name, target.start_byte))
        self.assignments.append((capture, scope))

    def _narrow(self, capture: Capture, scope: Scope) -> None:
        name = self._captures.text(capture.part("name"))
        wider = scope.find(name, capture.start)
        if wider is not None and wider.entry is None:
            narrower = Origin(capture.part("type"), None)
            scope.bind(Local(name, capture.end, [narrower], wider=wider))
            # After `if (!(x instanceof T)) return`, the test holds beyond its own statement.
            wider.narrowings.append(narrower)

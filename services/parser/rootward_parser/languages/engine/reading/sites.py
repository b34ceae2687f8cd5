"""The calls and other uses of names in a file, each of which may become an edge."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from operator import attrgetter, itemgetter

from tree_sitter import Node

from rootward_parser.languages.engine.reading.captures import Capture, Captures
from rootward_parser.languages.engine.reading.hooks import ReadingHooks
from rootward_parser.languages.engine.reading.rules import USES
from rootward_parser.languages.engine.reading.scopes import Nesting
from rootward_parser.languages.engine.reading.terms import EXCERPT_LIMIT, Terms
from rootward_parser.languages.engine.records import FILE, Site, Use

_CALL_IN_TEXT = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w.>$:#])([A-Za-z_]\w*(?:::\w+)*!?)\s*\(')
_NO_USES = frozenset({"unknown", "local", "self", "super"})


class Sites:
    def __init__(
        self,
        language: ReadingHooks,
        captures: Captures,
        nesting: Nesting,
        terms: Terms,
        written: Mapping[int, Use],
    ) -> None:
        """`written` has the nodes that are assigned to."""
        self._language = language
        self._captures = captures
        self._nesting = nesting
        self._terms = terms
        self._written = written
        self._ignored = nesting.binders | {node.id for node in captures.noted("note.ignore")}
        self._ignored -= written.keys() | {node.id for node in captures.noted("note.use")}
        self._names: dict[int, Node] = {}
        """By a use's or a call's node, that of its own name, which gives its line."""
        self._opaque = sorted(node.byte_range for node in captures.noted("note.opaque"))
        self._found: list[Site] = []

    def all(self, calls: list[Capture]) -> list[Site]:
        terms, ignored = self._captures.terms, self._ignored
        uses = [capture for capture in terms.values() if capture.role in USES]
        self._set_names_aside(uses, calls)
        # Imports are most of what is opaque, and they come first.
        clear = max((end for _, end in self._opaque), default=0)
        used = calls + [capture for capture in uses if capture.id not in ignored]
        # Inner expressions come first, so a long chain is reduced one link at a time.
        used.sort(key=attrgetter("start"), reverse=True)
        used.sort(key=attrgetter("end"))
        for capture in used:
            if capture.start >= clear or not self._is_opaque(capture.start):
                self._use(capture)
        table, of = self._terms.table, self._terms.of
        for node in self._captures.names:
            key = node.id
            if key in ignored or key in terms:
                continue
            start = node.start_byte
            if start < clear and self._is_opaque(start):
                continue
            if table[index := of(node)].operation not in _NO_USES:
                source = self._terms.symbol_around(self._nesting.scope_at(start, start + 1))
                use = self._written.get(key, "read")
                self._found.append(Site(use, index, source, node.start_point[0] + 1))
        sites = sorted(self._found, key=attrgetter("line"))
        for capture in terms.values():
            if capture.role == "expr.unparsed":
                sites += self._unparsed(capture)
        for entry in self._nesting.imports:
            term = self._terms.add("declared", self._terms.position(entry))
            line = (entry.capture.captured("name") or entry.capture.node).start_point[0] + 1
            sites.append(Site("import", term, FILE, line))
        return sites

    def _set_names_aside(self, uses: list[Capture], calls: list[Capture]) -> None:
        """A member's name and a call's target are not separate uses."""
        names, ignored = self._names, self._ignored
        for use in uses:
            captured = use.parts.get("name")
            name = captured[0] if captured else use.part("name")
            if name is not None and (key := name.id) != use.id:
                ignored.add(key)
                names[use.id] = name
        for call in calls:
            is_new = call.role == "expr.new"
            callee = call.parts.get("callee")
            target = callee[0] if callee else call.part("type" if is_new else "name")
            if target is None:
                # An enum's constant calls the constructor, on the line after its annotations.
                names[call.id] = call.part("name") or call.node
                continue
            ignored.add(key := target.id)
            if key in names:
                target = names[key]
            elif target.child_count:
                self._set_generic_aside(target)
            if not is_new:
                names[call.id] = target

    def _set_generic_aside(self, node: Node | None) -> None:
        while node is not None:
            self._ignored.add(node.id)
            inner = self._captures.term(node)
            node = inner.part("type") if inner and inner.role.endswith(".generic") else None

    def _is_opaque(self, position: int) -> bool:
        following = bisect(self._opaque, position, key=itemgetter(0))
        return following > 0 and position < self._opaque[following - 1][1]

    def _use(self, capture: Capture) -> None:
        terms, key = self._terms, capture.id
        index = terms.of(capture.node)
        term = terms.table[index]
        operation = term.operation
        if operation in _NO_USES or (operation == "member" and not term.of):
            return
        source = terms.symbol_around(self._nesting.scope_at(capture.start, capture.end))
        # In a chain over several lines, each link is on the line of its own name.
        line = self._names.get(key, capture.node).start_point[0] + 1
        if operation not in ("call", "new"):
            use = self._written.get(key, "write" if "write" in capture.marks else "read")
            self._found.append(Site(use, index, source, line))
            return
        excerpts = []
        if term.items:
            for item, node in zip(term.items, terms.arguments(capture), strict=False):
                if terms.table[item].operation == "literal":
                    excerpts.append("")
                else:
                    start, end = node.byte_range
                    excerpts.append(self._captures.excerpt(start, end, EXCERPT_LIMIT))
        use = self._written.get(key, "call")
        self._found.append(Site(use, index, source, line, tuple(excerpts)))

    def _unparsed(self, capture: Capture) -> Iterator[Site]:
        """What looks like a call of a function in the body of a macro."""
        scope = self._nesting.scope_at(capture.start, capture.end)
        text = self._captures.text(capture.node)
        line, position = capture.node.start_point.row + 1, 0
        for match in _CALL_IN_TEXT.finditer(text):
            if match[1] and scope.find(match[1], capture.start) is None:
                line, position = line + text.count("\n", position, match.start()), match.start()
                callee = self._terms.path(self._language.split(match[1]), scope.entry)
                call = self._terms.add("call", callee, "plain")
                yield Site("call", call, self._terms.symbol_around(scope), line)

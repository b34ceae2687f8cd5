"""The code that serves an endpoint, handler, command or job."""

from functools import cached_property
from typing import NamedTuple

from rootward.v1 import common_pb2 as pb
from rootward_parser.behaviours.names import Names
from rootward_parser.behaviours.patterns import Pattern
from rootward_parser.behaviours.records import Expression, Mark
from rootward_parser.facts import CALLABLE_KINDS, Link, symbol_id

_STANDS_FOR_RECEIVER = ("as_view", "bind", "s", "si")
"""As in `View.as_view()`, `this.list.bind(this)` and Celery's `task.s()`."""
_USES = (pb.EDGE_KIND_CALLS, pb.EDGE_KIND_INSTANTIATES)


class Server(NamedTuple):
    id: str
    kind: pb.EdgeKind.ValueType
    line: int
    confidence: pb.Confidence.ValueType
    verb: str = ""
    """The one HTTP method that it serves, if it is such a method of a class."""


class Serving:
    def __init__(self, names: Names) -> None:
        self._names = names

    def servers(self, mark: Mark, pattern: Pattern) -> list[Server] | None:
        """`None` for a doubtful mark whose last handler is not code of this repository."""
        if mark.decorated:
            own = symbol_id(self._names.path, mark.decorated)
            return self._members(mark, pattern, own, mark.decorated.rpartition(".")[2])
        found = [self._handler(mark, pattern, handler) for handler in mark.handlers]
        if mark.doubtful and (not found or found[-1] is None):
            return None
        return [server for servers in found for server in servers or ()]

    def _handler(self, mark: Mark, pattern: Pattern, handler: Expression) -> list[Server] | None:
        if handler.form == "function":
            return self._inside(mark, *handler.lines)
        if handler.form == "call" and handler.text in _STANDS_FOR_RECEIVER and handler.receiver:
            return self._handler(mark, pattern, handler.receiver)
        name = handler.text if handler.form == "name" else ""
        if handler.form == "call":
            # It wraps the real handler, as in `login_required(view)`, or else it makes one.
            for argument in handler.items[::-1]:
                if (wrapped := self._handler(mark, pattern, argument)) is not None:
                    return [s._replace(confidence=pb.CONFIDENCE_INFERRED) for s in wrapped]
            name = handler.callee
        found = self._names.resolve(mark.scope, name)
        return self._members(mark, pattern, found, name) if found else None

    def _members(self, mark: Mark, pattern: Pattern, found: str, name: str) -> list[Server]:
        """A function itself, or the methods by which a class serves."""
        line, exact = mark.lines[0], pb.CONFIDENCE_EXACT
        members = [
            Server(method, pb.EDGE_KIND_CALLS, line, pb.CONFIDENCE_INFERRED, verb)
            for member, verb in pattern.members.items()
            if (method := self._names.resolve(mark.scope, f"{name}.{member}")) and method != found
        ]
        if members:
            return [*members, Server(found, pb.EDGE_KIND_INSTANTIATES, line, exact)]
        return [Server(found, pb.EDGE_KIND_CALLS, line, exact)]

    def _inside(self, mark: Mark, first: int, last: int) -> list[Server]:
        """A function literal that is no symbol is served by what its lines call."""
        for definition in self._names.facts.definitions:
            is_it = (definition.start_line, definition.end_line) == (first, last)
            if is_it and definition.kind in CALLABLE_KINDS and definition.id != mark.scope:
                own = symbol_id(self._names.path, definition.id)
                return [Server(own, pb.EDGE_KIND_CALLS, first, pb.CONFIDENCE_EXACT)]
        return [
            Server(link.target, link.kind, line, link.confidence)
            for line in range(first, last + 1)
            for link in self._calls.get(line, ())
        ]

    @cached_property
    def _calls(self) -> dict[int, list[Link]]:
        by_line: dict[int, list[Link]] = {}
        for link in self._names.linker.link(self._names.path, self._names.facts):
            if link.kind in _USES and "::" in link.target:
                by_line.setdefault(link.line, []).append(link)
        return by_line

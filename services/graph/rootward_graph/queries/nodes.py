"""A symbol in the form that a walk over thousands of them reads."""

from msgspec import Struct

from rootward.v1.common_pb2 import Symbol
from rootward_graph.queries.cases import is_case, is_set_up


class Node(Struct, gc=False):
    """Reading a message's field takes ten times as long as reading one of these."""

    id: str
    path: str
    name: str
    kind: int
    language: str
    start_line: int
    outer: str
    """The id of the definition or the file around it, if any."""
    is_test: bool
    is_case: bool
    is_set_up: bool
    role: str | None
    """The parser's mark on test code, such as `case` or `group`."""
    body: bytes

    @classmethod
    def of(cls, symbol: Symbol) -> "Node":
        is_test, own, parent = symbol.is_test, symbol.id, symbol.parent
        return cls(
            own,
            symbol.path,
            symbol.name,
            symbol.kind,
            symbol.language,
            symbol.start_line,
            parent if len(parent) < len(own) else "",
            is_test,
            is_test and is_case(symbol),
            is_test and is_set_up(symbol),
            symbol.attributes.get("test"),
            symbol.SerializeToString(),
        )

    def symbol(self) -> Symbol:
        return Symbol.FromString(self.body)

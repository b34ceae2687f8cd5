"""The places in a file that fit a `CallPattern`, and what made a call's receiver."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import Link, symbol_id
from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.expressions import read, read_call
from rootward_parser.frameworks.patterns import CallPattern, calls_of, search_of
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.sieve import sieve_of_calls
from rootward_parser.frameworks.sites import MAX_CHAIN, MAX_SITES, call_of
from rootward_parser.frameworks.values import Evaluator, Value
from rootward_parser.frameworks.workspace import File

_LOOK_BEHIND = 60


class Call(NamedTuple):
    pattern: CallPattern
    name: Node
    node: Node
    expression: Expression


def find_calls(file: File, role: str) -> list[Call]:
    """Of two patterns that fit one place, the first wins. The file is parsed only if any may."""
    patterns = [
        pattern
        for pattern in file.derived(_candidates)
        if pattern.role == role and any(_matches(pattern, file.content))
    ]
    calls: dict[tuple[int, int], Call] = {}
    for pattern in patterns:
        for match in _matches(pattern, file.source.data):
            if len(calls) < MAX_SITES and (call := _call(file, pattern, match)):
                calls.setdefault(call.node.byte_range, call)
    return [calls[place] for place in sorted(calls)]


def _candidates(file: File) -> list[CallPattern]:
    return [pattern for _, pattern in sieve_of_calls(file.language).candidates(file.content)]


def _matches(pattern: CallPattern, data: bytes) -> Iterator[re.Match[bytes]]:
    after = search_of(f"(?:{pattern.after})\\s*$")
    for match in search_of(pattern.at).finditer(data):
        start = match.start()
        if not pattern.after or after.search(data, max(start - _LOOK_BEHIND, 0), start):
            yield match


def _call(file: File, pattern: CallPattern, match: re.Match[bytes]) -> Call | None:
    source = file.source
    if pattern.on == "table":
        key = source.node_at(*match.span(1))
        table = next((n for n in list(syntax.ancestors(key))[:3] if n.type in syntax.TABLES), None)
        return table and Call(pattern, key, table, Expression("call", items=[read(source, table)]))
    name = source.name_at(*match.span(1))
    if name is None:
        return None
    if pattern.on == "variable":
        # Its value is the one that it has after the statement.
        statement = next((n for n in syntax.ancestors(name) if n.type in syntax.ASSIGNMENTS), name)
        value = Expression("name", match[1].decode(), span=(statement.end_byte, statement.end_byte))
        return Call(pattern, name, name, Expression("call", items=[value]))
    node = call_of(name)
    decorates = syntax.DECORATORS & {node.type, node.parent.type if node.parent else ""}
    if bool(decorates) != (pattern.on == "decorator") or not (decorates or syntax.is_call(node)):
        return None
    return Call(pattern, name, node, read_call(source, node))


def made_by(
    evaluator: Evaluator, receiver: Value, role: str
) -> Iterator[tuple[CallPattern, Value, re.Match[str]]]:
    """The calls and types behind a receiver that fit a pattern, as `a.b(c)` or `a.B`."""
    pending = [receiver]
    for value in pending:
        own = [value] if value.expression.form == "call" else []
        for held in [*own, *(each for each in evaluator.meanings(value) if each not in own)]:
            whole = held.expression
            spelling = whole.text if whole.form == "type" else ""
            if whole.form == "call":
                first = whole.items[0].text if whole.items else ""
                spelling = f"{whole.callee or f'.{whole.text}'}({first})"
            for pattern in calls_of(held.frame.file.language) if spelling else ():
                if pattern.role == role and (found := re.fullmatch(pattern.at, spelling)):
                    yield pattern, held, found
            # A builder's steps, and options such as `withDeadline`, return what they are given.
            is_step = role == "client" or whole.text.lower().startswith("with")
            if whole.form == "call" and whole.receiver and is_step and len(pending) < MAX_CHAIN:
                pending.append(held.of(whole.receiver))


def link_from(file: File, name: Node, target: str, confidence: pb.Confidence.ValueType) -> Link:
    scopes = file.source.scopes(name)
    source = symbol_id(file.path, scopes[0].id if scopes else "")
    return Link(pb.EDGE_KIND_CALLS, source, target, name.start_point.row + 1, confidence)

"""The places in a file where a pattern fits.

A regular expression finds the candidates and the syntax tree confirms them, because walking every
call of every file would cost as much as parsing it.
"""

from typing import NamedTuple

from tree_sitter import Node

from rootward_parser.facts import Definition
from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.expressions import read_call
from rootward_parser.frameworks.patterns import Pattern, search_of
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.sieve import sieve_of_patterns
from rootward_parser.frameworks.syntax import Source, ancestors, parts

MAX_SITES = 20_000
MAX_CHAIN = 40


class Site(NamedTuple):
    number: int
    pattern: Pattern
    line: int
    """Of the name, since a chain of calls may start lines earlier."""
    node: Node
    call: Expression
    scopes: list[Definition]
    """Innermost first. Those of a decorator do not include what it decorates."""
    decorated: Definition | None

    @property
    def scope(self) -> str:
        return self.scopes[0].id if self.scopes else ""


def find_sites(file: Source, language: str) -> list[Site]:
    """Inner calls come before outer ones, and otherwise they are in the order of the file."""
    sites: dict[tuple[int, str], Site] = {}
    for number, pattern in sieve_of_patterns(language).candidates(file.data):
        # Queries in tests are dropped on linking anyway, and there are very many.
        if pattern.role == "query" and file.is_mostly_tests:
            continue
        for match in search_of(pattern.at).finditer(file.data):
            name = file.name_at(*match.span(1))
            if name and len(sites) < MAX_SITES and (site := _site(file, number, pattern, name)):
                # One chain of calls is one query, however many of its calls fit.
                last = chain_from(site.node)[-1] if pattern.role == "query" else site.node
                sites.setdefault((last.end_byte, pattern.role), site)
    return [sites[key] for key in sorted(sites, key=lambda key: key[0])]


def _site(file: Source, number: int, pattern: Pattern, name: Node) -> Site | None:
    is_call = pattern.on != "class" and pattern.role not in ("parameter", "list")
    node = call_of(name) if is_call else name
    parent = node.parent
    decorates = node.type in syntax.DECORATORS or (parent and parent.type in syntax.DECORATORS)
    if is_call and (bool(decorates) != (pattern.on == "decorator")):
        return None
    if is_call and not decorates and not syntax.is_call(node):
        return None
    scopes, line = file.scopes(_subject(node)), name.start_point.row + 1
    if pattern.on == "call":
        return Site(number, pattern, line, node, read_call(file, node), scopes, None)
    if not scopes:
        return None
    return Site(number, pattern, line, node, read_call(file, node), scopes[1:], scopes[0])


def _subject(call: Node) -> Node:
    """Rust, and TypeScript in a class, put decorators beside the function, not inside it."""
    node = call.parent
    in_class = (
        node and node.type == "decorator" and node.parent and node.parent.type == "class_body"
    )
    if not (in_class or (node and node.type == "attribute_item")):
        return call
    while node and (node.type in syntax.DECORATORS or node.is_extra):
        node = node.next_named_sibling
    return node or call


def call_of(name: Node) -> Node:
    """The call that a name ends the callee of, or else the whole dotted name."""
    node = name
    for parent in ancestors(name):
        if syntax.is_call(parent) and parent.type != "annotation":
            return parent
        if parent.type == "annotation" and len(parts(parent)) > 1:
            return parent
        is_generic = parent.type in ("generic_name", "generic_type", "generic_function")
        is_member = parent.type in syntax.MEMBERS or parent.type == "await_expression"
        if not is_generic and not (is_member and parent.end_byte == node.end_byte):
            break
        node = parent
    return node


def chain_from(node: Node) -> list[Node]:
    """A call, and the calls on its result, as in `a().b().c()`."""
    chain = [node]
    for parent in ancestors(node):
        if parent.start_byte != node.start_byte or parent.type not in syntax.CALLS | syntax.MEMBERS:
            break
        chain += [parent] if parent.type in syntax.CALLS else []
    return chain


def calls_in_chain(file: Source, node: Node) -> list[Expression]:
    """Every call of the chain that a call is in, from the first to the last."""
    calls = [read_call(file, call, 2) for call in chain_from(node)]
    while calls[0].receiver and calls[0].receiver.form == "call" and len(calls) < MAX_CHAIN:
        calls.insert(0, read_call(file, file.node_at(*calls[0].receiver.span), 2))
    return calls

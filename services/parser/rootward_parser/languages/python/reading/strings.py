"""Strings that are computed: they show values, and may name methods."""

import re

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import LITERAL
from rootward_parser.languages.python.reading.code import Code, Reader
from rootward_parser.languages.python.reading.nodes import line_of

_FORMATTED = re.compile(rb"[rR]?[fFtT]").match
_TEMPLATE = re.compile(rb"""[fF]?["'](\w*)(%s|%\(\w+\)s|\{[^{}]*\})?(\w*)["']""").fullmatch


def pattern(code: Code, string: Node) -> int:
    """A string such as `f"visit_{kind}"`, which may be the name of a method."""
    match = _TEMPLATE(code.source, string.start_byte, string.end_byte)
    if match is None or not (match[1] or match[3]):
        return code.add(ops.PATTERN, ())
    return code.add(ops.PATTERN, (), f"{match[1].decode()}*{match[3].decode()}")


def string(code: Code, node: Node, read: Reader) -> int:
    if not _FORMATTED(code.source, node.start_byte):
        return LITERAL
    for part in node.named_children:
        if part.type == "interpolation":
            shown = read(code, part.child_by_field_name("expression"))
            conversion = part.child_by_field_name("type_conversion")
            read(code, part.child_by_field_name("format_specifier"))
            if shown >= 0:
                method = "repr" if conversion and code.text(conversion) != "!s" else "str"
                code.operator(method, (shown,), line_of(part))
    return pattern(code, node)


def percent_formatted(code: Code, template: Node, arguments: int) -> int:
    method = "repr" if "%r" in code.text(template) else "str"
    is_tuple = code.kind_of(arguments) == ops.TUPLE
    for shown in code.ops[arguments].inputs if is_tuple else (arguments,):
        if shown >= 0:
            code.operator(method, (shown,), line_of(template))
    return pattern(code, template)

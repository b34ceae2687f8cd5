"""Reads annotations from their text, so that quoted and unquoted ones take one path."""

import re

from tree_sitter import Node

from rootward_parser.languages.python import ops
from rootward_parser.languages.python.ops import LITERAL, UNKNOWN
from rootward_parser.languages.python.reading.code import Code

_TOKEN = re.compile(r"#[^\n]*|[^\W\d][\w.]*|\.\.\.|[][(),|]")
_LONGEST = 2000


class _Subscript:
    """An open bracket, with the arguments read so far."""

    def __init__(self, owner: int | None, name: str) -> None:
        self.owner = owner
        self.name = name
        self.arguments: list[int] = []
        self.alternatives: list[int] = []

    def end_argument(self, code: Code) -> None:
        if self.alternatives:
            self.arguments.append(code.join(self.alternatives))
        self.alternatives = []

    @property
    def holds_values(self) -> bool:
        return self.name == "Literal" or (self.name == "Annotated" and bool(self.arguments))


def hint(code: Code, node: Node | None) -> int:
    if node is None:
        return UNKNOWN
    line = node.start_point[0] + 1
    stack = [_Subscript(None, "")]
    name = ""
    skipped = 0
    for token in _TOKEN.findall(code.text(node)[:_LONGEST]):
        top = stack[-1]
        if token in "[(" and (skipped or top.holds_values or (token == "(" and name)):
            skipped += 1
        elif skipped:
            skipped -= token in ")]"
        elif token == "[":
            stack.append(_Subscript(top.alternatives.pop() if name else None, name))
        elif token == "]" and len(stack) > 1:
            stack.pop().end_argument(code)
            stack[-1].alternatives.append(
                UNKNOWN
                if top.owner is None
                else code.add(ops.ITEM, (top.owner, *top.arguments), "", line)
            )
        elif token == ",":
            top.end_argument(code)
        elif token in ("...", "None"):
            top.alternatives.append(LITERAL if token == "..." else UNKNOWN)
        elif token[0] not in "#()|]" and not top.holds_values:
            first, *rest = token.split(".")
            index = code.load(first, node)
            for part in rest:
                index = code.attribute(index, part, line)
            top.alternatives.append(index)
            name = token.rpartition(".")[2]
            continue
        name = ""
    return code.join(stack[0].alternatives)

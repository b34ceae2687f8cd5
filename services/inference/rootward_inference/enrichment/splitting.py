"""Cutting code that is too long for one call where a statement begins."""

from collections.abc import Sequence
from typing import Any, cast

from rootward_inference.chat.usage import tokens_in
from rootward_inference.enrichment.source import Line

_NO_BOUNDARY = 1 << 30


def split(lines: Sequence[Line], tokens: int, text: str, language: str) -> list[str]:
    """Parts of at most about `tokens` each. `text` is the whole file, to be parsed."""
    weights = [tokens_in(line.text) for line in lines]
    if sum(weights) <= tokens:
        return [_joined(lines)]
    depths = _depths(text, language, lines[0].number, lines[-1].number)
    parts, start = [], 0
    while start < len(lines):
        end, taken = start + 1, weights[start]
        while end < len(lines) and taken + weights[end] <= tokens:
            end, taken = end + 1, taken + weights[end]
        if end < len(lines):
            # The outermost boundary that leaves the part at least half full; of equals, the last.
            choices = range(end, (start + end) // 2, -1)
            end = min(choices, key=lambda at: depths.get(lines[at].number, _NO_BOUNDARY))
        parts.append(_joined(lines[start:end]))
        start = end
    return parts


def _joined(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _depths(text: str, language: str, first: int, last: int) -> dict[int, int]:
    """By line, how deeply nested the outermost piece of syntax is that begins that line."""
    from tree_sitter_language_pack import get_parser

    try:
        parser = get_parser(cast(Any, language))
    except LookupError:
        return {}
    depths: dict[int, int] = {}
    pending = [(parser.parse(text.encode()).root_node, 0)]
    while pending:
        node, depth = pending.pop()
        ended = node.start_point.row
        for child in node.named_children:
            start, end = child.start_point.row, child.end_point.row
            if start > ended:
                depths.setdefault(start + 1, depth)
            if start < end and start < last and end + 1 >= first:
                pending.append((child, depth + 1))
            ended = end
    return depths

"""A symbol's code as a model should see it: its own lines, and what they refer to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rootward.enums import word
from rootward.v1.common_pb2 import Symbol, SymbolKind
from rootward_inference.digests import digest_of

FUNCTIONS = (SymbolKind.SYMBOL_KIND_FUNCTION, SymbolKind.SYMBOL_KIND_METHOD)
TYPES = (SymbolKind.SYMBOL_KIND_CLASS, SymbolKind.SYMBOL_KIND_INTERFACE)

_LONGEST_LINE = 400
_LONGEST_REFERENCE = 200
_MOST_REFERENCES = 10
_NAME = re.compile(r"[^\W\d]\w*")
_IMPORT = re.compile(
    r"(?:import|use|using|require\w*)\b|from\s+\S+\s+import\b|(?:const|let|var)\b.*=\s*require\("
)
_NOT_BOUND = re.compile(r"\bfrom\s+\S+|\b(?:import|use|using|as|const|let|var|type|static)\b")


class Line(NamedTuple):
    number: int
    text: str


def is_definition(symbol: Symbol) -> bool:
    """Whether it has code worth describing and embedding by default."""
    if symbol.kind == SymbolKind.SYMBOL_KIND_FILE:
        return bool(symbol.language)
    return symbol.kind in FUNCTIONS or symbol.kind in TYPES


def signature_of(symbol: Symbol) -> str:
    return " ".join((symbol.signature or symbol.name)[:1000].split())[:_LONGEST_REFERENCE]


class SourceFile:
    def __init__(self, text: str, symbols: Sequence[Symbol]) -> None:
        self.text = text
        self._lines = text.replace("\r\n", "\n").split("\n")
        self._symbols = {symbol.id: symbol for symbol in symbols}
        self._members: dict[str, dict[int, Symbol]] = defaultdict(dict)
        for symbol in symbols:
            if symbol.kind in FUNCTIONS or symbol.kind in TYPES:
                self._members[symbol.parent].setdefault(symbol.start_line, symbol)

    def own_lines(self, symbol: Symbol) -> list[Line]:
        """Of a file's or a class's members only the signatures: each is described by itself."""
        members = {} if symbol.kind in FUNCTIONS else self._members[symbol.id]
        number, last = max(symbol.start_line, 1), min(symbol.end_line, len(self._lines))
        if number == last and len(self._lines[number - 1]) > _LONGEST_LINE:
            shared = self._lines[number - 1].encode()[symbol.start_column :]
            length = symbol.end_column - symbol.start_column
            return [Line(number, shared[: min(length, 4000)].decode(errors="ignore"))]
        margin, own = _indent(self._lines[number - 1]) if number <= last else "", []
        while number <= last:
            text, member = self._lines[number - 1].removeprefix(margin), members.get(number)
            if member and (number > symbol.start_line or symbol.kind not in TYPES):
                own.append(Line(number, f"{_indent(text)}{signature_of(member)} ..."))
                number = max(number, member.end_line)
            elif text.strip():
                own.append(Line(number, text[:_LONGEST_LINE].rstrip()))
            number += 1
        return own

    def content_key(self, symbol: Symbol, lines: Sequence[Line]) -> str:
        """The same wherever the code moves: it holds no path and no line number."""
        owner = self._owner(symbol)
        texts = (line.text for line in lines)
        return digest_of(symbol.language, str(symbol.kind), owner.name if owner else "", *texts)

    def context(self, symbol: Symbol, lines: Sequence[Line], callees: Iterable[Symbol]) -> str:
        """What makes the lines self-contained: their class, their imports, what they call."""
        kind = word(SymbolKind, symbol.kind)
        found = [f"{symbol.language} {kind} {symbol.id[-_LONGEST_LINE:]}".strip()]
        if owner := self._owner(symbol):
            found.append(f"Within: {signature_of(owner)}")
        if symbol.kind != SymbolKind.SYMBOL_KIND_FILE:
            names = {name for line in lines for name in _NAME.findall(line.text)}
            used = [f"Imports: {text}" for text, bound in self._imports if bound & names]
            found += used[:_MOST_REFERENCES]
        called = dict.fromkeys(signature_of(each) for each in callees if each.signature)
        found += [f"Calls: {signature}" for signature in called][:_MOST_REFERENCES]
        return "\n".join(found)

    def _owner(self, symbol: Symbol) -> Symbol | None:
        parent = self._symbols.get(symbol.parent)
        return parent if parent and parent.kind in (*FUNCTIONS, *TYPES) else None

    @cached_property
    def _imports(self) -> list[tuple[str, set[str]]]:
        """Each import statement, with the names that it may bind."""
        statements: list[str] = []
        for index, line in enumerate(self._lines):
            if len(line) > _LONGEST_LINE or not _IMPORT.match(line):
                continue
            spanned = [line]
            if line.count("(") + line.count("{") > line.count(")") + line.count("}"):
                for following in self._lines[index + 1 : index + 200]:
                    spanned.append(following[:_LONGEST_LINE].strip())
                    if ")" in following or "}" in following:
                        break
            if line.rstrip() == "import (":
                statements += [f"import {package}" for package in spanned[1:-1] if package]
            else:
                statements.append(" ".join(spanned))
        return [
            (text[:_LONGEST_REFERENCE], set(_NAME.findall(_NOT_BOUND.sub(" ", text))))
            for text in statements
        ]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]

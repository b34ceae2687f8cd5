"""Dividing a file's text among its symbols, as the documents that a store holds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import Literal, NamedTuple

from rootward.v1.common_pb2 import Symbol, SymbolKind, Unit
from rootward_vector.text.terms import searchable_name

Field = Literal["name", "place", "summary", "body"]
FIELDS: tuple[Field, ...] = ("name", "place", "summary", "body")

FUNCTIONS = (SymbolKind.SYMBOL_KIND_FUNCTION, SymbolKind.SYMBOL_KIND_METHOD)
TYPES = (SymbolKind.SYMBOL_KIND_CLASS, SymbolKind.SYMBOL_KIND_INTERFACE)
FILE = SymbolKind.SYMBOL_KIND_FILE
_CONTAINERS = frozenset(FUNCTIONS + TYPES)

# The most bytes whose words are indexed.
_FILE_BYTES = 1 << 20
_DEFINITION_BYTES = 64 << 10
_OTHER_BYTES = 1 << 10
_GENERATED_BYTES = 300
_GENERATED = (".po", ".pot", ".lock", "-lock.json", "-lock.yaml", ".sum", ".svg", ".map")
_LONG_LINE = 400
_PERIPHERAL = (
    r"(?:^|/)(?:examples?|docs?|demos?|samples?|bench(?:mark)?s?|tutorials?|galler(?:y|ies)|scripts"
    r"|_?vendor(?:ed)?|third_?party|extern(?:als?)?)/"
)


class Corpus(StrEnum):
    """A set of documents with its own term statistics. A symbol is in exactly one."""

    DEFINITIONS = "definitions"
    """Whatever source files define."""
    FILES = "files"
    """Source files, whole."""
    TESTS = "tests"
    """Files of tests, and whatever they define."""
    TEXTS = "texts"
    """Files in no parsed language, packages and dependencies."""


class Document(NamedTuple):
    """A symbol as it is searched."""

    id: str
    path: str
    kind: int
    language: str
    corpus: Corpus
    name: bytes
    place: bytes
    """Its path, and the names of the definitions around it."""
    summary: bytes
    """Its docstring."""
    body: bytes


# Looking up an enumeration's member is slow.
_TESTS, _DEFINITIONS = Corpus.TESTS, Corpus.DEFINITIONS


def is_peripheral(symbol: Symbol) -> bool:
    """Whether it lies in examples, tooling, or code that the project did not write."""
    return bool(re.search(_PERIPHERAL, symbol.path)) or "generated" in symbol.attributes


def documents_of(unit: Unit) -> Iterator[Document]:
    """One document for each symbol. A definition's words are its own, without its members'."""
    path, data, symbols = unit.path, unit.text.encode(), list(unit.symbols)
    lines = data.split(b"\n") if any(s.language or s.kind != FILE for s in symbols) else []
    stem = path.rpartition(".")[0] or path
    places: dict[str, bytes] = {}
    members: dict[str, list[tuple[int, int]]] = defaultdict(list)
    outlines = [(s.kind, s.parent, s.start_line, s.end_line) for s in symbols]
    for kind, parent, start, end in outlines:
        if parent not in places:
            places[parent] = f"{stem} {parent.partition('::')[2][-_LONG_LINE:]}".encode()
        if kind in _CONTAINERS:
            members[parent].append((start, end))

    for symbol, (kind, parent, start, end) in zip(symbols, outlines, strict=True):
        symbol_id, language, name = symbol.id, symbol.language, symbol.name
        if kind == FILE:
            name, limit = stem.rpartition("/")[2], _FILE_BYTES
            corpus = _TESTS if symbol.is_test else Corpus.FILES if language else Corpus.TEXTS
        else:
            limit = _DEFINITION_BYTES if kind in _CONTAINERS else _OTHER_BYTES
            corpus = _TESTS if symbol.is_test else _DEFINITIONS if start else Corpus.TEXTS
        if kind == FILE and not (corpus is _TESTS and language):
            body = data[: _GENERATED_BYTES if path.endswith(_GENERATED) else limit]
        else:
            body = _own_text(symbol, start, end, lines, members.get(symbol_id))[:limit]
            body = body or (b"" if kind == FILE else symbol.signature.encode())
        texts = searchable_name(name), places[parent], symbol.docstring.encode(), body
        yield Document(symbol_id, path, kind, language, corpus, *texts)


def _own_text(
    symbol: Symbol, start: int, end: int, lines: list[bytes], members: list[tuple[int, int]] | None
) -> bytes:
    if not 0 < start <= len(lines):
        return b""
    if start == end and len(lines[start - 1]) > _LONG_LINE:
        return lines[start - 1][symbol.start_column : symbol.end_column]
    own: list[bytes] = []
    for first, last in sorted(members) if members else ():
        own += lines[start - 1 : min(first - 1, end)]
        start = max(start, last + 1)
    return b"\n".join(own + lines[start - 1 : end])

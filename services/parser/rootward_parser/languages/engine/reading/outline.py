"""Turns a file's entries into the graph's symbols: ids, extents, signatures and doc comments."""

import re

from tree_sitter import Node

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import Definition
from rootward_parser.languages.engine.reading.captures import Capture, Captures
from rootward_parser.languages.engine.reading.entries import Entry
from rootward_parser.languages.engine.reading.hooks import ReadingHooks, bare_type
from rootward_parser.languages.engine.records import CLASSES

_SIGNATURE_LIMIT = 300
_VALUE_LIMIT = 120
_SPACES = frozenset(b" \t\r\n")
_OWNERS = CLASSES | {"extension"}
_DOCSTRING_LIMIT = 4000
_OPENING_MARKS = re.compile(r"\n[ \t]*(?:/\*[*!]*|//[/!]?|#+|\*(?!/)) ?")
_XML_SECTIONS = re.compile(r"</?(?:summary|remarks)>")
_LICENCE = re.compile(r"copyright|licen[cs]e|frozen_string_literal|go:build|\A!", re.IGNORECASE)


def _is_in_variable(entry: Entry | None) -> bool:
    while entry is not None and entry.kind != "variable":
        entry = entry.parent
    return entry is not None


def _is_in_test(entry: Entry | None) -> bool:
    while entry is not None and "test" not in entry.marks:
        entry = entry.parent
    return entry is not None


class Outline:
    def __init__(self, language: ReadingHooks, captures: Captures, overloads: bool) -> None:
        self._language = language
        self._captures = captures
        self._overloads = overloads
        # A language may have blanked what its grammar can't parse, such as `API` before a function.
        self._parsed = b" " * captures.root.start_byte + (captures.root.text or b"")
        self._comments = {
            self._skip_back(node.end_byte): node for node in captures.noted("note.comment")
        }
        attributes = captures.noted("note.attribute")
        self._attributes_by_end = {node.end_byte: node for node in attributes}
        self._attributes_by_start = {node.start_byte: node for node in attributes}
        self._wrappers = captures.wrappers
        self._test_marks = re.compile(language.test_marks) if language.test_marks else None
        self._id_counts: dict[str, int] = {}
        self._attached: set[int] = set()

    def definitions(self, entries: list[Entry]) -> list[Definition]:
        """Also gives each entry its `symbol` and `docstring`."""
        for module in (entry for entry in entries if entry.kind == "module"):
            self._mark_test(module, self._with_attributes(module.capture.node))
        visible = [entry for entry in entries if self._is_symbol(entry)]
        # Where a field and a method share a name, the method gets the id without a number.
        ordered = sorted(visible, key=_is_in_variable)
        defined = {entry: self._define(entry) for entry in ordered}
        definitions = [defined[entry] for entry in visible]
        groups = {o for e in visible if "test" in e.marks for o in e.outward() if o is not e}
        for entry in visible:
            if "test" in entry.marks and entry.kind == "function":
                defined[entry].attributes["test"] = "group" if entry in groups else "case"
        # An extension may come before its class, or have it in another file.
        known = {definition.id for definition in definitions}
        for definition in definitions:
            if definition.parent not in known:
                definition.parent = ""
        return definitions

    def file_docstring(self) -> str:
        """The first comment at the top that is neither a licence nor a definition's own."""
        source, blocks = self._captures.source, list[list[Node]]()
        position = len(b"<?php") if source.startswith(b"<?php") else 0
        for end, comment in sorted(self._comments.items()):
            gap = source[position : comment.start_byte]
            if gap.strip() or comment.id in self._attached:
                break
            if not blocks or gap.count(b"\n") > 1 or source[position - 2 : position] == b"*/":
                blocks.append([])
            blocks[-1].append(comment)
            position = end
        return next((text for text in map(self._prose, blocks) if not _LICENCE.search(text)), "")

    def _is_symbol(self, entry: Entry) -> bool:
        if not entry.name or entry.name == "_" or entry.marks & {"hidden", "prototype"}:
            return False
        if entry.kind == "variable" and entry.parent and entry.parent.kind == "object":
            return entry.parent.parent is not None and entry.parent.parent.kind == "alias"
        return entry.kind in ("class", "interface", "function", "variable", "alias")

    def _define(self, entry: Entry) -> Definition:
        capture = entry.capture
        extent = capture.captured("extent") or capture.node
        while extent.id in self._wrappers:
            extent = self._wrappers[extent.id]
        first = self._with_attributes(extent)
        entry.docstring = self._docstring(first)
        if not entry.docstring and first is not extent:
            entry.docstring = self._docstring(extent)
        prefix, parent = self._enclosing(entry)
        name = entry.name
        if self._overloads and entry.kind == "function" and not {"test", "unbound"} <= entry.marks:
            name += f"({','.join(map(self._parameter_type, entry.parameters))})"
        entry.symbol = ".".join(filter(None, (prefix, *entry.qualifiers, name)))
        count = self._id_counts[entry.symbol] = self._id_counts.get(entry.symbol, 0) + 1
        if count > 1:
            entry.symbol += f"#{count}"
        self._mark_test(entry, first)
        last = capture.captured("last") or extent
        (start_row, start_column), (end_row, end_column) = first.start_point, last.end_point
        return Definition(
            entry.symbol,
            entry.name,
            self._kind(entry),
            parent,
            start_row + 1,
            end_row + 1 - (end_column == 0),
            start_column,
            end_column or self._line_length(last.end_byte - 1),
            self._signature(entry, extent),
            entry.docstring,
            _is_in_test(entry),
        )

    def _mark_test(self, entry: Entry, first: Node) -> None:
        if self._test_marks is not None:
            end = (entry.capture.part("name") or entry.capture.node).end_byte
            if self._test_marks.search(self._captures.excerpt(first.start_byte, end, 2000)):
                entry.marks.add("test")

    def _with_attributes(self, node: Node) -> Node:
        """The first of the attributes before a node, or the node."""
        while self._attributes_by_end and (before := self._attribute_before(node)):
            node = before
        return node

    def _attribute_before(self, node: Node) -> Node | None:
        """Comments may lie between an attribute and what it is for."""
        position = self._skip_back(node.start_byte)
        while comment := self._comments.get(position):
            position = self._skip_back(comment.start_byte)
        return self._attributes_by_end.get(position)

    def _line_length(self, end: int) -> int:
        return end - self._captures.source.rfind(b"\n", 0, end) - 1

    def _enclosing(self, entry: Entry) -> tuple[str, str]:
        """What precedes an entry's name in its id, and its parent's id."""
        names: list[str] = []
        outer = entry.parent
        while outer is not None and not outer.symbol:
            if outer.kind in ("extension", "module") and outer.name:
                names[:0] = [*outer.qualifiers, outer.name]
            outer = outer.parent
        parent = outer.symbol if outer else ""
        prefix = ".".join(filter(None, (parent, *names))) if names else parent
        return prefix, prefix if entry.parent and entry.parent.kind == "extension" else parent

    def _kind(self, entry: Entry) -> int:
        if entry.kind == "function":
            inside = entry.parent and entry.parent.kind in _OWNERS
            return pb.SYMBOL_KIND_METHOD if inside else pb.SYMBOL_KIND_FUNCTION
        if entry.kind == "variable" or "variant" in entry.marks:
            return pb.SYMBOL_KIND_VARIABLE
        if entry.kind == "interface" or "structural" in entry.marks:
            return pb.SYMBOL_KIND_INTERFACE
        return pb.SYMBOL_KIND_CLASS

    def _parameter_type(self, parameter: Capture) -> str:
        return bare_type(self._language.parameter_type(parameter, self._captures))

    def _signature(self, entry: Entry, extent: Node) -> str:
        source, start = self._captures.source, extent.start_byte
        while attribute := self._attributes_by_start.get(start):
            start = attribute.end_byte
            while source[start : start + 1].isspace():
                start += 1
        body = entry.capture.part("body")
        end = body.start_byte if body and body.start_byte > start else extent.end_byte
        if body is None and entry.kind in CLASSES:
            end = min(end, (source.find(b"{", start, end) + 1) or end)
        limit = _VALUE_LIMIT if entry.kind == "variable" else _SIGNATURE_LIMIT
        while comment := self._comments.get(self._skip_back(end)):
            end = comment.start_byte
        return self._captures.excerpt(start, end, limit).rstrip(" ;{=")

    def _docstring(self, first: Node) -> str:
        """The comments that end on the line before, unless they trail other code."""
        source, start = self._captures.source, first.start_byte
        comments: list[Node] = []
        while comment := self._comments.get(end := self._skip_back(start)):
            before = self._skip_back(comment.start_byte)
            trails = before > 0 and b"\n" not in source[before : comment.start_byte]
            # Only a comment that is marked as documentation may stand a blank line away.
            is_marked = source.startswith(b"/**", comment.start_byte) and before > 0
            if trails or source.count(b"\n", end, start) > 1 + (is_marked and not comments):
                break
            comments.insert(0, comment)
            start = comment.start_byte
            if source.startswith(b"/*", start):
                break
        if not comments:
            return ""
        self._attached.update(comment.id for comment in comments)
        return self._prose(comments)

    def _prose(self, comments: list[Node]) -> str:
        pieces = [""]
        for comment in comments:
            piece = self._captures.text(comment).rstrip()
            pieces.append(piece[:-1].rstrip("*").rstrip() if piece.endswith("*/") else piece)
        text = "\n".join(pieces)[: _DOCSTRING_LIMIT * 2].replace("\r", "")
        text = _OPENING_MARKS.sub("\n", text)
        return _XML_SECTIONS.sub("", text).strip()[:_DOCSTRING_LIMIT]

    def _skip_back(self, position: int) -> int:
        while position and self._parsed[position - 1] in _SPACES:
            position -= 1
        return position

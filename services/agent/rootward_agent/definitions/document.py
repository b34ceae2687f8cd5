"""YAML as plain values, each of which remembers where it was written."""

import math
import re
from typing import Any

import yaml

from rootward.errors import did_you_mean
from rootward.v1.definition_pb2 import Mistake

DEEPEST = 24
MOST_VALUES = 5000
MOST_CHARACTERS = 256 << 10
"""Like the two limits before it, with every alias written out."""
_MOST_MISTAKES = 50
_CORE = "tag:yaml.org,2002:"
_WHOLE = re.compile(r"[-+]?\d[\d_]{0,19}")

Place = tuple[str | int, ...]
"""The keys and positions that lead to a value."""


class _Refusal(yaml.MarkedYAMLError):
    """Valid YAML that is more than a definition may be."""

    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark)


def _too_deep(mark: Any) -> _Refusal:
    return _Refusal(f"Values are nested more than {DEEPEST} deep; flatten them.", mark)


class _Loader(yaml.SafeLoader):
    depth = 0
    values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        self.values += 1
        if self.depth > DEEPEST:
            raise _too_deep(self.get_mark())
        if self.values > 2 * MOST_VALUES:
            raise _Refusal(f"There are over {MOST_VALUES:,} values; remove some.", self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class Document:
    """Collects the mistakes that readers find in it."""

    def __init__(self, text: str) -> None:
        self.value: Any = None
        self._found: dict[tuple[int, int, str], None] = {}
        self._marks: dict[Place, tuple[int, int]] = {(): (1, 1)}
        self._blocks: dict[Place, int] = {}
        self._values = self._characters = 0
        try:
            self.value = self._read(text)
        except _Refusal as error:
            self._note(error.problem_mark, str(error.problem))
        except yaml.MarkedYAMLError as error:
            self._note(*_explain(error, text))
        except yaml.reader.ReaderError as error:
            message = "There is a control character here; remove it."
            self._found[text.count("\n", 0, error.position) + 1, 1, message] = None
        except (ValueError, OverflowError):
            self.report((), "An escape or a directive has a number out of range; correct it.")

    @property
    def mistakes(self) -> list[Mistake]:
        return [
            Mistake(line=line, column=column, message=text.encode(errors="replace").decode())
            for line, column, text in sorted(self._found)[:_MOST_MISTAKES]
        ]

    def report(self, place: Place, message: str, line_within: int = 0) -> None:
        """`line_within` counts from 1 in a text, and is exact where that was written with `|`."""
        while place not in self._marks:
            place = place[:-1]
        line, column = self._marks[place]
        if line_within and place in self._blocks:
            line, column = self._blocks[place] + line_within, 1
        self._found[line, column, message] = None

    def unknown(self, place: Place, what: str, name: str, known: list[str], line: int = 0) -> None:
        near = did_you_mean(name[:80], known)
        choice = f"use one of {', '.join(known[:40])}" if known else "remove it"
        message = f"There is no {what} `{name[:80]}`{near}; {'correct it' if near else choice}."
        self.report(place, message, line)

    def _note(self, mark: Any, message: str) -> None:
        self._found[mark.line + 1, mark.column + 1, message] = None

    def _read(self, text: str) -> Any:
        nodes = (n for n in yaml.compose_all(text, _Loader) if n.value != "")
        first, second = next(nodes, None), next(nodes, None)
        if second:
            raise _Refusal("A second document begins here; give it a file.", second.start_mark)
        return self._plain(first, ()) if first else None

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        mark = node.start_mark
        self._marks.setdefault(place, (mark.line + 1, mark.column + 1))
        self._spend(node, len(place))
        if not node.tag.startswith(_CORE) or "/" in node.tag:
            raise _Refusal("Tags such as `!name` mean nothing here; quote or remove it.", mark)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            if node.style == "|":
                self._blocks[place] = mark.line + 1
            return _scalar(node)
        fields = {}
        for name, (key, value) in self._entries(node, len(place)).items():
            self._marks[*place, name] = key.start_mark.line + 1, key.start_mark.column + 1
            fields[name] = self._plain(value, (*place, name))
        return fields

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own entries, over those that `<<` merges in."""
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        if not isinstance(node, yaml.MappingNode):
            raise _Refusal("Only a mapping can be merged with `<<`; correct it.", node.start_mark)
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                message = "A key must be a name; if this is a template, put it in quotes."
                raise _Refusal(message, key.start_mark)
            self._spend(key, depth, counted=False)
            if key.tag == f"{_CORE}merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._spend(source, depth + 1)
                    merged = self._entries(source, depth + 1) | merged
            elif key.value in own:
                self._note(key.start_mark, f"`{key.value[:80]}` is given twice; remove one.")
            else:
                own[_whole_characters(key)] = key, value
        return merged | own

    def _spend(self, node: yaml.Node, depth: int, *, counted: bool = True) -> None:
        self._values += counted
        self._characters += len(node.value) + 1
        if depth > DEEPEST:
            raise _too_deep(node.start_mark)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS:
            message = (
                f"With its aliases written out, this is over {MOST_VALUES:,} values or "
                f"{MOST_CHARACTERS:,} characters; shorten it."
            )
            raise _Refusal(message, node.start_mark)


def _scalar(node: yaml.ScalarNode) -> Any:
    """As YAML 1.2 reads it: `no`, `on`, `1:30` and dates stay text."""
    text, kind = _whole_characters(node), node.tag.removeprefix(_CORE)
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "int" and _WHOLE.fullmatch(text):
        return int(text.replace("_", ""))
    if kind == "float":
        try:
            return number if math.isfinite(number := float(text)) else text
        except ValueError:
            return text
    return text


def _whole_characters(node: yaml.ScalarNode) -> str:
    """JSON, which is YAML too, writes an emoji as two escapes."""
    text: str = node.value
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _explain(error: yaml.MarkedYAMLError, text: str) -> tuple[Any, str]:
    problem, mark = str(error.problem)[:200], error.problem_mark or error.context_mark
    line = text.split("\n")[mark.line : mark.line + 1] if mark else []
    remedy = "check the indentation and the quotes"
    if "'\\t'" in problem:
        return mark, "YAML is indented with spaces; replace this tab."
    if line and re.search(r":\s+\{[{%]", line[0]):
        remedy = "put a template that begins with `{` in quotes"
    elif "mapping values are not allowed" in problem:
        remedy = "quote text that holds `: `, and check the indentation"
    elif "end of stream" in problem or "could not find" in problem:
        mark = error.context_mark or mark
    return mark, f"This is not valid YAML ({problem}); {remedy}."

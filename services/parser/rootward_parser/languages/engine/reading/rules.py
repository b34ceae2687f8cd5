"""A language's query, with what each of its patterns says worked out once.

A capture with a dot, such as `@define.function`, gives a node a role. The plain captures of the
same pattern, such as `@name`, are its parts. docs/internals.md lists them all.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple, cast

from tree_sitter import Query
from tree_sitter_language_pack import get_language

NAMES = frozenset({"expr.name", "type.name"})
CALLS = frozenset({"expr.call", "expr.new"})
USES = NAMES | {
    f"{family}.{role}" for family in ("expr", "type") for role in ("member", "path", "module")
}
"""With `CALLS`, the roles of what may become an edge."""
_SOUGHT = USES | CALLS | {"expr.unparsed"}
_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|;.*')
_BY_KIND = re.compile(r"(\(\w+\)|\[(?:\s*\(\w+\))+\s*\])\s*@[\w.]+")


class Rule(NamedTuple):
    """What a match of one pattern says."""

    roles: tuple[tuple[str, str], ...]
    """Each with its family."""
    marks: frozenset[str]
    size: int
    """How many names it captures. A match with fewer has left out an optional part."""


def rule_for(names: Iterable[str]) -> Rule:
    distinct = dict.fromkeys(names)
    dotted = [(intern(name), *name.split(".", 1)) for name in distinct if "." in name]
    roles = tuple((name, intern(family)) for name, family, _ in dotted if family != "mark")
    marks = frozenset(mark for _, family, mark in dotted if family == "mark")
    return Rule(roles, marks, len(distinct))


class Rules:
    """Most nodes have a role by their kind alone, as in `(number) @expr.float`.

    Matching those would be half of the work. So they are looked up when something leads to them,
    and only names, each of which may become an edge, are searched for.
    """

    def __init__(self, grammar: str, text: str) -> None:
        self._language = get_language(cast(Any, grammar))
        self.query = query = Query(self._language, text)
        self.patterns: list[Rule] = []
        self.bare_names: dict[int, str] = {}
        """By the pattern's number, the role of a name that its kind makes one."""
        self.term_kinds: dict[int, tuple[str, int]] = {}
        """By a kind's id, its role and the number of the first pattern that gives it one."""
        self.unpack_kinds: dict[int, tuple[str, int]] = {}
        data = text.encode()
        for number in range(query.pattern_count):
            source = data[query.start_byte_for_pattern(number) : query.end_byte_for_pattern(number)]
            plain = _STRING_OR_COMMENT.sub(lambda m: '""' * (m[0][0] == '"'), source.decode())
            self.patterns.append(rule := rule_for(re.findall(r"@([\w.]+)", plain)))
            if rule.roles and (found := _BY_KIND.fullmatch(plain.strip())):
                self._by_kind(number, *rule.roles[0], re.findall(r"\w+", found[1]))

    def _by_kind(self, number: int, role: str, family: str, names: list[str]) -> None:
        if family not in ("expr", "type", "unpack") or (role in _SOUGHT and role not in NAMES):
            return
        kinds = [self._language.id_for_node_kind(name, True) or 0 for name in names]
        if "_" in names or not all(map(self._language.node_kind_is_visible, kinds)):
            return  # A wildcard or a supertype stands for other kinds.
        table = self.unpack_kinds if family == "unpack" else self.term_kinds
        for kind in kinds:
            table.setdefault(kind, (role, number))
        if role in NAMES:
            self.bare_names[number] = role
        else:
            self.query.disable_pattern(number)


@cache
def rules_of(grammar: str, folder: Path, names: tuple[str, ...]) -> Rules:
    files = (folder / f"{name}.scm" for name in names)
    return Rules(grammar, "\n".join(file.read_text(encoding="utf-8") for file in files))

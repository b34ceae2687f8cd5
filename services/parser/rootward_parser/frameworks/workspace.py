"""The repository as frameworks read it while linking: any file's names and syntax, on demand.

Nothing is stored ahead for this, so a repository without services pays nothing for it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar, TypeVarTuple, cast

from tree_sitter import Tree

from rootward.lru import LruCache
from rootward_parser.facts import EXTERNAL, Definition, FileFacts
from rootward_parser.frameworks.declarations import Declarations
from rootward_parser.frameworks.syntax import Source
from rootward_parser.languages import language_for
from rootward_parser.languages.protocols import Linker, Project

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
_FILES_KEPT = 32
"""A syntax tree takes some thirty times the room of its source."""


class Parsed(NamedTuple):
    tree: Tree
    source: bytes
    facts: FileFacts


class HasFacts(Protocol):
    suffix: str
    facts: FileFacts


@dataclass(frozen=True)
class Workspace:
    project: Project
    linker: Callable[[str], Linker]
    """By suffix."""
    extracted: Callable[[str], HasFacts | None]
    """By path."""
    parse: Callable[[str, bytes, FileFacts], Parsed]
    """From a suffix, a file's content and its facts."""
    _recent: LruCache[str, File] = field(default_factory=lambda: LruCache(_FILES_KEPT))

    def file(self, path: str, near: File) -> File | None:
        """Another file than the one that is being linked."""
        if path == near.path:
            return near
        if not self.project.remember(("file", path), self._is_parsed, path):
            return None
        return self._recent.get(path) or self._open(path)

    def _is_parsed(self, path: str) -> bool:
        return self.project.read(path) is not None and self._open(path) is not None

    def _open(self, path: str) -> File | None:
        if (found := self.extracted(path)) is None:
            return None
        return self._recent.put(path, File(self, path, found.suffix, found.facts))


class File:
    def __init__(self, workspace: Workspace, path: str, suffix: str, facts: FileFacts) -> None:
        self.workspace = workspace
        self.project = workspace.project
        self.path = path
        self.suffix = suffix
        self.facts = facts
        self.language = language_for(suffix).name
        self._derived: dict[Hashable, Any] = {}

    def derived(self, compute: Callable[[File, *Ts], T], *arguments: *Ts) -> T:
        """Computed once. It may read this file alone: what it reads of others is not recorded."""
        key = compute, arguments
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        return cast(T, self._derived[key])

    def resolve(self, scope: str, name: str) -> str | None:
        """The id of what a name means, if that is in the repository."""
        if not name:
            return None
        linker = self.workspace.linker(self.suffix)
        found = self.project.cached(
            ("resolve", self.path, scope, name), linker.resolve, self.path, self.facts, scope, name
        )
        return None if found is None or found.startswith(EXTERNAL) else found

    def definition(self, symbol: str | None) -> tuple[File, Definition] | None:
        """A definition in any file, by its whole id."""
        path, _, inner = (symbol or "").partition("::")
        home = self.workspace.file(path, self) if inner else None
        return (home, home.by_id[inner]) if home and inner in home.by_id else None

    def scope_at(self, place: int) -> str:
        return self.derived(_scope_at, place)

    @cached_property
    def by_id(self) -> dict[str, Definition]:
        return {definition.id: definition for definition in self.facts.definitions}

    @cached_property
    def content(self) -> bytes:
        return (self.project.read(self.path) or "").encode()

    @cached_property
    def source(self) -> Source:
        parsed = self.workspace.parse(self.suffix, self.content, self.facts)
        return Source(parsed.tree, parsed.source, self.facts.definitions)

    @cached_property
    def declarations(self) -> Declarations:
        return Declarations(self.source)


def _scope_at(file: File, place: int) -> str:
    scopes = file.source.scopes(file.source.node_at(place, place + 1))
    return scopes[0].id if scopes else ""

"""What a language provides, and the view of the repository that it links against.

After an edit, only the files that read something that changed are linked again. That equals a
rebuild as long as a language keeps two rules:

- It learns about other files through `Project` alone, and keeps what it learns in `remember` or
  between `begin` and `end`, never in a cache of its own.
- An answer never depends on which files were linked before, or on the order of a set.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar, TypeVarTuple, runtime_checkable

from tree_sitter import Tree

from rootward_parser.facts import FileFacts, Link

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Published(NamedTuple):
    path: str
    value: bytes


class Script(NamedTuple):
    """The code that a file stands for, with the same line numbers."""

    source: bytes
    grammar: str
    omission: str = ""


class Reads(Protocol):
    """What some piece of work read. Only the project looks inside."""


class Project(Protocol):
    """Every read is recorded for the file being linked, also one that finds nothing."""

    def lookup(self, key: str) -> Sequence[Published]:
        """What files published under a key, in order of path."""

    def has_file(self, path: str) -> bool: ...

    def entries(self, folder: str) -> Sequence[str]:
        """The sorted names in a folder (the root is ""); a folder's name ends with a slash."""

    def read(self, path: str) -> str | None:
        """The text of a file such as tsconfig.json or go.mod."""

    def remember(self, key: Hashable, compute: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Compute once for all files; each file that asks depends on what `compute` read."""

    def cached(self, key: Hashable, compute: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Like `remember`, for a value whose identity doesn't matter: it may be computed again."""

    def begin(self) -> None:
        """Start to collect reads, for a cache that `remember` is too simple for. Calls nest."""

    def end(self) -> Reads:
        """The reads since the matching `begin`. They count for the enclosing work too."""

    def replay(self, reads: Reads) -> None:
        """Count those reads again, on using what was computed from them."""


class Linker(Protocol):
    """Lives for one pass over a repository."""

    def link(self, path: str, facts: FileFacts) -> Iterable[Link]:
        """The file's edges, apart from `contains`."""

    def resolve(self, path: str, facts: FileFacts, scope: str, name: str) -> str | None:
        """What a dotted name means inside the definition `scope` ("" for the top of the file).

        The id of a definition or file, or `external:` and a library's own qualified name for it.
        """


class Language(Protocol):
    @property
    def name(self) -> str:
        """Lower case, as in `Symbol.language`."""

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        """`source` is UTF-8. The tree may hold errors: keep what parsed."""

    def publish(self, path: str, facts: FileFacts) -> Mapping[str, bytes]:
        """What other files may look up. Keys start with a prefix of the language's own.

        Values hold no line numbers, so that an edit that only moves code changes none.
        """

    def linker(self, project: Project) -> Linker: ...


@runtime_checkable
class Embedding(Protocol):
    """A language whose files stand for other code than they hold. `extract` is given that."""

    def script(self, source: bytes, *, whole: bool) -> Script:
        """With `whole`, also what is not written as code: a template, or generated members."""

"""What a graph store provides. Names, ordering and limits are decided above it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from msgspec import Struct

from rootward.v1.common_pb2 import Scope, Snapshot, Symbol
from rootward.v1.graph_pb2 import Direction

OPEN = 2**31 - 1
"""The `until` of whatever no later snapshot has replaced."""


class Link(Struct, frozen=True, order=True, gc=False):
    """An edge, in a form that is cheap to make and that sorts."""

    source: str
    line: int
    kind: int
    target: str
    confidence: int
    flows: bytes
    """A serialised `Edge` that holds nothing else."""


class Links(NamedTuple):
    """Many edges, as a list for each field of `Link`. Any two differ in the first four."""

    sources: Sequence[str] = ()
    lines: Sequence[int] = ()
    kinds: Sequence[int] = ()
    targets: Sequence[str] = ()
    confidences: Sequence[int] = ()
    flows: Sequence[bytes] = ()


class UnitPart(NamedTuple):
    """A unit, or a part of one, ready to store."""

    path: str
    digest: str
    content_hash: str
    language: str | None
    """`None` unless the unit is a file."""
    continued: bool
    symbols: Sequence[Symbol]
    ids: Sequence[str]
    """Of the symbols."""
    links: Links
    """With the `contains` edges."""


class StoredUnit(NamedTuple):
    path: str
    digest: str
    content_hash: str


class Totals(NamedTuple):
    """The sums over the units that have one `UnitPart.language`."""

    language: str | None
    units: int
    symbols: int
    edges: int


class Branch(NamedTuple):
    name: str
    head: int
    """Zero until a snapshot is published."""
    draft: str
    """The token of the latest draft, also after it was published."""
    drafting: bool


@dataclass(frozen=True)
class SymbolFilter:
    """An empty field lets everything pass."""

    ids: Sequence[str] = ()
    paths: Sequence[str] = ()
    names: Sequence[str] = ()
    kinds: Sequence[int] = ()
    exclude_tests: bool = False


@dataclass(frozen=True)
class Follow:
    """Which edges count. No kinds means every kind."""

    kinds: Sequence[int] = ()
    guesses: bool = False


class GraphReader(Protocol):
    """All that queries read of a snapshot."""

    async def units(self, scope: Scope, paths: Sequence[str] = ()) -> list[StoredUnit]: ...

    async def names(self, scope: Scope) -> list[str]:
        """Every bare name, once."""

    async def symbols(self, scope: Scope, wanted: SymbolFilter) -> list[Symbol]: ...

    async def links(
        self,
        scope: Scope,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> list[Link]:
        """The edges from `sources` and to `targets`, or else from the symbols of `paths`."""

    async def step(
        self,
        scope: Scope,
        frontier: Sequence[str],
        direction: Direction.ValueType,
        follow: Follow,
        limit: int,
    ) -> list[str]:
        """The first symbols one edge from the frontier: source before tests, then by id."""


class GraphStore(GraphReader, Protocol):
    """A scope given to a store has its branch and number filled in, wherever they matter.

    The service lets one writer at a time change a repository. Results come in no order, unless
    one is stated. A repository's branches share each *version* of a unit: its symbols and edges,
    which its path, digest and content hash identify.
    """

    async def branches(self, scope: Scope) -> list[Branch]:
        """A repository's branches, oldest first."""

    async def snapshot(self, scope: Scope) -> Snapshot | None:
        """A published snapshot. Here an empty branch and the number zero stand for the defaults."""

    async def snapshots(self, scope: Scope) -> list[Snapshot]: ...

    async def begin(self, scope: Scope, draft: str, base: Scope | None = None) -> set[str]:
        """Undo what was written under this number; return the content hashes of what is gone.

        A branch's first draft may start with the units of `base`, a snapshot of another branch.
        """

    async def write(self, scope: Scope, parts: Sequence[UnitPart], removed: Sequence[str]) -> None:
        """Remove units from a draft, and then add or replace others. Safe to repeat."""

    async def changed(self, scope: Scope, since: int) -> list[str]:
        """The paths of the units that were written or removed after a snapshot that is kept."""

    async def growth(self, scope: Scope) -> list[Totals]:
        """What a draft has added, less what it has removed."""

    async def publish(self, snapshot: Snapshot) -> None:
        """Move the branch's head, atomically."""

    async def collect(self, scope: Scope, kept: Collection[int]) -> set[str]:
        """Drop the branch's other snapshots; return the content hashes of the units that went."""

    async def contents(self, scope: Scope, among: Collection[str]) -> set[str]:
        """The content hashes that some unit on some branch of the repository still has."""

    async def delete(self, scope: Scope) -> None:
        """Drop a repository."""

    async def delete_branch(self, scope: Scope) -> None: ...

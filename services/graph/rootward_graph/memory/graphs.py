"""A snapshot as the queries read it, while it is being loaded and afterwards."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rootward.credential_files import is_credential_file
from rootward_graph.memory.snapshot import HeldSnapshot, members
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.nodes import Node

if TYPE_CHECKING:
    from rootward_graph.memory.words import WordIndex


@dataclass(frozen=True)
class LoadingGraph(Graph):
    words: asyncio.Future[WordIndex | None]

    async def files_with(self, names: Sequence[str]) -> set[str] | None:
        # If each query read every file meanwhile, a busy server would never finish loading.
        words = await asyncio.shield(self.words)
        return words.files_with(names) if words else None


@dataclass(frozen=True)
class HeldGraph(Graph):
    held: HeldSnapshot
    """Also its `store`, unless observed calls are laid over that."""
    words: WordIndex | None
    """`None` if it would be too large."""

    async def nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        return {node.id: node for node in map(self.held.by_id.get, ids) if node}

    async def nodes_in(self, paths: Sequence[str]) -> list[Node]:
        return members(self.held.by_path, [p for p in paths if not is_credential_file(p)])

    async def files_with(self, names: Sequence[str]) -> set[str] | None:
        return self.words.files_with(names) if self.words else None

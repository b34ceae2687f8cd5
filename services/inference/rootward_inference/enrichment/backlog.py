"""Which files of a snapshot lack meanings: descriptions, tags and vectors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rootward.errors import Reason, ignoring
from rootward.v1.common_pb2 import Symbol
from rootward_inference.description_store import Author
from rootward_inference.digests import digest_of
from rootward_inference.enrichment.publishing import Files
from rootward_inference.enrichment.snapshot import SnapshotReader, chunks
from rootward_inference.enrichment.stamps import Stamp

FILES_AT_ONCE = 50
_MOST_FOLLOWED = 200
_FEWEST_PIECES = 20
"""So that progress shows in a small repository too, and the cores share its work."""


@dataclass
class Backlog:
    reader: SnapshotReader
    wanted: dict[str, Stamp]
    held: dict[str, Stamp]
    behaviours: dict[str, list[Symbol]]

    @classmethod
    async def load(
        cls, reader: SnapshotReader, recipe: Stamp, done: SnapshotReader | None = None
    ) -> "Backlog":
        """`recipe` is what every file is to have, with the inputs that they all share.

        Given an earlier snapshot that was `done`, it holds only the files that can differ from it.
        """
        paths = None
        if done:
            with ignoring(Reason.NO_SNAPSHOT):
                paths = await _affected(done, reader)
        digests, behaviours = await reader.digests(paths), await reader.behaviours(paths)
        meanings = await reader.meanings(digests)
        held = {path: Stamp.parse(meanings[path].digest) for path in meanings}
        # A route in one file is part of the meaning of a function in another.
        served: dict[str, list[str]] = defaultdict(list)
        for symbol_id, nodes in sorted(behaviours.items()):
            served[_path_of(symbol_id)] += [symbol_id, *(node.name for node in nodes)]
        wanted = {
            path: recipe._replace(
                inputs=digest_of(recipe.inputs, digest, *served.get(path, ())),
                extent=recipe.extent or held.get(path, recipe).extent,
            )
            for path, digest in digests.items()
        }
        return cls(reader, wanted, held, behaviours)

    def stale(self) -> list[str]:
        """The paths whose derived meanings or vectors are out of date."""
        return [p for p, want in self.wanted.items() if not self.held.get(p, Stamp()).covers(want)]

    def undescribed(self, author: Author) -> list[str]:
        return [
            path
            for path, want in self.wanted.items()
            if not self.held.get(path, Stamp()).covers(want._replace(author=author.id))
        ]

    def pieces(self, paths: Sequence[str], authors: Sequence[Author]) -> list[Files]:
        scope = self.reader.scope.SerializeToString()
        size = min(len(paths) // _FEWEST_PIECES + 1, FILES_AT_ONCE)
        pieces = [
            Files(scope, {path: self.wanted[path] for path in chunk}, {}, list(authors))
            for chunk in chunks(paths, size)
        ]
        piece_of = {path: piece for piece in pieces for path in piece.stamps}
        for symbol_id, nodes in self.behaviours.items():
            if piece := piece_of.get(_path_of(symbol_id)):
                piece.behaviours[symbol_id] = [(node.kind, node.name) for node in nodes]
        return pieces


async def _affected(before: SnapshotReader, now: SnapshotReader) -> set[str] | None:
    """`None` if so many files changed that it is quicker to look at all."""
    changed = await now.changed(before.scope.snapshot)
    if len(changed) > _MOST_FOLLOWED:
        return None
    served = [*await before.served_from(changed), *await now.served_from(changed)]
    return {*changed, *map(_path_of, served)}


def _path_of(symbol_id: str) -> str:
    return symbol_id.partition("::")[0]

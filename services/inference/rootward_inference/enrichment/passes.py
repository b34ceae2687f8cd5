"""The record of a branch's last finished pass, which lets the next look only at what changed."""

from contextlib import suppress

from msgspec import DecodeError, Struct, msgpack

from rootward.bus import Blobs, key
from rootward.errors import Code, ignoring
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_inference.enrichment.snapshot import SnapshotReader


class Pass(Struct, array_like=True):
    recipe: str
    snapshot: int
    created: int
    """Of the snapshot, whose number a rebuilt index uses again."""
    probe: str
    """A path. If that still has its meaning, the search index was not lost since."""

    @classmethod
    def of(cls, recipe: str, snapshot: Snapshot, probe: str) -> "Pass":
        return cls(recipe, snapshot.scope.snapshot, snapshot.created.ToNanoseconds(), probe)

    def is_of(self, snapshot: Snapshot) -> bool:
        return self == Pass.of(self.recipe, snapshot, self.probe)

    async def reader(self, later: SnapshotReader) -> SnapshotReader | None:
        """Of its snapshot, if the graph still has that and it precedes the later one."""
        if self.snapshot < later.scope.snapshot:
            with ignoring(Code.NOT_FOUND):
                earlier = later.at(self.snapshot)
                return earlier if self.is_of(await earlier.snapshot()) else None
        return None


def pass_key(scope: Scope) -> str:
    """Of the record, and of the lock that a pass holds."""
    return key(scope.tenant, "enriched", scope.repository, scope.line)


async def last_pass(blobs: Blobs, reader: SnapshotReader) -> Pass | None:
    name = pass_key(reader.scope)
    with suppress(DecodeError):
        found = msgpack.decode((await blobs.get_many([name])).get(name, b""), type=Pass)
        return found if await reader.meanings([found.probe]) else None
    return None


async def record(blobs: Blobs, scope: Scope, finished: Pass) -> None:
    await blobs.put_many({pass_key(scope): msgpack.encode(finished)})

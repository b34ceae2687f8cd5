"""The inputs and the outcome of one indexing run."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from msgspec import msgpack
from xxhash import xxh3_128_hexdigest

from rootward.errors import Reason, ignoring
from rootward.services import Runtime
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.parser_pb2 import IndexResult
from rootward.v1.vector_pb2 import GetCoverageRequest
from rootward_parser.bridge import BlockingBlobs, Bridge
from rootward_parser.codec import DataLost, unpack
from rootward_parser.index.file_states import RecentStates
from rootward_parser.index.state import Summary, state_key
from rootward_parser.parse.version import parser_version
from rootward_parser.progress import Reporter
from rootward_parser.sources.selection import Selection
from rootward_parser.sources.tree import Listing, Tree


@dataclass(frozen=True)
class Job:
    runtime: Runtime
    bridge: Bridge
    blobs: BlockingBlobs
    report: Reporter
    branch: Scope
    tree: Tree
    listing: Listing
    recent: RecentStates
    head: Snapshot | None = None
    """What the next snapshot is made from: the branch's last, or for a new branch another's."""
    has_text: bool = False
    """Whether the text index holds the head."""

    def on_top_of(self, head: Snapshot) -> "Job":
        coverage = self.runtime.services.vector.get_coverage(GetCoverageRequest(scope=head.scope))
        return replace(self, head=head, has_text=self.bridge.wait(coverage).has_text)

    @property
    def base(self) -> Scope | None:
        """The head, if it is another branch's."""
        return self.head.scope if self.head and self.head.scope.line != self.branch.line else None

    def summary(self) -> Summary | None:
        """The state of the head's branch, if it describes what the stores hold now."""
        if self.head and self.has_text:
            with suppress(DataLost):
                summary = unpack(self.blobs.get(f"{state_key(self.head.scope)}.summary"), Summary)
                if (summary.version, summary.snapshot) == (self.version, snapshot_id(self.head)):
                    return summary
        return None

    @property
    def version(self) -> str:
        limits = self.runtime.settings.index
        return _digest(
            parser_version(),
            limits.max_source_bytes,
            limits.max_text_bytes,
            limits.parse_timeout,
            sorted(limits.suffixes.items()),
        )

    @property
    def origin(self) -> str:
        source = self.listing.origin
        place = source.root, source.url, source.subfolder, source.commit
        return _digest(*place, self.listing.identity, sorted(self.left_out))

    @cached_property
    def left_out(self) -> dict[str, str]:
        return self.code_among(self.listing.skipped)

    def code_among(self, skipped: dict[str, str]) -> dict[str, str]:
        return Selection(self.runtime.settings.index).code_among(skipped)

    def keep_files(self, scope: Scope) -> None:
        """Store a snapshot's files, for as long as the graph has that snapshot."""

        def exists(number: int) -> bool:
            request = GetSnapshotRequest(scope=scope)
            request.scope.snapshot = number
            with ignoring(Reason.NO_SNAPSHOT), ignoring(Reason.NOT_INDEXED):
                return bool(self.bridge.wait(self.runtime.services.graph.get_snapshot(request)))
            return False

        self.tree.keep(scope, exists)

    @cached_property
    def listing_digest(self) -> str:
        return _digest(self.listing.stamps, self.listing.build_files, self.origin)


class Outcome(NamedTuple):
    result: IndexResult
    faults: dict[str, str]
    """The files that reading or parsing showed to be unusable, with the reasons."""


def snapshot_id(snapshot: Snapshot) -> tuple[int, int]:
    return snapshot.scope.snapshot, snapshot.created.ToMicroseconds()


def _digest(*values: object) -> str:
    return xxh3_128_hexdigest(msgpack.encode(values))

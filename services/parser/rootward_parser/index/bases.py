"""Starting a new branch from the nearest snapshot of another, and so from its state."""

from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from rootward.checkouts import may_start_from
from rootward.errors import Code, ignoring
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest, ListLinesRequest
from rootward_parser.codec import DataLost
from rootward_parser.index.branch_files import file_table
from rootward_parser.index.job import Job
from rootward_parser.index.state import Summary, state_key
from rootward_parser.sources.tree import NO_STAMP, size_in

_MOST_COMPARED = 6
_BLOBS_AT_ONCE = 256


class Start(NamedTuple):
    job: Job
    summary: Summary


def start_from_nearest(job: Job) -> Start | None:
    """Copy the state of the branch most like this one, if any has half of its files."""
    best, fewest = None, len(job.listing.stamps) // 2 + 1
    for snapshot in _candidates(job):
        based = job.on_top_of(snapshot)
        with suppress(DataLost):
            if (summary := based.summary()) and (found := _differing(based, summary)) < fewest:
                best, fewest = Start(based, summary), found
    if best is None or best.job.base is None:
        return None
    theirs, own = state_key(best.job.base), state_key(job.branch)
    job.blobs.delete_under(own)
    listed = job.bridge.wait(job.runtime.bus.blobs.keys_under(theirs))
    names = [name for name in listed if name != f"{theirs}.summary"]
    for start in range(0, len(names), _BLOBS_AT_ONCE):
        found_blobs = job.blobs.get_many(names[start : start + _BLOBS_AT_ONCE])
        job.blobs.put_many({own + n.removeprefix(theirs): v for n, v in found_blobs.items()})
    # With no origin, a snapshot is published even if no file differs.
    return Start(best.job, structs.replace(best.summary, origin=""))


def _candidates(job: Job) -> list[Snapshot]:
    """The heads of the first branch, and then of those on the same commit and of the newest."""
    graph, branch, heads = job.runtime.services.graph, job.branch, []
    for line in job.bridge.wait(graph.list_lines(ListLinesRequest(scope=branch))).lines:
        if line != branch.line and may_start_from(branch.line, line):
            scope = Scope(tenant=branch.tenant, repository=branch.repository, line=line)
            with ignoring(Code.NOT_FOUND):
                asked = graph.get_snapshot(GetSnapshotRequest(scope=scope))
                heads.append(job.bridge.wait(asked).snapshot)
    commit = job.listing.origin.commit
    others = sorted(heads[1:], key=lambda head: (head.commit != commit, -head.created.seconds))
    return [*heads[:1], *others][:_MOST_COMPARED]


def _differing(job: Job, summary: Summary) -> int:
    """How many files differ from the base's, as far as their names and sizes tell."""
    assert job.base
    theirs = file_table(job.blobs, job.base, summary.shards, new=False).everything()
    ours = job.listing.stamps
    stamps = ((ours[path], theirs[path].stamp) for path in ours.keys() & theirs.keys())
    resized = sum(NO_STAMP not in both and size_in(both[0]) != size_in(both[1]) for both in stamps)
    return len(ours.keys() ^ theirs.keys()) + resized

"""Bringing a branch up to date. Every query comes through here, mostly to find nothing to do."""

from contextlib import suppress

from rootward.errors import Code, Reason, RootwardError, ignoring
from rootward.services import Runtime
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.parser_pb2 import IndexResult
from rootward_parser.bridge import BlockingBlobs, Bridge
from rootward_parser.codec import DataLost
from rootward_parser.index.file_states import RecentStates
from rootward_parser.index.gc_pause import gc_paused
from rootward_parser.index.job import Job, Outcome
from rootward_parser.progress import Reporter
from rootward_parser.sources.tree import NO_STAMP, Tree


def index_tree(
    runtime: Runtime,
    bridge: Bridge,
    report: Reporter,
    branch: Scope,
    tree: Tree,
    recent: RecentStates,
) -> tuple[IndexResult, dict[str, str]]:
    """The result, and the reasons for what was skipped. The caller holds the repository's lock."""
    listing, blobs = tree.scan(), BlockingBlobs(runtime.bus.blobs, bridge)
    job = Job(runtime, bridge, blobs, report, branch, tree, listing, recent)
    if head := _head(runtime, bridge, branch):
        job = job.on_top_of(head)
    result, faults = _bring_up_to_date(job)
    # Also for an old head, whose archive may have been dropped with the other derived data.
    job.keep_files(result.snapshot.scope)
    return result, listing.skipped | faults


def _bring_up_to_date(job: Job) -> Outcome:
    summary = job.summary()
    certain = NO_STAMP not in job.listing.stamps.values()
    if summary and certain and summary.listing == job.listing_digest:
        return Outcome(IndexResult(snapshot=job.head), summary.faults)

    from rootward_parser.index.bases import start_from_nearest
    from rootward_parser.index.update import Update

    with gc_paused(job.bridge.later):
        if summary:
            with suppress(DataLost):
                return Update(job, summary).run()
        if not job.head and (start := start_from_nearest(job)):
            # The base may be deleted meanwhile.
            with suppress(DataLost), ignoring(Code.NOT_FOUND), ignoring(Reason.NO_TEXT):
                return Update(*start).run()
        return Update(job, None).run()


def _head(runtime: Runtime, bridge: Bridge, branch: Scope) -> Snapshot | None:
    try:
        request = GetSnapshotRequest(scope=branch)
        return bridge.wait(runtime.services.graph.get_snapshot(request)).snapshot
    except RootwardError as error:
        if error.code in (Code.NOT_FOUND, Code.NOT_READY):
            return None
        raise

"""A run's report, and its result once a person has accepted its changes to existing tests."""

from contextlib import suppress
from copy import deepcopy

from rootward.errors import Reason, RootwardError, not_ready
from rootward.v1 import run_pb2 as pb
from rootward.v1.graph_api import GraphService
from rootward.v1.graph_pb2 import GetImpactRequest, GetImpactResponse
from rootward_agent.definitions import definition_of
from rootward_agent.loop.report import write_report
from rootward_agent.runs.journal import append
from rootward_agent.runs.log import Logs, RunName
from rootward_agent.runs.state import RunState, replay
from rootward_agent.verification import accept

ATTEMPTS_HEADING = "\n## Attempts\n"


async def report_on(graph: GraphService, state: RunState, result: pb.RunResult) -> str:
    """Also notes in the result how much the ranking of the suspects lacked."""
    result.pending = state.briefed.suspects.pending if state.briefed else 0
    impact = GetImpactResponse()
    # The patch is worth more than the report's section on it.
    with suppress(RootwardError):
        if result.patch and definition_of(state.started).method != "answer":
            request = GetImpactRequest(scope=state.started.snapshot.scope, diff=result.patch)
            impact = await graph.get_impact(request)
    return write_report(state, result, impact)


async def accept_changed_tests(
    logs: Logs, graph: GraphService, state: RunState, order: pb.Control
) -> None:
    """Only users reach this: the broker lets no worker write the event, and no tool calls it."""
    revisions = order.revisions if order.HasField("revisions") else state.revisions
    while result := _to_accept(state, revisions):
        verification = result.submission.verification
        verification.CopyFrom(accept(deepcopy(verification)))
        result.status, result.reason = pb.RUN_STATUS_VERIFIED, ""
        worked, comparison = state, ""
        if result.chosen_run_id:
            worked = await replay(logs, RunName(state.name.tenant, result.chosen_run_id))
            comparison = "".join(result.report.rpartition(ATTEMPTS_HEADING)[1:])
        result.report = await report_on(graph, worked, result) + comparison
        if await append(logs, state, pb.RunEvent(accepted=result)):
            return


def _to_accept(state: RunState, revisions: int) -> pb.RunResult | None:
    """A copy of the result, or nothing if it has been accepted already."""
    result = state.result
    if not result or state.revisions != revisions:
        fault = "has been revised since you read it; look at its tests again"
    elif state.started.parent_id:
        fault = f"is part of the run {state.started.parent_id}; approve that one"
    elif result.status == pb.RUN_STATUS_VERIFIED and result.submission.verification.changed_tests:
        return None
    elif result.exit == pb.EXIT_SUBMITTED and result.submission.verification.awaits_acceptance:
        return deepcopy(result)
    elif result.submission.verification.changed_tests:
        fault = "is unverified for more than its changed tests; its report says why"
    else:
        fault = "has ended with nothing to approve"
    raise not_ready(f"The run {state.name.id} {fault}.", Reason.RUN_ENDED)

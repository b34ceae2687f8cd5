"""The agent service's methods for someone who reviews a run: its diff, and trying it again."""

from copy import deepcopy
from typing import cast

from rootward.errors import invalid, not_found
from rootward.permissions import require_branch
from rootward.services import Runtime
from rootward.v1 import agent_pb2 as api
from rootward.v1 import review_pb2 as pb
from rootward.v1.agent_api import AgentService
from rootward.v1.common_pb2 import Scope
from rootward.v1.run_pb2 import Budget, Run, RunStarted
from rootward_agent.definitions import definition_of
from rootward_agent.environment.workspace import patch_in
from rootward_agent.runs.log import BusLogs, RunName
from rootward_agent.runs.state import RunState, replay

_LONGEST_ID = 100


class ReviewingApi:
    """A base of the service's class, whose methods for starting runs it calls."""

    _runtime: Runtime
    _logs: BusLogs

    async def get_run_diff(self, request: pb.GetRunDiffRequest) -> pb.GetRunDiffResponse:
        from rootward_agent.review.changes import Changes

        state = await self._reviewed(request)
        patch = state.result.patch if state.result else patch_in(state.checkpoint or b"")
        changes = Changes(self._runtime.services.graph, state.started.snapshot.scope, request.path)
        if not request.HasField("since_revision"):
            files = await changes.of(patch)
        elif request.since_revision < state.revisions:
            files = await changes.between(state.earlier_patches[request.since_revision], patch)
        else:
            message = f"The run's `revisions` is {state.revisions}; give a number below that."
            raise invalid(message)
        if request.path and not files:
            raise not_found(f"The run does not change `{request.path[:300]}`; read its diff again.")
        return pb.GetRunDiffResponse(files=files)

    async def retry_run(self, request: pb.RetryRunRequest) -> pb.RetryRunResponse:
        state = await self._reviewed(request)
        if parent := state.started.parent_id:
            raise invalid(f"That is part of the run {parent}; try that one again.")
        if state.started.conversation_id or state.started.history:
            raise invalid("That run answers a message; send the message again instead.")
        scope, earlier = deepcopy(request.scope), state.started.snapshot.scope
        scope.repository, scope.line, scope.snapshot = earlier.repository, earlier.line, 0
        require_branch(scope.actor, scope.line)
        return pb.RetryRunResponse(run=await self._start_again(state, scope, request))

    async def _reviewed(self, request: pb.GetRunDiffRequest | pb.RetryRunRequest) -> RunState:
        return await replay(self._logs, RunName(request.scope.tenant, request.run_id[:_LONGEST_ID]))

    async def _start_again(self, state: RunState, scope: Scope, request: pb.RetryRunRequest) -> Run:
        runs, started, key = cast("AgentService", self), state.started, request.idempotency_key
        given, job, test = started.given, started.recording, started.test
        if started.HasField("given"):
            verifying = api.VerifyPatchRequest(
                scope=scope,
                patch_bytes=given.patch,
                applied=given.applied,
                report=started.task,
                test=test,
                suite=started.suite,
                script_reason=given.script_reason,
                idempotency_key=key,
            )
            if given.applied and started.snapshot.root and started.snapshot.uncommitted:
                # It was asked about a folder's uncommitted changes, which may be others by now.
                verifying.ClearField("source")
            return (await runs.verify_patch(verifying)).run
        if job.locate:
            locating = api.LocateByTestsRequest(
                scope=scope,
                test=test,
                report=started.task if job.has_report else "",
                limit=job.limit,
                rerank=job.rerank,
                idempotency_key=key,
            )
            return (await runs.locate_by_tests(locating)).run
        if started.HasField("recording"):
            recording = api.RecordTestsRequest(
                scope=scope, test=test, afresh=job.afresh, idempotency_key=key
            )
            return (await runs.record_tests(recording)).run
        # Tools that were approved for the earlier run are not: that was its user's consent.
        starting = api.StartRunRequest(
            scope=scope,
            task=started.task,
            agent=started.agent,
            budget=_budget_asked(started),
            attempts=state.first_attempts,
            test=test,
            suite=started.suite,
            allow_unverified=started.allow_unverified or request.allow_unverified,
            issue=started.issue,
            idempotency_key=key,
        )
        return (await runs.start_run(starting)).run


def _budget_asked(started: RunStarted) -> Budget:
    """Without the limits that came from the agent's definition, which may have been raised."""
    budget = deepcopy(started.budget)
    for field, limit in definition_of(started).budget.as_budget().ListFields():
        if getattr(budget, field.name) == limit:
            setattr(budget, field.name, 0)
    if not started.strict_time:
        budget.seconds = 0
    return budget

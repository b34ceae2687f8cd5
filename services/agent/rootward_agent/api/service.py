"""The agent service: starts runs, and answers from their logs."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from rootward import disk
from rootward.diffs import read_patch
from rootward.errors import Code, Reason, RootwardError, ignoring, invalid, not_ready
from rootward.jobs import drop_dead_letters
from rootward.ownership import acting
from rootward.paging import size_of
from rootward.services import Runtime
from rootward.usage import Ledger
from rootward.v1 import agent_pb2 as api
from rootward.v1 import run_pb2 as pb
from rootward.v1 import tracker_pb2 as tracker
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest, PinSnapshotRequest, UnpinSnapshotRequest
from rootward.v1.inference_pb2 import GetModelRequest
from rootward_agent.api import starting
from rootward_agent.api.history import HistoryApi
from rootward_agent.api.local import LocalApi
from rootward_agent.api.owners import OwnersApi
from rootward_agent.api.recipes import RecipesApi
from rootward_agent.api.retention import Retention
from rootward_agent.api.reviewing import ReviewingApi
from rootward_agent.api.trackers import TrackersApi
from rootward_agent.api.trajectory import trajectory_of
from rootward_agent.cluster.broker.grants import used_approvals
from rootward_agent.definitions import definition_of
from rootward_agent.definitions.catalogue import trust_prefix
from rootward_agent.environment.sandbox.caches import cache_location
from rootward_agent.environment.workspace.uncommitted import holds_only
from rootward_agent.loop.worker_context import workspace_location
from rootward_agent.runs.control import FINAL_EXITS, check_revision, control
from rootward_agent.runs.index import RunIndex
from rootward_agent.runs.journal import append
from rootward_agent.runs.launcher import Launcher
from rootward_agent.runs.listing import fits, token_of
from rootward_agent.runs.log import BusLogs, RunName
from rootward_agent.runs.state import RunState, catch_up, has_agent, missing, replay
from rootward_agent.runs.stats import sum_up
from rootward_agent.runs.summary import for_watchers
from rootward_agent.runs.watching import watch
from rootward_agent.scheduler.queue import QueueLauncher, is_for

_PIECE = 500_000
_LONGEST_ID = 100
_LAST_SEQUENCE = 2**62
_logger = logging.getLogger(__name__)


class _AboutRun(Protocol):
    @property
    def scope(self) -> Scope: ...
    @property
    def run_id(self) -> str: ...


class Agent(OwnersApi, HistoryApi, RecipesApi, ReviewingApi, TrackersApi, LocalApi):
    def __init__(
        self,
        runtime: Runtime,
        logs: BusLogs,
        launcher: Launcher,
        work: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`work` is the background task that `launcher` needs on a server."""
        self._runtime = runtime
        self._services = runtime.services
        self._logs = logs
        self._launcher = launcher
        self._work = work
        self._ledger = Ledger(runtime.bus, runtime.settings.limits)
        self._index = RunIndex(runtime.bus.records, logs, self._launcher)

    async def work(self) -> None:
        retention = Retention(
            self._runtime, self._logs, self._launcher, self._store, self._delete, self._turns_of
        )
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(retention.work())
            if self._work:
                await self._work()

    async def start_run(self, request: api.StartRunRequest) -> api.StartRunResponse:
        return api.StartRunResponse(run=await self._start_agent(request))

    async def _start_agent(self, request: api.StartRunRequest, conversation_id: str = "") -> pb.Run:
        unavailable = await self._trackers.not_set_up(request.scope)
        catalogue = self._catalogue(request.scope)
        resolved = await catalogue.resolve(
            request.agent or "fix", request.agent_version, unavailable
        )
        started = starting.first_event(request, resolved, self._runtime.settings.agent)
        started.conversation_id = conversation_id
        return await self._start(request, started)

    async def verify_patch(self, request: api.VerifyPatchRequest) -> api.VerifyPatchResponse:
        given = pb.GivenPatch(
            patch=request.patch_bytes or request.patch.encode(),
            applied=request.applied,
            script_reason=request.script_reason.strip(),
        )
        if not request.WhichOneof("source"):
            given.patch, given.applied = await self._uncommitted(request.scope), True
        read_patch(given.patch)
        started = starting.verification_event(request, given)
        return api.VerifyPatchResponse(run=await self._start(request, started))

    async def locate_by_tests(self, request: api.LocateByTestsRequest) -> api.LocateByTestsResponse:
        run = await self._start(request, starting.locating_event(request))
        return api.LocateByTestsResponse(run=run)

    async def record_tests(self, request: api.RecordTestsRequest) -> api.RecordTestsResponse:
        run = await self._start(request, starting.recording_event(request))
        return api.RecordTestsResponse(run=run)

    async def _uncommitted(self, scope: Scope) -> bytes:
        found = await self._services.graph.get_snapshot(GetSnapshotRequest(scope=scope))
        if not found.snapshot.root:
            raise invalid("Only a folder on this machine has uncommitted changes; give the patch.")
        request = api.GetUncommittedPatchRequest(folder=found.snapshot.root)
        return (await self.get_uncommitted_patch(request)).patch.encode()

    async def _start(self, request: starting.Request, started: pb.RunStarted) -> pb.Run:
        state, scope = RunState(starting.name_for(request)), request.scope
        await catch_up(self._logs, state)
        if not state.sequence:
            # Refuse now what would make the run fail at once.
            await self._admit(state.name, scope, started, started.budget)
            started.snapshot.CopyFrom(await self._pin(scope, state.name))
            await append(self._logs, state, pb.RunEvent(started=started))
        first = state.started
        same = first.snapshot.scope.repository == scope.repository
        if not same or not starting.is_same_request(first, started):
            message = "That idempotency key started a different run; use a new key."
            raise RootwardError(Code.CONFLICT, message, Reason.KEY_REUSED)
        # Done for a repeated request too, since the first may have died just here.
        if not state.worker:
            await self._index.add(await self._index.describe(state))
            await self._launcher.launch(state.name)
        return await self._index.describe(state)

    async def _admit(
        self, name: RunName, scope: Scope, started: pb.RunStarted, budget: pb.Budget
    ) -> None:
        if isinstance(self._launcher, QueueLauncher):
            await self._launcher.admit(name)
        if not has_agent(started):
            return
        if scope.actor.id:
            await self._ledger.check(scope)
        model = await self._services.inference.get_model(
            GetModelRequest(model=definition_of(started).model)
        )
        if budget.cost and not model.priced:
            message = "A cost limit needs the model's prices; set them, or limit tokens instead."
            raise invalid(message)

    async def _pin(self, scope: Scope, name: RunName) -> Snapshot:
        """The snapshot has `scope`'s actor, for whom the run then makes every call.

        The pin outlasts the run's end, since a reader of its result needs the lines that it cites.
        """
        pin = PinSnapshotRequest(scope=scope, holder=name.id)
        snapshot = (await self._services.graph.pin_snapshot(pin)).snapshot
        pinned = Snapshot()
        pinned.CopyFrom(snapshot)
        pinned.scope.CopyFrom(acting(snapshot.scope, scope))
        return pinned

    async def revise_run(self, request: api.ReviseRunRequest) -> api.ReviseRunResponse:
        starting.check_budget(request.budget)
        state = await replay(self._logs, _name(request))
        check_revision(state, request.text)
        await self._admit(state.name, state.started.snapshot.scope, state.started, request.budget)
        snapshot = await self._snapshot_to_revise(state)
        revised = pb.RunRevised(text=request.text.strip(), snapshot=snapshot, budget=request.budget)
        revised.holds_own_patch = await self._holds_own_patch(snapshot, state)
        while not await append(self._logs, state, pb.RunEvent(revised=revised)):
            check_revision(state, request.text)
        await self._launcher.launch(state.name)
        return api.ReviseRunResponse(run=await self._index.describe(state))

    async def _holds_own_patch(self, snapshot: Snapshot, state: RunState) -> bool:
        if not (snapshot.root and snapshot.uncommitted and state.result):
            return False
        patches, home = [*state.earlier_patches, state.result.patch], self._runtime.settings.home
        return await asyncio.to_thread(holds_only, Path(snapshot.root), home, patches)

    async def _snapshot_to_revise(self, state: RunState) -> Snapshot:
        """The run's snapshot if it still exists. For a folder, the newest, to match its files."""
        own = state.started.snapshot
        if not own.root:
            with suppress(RootwardError):
                return await self._pin(own.scope, state.name)
        newest = Scope(
            tenant=own.scope.tenant, repository=own.scope.repository, line=own.scope.line
        )
        return await self._pin(acting(newest, own.scope), state.name)

    async def get_run(self, request: api.GetRunRequest) -> api.GetRunResponse:
        state = await replay(self._logs, _name(request))
        if not state.started.snapshot.scope.actor.id:
            await self._recover_owners(request.scope.tenant)
        return api.GetRunResponse(run=await self._index.describe(state))

    async def list_runs(self, request: api.ListRunsRequest) -> api.ListRunsResponse:
        page, size, wanted = api.ListRunsResponse(), size_of(request), set(request.statuses)
        async for run in self._readable(request.scope, request.page_token, partial(fits, request)):
            if request.statuses and not {run.status, run.result.status or run.status} & wanted:
                continue
            if len(page.runs) == size:
                page.next_page_token = token_of(page.runs[-1])
                break
            page.runs.append(run)
        return page

    async def watch_run(self, request: api.WatchRunRequest) -> AsyncGenerator[api.WatchRunResponse]:
        name, after = _name(request), min(request.after, _LAST_SEQUENCE)
        async with aclosing(self._logs.read(name)) as beginning:
            if await anext(beginning, None) is None:
                raise missing(name)
        if request.past_only:
            events = self._logs.read(name, after)
        else:
            events = watch(self._logs, self._launcher, name, after)
        async with aclosing(events):
            async for sequence, event in events:
                yield api.WatchRunResponse(sequence=sequence, event=for_watchers(event))

    async def control_run(self, request: api.ControlRunRequest) -> api.ControlRunResponse:
        name = _name(request)
        starting.check_budget(request.control.budget)
        if request.control.action == pb.ACTION_APPROVE and not request.control.number:
            state = await replay(self._logs, name)
            if state.result:
                return api.ControlRunResponse(run=await self._accept(state, request.control))
        if request.control.action == pb.ACTION_RESUME:
            state = await replay(self._logs, name)
            done = state.result and state.result.exit in FINAL_EXITS
            if not done and not state.started.parent_id:
                await self._pin(state.started.snapshot.scope, name)
        state = await control(self._logs, self._launcher, name, request.control)
        return api.ControlRunResponse(run=await self._index.describe(state))

    async def _accept(self, state: RunState, order: pb.Control) -> pb.Run:
        from rootward_agent.loop.results import accept_changed_tests

        await accept_changed_tests(self._logs, self._services.graph, state, order)
        await self.update_pull_request(state.name)
        return await self._index.describe(await replay(self._logs, state.name))

    async def export_trajectory(
        self, request: api.ExportTrajectoryRequest
    ) -> AsyncGenerator[api.ExportTrajectoryResponse]:
        document = json.dumps(await trajectory_of(self._logs, _name(request)), indent=2)
        for start in range(0, len(document), _PIECE):
            yield api.ExportTrajectoryResponse(json=document[start : start + _PIECE])

    async def get_run_stats(self, request: api.GetRunStatsRequest) -> api.GetRunStatsResponse:
        runs = []
        async for run in self._readable(request.scope):
            runs.append(run)
            if len(runs) == min(request.limit or 200, 2000):
                break
        return await sum_up(self._logs, runs)

    async def delete_run(self, request: api.DeleteRunRequest) -> api.DeleteRunResponse:
        state = await replay(self._logs, _name(request))
        if parent := state.started.parent_id:
            raise invalid(f"That is part of the run {parent}; delete that one.")
        if not state.result and await self._launcher.has_worker(state.name):
            raise not_ready(f"{state.name.id} is still running; cancel it first.")
        await self._delete(state)
        return api.DeleteRunResponse()

    async def delete_runs(self, request: api.DeleteRunsRequest) -> api.DeleteRunsResponse:
        if not request.scope.repository:
            raise invalid("Name the repository whose runs are to be deleted.")
        await self._forget_conversations(request.scope)
        await self._runtime.bus.records.delete_under(trust_prefix(request.scope))
        async for run in self._index.newest(request.scope):
            await self._cancel_and_delete(RunName(request.scope.tenant, run.id))
        await self._forget_recipe(request.scope)
        await asyncio.to_thread(disk.remove, cache_location(self._runtime.settings, request.scope))
        return api.DeleteRunsResponse()

    async def open_pull_request(
        self, request: tracker.OpenPullRequestRequest
    ) -> tracker.OpenPullRequestResponse:
        return await self._trackers.open_pull_request(request, self._logs, _name(request))

    async def update_pull_request(self, name: RunName) -> None:
        """Bring a run's pull request up to date, if it has one. Asking for it again retries."""
        try:
            state = await replay(self._logs, name)
            submitted = state.result and state.result.exit == pb.EXIT_SUBMITTED
            if submitted and state.pull_request and not state.pull_request_is_current:
                request = tracker.OpenPullRequestRequest()
                await self._trackers.open_pull_request(request, self._logs, name)
        except RootwardError as error:
            _logger.warning("The pull request of the run %s is out of date: %s", name.id, error)

    async def _cancel_and_delete(self, name: RunName) -> None:
        state = await control(self._logs, self._launcher, name, pb.Control(action=pb.ACTION_CANCEL))
        async for logged in watch(self._logs, self._launcher, name, state.sequence):
            state.apply(logged)
        await self._delete(state)

    async def _delete(self, state: RunState) -> None:
        name = state.name
        for child in state.children:
            with ignoring(Code.NOT_FOUND):
                await self._delete(await replay(self._logs, RunName(name.tenant, child)))
        await asyncio.to_thread(disk.remove, workspace_location(self._runtime.settings, name))
        with ignoring(Code.NOT_FOUND):
            pin = UnpinSnapshotRequest(scope=state.started.snapshot.scope, holder=name.id)
            await self._services.graph.unpin_snapshot(pin)
        await drop_dead_letters(self._runtime, name.tenant, lambda job: is_for(name, job))
        await self._runtime.bus.records.delete_under(used_approvals(name))
        await self._logs.delete(name)
        await self._index.remove(await self._index.describe(state))


def _name(request: _AboutRun) -> RunName:
    return RunName(request.scope.tenant, request.run_id[:_LONGEST_ID])

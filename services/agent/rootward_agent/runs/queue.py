"""On a server, runs wait in a queue, and outlive the replica that took them."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from rootward.bus import jobs, key
from rootward.errors import Code, RootwardError
from rootward.services import Runtime
from rootward_agent.runs.launcher import TaskLauncher
from rootward_agent.runs.log import Logs, RunName
from rootward_agent.runs.state import replay, unless_missing

QUEUE = "runs"
Abandon = Callable[[RunName, RootwardError], Awaitable[None]]


class QueueLauncher:
    """Launches runs that users start. Children skip the queue, where they would wait for their
    own parents' slots."""

    def __init__(self, runtime: Runtime, logs: Logs, local: TaskLauncher, abandon: Abandon) -> None:
        self._runtime = runtime
        self._records = runtime.bus.records
        self._logs = logs
        self._local = local
        self._abandon = abandon

    async def launch(self, run: RunName) -> None:
        await self._records.put(_promise(run), b"")
        await jobs.submit(self._runtime, QUEUE, run.tenant, run.id.encode())

    async def is_attended(self, run: RunName) -> bool:
        promised = await self._records.get(_promise(run)) is not None
        return promised or await self._local.is_attended(run)

    async def admit(self, tenant: str) -> None:
        """Refuse a new run if the tenant's queue is full."""
        limits = self._runtime.settings.limits
        most = limits.runs + limits.waiting_runs
        if len(await self._records.scan(key(tenant, "run-queued"), limit=most)) >= most:
            message = f"{most:,} of your runs are at work or queued; wait for some to end."
            raise RootwardError(Code.EXHAUSTED, message, "too_many_runs", retry_after=30)

    async def work(self) -> None:
        concurrency = self._runtime.settings.agent.workers
        await jobs.work(
            self._runtime, QUEUE, self._handle, concurrency=concurrency, given_up=self._give_up
        )

    async def _handle(self, job: jobs.Job) -> None:
        run = RunName(job.tenant, job.payload.decode())
        if await self._local.is_attended(run):
            raise jobs.Postponed
        with unless_missing():
            state = await replay(self._logs, run)
            async with AsyncExitStack() as held:
                if not state.result and not state.cancelled:
                    await self._take_slot(run.tenant, held)
                await self._local.attend(run)
        await self._records.delete(_promise(run))

    async def _take_slot(self, tenant: str, held: AsyncExitStack) -> None:
        locks = self._runtime.bus.locks
        for slot in range(self._runtime.settings.limits.runs):
            try:
                await held.enter_async_context(
                    locks.hold(key(tenant, "run-slot", str(slot)), wait=False)
                )
                return
            except RootwardError as error:
                if error.reason != "locked":
                    raise
        raise jobs.Postponed

    async def _give_up(self, job: jobs.Job, error: RootwardError) -> None:
        run = RunName(job.tenant, job.payload.decode())
        await self._abandon(run, error)
        await self._records.delete(_promise(run))


def _promise(run: RunName) -> str:
    """The record that says that a job for the run is in the queue."""
    return key(run.tenant, "run-queued", run.id)

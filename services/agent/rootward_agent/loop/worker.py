"""The worker: takes a run from the last event in its log to its result."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress
from copy import deepcopy

from rootward.enums import word
from rootward.errors import Code, RootwardError, disk_full, is_disk_full
from rootward.v1 import run_pb2 as pb
from rootward.v1.inference_pb2 import GetModelRequest
from rootward_agent.context.compaction import result_limit, usable_window
from rootward_agent.definitions import definition_of
from rootward_agent.environment.workspace import Workspace, patch_in
from rootward_agent.loop.attempts import make_attempts
from rootward_agent.loop.citations import check_citations
from rootward_agent.loop.executor import ToolExecutor
from rootward_agent.loop.limits import Ending
from rootward_agent.loop.loop import Loop
from rootward_agent.loop.preflight import preflight
from rootward_agent.loop.prompt import build_prompt
from rootward_agent.loop.recording import run_recording
from rootward_agent.loop.restore import open_environment, restore
from rootward_agent.loop.results import report_on
from rootward_agent.loop.verifying import verify_given
from rootward_agent.loop.worker_context import WorkerContext, workspace_location
from rootward_agent.method.custom_stages import answer_in
from rootward_agent.method.notebook import recap
from rootward_agent.runs import spending
from rootward_agent.runs.children import Children, spent_by
from rootward_agent.runs.control import FINAL_EXITS
from rootward_agent.runs.journal import Journal, Superseded
from rootward_agent.runs.log import RunName
from rootward_agent.runs.outcomes import has_failed
from rootward_agent.runs.state import RunState, catch_up, has_agent, replay
from rootward_agent.tools.selection import needs_workspace, tools_for
from rootward_agent.tools.tool_context import ToolContext

_CANCELLED = Ending(pb.EXIT_CANCELLED, "The run was cancelled.")
_CHECK_OUTPUT = 12_000
_logger = logging.getLogger(__name__)


async def execute(
    context: WorkerContext, name: RunName, fault: RootwardError | None = None
) -> None:
    """Execute or resume a run. Safe to call again at any time: the newest worker wins.

    If one of Rootward's own services is unavailable, the error is raised and the run can be
    retried. A caller that gives up passes that error as `fault`, and the run ends with it.
    """
    state = await replay(context.logs, name)
    journal = Journal(context.logs, state)
    if not await journal.claim():
        return
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": state.started.agent,
        "gen_ai.conversation.id": name.id,
        "rootward.run.id": name.id,
        "rootward.tenant": name.tenant,
        "rootward.run.parent_id": state.started.parent_id,
    }
    with (
        context.telemetry.span(f"invoke_agent {state.started.agent}", attributes) as span,
        suppress(Superseded),
    ):
        result = await _Worker(context, journal).run(fault)
        outcome = {"status": word(pb.RunStatus, result.status), "exit": word(pb.Exit, result.exit)}
        span.set({f"rootward.run.{key}": value for key, value in outcome.items()})
        span.set({"gen_ai.usage.input_tokens": result.spent.usage.prompt_tokens})
        span.set({"gen_ai.usage.output_tokens": result.spent.usage.completion_tokens})
        if has_failed(result):
            span.fail(result.error_code or outcome["exit"], result.reason)


class _Worker:
    def __init__(self, context: WorkerContext, journal: Journal) -> None:
        self._context = context
        self._journal = journal
        self._state = journal.state
        self._children = Children(context.logs, context.launcher, journal)
        self._guidance_known = 0
        """How much of the waiting guidance the chosen attempt has read in this run's place."""

    async def run(self, fault: RootwardError | None) -> pb.RunResult:
        while True:
            ended: Ending | pb.RunResult
            if self._state.cancelled:
                ended = _CANCELLED
            else:
                ended = _ending_for(fault) if fault else await self._work_until_cancelled()
            if result := await self._finish(ended):
                return result

    async def _finish(self, ended: Ending | pb.RunResult) -> pb.RunResult | None:
        """Record the result, unless guidance came first, which an ended run would never read."""
        state = self._state
        known = self._guidance_known

        def is_guided() -> bool:
            return ended.exit in FINAL_EXITS and len(state.guidance) > known

        result = await self._result_of(ended) if isinstance(ended, Ending) else ended
        await catch_up(self._context.logs, state)
        if is_guided():
            return None
        # Cleaning up comes first: a client that sees the end may stop this process at once.
        if result.exit != pb.EXIT_ERROR or state.started.parent_id or not state.turn:
            await self._clean_up()
        await self._journal.record(pb.RunEvent(finished=result), unless=is_guided)
        return state.result

    async def _work_until_cancelled(self) -> Ending | pb.RunResult:
        listening = asyncio.create_task(self._journal.listen())
        working = asyncio.create_task(self._work())
        try:
            await asyncio.wait([listening, working], return_when=asyncio.FIRST_COMPLETED)
        finally:
            listening.cancel()
            working.cancel()
            await asyncio.gather(listening, working, return_exceptions=True)
        if working.cancelled():
            listening.result()
            return _CANCELLED
        error = working.exception()
        if error is None:
            return working.result()
        if isinstance(error, Superseded) or _is_transient(error):
            raise error
        return _ending_for(error)

    async def _work(self) -> Ending | pb.RunResult:
        context, state = self._context, self._state
        definition, self._guidance_known = definition_of(state.started), 0
        async with AsyncExitStack() as resources:
            if state.started.HasField("given"):
                checker = await open_environment(context, state, _CHECK_OUTPUT, resources)
                return await verify_given(self._journal, checker, context.services.graph)
            if state.started.HasField("recording"):
                watched = await open_environment(context, state, _CHECK_OUTPUT, resources)
                await self._journal.wait_until(lambda: not state.paused)
                return await run_recording(state, watched, context.services)
            model = await context.services.inference.get_model(
                GetModelRequest(model=definition.model)
            )
            window = usable_window(context.settings.agent, model)
            if state.briefed:
                window = await self._window_on_resuming(window, model.window_assumed)
            limit = result_limit(context.settings.agent, window)
            env = None
            if needs_workspace(definition):
                env = await open_environment(context, state, limit, resources)
            begun = state.preflight or state.briefed or state.children
            if env and definition.method != "answer" and not begun:
                found = await preflight(env, state.started)
                if isinstance(found, Ending):
                    return found
                await self._journal.record(pb.RunEvent(preflight=found))
            if env and state.started.attempts > 1:
                best = await make_attempts(state, self._children, env)
                if isinstance(best, pb.RunResult):
                    self._guidance_known = len(state.guidance)
                    return best
                await self._journal.record(pb.RunEvent(adopted=best))
                await restore(env.workspace, best.checkpoint, state)
            for_tools = ToolContext(state, context.services, env, self._children, limit)
            tools = tools_for(for_tools)
            if not state.briefed:
                checked = state.preflight or pb.Preflight()
                briefed = await build_prompt(
                    context.services, state.started, definition, window, tools, env, checked
                )
                briefed.model = model.model
                if state.adopted:
                    briefed.messages[-1].text += f"\n\n{_earlier_work(state.adopted)}"
                await self._journal.record(pb.RunEvent(briefed=briefed))
            executor = ToolExecutor(self._journal, context.telemetry, tools, for_tools)
            return await Loop(context, self._journal, definition, executor).run()

    async def _window_on_resuming(self, window: int, assumed: bool) -> int:
        """The server may have been restarted with another window. A guess changes nothing."""
        if not assumed and window != self._state.transcript.window:
            changed = pb.WindowChanged(context_window=window)
            await self._journal.record(pb.RunEvent(window_changed=changed))
        return self._state.transcript.window

    async def _result_of(self, ending: Ending) -> pb.RunResult:
        state = self._state
        result = pb.RunResult(
            exit=ending.exit,
            reason=ending.reason,
            error_code=ending.error_code,
            patch=patch_in(state.checkpoint or b""),
            submission=deepcopy(state.submission),
            introduced_by=state.introduced_by,
            spent=state.spent,
            commit=state.started.snapshot.commit,
        )
        if ending.exit == pb.EXIT_SUBMITTED:
            submission = result.submission
            result.patch, submission.patch, result.answer = submission.patch, "", submission.summary
            result.reason = (
                "" if submission.verification.verified else submission.verification.reason
            )
        elif ending.exit == pb.EXIT_ANSWERED:
            result.answer = await self._answer(result.patch)
        elif ending.exit == pb.EXIT_TIME_BUDGET:
            result.spent.seconds = max(result.spent.seconds, state.budget.seconds)
        if not has_agent(state.started):
            result.spent.seconds = max(time.time() - state.created.ToMicroseconds() / 1e6, 0)
        children = await self._children.cancel_open()
        spending.add(result.spent, spent_by(children))
        if state.started.attempts > 1:
            result.patch = next(
                (c.result.patch for c in children if c.result and c.result.patch), ""
            )
        result.status = _status_of(state, result)
        result.report = await report_on(self._context.services.graph, state, result)
        return result

    async def _answer(self, patch: str) -> str:
        """With its wrong citations marked, unless a mark could break its schema."""
        started, graph = self._state.started, self._context.services.graph
        definition = definition_of(started)
        answer = answer_in(definition, self._state.last_reply.message.text)
        # The answer is worth more than the check.
        with suppress(RootwardError):
            if definition.output is None and not started.parent_id:
                answer, _ = await check_citations(graph, started.snapshot, answer, patch)
        return answer

    async def _clean_up(self) -> None:
        location = workspace_location(self._context.settings, self._state.name)
        if workspace := Workspace.open(location):
            await workspace.remove()


def _earlier_work(adopted: pb.AttemptAdopted) -> str:
    submission = adopted.submission
    parts = [f"An earlier attempt's patch is in place; `git diff` shows it. {submission.summary}"]
    if command := submission.reproduction.command:
        parts.append(f"Its reproduction: {command}")
    return "\n".join([*parts, recap(adopted.notebook)]).strip()


def _is_transient(error: BaseException) -> bool:
    """The inference service has already retried the model, so its errors are final."""
    return (
        isinstance(error, RootwardError)
        and error.code in (Code.UNAVAILABLE, Code.TIMEOUT)
        and not error.reason.startswith("model_")
    )


def _ending_for(error: BaseException) -> Ending:
    if is_disk_full(error):
        error = disk_full()
    if isinstance(error, RootwardError):
        return Ending(pb.EXIT_ERROR, error.message, error.code)
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else error
        return Ending(pb.EXIT_ERROR, f"The workspace failed ({cause}); fix that.", Code.INTERNAL)
    _logger.error("A run crashed", exc_info=error)
    return Ending(pb.EXIT_ERROR, f"Rootward failed ({error!r}); please report it.", Code.INTERNAL)


def _status_of(state: RunState, result: pb.RunResult) -> "pb.RunStatus.ValueType":
    if result.exit == pb.EXIT_ANSWERED:
        return pb.RUN_STATUS_ANSWERED
    if result.exit == pb.EXIT_SUBMITTED and result.submission.verification.verified:
        return pb.RUN_STATUS_VERIFIED
    scratch = 0 < state.notebook.stage < pb.STAGE_IMPLEMENT or state.started.attempts > 1
    return pb.RUN_STATUS_UNVERIFIED if result.patch and not scratch else pb.RUN_STATUS_FAILED

"""Executes one tool call, so that the log stays correct after a crash at any moment."""

import json
import time
from collections.abc import Sequence

from rootward.errors import Reason, RootwardError, did_you_mean
from rootward.masking import mask
from rootward.telemetry import Telemetry
from rootward.text import listed
from rootward.v1 import run_pb2 as pb
from rootward_agent.context.truncation import keep_ends
from rootward_agent.definitions import definition_of
from rootward_agent.environment.workspace import SCRATCH, Workspace, bulk, checkpoints
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.method.custom_stages import check_stage
from rootward_agent.method.notebook import plan_line
from rootward_agent.runs.journal import Journal
from rootward_agent.runs.state import Call
from rootward_agent.tool import Result, Tool
from rootward_agent.tools.tool_context import ToolContext

_LONGEST_KEPT = 100_000
_FULL_RESULTS_PER_TURN = 4
_FATAL = (Reason.NO_SANDBOX, Reason.DISK_FULL, Reason.CUT_OFF, Reason.REVOKED)
"""The model can fix none of these, and without commands nothing can be verified."""
_INTERRUPTED = (
    "This call was interrupted, and the files are as they were before it. Whatever else it does "
    "may or may not have happened. Check, and call it again if you still need it."
)


class ToolExecutor:
    def __init__(
        self, journal: Journal, telemetry: Telemetry, tools: Sequence[Tool], context: ToolContext
    ) -> None:
        self._journal = journal
        self._state = journal.state
        self._telemetry = telemetry
        self._tools = {tool.name: tool for tool in tools}
        self._context = context
        self._definition = definition_of(journal.state.started)
        self._env = context.environment
        self._limit = context.result_limit
        self._known_bulky: set[str] = set()

    async def execute(self, call: Call) -> None:
        """Record the call's result, or else the request for approval that it has to wait for."""
        if obstacle := self._obstacle(call):
            await self._start(call)
            await self._finish(call, Result(obstacle, failed=True))
            return
        tool = self._tools[call.request.name]
        approved = call.decision or tool.name in self._state.started.approved_tools
        if tool.needs_approval and not approved:
            request = pb.ApprovalRequested(number=call.number, call=call.request)
            await self._journal.record(pb.RunEvent(approval_requested=request))
            return
        await self._start(call)
        began = time.monotonic()
        result = await self._run(tool, call)
        if tool.mutates:
            result = result._replace(changed_files=True)
        await self._finish(call, result, time.monotonic() - began)

    def _obstacle(self, call: Call) -> str:
        name, tool = call.request.name, self._tools.get(call.request.name)
        for earlier in self._state.this_turn:
            if earlier.result and earlier.result.stops_turn:
                return f"Not run, because r{earlier.number} was refused."
        if call.request.defect:
            return call.request.defect
        if tool is None:
            known = ", ".join(self._tools)
            return f"There is no tool `{name}`{did_you_mean(name, self._tools)}. Use: {known}."
        if call.crashed or (call.begun and (tool.mutates or tool.needs_approval)):
            return _INTERRUPTED
        if call.decision and call.decision.action == pb.ACTION_DENY:
            return f"The user denied this call. {call.decision.text}".rstrip()
        return ""

    async def _start(self, call: Call) -> None:
        if not call.begun:
            started = pb.ToolStarted(number=call.number, call=call.request)
            await self._journal.record(pb.RunEvent(tool_started=started))

    async def _run(self, tool: Tool, call: Call) -> Result:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": call.request.id,
        }
        with self._telemetry.span(f"execute_tool {tool.name}", attributes) as span:
            span.content("gen_ai.tool.call.arguments", call.request.arguments)
            try:
                check_stage(self._definition, self._state, tool)
                arguments = json.loads(self._journal.arguments_of(call.request))
                result = await self._context.run(tool, arguments)
            except RootwardError as error:
                if error.reason in _FATAL:
                    raise
                result = Result(error.message, failed=True)
            span.content("gen_ai.tool.call.result", result.text)
            if result.failed:
                span.set({"error.type": "tool_error"})
                if self._env:
                    self._env.require_room()
            return result

    async def _finish(self, call: Call, result: Result, seconds: float = 0) -> None:
        name = call.request.name
        finished = pb.ToolFinished(number=call.number, tool=name, failed=result.failed)
        finished.seconds = seconds
        finished.stops_turn = result.failed and name in self._tools and self._tools[name].stops_turn
        finished.MergeFrom(result.effects or pb.ToolFinished())
        text = result.text.encode(errors="replace").decode().rstrip() or "Done; there is no output."
        if result.changed_files and self._env:
            text += await self._save_files(self._env.workspace, finished)
        self._write_text(finished, mask(text))
        self._write_footer(finished)
        await self._journal.record(pb.RunEvent(tool_finished=finished))

    async def _save_files(self, workspace: Workspace, finished: pb.ToolFinished) -> str:
        """Put what changed into the event, and tell the model what could not be kept."""
        try:
            checkpoint = await workspace.checkpoint()
        except RootwardError as error:
            if error.reason != Reason.PATCH_TOO_LARGE:
                raise
            return f"\n{error.message}"
        if len(checkpoint) > checkpoints.LARGEST:
            return "\nYour changes are now too large to be kept. Delete the bulky files."
        if checkpoint != (previous := self._state.checkpoint):
            finished.checkpoint = await on_disk(checkpoints.to_log, previous, checkpoint)
        new = sorted(set(workspace.bulky) - self._known_bulky)
        self._known_bulky = set(workspace.bulky)
        if not new:
            return ""
        return (
            f"\nLeft out of the patch, which takes {bulk.NEW_FILES_LIMIT >> 20} MiB of new files: "
            f"{listed(new, 1)}. Bulky output belongs in {SCRATCH}."
        )

    def _write_text(self, finished: pb.ToolFinished, text: str) -> None:
        # A reply with dozens of calls must not fill the window with what can't be cut yet.
        used = sum(len(each.result.text) for each in self._state.this_turn if each.result)
        limit = self._limit if used < self._limit * _FULL_RESULTS_PER_TURN else 300
        remedy = f"recall(result=r{finished.number}, offset={{offset}}) shows them"
        finished.text = keep_ends(text, limit, remedy)
        if finished.text != text:
            finished.whole_text = keep_ends(text, _LONGEST_KEPT)

    def _write_footer(self, finished: pb.ToolFinished) -> None:
        lines = []
        if len(self._state.pending) == 1:
            changed = finished.HasField("notebook")
            lines.append(plan_line(finished.notebook if changed else self._state.notebook))
        if self._env:
            lines.append(self._env.status())
            finished.computer_state = self._env.state()
        finished.footer = "\n".join(filter(None, lines))

"""A run's state: a fold over its log, and nothing else."""

import re
from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.errors import Code, RootwardError, newer_format, not_found
from rootward.snapshots import code_of
from rootward.v1 import run_pb2 as pb
from rootward.v1.history_pb2 import Introduction
from rootward.v1.inference_pb2 import Reply, ToolCall
from rootward_agent.context.transcript import Transcript
from rootward_agent.environment.workspace.checkpoints import from_log
from rootward_agent.runs import spending
from rootward_agent.runs.log import FORMAT, Logged, Logs, RunName

# Timings and addresses differ between two runs of one command that show the same thing.
_NOISE = re.compile(r"\d+\.\d+|0x[0-9a-f]+")
_REMEMBERED_TURNS = 12
CHECKING_TOOL = "submit"
_REVISE = "Your patch is still in place. Revise it, with its tests, and submit it again. {}"


def task_for(test: str) -> str:
    """The task of a run that was given a failing command and no report."""
    return f"Make this pass: {test.strip()}"


def has_agent(started: pb.RunStarted) -> bool:
    """Whether a model works on the run, which it does not to verify a patch or record tests."""
    return not started.HasField("given") and not started.HasField("recording")


@dataclass
class Call:
    number: int
    turn: int
    request: ToolCall
    begun: bool = False
    crashed: bool = False
    """It crashed the worker, so it is not run again."""
    decision: pb.Control | None = None
    result: pb.ToolFinished | None = None


@dataclass
class Streaks:
    """How often things have gone wrong in each way since they last went right."""

    silent: int = 0
    repeated: int = 0
    failed: int = 0
    overflows: int = 0
    rejections: int = 0
    recent: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_TURNS))

    def note(self, calls: list[Call]) -> None:
        results = [call.result for call in calls if call.result]
        asked = [(call.request.name, call.request.arguments) for call in calls]
        signature = hash((*asked, *(_NOISE.sub("", result.text) for result in results)))
        self.repeated = self.repeated + 1 if signature in self.recent else 0
        self.recent.append(signature)
        self.failed = self.failed + 1 if all(result.failed for result in results) else 0


class RunState:
    def __init__(self, name: RunName) -> None:
        self.name = name
        self.sequence = 0
        self.created = self.updated = self.ended = self.reopened = Timestamp()
        self.started = pb.RunStarted()
        self.budget = pb.Budget()
        self.spent = pb.Spent()
        self.worker = ""
        self.briefed: pb.ModelBriefed | None = None
        self.transcript = Transcript()
        self.notebook = pb.Notebook()
        self.streaks = Streaks()
        self.result: pb.RunResult | None = None

        self.turn = 0
        self.calls: list[Call] = []
        self.pending: deque[Call] = deque()
        self.last_reply = Reply()
        self.told = False
        """Whether the model has been told something since its last reply."""

        self.paused = False
        self.cancelled = False
        self.guidance: deque[str] = deque()
        """What users said and the model has not been told yet."""
        self.guidance_read = 0
        self.awaiting: pb.ApprovalRequested | None = None

        self.checkpoint: bytes | None = None
        self.computer_state = ""
        self.shelved_patch = ""
        self.implementing_since = 0
        """The number of the call that last entered the implement stage."""
        self.submission: pb.Submission | None = None
        self.introduced_by: Introduction | None = None
        self.children: list[str] = []
        self.open_children: list[str] = []
        """Those whose results the run has not received yet."""

        self.preflight: pb.Preflight | None = None
        self.checking_seconds = 0.0
        """The part of the time spent that went to checking submissions."""
        self.earlier_patches: list[str] = []
        """Those that were revised, oldest first."""
        self.first_budget = pb.Budget()
        self.first_attempts = 1
        self.adopted: pb.AttemptAdopted | None = None
        self.chosen_run_id = ""
        self.pull_request: pb.PullRequestWritten | None = None
        self.pull_request_is_current = False

    @property
    def revisions(self) -> int:
        return len(self.earlier_patches)

    @property
    def budgeted_seconds(self) -> float:
        """The time that counts against the budget."""
        return self.spent.seconds - (0 if self.started.strict_time else self.checking_seconds)

    @property
    def this_turn(self) -> list[Call]:
        first = len(self.calls)
        while first and self.calls[first - 1].turn == self.turn:
            first -= 1
        return self.calls[first:]

    def call(self, number: int) -> Call | None:
        return self.calls[number - 1] if 0 < number <= len(self.calls) else None

    def apply(self, logged: Logged) -> None:
        """Apply the next event. One that was applied already is skipped."""
        if logged.sequence <= self.sequence:
            return
        self.sequence, event = logged
        self.updated = event.time
        match event.WhichOneof("kind"):
            case "started":
                self._start(event.started)
            case "claimed":
                self.worker = event.claimed.worker
            case "briefed":
                self.briefed = event.briefed
                self.transcript.begin(event.briefed)
                first = next(iter(event.briefed.stages), pb.STAGE_UNSPECIFIED)
                self.notebook.stage = self.notebook.stage or first
            case "replied":
                self._take_reply(event.replied)
            case "told":
                self.told = True
                self.transcript.add_told(event.told)
                if event.told.guidance:
                    self.guidance.popleft()
                    self.guidance_read += 1
                    if self.submission and self.submission.patch:
                        self.submission = None
            case "tool_started":
                self.pending[0].begun = True
            case "tool_finished":
                self._take_result(event.tool_finished)
            case "cut":
                self.streaks.overflows += event.cut.overflow
                self.transcript.cut(event.cut)
            case "window_changed":
                self.transcript.window = event.window_changed.context_window
            case "child_started":
                self.children.append(event.child_started.run_id)
                self.open_children.append(event.child_started.run_id)
            case "approval_requested":
                self.awaiting = event.approval_requested
            case "control":
                self._obey(event.control)
            case "finished":
                self.result, self.ended = event.finished, event.time
                self.chosen_run_id = self.result.chosen_run_id or self.chosen_run_id
            case _:
                self._apply_to_patch(event)

    def _apply_to_patch(self, event: pb.RunEvent) -> None:
        """The events about checking, revising and proposing a patch."""
        match event.WhichOneof("kind"):
            case "preflight":
                self.preflight = event.preflight
            case "checked":
                self.submission = event.checked
            case "accepted":
                self.result, self.pull_request_is_current = event.accepted, False
            case "revised" if self.result:
                self._revise(event.revised, self.result)
            case "adopted":
                self._adopt(event.adopted)
            case "expired":
                raise missing(self.name)
            case "proposed":
                self.pull_request = event.proposed
                self.pull_request_is_current = not event.proposed.outdated

    def _revise(self, revised: pb.RunRevised, result: pb.RunResult) -> None:
        self.earlier_patches.append(result.patch)
        self.started = deepcopy(self.started)
        self.started.snapshot.CopyFrom(revised.snapshot)
        self._name_code()
        if revised.holds_own_patch:
            self.started.snapshot.ClearField("uncommitted")
        self.started.strict_time |= bool(revised.budget.seconds)
        allowed = deepcopy(self.first_budget)
        allowed.MergeFrom(revised.budget)
        used = deepcopy(result.spent)
        used.seconds -= self.spent.seconds - self.budgeted_seconds
        self.budget = spending.on_top_of(used, allowed)
        self.guidance.append(_REVISE.format(revised.text))
        self.result, self.submission, self.streaks = None, None, Streaks()
        self.paused = self.cancelled = self.pull_request_is_current = False

    def _adopt(self, adopted: pb.AttemptAdopted) -> None:
        self.adopted, self.open_children, self.chosen_run_id = adopted, [], ""
        self.started = deepcopy(self.started)
        self.started.attempts = 1
        self.checkpoint = from_log(self.checkpoint, adopted.checkpoint)
        self.notebook = deepcopy(adopted.notebook)
        self.spent.CopyFrom(adopted.spent)
        self.introduced_by = adopted.introduced_by if adopted.HasField("introduced_by") else None
        if not self.revisions and self.budget.steps:
            # Each attempt had the whole limit of steps to itself, and so has the run from here.
            self.budget.steps = min(self.budget.steps + self.spent.steps, spending.MOST_STEPS)

    def _start(self, started: pb.RunStarted) -> None:
        if started.format > FORMAT:
            raise newer_format(f"The run {self.name.id}")
        self.started = started
        self._name_code()
        self.created = self.updated
        self.budget.CopyFrom(started.budget)
        self.first_budget, self.first_attempts = started.budget, started.attempts
        self.preflight = started.preflight if started.HasField("preflight") else None

    def _name_code(self) -> None:
        """Older logs name their snapshot by its number alone."""
        snapshot = self.started.snapshot
        if snapshot.HasField("created") and not snapshot.scope.code:
            self.started = deepcopy(self.started)
            self.started.snapshot.scope.code = code_of(snapshot)

    def _take_reply(self, replied: pb.ModelReplied) -> None:
        self.turn += 1
        self.told = False
        self.last_reply = reply = replied.reply
        spending.add(self.spent, pb.Spent(steps=1, usage=reply.usage, seconds=replied.seconds))
        self.transcript.add_reply(replied)
        for request in reply.message.calls:
            self.calls.append(Call(len(self.calls) + 1, self.turn, request))
            self.pending.append(self.calls[-1])
        self.streaks.overflows = 0
        self.streaks.silent = 0 if reply.message.calls else self.streaks.silent + 1

    def _take_result(self, result: pb.ToolFinished) -> None:
        call = self.pending.popleft()
        self.transcript.add_result(call.request, result)
        spending.add(self.spent, result.delegated)
        self.spent.seconds += result.seconds
        if result.tool == CHECKING_TOOL:
            self.checking_seconds += result.seconds
        self.computer_state = result.computer_state
        self.open_children = []
        if result.HasField("checkpoint"):
            self.checkpoint = from_log(self.checkpoint, result.checkpoint)
            # Only the newest is needed, and a long run has hundreds.
            result = _without_checkpoint(result)
        if result.HasField("shelved_patch"):
            self.shelved_patch = result.shelved_patch
        if result.HasField("notebook"):
            if self.notebook.stage < pb.STAGE_IMPLEMENT <= result.notebook.stage:
                self.implementing_since = call.number
            self.notebook = result.notebook
        if result.HasField("introduced_by"):
            self.introduced_by = result.introduced_by
        if result.HasField("submission"):
            self.submission = result.submission
            self.streaks.rejections += not result.submission.patch
        call.result = result
        if not self.pending:
            self.streaks.note(self.this_turn)

    def _obey(self, control: pb.Control) -> None:
        match control.action:
            case pb.ACTION_PAUSE:
                self.paused = True
            case pb.ACTION_GUIDE:
                self.guidance.append(control.text)
            case pb.ACTION_CANCEL:
                self.cancelled = True
            case pb.ACTION_RESUME:
                self.paused = False
                self.budget.MergeFrom(control.budget)
                if control.budget.seconds and not self.started.parent_id:
                    self.started = deepcopy(self.started)
                    self.started.strict_time = True
                if self.result:
                    if self.result.error_code == Code.INTERNAL and self.pending:
                        self.pending[0].crashed = self.pending[0].begun
                    self.result, self.cancelled, self.streaks = None, False, Streaks()
                    self.reopened = self.updated
            case pb.ACTION_APPROVE | pb.ACTION_DENY:
                self.awaiting = None
                self.pending[0].decision = control


def _without_checkpoint(result: pb.ToolFinished) -> pb.ToolFinished:
    light = pb.ToolFinished()
    light.CopyFrom(result)
    light.ClearField("checkpoint")
    # Parsed anew, since clearing a field frees none of a message's memory.
    return pb.ToolFinished.FromString(light.SerializeToString())


async def catch_up(logs: Logs, state: RunState) -> None:
    async for logged in logs.read(state.name, state.sequence):
        state.apply(logged)


async def replay(logs: Logs, name: RunName) -> RunState:
    state = RunState(name)
    await catch_up(logs, state)
    if not state.sequence:
        raise missing(name)
    return state


def missing(name: RunName) -> RootwardError:
    return not_found(f"There is no run `{name.id}`; `rootward runs list` shows the ids.")

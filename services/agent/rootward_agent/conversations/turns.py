"""A turn from its start to its end. Whoever first sees that its run has ended settles it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rootward.errors import Code, Reason, ignoring, not_ready
from rootward.ownership import acting
from rootward.services import Services
from rootward.v1 import agent_pb2 as runs
from rootward.v1 import conversation_pb2 as pb
from rootward.v1 import run_pb2
from rootward.v1.agent_api import AgentService
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.inference_pb2 import GetModelRequest
from rootward_agent.context.truncation import keep_ends
from rootward_agent.conversations.history import history_of
from rootward_agent.conversations.preparing import prepare
from rootward_agent.conversations.store import ConversationState, ConversationStore
from rootward_agent.definitions import definition_of
from rootward_agent.loop.citations import check_citations

_HISTORY_CHARACTERS = 120_000
_LONGEST_ANSWER = 200_000
_LARGEST_PATCH = 1 << 20


@dataclass
class Turns:
    """Callers hold the conversation's lock."""

    _services: Services
    _agent: AgentService
    _store: ConversationStore
    _state: ConversationState

    async def begin(
        self,
        asked: Scope,
        text: str,
        idempotency_key: str,
        start: Callable[[runs.StartRunRequest, str], Awaitable[run_pb2.Run]],
    ) -> pb.Turn:
        """`start` starts the run that answers, given the conversation's id too."""
        state, graph = self._state, self._services.graph
        model = await self._services.inference.get_model(GetModelRequest())
        head = await graph.get_snapshot(GetSnapshotRequest(scope=state.conversation.scope))
        scope, chosen = acting(head.snapshot.scope, asked), state.conversation.agent
        turn, task = await prepare(
            self._services, scope, text, state.turns, chosen, model.context_window
        )
        request = runs.StartRunRequest(
            scope=scope,
            task=task,
            agent=turn.agent,
            history=history_of(state.turns, _HISTORY_CHARACTERS),
            live_text=True,
        )
        run = await start(request, state.id)
        turn.run_id = run.id
        turn.scope.ClearField("actor")
        await self._store.append(
            state, pb.ConversationEvent(asked=turn, idempotency_key=idempotency_key)
        )
        state.turns[-1].status = run.status
        return state.turns[-1]

    async def settle(self) -> None:
        """Bring the last turn up to date with its run. Earlier ones have all ended."""
        turn = self._open_turn()
        if turn is None:
            return
        ended = pb.Turn(
            status=run_pb2.RUN_STATUS_FAILED, exit=run_pb2.EXIT_ERROR, reason="Its run was deleted."
        )
        with ignoring(Code.NOT_FOUND):
            request = runs.GetRunRequest(scope=turn.scope, run_id=turn.run_id)
            run = (await self._agent.get_run(request)).run
            if not run.HasField("result"):
                turn.status = run.status
                return
            ended = await self._ending_of(run)
        ended.number = turn.number
        await self._store.append(self._state, pb.ConversationEvent(ended=ended))

    async def stop(self) -> None:
        if turn := self._open_turn():
            await self._cancel(turn)
            await self.settle()

    async def close_last_turn(self) -> None:
        """Before a new message: stop an interrupted turn, and refuse if one is still running."""
        await self.settle()
        if (turn := self._open_turn()) and turn.status != run_pb2.RUN_STATUS_INTERRUPTED:
            message = "The last message is still being answered; wait for it, or stop it."
            raise not_ready(message, Reason.TURN_OPEN)
        await self.stop()

    async def delete_runs(self) -> None:
        for turn in self._state.turns:
            await self._cancel(turn)
            with ignoring(Code.NOT_FOUND):
                request = runs.DeleteRunRequest(scope=turn.scope, run_id=turn.run_id)
                await self._agent.delete_run(request)

    def _open_turn(self) -> pb.Turn | None:
        return next((turn for turn in self._state.turns[-1:] if not turn.exit), None)

    async def _cancel(self, turn: pb.Turn) -> None:
        order = run_pb2.Control(action=run_pb2.ACTION_CANCEL)
        with ignoring(Code.NOT_FOUND):
            request = runs.ControlRunRequest(scope=turn.scope, run_id=turn.run_id, control=order)
            run = (await self._agent.control_run(request)).run
            rest = runs.WatchRunRequest(scope=turn.scope, run_id=run.id, after=run.sequence)
            async for _ in self._agent.watch_run(rest):
                pass

    async def _ending_of(self, run: run_pb2.Run) -> pb.Turn:
        result = run.result
        ended = pb.Turn(
            status=result.status, exit=result.exit, reason=result.reason, spent=result.spent
        )
        if result.exit == run_pb2.EXIT_CANCELLED:
            ended.reason = "The answer was stopped."
        written, is_json = await self._written(run.scope, run.id)
        ended.answer = keep_ends(result.answer or written, _LONGEST_ANSWER)
        if len(result.patch.encode()) > _LARGEST_PATCH:
            ended.notes.append(f"The patch is large; see `rootward runs show {run.id} --patch`.")
        else:
            ended.patch = result.patch
        graph = self._services.graph
        with ignoring(Code.NOT_FOUND):
            snapshot = (await graph.get_snapshot(GetSnapshotRequest(scope=run.scope))).snapshot
            marked, citations = await check_citations(graph, snapshot, ended.answer, ended.patch)
            # A mark could break the schema that the answer has been held to.
            ended.answer = ended.answer if is_json else marked
            ended.citations.extend(citations)
            return ended
        ended.notes.append("The citations are not checked, since their snapshot is gone.")
        return ended

    async def _written(self, scope: Scope, run_id: str) -> tuple[str, bool]:
        """What there is of an unfinished reply, and whether the agent has an output schema."""
        text, is_json = "", False
        request = runs.WatchRunRequest(scope=scope, run_id=run_id, past_only=True)
        async for each in self._agent.watch_run(request):
            event = each.event
            if event.HasField("started"):
                is_json = definition_of(event.started).output is not None
            elif event.HasField("writing"):
                text = ("" if event.writing.restart else text) + event.writing.text
            elif event.HasField("replied"):
                message = event.replied.reply.message
                text = "" if message.calls else message.text
        return text, is_json

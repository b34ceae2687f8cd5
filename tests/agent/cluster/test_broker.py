"""What a run's token reaches. Here the test is the worker."""

import json
import re
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

import rootward_agent
from rootward import graph_answers
from rootward.config.serving import ClusterSettings
from rootward.errors import Code, RootwardError
from rootward.rpc.methods import methods_of
from rootward.services import Services
from rootward.v1 import agent_pb2, graph_pb2, inference_pb2, tracker_pb2
from rootward.v1 import run_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward.v1.definition_pb2 import CallMcpToolRequest, SaveDefinitionRequest
from rootward_agent.cluster.broker.client import BrokerClient
from rootward_agent.cluster.broker.requests import passed_on
from rootward_agent.runs.journal import append
from rootward_agent.runs.log import RunName
from rootward_agent.runs.state import RunState, replay
from tests.agent.definitions.test_own_agents import HEAD, NOTES
from tests.agent.runs import shop
from tests.doubles.trackers import Jira
from tests.waiting import eventually

pytestmark = pytest.mark.slow


class Worker:
    def __init__(self, client, run):
        self.client, self.run, self.scope = client, run, run.scope
        self.services = Services(client.stub)
        self.name = RunName(run.scope.tenant, run.id)

    async def write(self, **event):
        assert await append(self.client, await replay(self.client, self.name), pb.RunEvent(**event))

    async def reply(self, tool, **arguments):
        """Log a reply of the model's, and return its call."""
        call = inference_pb2.ToolCall(id="c", name=tool, arguments=json.dumps(arguments))
        await self.write(replied={"reply": {"message": {"calls": [call]}}})
        return call


@pytest.fixture
async def worker_of(installation):
    cluster = installation.cluster
    cluster.idle = True
    async with AsyncExitStack() as clients:

        async def connect(run, number=0, token=None):
            def tokens():
                return [t for t in cluster.tokens.values() if f".{run.id}." in t][number:]

            token = (await eventually(tokens))[0] if token is None else token
            client = BrokerClient(installation.broker, token, b"", ClusterSettings())
            clients.push_async_callback(client.close)
            return Worker(client, run)

        yield connect


async def refusal(asking):
    with pytest.raises(RootwardError) as raised:
        await (anext(asking) if hasattr(asking, "__anext__") else asking)
    return raised.value.code


async def test_a_token_reaches_its_own_run_and_snapshot_alone(installation, worker_of):
    runs = await installation.start()
    theirs = await installation.tenant("other")
    own = await worker_of(await runs.start("lean", idempotency_key="same"))
    twin = await theirs.start("lean", "Their secret.", idempotency_key="same")
    neighbour = RunName("local", (await runs.start("lean")).id)
    graph, inference = own.services.graph, own.services.inference

    assert twin.id == own.run.id
    assert (await replay(own.client, RunName("other", twin.id))).started.task == shop.REPORT
    found = await graph.get_symbol(graph_pb2.GetSymbolRequest(scope=own.scope, symbol=shop.CAUSE))
    assert shop.BUG in found.code

    head = Scope(tenant="local", repository=own.scope.repository)
    claim = pb.RunEvent(claimed={"worker": "w"})
    for asking in (
        own.client.read(neighbour),
        own.client.append(neighbour, claim, 1),
        own.client.launch(neighbour),
        own.client.has_worker(neighbour),
        own.write(child_started={"run_id": neighbour.id}),
        own.write(control={"action": pb.ACTION_RESUME, "budget": {"steps": 10**6}}),
        own.write(started={"task": "Another."}),
        own.write(tool_finished={"number": 1}),
        own.write(accepted={"status": pb.RUN_STATUS_VERIFIED}),
        own.write(revised={"budget": {"steps": 10**6}}),
        own.write(proposed={"url": "https://example.invalid"}),
        own.write(checked={"accepted": True}),
        own.write(adopted={"run_id": "another"}),
        graph.get_symbol(graph_pb2.GetSymbolRequest(scope=theirs.scope, symbol=shop.CAUSE)),
        graph.get_symbol(graph_pb2.GetSymbolRequest(scope=head, symbol=shop.CAUSE)),
        inference.chat(inference_pb2.ChatRequest(scope=Scope(tenant="other"))),
        inference.chat(inference_pb2.ChatRequest(scope=own.scope, model="dearer")),
    ):
        assert await refusal(asking) == Code.FORBIDDEN
    for asking in (
        inference.enrich(inference_pb2.EnrichRequest(scope=own.scope)),
        graph.delete_graph(graph_pb2.DeleteGraphRequest(scope=own.scope)),
        graph.unpin_snapshot(graph_pb2.UnpinSnapshotRequest(scope=own.scope, holder=neighbour.id)),
        own.services.agent.start_run(agent_pb2.StartRunRequest(scope=own.scope, task="More.")),
    ):
        assert await refusal(asking) == Code.NOT_FOUND

    token = next(t for t in installation.cluster.tokens.values() if t.startswith("local."))
    for wrong in "", token.replace("local.", "other."), token[:-1], "a-secret-for-the-tests":
        stranger = await worker_of(own.run, token=wrong)
        assert await refusal(stranger.client.read(own.name)) == Code.UNAUTHENTICATED


async def test_a_replaced_or_cancelled_pod_is_shut_out(installation, worker_of):
    runs = await installation.start()
    old = await worker_of(await runs.start("lean"))
    await old.write(claimed={"worker": "old"})
    await installation.cluster.delete("pods", installation.cluster.pods("supervisor")[0])
    new = await worker_of(old.run, 1)
    late = old.client.append(old.name, pb.RunEvent(claimed={"worker": "old"}), 2)
    assert await refusal(late) == Code.UNAUTHENTICATED
    await new.write(claimed={"worker": "new"})
    await runs.wait(await runs.control(old.run, "cancel"))
    assert await refusal(new.client.read(new.name)) == Code.UNAUTHENTICATED


async def test_a_child_gets_no_more_than_its_parent_has(installation, worker_of):
    runs = await installation.start()
    parent = await worker_of(await runs.start("lean", budget={"steps": 10}))
    await parent.reply("delegate", tasks=["look"])
    started = (await replay(parent.client, parent.name)).started

    async def begin(suffix="1-1", **changes):
        draft = pb.RunStarted(agent="subagent", parent_id=parent.run.id)
        draft = pb.RunStarted.FromString(started.SerializeToString() + draft.SerializeToString())
        draft.MergeFrom(pb.RunStarted(**changes))
        child = RunState(RunName("local", f"{parent.run.id}-{suffix}"))
        assert await append(parent.client, child, pb.RunEvent(started=draft))
        return child

    for asking in (
        begin(approved_tools=["github_comment"]),
        begin(snapshot={"scope": {"tenant": "other"}}),
        begin(definitions={"subagent": "{}"}),
        begin(budget={"steps": 11}),
        begin(agent="lean"),
        begin(attempts=2),
        begin("2-1"),
        begin("1-1-1-1"),
    ):
        assert await refusal(asking) == Code.FORBIDDEN
    child = await begin()
    approval = pb.RunEvent(control={"action": pb.ACTION_APPROVE, "number": 1})
    assert await refusal(append(parent.client, child, approval)) == Code.FORBIDDEN
    await parent.write(child_started={"run_id": child.name.id})
    await parent.client.launch(child.name)
    below = await worker_of(await runs.get(child.name.id))
    assert await refusal(below.client.read(parent.name)) == Code.FORBIDDEN


async def test_a_write_to_a_tracker_needs_the_approval_of_that_very_call(
    installation, worker_of, tmp_path
):
    with Jira(tmp_path, cloud=True) as jira:
        named = {name.removeprefix("ROOTWARD_"): value for name, value in jira.variables.items()}
        runs = await installation.start(**named)
        own = await worker_of(await runs.start("jira", "Comment."))

        def comment(text="Seen."):
            request = tracker_pb2.UseTrackerRequest(
                scope=own.scope, tracker="jira", reference="APP-12", occasion=own.run.id, text=text
            )
            request.action = tracker_pb2.TRACKER_ACTION_COMMENT
            return own.services.agent.use_tracker(request)

        assert await refusal(comment()) == Code.FORBIDDEN
        call = await own.reply("jira_comment", issue="APP-12", text="Seen.")
        await own.write(tool_started={"number": 1, "call": call})
        assert await refusal(comment()) == Code.FORBIDDEN
        disguised = own.write(approval_requested={"number": 1, "call": {"name": "jira_read"}})
        assert await refusal(disguised) == Code.FORBIDDEN
        await own.write(approval_requested={"number": 1, "call": call})
        for asking in (
            own.write(control={"action": pb.ACTION_APPROVE, "number": 1}),
            own.write(tool_finished={"number": 1}),
        ):
            assert await refusal(asking) == Code.FORBIDDEN
        await runs.control(own.run, "approve", number=1)
        assert await refusal(comment("Something else.")) == Code.FORBIDDEN
        assert jira.comments == []
        await comment()
        assert len(jira.comments) == 1

        await own.write(tool_finished={"number": 1})
        call = await own.reply("jira_comment", issue="APP-12", text="Again.")
        await own.write(approval_requested={"number": 2, "call": call})
        await runs.control(own.run, "deny", number=2)
        await own.write(tool_started={"number": 2, "call": call})
        assert await refusal(comment("Again.")) == Code.FORBIDDEN


async def test_an_mcp_tools_approval_is_good_for_one_use(installation, worker_of):
    runs = await installation.start(MCP_SERVERS=json.dumps({"notes": NOTES}))
    yaml = HEAD + "mcp: {notes: [erase]}"
    await runs.agent.save_definition(SaveDefinitionRequest(scope=runs.scope, yaml=yaml))
    own = await worker_of(await runs.start("mine"))

    def use(tool):
        request = CallMcpToolRequest(scope=own.scope, server="notes", tool=tool, arguments="{}")
        return own.services.agent.call_mcp_tool(request)

    call = await own.reply("notes_erase")
    await own.write(approval_requested={"number": 1, "call": call})
    await runs.control(own.run, "approve", number=1)
    await own.write(tool_started={"number": 1, "call": call})
    assert await refusal(use("look_up")) == Code.FORBIDDEN
    assert (await use("erase")).text == "Erased."
    assert await refusal(use("erase")) == Code.FORBIDDEN


def test_every_method_that_a_workers_code_calls_is_passed_on():
    root = Path(rootward_agent.__file__).parent
    files = [Path(graph_answers.__file__)]
    for package in "loop", "tools", "method", "verification", "editing", "runtime":
        files += (root / package).rglob("*.py")
    pattern = r"(parser|graph|vector|inference|agent)\.(\w+)\("
    called = {found for file in files for found in re.findall(pattern, file.read_text())}
    methods = {(s, name) for s, name in called if name in [m.name for m in methods_of(s)]}
    methods.remove(("graph", "find_text"))  # Only MCP asks for that answer; an agent has `grep`.
    assert methods == {(method.service, method.name) for method in passed_on()}

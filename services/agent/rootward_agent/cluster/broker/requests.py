"""What a worker may ask of the other services."""

from typing import Any

from rootward.ownership import without_actor
from rootward.rpc.methods import Method, methods_of
from rootward.services import NAMES
from rootward_agent.cluster.broker.events import refused
from rootward_agent.definitions import definition_of
from rootward_agent.runs.state import RunState
from rootward_agent.tools.custom import MCP_RPC
from rootward_agent.tools.registry import built_in_tools

_FOR_THE_WORKER = (
    *("parser.read_archive", "parser.check_syntax", "vector.locate"),
    *("graph.get_symbol", "graph.get_impact"),
    *("graph.list_units", "graph.list_symbols", "graph.read_file"),
    *("graph.write_observations", "graph.list_recorded_tests"),
    *("inference.get_model", "inference.chat"),
)
"""What the loop and the environment call themselves. Each tool declares its own."""


def passed_on() -> list[Method]:
    declared = (rpc for tool in built_in_tools().values() for rpc in tool.rpcs)
    rpcs = {*_FOR_THE_WORKER, MCP_RPC, *declared}
    return [m for name in NAMES for m in methods_of(name) if f"{name}.{m.name}" in rpcs]


def check_request(state: RunState, method: Method, request: Any) -> None:
    started = state.started
    if state.result:
        raise refused("anything once the run has ended")
    if hasattr(request, "scope"):
        if without_actor(request.scope) != without_actor(started.snapshot.scope):
            raise refused("anything but its own snapshot")
        # It acts for the run's owner, whomever it names.
        request.scope.CopyFrom(started.snapshot.scope)
    if started.HasField("given") and method.service in ("inference", "vector", "agent"):
        raise refused("more than verifying its patch needs")
    if started.HasField("recording") and method.service in ("inference", "agent"):
        raise refused("more than recording tests needs")
    is_for_graph = started.HasField("recording") and not started.recording.locate
    if method.name == "write_observations" and not is_for_graph:
        raise refused("changing the graph")
    if method.name in ("get_model", "chat") and request.model != definition_of(started).model:
        raise refused("another model than its agent's")

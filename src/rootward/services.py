"""The six services as their callers see them, and what each is built from."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rootward.bus import Bus
from rootward.config import Settings
from rootward.telemetry import Telemetry

if TYPE_CHECKING:
    from rootward.v1.agent_api import AgentService
    from rootward.v1.common_pb2 import Scope
    from rootward.v1.gateway_api import GatewayService
    from rootward.v1.graph_api import GraphService
    from rootward.v1.inference_api import InferenceService
    from rootward.v1.parser_api import ParserService
    from rootward.v1.vector_api import VectorService

NAMES = ("parser", "graph", "vector", "inference", "agent", "gateway")
LOCAL_TENANT = "local"


def _stub(name: str) -> Any:
    return cached_property(lambda services: services._connect(name))


class Services:
    """Stubs of the services. Each is made on first use, so a command imports only what it needs."""

    parser: ParserService = _stub("parser")
    graph: GraphService = _stub("graph")
    vector: VectorService = _stub("vector")
    inference: InferenceService = _stub("inference")
    agent: AgentService = _stub("agent")
    gateway: GatewayService = _stub("gateway")

    def __init__(self, connect: Callable[[str], object]) -> None:
        self._connect = connect


@dataclass(frozen=True)
class Runtime:
    """What a service's `assembly.assemble` receives."""

    settings: Settings
    bus: Bus
    services: Services
    telemetry: Telemetry
    resources: AsyncExitStack
    """Closed when the process stops."""
    serving: bool = False
    """Whether this is a server, which runs the `work` method of each service that has one."""
    enrich_later: Callable[[Scope], None] | None = None
    """Starts to enrich a branch in the background. Without it, a search waits for that."""

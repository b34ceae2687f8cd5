"""The six services as their callers see them, and what each is built from."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

from rootward.bus import Bus
from rootward.config import Settings
from rootward.telemetry import Telemetry

if TYPE_CHECKING:
    from rootward.v1.agent_api import AgentService
    from rootward.v1.gateway_api import GatewayService
    from rootward.v1.graph_api import GraphService
    from rootward.v1.inference_api import InferenceService
    from rootward.v1.parser_api import ParserService
    from rootward.v1.vector_api import VectorService

NAMES = ("parser", "graph", "vector", "inference", "agent", "gateway")
LOCAL_TENANT = "local"


class Services:
    """Stubs of the services. Each is made on first use, so a command imports only what it needs."""

    def __init__(self, connect: Callable[[str], object]) -> None:
        self._connect = connect

    @cached_property
    def parser(self) -> ParserService:
        return cast("ParserService", self._connect("parser"))

    @cached_property
    def graph(self) -> GraphService:
        return cast("GraphService", self._connect("graph"))

    @cached_property
    def vector(self) -> VectorService:
        return cast("VectorService", self._connect("vector"))

    @cached_property
    def inference(self) -> InferenceService:
        return cast("InferenceService", self._connect("inference"))

    @cached_property
    def agent(self) -> AgentService:
        return cast("AgentService", self._connect("agent"))

    @cached_property
    def gateway(self) -> GatewayService:
        return cast("GatewayService", self._connect("gateway"))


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

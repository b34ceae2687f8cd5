"""Puts the services together."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib import import_module

from rootward.bus import Bus
from rootward.bus.embedded import embedded_bus
from rootward.config import Settings
from rootward.errors import Code, RootwardError, invalid
from rootward.home import secure_home
from rootward.network import Network
from rootward.rpc.methods import Handler, stub
from rootward.rpc.wrapper import wrap
from rootward.services import Runtime, Services
from rootward.telemetry import Telemetry
from rootward.v1.common_pb2 import Scope

ALL = "all"


class Wiring:
    """Builds each service of this process once, and reaches the others over gRPC.

    `serves` is a service's name or `ALL`, and `None` in a command, which is no server.
    """

    def __init__(
        self, settings: Settings, bus: Bus, resources: AsyncExitStack, serves: str | None
    ) -> None:
        self._serves = serves
        self._reporting = bool(serves or settings.telemetry.otlp_url)
        self.built: dict[str, object] = {}
        telemetry = Telemetry()
        if self._reporting:
            from rootward.otel import ReportedTelemetry

            name = "rootward" if serves in (None, ALL) else f"rootward-{serves}"
            telemetry = ReportedTelemetry(settings.telemetry, name, network=Network.of(settings))
            resources.push_async_callback(telemetry.close)
        services = Services(lambda name: stub(name, self._handler(name)))
        self.runtime = Runtime(settings, bus, services, telemetry, resources, bool(serves))

    def service(self, name: str) -> object:
        if name not in self.built:
            self.built[name] = import_module(f"rootward_{name}.assembly").assemble(self.runtime)
        return self.built[name]

    def _handler(self, name: str) -> Handler:
        if self._serves not in (None, ALL, name):
            return self._over_grpc(name)
        handler = wrap(self.service(name))
        if not self._reporting:
            return handler
        from rootward.rpc.observed import observed

        handle = observed(
            lambda m, request, _: handler(m, request), self.runtime.telemetry, "local"
        )
        return lambda method, request: handle(method, request, {})

    def _over_grpc(self, name: str) -> Handler:
        from rootward.rpc.grpc_client import GrpcChannel
        from rootward.rpc.retries import retrying
        from rootward.rpc.tls import identity_of

        cluster, telemetry = self.runtime.settings.cluster, self.runtime.telemetry
        if not (address := getattr(cluster, name)):
            message = f"The {name} service has no address; set ROOTWARD_CLUSTER_{name.upper()}."
            raise RootwardError(Code.UNAVAILABLE, message)
        channel = GrpcChannel(
            address,
            lambda: {"authorization": f"Bearer {cluster.token}"} | telemetry.carrier(),
            timeout=cluster.timeout,
            stream_timeout=cluster.stream_timeout,
            tls=identity_of(cluster),
        )
        self.runtime.resources.push_async_callback(channel.close)
        return retrying(channel, cluster.patience)


@asynccontextmanager
async def open_wiring(settings: Settings, serves: str | None = None) -> AsyncIterator[Wiring]:
    secure_home(settings.home)
    async with AsyncExitStack() as resources:
        if settings.nats.url:
            try:
                from rootward.bus.nats import nats_bus
            except ImportError:
                raise invalid("NATS needs Rootward's `cluster` extra; install it.") from None
            bus = await nats_bus(settings.nats, resources, settings.server.lease)
        else:
            bus = embedded_bus(settings.home, resources, settings.server.lease)
        yield Wiring(settings, bus, resources, serves)


@asynccontextmanager
async def open_runtime(
    settings: Settings,
    given: Mapping[str, object] | None = None,
    enrich_later: Callable[[Scope], None] | None = None,
) -> AsyncIterator[Runtime]:
    """Every service in this process. `given` holds services, by name, that are built already."""
    async with open_wiring(settings) as wiring:
        wiring.built |= given or {}
        wiring.runtime = replace(wiring.runtime, enrich_later=enrich_later)
        yield wiring.runtime

"""A server process: some of the services, their workers, and the ports that they answer on."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from starlette.applications import Starlette

from rootward.config import Settings
from rootward.errors import RootwardError, invalid
from rootward.rpc.calls import AccessLog
from rootward.rpc.grpc_server import GrpcServer
from rootward.rpc.http_server import HttpServer, health_routes
from rootward.rpc.methods import methods_of
from rootward.rpc.observed import observed
from rootward.rpc.routes import public_methods
from rootward.rpc.tls import identity_of
from rootward.rpc.tokens import require_token
from rootward.rpc.wrapper import wrap
from rootward.services import NAMES, Runtime
from rootward_cli.home.daemon import is_loopback
from rootward_cli.server.background import background_services
from rootward_cli.server.backlogs import Backlogs
from rootward_cli.wiring import ALL, open_wiring

SECRET_LENGTH = 16
LAG_SECONDS = 0.25
_log = logging.getLogger("rootward.server")


@dataclass
class Server:
    runtime: Runtime
    port: int = 0
    grpc_port: int = 0
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Set from outside to ask for a stop, and from inside when a worker fails."""
    failed: bool = False

    async def not_ready_reason(self) -> str:
        if self.stopping.is_set():
            return "stopping"
        try:
            async with asyncio.timeout(2):
                await self.runtime.bus.records.get("_bus.format")
        except (RootwardError, TimeoutError):
            return "the bus does not answer"
        return ""

    async def work(self) -> None:
        """Measure how late the event loop is, which every call in this process pays."""
        clock = asyncio.get_running_loop().time
        while True:
            due = clock() + LAG_SECONDS
            await asyncio.sleep(LAG_SECONDS)
            self.runtime.telemetry.observe("loop_lag_seconds", max(clock() - due, 0))

    def worker_ended(self, worker: asyncio.Task[None]) -> None:
        if not worker.cancelled() and (error := worker.exception()):
            _log.error("A worker failed, so the server stops", exc_info=error)
            self.failed = True
            self.stopping.set()


@asynccontextmanager
async def running(settings: Settings, serves: str = ALL) -> AsyncIterator[Server]:
    """On leaving, jobs are requeued and calls in progress get `server.drain` to finish."""
    _check(settings, serves)
    options = settings.server
    async with open_wiring(settings, serves) as wiring, AsyncExitStack() as started:
        runtime = wiring.runtime
        # On NATS, other replicas share the work, and pods have their own CPU.
        background = runtime.services if runtime.bus.shared else background_services(runtime)
        backlogs = Backlogs(runtime, background)
        started.push_async_callback(backlogs.close)
        runtime = wiring.runtime = replace(runtime, enrich_later=backlogs.start)
        server = Server(runtime)
        routes = health_routes(runtime.telemetry, server.not_ready_reason)
        hosted = [wiring.service(name) for name in NAMES[:-1] if serves in (ALL, name)]
        access = None
        if serves in (ALL, "gateway"):
            from rootward_gateway.assembly import Gateway

            gateway = Gateway(
                runtime, background, local=serves == ALL and is_loopback(options.host)
            )
            hosted.append(gateway)
            access = AccessLog(runtime.telemetry, options.access_log)
            handle = observed(gateway.handle, runtime.telemetry, "grpc")
            grpc = GrpcServer(public_methods(), handle, access)
            app, identity = gateway.application(routes), None
        else:
            handle = require_token(wrap(wiring.service(serves)), settings.cluster.token)
            grpc = GrpcServer(methods_of(serves), observed(handle, runtime.telemetry, "grpc"))
            app, identity = Starlette(routes=routes), identity_of(settings.cluster)

        http = HttpServer(app, options.drain, access)
        started.push_async_callback(lambda: asyncio.gather(http.stop(), grpc.stop(options.drain)))
        server.grpc_port = await grpc.start(options.host, options.grpc_port, identity)
        server.port = http.start(options.host, options.port)
        for service in (server, *hosted):
            if work := getattr(service, "work", None):
                worker = asyncio.create_task(work())
                worker.add_done_callback(server.worker_ended)
                started.push_async_callback(_end, worker)
        started.callback(server.stopping.set)
        yield server


async def _end(worker: asyncio.Task[None]) -> None:
    worker.cancel()
    with suppress(asyncio.CancelledError):
        await asyncio.wait([worker])


def _check(settings: Settings, serves: str) -> None:
    secrets = {}
    if serves != ALL:
        if not settings.nats.url:
            message = "Services that run apart share their state in NATS; set ROOTWARD_NATS_URL."
            raise invalid(message)
        secrets["CLUSTER_TOKEN"] = settings.cluster.token
    if serves in (ALL, "gateway"):
        secrets["SERVER_SECRET"] = settings.server.secret
        if settings.server.admin_key:
            secrets["SERVER_ADMIN_KEY"] = settings.server.admin_key
    for name, secret in secrets.items():
        if len(secret) < SECRET_LENGTH or not (secret.isascii() and secret.isprintable()):
            message = f"Set ROOTWARD_{name} to at least {SECRET_LENGTH} random ASCII characters."
            raise invalid(message)

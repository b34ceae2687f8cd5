"""Puts the services together."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from rootward.bus.embedded import embedded_bus
from rootward.config import Settings
from rootward.rpc.methods import stub
from rootward.rpc.wrapper import wrap
from rootward.services import Runtime, Services
from rootward.telemetry import Telemetry


@asynccontextmanager
async def open_runtime(
    settings: Settings, given: Mapping[str, object] | None = None
) -> AsyncIterator[Runtime]:
    """Every service in this process. `given` holds services, by name, that are built already."""

    def connect(name: str) -> object:
        if given and name in given:
            return stub(name, wrap(given[name]))
        return stub(name, wrap(import_module(f"rootward_{name}.assembly").assemble(runtime)))

    async with AsyncExitStack() as resources:
        bus = embedded_bus(settings.home, resources)
        runtime = Runtime(settings, bus, Services(connect), Telemetry(), resources)
        yield runtime

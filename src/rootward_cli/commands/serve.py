"""`rootward serve`."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext

import click

from rootward.config import Settings
from rootward.config.loading import load_settings
from rootward.services import LOCAL_TENANT, NAMES
from rootward_cli.home import daemon
from rootward_cli.wiring import ALL

OnReady = Callable[[str, str], None]
"""Takes the server's URL and its operator's key."""


@click.command()
@click.option("--service", type=click.Choice(NAMES), help="Run this one alone, as on a cluster.")
@click.option("--host", metavar="ADDRESS", help="Where to listen.  [default: 127.0.0.1]")
@click.option("--port", type=int, metavar="N", help="The HTTP port.  [default: 8420]")
@click.option("--grpc-port", type=int, metavar="N", help="The gRPC port.  [default: any free one]")
def serve(service: str | None, host: str | None, port: int | None, grpc_port: int | None) -> int:
    """Run the API and the web page, and keep indexed folders up to date.

    Without --service this is the local daemon: every service in one process. Commands use it
    while it runs. It makes an API key on its first start.
    """
    flags = {"server.host": host, "server.port": port, "server.grpc_port": grpc_port}
    return run_server(load_settings(os.environ, flags), service or ALL)


def run_server(settings: Settings, serves: str = ALL, on_ready: OnReady | None = None) -> int:
    with daemon.daemon_lock(settings.home) if serves == ALL else nullcontext():
        return asyncio.run(_serve(settings, serves, on_ready))


async def _serve(given: Settings, serves: str, on_ready: OnReady | None) -> int:
    from rootward.allocator import return_freed_memory
    from rootward.logs import log_as_json
    from rootward_cli.server import running

    settings = daemon.with_secrets(given) if serves == ALL else given
    log_as_json(serves)
    # While a thread computes, the event loop waits this long after each of its system calls.
    sys.setswitchinterval(0.001)
    return_freed_memory()
    async with running(settings, serves) as server:
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, server.stopping.set)
        host = settings.server.host
        place = f"[{host}]" if ":" in host else host
        url = f"http://{place}:{server.port}"
        click.echo(f"Serving on {url}, and gRPC on {place}:{server.grpc_port}")
        if serves == ALL and not given.server.admin_key:
            click.echo(f"The API key is in {daemon.secrets_file(settings.home)}")
        if serves == ALL and daemon.is_loopback(host) and settings.server.tenant == LOCAL_TENANT:
            daemon.announce(settings, url)
        if on_ready:
            await asyncio.to_thread(on_ready, url, settings.server.admin_key)
        await server.stopping.wait()
        if serves == ALL:
            daemon.withdraw(settings.home)
    return int(server.failed)

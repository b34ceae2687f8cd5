"""Commands that only make sense with a server."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import wraps
from typing import Any

import click
from google.protobuf.timestamp_pb2 import Timestamp

from rootward.client import Client
from rootward.errors import Code, RootwardError
from rootward_cli.daemon import find_daemon
from rootward_cli.output import printable
from rootward_cli.session import Session, command

Body = Callable[..., Awaitable[int | None]]


@asynccontextmanager
async def client_of(session: Session) -> AsyncIterator[Client]:
    if isinstance(session.services, Client):
        yield session.services
        return
    daemon = find_daemon(session.settings.home)
    if daemon is None:
        message = "This needs a server; start one with `rootward serve`, or run `rootward login`."
        raise RootwardError(Code.UNAVAILABLE, message)
    async with Client(daemon.url, daemon.key) as client:
        yield client


def server_command(group: click.Group, name: str) -> Callable[[Body], click.Command]:
    """Adds a coroutine to `group` that takes a `Client` and whether to print JSON."""

    def decorate(body: Body) -> click.Command:
        @wraps(body)
        async def connected(session: Session, **options: Any) -> int | None:
            async with client_of(session) as client:
                return await body(client, session.as_json, **options)

        made = command(name, repo=False)(connected)
        group.add_command(made)
        return made

    return decorate


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]], if_none: str) -> None:
    cells = [[" ".join(printable(str(cell)).split()) for cell in row] for row in rows]
    if not cells:
        click.echo(if_none)
        return
    widths = [max(map(len, column)) for column in zip(heads, *cells, strict=True)]
    for row in (heads, *cells):
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        click.secho(line, bold=row is heads)


def moment(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M}Z" if time.seconds else ""

"""What every command starts from: settings, services and an up-to-date snapshot."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from rootward.config import Settings
from rootward.errors import Code, RootwardError, invalid
from rootward.network import Network
from rootward.v1.common_pb2 import Scope
from rootward_cli.home.daemon import find_daemon, secrets_file, settings_digest, with_secrets
from rootward_cli.home.logins import find_login
from rootward_cli.session.local import Indexed, Session, source_of
from rootward_cli.wiring import open_runtime

if TYPE_CHECKING:
    from rootward.client import Client

__all__ = ["Indexed", "Session", "client_of", "open_session", "source_of"]


@asynccontextmanager
async def open_session(
    settings: Settings,
    *,
    as_json: bool = False,
    repo: str | None = None,
    ref: str | None = None,
    local: bool = False,
    managed: bool = False,
) -> AsyncIterator[Session]:
    """Use the server that the user logged in to, or else the daemon, or else this process."""
    if local and managed:
        raise click.UsageError("--local and --managed exclude each other; drop one.")
    login, tenant = None if local else find_login(settings), settings.remote.tenant
    if login or managed:
        from rootward.client import Client
        from rootward_cli.session.remote import ManagedSession

        if login is None:
            raise invalid("You are not logged in; run `rootward login URL`.")
        network = Network.of(settings)
        async with Client(
            login.url, login.key, patience=2, network=network, tenant=tenant
        ) as client:
            yield ManagedSession(settings, client, as_json, repo, ref)
    # Under other settings, such as another model, the daemon would give other answers.
    elif (daemon := find_daemon(settings.home)) and daemon.settings == settings_digest(settings):
        from rootward.client import Client
        from rootward_cli.session.remote import DaemonSession

        async with Client(daemon.url, daemon.key, tenant=tenant) as client:
            yield DaemonSession(settings, client, as_json, repo, ref)
    else:
        # Credentials that were stored through the daemon are encrypted with its secret.
        own = with_secrets(settings) if secrets_file(settings.home).exists() else settings
        async with open_runtime(own, enrich_later=partial(_enrich_later, own)) as runtime:
            yield Session(settings, runtime.services, as_json, repo, ref)


def _enrich_later(settings: Settings, branch: Scope) -> None:
    from rootward_cli.session import background

    background.start(settings, branch)


@asynccontextmanager
async def client_of(session: Session) -> AsyncIterator["Client"]:
    """The session's server, or else the daemon, whatever its settings."""
    from rootward.client import Client

    if isinstance(session.services, Client):
        yield session.services
        return
    if not (daemon := find_daemon(session.settings.home)):
        remedy = "start one with `rootward serve`, or run `rootward login`"
        raise RootwardError(Code.UNAVAILABLE, f"This needs a server; {remedy}.")
    async with Client(daemon.url, daemon.key, tenant=session.settings.remote.tenant) as client:
        yield client

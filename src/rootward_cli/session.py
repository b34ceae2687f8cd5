"""What every command starts from: settings, services and an up-to-date snapshot."""

import asyncio
import functools
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from rootward.config import Settings
from rootward.config.loading import load_settings
from rootward.errors import Code, RootwardError
from rootward.services import LOCAL_TENANT, Services
from rootward.v1.common_pb2 import Progress, Scope, Skipped
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, IndexResult, Source
from rootward_cli.daemon import digest_of, find_daemon
from rootward_cli.logins import find_login
from rootward_cli.output import progress_bar
from rootward_cli.wiring import open_runtime

_GIT_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")


class Indexed(NamedTuple):
    result: IndexResult
    skipped: list[Skipped]


@dataclass
class Session:
    settings: Settings
    services: Services
    as_json: bool
    repo: str | None
    ref: str | None
    progress: Callable[[], AbstractContextManager[Callable[[Progress], None]]] = progress_bar
    """Where the progress of indexing goes."""

    @property
    def tenant(self) -> Scope:
        """The scope of requests that are about no repository."""
        return Scope(tenant=LOCAL_TENANT)

    async def scope(self) -> Scope:
        """The newest snapshot of the repository, after bringing its structure up to date."""
        return (await self.index()).result.snapshot.scope

    async def index(self, repo: str | None = None, *, asked: bool = False) -> Indexed:
        """`asked` tells the `index` command from a query, which sends a server nothing new."""
        request = IndexRequest(scope=self.tenant, source=source_of(repo or self.repo, self.ref))
        try:
            return await self._index(request)
        except RootwardError as error:
            if error.reason != "index_damaged":
                raise
            return await self._index(request)

    async def _index(self, request: IndexRequest) -> Indexed:
        result, skipped = IndexResult(), list[Skipped]()
        with self.progress() as show:
            async for step in self._steps(request):
                if step.HasField("progress"):
                    show(step.progress)
                skipped.extend(step.skipped.files)
                result.MergeFrom(step.result)
        return Indexed(result, skipped)

    def _steps(self, request: IndexRequest) -> AsyncIterator[IndexResponse]:
        return self.services.parser.index(request)


def is_git_url(repo: str) -> bool:
    return bool(_GIT_URL.match(repo)) and not os.path.exists(repo)


def source_of(repo: str | None, ref: str | None) -> Source:
    if repo and is_git_url(repo):
        return Source(url=repo, ref=ref or "")
    if repo:
        folder = Path(repo).expanduser().resolve()
    else:
        here = Path.cwd()
        folder = next((p for p in (here, *here.parents) if (p / ".git").exists()), here)
    if not folder.is_dir():
        fault = "is not a folder" if folder.exists() else "does not exist"
        raise RootwardError(Code.NOT_FOUND, f"{repo} {fault}; name a folder or a git URL.")
    return Source(folder=str(folder), ref=ref or "")


def command(
    name: str | None = None, *, repo: bool = True, settings: Mapping[str, str] | None = None
) -> Callable[[Callable[..., Awaitable[int | None]]], click.Command]:
    """Make a command of a coroutine that takes a `Session` and may return an exit status.

    It adds the common options and, with `repo`, `--repo` and `--ref`. `settings` maps its own
    options to the settings that they override, as in `{"max_steps": "agent.max_steps"}`.
    """

    def decorate(body: Callable[..., Awaitable[int | None]]) -> click.Command:
        async def run(options: dict[str, Any]) -> int | None:
            flags = {setting: options.pop(option) for option, setting in (settings or {}).items()}
            loaded = load_settings(os.environ, flags)
            place = (options.pop("repo"), options.pop("ref")) if repo else (None, None)
            shared = options.pop("as_json"), *place
            async with _open(loaded, options.pop("local"), options.pop("managed")) as (kind, stubs):
                return await body(kind(loaded, stubs, *shared), **options)

        @functools.wraps(body)
        def callback(**options: Any) -> int | None:
            return asyncio.run(run(options))

        made = click.command(name)(callback)
        if repo:
            about = "A folder or a git URL.  [default: the current repository]"
            made.params += [
                click.Option(["--repo"], metavar="PATH|URL", help=about),
                click.Option(["--ref"], metavar="REF", help="A branch, tag or commit."),
            ]
        made.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."),
            click.Option(
                ["--local"], is_flag=True, help="Work on this machine, even if logged in."
            ),
            click.Option(["--managed"], is_flag=True, help="Use the server that you logged in to."),
        ]
        return made

    return decorate


@asynccontextmanager
async def _open(
    settings: Settings, local: bool, managed: bool
) -> AsyncIterator[tuple[type[Session], Services]]:
    if local and managed:
        raise click.UsageError("--local and --managed exclude each other; drop one.")
    login = None if local else find_login(settings)
    if login or managed:
        from rootward.client import Client
        from rootward_cli.remote import ManagedSession

        if login is None:
            raise RootwardError(Code.INVALID, "You are not logged in; run `rootward login URL`.")
        async with Client(login.url, login.key, patience=2) as client:
            yield ManagedSession, client
    # Under other settings, such as another model, the daemon would give other answers.
    elif (daemon := find_daemon(settings.home)) and daemon.settings == digest_of(settings):
        from rootward.client import Client
        from rootward_cli.remote import DaemonSession

        async with Client(daemon.url, daemon.key) as client:
            yield DaemonSession, client
    else:
        async with open_runtime(settings) as runtime:
            yield Session, runtime.services

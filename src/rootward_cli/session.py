"""What every command starts from: settings, services and an up-to-date snapshot."""

import asyncio
import functools
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

from rootward.config import Settings
from rootward.config.loading import load_settings
from rootward.errors import Code, RootwardError
from rootward.services import LOCAL_TENANT, Services
from rootward.v1.common_pb2 import Scope, Skipped
from rootward.v1.parser_pb2 import IndexRequest, IndexResult, Source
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

    @property
    def tenant(self) -> Scope:
        """The scope of requests that are about no repository."""
        return Scope(tenant=LOCAL_TENANT)

    async def scope(self) -> Scope:
        """The newest snapshot of the repository, after bringing its structure up to date."""
        return (await self.index()).result.snapshot.scope

    async def index(self, repo: str | None = None) -> Indexed:
        request = IndexRequest(scope=self.tenant, source=source_of(repo or self.repo, self.ref))
        try:
            return await self._index(request)
        except RootwardError as error:
            if error.reason != "index_damaged":
                raise
            return await self._index(request)

    async def _index(self, request: IndexRequest) -> Indexed:
        result, skipped = IndexResult(), list[Skipped]()
        with progress_bar() as show:
            async for step in self.services.parser.index(request):
                if step.HasField("progress"):
                    show(step.progress)
                skipped.extend(step.skipped.files)
                result.MergeFrom(step.result)
        return Indexed(result, skipped)


def source_of(repo: str | None, ref: str | None) -> Source:
    if repo and _GIT_URL.match(repo) and not os.path.exists(repo):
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

    It adds `--json` and, with `repo`, `--repo` and `--ref`. `settings` maps the command's own
    options to the settings that they override, as in `{"max_steps": "agent.max_steps"}`.
    """

    def decorate(body: Callable[..., Awaitable[int | None]]) -> click.Command:
        async def run(options: dict[str, Any]) -> int | None:
            flags = {setting: options.pop(option) for option, setting in (settings or {}).items()}
            loaded = load_settings(os.environ, flags)
            shared = options.pop("as_json"), options.pop("repo", None), options.pop("ref", None)
            async with open_runtime(loaded) as runtime:
                return await body(Session(loaded, runtime.services, *shared), **options)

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
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
        return made

    return decorate

"""A session whose services run in this process."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from rootward.config import Settings
from rootward.errors import not_found
from rootward.services import LOCAL_TENANT, Services
from rootward.v1.common_pb2 import Progress, Scope, Skipped, Snapshot
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, IndexResult, SkippedFiles, Source
from rootward_cli.output import note, plain, print_json, progress_bar

_MANY_FILES = 200
_WAIT = "Preparing search by meaning, for up to {seconds} s. What is done is kept, also on Ctrl-C."
_GIT_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")


class Indexed(NamedTuple):
    result: IndexResult
    skipped: list[Skipped]
    unlisted: Mapping[str, int] = {}
    """How many more files were skipped, by reason."""


@dataclass
class Session:
    settings: Settings
    services: Services
    as_json: bool
    repo: str | None
    ref: str | None
    progress: Callable[[], AbstractContextManager[Callable[[Progress], None]]] = progress_bar
    """Where the progress of indexing goes."""
    keeps_branch: bool = False
    """Whether to stay on one branch of snapshots after an edit, as a conversation must."""
    snapshot: Snapshot | None = None
    """The result of the last `index` call."""
    skipped_examples: int | None = 0
    """How many skipped files of each reason `index` must list at least. `None` is all."""

    @property
    def tenant(self) -> Scope:
        """The scope of requests that need no repository."""
        return Scope(tenant=LOCAL_TENANT)

    async def scope(self) -> Scope:
        """The newest snapshot of the repository, after bringing its structure up to date."""
        return (await self.index()).result.snapshot.scope

    async def index(self, repo: str | None = None, *, explicit: bool = False) -> Indexed:
        """Only an `explicit` call, as by `rootward index`, sends a server a new folder."""
        indexed = await self._index(repo or self.repo, explicit)
        self.snapshot = indexed.result.snapshot
        return indexed

    async def show_catch_up(self, scope: Scope) -> Scope:
        """Show the progress of what a search would otherwise wait for in silence."""
        from rootward.v1.vector_pb2 import WatchCatchUpRequest

        announced = False
        with self.progress() as show:
            async for step in self.services.vector.watch_catch_up(WatchCatchUpRequest(scope=scope)):
                if step.progress.total >= _MANY_FILES and not announced:
                    announced = True
                    note(_WAIT.format(seconds=self.settings.enrich.catch_up_seconds))
                show(step.progress)
        return scope

    def indexer(
        self, repo: str, ref: str | None, show: Callable[[Progress], None]
    ) -> Callable[[], Awaitable[Scope]]:
        """The `scope` method of a session like this one, for another repository."""
        return replace(self, repo=repo, ref=ref, progress=lambda: nullcontext(show)).scope

    def print_result(self, result: Any) -> None:
        """Print a query's JSON, with the commit that it is about."""
        assert self.snapshot is not None
        print_json({**plain(result), **commit_json(self.snapshot)})

    async def _index(self, repo: str | None, explicit: bool) -> Indexed:
        request = IndexRequest(scope=self.tenant, source=source_of(repo, self.ref))
        return await self._follow(self._steps(request))

    async def _follow(self, steps: AsyncIterator[IndexResponse]) -> Indexed:
        result, skipped = IndexResult(), SkippedFiles()
        with self.progress() as show:
            async for step in steps:
                if step.HasField("progress"):
                    show(step.progress)
                skipped.MergeFrom(step.skipped)
                result.MergeFrom(step.result)
        return Indexed(result, list(skipped.files), dict(skipped.unlisted))

    def _steps(self, request: IndexRequest) -> AsyncIterator[IndexResponse]:
        return self.services.parser.index(request)


def commit_json(snapshot: Snapshot) -> dict[str, Any]:
    return {"commit": snapshot.commit, "uncommitted": bool(snapshot.uncommitted)}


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
        raise not_found(f"{repo} {fault}; name a folder or a git URL.")
    return Source(folder=str(folder), ref=ref or "")

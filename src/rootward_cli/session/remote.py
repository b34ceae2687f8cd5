"""Sessions whose services run elsewhere: in the local daemon, or on a team's server."""

import os
from collections.abc import AsyncIterator
from pathlib import Path

from rootward.client import Client, pages
from rootward.errors import Code, RootwardError, did_you_mean
from rootward.urls import place_of
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.common_pb2 import Scope, Skipped
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, IndexResult
from rootward_cli import working_tree
from rootward_cli.output import note
from rootward_cli.private_files import read_private, write_private
from rootward_cli.session.local import Indexed, Session, is_git_url, source_of


class DaemonSession(Session):
    async def _steps(self, request: IndexRequest) -> AsyncIterator[IndexResponse]:
        asked = pb.IndexLocalRequest(source=request.source)
        async for response in self.services.gateway.index_local(asked):
            yield response.step


class ManagedSession(Session):
    """`--repo` is a repository's name or URL, a clone of it, or a folder that was uploaded."""

    services: Client

    async def index(self, repo: str | None = None, *, asked: bool = False) -> Indexed:
        repository = await self._repository(repo or self.repo, asked)
        if repository.state in (pb.REPOSITORY_STATE_QUEUED, pb.REPOSITORY_STATE_INDEXING) or (
            not repository.HasField("snapshot")
        ):
            with self.progress() as show:
                repository = await self.services.wait_for(
                    repository.name, enriched=False, on_progress=show
                )
        skipped = await self._skipped(repository) if asked else []
        return Indexed(IndexResult(snapshot=repository.snapshot), skipped)

    async def _repository(self, repo: str | None, asked: bool) -> pb.Repository:
        known = {each.name: each for each in await self.services.repositories()}
        if repo and is_git_url(repo):
            found = self._with_url(known, repo)
            if found is None:
                name = working_tree.name_for(repo, self.ref or "")
                return await self.services.add_repository(repo, name=name, ref=self.ref or "")
        elif repo in known and not self.ref:
            found = known[repo]
        elif repo and not os.path.exists(repo):
            message = f"The server has no repository `{repo}`{did_you_mean(repo, known)}."
            raise RootwardError(Code.NOT_FOUND, message)
        else:
            folder = Path(source_of(repo, None).folder)
            uploaded = known.get(working_tree.upload_name(folder))
            found = self._with_url(known, working_tree.origin_of(folder))
            if found is None:
                return await self._upload(folder, uploaded, asked)
            note(f"Using the server's `{found.name}`; --local includes your own changes.")
        return await self.services.refresh(found.name) if asked else found

    def _with_url(self, known: dict[str, pb.Repository], url: str) -> pb.Repository | None:
        wanted = place_of(url)
        same = [r for r in known.values() if r.url and place_of(r.url) == wanted]
        exact = [repository for repository in same if repository.ref == (self.ref or "")]
        return next(iter(exact or ([] if self.ref else same)), None)

    async def _upload(self, folder: Path, held: pb.Repository | None, asked: bool) -> pb.Repository:
        if self.ref:
            message = "The server does not have that ref; name the repository by its git URL."
            raise RootwardError(Code.NOT_FOUND, message)
        if held is None and not asked:
            message = f"The server does not have {folder}; send it with `rootward index`."
            raise RootwardError(Code.NOT_FOUND, message)
        name, files = working_tree.upload_name(folder), working_tree.files_of(folder)
        sent = self.settings.home / "uploads" / f"{name}.json"
        state = working_tree.fingerprint(files)
        if held and not asked and read_private(sent, str) == f"{held.created.seconds} {state}":
            return held
        archive = working_tree.pack(folder, files)
        if held:
            held = await self.services.refresh(name, archive=archive)
        else:
            held = await self.services.add_repository(name=name, archive=archive)
        write_private(sent, f"{held.created.seconds} {state}")
        return held

    async def _skipped(self, repository: pb.Repository) -> list[Skipped]:
        request = pb.ListSkippedRequest(scope=Scope(repository=repository.name), page_size=200)
        return [
            each
            async for page in pages(self.services.gateway.list_skipped, request)
            for each in page.files
        ]

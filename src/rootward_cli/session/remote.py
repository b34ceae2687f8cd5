"""Sessions whose services run elsewhere: in the local daemon, or on a team's server."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path

from rootward.checkouts import Checkout, Revision, working_tree_branch
from rootward.client import Client, pages
from rootward.errors import Code, Reason, did_you_mean, forbidden, ignoring, not_found
from rootward.ownership import PERSON
from rootward.rpc.wrapper import NAME
from rootward.urls import repo_key
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import ROLE_DEVELOPER
from rootward.v1.common_pb2 import Scope, Skipped, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, IndexResult
from rootward_cli.home.private_files import read_private, write_private
from rootward_cli.output import note
from rootward_cli.session import working_tree
from rootward_cli.session.local import Indexed, Session, is_git_url, source_of

Known = dict[str, pb.Repository]


class DaemonSession(Session):
    async def _steps(self, request: IndexRequest) -> AsyncIterator[IndexResponse]:
        local = pb.IndexLocalRequest(source=request.source, skipped_examples=self.skipped_examples)
        async for response in self.services.gateway.index_local(local):
            yield response.step


class ManagedSession(Session):
    """`--repo` is a repository's name or URL, a clone of it, or a folder that was uploaded."""

    services: Client

    async def _index(self, repo: str | None, explicit: bool) -> Indexed:
        before, indexed = self.snapshot, await self._find(repo, explicit)
        snapshot = indexed.result.snapshot
        if before is None or before.scope != snapshot.scope:
            note(f"Using the server's `{snapshot.scope.repository}` at {Revision.of(snapshot)}.")
        return indexed

    async def _find(self, repo: str | None, explicit: bool) -> Indexed:
        if repo and (named := await self._named(repo)):
            if self.ref:
                return await self._at(named, self.ref, explicit)
            return await self._default(named, explicit)
        known = {each.name: each for each in await self.services.repositories()}
        if repo and is_git_url(repo):
            found = _with_url(known, repo, self.ref or "")
            if found is None:
                return await self._index_branch(pb.IndexBranchRequest(url=repo, ref=self.ref or ""))
            return await self._at(found, self.ref or "", explicit)
        if repo and not os.path.exists(repo):
            raise not_found(f"The server has no repository `{repo}`{did_you_mean(repo, known)}.")
        folder = Path(source_of(repo, None).folder)
        checkout = Checkout.around(folder, self.settings.environment)
        if checkout and not checkout.includes(folder):
            checkout = None
        found = _with_url(known, working_tree.origin_of(folder), self.ref or "")
        if checkout is None or found is None:
            return await self._upload(known, folder, checkout, explicit)
        if self.ref:
            return await self._at_local_ref(found, checkout, self.ref, explicit)
        return await self._working_tree(found, checkout, explicit)

    async def _named(self, repo: str) -> pb.Repository | None:
        """A name that the server has now wins over a folder, and a former one does not."""
        if NAME.fullmatch(repo):
            with ignoring(Code.NOT_FOUND):
                request = pb.GetRepositoryRequest(scope=Scope(repository=repo))
                found = (await self.services.gateway.get_repository(request)).repository
                return found if found.name == repo or not os.path.exists(repo) else None
        return None

    async def _at(self, repository: pb.Repository, ref: str, explicit: bool) -> Indexed:
        """Fetch and index a ref. A reader, who may not, gets its last snapshot."""
        repository, caller = await self._with_snapshot(repository), await self._caller()
        scope = Scope(repository=repository.name, line=ref or "HEAD")
        if caller.role < ROLE_DEVELOPER and (held := await self._find_snapshot(scope)):
            return _unchanged(held)
        return await self._index_branch(pb.IndexBranchRequest(scope=scope, ref=ref))

    async def _at_local_ref(
        self, repository: pb.Repository, checkout: Checkout, ref: str, explicit: bool
    ) -> Indexed:
        """Resolve a ref in the local clone, since the git host's may be another commit."""
        commit = checkout.commit(ref)
        if not commit or checkout.commit(f"refs/remotes/origin/{ref}") == commit:
            indexed = await self._at(repository, ref, explicit)
            if commit in ("", indexed.result.snapshot.commit):
                return indexed
        with ignoring(Reason.NO_REF):
            return await self._at(repository, commit, explicit)
        message = f"The git host does not have `{ref}` ({commit[:12]}); push it, or use --local."
        raise not_found(message)

    async def _working_tree(
        self, repository: pb.Repository, checkout: Checkout, explicit: bool
    ) -> Indexed:
        """A snapshot of exactly the caller's commit and uncommitted changes."""
        if explicit:
            repository = await self.services.refresh(repository.name)
        repository, caller = await self._with_snapshot(repository), await self._caller()
        revision = await asyncio.to_thread(checkout.revision, self.settings.home)
        name = working_tree.upload_name(checkout.root)
        scope = Scope(repository=repository.name, line=working_tree_branch(caller.actor, name))
        held = await self._find_snapshot(scope)
        if held and Revision.of(held) == revision and not explicit:
            return _unchanged(held)
        is_default = revision.is_same_code(Revision.of(repository.snapshot))
        may_send = caller.role >= ROLE_DEVELOPER
        if is_default and not (may_send and (held or self.keeps_branch)):
            skipped = await self._skipped(repository) if explicit else []
            return Indexed(IndexResult(snapshot=repository.snapshot), skipped)
        if not may_send:
            message = (
                f"You have {revision}, the server has {Revision.of(repository.snapshot)}, and a"
                f" reader can't send code; use --local, or --repo {repository.name} for its copy."
            )
            raise forbidden(message)
        for base in working_tree.bases_of(checkout, repository.snapshot.commit):
            archive = await asyncio.to_thread(
                working_tree.pack_changes, checkout, base, revision, self.settings.home
            )
            request = pb.IndexBranchRequest(
                scope=scope, ref=base, upload=await self.services.upload(archive), working_tree=name
            )
            with ignoring(Reason.NO_REF):
                return await self._index_branch(request)
        raise not_found(f"{repository.url} has no commit of this branch; push it, or use --local.")

    async def _upload(
        self, known: Known, folder: Path, checkout: Checkout | None, explicit: bool
    ) -> Indexed:
        if self.ref:
            message = "The server does not have that ref; name the repository by its git URL."
            raise not_found(message)
        actor, name = (await self._caller()).actor, working_tree.upload_name(folder)
        personal = working_tree.upload_name(folder, actor)
        # An upload that was renamed still has the folder's name for its id.
        known = {each.id: each for each in known.values() if each.id} | known
        # Containers give many people the same host name and path.
        owner = known[name].owner if name in known else ""
        # A colleague's upload of that name is hidden from a person, and so seems not to exist.
        if personal in known or (owner != actor and (owner or actor.startswith(PERSON))):
            name = personal
        held = known.get(name)
        if held is None and not explicit:
            raise not_found(f"The server does not have {folder}; send it with `rootward index`.")
        files = working_tree.files_of(folder)
        revision = checkout.revision(self.settings.home) if checkout else Revision()
        sent = self.settings.home / "uploads" / f"{name}.json"
        state = f"{working_tree.fingerprint(files)} {revision.commit} {revision.uncommitted}"
        if not held or explicit or read_private(sent, str) != f"{held.created.seconds} {state}":
            archive = working_tree.pack(folder, files, revision)
            if held:
                held = await self.services.refresh(name, archive=archive)
            else:
                held = await self.services.add_repository(name=name, archive=archive)
            write_private(sent, f"{held.created.seconds} {state}")
        # This raises if indexing failed, rather than return an older upload's snapshot.
        held = await self._wait_for(held)
        return Indexed(
            IndexResult(snapshot=held.snapshot), await self._skipped(held) if explicit else []
        )

    async def _default(self, repository: pb.Repository, explicit: bool) -> Indexed:
        if explicit:
            repository = await self.services.refresh(repository.name)
        repository = await self._with_snapshot(repository)
        if repository.freshness.stale:
            note(f"`{repository.name}` may be out of date. {repository.freshness.stale}")
        skipped = await self._skipped(repository) if explicit else []
        return Indexed(IndexResult(snapshot=repository.snapshot), skipped)

    async def _with_snapshot(self, repository: pb.Repository) -> pb.Repository:
        is_busy = repository.state in (pb.REPOSITORY_STATE_QUEUED, pb.REPOSITORY_STATE_INDEXING)
        if is_busy or not repository.HasField("snapshot"):
            return await self._wait_for(repository)
        return repository

    async def _wait_for(self, repository: pb.Repository) -> pb.Repository:
        with self.progress() as show:
            return await self.services.wait_for(repository.name, enriched=False, on_progress=show)

    async def _index_branch(self, request: pb.IndexBranchRequest) -> Indexed:
        responses = self.services.gateway.index_branch(request)
        return await self._follow(response.step async for response in responses)

    async def _caller(self) -> pb.GetCallerResponse:
        return await self.services.gateway.get_caller(pb.GetCallerRequest())

    async def _find_snapshot(self, scope: Scope) -> Snapshot | None:
        with ignoring(Code.NOT_FOUND):
            found = await self.services.graph.get_snapshot(GetSnapshotRequest(scope=scope))
            return found.snapshot
        return None

    async def _skipped(self, repository: pb.Repository) -> list[Skipped]:
        request = pb.ListSkippedRequest(scope=Scope(repository=repository.name), page_size=200)
        return [
            each
            async for page in pages(self.services.gateway.list_skipped, request)
            for each in page.files
        ]


def _unchanged(snapshot: Snapshot) -> Indexed:
    return Indexed(IndexResult(snapshot=snapshot), [])


def _with_url(known: Known, url: str, ref: str) -> pb.Repository | None:
    """Prefers a repository that is indexed, then one of that ref or the default branch."""
    same = [r for r in known.values() if r.url and repo_key(r.url) == repo_key(url)]
    return min(
        same, key=lambda r: (not r.HasField("snapshot"), r.ref != ref, r.ref != ""), default=None
    )

"""A repository's further refs, and callers' working trees, each indexed as a branch of it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from rootward import jobs
from rootward.checkouts import working_tree_branch
from rootward.errors import Code, Reason, RootwardError, ignoring, invalid, not_ready
from rootward.permissions import Permissions
from rootward.rpc.methods import closing
from rootward.rpc.wrapper import checked_name
from rootward.services import Runtime, Services
from rootward.urls import allowed_url, checked_ref, repo_key
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import ROLE_ADMIN
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, SkippedFiles
from rootward.vault import Vault
from rootward_gateway.access.caller import Caller
from rootward_gateway.repositories.catalogue import Catalogue, Listing, note_branch
from rootward_gateway.repositories.deletion import Deletion
from rootward_gateway.repositories.freshness import confirmed
from rootward_gateway.repositories.indexing import (
    BRANCH_QUEUE,
    TENANT_CONCURRENCY,
    Indexing,
    refuse_if_deleting,
)
from rootward_gateway.repositories.names import names_of, new_id
from rootward_gateway.repositories.naming import names_for, reserving
from rootward_gateway.repositories.uploads import Uploads


@dataclass
class Branches:
    _runtime: Runtime
    _background: Services
    _catalogue: Catalogue
    _indexing: Indexing
    _uploads: Uploads
    _deletion: Deletion
    _vault: Vault
    _slots: dict[str, asyncio.Semaphore] = field(default_factory=dict)

    async def index_branch(
        self, request: pb.IndexBranchRequest, caller: Caller
    ) -> AsyncIterator[pb.IndexBranchResponse]:
        if bool(request.url) == bool(request.scope.repository):
            raise invalid("Name either a repository or a `url`.")
        if bool(request.upload) != bool(request.working_tree):
            raise invalid("`upload` and `working_tree` go together.")
        checked_ref(request.ref)
        slot = self._slots.setdefault(caller.tenant, asyncio.Semaphore(TENANT_CONCURRENCY))
        async with slot, closing(self._steps(request, caller)) as steps:
            async for step in steps:
                yield pb.IndexBranchResponse(step=step)

    async def queue(self, tenant: str, name: str, ref: str) -> None:
        await jobs.submit(self._runtime, BRANCH_QUEUE, tenant, f"{name} {ref}".encode())

    async def work(self) -> None:
        """Index the further branches that have moved, until cancelled."""

        async def handle(job: jobs.Job) -> None:
            name, _, ref = job.payload.decode().partition(" ")
            request = pb.IndexBranchRequest(scope=Scope(repository=name), ref=ref)
            with ignoring(Reason.NO_REPOSITORY), ignoring(Reason.NO_REF):
                async with closing(
                    self._steps(request, Caller(job.tenant, ROLE_ADMIN, ""))
                ) as steps:
                    async for _step in steps:
                        pass

        await jobs.work(
            self._runtime, BRANCH_QUEUE, handle, subject=lambda job: job.payload.decode()
        )

    async def _steps(
        self, request: pb.IndexBranchRequest, caller: Caller
    ) -> AsyncIterator[IndexResponse]:
        tenant, name = caller.tenant, request.scope.repository
        if request.url:
            url = allowed_url(request.url, self._runtime.settings.server.git_urls)
            vault = await self._vault.acting_for(tenant, caller.as_actor())
            name, is_known = await self._name_for(tenant, url, vault.permissions)
            if not is_known:
                new = pb.Repository(name=name, url=url, owner=caller.actor)
                new.credential = await vault.admit(tenant, url)
                try:
                    async with closing(self._add(tenant, new)) as steps:
                        async for step in steps:
                            yield step
                finally:
                    await self._deletion.erase_unlisted(Scope(tenant=tenant, repository=name))
        listing = await self._ready(tenant, name)
        index = IndexRequest(
            scope=Scope(tenant=tenant, repository=name),
            source=await self._indexing.source(tenant, listing),
        )
        index.source.ref = request.ref
        if request.upload:
            tree = checked_name("working tree", request.working_tree)
            index.scope.line = working_tree_branch(caller.actor, tree)
            index.source.changes = await self._uploads.join(caller, request.upload)
        try:
            async with (
                self._deletion.refusing_overlap(index.scope, writes=True),
                closing(self._background.parser.index(index)) as steps,
            ):
                async for step in steps:
                    if step.HasField("result"):
                        await self._record(tenant, request, step)
                    yield step
        finally:
            if request.upload:
                await self._uploads.drop(tenant, request.upload)

    async def _name_for(self, tenant: str, url: str, permissions: Permissions) -> tuple[str, bool]:
        """The repository that has a URL, or else an unused name for it; and which of the two."""
        known = {each.repository.name: each for each in await self._catalogue.all(tenant)}
        for name, listing in known.items():
            is_same = not listing.local and repo_key(listing.repository.url) == repo_key(url)
            if is_same and permissions.may_see(listing.repository):
                return name, True
        names = await names_of(self._runtime.bus.records, tenant)
        unused = (n for n in names_for(url) if n not in known and not names.has_seen(n))
        return next(unused, new_id(names_for(url)[0])), False

    async def _add(self, tenant: str, new: pb.Repository) -> AsyncIterator[IndexResponse]:
        """Index the default branch, and list the repository only once that has worked."""
        name, listing = new.name, Listing(new)
        async with reserving(self._runtime.bus, tenant, name) as reserved:
            if (other := reserved.holder) or reserved.free_id != name:
                if other and repo_key(other.repository.url) == repo_key(new.url):
                    return
                raise RootwardError(Code.CONFLICT, f"The name `{name}` was just taken; try again.")
            source = await self._indexing.source(tenant, listing)
            index = IndexRequest(scope=Scope(tenant=tenant, repository=name), source=source)
            skipped = SkippedFiles()
            async with closing(self._background.parser.index(index)) as steps:
                async for step in steps:
                    skipped.MergeFrom(step.skipped)
                    if step.HasField("progress"):
                        yield step
            listing.repository.state = pb.REPOSITORY_STATE_INDEXING
            await self._catalogue.save(tenant, listing)
            await self._indexing.indexed(tenant, name, step.result.snapshot, skipped)

    async def _ready(self, tenant: str, name: str) -> Listing:
        listing = await self._catalogue.get(tenant, name)
        repository = listing.repository
        refuse_if_deleting(repository)
        if not repository.url:
            raise invalid(f"`{name}` has no git URL, and so no other ref; add its URL.")
        if not repository.HasField("snapshot"):
            cause = repository.error or "It is being indexed; ask again when it is ready."
            raise not_ready(f"`{name}` has no index yet. {cause}")
        # A lost index is rebuilt first, since the first branch indexed becomes the default one.
        own = Scope(tenant=tenant, repository=name, line=repository.snapshot.scope.line)
        await self._runtime.services.graph.get_snapshot(GetSnapshotRequest(scope=own))
        return listing

    async def _record(
        self, tenant: str, request: pb.IndexBranchRequest, last: IndexResponse
    ) -> None:
        snapshot = last.result.snapshot
        ref = "" if request.upload else request.ref

        def note(repository: pb.Repository) -> None:
            refuse_if_deleting(repository)
            if snapshot.scope.line != repository.snapshot.scope.line:
                branch = pb.Branch(line=snapshot.scope.line, ref=ref, commit=snapshot.commit)
                if not request.upload:
                    branch.freshness.CopyFrom(confirmed(snapshot.commit))
                note_branch(repository, branch)
            elif snapshot.scope.snapshot > repository.snapshot.scope.snapshot:
                moved.append(repository.name)
                repository.snapshot.CopyFrom(snapshot)
                repository.freshness.CopyFrom(confirmed(snapshot.commit))

        moved = list[str]()
        await self._catalogue.update(tenant, snapshot.scope.repository, note)
        if moved:
            # The job finds nothing new to index, and goes on to the enrichment.
            await self._indexing.queue(tenant, snapshot.scope.repository)

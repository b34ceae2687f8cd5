"""The jobs that take a repository from queued to ready."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rootward import jobs
from rootward.bus import key
from rootward.errors import Code, Reason, RootwardError, not_ready
from rootward.git_sign_in import sign_in_to_git
from rootward.jobs.deletion_lock import unless_deleted
from rootward.rpc.methods import closing
from rootward.services import Runtime, Services
from rootward.urls import allowed_url
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.common_pb2 import Progress, Scope, Snapshot
from rootward.v1.graph_pb2 import SetDefaultLineRequest
from rootward.v1.inference_pb2 import EnrichRequest
from rootward.v1.parser_pb2 import (
    IndexRequest,
    IndexResponse,
    ResolveRefsRequest,
    SkippedFiles,
    Source,
)
from rootward.v1.vector_pb2 import PrepareSearchAcrossRequest
from rootward.vault import Vault
from rootward_gateway.repositories.catalogue import Catalogue, Listing, note_branch, searchable
from rootward_gateway.repositories.freshness import confirmed
from rootward_gateway.repositories.uploads import archive_key

QUEUES = INDEX_QUEUE, ENRICH_QUEUE = "index", "enrich"
BRANCH_QUEUE = "branch"
"""Its payload is a repository's id, a space and a ref."""
FIX_QUEUE = "labelled"
INDEXING_STATES = (pb.REPOSITORY_STATE_QUEUED, pb.REPOSITORY_STATE_INDEXING)
CONCURRENCY = 4
TENANT_CONCURRENCY = 2
"""One tenant's share of a queue's `CONCURRENCY`, so that its backlog leaves room for others."""
REPORT_SECONDS = 0.5
_log = logging.getLogger(__name__)


def skipped_key(tenant: str, name: str) -> str:
    return key(tenant, "skipped", name)


def _work_lock(tenant: str, name: str) -> str:
    return key(tenant, "repository-work", name)


def refuse_if_deleting(repository: pb.Repository) -> None:
    if repository.state == pb.REPOSITORY_STATE_DELETING:
        message = f"`{repository.name}` is being deleted; add it again afterwards."
        raise not_ready(message, Reason.NO_REPOSITORY)


@dataclass
class Indexing:
    _runtime: Runtime
    _catalogue: Catalogue
    _vault: Vault
    _background: Services
    _next_in_line: set[tuple[str, str, str]] = field(default_factory=set)

    def lock(self, tenant: str, name: str) -> AbstractAsyncContextManager[None]:
        return self._runtime.bus.locks.hold(_work_lock(tenant, name))

    async def is_at_work(self, tenant: str, name: str) -> bool:
        return await self._runtime.bus.locks.is_held(_work_lock(tenant, name))

    async def submit(self, queue: str, tenant: str, name: str) -> None:
        await jobs.submit(self._runtime, queue, tenant, name.encode())

    async def queue(self, tenant: str, name: str) -> Listing:
        mark = partial(_enter, state=pb.REPOSITORY_STATE_QUEUED)
        listing = await self._catalogue.update(tenant, name, mark)
        await self.submit(INDEX_QUEUE, tenant, name)
        return listing

    async def work(self) -> None:
        work = partial(
            jobs.work,
            concurrency=CONCURRENCY,
            per_tenant=TENANT_CONCURRENCY,
            given_up=self._given_up,
            subject=lambda job: job.payload.decode(),
        )
        async with asyncio.TaskGroup() as tasks:
            for queue in QUEUES:
                tasks.create_task(work(self._runtime, queue, self._handle))

    async def _handle(self, job: jobs.Job) -> None:
        tenant, name, locks = job.tenant, job.payload.decode(), self._runtime.bus.locks
        # A job reads the repository's state once it has the lock, so one that waits is enough.
        if (alike := (job.queue, tenant, name)) in self._next_in_line:
            return
        try:
            async with AsyncExitStack() as held:
                self._next_in_line.add(alike)
                try:
                    await held.enter_async_context(unless_deleted(locks, tenant, name))
                    await held.enter_async_context(jobs.holding(locks, _work_lock(tenant, name)))
                finally:
                    self._next_in_line.remove(alike)
                await (self._index if job.queue == INDEX_QUEUE else self._enrich)(tenant, name)
        except RootwardError as error:
            if error.reason not in (Reason.NO_REPOSITORY, Reason.SUPERSEDED):
                raise

    async def _index(self, tenant: str, name: str) -> None:
        begin = partial(_enter, state=pb.REPOSITORY_STATE_INDEXING)
        listing = await self._catalogue.update(tenant, name, begin)
        scope = Scope(tenant=tenant, repository="" if listing.local else name)
        request = IndexRequest(scope=scope, source=await self.source(tenant, listing))
        # A query about a folder waits for its refresh, which therefore keeps its priority.
        services = self._runtime.services if listing.repository.folder else self._background
        steps = services.parser.index(request)
        skipped, snapshot = SkippedFiles(), Snapshot()
        step: IndexResponse
        async with closing(self._reporting(tenant, name, steps, refuse_if_deleting)) as reported:
            async for step in reported:
                skipped.MergeFrom(step.skipped)
                snapshot.MergeFrom(step.result.snapshot)
        await self.indexed(tenant, name, snapshot, skipped)

    async def source(self, tenant: str, listing: Listing) -> Source:
        repository = listing.repository
        if repository.folder:
            return Source(folder=repository.folder, ref=repository.ref)
        if not repository.url:
            return Source(archive=archive_key(tenant, repository.name))
        source = Source(url=repository.url, ref=repository.ref)
        if listing.local:
            return source
        # The operator may have taken it off the list since it was added.
        allowed_url(repository.url, self._runtime.settings.server.git_urls)
        if sign_in := await sign_in_to_git(
            self._runtime, self._vault, tenant, source.url, repository.credential
        ):
            source.username, source.password = sign_in
        return source

    async def resolve(self, tenant: str, listing: Listing, refs: list[str]) -> Mapping[str, str]:
        """The commits of those branches and tags that the git host has."""
        source = await self.source(tenant, listing)
        request = ResolveRefsRequest(scope=Scope(tenant=tenant), source=source, refs=refs)
        return (await self._runtime.services.parser.resolve_refs(request)).commits

    async def indexed(
        self, tenant: str, name: str, snapshot: Snapshot, left_out: SkippedFiles
    ) -> None:
        """Record a new snapshot, and queue its enrichment."""
        before = await self._catalogue.get(tenant, name)
        has_new_ref = (
            not before.local and before.repository.snapshot.scope.line != snapshot.scope.line
        )
        if has_new_ref:
            await self._runtime.services.graph.set_default_line(
                SetDefaultLineRequest(scope=snapshot.scope)
            )

        def finish(repository: pb.Repository) -> None:
            if has_new_ref and repository.HasField("snapshot"):
                _swap_branches(repository, snapshot.scope.line)
            if not before.local:
                repository.freshness.CopyFrom(confirmed(snapshot.commit))
            repository.snapshot.CopyFrom(snapshot)
            repository.skipped = len(left_out.files)
            if repository.state != pb.REPOSITORY_STATE_QUEUED:
                _enter(repository, pb.REPOSITORY_STATE_ENRICHING)

        blobs = self._runtime.bus.blobs
        await blobs.put_many({skipped_key(tenant, name): left_out.SerializeToString()})
        await self._catalogue.update(tenant, name, finish)
        _log.info("Indexed %s of %s: snapshot %d", name, tenant, snapshot.scope.snapshot)
        await self.submit(ENRICH_QUEUE, tenant, name)

    async def _enrich(self, tenant: str, name: str) -> None:
        repository = (await self._catalogue.get(tenant, name)).repository
        scope = repository.snapshot.scope

        def still_wanted(now: pb.Repository) -> None:
            # Enrichment resumes from its cache, so giving way to a refresh loses nothing.
            resting = now.state == pb.REPOSITORY_STATE_READY and not now.error
            if now.state not in _ENRICHABLE or resting or now.snapshot.scope != scope:
                raise RootwardError(Code.CONFLICT, "Newer work took over.", Reason.SUPERSEDED)

        def finish(now: pb.Repository) -> None:
            still_wanted(now)
            _enter(now, pb.REPOSITORY_STATE_READY)

        still_wanted(repository)

        async def enrich(services: Services, without_chat: bool) -> None:
            request = EnrichRequest(scope=scope, without_chat=without_chat)
            steps = services.inference.enrich(request)
            async with closing(self._reporting(tenant, name, steps, still_wanted)) as reported:
                async for _ in reported:
                    pass

        await enrich(self._background, without_chat=True)
        if repository.describe:
            # Calls to the chat model must queue behind agents' calls, so in the same process.
            await enrich(self._runtime.services, without_chat=False)
        # The daemon's folders change with every save, and few are searched together.
        if not repository.folder:
            ready = searchable(repository)
            ready.enriched = True
            await self._runtime.services.vector.prepare_search_across(
                PrepareSearchAcrossRequest(scope=Scope(tenant=tenant), searchable=ready)
            )
        await self._catalogue.update(tenant, name, finish)

    async def _reporting(
        self,
        tenant: str,
        name: str,
        steps: AsyncIterator[Any],
        check: Callable[[pb.Repository], None],
    ) -> AsyncIterator[Any]:
        """Pass the steps on, and note their progress in the catalogue until `check` raises."""
        progress, reported = Progress(), time.monotonic()

        def note(repository: pb.Repository) -> None:
            check(repository)
            repository.progress.CopyFrom(progress)

        async with closing(steps):
            async for step in steps:
                if step.HasField("progress") and time.monotonic() > reported + REPORT_SECONDS:
                    progress, reported = step.progress, time.monotonic()
                    await self._catalogue.update(tenant, name, note)
                yield step

    async def _given_up(self, job: jobs.Job, error: RootwardError) -> None:
        def mark(repository: pb.Repository) -> None:
            refuse_if_deleting(repository)
            if job.queue == INDEX_QUEUE and repository.state != pb.REPOSITORY_STATE_QUEUED:
                _enter(repository, pb.REPOSITORY_STATE_FAILED, error.message)
            elif repository.state == pb.REPOSITORY_STATE_ENRICHING:
                _enter(repository, pb.REPOSITORY_STATE_READY, error.message)

        with suppress(RootwardError):
            await self._catalogue.update(job.tenant, job.payload.decode(), mark)


_ENRICHABLE = (pb.REPOSITORY_STATE_ENRICHING, pb.REPOSITORY_STATE_READY)


def _swap_branches(repository: pb.Repository, line: str) -> None:
    """The former ref stays as a further branch, since runs are of it."""
    old = repository.snapshot
    others = [each for each in repository.branches if each.line != line]
    repository.ClearField("branches")
    repository.branches.extend(others)
    ref = "" if old.scope.line == "HEAD" else old.scope.line
    note_branch(
        repository,
        pb.Branch(line=old.scope.line, ref=ref, commit=old.commit, freshness=repository.freshness),
    )


def _enter(repository: pb.Repository, state: pb.RepositoryState.ValueType, error: str = "") -> None:
    refuse_if_deleting(repository)
    repository.state, repository.error = state, error
    repository.ClearField("progress")

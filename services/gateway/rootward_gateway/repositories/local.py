"""The local daemon's folders: indexed as its user, and again whenever they change."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from watchfiles import DefaultFilter, awatch

from rootward.errors import RootwardError, forbidden, invalid
from rootward.rpc.methods import closing
from rootward.services import Runtime
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.parser_pb2 import IndexRequest, IndexResponse, SkippedFiles, Source
from rootward_gateway.access.caller import Caller
from rootward_gateway.repositories.catalogue import Catalogue, Listing, note_branch
from rootward_gateway.repositories.indexing import Indexing

REVIEW_SECONDS = 1
"""How soon a folder that was added or deleted is watched, or no longer."""
_log = logging.getLogger(__name__)


@dataclass
class LocalFolders:
    _runtime: Runtime
    _catalogue: Catalogue
    _indexing: Indexing
    _enabled: bool
    _tenant: str

    async def index_local(
        self, request: pb.IndexLocalRequest, caller: Caller
    ) -> AsyncIterator[pb.IndexLocalResponse]:
        source = request.source
        if not (self._enabled and caller.is_operator):
            message = "Only the local daemon's own key may do this; add a git URL or an upload."
            raise forbidden(message)
        if not source.url and not Path(source.folder).is_absolute():
            raise invalid("The source must be an absolute folder or a git URL.")
        skipped, is_brief = SkippedFiles(), request.HasField("skipped_examples")
        index = IndexRequest(scope=Scope(tenant=self._tenant), source=source)
        async with closing(self._runtime.services.parser.index(index)) as steps:
            async for step in steps:
                skipped.MergeFrom(step.skipped)
                if step.HasField("result"):
                    await self._register(source, step.result.snapshot, skipped)
                    if is_brief:
                        examples = _examples(skipped, min(request.skipped_examples, 100))
                        yield pb.IndexLocalResponse(step=IndexResponse(skipped=examples))
                if not (is_brief and step.HasField("skipped")):
                    yield pb.IndexLocalResponse(step=step)

    async def _register(self, source: Source, snapshot: Snapshot, skipped: SkippedFiles) -> None:
        name = snapshot.scope.repository
        while True:
            listing = await self._catalogue.find(self._tenant, name)
            listing = listing or Listing(pb.Repository(name=name), local=True)
            if listing.repository.snapshot == snapshot:
                return None
            if _is_another(listing.repository, source, snapshot):
                branch = pb.Branch(
                    line=snapshot.scope.line,
                    ref=source.ref,
                    folder=source.folder,
                    commit=snapshot.commit,
                )
                if branch in listing.repository.branches:
                    return None
                note_branch(listing.repository, branch)
                if await self._catalogue.save(self._tenant, listing):
                    return None
                continue
            # The snapshot's URL, unlike the source's, holds no password.
            listing.repository.url = snapshot.url if source.url else ""
            listing.repository.folder, listing.repository.ref = source.folder, source.ref
            if await self._catalogue.save(self._tenant, listing):
                return await self._indexing.indexed(self._tenant, name, snapshot, skipped)

    async def watch(self) -> None:
        watchers: dict[tuple[str, str], asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while self._enabled:
                try:
                    listed = [each.repository for each in await self._catalogue.all(self._tenant)]
                except RootwardError as error:
                    _log.warning("The folders to watch can't be listed: %s", error)
                else:
                    wanted = {(r.name, r.folder) for r in listed if r.folder and not r.ref}
                    for gone in watchers.keys() - wanted:
                        watchers.pop(gone).cancel()
                    for new in wanted - watchers.keys():
                        watchers[new] = tasks.create_task(self._watch(*new))
                await asyncio.sleep(REVIEW_SECONDS)

    async def _watch(self, name: str, folder: str) -> None:
        relevant = DefaultFilter(ignore_paths=[self._runtime.settings.home])
        changes = awatch(
            folder,
            watch_filter=relevant,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            # The first round covers what changed before the watch began.
            first = True
            async for changed in changes:
                if changed or first:
                    await self._indexing.queue(self._tenant, name)
                first = False
        except (OSError, RuntimeError, RootwardError) as error:
            _log.warning("%s is no longer watched; queries still refresh it: %s", folder, error)


def _examples(skipped: SkippedFiles, most: int) -> SkippedFiles:
    brief, reasons = SkippedFiles(), [file.reason for file in skipped.files]
    for reason, count in Counter(reasons).items():
        position = -1
        for _ in range(min(count, most)):
            position = reasons.index(reason, position + 1)
            brief.files.append(skipped.files[position])
        if count > most:
            brief.unlisted[reason] = count - most
    return brief


def _is_another(listed: pb.Repository, source: Source, snapshot: Snapshot) -> bool:
    """Whether this is a further ref or working tree of an entry whose own still exists."""
    if not listed.HasField("snapshot"):
        return bool(listed.folder) and (listed.folder, listed.ref) != (source.folder, source.ref)
    is_gone = bool(listed.folder) and not Path(listed.folder).is_dir()
    return listed.snapshot.scope.line != snapshot.scope.line and not is_gone

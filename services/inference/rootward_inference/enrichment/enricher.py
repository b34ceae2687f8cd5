"""Enriching a snapshot: derived meanings and vectors first, and then the chat model's."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from rootward.bus import key
from rootward.errors import Reason, RootwardError
from rootward.services import Runtime
from rootward.text import counted
from rootward.v1.common_pb2 import Progress, Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.inference_pb2 import EnrichRequest, EnrichResult
from rootward_inference.description_store import Author, DescriptionStore
from rootward_inference.digests import digest_of
from rootward_inference.embedding.embedder import Embedder, cache_of
from rootward_inference.enrichment import derived
from rootward_inference.enrichment.backlog import FILES_AT_ONCE, Backlog
from rootward_inference.enrichment.passes import Pass, last_pass, pass_key, record
from rootward_inference.enrichment.publishing import Files, Published, Publisher
from rootward_inference.enrichment.snapshot import SnapshotReader
from rootward_inference.enrichment.stamps import EVERYTHING, Stamp
from rootward_inference.enrichment.vocabulary import Vocabulary
from rootward_inference.worker_pool import WorkerPool

if TYPE_CHECKING:
    from rootward_inference.chat.model import ChatModel
    from rootward_inference.enrichment.describing import Batch, Described

Report = Callable[[Progress], None]

_PIECES_AT_ONCE = 2
_LOCK_SECONDS = 1


class Enricher:
    def __init__(
        self,
        runtime: Runtime,
        embedder: Embedder,
        vocabulary: Vocabulary,
        chat_model: Callable[[], ChatModel],
    ) -> None:
        self._runtime = runtime
        self._embedder = embedder
        self._vocabulary = vocabulary
        self._chat_model = chat_model
        publish = Publisher(runtime, embedder, vocabulary).publish
        self._publishers = WorkerPool(
            runtime, "embed", (Files, Published), publish, _PIECES_AT_ONCE
        )

    @cached_property
    def _describers(self) -> WorkerPool[Batch, Described]:
        from rootward_inference.enrichment.describing import Batch, Described, describe

        async def do(batch: Batch) -> Described:
            return await describe(self._runtime, self._chat_model(), self._vocabulary, batch)

        width = self._runtime.settings.llm.bulk_concurrency
        return WorkerPool(self._runtime, "describe", (Batch, Described), do, width)

    async def work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._publishers.work())
            tasks.create_task(self._describers.work())

    async def delete(self, scope: Scope) -> None:
        await DescriptionStore(self._runtime, scope).delete()
        await self._runtime.bus.blobs.delete_under(key(scope.tenant, "enriched", scope.repository))
        await self._runtime.bus.blobs.delete_under(cache_of(scope.tenant))

    async def enrich(self, request: EnrichRequest, report: Report) -> EnrichResult:
        services = self._runtime.services
        found = await services.graph.get_snapshot(GetSnapshotRequest(scope=request.scope))
        reader = SnapshotReader(services, found.snapshot.scope)
        result = EnrichResult()
        if await self._is_new(request, found.snapshot, reader, result):
            return result
        recipe = await self._recipe(request, result)
        try:
            try:
                await self._derive(request, found.snapshot, reader, recipe, result, report)
            except RootwardError as error:
                if error.reason != Reason.NO_EMBEDDER:
                    raise
                result.notes.append(_words_only(error))
                recipe = recipe._replace(embedder="")
                await self._derive(request, found.snapshot, reader, recipe, result, report)
            if self._runtime.settings.llm.url and not (request.without_chat or request.catch_up):
                await self._describe(request, reader, recipe, result, report)
        except RootwardError as error:
            if error.reason != Reason.LOCKED:
                raise
            result.notes.append("Another enrichment is under way, so some meanings may be missing.")
            result.under_way, result.pending = True, await self._unfinished(reader)
        return result

    async def _recipe(self, request: EnrichRequest, result: EnrichResult) -> Stamp:
        inputs = digest_of(derived.VERSION, self._vocabulary.digest)
        recipe = Stamp(inputs, extent=EVERYTHING if request.everything else "")
        try:
            model = await self._embedder.model(retry_download=not request.catch_up)
        except RootwardError as error:
            # A search says so itself, and a user who turned embeddings off knows.
            if self._runtime.settings.embed.enabled and not request.catch_up:
                result.notes.append(_words_only(error))
            return recipe
        return recipe._replace(embedder=model.name)

    async def _derive(
        self,
        request: EnrichRequest,
        snapshot: Snapshot,
        reader: SnapshotReader,
        recipe: Stamp,
        result: EnrichResult,
        report: Report,
    ) -> None:
        bus = self._runtime.bus
        last = await last_pass(bus.blobs, reader)
        if last and last.recipe == str(recipe) and last.is_of(snapshot):
            return
        async with AsyncExitStack() as held:
            await self._lock(request, reader.scope, held)
            recorded = await last_pass(bus.blobs, reader)
            last = recorded if recorded and recorded.recipe == str(recipe) else None
            if last and last.is_of(snapshot):
                return
            backlog = await Backlog.load(
                reader, recipe, await last.reader(reader) if last else None
            )
            stale = backlog.stale()
            if self._leaves(request, snapshot, len(stale), result):
                return
            if stale:
                report(Progress(stage="reading symbols", total=len(stale)))
            if stale and recorded:
                # Until this ends, the meanings are those of no one snapshot.
                await record(bus.blobs, reader.scope, structs.replace(recorded, recipe=""))
            units = await reader.symbols(stale)
            source = {path for path, unit in units.items() if unit.language and not unit.is_test}
            stale.sort(key=lambda path: (path not in source, path.count("/"), path))
            authors = await DescriptionStore(self._runtime, reader.scope).authors()
            limits = self._runtime.settings.enrich
            seconds = limits.catch_up_seconds if request.catch_up else math.inf
            if left := await self._publish(backlog, stale, authors, result, report, seconds):
                _leave(result, left, deferred=request.defer)
                return
            probe = last.probe if last else min(backlog.wanted, default="")
            await record(bus.blobs, reader.scope, Pass.of(str(recipe), snapshot, probe))

    async def _lock(self, request: EnrichRequest, scope: Scope, held: AsyncExitStack) -> None:
        """A search waits a moment at most, in which a server's job is done with an edit."""
        locks, name = self._runtime.bus.locks, pass_key(scope)
        if request.defer:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOCK_SECONDS):
                    await held.enter_async_context(locks.hold(name))
                    return
        await held.enter_async_context(locks.hold(name, wait=not request.catch_up))

    async def _is_new(
        self,
        request: EnrichRequest,
        snapshot: Snapshot,
        reader: SnapshotReader,
        result: EnrichResult,
    ) -> bool:
        """Whether too many files never had a meaning, which is seen without loading a model."""
        bus = self._runtime.bus
        if not request.defer or await last_pass(bus.blobs, reader):
            return False
        if not self._leaves(request, snapshot, await self._unfinished(reader), result):
            return False
        if result.deferred and await bus.locks.is_held(pass_key(reader.scope)):
            result.deferred, result.under_way = False, True
        return True

    async def _unfinished(self, reader: SnapshotReader) -> int:
        """A quick count of the files that changed since the last pass, or have no meaning."""
        last = await last_pass(self._runtime.bus.blobs, reader)
        if last and await last.reader(reader):
            return len(await reader.digests(await reader.changed(last.snapshot)))
        paths = await reader.digests()
        return len(paths) - len(await reader.meanings(paths))

    def _leaves(
        self, request: EnrichRequest, snapshot: Snapshot, files: int, result: EnrichResult
    ) -> bool:
        """Whether a search should not wait for this many files. If so, the result says it."""
        limits = self._runtime.settings.enrich
        symbols = snapshot.symbols * files // max(snapshot.files, 1)
        if request.catch_up and files and symbols >= limits.catch_up:
            _leave(result, files, deferred=False)
        elif request.catch_up and request.defer and files and symbols > limits.catch_up_wait:
            _leave(result, files, deferred=True)
        return bool(result.pending)

    async def _describe(
        self,
        request: EnrichRequest,
        reader: SnapshotReader,
        recipe: Stamp,
        result: EnrichResult,
        report: Report,
    ) -> None:
        from rootward_inference.enrichment.description_job import DescriptionJob

        bus, scope = self._runtime.bus, reader.scope

        async def publish(paths: Iterable[str], authors: Sequence[Author]) -> None:
            async with bus.locks.hold(pass_key(scope)):
                # The branch may have a newer snapshot, for which these files must be checked again.
                await bus.blobs.delete_many([pass_key(scope)])
                await self._publish(backlog, list(paths), authors, result, lambda _: None)

        # One at a time for a repository, since its branches share their descriptions. That can take
        # hours, which a server's job can wait for and a command can't.
        name = key(scope.tenant, "describing", scope.repository)
        async with bus.locks.hold(name, wait=self._runtime.serving):
            backlog = await Backlog.load(reader, recipe)
            model = await self._chat_model().describe(bulk=True)
            job = DescriptionJob(self._runtime, self._describers, backlog, publish, result, report)
            await job.run(request, model, self._vocabulary)

    async def _publish(
        self,
        backlog: Backlog,
        paths: Sequence[str],
        authors: Sequence[Author],
        result: EnrichResult,
        report: Report,
        seconds: float = math.inf,
    ) -> int:
        """Stops at the first piece that ends after `seconds`, and says how many files are left."""
        deadline = time.monotonic() + seconds
        progress = Progress(stage="enriching files", total=len(paths))
        if paths:
            report(progress)
        tenant, pieces = backlog.reader.scope.tenant, backlog.pieces(paths, authors)
        outcomes = self._publishers.run(tenant, pieces, is_small=len(paths) <= FILES_AT_ONCE)
        async with aclosing(outcomes):
            async for piece, outcome in outcomes:
                result.derived += outcome.derived
                result.embedded += outcome.embedded
                progress.done += len(piece.stamps)
                report(progress)
                if time.monotonic() >= deadline:
                    break
        return progress.total - progress.done


def _leave(result: EnrichResult, files: int, *, deferred: bool) -> None:
    result.pending, result.deferred = files, deferred
    remedy = ", until enrichment in the background is done; `rootward enrich` waits for it."
    lacking = f"Search uses words alone for {counted(files, 'file')}"
    result.notes.append(lacking + (remedy if deferred else "; run `rootward enrich`."))


def _words_only(error: RootwardError) -> str:
    return f"Search will use words alone. {error.message}"

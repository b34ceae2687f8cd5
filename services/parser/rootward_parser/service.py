"""The parser service."""

import asyncio
import shutil
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing

from rootward.bus import key
from rootward.errors import Reason, RootwardError, invalid, not_found, not_ready
from rootward.jobs.deletion_lock import unless_deleted
from rootward.lru import LruCache
from rootward.network import Network
from rootward.rpc.batches import batches
from rootward.services import Runtime
from rootward.v1 import parser_pb2 as pb
from rootward.v1.across_pb2 import FindRemoteCallersRequest, FindRemoteCallersResponse
from rootward.v1.common_pb2 import Scope, Skipped
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.history_pb2 import HistoryPiece
from rootward_parser.bridge import BlockingBlobs, Bridge, StreamingBridge
from rootward_parser.codec import DataLost, unpack
from rootward_parser.facts import Skip
from rootward_parser.index.file_states import RecentStates
from rootward_parser.index.indexer import index_tree
from rootward_parser.index.remote_callers import RemoteCallers
from rootward_parser.index.state import state_key, states_key
from rootward_parser.languages import language_for, script_suffix
from rootward_parser.progress import Reporter
from rootward_parser.sources.folders import Folders
from rootward_parser.sources.git import Git
from rootward_parser.sources.location import Location, Locator, clone_folder
from rootward_parser.sources.selection import Selection, clean

_RECENT_BRANCHES = 4


class Parser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._remote_callers = RemoteCallers(runtime)
        self._folders = Folders(runtime)
        self._recent = RecentStates(_RECENT_BRANCHES)
        self._skipped = LruCache[tuple[str, ...], tuple[dict[str, str], list[pb.IndexResponse]]](
            _RECENT_BRANCHES
        )

    async def index(self, request: pb.IndexRequest) -> AsyncIterator[pb.IndexResponse]:
        # The work never waits for the caller, so one that stops reading can't keep the lock.
        bridge = StreamingBridge[pb.IndexResponse](ahead=sys.maxsize)
        locator = Locator(request, self._runtime, bridge, self._folders)
        location = await bridge.run(locator.locate)

        async def work() -> None:
            scope, locks = location.scope, self._runtime.bus.locks
            async with self._lock(scope), unless_deleted(locks, scope.tenant, scope.repository):
                await bridge.run(lambda: self._index(location, bridge))

        async with aclosing(bridge.stream(work())) as steps:
            async for step in steps:
                if not step.HasField("result"):
                    yield step
        # A caller that has the result finds the lock free.
        yield step

    def _index(self, location: Location, bridge: StreamingBridge[pb.IndexResponse]) -> None:
        report = Reporter(lambda step: bridge.send(pb.IndexResponse(progress=step)), bridge.check)

        def attempt(retries: int) -> tuple[pb.IndexResult, dict[str, str]]:
            try:
                tree = location.open(report)
                return index_tree(self._runtime, bridge, report, location.scope, tree, self._recent)
            except RootwardError as error:
                if error.reason != Reason.INDEX_DAMAGED or not retries:
                    raise
            return attempt(retries - 1)

        telemetry, began = self._runtime.telemetry, time.monotonic()
        with telemetry.span("index", {"rootward.repository": location.scope.repository}) as span:
            # A store that finds itself damaged starts again empty, and there are three stores.
            result, reasons = attempt(retries=3)
            span.set({"rootward.parsed": result.parsed, "rootward.linked": result.linked})
        telemetry.count("files_parsed", result.parsed)
        telemetry.count("files_linked", result.linked)
        telemetry.observe("index_duration_seconds", time.monotonic() - began)
        for step in self._skipped_steps(location.scope, reasons):
            bridge.send(step)
        bridge.send(pb.IndexResponse(result=result))

    def _skipped_steps(self, scope: Scope, reasons: dict[str, str]) -> list[pb.IndexResponse]:
        """They seldom change, and listing thousands would be much of an edit's cost."""
        name = scope.tenant, scope.repository, scope.line
        if not (known := self._skipped.get(name)) or known[0] != reasons:
            files = batches(Skipped(path=path, reason=reasons[path]) for path in sorted(reasons))
            steps = [pb.IndexResponse(skipped=pb.SkippedFiles(files=batch)) for batch in files]
            known = self._skipped.put(name, (reasons, steps))
        return known[1]

    async def read_archive(
        self, request: pb.ReadArchiveRequest
    ) -> AsyncIterator[pb.ReadArchiveResponse]:
        from rootward_parser.sources.archives import write_archive
        from rootward_parser.sources.copies import Copies

        asked = GetSnapshotRequest(scope=request.scope)
        snapshot = (await self._runtime.services.graph.get_snapshot(asked)).snapshot
        if snapshot.root:
            message = f"This snapshot is of the folder {snapshot.root}; read its files there."
            raise not_ready(message)
        bridge = StreamingBridge[bytes](ahead=4)

        def write() -> None:
            copies = Copies(self._blobs(bridge), snapshot.scope)
            try:
                manifest = copies.kept(snapshot.scope.snapshot)
            except DataLost:
                message = "The files of this snapshot are no longer stored; index it again."
                raise not_found(message) from None
            write_archive(copies, manifest, snapshot.commit, bridge.send)

        async with aclosing(bridge.stream(bridge.run(write))) as pieces:
            async for piece in pieces:
                yield pb.ReadArchiveResponse(data=piece)

    async def read_history(
        self, request: pb.ReadHistoryRequest
    ) -> AsyncIterator[pb.ReadHistoryResponse]:
        from rootward_parser.sources.history import open_history, send_history

        scope, runtime = request.scope, self._runtime
        bridge = StreamingBridge[HistoryPiece](ahead=4)

        async def work() -> None:
            deletion = unless_deleted(runtime.bus.locks, scope.tenant, scope.repository)
            async with self._lock(scope, "history"), deletion:
                found = await runtime.services.graph.get_snapshot(GetSnapshotRequest(scope=scope))
                git = await bridge.run(
                    lambda: open_history(request, found.snapshot, runtime, bridge)
                )
            commit, settings = found.snapshot.commit, runtime.settings.index
            await bridge.run(lambda: send_history(git, commit, settings, bridge.send))

        async with aclosing(bridge.stream(work())) as pieces:
            async for piece in pieces:
                yield pb.ReadHistoryResponse(piece=piece)

    async def resolve_refs(self, request: pb.ResolveRefsRequest) -> pb.ResolveRefsResponse:
        from rootward_parser.sources.remotes import Remote

        settings, bridge, remote = self._runtime.settings, Bridge(), Remote.of(request.source)
        git = Git(settings.environment, settings.index.git_timeout, bridge.check)
        found = await bridge.run(lambda: remote.resolve(request.refs, git, Network.of(settings)))
        return pb.ResolveRefsResponse(commits=found)

    async def find_remote_callers(
        self, request: FindRemoteCallersRequest
    ) -> FindRemoteCallersResponse:
        return await self._remote_callers.find(request)

    async def check_syntax(self, request: pb.CheckSyntaxRequest) -> pb.CheckSyntaxResponse:
        from rootward_parser.parse.pool import pool_for
        from rootward_parser.parse.worker import CHECK

        source = clean(request.text).encode()
        settings = self._runtime.settings.index
        suffix = Selection(settings).suffix(request.path) or script_suffix(request.path, source)
        if not suffix:
            return pb.CheckSyntaxResponse()

        def check() -> pb.CheckSyntaxResponse:
            with pool_for(settings).borrow() as worker:
                reply = worker.ask(CHECK, suffix, source, settings.parse_timeout)
            if isinstance(reply, Skip):
                faults = [(1, reply.reason)]
            else:
                faults = unpack(reply, list[tuple[int, str]])
            return pb.CheckSyntaxResponse(
                language=language_for(suffix).name,
                faults=[pb.SyntaxFault(line=line, message=message) for line, message in faults],
            )

        return await Bridge().run(check)

    async def delete_line_files(
        self, request: pb.DeleteLineFilesRequest
    ) -> pb.DeleteLineFilesResponse:
        from rootward_parser.sources.copies import Copies

        scope, bridge = request.scope, Bridge()
        async with self._lock(scope):
            self._folders.forget(scope, branch=True)
            await self._runtime.bus.blobs.delete_under(state_key(scope))
            await bridge.run(Copies(self._blobs(bridge), scope).forget)
        return pb.DeleteLineFilesResponse()

    async def delete_checkout(self, request: pb.DeleteCheckoutRequest) -> pb.DeleteCheckoutResponse:
        from rootward_parser.parse.cache import FactCache
        from rootward_parser.sources.copies import copies_key
        from rootward_parser.sources.history import history_clone

        scope, settings, bridge = request.scope, self._runtime.settings, Bridge()
        if not scope.repository:
            raise invalid("No repository is named; name the one to delete.")
        async with self._lock(scope), self._lock(scope, "history"):
            self._folders.forget(scope, branch=False)
            await self._runtime.bus.blobs.delete_under(states_key(scope))
            await self._runtime.bus.blobs.delete_under(copies_key(scope))
            await bridge.run(FactCache(self._runtime, bridge, scope).forget_repository)
            await self._remote_callers.cache.forget(scope)
            clone = clone_folder(settings.home, scope)
            for folder in clone, history_clone(clone):
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        return pb.DeleteCheckoutResponse()

    async def work(self) -> None:
        """Parse batches for any replica that is indexing, until cancelled."""
        from rootward_parser.parse.batches import serve_parse_queue

        if self._runtime.bus.shared:
            await serve_parse_queue(self._runtime)
        await asyncio.Event().wait()

    def _blobs(self, bridge: Bridge) -> BlockingBlobs:
        return BlockingBlobs(self._runtime.bus.blobs, bridge)

    def _lock(self, scope: Scope, work: str = "indexing") -> AbstractAsyncContextManager[None]:
        return self._runtime.bus.locks.hold(key(scope.tenant, work, scope.repository))

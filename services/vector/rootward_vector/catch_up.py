"""Bringing descriptions and vectors up to date: before a search if that is quick, or else after."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from rootward.errors import RootwardError
from rootward.services import Runtime
from rootward.v1.common_pb2 import Progress, Scope
from rootward.v1.inference_pb2 import EnrichRequest, EnrichResult

_RECHECK_SECONDS = 60
"""How long a finished pass is trusted. An embedding model may become available later."""
_RETRY_SECONDS = 2
"""The same for an incomplete one, so that a search does not repeat the pass that it watched."""
_SERVER_WAIT_SECONDS = 90
"""Less than the time that a client gives a call."""
_PATIENT_SECONDS = 10
"""A caller who offers to wait this long also waits for what is done in the background."""
_UNFINISHED = "Some files are still being prepared for search by meaning, and match by words alone."

_Key = tuple[str, str, str, int]


class _Pass(NamedTuple):
    task: asyncio.Task[EnrichResult]
    progress: Progress


class CatchUp:
    """Searches of one snapshot share a pass, which continues if they stop waiting."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._passes: dict[_Key, _Pass] = {}
        runtime.resources.push_async_callback(self.cancel)

    async def wait(self, scope: Scope, seconds: float) -> EnrichResult:
        """Its notes and `pending` say what is not up to date. Zero `seconds` means the default."""
        deadline, task = time.monotonic() + seconds, self._join(scope).task
        default = _SERVER_WAIT_SECONDS if self._runtime.serving else None
        if not task.done():
            await asyncio.wait([task], timeout=seconds or default)
        result = self._outcome(scope, task)
        while seconds >= _PATIENT_SECONDS and (result.deferred or result.under_way):
            if (left := deadline - time.monotonic() - _RETRY_SECONDS) <= 0:
                break
            await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.wait([task := self._join(scope).task], timeout=left)
            result = self._outcome(scope, task)
        return result

    def _outcome(self, scope: Scope, task: asyncio.Task[EnrichResult]) -> EnrichResult:
        if task.done() and not task.cancelled():
            return task.result()
        running = self._passes.get(_key_of(scope))
        left = running.progress.total - running.progress.done if running else 0
        return EnrichResult(notes=[_UNFINISHED], pending=left)

    async def watch(self, scope: Scope) -> AsyncIterator[Progress]:
        task, progress = self._join(scope)
        while not task.done():
            await asyncio.wait([task], timeout=0.2)
            if progress.stage:
                yield progress

    async def cancel(self, scope: Scope | None = None, branch: str = "") -> None:
        """End the passes of one branch, of one repository, or all."""
        keys = [k for k in self._passes if not scope or k[:2] == (scope.tenant, scope.repository)]
        tasks = [self._passes.pop(key).task for key in keys if branch in ("", key[2])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _join(self, scope: Scope) -> _Pass:
        key, progress = _key_of(scope), Progress()
        if key not in self._passes:
            self._passes[key] = _Pass(asyncio.create_task(self._enrich(key, progress)), progress)
        return self._passes[key]

    async def _enrich(self, key: _Key, progress: Progress) -> EnrichResult:
        # A branch's snapshots share their descriptions, so an old one must not write them.
        newest = Scope(tenant=key[0], repository=key[1], line=key[2])
        later = self._runtime.settings.enrich.background_seconds and self._runtime.enrich_later
        request = EnrichRequest(scope=newest, catch_up=True, defer=bool(later))
        result = EnrichResult(notes=[_UNFINISHED])
        try:
            async for step in self._runtime.services.inference.enrich(request):
                if step.HasField("progress"):
                    progress.CopyFrom(step.progress)
                else:
                    result = step.result
            if later and result.deferred:
                later(newest)
        except RootwardError as error:
            note = f"Changed files match by words alone. {error.message}"
            result = EnrichResult(notes=[note], pending=result.pending)
        finally:
            kept = _RETRY_SECONDS if result.notes else _RECHECK_SECONDS
            asyncio.get_running_loop().call_later(kept, self._expire, key)
        return result

    def _expire(self, key: _Key) -> None:
        if key in self._passes and self._passes[key].task.done():
            del self._passes[key]


def _key_of(scope: Scope) -> _Key:
    return scope.tenant, scope.repository, scope.line, scope.snapshot

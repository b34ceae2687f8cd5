"""A server's enrichment of the backlogs that searches did not wait for."""

import asyncio
import contextvars
import logging

from rootward.errors import RootwardError
from rootward.services import Runtime, Services
from rootward.v1.common_pb2 import Scope
from rootward_cli.backlogs import enrich_backlog

_AT_ONCE = 2
_log = logging.getLogger(__name__)


class Backlogs:
    """What a restart interrupts is taken up again by the next search."""

    def __init__(self, runtime: Runtime, services: Services) -> None:
        self._runtime = runtime
        self._services = services
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._tasks: dict[tuple[str, str, str], asyncio.Task[None]] = {}

    def start(self, branch: Scope) -> None:
        if (name := (branch.tenant, branch.repository, branch.line)) not in self._tasks:
            # It belongs to no request, and so to no request's trace.
            task = asyncio.create_task(self._enrich(branch), context=contextvars.Context())
            task.add_done_callback(lambda _: self._tasks.pop(name))
            self._tasks[name] = task

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _enrich(self, branch: Scope) -> None:
        seconds = self._runtime.settings.enrich.background_seconds
        try:
            async with self._slots, asyncio.timeout(seconds):
                await enrich_backlog(self._runtime, self._services, branch)
        except (RootwardError, TimeoutError) as error:
            _log.warning("The enrichment of %s stopped: %r", branch.repository, error)

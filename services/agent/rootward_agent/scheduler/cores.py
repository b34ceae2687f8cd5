"""Sharing this machine's cores among the tenants' commands."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import islice

import psutil

from rootward.config import Settings
from rootward.v1.common_pb2 import Scope
from rootward_agent.environment.sandbox import (
    Command,
    Outcome,
    Sandbox,
    Sandboxes,
    choose_sandboxes,
)
from rootward_agent.environment.sandbox.limits import family

PLACES = 2 * (os.cpu_count() or 1)
TURN_SECONDS = 5.0
"""A command that takes longer goes on without its place, so a slow one can't block the rest."""
LOOK_SECONDS = 1.0


class _Room:
    """Whether fewer than `most` of this process's descendants are computing or waiting to.

    The machine's idle time would also count other work, beside which commands would get no share.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._looked = 0.0
        self._is_left = True

    def __call__(self) -> bool:
        if time.monotonic() > self._looked + LOOK_SECONDS / 2:
            busy = filter(_is_computing, islice(family(psutil.Process()), 1, None))
            self._is_left = len(list(islice(busy, self._most))) < self._most
            self._looked = time.monotonic()
        return self._is_left


def _is_computing(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() == psutil.STATUS_RUNNING
    return False


class Cores:
    """Lets a few commands start at a time. A free place goes to the tenant that runs the fewest.

    A low priority is not enough: dozens of commands together outweigh the process that answers
    queries, and leave a tenant with one run a fiftieth of the machine. So a tenant that runs
    as many commands as there are places starts another only while most of them are just waiting.
    """

    def __init__(
        self,
        places: int = PLACES,
        seconds: float = TURN_SECONDS,
        has_room: Callable[[], bool] | None = None,
    ) -> None:
        self._places = places
        self._seconds = seconds
        self._waiting: dict[asyncio.Event, str] = {}
        self._holding: dict[asyncio.Event, str] = {}
        self._slow: dict[asyncio.Event, str] = {}
        self._has_room = has_room or _Room(places)
        self._looking: asyncio.TimerHandle | None = None

    async def sandboxes(self, settings: Settings, scope: Scope) -> Sandboxes:
        """Those that the settings choose on this machine, with each command taking its turn."""
        sandboxes = await choose_sandboxes(settings, scope)
        return lambda workspace: _Sharing(sandboxes(workspace), self, scope.tenant)

    @asynccontextmanager
    async def turn(self, tenant: str) -> AsyncIterator[None]:
        called, expiry = asyncio.Event(), None
        self._waiting[called] = tenant
        self._call_next()
        try:
            await called.wait()
            expiry = asyncio.get_running_loop().call_later(self._seconds, self._go_on, called)
            yield
        finally:
            if expiry:
                expiry.cancel()
            self._leave(called)

    def _go_on(self, called: asyncio.Event) -> None:
        self._slow[called] = self._holding.pop(called)
        self._call_next()

    def _leave(self, called: asyncio.Event) -> None:
        for commands in (self._waiting, self._holding, self._slow):
            commands.pop(called, None)
        self._call_next()

    def _call_next(self) -> None:
        if self._looking:
            self._looking.cancel()
        while self._waiting and len(self._holding) < self._places:
            running = Counter([*self._holding.values(), *self._slow.values()])
            called = min(self._waiting, key=lambda each: running[self._waiting[each]])
            if running[self._waiting[called]] >= self._places and not self._has_room():
                self._looking = asyncio.get_running_loop().call_later(LOOK_SECONDS, self._call_next)
                return
            self._holding[called] = self._waiting.pop(called)
            called.set()


@dataclass
class _Sharing:
    sandbox: Sandbox
    cores: Cores
    tenant: str

    async def run(self, command: Command) -> Outcome:
        async with self.cores.turn(self.tenant):
            return await self.sandbox.run(command)

    async def close(self) -> None:
        await self.sandbox.close()

"""Running the pieces of a task: in process for a command, and on all replicas for a server."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from msgspec import msgpack

from rootward.jobs.fan_out import fan_out, serve_fan_out
from rootward.services import Runtime

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

_MOST_REPLICAS = 4
"""How many replicas one task keeps busy at most, which leaves room for other tasks."""


@dataclass(frozen=True)
class WorkerPool(Generic[Piece, Outcome]):
    runtime: Runtime
    queue: str
    kinds: tuple[type[Piece], type[Outcome]]
    do: Callable[[Piece], Awaitable[Outcome]]
    width: int
    """How many pieces one process does at once."""

    def run(
        self, tenant: str, pieces: list[Piece], *, is_small: bool = False
    ) -> AsyncGenerator[tuple[Piece, Outcome]]:
        """Each piece with its outcome, as they finish. Pieces begin in order.

        A small task stays here, since on the queue it would wait for the pieces of large ones.
        """
        if self.runtime.serving and not is_small:
            return self._on_replicas(tenant, pieces)
        return self._in_process(pieces)

    async def work(self) -> None:
        """Do the pieces that any replica hands out, until cancelled."""

        async def compute(_: str, payload: bytes) -> bytes:
            return msgpack.encode(await self.do(msgpack.decode(payload, type=self.kinds[0])))

        await serve_fan_out(self.runtime, self.queue, compute, concurrency=self.width)

    async def _on_replicas(
        self, tenant: str, pieces: list[Piece]
    ) -> AsyncGenerator[tuple[Piece, Outcome]]:
        payloads, width = map(msgpack.encode, pieces), self.width * _MOST_REPLICAS
        done = fan_out(self.runtime, self.queue, tenant, payloads, width=width)
        async with aclosing(done):
            async for position, outcome in done:
                yield pieces[position], msgpack.decode(outcome, type=self.kinds[1])

    async def _in_process(self, pieces: Iterable[Piece]) -> AsyncGenerator[tuple[Piece, Outcome]]:
        waiting = iter(pieces)
        running: dict[asyncio.Future[Outcome], Piece] = {}
        try:
            while True:
                for piece in islice(waiting, self.width - len(running)):
                    running[asyncio.ensure_future(self.do(piece))] = piece
                if not running:
                    return
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    yield running.pop(task), task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

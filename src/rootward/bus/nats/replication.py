"""How many servers of a NATS cluster keep each stream.

A client can't count the servers, which need not advertise each other. So it asks for the copies
that it wants, and then for fewer. Copies are added and never taken away.

New copies are empty at first. If they are a majority and the old server is lost, they elect one of
their own, and the stream is empty for good. So one copy becomes two, of which neither can lead
alone, and only when the second is filled does a third follow.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from nats.js.errors import APIError, NotFoundError

from rootward.errors import RootwardError, not_ready

USUAL_COPIES = 3
"""The fewest that go on working when a server is lost."""
REVIEW_SECONDS = 30
_STEADY_LOOKS, _LOOK_SECONDS = 10, 0.5
_PROBE = "_copies"
_NO_PEERS, _NOT_CLUSTERED, _NAME_IN_USE = 10005, 10074, 10058
_log = logging.getLogger(__name__)


class Replication:
    def __init__(self, ask: Callable[..., Awaitable[Any]], replicas: int) -> None:
        """`ask` calls JetStream's API. With `replicas` at 0, the cluster's size decides."""
        self._ask = ask
        self._configured = replicas
        self._wanted = replicas or USUAL_COPIES
        self._under_replicated: list[str] = []

    async def ensure(self, name: str, create: Callable[[int], Awaitable[object]]) -> None:
        """Make the stream if it is new, with `create(copies)`, and note if it lacks copies."""
        try:
            info = await self._ask(f"STREAM.INFO.{name}")
        except NotFoundError:
            await self._create(name, create)
            info = await self._ask(f"STREAM.INFO.{name}")
        # A lone server accepts any number of copies in an update, and keeps one.
        if not info.get("cluster", {}).get("name"):
            if self._configured > 1:
                raise self._not_clustered()
        elif info["config"]["num_replicas"] < self._wanted:
            self._under_replicated.append(name)

    async def keep_adding_copies(self) -> None:
        """Add the copies that streams lack, also as servers join or come back."""
        await asyncio.gather(*map(self._raise, self._under_replicated))

    async def _raise(self, name: str) -> None:
        reported = ""
        while True:
            try:
                if (held := await self._add_copies(name)) >= self._wanted:
                    return
                cause = f"NATS has servers for {held} of {self._wanted}"
            except (RootwardError, APIError) as error:
                cause = str(error)
            if cause != reported:
                _log.warning("%s can't be given more copies yet: %s", name, reported := cause)
            await asyncio.sleep(REVIEW_SECONDS)

    async def _create(self, name: str, create: Callable[[int], Awaitable[object]]) -> None:
        for copies in range(self._wanted, 0, -1):
            try:
                await create(copies)
            except APIError as error:
                if error.err_code == _NOT_CLUSTERED and self._configured:
                    raise self._not_clustered() from error
                if error.err_code in (_NO_PEERS, _NOT_CLUSTERED) and copies > 1:
                    continue
                # Another process may have made it meanwhile, with other copies.
                if error.err_code != _NAME_IN_USE:
                    raise _refused(name, error) from error
            return

    async def _add_copies(self, name: str) -> int:
        """As many as there are servers for. Returns how many the stream has then."""
        while True:
            config = await self._filled(name)
            held: int = config["num_replicas"]
            if held >= self._wanted or not await self._step(name, config):
                return held

    async def _step(self, name: str, config: dict[str, Any]) -> bool:
        held = config["num_replicas"]
        for copies in range(min(self._wanted, 2 * held), held, -1):
            try:
                await self._ask(f"STREAM.UPDATE.{name}", **config | {"num_replicas": copies})
            except APIError as error:
                if error.err_code != _NO_PEERS:
                    raise _refused(name, error) from error
            else:
                _log.info("Raised %s from %d to %d copies", name, held, copies)
                return True
        return False

    async def _filled(self, name: str) -> dict[str, Any]:
        """The stream's configuration, once it needs no more copies or all of them have its data.

        NATS reports a copy as current until that has learnt what it lacks and asked for it. It
        learns so from the first entry of their shared log, which an empty purge has to follow.
        """
        steady, probed = 0, 0
        while True:
            info = await self._ask(f"STREAM.INFO.{name}")
            config: dict[str, Any] = info["config"]
            held, others = config["num_replicas"], info["cluster"].get("replicas") or ()
            if held == 1 or held >= self._wanted:
                return config
            if held != probed:
                await self._ask(
                    f"STREAM.PURGE.{name}", filter=config["subjects"][0].replace(">", _PROBE)
                )
                steady, probed = 0, held
            elif not info["cluster"].get("leader") or sum(o["current"] for o in others) < held - 1:
                steady = 0
            elif (steady := steady + 1) >= _STEADY_LOOKS:
                return config
            await asyncio.sleep(_LOOK_SECONDS)

    def _not_clustered(self) -> RootwardError:
        message = (
            f"`nats.replicas` is {self._configured}, but NATS is a single server; "
            "unset it, or use a cluster."
        )
        return not_ready(message)


def _refused(name: str, error: APIError) -> RootwardError:
    return not_ready(f"NATS refused the stream {name} ({error.description}); check its limits.")

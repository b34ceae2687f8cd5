"""How many servers of a NATS cluster keep each stream.

A client can't count the servers, which need not advertise each other. So it asks for the copies
that it wants, and then for fewer. Copies are added and never taken away.

New copies are empty at first. If they are a majority and the old server is lost, they elect one of
their own, and the stream is empty for good. So one copy becomes two, of which neither can lead
alone, and only when the second is filled does a third follow.

NATS 2.14 fills a third or later copy from a snapshot that lists only the earlier members. Should
that copy be elected, it counts neither itself nor other new copies, so the stream stops with the
loss of one old server. Any update of the stream makes every copy take the list from the cluster.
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
_BEING_RAISED = "New copies are being added."
"""A stream's description until they know its members, so that any process can finish the work."""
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
        elif info["config"]["num_replicas"] < self._wanted or _is_being_raised(info["config"]):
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
            config = await self._config(name)
            held: int = config["num_replicas"]
            if 1 < held < self._wanted and not await self._is_filled(name, config):
                continue
            if held >= self._wanted or not await self._step(name, config):
                await self._announce_members(name)
                return held

    async def _step(self, name: str, config: dict[str, Any]) -> bool:
        held = config["num_replicas"]
        if held > 1:
            config = config | {"description": _BEING_RAISED}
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

    async def _announce_members(self, name: str) -> None:
        """Update the stream until all copies are filled, in case a server is lost before that."""
        filled = False
        while _is_being_raised(config := await self._config(name)):
            if filled:
                config["description"] = ""
            await self._ask(f"STREAM.UPDATE.{name}", **config)
            filled = filled or await self._stays_current(name, config)

    async def _is_filled(self, name: str, config: dict[str, Any]) -> bool:
        """Whether all copies have the stream's data.

        NATS reports a copy as current until that has learnt what it lacks and asked for it. It
        learns so from the first entry of their shared log, which an empty purge has to follow.
        """
        await self._ask(f"STREAM.PURGE.{name}", filter=config["subjects"][0].replace(">", _PROBE))
        return await self._stays_current(name, config)

    async def _stays_current(self, name: str, config: dict[str, Any]) -> bool:
        """Whether the stream has these copies, all current and with a leader, for some seconds."""
        held, steady = config["num_replicas"], True
        for _ in range(_STEADY_LOOKS):
            await asyncio.sleep(_LOOK_SECONDS)
            info = await self._ask(f"STREAM.INFO.{name}")
            current = 1 + sum(other["current"] for other in info["cluster"].get("replicas") or ())
            steady &= is_from_leader(info) and info["config"]["num_replicas"] == current == held
        return steady

    async def _config(self, name: str) -> dict[str, Any]:
        config: dict[str, Any] = (await self._ask(f"STREAM.INFO.{name}"))["config"]
        return config

    def _not_clustered(self) -> RootwardError:
        message = (
            f"`nats.replicas` is {self._configured}, but NATS is a single server; "
            "unset it, or use a cluster."
        )
        return not_ready(message)


def is_from_leader(info: dict[str, Any]) -> bool:
    """The server that describes a stream lists the copies other than its own."""
    group = info.get("cluster", {})
    if not group.get("name") or info["config"]["num_replicas"] == 1:
        return True
    others = [other["name"] for other in group.get("replicas") or ()]
    return bool(others and group.get("leader") and group["leader"] not in others)


def _is_being_raised(config: dict[str, Any]) -> bool:
    return config.get("description") == _BEING_RAISED


def _refused(name: str, error: APIError) -> RootwardError:
    return not_ready(f"NATS refused the stream {name} ({error.description}); check its limits.")

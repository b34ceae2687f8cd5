"""Asking forges and git hosts what has changed, for where no webhook comes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rootward.errors import Code, Reason, RootwardError
from rootward.jobs import periodic
from rootward.services import Runtime
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.repository_pb2 import Freshness
from rootward_gateway.repositories import organisation_store
from rootward_gateway.repositories.branches import Branches
from rootward_gateway.repositories.catalogue import Catalogue, Listing
from rootward_gateway.repositories.freshness import (
    confirmed,
    no_such_ref,
    polled_ref,
    polled_ref_of,
)
from rootward_gateway.repositories.indexing import INDEXING_STATES, Indexing
from rootward_gateway.repositories.organisation_sync import Syncing

CONCURRENCY = 4
_TICK_SECONDS = 15
_LAST_ROUND = "_gateway.poll.began"
_log = logging.getLogger(__name__)


@dataclass
class Polling:
    _runtime: Runtime
    _catalogue: Catalogue
    _indexing: Indexing
    _branches: Branches
    _syncing: Syncing

    async def work(self) -> None:
        if seconds := self._runtime.settings.repositories.poll:
            tick = min(seconds / 2, _TICK_SECONDS)
            await periodic.every(self._runtime, "poll", tick, partial(self._if_due, seconds))

    async def _if_due(self, seconds: float) -> None:
        """Gateways share the time of the last round, so that more of them ask no more often."""
        blobs, records = self._runtime.bus.blobs, self._runtime.bus.records
        last = float((await blobs.get_many([_LAST_ROUND])).get(_LAST_ROUND, 0))
        if abs(time.time() - last) < seconds:
            return
        await blobs.put_many({_LAST_ROUND: f"{time.time():f}".encode()})
        for kind, check in (
            (organisation_store.KIND, self._syncing.sync),
            ("repository", self._check),
        ):
            keys = iter(await records.keys_of(kind))
            await asyncio.gather(*(_check_each(keys, check) for _ in range(CONCURRENCY)))

    async def _check(self, tenant: str, name: str) -> None:
        listing = await self._catalogue.get(tenant, name)
        old = listing.repository
        if listing.local or not old.url or old.HasField("gone"):
            return
        if old.state in (*INDEXING_STATES, pb.REPOSITORY_STATE_DELETING):
            return
        own = polled_ref(old.ref, old.snapshot.commit)
        refs = [*filter(None, [own, *map(polled_ref_of, old.branches)])]
        found = await self._ask(tenant, listing, refs) if refs else {}

        def note(now: pb.Repository) -> None:
            if (now.url, now.ref) != (old.url, old.ref):
                raise RootwardError(Code.CONFLICT, "It was changed meanwhile.", Reason.SUPERSEDED)
            # Without one, an earlier release indexed it, which only indexing it again may hide.
            if own and (now.HasField("freshness") or not now.HasField("snapshot")):
                now.freshness.MergeFrom(found[own])
                now.freshness.error = found[own].error
            for branch in now.branches:
                if (ref := polled_ref_of(branch)) in found:
                    branch.freshness.MergeFrom(found[ref])
                    branch.freshness.error = found[ref].error

        await self._catalogue.update(tenant, name, note, touch=False)
        if _is_due(old, found.get(own)):
            await self._indexing.queue(tenant, name)
        for branch in old.branches:
            hosted = found.get(polled_ref_of(branch))
            if hosted and not hosted.error and hosted.commit != branch.commit:
                await self._branches.queue(tenant, name, branch.ref)

    async def _ask(self, tenant: str, listing: Listing, refs: list[str]) -> dict[str, Freshness]:
        url = listing.repository.url
        try:
            commits = await self._indexing.resolve(tenant, listing, refs)
        except RootwardError as error:
            return dict.fromkeys(refs, Freshness(error=error.message))
        return {
            ref: confirmed(commits[ref])
            if ref in commits
            else Freshness(error=no_such_ref(url, ref))
            for ref in refs
        }


def _is_due(repository: pb.Repository, hosted: Freshness | None) -> bool:
    """`hosted` is `None` for a commit, which can't be asked about."""
    before, has_failed = repository.freshness, repository.state == pb.REPOSITORY_STATE_FAILED
    if not (has_failed or repository.HasField("freshness")):
        # Also if the host is away: the failure is then what shows that it is out of date.
        return True
    if hosted is None or hosted.error:
        return False
    if has_failed:
        # It would only fail again, unless something has changed.
        return bool(before.error) or before.commit != hosted.commit
    return hosted.commit != repository.snapshot.commit


async def _check_each(keys: Iterator[str], check: Callable[[str, str], Awaitable[object]]) -> None:
    for record in keys:
        tenant, _, name = record.split(".")
        try:
            await check(tenant, name)
        except RootwardError as error:
            if error.reason not in (Reason.NO_REPOSITORY, Reason.SUPERSEDED):
                _log.warning("%s of %s could not be polled: %s", name, tenant, error)

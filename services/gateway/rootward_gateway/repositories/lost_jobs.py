"""Queueing again the work of a repository that waits for a job which will never come.

A state is recorded before its job is submitted, so a crash between the two loses the job.
"""

import logging
import time
from dataclasses import dataclass

from rootward.errors import Reason, ignoring
from rootward.jobs import periodic
from rootward.services import Runtime
from rootward.v1 import gateway_pb2 as pb
from rootward_gateway.repositories.catalogue import Catalogue
from rootward_gateway.repositories.indexing import ENRICH_QUEUE, INDEX_QUEUE, Indexing

SWEEP_SECONDS = 60
IDLE_SECONDS = 60
"""How long a repository may wait while its queue is empty."""
BACKLOG_SECONDS = 3600
"""The same while the queue has jobs, one of which may be its own. A second one does no harm."""
_QUEUE_OF = {
    pb.REPOSITORY_STATE_QUEUED: INDEX_QUEUE,
    pb.REPOSITORY_STATE_INDEXING: INDEX_QUEUE,
    pb.REPOSITORY_STATE_ENRICHING: ENRICH_QUEUE,
}
_log = logging.getLogger(__name__)


@dataclass
class LostJobs:
    _runtime: Runtime
    _catalogue: Catalogue
    _indexing: Indexing

    async def work(self) -> None:
        await periodic.every(self._runtime, "lost-jobs", SWEEP_SECONDS, self.sweep)

    async def sweep(self) -> None:
        bus, now = self._runtime.bus, time.time()
        # Before the states, so that a job which ends meanwhile is not taken for lost.
        patience = {
            queue: BACKLOG_SECONDS if await bus.queues.depth(queue) else IDLE_SECONDS
            for queue in set(_QUEUE_OF.values())
        }
        for tenant in {record.split(".")[0] for record in await bus.records.keys_of("repository")}:
            for listing in await self._catalogue.all(tenant):
                repository = listing.repository
                queue = _QUEUE_OF.get(repository.state)
                if queue and repository.updated.seconds < now - patience[queue]:
                    await self._submit(queue, tenant, repository.name)

    async def _submit(self, queue: str, tenant: str, name: str) -> None:
        if await self._indexing.is_at_work(tenant, name):
            return
        _log.warning("%s of %s is queued again, as its job may be lost", name, tenant)
        with ignoring(Reason.NO_REPOSITORY):
            # This restarts the wait, and leaves the state to the job.
            await self._catalogue.update(tenant, name, lambda _: None)
            await self._indexing.submit(queue, tenant, name)

"""A repository whose job was lost in a crash still becomes ready."""

import time
from collections import Counter
from contextlib import nullcontext

import pytest

from rootward.v1 import gateway_pb2 as pb
from rootward.vault import Vault
from rootward_gateway.repositories import lost_jobs
from rootward_gateway.repositories.catalogue import Catalogue, Listing
from rootward_gateway.repositories.indexing import Indexing
from tests.gateway.repositories.test_repositories import tar_of

QUEUED, INDEXING = pb.REPOSITORY_STATE_QUEUED, pb.REPOSITORY_STATE_INDEXING
ENRICHING, FAILED = pb.REPOSITORY_STATE_ENRICHING, pb.REPOSITORY_STATE_FAILED


async def test_an_upload_that_waits_for_no_job_becomes_ready(serve, monkeypatch):
    monkeypatch.setattr(lost_jobs, "SWEEP_SECONDS", 0.05)
    served = await serve(REPOSITORIES_POLL=0)
    catalogue = Catalogue(served.runtime.bus.records)
    await served.operator.add_repository(name="up", archive=tar_of({"a.py": b"a = 1\n"}))
    await served.operator.wait_for("up")
    for state in QUEUED, INDEXING, ENRICHING:
        crashed = pb.Repository(state=state, updated={"seconds": int(time.time()) - 100})
        await catalogue.update("local", "up", lambda r, c=crashed: r.MergeFrom(c), touch=False)
        assert (await served.operator.wait_for("up")).state == pb.REPOSITORY_STATE_READY


@pytest.mark.parametrize(
    ("state", "age", "backlog", "at_work", "submitted"),
    [
        (QUEUED, 100, "", False, "index"),
        (QUEUED, 10, "", False, ""),
        (QUEUED, 100, "index", False, ""),
        (QUEUED, 4000, "index", False, "index"),
        (INDEXING, 4000, "", True, ""),
        (ENRICHING, 100, "index", False, "enrich"),
        (FAILED, 4000, "", False, ""),
    ],
)
async def test_a_job_is_submitted_once_and_only_if_none_may_come(
    runtime, state, age, backlog, at_work, submitted
):
    catalogue, queues = Catalogue(runtime.bus.records), runtime.bus.queues
    indexing = Indexing(runtime, catalogue, Vault(runtime.bus.records, ""), runtime.services)
    shop = pb.Repository(name="shop", state=state, updated={"seconds": int(time.time()) - age})
    await catalogue.save("acme", Listing(shop), touch=False)
    if backlog:
        await indexing.submit(backlog, "acme", "another")
    async with indexing.lock("acme", "shop") if at_work else nullcontext():
        for _ in range(2):
            await lost_jobs.LostJobs(runtime, catalogue, indexing).sweep()
    assert await queues.depths() == Counter(filter(None, [backlog, submitted]))

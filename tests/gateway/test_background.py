"""Large jobs leave the daemon's process."""

import asyncio
import os
import signal

import pytest

from rootward.v1.gateway_pb2 import ListDeadLettersRequest
from rootward.v1.vector_pb2 import SearchRequest
from rootward_cli.server import background
from rootward_inference.enrichment.publishing import Publisher
from tests.repositories import index
from tests.waiting import eventually


@pytest.fixture
def children(monkeypatch):
    """The processes that jobs get, once the small shop counts as large."""
    started, renice = [], background.renice

    def noting(leader, niceness):
        started.append(leader)
        return renice(leader, niceness)

    monkeypatch.setattr(background, "renice", noting)
    monkeypatch.setattr(background, "LARGE", 1)
    # Any lower, and other tests could starve it.
    monkeypatch.setattr(background, "NICENESS", 1)
    return started


@pytest.mark.slow
async def test_a_large_job_has_a_process_whose_death_costs_one_try(served, git_host, children):
    await served.operator.add_repository(f"{git_host.url}/shop")
    await eventually(lambda: children)
    os.kill(children[0], signal.SIGKILL)
    repository = await served.operator.wait_for("shop")

    assert (repository.error, repository.snapshot.scope.snapshot) == ("", 1)
    assert (await served.operator.search("shop", "total"))[0].meaning.description
    assert not (await served.operator.gateway.list_dead_letters(ListDeadLettersRequest())).letters
    assert len(children) == 3, "the index twice, and the enrichment"
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    metrics = served.runtime.telemetry.metrics().decode()
    assert 'rootward_jobs_total{outcome="retried",queue="index"} 1.0' in metrics
    assert "rootward_index_duration_seconds_count 1.0" in metrics


@pytest.mark.slow
async def test_a_search_leaves_a_large_backlog_to_the_server(serve, repository, monkeypatch):
    answered, publish = asyncio.Event(), Publisher.publish

    async def publish_later(self, piece):
        await answered.wait()
        return await publish(self, piece)

    monkeypatch.setattr(Publisher, "publish", publish_later)
    served = await serve(ENRICH_CATCH_UP_WAIT="0")
    services = served.runtime.services
    scope = await index(services, repository({"shop.py": "def refund(): ...\n"}))
    request = SearchRequest(scope=scope, query="refund")

    first = await services.vector.search(request)
    assert (first.pending, first.hits[0].meaning.description) == (1, "")
    answered.set()
    request.wait_seconds = 120
    patient = await services.vector.search(request)
    assert not patient.pending and patient.hits[0].meaning.description

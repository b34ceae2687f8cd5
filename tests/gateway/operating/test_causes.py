"""What the log, the traces and the metrics say of work that fails, and of work that only waits."""

import asyncio
import json
import logging
from collections import Counter

import pytest

from rootward.errors import RootwardError
from rootward.logs import JsonFormatter
from rootward_cli.session import working_tree
from tests.doubles.collector import Collector
from tests.doubles.model import Failure
from tests.waiting import eventually


@pytest.fixture
def collector():
    with Collector() as started:
        yield started


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "rootward")
    caplog.handler.setFormatter(JsonFormatter("all"))

    def lines(event):
        return [
            line for line in map(json.loads, caplog.text.splitlines()) if line.get("event") == event
        ]

    return lines


@pytest.mark.slow
async def test_many_repositories_cost_a_few_spans_each_and_no_error(
    collector, serve, repository, logged
):
    served, count = await serve(TELEMETRY_OTLP_URL=collector.url), 30
    folder = repository({"a.py": "def a():\n    pass\n"})
    archive = working_tree.pack(folder, working_tree.files_of(folder))
    adding = (served.operator.add_repository(name=f"r{n}", archive=archive) for n in range(count))
    await asyncio.gather(*adding)
    with pytest.raises(RootwardError):
        await served.operator.callers("r0", "misspelt")

    def taken():
        return Counter(span.name for span in collector.spans if span.name.startswith("process"))

    await eventually(lambda: taken()["process enrich"] >= count, 240)
    assert taken() == {f"process {queue}": count for queue in ("index", "enrich")}
    assert [span.name for span in collector.spans if span.failed] == []
    assert len(collector.spans) < 40 * count
    for event in ("job_started", "job_ended"):
        said = sorted(line["subject"] for line in logged(event) if line["queue"] == "index")
        assert said == sorted(f"r{n}" for n in range(count))


async def test_a_failed_job_is_an_error_in_the_log_and_in_its_trace(
    collector, serve, git_host, logged
):
    served = await serve(TELEMETRY_OTLP_URL=collector.url)
    await served.client(await served.key(tenant="acme")).add_repository(f"{git_host.url}/typo")
    (line,) = await eventually(lambda: logged("job_ended"))
    assert (line["level"], line["tenant"], line["subject"]) == ("error", "acme", "typo")
    assert "typo" in line["cause"] and line["job_id"] == logged("job_started")[0]["job_id"]
    (span,) = await eventually(lambda: [s for s in collector.spans if s.name == "process index"])
    assert span.failed and span.trace.hex() == line["trace_id"]


async def test_a_failing_model_shows_in_the_run_before_the_first_wait_is_over(
    model, serve, git_host, logged
):
    model.answer(Failure(500, "The engine is dead."))
    client = (await serve(LLM_BACKOFF=600)).operator
    await client.add_repository(f"{git_host.url}/shop")
    await client.wait_for("shop")
    run = await client.start("shop", "What is a cart?", agent="ask")
    async for event in client.events(run.id):
        if event.HasField("retrying"):
            break
    assert "answered 500 (The engine is dead); trying again in" in event.retrying.reason
    assert (event.retrying.attempt, len(model.requests)) == (1, 1)
    assert event.retrying.seconds >= 15
    (line,) = await eventually(lambda: logged("model_retrying"))
    assert (line["run_id"], line["cause"]) == (run.id, event.retrying.reason)

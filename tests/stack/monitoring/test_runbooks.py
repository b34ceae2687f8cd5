"""Every alert's fault, caused on six real services with NATS, Neo4j and Prometheus.

Where docs/monitoring.md has commands for an alert, they are read from there and run. The tests
share one installation, and the last ones break it for good.
"""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import nats
import pytest
import yaml

from rootward.client import Client
from rootward.errors import Reason, RootwardError
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import ROLE_ADMIN
from rootward.v1.run_pb2 import EXIT_ERROR
from tests.agent.runs import shop
from tests.doubles.collector import Collector
from tests.doubles.git_host import PASSWORD, GitHost
from tests.doubles.model import Failure, ScriptedModel
from tests.doubles.vllm_metrics import vllm_metrics
from tests.repositories import write_repository
from tests.stack.bolt import neo4j_server
from tests.stack.cluster import KEY, Cluster
from tests.stack.monitoring import ALERTS
from tests.stack.monitoring.servers import Prometheus, exporter_for, hurried_alerts
from tests.waiting import eventually

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]
MANUAL = Path(__file__).parents[3] / "docs/monitoring.md"
TENANT, NATS_MEGABYTES, PATIENCE = "acme", 40, 180


class Installation:
    def __init__(self, folder, started):
        self.folder = folder
        self.model = started.enter_context(ScriptedModel())
        self.collector = started.enter_context(Collector())
        self.git = started.enter_context(GitHost(folder / "hosted"))
        for name in ("shop", "private/billing"):
            write_repository(self.git.root / name, shop.FILES)
        self.graph_store = started.enter_context(neo4j_server(folder / "neo4j"))
        own = {
            "ROOTWARD_EMBED_ENABLED": "false",
            "ROOTWARD_SERVER_GIT_URLS": self.git.url,
            "ROOTWARD_TELEMETRY_OTLP_URL": self.collector.url,
            "ROOTWARD_LIMITS_RUNS": "2",
            "ROOTWARD_LIMITS_WAITING_RUNS": "12",
        }
        self.cluster = Cluster(folder, self.model.variables | self.graph_store.variables | own)
        (folder / "nats.conf").write_text(f"jetstream {{ max_file_store: {NATS_MEGABYTES}MB }}")
        self.cluster.nats.command += ["-c", str(folder / "nats.conf")]
        exporter = started.enter_context(exporter_for(self.cluster))
        self.services = started.enter_context(self.cluster).services
        vllm_port, self.load_vllm = started.enter_context(vllm_metrics())
        ports = {name: service.port for name, service in self.services.items()}
        ports |= {"nats": exporter.port, "vllm": vllm_port}
        self.prometheus = started.enter_context(Prometheus(folder, ports, hurried_alerts()))

    async def move_in(self):
        async with self.cluster.client() as operator:
            request = pb.CreateKeyRequest(tenant=TENANT, role=ROLE_ADMIN)
            self.key = (await operator.gateway.create_key(request)).secret
        async with self.cluster.client(key=self.key) as client:
            await client.add_repository(f"{self.git.url}/shop")
            await client.wait_for("shop")
        await self.prometheus.caught_up()

    async def fires(self, name, **labels):
        probe = lambda: asyncio.to_thread(self.prometheus.firing, name, **labels)  # noqa: E731
        return (await eventually(probe, PATIENCE, pause=0.5))[0]

    async def is_quiet(self, name, **labels):
        await eventually(lambda: not self.prometheus.firing(name, **labels), PATIENCE, pause=0.5)

    def runbook(self, alert):
        """A function that runs the next of its commands, with some variables, for the output."""
        section = re.search(rf"^### [^\n]*\b{alert}\b(.*?)^##", MANUAL.read_text(), re.M | re.S)
        blocks = re.findall(r"```sh\n(.*?)```", section[1], re.S)
        lines = iter("".join(blocks).splitlines())
        prelude = (
            f'logs() {{ cat "$1.log"; }}; rootward() {{ {sys.executable} -m rootward_cli "$@"; }}'
        )
        own = {"REMOTE_URL": self.cluster.urls["rest"], "REMOTE_KEY": KEY}
        own["HOME"] = str(self.folder / "operator")
        known = self.cluster.variables | {f"ROOTWARD_{name}": value for name, value in own.items()}

        async def step(stdin="", **variables):
            known.update(variables)
            command = ["bash", "-uc", f"{prelude}; {next(lines)}"]
            options = {"cwd": self.folder, "capture_output": True, "text": True, "input": stdin}
            done = await asyncio.to_thread(subprocess.run, command, env=known, **options)
            assert done.returncode == 0, (command, done.stdout, done.stderr)
            return done.stdout

        return step


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as started:
        installation = Installation(tmp_path_factory.mktemp("site"), started)
        asyncio.run(installation.move_in())
        yield installation


@pytest.fixture
async def user(site):
    async with Client(site.cluster.urls["rest"], site.key, patience=60) as client:
        yield client


@asynccontextmanager
async def repeating(action, pause=0.3):
    """Users go on trying, whatever the answer."""

    async def once():
        with suppress(RootwardError):
            await action()

    async def repeat():
        async with asyncio.TaskGroup() as tries:
            while True:
                tries.create_task(once())
                await asyncio.sleep(pause)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def ask(user):
    run = await user.start("shop", "What is a basket?", agent="ask")
    return run.id, [event async for event in user.events(run.id)]


def row_of(table, name):
    """A line of a command's table, by heading."""
    heads, *rows = (re.split(r" {2,}", line) for line in table.splitlines())
    return next(dict(zip(heads, row, strict=False)) for row in rows if name in row)


def test_every_alert_is_caused_below():
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    caused = set(re.findall(r'fires\(\s*"(\w+)"', Path(__file__).read_text()))
    assert caused == {rule["alert"] for group in groups for rule in group["rules"]}


async def test_a_dead_model(site, user):
    await site.is_quiet("RootwardModelFailing")
    await site.is_quiet("RootwardRunsErroring")
    site.model.answer(Failure(500, "CUDA out of memory"))
    failed = {}

    async def fail():
        failed.update(await asyncio.gather(*(ask(user) for _ in range(4))))
        return site.prometheus.firing("RootwardRunsErroring")

    await eventually(fail, PATIENCE)
    assert "100% of calls to scripted" in await site.fires("RootwardModelFailing")
    assert "100% of runs" in await site.fires("RootwardRunsErroring")

    step = site.runbook("RootwardModelFailing")
    assert "CUDA out of memory" in json.loads((await step()).splitlines()[-1])["cause"]
    line = json.loads((await step()).splitlines()[-1])
    assert line["tenant"] == TENANT and "answered 500 (CUDA out of memory)" in line["cause"]
    assert failed[line["run_id"]][-1].finished.exit == EXIT_ERROR
    assert "CUDA out of memory" in await step(TENANT=line["tenant"], RUN=line["run_id"])

    def span():
        traced = (s for s in site.collector.spans if s.trace.hex() == line["trace_id"])
        return next((s for s in traced if s.name == "invoke_agent ask"), None)

    assert (await eventually(span)).failed
    site.model.answer("It holds books.")
    assert "It holds books." in await step()


async def test_a_bad_git_credential(site, user):
    await site.is_quiet("RootwardJobsGivenUp")
    url = f"{site.git.url}/private/"
    stale = pb.PutCredentialRequest(name="bot", url=url, username="bot", password="expired-token")
    await user.gateway.put_credential(stale)
    await user.add_repository(f"{url}billing", credential="bot")
    await site.fires("RootwardJobsGivenUp", queue="index")

    step = site.runbook("RootwardJobsGivenUp")
    assert row_of(await step(), TENANT)["dead letters"] == "1"
    letter = row_of(await step(TENANT=TENANT), "index")
    assert letter["subject"] == "billing" and "credential" in letter["error"]
    await step(stdin=PASSWORD, CREDENTIAL="bot", URL=url)
    await step(REPOSITORY=letter["subject"])
    await user.wait_for("billing")

    async def is_settled():
        return not (await user.gateway.list_dead_letters(pb.ListDeadLettersRequest())).letters

    await eventually(is_settled)


async def test_a_full_queue(site, user):
    await site.is_quiet("RootwardRunsWaiting")
    await site.is_quiet("RootwardTenantsRefused")
    go_on = threading.Event()
    site.model.answer(lambda _: go_on.wait(600) and "It holds books.")
    try:
        runs = [await user.start("shop", "What is a basket?", agent="ask") for _ in range(14)]
        with pytest.raises(RootwardError) as refused:
            await ask(user)
        assert refused.value.reason == Reason.TOO_MANY_RUNS
        async with repeating(lambda: ask(user)):
            await site.fires("RootwardRunsWaiting")
            await site.fires("RootwardTenantsRefused")
        await eventually(lambda: site.prometheus.ask('rootward_queue_depth{queue="runs"} == 14'))

        step = site.runbook("RootwardRunsWaiting")
        row = row_of(await step(), TENANT)
        assert (row["active runs"], row["waiting runs"]) == ("2", "12")
        listed = await step(TENANT=TENANT)
        assert (listed.count(" running "), listed.count(" queued ")) == (2, 12)
    finally:
        go_on.set()
    assert [event async for event in user.events(runs[-1].id)][-1].finished.answer
    await site.is_quiet("RootwardRunsWaiting")


async def test_a_service_short_of_cpu(site, user):
    """It is stopped for most of the time, as a CPU limit does it."""
    await site.is_quiet("RootwardQueriesSlow")
    await site.is_quiet("RootwardEventLoopLagging", job="rootward-vector")
    process = site.services["vector"].process

    async def throttle():
        process.send_signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(2)
        finally:
            process.send_signal(signal.SIGCONT)

    async with repeating(throttle, pause=4), repeating(lambda: user.search("shop", "price"), 0.7):
        await site.fires("RootwardQueriesSlow")
        await site.fires("RootwardEventLoopLagging", job="rootward-vector")


async def test_a_queue_that_nobody_takes_from_and_a_service_that_is_down(site, user):
    await site.is_quiet("RootwardQueueStalled", queue="index")
    async with await nats.connect(site.cluster.nats.url) as connection:
        jetstream = connection.jetstream()
        config = (await jetstream.consumer_info("rootward_jobs", "index")).config
        config.filter_subject += "-misspelt"
        await jetstream.add_consumer("rootward_jobs", config)
        await user.refresh("shop")
        await site.fires("RootwardQueueStalled", queue="index")
        # The workers make a deleted consumer again.
        await jetstream.delete_consumer("rootward_jobs", "index")

    await site.is_quiet("RootwardServiceDown", job="rootward-gateway")
    await asyncio.to_thread(site.services["gateway"].stop)
    try:
        await site.fires("RootwardServiceDown", job="rootward-gateway")
    finally:
        await asyncio.to_thread(site.services["gateway"].start)
    await user.wait_for("shop")


async def test_a_loaded_vllm(site):
    """The one fault that is imitated: a double gives vLLM's metrics."""
    await site.is_quiet("RootwardVllmSaturated")
    await site.is_quiet("RootwardVllmPreempting")
    async with repeating(lambda: asyncio.to_thread(site.load_vllm), pause=0.02):
        await site.fires("RootwardVllmSaturated")
        await site.fires("RootwardVllmPreempting")


async def test_a_disk_that_fills(site, user):
    await site.is_quiet("RootwardNatsDiskFilling")
    upload = uuid.uuid4().hex
    for number in range(1, int(NATS_MEGABYTES * 0.85 / 2) + 1):
        piece = pb.UploadPieceRequest(upload=upload, number=number, data=os.urandom(2 << 20))
        await user.gateway.upload_piece(piece)
    await site.fires("RootwardNatsDiskFilling")

    largest = (await site.runbook("RootwardNatsDiskFilling")()).splitlines()[2]
    assert largest.split()[:4] == ["35.7", "MB", TENANT, "uploads"]


async def test_a_lost_store(site, user):
    await site.is_quiet("RootwardRequestsFailing", job="rootward-graph")
    assert await user.callers("shop", "discounted")
    site.graph_store.kill()
    async with repeating(lambda: user.callers("shop", "discounted"), pause=1):
        await site.fires("RootwardRequestsFailing", job="rootward-graph")

    said = await site.runbook("RootwardRequestsFailing")(SERVICE="graph")
    assert f"127.0.0.1:{site.graph_store.port}" in json.loads(said.splitlines()[-1])["cause"]


async def test_a_lost_nats(site):
    await site.is_quiet("RootwardNatsDown")
    site.cluster.nats.kill()
    try:
        await site.fires("RootwardNatsDown")
    finally:
        # The services stop sooner if they can hand their jobs back.
        await asyncio.to_thread(site.cluster.nats.start)

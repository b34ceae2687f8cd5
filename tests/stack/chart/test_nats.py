"""NATS's container, started as rendered: the pinned server, and BusyBox as in its image."""

import asyncio
import shutil
import subprocess
from contextlib import ExitStack, asynccontextmanager, suppress

import httpx
import nats
import pytest

from tests.processes import Process, free_port
from tests.stack.chart.rendering import ROOT, launch_of, render
from tests.stack.nats import pinned_nats
from tests.waiting import eventually

pytestmark = pytest.mark.stack
TOKEN = "1-is-its-first-character"


class Servers:
    """Five volumes, on which the pods of a release are started."""

    def __init__(self, folder, started):
        self._folder, self._started = folder, started
        self._ports = [{usual: free_port() for usual in (4222, 6222, 8222)} for _ in range(5)]
        self.program = pinned_nats()

    def volume(self, number):
        (folder := self._folder / f"data-{number}").mkdir(exist_ok=True)
        return folder

    def files(self, number):
        return {f: f.read_bytes() for f in self.volume(number).rglob("*") if f.is_file()}

    def launch(self, number, of):
        rendered, ports = render({"nats": {"replicas": of}}), self._ports[number]

        def on_loopback(text):
            for other, own in enumerate(self._ports):
                host = f"rootward-nats-{other}.rootward-nats.rootward.svc.cluster.local"
                text = text.replace(f"{host}:6222", f"127.0.0.1:{own[6222]}")
            return text

        config = rendered.one("ConfigMap", "rootward-nats")["data"]["nats.conf"]
        config = config.replace("port: 6222", f"listen: 127.0.0.1:{ports[6222]}")
        config = config.replace("port: 8222", f"port: {ports[8222]}")
        config = config.replace("port: 4222", f"listen: 127.0.0.1:{ports[4222]}")
        (file := self._folder / f"{number}.conf").write_text(config)
        given = {"POD_NAME": f"rootward-nats-{number}", "STORE": self.volume(number)}
        command, variables = launch_of(rendered.container("nats"), TOKEN=TOKEN, **given)
        variables = {name: on_loopback(value) for name, value in variables.items()}
        # BusyBox's shell prefers its own tools.
        variables["PATH"] = f"{self.program.parent}:/usr/bin:/bin"
        command = [shutil.which("busybox"), *command[:-1], file]
        (log := self._folder / f"{number}.log").unlink(missing_ok=True)
        server = Process(command, ports[4222], log, variables).launch()
        self._started.callback(server.kill)
        return server

    def refusal(self, number, of):
        before, server = self.files(number), self.launch(number, of)
        assert server.process.wait(60) == 1
        assert self.files(number) == before
        return server.log.read_text()

    def jetstream(self, number):
        return httpx.get(f"http://127.0.0.1:{self._ports[number][8222]}/jsz").json()["config"]


@pytest.fixture
def servers(tmp_path):
    with ExitStack() as started:
        yield Servers(tmp_path, started)


@asynccontextmanager
async def streams_of(server):
    await asyncio.to_thread(server.ready)
    async with await nats.connect(f"nats://127.0.0.1:{server.port}", token=TOKEN) as connection:
        yield connection.jetstream(timeout=2)


async def patiently(call):
    """A cluster answers once it has a leader."""

    async def attempt():
        with suppress(nats.errors.Error, TimeoutError):
            return await call()

    return await eventually(attempt, 120, pause=0.2)


async def write(server, copies):
    async with streams_of(server) as streams:
        await patiently(lambda: streams.add_stream(name="runs", num_replicas=copies))
        await patiently(lambda: streams.publish("runs", b"a run"))


async def read(server):
    async with streams_of(server) as streams:
        return (await patiently(lambda: streams.get_msg("runs", 1))).data


def test_the_pinned_server_syncs_each_write_and_may_fill_nine_tenths_of_its_volume(servers):
    servers.launch(0, of=1).ready()
    config = servers.jetstream(0)
    assert (config["sync_always"], config["max_storage"]) == (True, 18 << 30)


def test_a_server_too_old_to_sync_starts_and_says_so(servers):
    servers.program = ROOT / shutil.which("nats-server", path="/usr/sbin:/usr/bin")
    version = subprocess.run([servers.program, "--version"], capture_output=True, text=True).stdout
    log = servers.launch(0, of=1).ready().log.read_text()
    assert ("can't sync each write" in log) == ("v2.9." in version)


async def test_a_single_server_joins_no_cluster_and_none_forms_beside_it(servers):
    await write(single := servers.launch(0, of=1), copies=1)
    added = [servers.launch(number, of=3) for number in (1, 2)]
    for server in added:
        await eventually(lambda log=server.log: "set it back" in log.read_text())
    single.stop()
    assert "single server's" in servers.refusal(0, of=3)
    # As the released chart leaves a volume.
    (servers.volume(0) / "servers").unlink()
    assert "single server's" in servers.refusal(0, of=3)
    for server in added:
        server.stop()
    assert servers.files(1) == servers.files(2) == {}
    assert await read(servers.launch(0, of=1)) == b"a run"


async def test_a_cluster_forms_and_grows_but_does_not_shrink(servers):
    three = [servers.launch(number, of=3) for number in (2, 1, 0)]
    await write(three[0], copies=3)
    for server in three:
        server.stop()
    (servers.volume(0) / "servers").unlink()
    assert "cluster of 3 servers, which can't shrink to 1" in servers.refusal(0, of=1)

    five = [servers.launch(number, of=5) for number in range(5)]
    assert await read(five[4]) == b"a run"
    five[2].stop()
    assert "cluster of 5 servers, which can't shrink to 3" in servers.refusal(2, of=3)

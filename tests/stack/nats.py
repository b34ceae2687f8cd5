import os
import shutil
from pathlib import Path

from tests.processes import Process, free_port


def system_nats():
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nats-server is missing; run tests/stack/install/nats.sh"
    return program


def pinned_nats():
    """The version that the chart runs."""
    program = Path(__file__).parents[2] / ".stack/nats-pinned/bin/nats-server"
    assert program.exists(), "Run tests/stack/install/nats-pinned.sh."
    return program


def nats_server(folder, *options, program=None):
    """A real nats-server with JetStream, not yet started. Its address is `url`."""
    program = program or system_nats()
    port = free_port()
    command = [program, "-js", "-sd", folder / "nats", "-a", "127.0.0.1", "-p", port, *options]
    server = Process(command, port, folder / "nats.log")
    server.url = f"nats://127.0.0.1:{port}"
    return server


def nats_cluster(folder, program, size=3):
    """Servers that form one cluster, none of them started. Each has a `name`."""
    routes = [f"nats://127.0.0.1:{free_port()}" for _ in range(size)]
    # The first two make a cluster without the others. A server needs a majority of those it lists.
    servers = []
    for number, route in enumerate(routes):
        name = f"node-{number}"
        (folder / name).mkdir()
        options = ["-n", name, "--cluster_name", "test", "--cluster", route]
        options += ["--routes", ",".join(routes[:2] if number < 2 else routes)]
        servers.append(server := nats_server(folder / name, *options, program=program))
        server.name = name
    return servers

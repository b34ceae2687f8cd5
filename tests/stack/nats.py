import os
import shutil

from tests.processes import Process, free_port


def nats_server(folder, *options):
    """A real nats-server with JetStream, not yet started. Its address is `url`."""
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nats-server is missing; run tests/stack/install/nats.sh"
    port = free_port()
    command = [program, "-js", "-sd", folder / "nats", "-a", "127.0.0.1", "-p", port, *options]
    server = Process(command, port, folder / "nats.log")
    server.url = f"nats://127.0.0.1:{port}"
    return server


def nats_cluster(folder, size=3):
    """Servers that form one cluster, none of them started. Each has a `name`."""
    routes = [f"nats://127.0.0.1:{free_port()}" for _ in range(size)]
    # The first two are the seeds, and make a cluster without the others.
    servers = []
    for number, route in enumerate(routes):
        name = f"node-{number}"
        (folder / name).mkdir()
        options = ["-n", name, "--cluster_name", "test", "--cluster", route]
        options += ["--routes", ",".join(routes[:2])]
        servers.append(server := nats_server(folder / name, *options))
        server.name = name
    return servers

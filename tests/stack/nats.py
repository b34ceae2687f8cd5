import os
import shutil

from tests.processes import Process, free_port


def nats_server(folder):
    """A real nats-server with JetStream, not yet started. Its address is `url`."""
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nats-server is missing; run tests/stack/install/nats.sh"
    port = free_port()
    command = [program, "-js", "-sd", folder / "nats", "-a", "127.0.0.1", "-p", port]
    server = Process(command, port, folder / "nats.log")
    server.url = f"nats://127.0.0.1:{port}"
    return server

"""`rootward serve` as a user starts it."""

import json
import sys
from pathlib import Path

from tests.processes import Process, free_port


def daemon(environment, log):
    """Not yet started. Once it is, `key_of` gives its key."""
    port = free_port()
    command = [sys.executable, "-m", "rootward_cli", "serve", "--port", port]
    server = Process(command, port, log, environment)
    server.url = f"http://127.0.0.1:{port}"
    return server


def key_of(server):
    return json.loads((Path(server.env["ROOTWARD_HOME"]) / "secrets.json").read_text())["key"]

"""Real models on loopback, as tests/stack/install/llama.sh installs them."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

STACK = Path(__file__).parents[3] / ".stack"
MINILM = STACK / "minilm"
WINDOW = 8192


@contextmanager
def llama_server(log):
    """The URL of llama.cpp serving SmolLM2, one request at a time."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        *(STACK / "llama/bin/llama-server", "--model", STACK / "smollm2.gguf"),
        *("--alias", "smollm2", "--host", "127.0.0.1", "--port", port, "--offline", "--no-webui"),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("chat.jinja")),
        # Threads that share busy cores spin, and are slower than one.
        *("--ctx-size", WINDOW, "--parallel", 1, "--threads", 1, "--seed", 1),
    ]
    with log.open("w") as output:
        server = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
    try:
        while not _is_ready(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def _is_ready(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False

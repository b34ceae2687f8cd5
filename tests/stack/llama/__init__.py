"""Real models on loopback, as tests/stack/install/llama.sh installs them."""

import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.processes import Process, free_port

STACK = Path(__file__).parents[3] / ".stack"
MINILM = STACK / "minilm"
WINDOW = 8192


@contextmanager
def llama_server(log):
    """The URL of llama.cpp serving SmolLM2, one request at a time."""
    port = free_port()
    command = [
        *(STACK / "llama/bin/llama-server", "--model", STACK / "smollm2-q8.gguf"),
        *("--alias", "smollm2", "--host", "127.0.0.1", "--port", port, "--offline", "--no-webui"),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("chat.jinja")),
        *("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"),
        # Threads that share busy cores spin, and are slower than one.
        *("--ctx-size", WINDOW, "--parallel", 1, "--threads", 1, "--seed", 1),
    ]
    with Process(command, port, log):
        # The port opens before the model is loaded.
        while httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False, timeout=120).is_error:
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"

"""The six services as separate processes on loopback, each with a home of its own."""

import os
import sys
import uuid
from contextlib import ExitStack, contextmanager

from rootward.client import Client
from rootward.services import NAMES
from tests.doubles.weaviate import WeaviateDouble
from tests.processes import Process, free_port
from tests.stack.nats import nats_server

KEY = "the-operators-own-key"


@contextmanager
def weaviate_server():
    """The variables of the server that `TEST_WEAVIATE_URL` names, or else of a double."""
    named = {k: v for k, v in os.environ.items() if k.startswith("TEST_WEAVIATE_")}
    if named:
        own = {"ROOTWARD_WEAVIATE_PREFIX": f"Test{uuid.uuid4().hex}"}
        yield own | {name.replace("TEST_", "ROOTWARD_"): value for name, value in named.items()}
        return
    with WeaviateDouble() as double:
        yield double.variables


class Cluster:
    """`variables` are settings for every service, such as the stores' addresses."""

    def __init__(self, folder, variables):
        self.folder, self.nats = folder, nats_server(folder)
        self._grpc = {name: free_port() for name in NAMES}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ROOTWARD_")}
        self.variables = inherited | {
            "ROOTWARD_NATS_URL": self.nats.url,
            "ROOTWARD_CLUSTER_TOKEN": "the-services-own-token",
            "ROOTWARD_SERVER_ADMIN_KEY": KEY,
            "ROOTWARD_SERVER_SECRET": "the-gateways-own-secret",
            "ROOTWARD_CLUSTER_PATIENCE": "120",
            "ROOTWARD_SERVER_LEASE": "6",
            "ROOTWARD_SERVER_DRAIN": "2",
            **{f"ROOTWARD_CLUSTER_{n.upper()}": f"127.0.0.1:{p}" for n, p in self._grpc.items()},
            **variables,
        }
        self.services = {name: self.replica(name, self._grpc[name], name) for name in NAMES}
        self.urls = {
            "rest": f"http://127.0.0.1:{self.services['gateway'].port}",
            "grpc": f"grpc://127.0.0.1:{self._grpc['gateway']}",
        }
        self._started = ExitStack()

    def replica(self, service, grpc_port, label):
        port = free_port()
        command = [sys.executable, "-m", "rootward_cli", "serve", "--service", service]
        return Process(
            [*command, "--port", port, "--grpc-port", grpc_port],
            port,
            self.folder / f"{label}.log",
            self.variables | {"ROOTWARD_HOME": str(self.folder / label)},
        )

    def client(self, transport="rest", key=KEY):
        return Client(self.urls[transport], key, patience=120)

    def __enter__(self):
        with ExitStack() as started:
            started.enter_context(self.nats)
            for service in self.services.values():
                started.callback(service.launch().stop)
            for service in self.services.values():
                service.ready()
            self._started = started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()

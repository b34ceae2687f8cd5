from contextlib import AsyncExitStack

import httpx
import pytest

from rootward.client import Client
from rootward.config.loading import load_settings
from rootward.v1.access_pb2 import Role
from rootward.v1.gateway_pb2 import CreateKeyRequest
from rootward_cli.server import running
from tests.doubles.git_host import GitHost
from tests.repositories import write_repository

OPERATOR_KEY = "the-operators-own-key"
SHOP = {
    "shop/prices.py": 'def total(items):\n    """Add up the prices."""\n    return sum(items)\n',
    "shop/cart.py": "from shop.prices import total\ndef checkout(cart):\n    return total(cart)\n",
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0",
}


class Served:
    def __init__(self, server, stack):
        self.runtime, self._stack = server.runtime, stack
        self.url = f"http://127.0.0.1:{server.port}"
        self.grpc_url = f"grpc://127.0.0.1:{server.grpc_port}"
        self.operator = self.client(OPERATOR_KEY)

    def client(self, key, transport="rest"):
        client = Client(self.grpc_url if transport == "grpc" else self.url, key, patience=0)
        self._stack.push_async_callback(client.close)
        return client

    def http(self, key=OPERATOR_KEY):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        http = httpx.AsyncClient(base_url=self.url, headers=headers, verify=False, timeout=60)
        self._stack.push_async_callback(http.aclose)
        return http

    async def key(self, role="admin", tenant=""):
        request = CreateKeyRequest(role=Role.Value(f"ROLE_{role.upper()}"), tenant=tenant)
        return (await self.operator.gateway.create_key(request)).secret


@pytest.fixture
def git_host(tmp_path):
    with GitHost(tmp_path / "hosted") as host:
        write_repository(host.root / "shop", SHOP)
        yield host


@pytest.fixture
async def serve(environment, git_host):
    """Starts the daemon in this process. Keyword arguments are variables without `ROOTWARD_`."""
    async with AsyncExitStack() as stack:

        async def start(**variables):
            given = {
                "SERVER_PORT": 0,
                "SERVER_ADMIN_KEY": OPERATOR_KEY,
                "SERVER_SECRET": "a-secret-for-the-tests",
                "SERVER_GIT_URLS": git_host.url,
                "SERVER_DRAIN": 1,
                "EMBED_ENABLED": "false",
            } | variables
            named = {f"ROOTWARD_{name}": str(value) for name, value in given.items()}
            server = await stack.enter_async_context(running(load_settings(environment | named)))
            return Served(server, stack)

        yield start


@pytest.fixture
async def served(serve):
    return await serve()


@pytest.fixture
async def shop_repository(served, git_host):
    await served.operator.add_repository(f"{git_host.url}/shop")
    return await served.operator.wait_for("shop")

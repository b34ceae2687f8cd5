"""A test that takes `graph` is part of the contract, and runs on every store."""

import uuid

import pytest

from rootward.config.loading import load_settings
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import DeleteGraphRequest
from rootward_cli.wiring import open_runtime


@pytest.fixture(params=["sqlite", pytest.param("bolt", marks=pytest.mark.stack)])
async def graph_runtime(request, environment):
    server = request.getfixturevalue("bolt") if request.param == "bolt" else {}
    settings = load_settings(environment | server | {"ROOTWARD_GRAPH_KEEP_SECONDS": "0"})
    async with open_runtime(settings) as runtime:
        yield runtime


@pytest.fixture
def graph(graph_runtime):
    return graph_runtime.services.graph


@pytest.fixture
async def scope(graph):
    """A tenant of its own, since a server is shared by all tests."""
    made = Scope(tenant=uuid.uuid4().hex, repository="shop")
    yield made
    await graph.delete_graph(DeleteGraphRequest(scope=made))

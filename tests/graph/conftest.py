"""A test that takes `graph` is part of the contract, and runs on every store."""

import uuid

import pytest

from rootward.config.loading import load_settings
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import DeleteGraphRequest
from rootward_cli.wiring import ALL, open_wiring
from rootward_graph.memory import cache

MARKS = {"sqlite": (), "memory": pytest.mark.slow, "bolt": pytest.mark.stack}


def always_from_memory(monkeypatch):
    """A server would let the store answer until the snapshot is loaded."""
    opening = cache.Memory.open

    async def loaded(memory, snapshot, **_):
        await opening(memory, snapshot, is_costly=True)
        await memory.loaded()
        return await opening(memory, snapshot)

    monkeypatch.setattr(cache.Memory, "open", loaded)


@pytest.fixture(params=[pytest.param(name, marks=marks) for name, marks in MARKS.items()])
async def graph_runtime(request, environment, monkeypatch):
    server = request.getfixturevalue("bolt") if request.param == "bolt" else {}
    settings = load_settings(environment | server | {"ROOTWARD_GRAPH_KEEP_SECONDS": "0"})
    if is_held := request.param == "memory":
        always_from_memory(monkeypatch)
    async with open_wiring(settings, ALL if is_held else None) as wiring:
        yield wiring.runtime


@pytest.fixture
def graph(graph_runtime):
    return graph_runtime.services.graph


@pytest.fixture
async def scope(graph):
    """A tenant of its own, since a server is shared by all tests."""
    made = Scope(tenant=uuid.uuid4().hex, repository="shop")
    yield made
    await graph.delete_graph(DeleteGraphRequest(scope=made))

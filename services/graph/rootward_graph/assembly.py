"""Builds the graph service on the store that the settings name."""

from rootward.errors import invalid
from rootward.services import Runtime
from rootward.v1 import graph_api
from rootward_graph.history import History
from rootward_graph.memory.cache import Memory
from rootward_graph.observed.service import Observations
from rootward_graph.service import GraphService
from rootward_graph.stores import GraphStore
from rootward_graph.stores.sqlite.store import SqliteStore
from rootward_graph.stores.texts import Texts


def assemble(runtime: Runtime) -> graph_api.GraphService:
    store, texts = _store(runtime), Texts(runtime.bus.blobs)
    history = History(store, texts, runtime.bus, runtime.settings.graph.keep_seconds)
    # A command ends before loading would pay.
    memory = Memory(store, texts, runtime.settings.graph.memory_mb << 20 if runtime.serving else 0)
    runtime.resources.push_async_callback(memory.forget)
    return GraphService(history, Observations(runtime.bus), memory, runtime.telemetry)


def _store(runtime: Runtime) -> GraphStore:
    if not runtime.settings.graph.url:
        sqlite = SqliteStore(runtime.settings.home / "index/graph.db")
        runtime.resources.callback(sqlite.close)
        return sqlite
    try:
        from rootward_graph.stores.memgraph.bolt import Bolt
        from rootward_graph.stores.memgraph.store import MemgraphStore
    except ModuleNotFoundError as error:
        message = f"ROOTWARD_GRAPH_URL needs the package {error.name}; install rootward[cluster]."
        raise invalid(message) from None
    bolt = Bolt(runtime.settings.graph)
    runtime.resources.push_async_callback(bolt.close)
    return MemgraphStore(bolt)

"""Builds the graph service on the store that the settings name."""

from rootward.services import Runtime
from rootward.v1 import graph_api
from rootward_graph.history import History
from rootward_graph.service import GraphService
from rootward_graph.stores import GraphStore
from rootward_graph.stores.sqlite import SqliteStore
from rootward_graph.texts import Texts


def assemble(runtime: Runtime) -> graph_api.GraphService:
    store, texts = _store(runtime), Texts(runtime.bus.blobs)
    history = History(store, texts, runtime.bus, runtime.settings.graph.keep_seconds)
    return GraphService(store, texts, history, runtime.telemetry)


def _store(runtime: Runtime) -> GraphStore:
    store = SqliteStore(runtime.settings.home / "index/graph.db")
    runtime.resources.callback(store.close)
    return store

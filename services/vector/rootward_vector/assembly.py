"""Builds the vector service."""

from rootward.services import Runtime
from rootward.v1.vector_api import VectorService
from rootward_vector.service import Vector
from rootward_vector.stores.sqlite.store import SqliteSearchStore


def assemble(runtime: Runtime) -> VectorService:
    store = SqliteSearchStore(runtime.settings.home / "text")
    runtime.resources.callback(store.close)
    return Vector(store, runtime.services, runtime.telemetry)

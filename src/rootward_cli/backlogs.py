"""Enriching what a search did not wait for, wherever that runs."""

from rootward.jobs.deletion_lock import unless_deleted
from rootward.rpc.methods import closing
from rootward.services import Runtime, Services
from rootward.v1.common_pb2 import Scope
from rootward.v1.inference_pb2 import EnrichRequest


async def enrich_backlog(runtime: Runtime, services: Services, branch: Scope) -> None:
    """Nobody asked for it, so the chat model is left alone."""
    request = EnrichRequest(scope=branch, without_chat=True)
    async with (
        unless_deleted(runtime.bus.locks, branch.tenant, branch.repository),
        closing(services.inference.enrich(request)) as steps,
    ):
        async for _ in steps:
            pass

"""Removing a repository from every store."""

import asyncio

from rootward.errors import Code, RootwardError
from rootward.services import Runtime
from rootward.v1 import agent_pb2
from rootward.v1.agent_api import AgentService
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import DeleteGraphRequest
from rootward.v1.inference_pb2 import DeleteEnrichmentRequest
from rootward.v1.parser_pb2 import DeleteCheckoutRequest
from rootward.v1.run_pb2 import ACTION_CANCEL, Control
from rootward.v1.vector_pb2 import DeleteTextRequest
from rootward_gateway.repositories.indexing import skipped_key
from rootward_gateway.repositories.uploads import archive_key

STOPPING_SECONDS = 60


async def erase(runtime: Runtime, tenant: str, name: str) -> None:
    """Safe to repeat after a failure."""
    scope, services = Scope(tenant=tenant, repository=name), runtime.services
    listing = agent_pb2.ListRunsRequest(scope=scope)
    while runs := (await services.agent.list_runs(listing)).runs:
        await asyncio.gather(*(_erase_run(services.agent, scope, run.id) for run in runs))
    await services.inference.delete_enrichment(DeleteEnrichmentRequest(scope=scope))
    await services.vector.delete_text(DeleteTextRequest(scope=scope))
    await services.graph.delete_graph(DeleteGraphRequest(scope=scope))
    await services.parser.delete_checkout(DeleteCheckoutRequest(scope=scope))
    await runtime.bus.blobs.delete_many([archive_key(tenant, name), skipped_key(tenant, name)])


async def _erase_run(agent: AgentService, scope: Scope, run_id: str) -> None:
    """A run's log quotes the code, so it goes too."""
    run = (await agent.get_run(agent_pb2.GetRunRequest(scope=scope, run_id=run_id))).run
    if not run.HasField("result"):
        cancel = Control(action=ACTION_CANCEL)
        try:
            await agent.control_run(
                agent_pb2.ControlRunRequest(scope=scope, run_id=run_id, control=cancel)
            )
        except RootwardError as error:
            if error.code not in (Code.CONFLICT, Code.NOT_READY):
                raise
    for tries_left in reversed(range(STOPPING_SECONDS * 4)):
        try:
            await agent.delete_run(agent_pb2.DeleteRunRequest(scope=scope, run_id=run_id))
            return
        except RootwardError as error:
            if error.code not in (Code.CONFLICT, Code.NOT_READY) or not tries_left:
                raise
        await asyncio.sleep(0.25)

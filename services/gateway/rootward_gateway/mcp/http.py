"""MCP as streamable HTTP on the gateway. Each call passes the same door as any other."""

from collections.abc import Mapping

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from rootward.errors import Code, RootwardError
from rootward.rpc.methods import Door, stub
from rootward.services import Services
from rootward.v1 import common_pb2
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.parser_pb2 import Source
from rootward_gateway.mcp.server import Context, StillIndexing, mcp_server
from rootward_gateway.mcp.tools import Answers, Arguments, Fix


async def serve_request(door: Door, scope: Scope, receive: Receive, send: Send) -> None:
    """Stateless, so that any replica can take any request."""

    async def connect(context: Context, asked: Arguments) -> Answers:
        assert context.request is not None
        services = _through(door, dict(context.request.headers))
        if isinstance(asked, Fix) and asked.run_id:
            return Answers(services, common_pb2.Scope())
        return Answers(services, await _newest(services, asked.repository))

    server = mcp_server(connect, several_repositories=True)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _through(door: Door, headers: Mapping[str, str]) -> Services:
    return Services(lambda name: stub(name, lambda method, asked: door(method, asked, headers)))


async def _newest(services: Services, name: str) -> common_pb2.Scope:
    gateway = services.gateway
    if name:
        named = pb.GetRepositoryRequest(scope=common_pb2.Scope(repository=name))
        repository = (await gateway.get_repository(named)).repository
    else:
        known = (await gateway.list_repositories(pb.ListRepositoriesRequest())).repositories
        if len(known) != 1:
            names = ", ".join(each.name for each in known) or "none yet"
            raise RootwardError(Code.INVALID, f"Name the `repository`; the server has {names}.")
        (repository,) = known
    if repository.folder and (await gateway.get_caller(pb.GetCallerRequest())).local:
        # The watcher may not have seen an edit made a moment ago.
        again = pb.IndexLocalRequest(source=Source(folder=repository.folder, ref=repository.ref))
        steps = [response.step async for response in gateway.index_local(again)]
        return steps[-1].result.snapshot.scope
    if repository.HasField("snapshot"):
        return repository.snapshot.scope
    if repository.error:
        raise RootwardError(Code.NOT_READY, repository.error)
    progress = repository.progress
    raise StillIndexing(progress.stage, progress.done, progress.total)

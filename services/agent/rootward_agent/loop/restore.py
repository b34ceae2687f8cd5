"""Restores a run's workspace and sandbox from its event log."""

import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from rootward.errors import Code, Reason, RootwardError, ignoring
from rootward.v1.common_pb2 import Snapshot
from rootward.v1.parser_pb2 import ReadArchiveRequest
from rootward_agent.definitions import definition_of
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.workspace import Workspace
from rootward_agent.loop.worker_context import WorkerContext, workspace_location
from rootward_agent.runs.log import RunName
from rootward_agent.runs.state import RunState
from rootward_agent.tools.selection import needs_sandbox


async def open_environment(
    context: WorkerContext, state: RunState, result_limit: int, resources: AsyncExitStack
) -> Environment:
    settings = context.settings
    sandboxes = None
    if needs_sandbox(definition_of(state.started)):
        sandboxes = await context.sandboxes(state.started.snapshot.scope)
    workspace = await _workspace_of(context, state)
    env = Environment(workspace, sandboxes, settings, context.services.parser, result_limit)
    resources.push_async_callback(env.close)
    env.load(state.computer_state)
    return env


async def _workspace_of(context: WorkerContext, state: RunState) -> Workspace:
    location = workspace_location(context.settings, state.name)
    checkpoint = state.checkpoint
    if state.started.parent_id:
        workspace = await _fork_parent(context, state, location)
    # A verification that was interrupted starts afresh, since it may have moved the base.
    elif not state.started.HasField("given") and (found := Workspace.open(location)):
        # Even with no checkpoint yet: a call that was interrupted may have left changes.
        workspace, checkpoint = found, checkpoint or b""
    else:
        workspace = await _copy(context, state.started.snapshot, location)
    if checkpoint is not None:
        await restore(workspace, checkpoint, state)
    return workspace


async def restore(workspace: Workspace, checkpoint: bytes, state: RunState) -> None:
    """Return to a checkpoint, also if the user has applied the run's patch to the copied tree."""
    for applied in ("", *reversed(state.earlier_patches)):
        with ignoring(Reason.PATCH_CONFLICT):
            if applied:
                await workspace.unapply(applied)
            await workspace.restore(checkpoint)
            return
    await workspace.remove()
    message = "The repository has changed under the run's diff; start a new run."
    raise RootwardError(Code.CONFLICT, message)


async def _fork_parent(context: WorkerContext, state: RunState, location: Path) -> Workspace:
    """The parent is waiting for this run, so its files are as they were when it started it."""
    name = RunName(state.name.tenant, state.started.parent_id)
    parent = Workspace.open(workspace_location(context.settings, name))
    if parent and not state.started.checkpoint:
        return await parent.pristine(location)
    if parent:
        return await parent.fork(location)
    parent_copy = await _copy(context, state.started.snapshot, location.with_suffix(".parent"))
    try:
        await parent_copy.restore(state.started.checkpoint)
        return await parent_copy.fork(location)
    finally:
        await parent_copy.remove()


async def _copy(context: WorkerContext, snapshot: Snapshot, location: Path) -> Workspace:
    include, origin = context.settings.sandbox.include, context.settings.sandbox.workdir
    if snapshot.root:
        return await Workspace.from_folder(
            location, Path(snapshot.root), include, origin, context.settings.home
        )
    request = ReadArchiveRequest(scope=snapshot.scope)
    with tempfile.NamedTemporaryFile(suffix=".tar.gz") as archive:
        async for piece in context.services.parser.read_archive(request):
            archive.write(piece.data)
        archive.flush()
        return await Workspace.from_archive(location, Path(archive.name), origin)

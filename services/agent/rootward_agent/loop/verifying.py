"""The work of a run that verifies a user's patch, with no model."""

import asyncio

from rootward.diffs import LARGEST_PATCH, read_patch
from rootward.errors import Reason, ignoring, invalid
from rootward.v1 import run_pb2 as pb
from rootward.v1.graph_api import GraphService
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.workspace import Workspace
from rootward_agent.environment.workspace.given_patches import apply_given
from rootward_agent.loop.limits import Ending
from rootward_agent.runs.journal import Journal
from rootward_agent.verification import Claim, verify


async def verify_given(journal: Journal, env: Environment, graph: GraphService) -> Ending:
    state, workspace = journal.state, env.workspace
    started, given = state.started, state.started.given
    await journal.wait_until(lambda: not state.paused)
    if state.submission is None:
        await _put_in_place(workspace, given)
        patch = await workspace.diff()
        if not patch:
            raise invalid("The patch changes nothing that Rootward can verify.")
        if len(patch.encode()) > LARGEST_PATCH:
            message = f"The patch is larger than the limit of {LARGEST_PATCH:,} bytes; split it."
            raise invalid(message)
        claim = Claim(
            report=started.task,
            test=started.test,
            suite=started.suite,
            script_reason=given.script_reason,
            is_applied=given.applied,
        )
        found = await verify(env, graph, started.snapshot.scope, claim)
        checked = pb.Submission(verification=found, accepted=True, patch=patch)
        checked.reproduction.command = started.test
        await journal.record(pb.RunEvent(checked=checked))
    return Ending(pb.EXIT_SUBMITTED)


async def _put_in_place(workspace: Workspace, given: pb.GivenPatch) -> None:
    """Make the patch the workspace's changes."""
    if not given.applied:
        await workspace.keep(await asyncio.to_thread(apply_given, workspace.git, given.patch))
        return
    with ignoring(Reason.PATCH_CONFLICT):
        await workspace.unapply(read_patch(given.patch).decode(errors="surrogateescape"))
        return
    raise invalid("The files don't hold the patch; if they changed meanwhile, verify again.")

"""The tool that hands in a patch, which Rootward then checks for itself."""

from typing import Annotated

from msgspec import Meta, Struct

from rootward.v1.graph_api import GraphService
from rootward.v1.run_pb2 import Submission, ToolFinished
from rootward.v1.verification_pb2 import Reproduction
from rootward_agent.computer import Computer
from rootward_agent.method import gates
from rootward_agent.runs.state import RunState
from rootward_agent.tools.contract import Result, Tool, refusal, tool
from rootward_agent.verification import affected_tests, verify

LARGEST_PATCH = 2 << 20


class Submit(Struct):
    summary: str
    reproduction: Annotated[str, Meta(description="a command, run from the root")] = ""
    fails_with: Annotated[
        str, Meta(description="text in its output without the patch; `timeout` for a hang")
    ] = ""
    outdated_tests: Annotated[
        dict[str, str], Meta(description="existing test -> why it must now fail")
    ] = {}
    cannot_reproduce: Annotated[str, Meta(description="only if so: why")] = ""


def submit_tool(state: RunState, computer: Computer, graph: GraphService) -> Tool:
    async def submit(call: Submit) -> Result:
        submission = Submission(
            summary=call.summary.strip(),
            reproduction=Reproduction(
                command=call.reproduction.strip(), expected_failure=call.fails_with.strip()
            ),
            cannot_reproduce=call.cannot_reproduce.strip(),
            outdated_tests=call.outdated_tests,
        )
        patch = await computer.workspace.diff()
        if missing := gates.to_submit(state, submission, bool(patch)):
            raise refusal(" ".join(["Not submitted.", *missing]))
        if len(patch.encode()) > LARGEST_PATCH:
            raise refusal(f"The patch is over {LARGEST_PATCH:,} bytes; take the bulky files out.")

        tests = await affected_tests(graph, state.started.snapshot.scope, patch)
        found = await verify(
            computer, state.started.task, submission.reproduction, call.outdated_tests, tests
        )
        excused = not submission.reproduction.command and not found.new_failures
        if excused:
            found.reason = f"The agent could not reproduce the fault: {submission.cannot_reproduce}"
        submission.verification.CopyFrom(found)
        submission.accepted = found.verified or excused
        if submission.accepted:
            submission.patch = patch
            text = "Verified." if found.verified else "Accepted as unverified."
        else:
            text = f"Not accepted. {found.reason}"
        return Result(text, not submission.accepted, ToolFinished(submission=submission))

    return tool("submit", "Hand in the patch to be checked. This ends the run.", Submit, submit)

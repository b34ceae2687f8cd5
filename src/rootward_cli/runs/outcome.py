"""What a command does with a run that has stopped."""

import sys
from typing import Any

import click

from rootward.enums import word
from rootward.errors import Code, RootwardError, not_ready
from rootward.text import counted
from rootward.v1 import run_pb2 as pb
from rootward.v1.tracker_pb2 import OpenPullRequestRequest
from rootward_cli.output import note, plain, print_json, printable
from rootward_cli.runs.live import follow
from rootward_cli.session import Session

_SUCCESSES = (pb.RUN_STATUS_VERIFIED, pb.RUN_STATUS_ANSWERED)
FINAL_EXITS = (pb.EXIT_SUBMITTED, pb.EXIT_ANSWERED)


def patch_of(run: pb.Run) -> str:
    return run.result.patch or run.diff


def as_json(run: pb.Run) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "agent": run.agent,
        "agent_version": run.agent_version,
        "status": word(pb.RunStatus, run.status),
        "exit": word(pb.Exit, run.result.exit),
        "reason": run.result.reason,
        "patch": patch_of(run),
        "report": run.result.report,
        "answer": run.result.answer,
        "spent": run.spent,
        "commit": run.result.commit,
        "introduced_by": run.result.introduced_by if run.result.introduced_by.commit else None,
        "pending": run.result.pending,
        "checks": _checks_of(run),
    }


def _checks_of(run: pb.Run) -> dict[str, Any]:
    """The verification, with its counts at the top. They are zero if the suite did not run."""
    verification = run.result.submission.verification
    checks: dict[str, Any] = plain(verification.counts) | plain(verification)
    checks.pop("counts", None)
    return checks | {"suite_ran": verification.HasField("counts")}


def awaits_acceptance(run: pb.Run) -> bool:
    submitted = run.result.exit == pb.EXIT_SUBMITTED and run.status != pb.RUN_STATUS_VERIFIED
    return submitted and run.result.submission.verification.awaits_acceptance


def print_run(run: pb.Run) -> None:
    """The report and the patch. An answer is printed bare, so that JSON can be piped."""
    if run.result.exit == pb.EXIT_ANSWERED:
        print_with_patch(run.result.answer, patch_of(run))
        return
    steps = counted(run.spent.steps, "step")
    status = f"**{word(pb.RunStatus, run.status).capitalize()}** after {steps}."
    print_with_patch(run.result.report or f"# {run.title}\n\n{status}", patch_of(run))


def print_with_patch(markdown: str, patch: str) -> None:
    report, patch = printable(markdown).rstrip("\n") + "\n", printable(patch)
    if not sys.stdout.isatty():
        click.echo(report + (f"\n## Patch\n\n{patch}" if patch else ""), nl=False)
        return
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.syntax import Syntax

    console = Console()
    console.print(Markdown(report + ("\n## Patch" if patch else ""), "ansi_dark", hyperlinks=False))
    if patch:
        console.print(Syntax(patch, "diff", theme="ansi_dark", word_wrap=True))


async def apply_to(session: Session, folder: str, run: pb.Run) -> bool:
    """Says whether the user's files have changed since the run."""
    from rootward_cli.runs.apply import apply_run

    if not patch_of(run):
        raise not_ready(f"The run {run.id} has no patch to apply.")
    return await apply_run(session, run.id, patch_of(run), folder)


async def open_pull_request(session: Session, run: pb.Run, proposal: OpenPullRequestRequest) -> str:
    proposal.MergeFrom(OpenPullRequestRequest(scope=session.tenant, run_id=run.id))
    opened = await session.services.agent.open_pull_request(proposal)
    if opened.differs:
        note(f"The pull request is marked as unverified. {opened.differs}")
    return opened.url


def _failure_of(run: pb.Run) -> RootwardError | None:
    if not run.HasField("result"):
        message = f"The run was interrupted; continue it with `rootward runs resume {run.id}`."
        return RootwardError(Code.UNAVAILABLE, message)
    if run.result.exit == pb.EXIT_ERROR:
        return RootwardError(Code(run.result.error_code), run.result.reason)
    return None


async def result_of(session: Session, run: pb.Run) -> pb.RunResult:
    """Wait for a run that records tests. Whatever keeps it from its answer is an error."""
    run = await follow(session, run)
    if failure := _failure_of(run):
        raise failure
    if run.status != pb.RUN_STATUS_ANSWERED:
        raise not_ready(run.result.reason)
    return run.result


def _note_acceptance(run: pb.Run) -> None:
    if awaits_acceptance(run):
        note(f"If the changes to existing tests are right: rootward runs approve {run.id}")


def report_verdict(session: Session, run: pb.Run) -> int:
    """Print the verdict on a user's patch, and return the exit status."""
    if failure := _failure_of(run):
        raise failure
    if session.as_json:
        print_json(as_json(run))
    else:
        print_with_patch(run.result.report, "")
    _note_acceptance(run)
    return 0 if run.status in _SUCCESSES else 1


async def report_outcome(
    session: Session,
    run: pb.Run,
    apply_in: str | None = None,
    proposal: OpenPullRequestRequest | None = None,
) -> int:
    """Print the outcome, apply the patch or open a pull request if asked; return the status."""
    result, failure, applied, tree_changed = run.result, _failure_of(run), False, False
    if not session.as_json and (run.spent.steps or not failure):
        print_run(run)
    if apply_in is not None and result.patch and result.exit in FINAL_EXITS:
        try:
            tree_changed = await apply_to(session, apply_in, run)
            applied = True
        except RootwardError as error:
            failure = error
    pull_request = run.pull_request
    if pull_request and proposal is None and run.revisions:
        proposal = OpenPullRequestRequest()
    if proposal is not None and result.patch and result.exit == pb.EXIT_SUBMITTED:
        try:
            pull_request = await open_pull_request(session, run, proposal)
            note(f"Draft pull request: {pull_request}")
        except RootwardError as error:
            failure = error
            note(f"To try the pull request again: rootward runs pr {run.id}")
    if session.as_json:
        print_json(
            as_json(run)
            | {"applied": applied, "tree_changed": tree_changed, "pull_request": pull_request}
        )
    _note_acceptance(run)
    if patch_of(run) and not applied:
        note(f"Your files are untouched. To take the patch: rootward runs apply {run.id}")
    if run.HasField("result") and result.exit not in FINAL_EXITS and run.spent.steps:
        limit = word(pb.Exit, result.exit).removesuffix("_budget")
        flags = {"step": "steps", "token": "tokens", "time": "seconds", "cost": "cost"}
        more = f" --max-{flags[limit]} N" if limit in flags else ""
        note(f"To continue: rootward runs resume {run.id}{more}")
    if failure:
        raise failure
    return 0 if run.status in _SUCCESSES else 1

"""`rootward fix`."""

import secrets
from typing import Any

import click

from rootward.errors import Reason, RootwardError
from rootward.v1.agent_pb2 import StartRunRequest
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import GetSymbolRequest
from rootward.v1.inference_pb2 import GetModelRequest
from rootward.v1.run_pb2 import Budget, Run
from rootward.v1.tracker_pb2 import CheckPullRequestRequest, OpenPullRequestRequest
from rootward.v1.vector_pb2 import LocateRequest
from rootward_cli import options
from rootward_cli.decorators import command
from rootward_cli.inputs import Report, folder_to_patch, read_report
from rootward_cli.output import note, print_code, printable, symbol_line
from rootward_cli.runs.live import follow
from rootward_cli.runs.outcome import as_json, report_outcome
from rootward_cli.runs.suspects import find_suspects
from rootward_cli.session import Session

_SUSPECTS = 5
_WITH_CODE = 3
_CODE_LINES = 40


@command()
@click.option("--issue", metavar="FILE|-|URL", help="The report, or its issue on a forge or Jira.")
@click.option("--test", default="", metavar="CMD", help="A command that fails because of the bug.")
@options.suite
@click.option(
    "--allow-unverified",
    is_flag=True,
    help="Continue even if the suite can't start. The patch may then stay unverified.",
)
@click.option("--apply", is_flag=True, help="Apply the submitted patch to the working tree.")
@options.agent
@options.attempts
@click.option("--pr", is_flag=True, help="Push the patch and open a draft pull or merge request.")
@options.base
@options.budget
async def fix(
    session: Session,
    issue: str | None,
    test: str,
    suite: str,
    allow_unverified: bool,
    apply: bool,
    agent: str,
    attempts: int,
    pr: bool,
    base: str,
    **limits: Any,
) -> int:
    """Take a bug report or a failing test to its root cause and a verified patch.

    The agent works on a copy of the repository, in a sandbox. The exit status is 0 only if
    the patch is verified, as by `rootward verify`. With no model configured, this shows the code
    most likely to hold the fault.
    """
    if issue is None and not test.strip():
        raise click.UsageError("Give --issue, --test or both.", click.get_current_context())
    folder = folder_to_patch(session) if apply else ""
    report, issue_url = Report("") if issue is None else await read_report(session, issue)
    await _check_model(session)
    scope = await session.scope()
    if pr:
        check = CheckPullRequestRequest(scope=scope, base=base)
        if warning := (await session.services.agent.check_pull_request(check)).warning:
            note(warning)
    await session.show_catch_up(scope)
    request = StartRunRequest(
        scope=scope,
        task=report,
        test=test,
        suite=suite,
        allow_unverified=allow_unverified,
        agent=agent,
        attempts=attempts,
        budget=Budget(**limits),
        idempotency_key=secrets.token_hex(),
    )
    try:
        run = (await session.services.agent.start_run(request)).run
    except RootwardError as error:
        if error.reason == Reason.NO_MODEL:
            await _show_suspects(session, scope, report, test, error)
        raise
    note(f"Run {run.id}")
    run = await follow(session, run)
    proposal = OpenPullRequestRequest(base=base, issue=issue_url) if pr else None
    return await report_outcome(session, run, (run.root or folder) if apply else None, proposal)


async def _check_model(session: Session) -> None:
    """A wrong address or key should not wait for a large repository to be indexed."""
    try:
        await session.services.inference.get_model(GetModelRequest())
    except RootwardError as error:
        if error.reason in (Reason.MODEL_UNAVAILABLE, Reason.MODEL_KEY):
            raise


async def _show_suspects(
    session: Session, scope: Scope, report: str, test: str, why: RootwardError
) -> None:
    request = LocateRequest(scope=scope, report=report, limit=_SUSPECTS)
    found = await find_suspects(session, request, test.strip() or None)
    if session.as_json:
        suspects = {"files": found.files, "symbols": [hit.symbol for hit in found.symbols]}
        session.print_result(
            as_json(Run())
            | {"status": "failed", "reason": why.message, "pending": found.pending}
            | suspects
        )
        return
    click.secho(
        "Suspects, likeliest first" if found.files else "No code matches the report.", bold=True
    )
    for rank, hit in enumerate(found.symbols, 1):
        click.echo(f"\n{rank}. {symbol_line(hit.symbol)}")
        click.secho(printable(f"   {'; '.join(hit.reasons)}"), dim=True)
        if rank <= _WITH_CODE:
            asked = GetSymbolRequest(scope=scope, symbol=hit.symbol.id)
            lines = (await session.services.graph.get_symbol(asked)).code.rstrip().split("\n")
            print_code("\n".join(lines[:_CODE_LINES]), hit.symbol.start_line, hit.symbol.language)
            if len(lines) > _CODE_LINES:
                click.secho(f"       … {len(lines) - _CODE_LINES} more lines", dim=True)
    if found.files:
        click.echo(printable(f"\nFiles: {', '.join(file.path for file in found.files)}\n"))
    for text in found.notes:
        note(text)

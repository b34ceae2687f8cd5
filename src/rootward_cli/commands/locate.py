"""`locate`."""

import click

from rootward.v1.vector_pb2 import LocateRequest, LocateResponse
from rootward_cli import options
from rootward_cli.decorators import command
from rootward_cli.inputs import read_report
from rootward_cli.output import note, printable
from rootward_cli.output.hits import hit_json, print_hit, print_parts, print_reasons
from rootward_cli.runs.suspects import find_suspects
from rootward_cli.session import Session


@command()
@click.option("--issue", metavar="FILE|-|URL", help="The bug report.")
@click.option(
    "--test",
    metavar="CMD",
    help="A command that fails because of the bug. It runs in the sandbox, and is recorded.",
)
@click.option("--limit", type=options.HITS, default=10, show_default=True, help="The most of each.")
@click.option("--rerank", is_flag=True, help="Let the chat model reorder the top.")
@options.explain
async def locate(
    session: Session, issue: str | None, test: str | None, limit: int, rerank: bool, explain: bool
) -> None:
    """Rank the files and functions that a bug report or a failing test points to.

    The report may be prose, code, logs and stack traces, of up to 1 MiB. With --test, the lines
    that each failing and passing test runs count too. No chat model is needed.
    """
    if issue is None and test is None:
        raise click.UsageError("Give --issue, --test or both.", click.get_current_context())
    report = "" if issue is None else (await read_report(session, issue)).text
    scope = await session.show_catch_up(await session.scope())
    request = LocateRequest(scope=scope, report=report, limit=limit, rerank=rerank)
    found = await find_suspects(session, request, test)
    if session.as_json:
        symbols = [hit_json(hit) for hit in found.symbols]
        lacking = {"notes": found.notes, "pending": found.pending}
        session.print_result({"files": found.files, "symbols": symbols, **lacking})
        return
    _print_suspects(found, explain)
    for text in found.notes:
        note(text)


def _print_suspects(found: LocateResponse, explain: bool) -> None:
    if found.files:
        click.secho("Files", underline=True)
    for file in found.files:
        click.secho(printable(file.path), bold=True)
        print_reasons(file.reasons)
        if explain:
            print_parts(file.score, file.parts)
    if found.symbols:
        click.secho("\nFunctions", underline=True)
    for hit in found.symbols:
        print_hit(hit, reasons=True, explain=explain)

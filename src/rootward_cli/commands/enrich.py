"""`rootward enrich`, and the part of it that `rootward index` runs."""

import signal
import sys

import click

from rootward.errors import RootwardError
from rootward.text import counted
from rootward.v1.common_pb2 import Scope, Usage
from rootward.v1.inference_pb2 import EnrichRequest, EnrichResult, GetModelRequest, ListTagsRequest
from rootward_cli.decorators import command
from rootward_cli.output import note, print_json, printable, progress_bar
from rootward_cli.session import Session, background

_FAILURES_SHOWN = 10
_TOKENS = click.IntRange(0, 10**15)


@command()
@click.option("--estimate", is_flag=True, help="Print the tokens that it would use, and stop.")
@click.option("--max-tokens", type=click.IntRange(1, 10**15), metavar="N", help="Spend at most N.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask before a large job.")
@click.option("--without-chat", is_flag=True, help="Use names, signatures and docstrings alone.")
@click.option("--everything", is_flag=True, help="Include tests and variables.")
@click.option("--list-tags", is_flag=True, help="List the role tags, and stop.")
async def enrich(
    session: Session,
    estimate: bool,
    max_tokens: int | None,
    yes: bool,
    without_chat: bool,
    everything: bool,
    list_tags: bool,
) -> int:
    """Describe, tag and embed the code, for search by meaning.

    A chat model, if one is set, describes the most useful symbols first. Its work is kept, so an
    interrupted run continues where it stopped, and after an edit only what changed is sent.
    """
    if list_tags:
        await _list_tags(session)
        return 0
    if estimate:
        # Without a chat model there is nothing to estimate, and this says how to set one.
        await session.services.inference.get_model(GetModelRequest())
    request = EnrichRequest(
        scope=await session.scope(),
        without_chat=without_chat,
        max_tokens=max_tokens or 0,
        everything=everything,
        stop_above=0 if estimate else None,
    )
    agreed = estimate or yes or max_tokens
    result = await (_run if agreed else _run_if_agreed)(session, request)
    if session.as_json:
        print_json(result)
    else:
        for line in _summary(result) or ["Everything is enriched already."]:
            click.echo(printable(line))
    return 1 if result.failed else 0


async def enrich_snapshot(session: Session, scope: Scope) -> EnrichResult:
    """Enrich as `index` does: a chat model's error is only a note, since the index is ready."""
    try:
        result = await _run_if_agreed(session, EnrichRequest(scope=scope))
    except RootwardError as error:
        if not error.reason.startswith("model_"):
            raise
        result = EnrichResult(notes=[f"The chat model wrote no descriptions. {error.message}"])
        note(result.notes[0])
    for line in _summary(result):
        note(line)
    return result


async def _run_if_agreed(session: Session, request: EnrichRequest) -> EnrichResult:
    request.stop_above = session.settings.enrich.ask_above
    first = await _run(session, request)
    if not (first.stopped and sys.stdin.isatty() and sys.stderr.isatty()):
        return first
    note(_remaining(first))
    whole = first.estimate.prompt_tokens + first.estimate.completion_tokens
    cap = _ask_for_cap(whole)
    if not cap:
        return first
    request.ClearField("stop_above")
    request.max_tokens = 0 if cap == whole else cap
    result = await _run(session, request, quietly=True)
    result.derived += first.derived
    result.embedded += first.embedded
    return result


def _ask_for_cap(whole: int) -> int:
    # The event loop's handler would put off Ctrl-C until the question is answered.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        question = "Tokens to spend, on the most useful symbols first (0 for none)"
        return int(click.prompt(question, default=whole, type=_TOKENS, err=True))
    finally:
        signal.signal(signal.SIGINT, handler)


async def _run(session: Session, request: EnrichRequest, quietly: bool = False) -> EnrichResult:
    # This takes over from what a search left running, and shows its progress.
    background.stop(session.settings.home, request.scope)
    result = EnrichResult()
    with progress_bar() as show:
        async for step in session.services.inference.enrich(request):
            if step.HasField("progress"):
                show(step.progress)
            result.MergeFrom(step.result)
    for text in () if quietly else result.notes:
        note(text)
    return result


async def _list_tags(session: Session) -> None:
    listed = await session.services.inference.list_tags(ListTagsRequest())
    if session.as_json:
        print_json(listed)
        return
    width = max(len(tag.name) for tag in listed.tags)
    for tag in listed.tags:
        click.echo(printable(f"{tag.name:{width}}  {tag.about}"))


def _summary(result: EnrichResult) -> list[str]:
    lines = []
    if result.derived:
        derived = counted(result.derived, "symbol")
        lines.append(f"Described {derived} from names, signatures and docstrings.")
    if result.described:
        described = counted(result.described, "symbol")
        lines.append(f"{result.model} described {described}: {_cost(result.usage)}.")
    if result.embedded:
        lines.append(f"Embedded {counted(result.embedded, 'description')}.")
    lines += [
        f"No description of {f.symbol_id}: {f.reason}" for f in result.failed[:_FAILURES_SHOWN]
    ]
    if result.remaining:
        lines.append(f"{_remaining(result)} Run `rootward enrich` with --yes or --max-tokens N.")
    return lines


def _remaining(result: EnrichResult) -> str:
    waiting = counted(result.remaining, "symbol")
    return f"{result.model} has yet to describe {waiting}: about {_cost(result.estimate)}."


def _cost(usage: Usage) -> str:
    tokens = f"{usage.prompt_tokens + usage.completion_tokens:,} tokens"
    return f"{tokens}, costing {usage.cost:,.2f}" if usage.cost else tokens

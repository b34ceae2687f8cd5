"""`search` and `similar`."""

from collections.abc import Sequence

import click

from rootward.enums import value_of
from rootward.limits import MOST_HITS
from rootward.v1.common_pb2 import SymbolKind
from rootward.v1.graph_pb2 import FindTextRequest
from rootward.v1.vector_pb2 import (
    FindSimilarRequest,
    FindSimilarResponse,
    Hit,
    SearchRequest,
    SearchResponse,
)
from rootward_cli import options
from rootward_cli.commands import search_all
from rootward_cli.decorators import command
from rootward_cli.output import note, printable
from rootward_cli.output.graph import print_notes, styled_id
from rootward_cli.output.hits import hit_json, print_hit
from rootward_cli.session import Session


@command()
@click.argument("query", nargs=-1)
@click.option(
    "--limit", type=options.HITS, help="The most hits.  [default: 10, 200 lines, or all with a tag]"
)
@click.option("--tag", "tags", multiple=True, help="Only this role, such as auth. Repeatable.")
@click.option("--kind", "kinds", multiple=True, help="Only this kind, such as class. Repeatable.")
@click.option("--language", "languages", multiple=True, help="Only this language. Repeatable.")
@click.option("--path", default="", help="Only this file, folder or glob.")
@click.option("--near", metavar="SYMBOL", default="", help="Only within two edges of a symbol.")
@click.option("--tests", is_flag=True, help="Rank tests like source.")
@click.option("--exact", is_flag=True, help="List the lines that hold exactly this text.")
@click.option("--regex", is_flag=True, help="List the lines that fit this regular expression.")
@click.option("--ignore-case", "-i", is_flag=True, help="With --exact or --regex.")
@click.option("--all", "everywhere", is_flag=True, help="In every repository of the server.")
@click.option(
    "--in", "among", multiple=True, metavar="NAME", help="In this one of them. Repeatable."
)
@options.explain
async def search(
    session: Session,
    query: Sequence[str],
    limit: int | None,
    tags: Sequence[str],
    kinds: Sequence[str],
    languages: Sequence[str],
    path: str,
    near: str,
    tests: bool,
    exact: bool,
    regex: bool,
    ignore_case: bool,
    everywhere: bool,
    among: Sequence[str],
    explain: bool,
) -> None:
    """Find code by name, role or meaning, or lines by their text.

    QUERY is a name, even a misspelt one, or a few words about what the code does. With only
    --tag, every symbol that has the tag is listed.
    """
    text = " ".join(query).encode(errors="replace").decode()
    if (everywhere := everywhere or bool(among)) and (session.repo or session.ref or near):
        raise click.UsageError("--all and --in take no --repo, --ref or --near.")
    if exact or regex:
        if (exact and regex) or tags or kinds or languages or near or tests or explain:
            raise click.UsageError("--exact or --regex takes only --path, --limit and -i.")
        asked = FindTextRequest(
            pattern=text, regex=regex, ignore_case=ignore_case, path=path, limit=limit or 0
        )
        await (search_all.lines(session, asked, among) if everywhere else _lines(session, asked))
        return
    if not ((text := text.strip()) or tags):
        raise click.UsageError("Give a query or a --tag.")
    everything = not text and limit is None
    request = SearchRequest(
        query=text,
        limit=MOST_HITS if everything else limit or 0,
        tags=tags,
        kinds=[value_of(SymbolKind, kind) for kind in kinds],
        languages=languages,
        path=path,
        near=near,
        tests=tests,
    )
    if everywhere:
        await search_all.hits(session, request, among, explain)
        return
    request.scope.CopyFrom(await session.show_catch_up(await session.scope()))
    found = await session.services.vector.search(request)
    hits = list(found.hits)
    while everything and len(found.hits) == MOST_HITS:
        request.offset = len(hits)
        found = await session.services.vector.search(request)
        hits += found.hits
    _show(session, hits, found, reasons=False, explain=explain)


@command()
@click.argument("symbol")
@click.option("--limit", type=options.HITS, default=10, show_default=True, help="The most hits.")
@click.option("--tests", is_flag=True, help="Look in tests too.")
@options.explain
async def similar(session: Session, symbol: str, limit: int, tests: bool, explain: bool) -> None:
    """Find code that follows the same pattern as a symbol."""
    request = FindSimilarRequest(
        scope=await session.show_catch_up(await session.scope()),
        symbol=symbol,
        limit=limit,
        tests=tests,
    )
    found = await session.services.vector.find_similar(request)
    _show(session, found.hits, found, reasons=True, explain=explain)


async def _lines(session: Session, request: FindTextRequest) -> None:
    request.scope.CopyFrom(await session.scope())
    found = await session.services.graph.find_text(request)
    if session.as_json:
        session.print_result(found)
        return
    for each in found.lines:
        click.echo(f"{styled_id(each.path)}:{each.line}:{printable(each.text)}")
    if not found.lines:
        note("No line matches.")
    print_notes(found.notes)


def _show(
    session: Session,
    hits: Sequence[Hit],
    found: SearchResponse | FindSimilarResponse,
    *,
    reasons: bool,
    explain: bool,
) -> None:
    if session.as_json:
        symbols = [hit_json(hit) for hit in hits]
        session.print_result({"symbols": symbols, "notes": found.notes, "pending": found.pending})
        return
    for hit in hits:
        print_hit(hit, reasons=reasons, explain=explain)
    if not hits:
        note("Nothing was found.")
    for text in found.notes:
        note(text)

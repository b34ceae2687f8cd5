"""`rootward index`."""

from collections import defaultdict
from typing import Any

import click

from rootward.checkouts import Revision
from rootward.text import counted
from rootward_cli.decorators import command
from rootward_cli.output import print_json, printable
from rootward_cli.session import Indexed, Session
from rootward_cli.session.local import commit_json

EXAMPLES = 3
"""How many of the paths skipped for one reason are shown."""


@command()
@click.argument("source", metavar="[PATH|URL]", required=False)
@click.option("--structure-only", is_flag=True, help="Skip descriptions, tags and embeddings.")
@click.option("--skipped", "list_skipped", is_flag=True, help="List every skipped file.")
async def index(
    session: Session, source: str | None, structure_only: bool, list_skipped: bool
) -> None:
    """Build or update the graph of a repository.

    The source is a folder, a part of a repository or a git URL, and by default the current
    repository. Only what changed since the last time is parsed and linked again.
    """
    if source and session.repo:
        raise click.UsageError("The repository is named twice; drop the argument or --repo.")
    session.skipped_examples = None if list_skipped or session.as_json else EXAMPLES
    indexed = await session.index(source, explicit=True)
    summary = _summary(indexed)
    if not session.as_json:
        _show(indexed, list_skipped)
    if not structure_only:
        from rootward_cli.commands.enrich import enrich_snapshot

        summary["enrichment"] = await enrich_snapshot(session, indexed.result.snapshot.scope)
    if session.as_json:
        print_json(summary)


def _summary(indexed: Indexed) -> dict[str, Any]:
    result, snapshot = indexed.result, indexed.result.snapshot
    return {
        "repository": snapshot.scope.repository,
        "line": snapshot.scope.line,
        "snapshot": snapshot.scope.snapshot,
        **commit_json(snapshot),
        "files": snapshot.files,
        "parsed": result.parsed,
        "linked": result.linked,
        "symbols": snapshot.symbols,
        "edges": snapshot.edges,
        "languages": dict(sorted(snapshot.languages.items(), key=lambda item: (-item[1], item[0]))),
        "skipped": indexed.skipped,
    }


def _show(indexed: Indexed, list_skipped: bool) -> None:
    summary = _summary(indexed)
    counts = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("file", "symbol", "edge"))
    click.secho(f"Indexed {counts}", bold=True, nl=False)
    click.echo(f" ({summary['parsed']:,} parsed, {summary['linked']:,} linked)")
    if indexed.result.snapshot.commit:
        click.echo(f"Code: {Revision.of(indexed.result.snapshot)}")
    if languages := [f"{name} {count:,}" for name, count in summary["languages"].items() if name]:
        click.echo(f"Languages: {', '.join(languages)}")
    by_reason = defaultdict[str, list[str]](list)
    for skipped in indexed.skipped:
        by_reason[skipped.reason].append(skipped.path)
    if by_reason:
        click.echo(f"Skipped {len(indexed.skipped) + sum(indexed.unlisted.values()):,}:")
    for reason, paths in by_reason.items():
        if list_skipped:
            listed = "".join(f"\n    {path}" for path in paths)
        else:
            rest = len(paths) + indexed.unlisted.get(reason, 0) - EXAMPLES
            listed = f" {', '.join(paths[:EXAMPLES])}" + (f" and {rest:,} more" if rest > 0 else "")
        click.echo(printable(f"  {reason}:{listed}"))

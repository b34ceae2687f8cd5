"""Options and arguments."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from rootward.enums import value_of, words_of
from rootward.errors import Code, RootwardError
from rootward.v1.common_pb2 import EdgeKind, Scope
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, DIRECTION_UNSPECIFIED
from rootward_cli.session import Session

F = TypeVar("F", bound=Callable[..., Any])
_DIRECTIONS = {"in": DIRECTION_IN, "out": DIRECTION_OUT, "both": DIRECTION_UNSPECIFIED}
_MOST = 10_000

guesses = click.option("--guesses", is_flag=True, help="Include edges that rest on a name alone.")
mermaid = click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
direction = click.option(
    "--direction",
    type=click.Choice(list(_DIRECTIONS)),
    default="both",
    show_default=True,
    callback=lambda _context, _option, given: _DIRECTIONS[given],
    help="Follow edges to the symbol, from it, or both.",
)


def kinds(about: str, enum: Any = EdgeKind, choices: Sequence[str] = ()) -> Callable[[F], F]:
    return click.option(
        "--kind",
        "kinds",
        type=click.Choice(choices or [*filter(None, words_of(enum.DESCRIPTOR).values())]),
        multiple=True,
        callback=lambda _context, _option, given: [value_of(enum, kind) for kind in given],
        help=f"{about} Repeat it for several.",
    )


def limit(default: int, about: str = "The most symbols to show.") -> Callable[[F], F]:
    return _number("--limit", click.IntRange(1, _MOST), default, about)


def depth(default: int, about: str, most: int | None = None) -> Callable[[F], F]:
    """Unless `most` is given, zero is allowed and stands for any depth."""
    allowed = click.IntRange(1, most) if most else click.IntRange(0, _MOST)
    return _number("--depth", allowed, default, about if most else f"{about} 0 means any number.")


def _number(flag: str, allowed: click.IntRange, default: int, about: str) -> Callable[[F], F]:
    return click.option(
        flag, type=allowed, metavar="N", default=default, show_default=True, help=about
    )


def check_format(session: Session, as_mermaid: bool) -> None:
    if as_mermaid and session.as_json:
        raise RootwardError(Code.INVALID, "--json and --mermaid exclude each other; give one.")


async def in_snapshot(session: Session, *typed: str) -> tuple[Scope, list[str]]:
    """The newest snapshot, and the names with any path in them made relative to its root."""
    snapshot = (await session.index()).result.snapshot
    return snapshot.scope, [_from_root(name, snapshot.root) for name in typed]


def _from_root(typed: str, root: str) -> str:
    path = re.split(r"::|:\d+$", typed, maxsplit=1)[0]
    # A bare word is a name, even where a file or a folder is called the same.
    if root and re.search(r"[./]", path) and os.path.exists(path):
        relative = os.path.relpath(os.path.realpath(path), root)
        if relative.split("/")[0] != "..":
            typed = relative + "/" * os.path.isdir(path) + typed[len(path) :]
    return os.fsencode(typed).decode(errors="replace")

"""What commands print: results on stdout, and everything else on stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from rootward.enums import word, words_of
from rootward.ownership import OPERATOR
from rootward.v1.common_pb2 import Progress, Symbol, SymbolKind

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a repository, report or model, without control characters."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def fitted(line: str, widest: int = 10_000) -> str:
    """One line, cut so that it does not wrap on a terminal."""
    if sys.stdout.isatty():
        import shutil

        widest = min(widest, shutil.get_terminal_size().columns)
    return line if len(line) <= widest else f"{line[: widest - 3]}..."


def note(text: str) -> None:
    click.secho(printable(text), err=True, dim=True)


def plain(value: Any) -> Any:
    """Messages as `--json` shows them: every field, in snake case, with enums as words."""
    if isinstance(value, Message):
        if value.DESCRIPTOR.full_name == "google.protobuf.Timestamp":
            return value.ToJsonString()  # type: ignore[attr-defined]
        return {
            field.name: _field(field, getattr(value, field.name))
            for field in value.DESCRIPTOR.fields
            if not field.has_presence or value.HasField(field.name)
        }
    if hasattr(value, "items"):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if hasattr(value, "__len__") and not isinstance(value, str):
        return [plain(item) for item in value]
    return value


def _field(field: Any, value: Any) -> Any:
    if field.enum_type is None:
        return plain(value)
    words = words_of(field.enum_type)
    return [words.get(item) for item in value] if field.is_repeated else words.get(value)


def print_json(value: Any) -> None:
    click.echo(json.dumps(plain(value), indent=2))


def print_answer(as_json: bool, value: Any, text: str) -> None:
    """`value` for `--json`, or else `text`."""
    click.echo(json.dumps(plain(value), indent=2) if as_json else printable(text))


def symbol_line(symbol: Symbol) -> str:
    """A symbol's id, kind and place, on one line."""
    place = f"{symbol.path}:{symbol.start_line}" if symbol.start_line else ""
    detail = printable(f"{word(SymbolKind, symbol.kind)}  {place}".rstrip())
    return f"{click.style(printable(symbol.id), bold=True)}  {click.style(detail, dim=True)}"


def print_code(code: str, first_line: int, language: str) -> None:
    """Numbered lines, highlighted on a terminal."""
    code = printable(code).removesuffix("\n")
    if not sys.stdout.isatty():
        for number, line in enumerate(code.split("\n"), first_line):
            click.echo(f"{number:>5}  {line}")
        return
    from rich.console import Console
    from rich.syntax import Syntax

    lexer = language or "text"
    Console().print(
        Syntax(code, lexer, theme="ansi_dark", line_numbers=True, start_line=first_line)
    )


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal, and a line for each long stage elsewhere. Nothing shows until used."""
    with ExitStack() as stack:
        bar: Any = None
        stage = ""

        def show(progress: Progress) -> None:
            nonlocal bar, stage
            began, stage = progress.stage != stage, progress.stage
            if not sys.stderr.isatty():
                if began and progress.total >= 100:
                    doing, _, things = stage.partition(" ")
                    note(f"{doing.capitalize()} {progress.total:,} {things or 'files'} ...")
                return
            if bar is None:
                bar = stack.enter_context(_rich_bar())
            if began:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=progress.total or None)
            bar.update(bar.task_ids[0], completed=progress.done, total=progress.total or None)

        yield show


def _rich_bar() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:,} of {task.total:,}"),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], if_none: str) -> None:
    cells = [[" ".join(printable(str(cell)).split()) for cell in row] for row in rows]
    if not cells:
        click.echo(if_none)
        return
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    for row in (headings, *cells):
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        click.secho(line, bold=row is headings)


def owner_label(owned: Any) -> str:
    """For a line of a list: whose it is, unless that is the one user of a laptop."""
    return f"[{owned.owner_name or owned.owner}]  " if owned.owner not in ("", OPERATOR) else ""


def utc_minute(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M}Z" if time.seconds else ""

"""The entry point: finds the command, and turns every failure into a sentence and a status."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

import click

from rootward.errors import Code, RootwardError, did_you_mean

# By heading in the help: each command, and the module under `commands` that defines it.
COMMANDS = {
    "Fix bugs": {
        "fix": "fix",
        "verify": "verify",
        "locate": "locate",
        "runs": "runs",
        "eval": "eval",
        "swebench": "swebench",
    },
    "Talk, and run agents": {
        "chat": "chat",
        "ask": "chat",
        "conversations": "chat",
        "agents": "agents",
    },
    "Find code": {
        "index": "index",
        "search": "search",
        "similar": "search",
        "show": "symbols",
        "outline": "symbols",
        "enrich": "enrich",
    },
    "Follow the graph": {
        "callers": "neighbours",
        "callees": "neighbours",
        "neighbours": "neighbours",
        "tree": "traversals",
        "call-graph": "traversals",
        "path": "traversals",
        "origins": "traversals",
        "impact": "impact",
        "record": "record",
        "explain": "explain",
        "entry-points": "architecture",
        "clusters": "architecture",
        "export": "export",
    },
    "Run and use a server": {
        "serve": "serve",
        "ui": "ui",
        "mcp": "mcp",
        "login": "login",
        "logout": "login",
        "repos": "repos",
        "orgs": "orgs",
        "keys": "keys",
        "webhooks": "webhooks",
        "permissions": "permissions",
        "users": "users",
        "usage": "usage",
        "quotas": "usage",
        "admin": "admin",
        "worker": "worker",
    },
    "Set up": {"doctor": "doctor", "model": "model"},
}
MODULES = {name: module for section in COMMANDS.values() for name, module in section.items()}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Commands(click.Group):
    """Imports a command only when it is run: start-up is most of a query's time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"There is no command `{cmd_name}`{did_you_mean(cmd_name, MODULES)}.")
        module = import_module(f"rootward_cli.commands.{MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        if ctx.resilient_parsing:
            from rootward_cli.completion import add_completion

            add_completion(command)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # click would end with status 1, although `| head` is not a failure.
            return _pipe_closed()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULES))
        for heading, names in COMMANDS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(width), c.get_short_help_str(80)) for n, c in commands if c]
                )


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="rootward", message="rootward %(version)s")
def rootward() -> None:
    """Take a bug report to its root cause and a verified patch."""
    from rootward.config.loading import misspelt_variables

    for sentence in misspelt_variables(os.environ):
        click.echo(f"{click.style('warning:', fg='yellow', bold=True)} {sentence}", err=True)


def main() -> None:
    # An older locale lacks the characters that draw a tree, and most of those in source code.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(errors="replace")
    # Python would otherwise walk and free every object on the way out.
    atexit.register(gc.freeze)
    # Imports make objects that last, and searches many that don't: neither needs collecting often.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    exit_after(run)


def run(arguments: list[str] | None = None) -> int | None:
    status: int | None = rootward.main(arguments, "rootward", standalone_mode=False)
    return status


def exit_after(work: Callable[[], int | None]) -> NoReturn:
    try:
        status = work()
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        remedy = f" See `{context.command_path} --help`." if context else ""
        status = _fail(error.format_message() + remedy, 2)
    except RootwardError as error:
        # What the user can correct alone needs no id to pass on to an operator.
        is_shown = error.request_id and error.code not in (Code.INVALID, Code.NOT_FOUND)
        request = f" (request {error.request_id})" if is_shown else ""
        status = _fail(error.message + request, error.exit_status)
    except click.Abort:
        status = 130
    except BrokenPipeError:
        status = _pipe_closed()
    except Exception as error:
        if os.environ.get("ROOTWARD_DEBUG"):
            raise
        cause = f"{type(error).__name__}: {error}"
        status = _fail(f"Rootward failed ({cause}); set ROOTWARD_DEBUG=1 for the traceback.", 1)
    sys.exit(status or 0)


def _pipe_closed() -> int:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _fail(message: str, status: int) -> int:
    from rootward_cli.output import printable

    click.echo(f"{click.style('error:', fg='red', bold=True)} {printable(message)}", err=True)
    return status

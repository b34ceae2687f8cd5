"""Checking the set-up."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import click

from rootward.errors import Code, RootwardError, invalid
from rootward.git import run_git
from rootward.v1.agent_pb2 import CheckSandboxRequest, CheckSuiteRequest
from rootward.v1.inference_pb2 import CheckModelRequest, EmbedRequest, GetModelRequest
from rootward_cli.decorators import command
from rootward_cli.output import print_json, printable
from rootward_cli.session import Session, source_of
from rootward_cli.wiring import open_runtime

_OLDEST_GIT = (2, 32)
_LEAST_SPACE = 1 << 30
_TIMEOUT = 120
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}

Finding = tuple[str, str]
"""A status of `_COLOURS`, and what to say."""


@command()
@click.option("--quick", is_flag=True, help="Send the chat model no prompts.")
async def doctor(session: Session, quick: bool) -> int:
    """Check git, the home folder, the sandbox, the test suite and the models.

    Each failure comes with its remedy. The suite is that of the current repository or of --repo,
    and is only started, in the sandbox. The chat model gets about ten requests, which try tool
    calls, reasoning, schemas, the window and the prefix cache. The exit status is 1 if `fix` lacks
    something it needs.
    """
    rows = []
    async for name, status, detail in _findings(session, quick):
        rows.append({"name": name, "status": status, "detail": detail})
        if not session.as_json:
            mark = click.style(f"{status:<8}", fg=_COLOURS[status])
            click.echo(f"{mark}{name:<10}{printable(detail)}")
    if session.as_json:
        print_json({"checks": rows})
    return int(any(row["status"] == "failed" for row in rows))


async def _findings(session: Session, quick: bool) -> AsyncIterator[tuple[str, str, str]]:
    checks = {
        "git": _git,
        "home": _home,
        "sandbox": _sandbox,
        "suite": _suite,
        "model": _model,
        "embedder": _embedder,
    }
    for name, check in checks.items():
        status, detail = await _attempt(check, session)
        yield name, status, detail
        if check is _model and status != "failed":
            async for finding in _conformance(session, quick):
                yield finding


async def _conformance(session: Session, quick: bool) -> AsyncIterator[tuple[str, str, str]]:
    if quick:
        yield "tools", "warning", "Not checked, nor anything else of the model; leave out --quick."
        return
    request = CheckModelRequest(scope=session.tenant)
    try:
        async for found in session.services.inference.check_model(request):
            yield found.name, found.status, found.detail
    except RootwardError as error:
        # A reader's key may not spend tokens, which says nothing against the model.
        yield "tools", "warning" if error.code == Code.FORBIDDEN else "failed", error.message


async def _attempt(check: Callable[[Session], Awaitable[Finding]], session: Session) -> Finding:
    # Search works without the embedder, by words alone.
    status = "warning" if check is _embedder else "failed"
    try:
        # The suite's check may have to build the project, and has a limit of its own.
        async with asyncio.timeout(None if check is _suite else _TIMEOUT):
            return await check(session)
    except RootwardError as error:
        return status, error.message
    except TimeoutError:
        return status, f"It gave no answer in {_TIMEOUT} seconds; check that it runs."
    except OSError as error:
        return status, f"{error.filename} can't be used ({error.strerror}); check its permissions."


async def _git(session: Session) -> Finding:
    version = (await asyncio.to_thread(run_git, Path("/"), "--version")).decode().strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return (
            "failed",
            f"{version} is too old; install {'.'.join(map(str, _OLDEST_GIT))} or newer.",
        )
    return "ok", version


async def _home(session: Session) -> Finding:
    home = session.settings.home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        message = (
            f"{home} can't be written ({error.strerror}); set ROOTWARD_HOME to another folder."
        )
        raise invalid(message) from None
    free = shutil.disk_usage(home).free
    if free < _LEAST_SPACE:
        return "warning", f"{home} has only {free >> 20} MiB free; make room, or set ROOTWARD_HOME."
    return "ok", f"{home}, {free >> 30} GiB free"


async def _sandbox(session: Session) -> Finding:
    async with open_runtime(session.settings) as local:
        sandbox = await local.services.agent.check_sandbox(CheckSandboxRequest())
    found = ", ".join(sandbox.toolchains) or "no toolchain"
    if sandbox.kind == "none":
        return (
            "warning",
            f"Commands run as you, with {found}; unset the kind `none` to isolate them.",
        )
    return "ok", f"{sandbox.kind}, with {found}"


async def _suite(session: Session) -> Finding:
    source = source_of(session.repo, session.ref)
    folder = Path(source.folder)
    if source.url or source.ref or not (session.repo or (folder / ".git").exists()):
        return "warning", "Not checked; run this in a repository, or name its folder with --repo."
    async with open_runtime(session.settings) as local:
        found = await local.services.agent.check_suite(CheckSuiteRequest(folder=source.folder))
    if found.problem:
        return "failed", found.problem
    if not found.commands:
        return "warning", f"No tests were found in {folder}, so only a script can prove a fix."
    return "ok", f"starts with {'; '.join(found.commands)}"


async def _model(session: Session) -> Finding:
    model = await session.services.inference.get_model(GetModelRequest())
    about = f"{model.model}, a window of {model.context_window:,} tokens"
    if model.window_assumed:
        return "warning", f"{about}, which is a guess; set ROOTWARD_LLM_CONTEXT_WINDOW."
    return "ok", about


async def _embedder(session: Session) -> Finding:
    from rootward_cli.session.remote import ManagedSession

    if isinstance(session, ManagedSession):
        return "warning", "Not checked, since the server embeds; run this beside its services."
    # No API serves it, and a daemon that takes this command has the same settings.
    async with open_runtime(session.settings) as local:
        embedded = await local.services.inference.embed(EmbedRequest(texts=["rootward"]))
    return "ok", f"{embedded.model}, {len(embedded.vectors[0]) // 4} dimensions"

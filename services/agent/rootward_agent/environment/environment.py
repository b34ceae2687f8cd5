"""An agent's environment: a workspace, a sandbox over it, an open file and a working folder."""

import asyncio
import posixpath
import re
import shlex
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import msgspec

from rootward import disk
from rootward.config import Settings
from rootward.errors import disk_full, invalid, not_ready
from rootward.v1.parser_api import ParserService
from rootward_agent.environment.guidance import GUIDANCE
from rootward_agent.environment.installed_copies import prefer_sources
from rootward_agent.environment.sandbox import Command, Outcome, Sandboxes
from rootward_agent.environment.workspace import SCRATCH, TRIAL, Place, Workspace
from rootward_agent.environment.workspace.threads import on_disk

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ADVISED_LANGUAGES = 3
_LEAST_FREE_BYTES = 1 << 20
_ROOM_SECONDS = 0.2


class Screen(msgspec.Struct):
    """The working folder, and the open file with its visible lines."""

    folder: str
    file: str = ""
    first_line: int = 0
    last_line: int = 0


class Environment:
    def __init__(
        self,
        workspace: Workspace,
        sandboxes: Sandboxes | None,
        settings: Settings,
        parser: ParserService,
        result_chars: int = 12_000,
    ) -> None:
        """Without `sandboxes` there are files but no commands."""
        for name in settings.sandbox.environment:
            if not _VARIABLE.fullmatch(name):
                message = f"`{name}` can't be a variable's name; correct `sandbox.environment`."
                raise invalid(message)
        self.workspace = workspace
        self.settings = settings
        self.parser = parser
        self.result_chars = result_chars
        self.screen = Screen(workspace.origin)
        self.doubted_edit: tuple[Place, str] | None = None
        """The last edit refused for an uncertain fault. Sent again, it is accepted."""
        self._sandboxes = sandboxes
        self._sandbox = sandboxes(workspace) if sandboxes else None
        self._trial: Environment | None = None
        self._imports: str | None = None
        self._source: Workspace | None = None
        """For a trial, the workspace whose base it copies."""
        self._has_leftovers = False

    @property
    def has_shell(self) -> bool:
        return self._sandbox is not None

    async def run(
        self, script: str, timeout: float | None = None, limit: int = 0, *, is_trusted: bool = False
    ) -> Outcome:
        """Run bash in the repository's root, untouched by what the model's shell has set."""
        if self._sandbox is None:
            raise not_ready("This agent has no shell, so nothing can be run.")
        settings = self.settings.sandbox
        lines = [
            f"export {name}={shlex.quote(text)}" for name, text in settings.environment.items()
        ]
        if self._imports is None:
            self._imports = await on_disk(prefer_sources, self.workspace)
        lines += [settings.setup, self._imports, f"eval {shlex.quote(script)}"]
        self._has_leftovers |= not is_trusted
        timeout, limit = timeout or settings.timeout, limit or self.result_chars
        return await self._sandbox.run(Command("\n".join(lines), timeout, limit, is_trusted))

    def require_room(self) -> None:
        """A command or a check that failed for want of space may say anything at all."""
        # Some network file systems report every figure as zero.
        total, _, free = shutil.disk_usage(self.workspace.location)
        if free < _LEAST_FREE_BYTES < total:
            raise disk_full(self.workspace.location)

    @asynccontextmanager
    async def requiring_room(self) -> AsyncIterator[None]:
        """Throughout, since the disk may have room again when a command has failed for it."""

        async def watch() -> None:
            while True:
                await asyncio.sleep(_ROOM_SECONDS)
                self.require_room()

        self.require_room()
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()
            (seen,) = await asyncio.gather(watching, return_exceptions=True)
        if isinstance(seen, Exception):
            raise seen
        self.require_room()

    async def trial(self) -> "Environment":
        """A second environment on the same base, which the model never touches."""
        if self._trial is None:
            clean = await _new_trial_of(self.workspace)
            self._trial = Environment(clean, self._sandboxes, self.settings, self.parser)
            self._trial._source = self.workspace
        return self._trial

    async def renew(self) -> None:
        """Start a trial afresh, if a patch or a stranger's command may have left something in it.

        That could lie in the home folder, in a cache, among the bytecode or anywhere in a pod.
        """
        if self._has_leftovers and self._source and self._sandbox and self._sandboxes:
            await self._sandbox.close()
            self.workspace = await _new_trial_of(self._source)
            self._sandbox = self._sandboxes(self.workspace)
            self._imports, self._has_leftovers = None, False

    async def close(self) -> None:
        for part in self._trial, self._sandbox:
            if part:
                await part.close()

    def status(self) -> str:
        """The line that ends every result."""
        folder = posixpath.relpath(self.screen.folder, self.workspace.origin)
        shown = self.screen.folder if folder.startswith("..") else folder
        return f"(open file: {self.screen.file or 'none'}; working folder: {shown})"

    def state(self) -> str:
        return msgspec.json.encode(self.screen).decode()

    def load(self, state: str) -> None:
        if state:
            self.screen = msgspec.json.decode(state, type=Screen)

    def guidance(self, languages: Iterable[str]) -> str:
        """What the model should know of this environment. List the main language first."""
        settings = self.settings.sandbox
        lines = [f"The repository is at {self.workspace.origin}; file tools' paths start there."]
        if not self.has_shell:
            return lines[0]
        lines.append(f"Put reproductions and experiments in {SCRATCH}, which is in no patch.")
        if not settings.network and settings.kind != "none":
            lines.append("There is no network, so nothing can be installed.")
        if settings.test_command:
            lines.append(f"The project's tests run with: {settings.test_command}")
        advice = GUIDANCE | settings.guidance
        known = dict.fromkeys(advice[name] for name in languages if advice.get(name))
        return "\n".join([*lines, *list(known)[:_ADVISED_LANGUAGES]])


async def _new_trial_of(workspace: Workspace) -> Workspace:
    await on_disk(disk.remove, workspace.location / TRIAL)
    return await workspace.pristine(workspace.location / TRIAL)

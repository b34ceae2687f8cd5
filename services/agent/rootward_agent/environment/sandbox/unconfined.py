"""No sandbox: commands run as the user, in the workspace's copy. The user has to ask for this."""

import asyncio
import os
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import psutil

from rootward import disk
from rootward.config import Settings
from rootward.v1.common_pb2 import Scope
from rootward_agent.environment.sandbox import limits, packages
from rootward_agent.environment.sandbox.caches import OWN, Caches
from rootward_agent.environment.sandbox.contract import HOME, QUIET, Command, Outcome
from rootward_agent.environment.sandbox.process import run_process, tethered_entry
from rootward_agent.environment.sandbox.toolchain import (
    BUNDLER,
    NO_INSTALLING,
    find_toolchain,
    import_folders,
)
from rootward_agent.environment.workspace import SCRATCH, Workspace

_SWEEPS = 5
_PASSED_ON = ("GOFLAGS", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", *NO_INSTALLING, *BUNDLER)


@dataclass
class Unconfined:
    """Nothing can be mounted, so paths are translated on the way in and on the way out."""

    settings: Settings
    scope: Scope | None
    workspace: Workspace

    def __post_init__(self) -> None:
        self._caches = Caches(self.settings, self.scope, self.workspace)
        self._room = limits.DiskLimit(self.settings.sandbox, self.workspace, self._caches)

    async def run(self, command: Command) -> Outcome:
        await asyncio.to_thread(self._caches.begin, command)
        workspace = self.workspace
        variables = await asyncio.to_thread(lambda: self._variables)
        real = {workspace.origin: str(workspace.tree), SCRATCH: str(workspace.scratch)}
        translated = command._replace(script=_translate(command.script, real))
        await asyncio.to_thread(self._room.begin)
        settings = self.settings.sandbox
        exceeded_by = partial(limits.exceeded_by, settings, self._room, ())
        with tethered_entry() as (entry, tether):
            outcome = await run_process(
                entry,
                limits.bounded(translated, settings),
                variables,
                workspace.tree,
                _kill_descendants,
                [tether],
                exceeded_by,
            )
        outcome = await self._room.judge(outcome)
        seen = {there: here for here, there in real.items()}
        return outcome._replace(output=_translate(outcome.output, seen))

    async def close(self) -> None:
        await asyncio.to_thread(self._caches.release)

    @cached_property
    def _variables(self) -> dict[str, str]:
        workspace, environment = self.workspace, self.settings.environment
        toolchain = find_toolchain(self.settings, workspace)
        for path in workspace.dependencies:
            if not os.path.lexists(workspace.tree / path):
                packages.link_into_tree(workspace, path)
        own = disk.make_folder(workspace.temp, "bin")
        for name, target in toolchain.home_links.items():
            if name.startswith("bin/"):
                disk.remove(workspace.temp / name)
                (workspace.temp / name).symlink_to(target)
        folders = [str(own) if folder == f"{HOME}/bin" else folder for folder in toolchain.path]
        variables = QUIET | {
            "HOME": environment.get("HOME", str(workspace.temp)),
            "PATH": os.pathsep.join([*folders, environment.get("PATH", "")]).rstrip(os.pathsep),
            "TMPDIR": str(workspace.temp),
            # Go and Gradle use the user's own caches, in their home.
            "CARGO_BUILD_BUILD_DIR": str(self._caches.mounts[OWN] / "cargo"),
        }
        variables |= {n: text for n, text in toolchain.variables.items() if n in _PASSED_ON}
        editable = self._editable_folders(toolchain.python) if toolchain.python else ()
        imports = [*editable, *import_folders(workspace, str(workspace.tree))]
        return variables | {"PYTHONPATH": os.pathsep.join(imports)}

    def _editable_folders(self, python: Path) -> Iterator[str]:
        """The copy's counterparts of the folders that an editable install points at."""
        origin = re.escape(self.workspace.origin)
        for site in python.parent.parent.glob("lib/*/site-packages"):
            for file in site.glob("*.pth"):
                for part in re.findall(rf"(?m)^{origin}(/.*|)$", file.read_text(errors="replace")):
                    yield f"{self.workspace.tree}{part}"
            for file in site.glob("__editable__*finder.py"):
                for part in re.findall(rf"'{origin}(/[^']*)'", file.read_text(errors="replace")):
                    yield os.path.dirname(f"{self.workspace.tree}{part}")


def _translate(text: str, paths: Mapping[str, str]) -> str:
    either = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])(?:{either})(?![\w.-])", lambda found: paths[found[0]], text)


def _kill_descendants(root: int) -> None:
    """Reach the children that left the process group."""
    doomed: set[psutil.Process] = set()
    # Stopped first, so that none starts another or is orphaned while the rest are killed.
    with suppress(psutil.Error):
        leader = psutil.Process(root)
        for _ in range(_SWEEPS):
            if not (found := {leader, *leader.children(recursive=True)} - doomed):
                break
            doomed |= found
            for process in found:
                with suppress(psutil.Error):
                    process.suspend()
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    # A child that was being started as its parent stopped is found only now, by its session.
    # Ids, since `process_iter` may give an earlier process of the same id, which it won't kill.
    killed: set[int] = set()
    for _ in range(_SWEEPS):
        if not (late := {pid for pid in psutil.pids() if _is_in(pid, root)} - killed):
            break
        killed |= late
        for pid in late:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _is_in(pid: int, session: int) -> bool:
    try:
        return os.getsid(pid) == session
    except OSError:
        return False

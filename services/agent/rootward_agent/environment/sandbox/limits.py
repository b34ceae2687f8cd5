"""Stopping a command that takes too much memory or disk, or starts too many processes.

Use is measured several times a second. `ulimit -v` would break the JVM, Node and Go, which reserve
far more than they use; `ulimit -u` does not bind root; and few users may make a cgroup.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from rootward import disk
from rootward.config.sandbox import SandboxSettings
from rootward_agent.environment.sandbox.caches import Caches
from rootward_agent.environment.sandbox.contract import Command, Outcome
from rootward_agent.environment.sandbox.mounts import writable_mounts
from rootward_agent.environment.workspace import Workspace

_PAUSE = 0.2
_RECOUNT_SECONDS = 30
_SLACK = 64 << 10
"""What a command may write when the disk limit is exceeded already, so that `rm` still runs."""


def memory_limit(settings: SandboxSettings) -> int:
    """In bytes."""
    return min(settings.memory_megabytes << 20, psutil.virtual_memory().total * 3 // 4)


def explain(stopped: str) -> str:
    """What to tell the model about a command that did not end by itself, but for a timeout."""
    return {
        "memory": "it ran out of memory; do less at once",
        "processes": "it had too many processes and threads; run fewer at once",
        "disk": "it reached the limit on disk; delete large files, or write less",
        "flood": "its output did not end",
    }[stopped]


def bounded(command: Command, settings: SandboxSettings) -> Command:
    """Bounds what could happen between two measurements, or in a file that is deleted but open."""
    prelude = (
        "{ echo 1000 > /proc/self/oom_score_adj; ulimit -c 0; "
        f"ulimit -f {settings.disk_megabytes * 2048}; }} 2>/dev/null; "
    )
    return command._replace(script=prelude + command.script)


class DiskLimit:
    """Bounds what all the commands of one sandbox add to the folders that they can write."""

    def __init__(self, settings: SandboxSettings, workspace: Workspace, caches: Caches) -> None:
        self._limit = settings.disk_megabytes << 20
        self._workspace = workspace
        self._caches = caches
        self._folders: list[Path] = []
        self._used = self._most = self._allowed = self._free = 0
        self._counted = 0.0

    def begin(self) -> None:
        """Call it before each command."""
        if not self._folders:
            self._folders = list((writable_mounts(self._workspace) | self._caches.mounts).values())
            self._used, self._counted = self._count(), time.monotonic()
            self._most, self._free = self._used + self._limit, self._free_bytes()
        self.is_exceeded()
        self._allowed = max(self._most, self._used + _SLACK * (self._used > self._most))

    def is_exceeded(self) -> bool:
        # Counting files is slow, so it waits until the file system has lost enough free space.
        free, now = self._free_bytes(), time.monotonic()
        self._used += max(self._free - free, 0)
        self._free = free
        if self._used > self._most or now > self._counted + _RECOUNT_SECONDS:
            self._used, self._counted = self._count(), now
        return self._used > self._allowed

    async def judge(self, outcome: Outcome) -> Outcome:
        """A command may also pass the limit just before it ends."""
        if not outcome.stopped and await asyncio.to_thread(self.is_exceeded):
            return outcome._replace(stopped="disk")
        return outcome

    def _count(self) -> int:
        return sum(map(disk.size_of, self._folders))

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._workspace.location).free


async def watch(is_over: Callable[[], str]) -> str:
    """Returns the name of the first limit that is exceeded."""
    while True:
        await asyncio.sleep(_PAUSE)
        began = time.monotonic()
        if exceeded := await asyncio.to_thread(is_over):
            return exceeded
        # With many commands or processes, measuring must not become the load.
        await asyncio.sleep(min(10 * (time.monotonic() - began), 1))


def exceeded_by(
    settings: SandboxSettings, room: DiskLimit, in_memory: Sequence[str], leader: int
) -> str:
    """The limit that a process and its descendants exceed, if any.

    `in_memory` are folders, as the command sees them, whose files are held in memory.
    """
    sizes: dict[psutil.Process, int] = {}
    threads = 0
    with suppress(psutil.Error):
        for process in family(psutil.Process(leader)):
            with suppress(psutil.Error), process.oneshot():
                threads += process.num_threads()
                sizes[process] = process.memory_info().rss
            if threads > settings.processes:
                return "processes"
    most = memory_limit(settings) - _held_in_files(list(sizes), in_memory)
    # Forked workers share most of their pages, which only the slower measure takes into account.
    if sum(sizes.values()) > most and sum(map(_own_share, sizes)) > most:
        return "memory"
    return "disk" if room.is_exceeded() else ""


def family(root: psutil.Process) -> Iterator[psutil.Process]:
    """psutil reads every process of the machine for this, which adds up over dozens of commands."""
    if not os.path.exists("/proc/thread-self/children"):
        yield from (root, *root.children(recursive=True))
        return
    pids = [root.pid]
    for pid in pids:
        with suppress(psutil.Error, OSError):
            yield psutil.Process(pid)
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as listed:
                    pids += map(int, listed.read().split())


def _own_share(process: psutil.Process) -> int:
    with suppress(psutil.AccessDenied):
        with suppress(psutil.NoSuchProcess):
            usage = process.memory_full_info()
            return int(getattr(usage, "pss", usage.uss))
        return 0
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _held_in_files(processes: Sequence[psutil.Process], folders: Sequence[str]) -> int:
    for process in processes if folders else ():
        with suppress(psutil.Error, OSError):
            if process.name() != "bwrap":
                found = [os.statvfs(f"/proc/{process.pid}/root{folder}") for folder in folders]
                return sum((each.f_blocks - each.f_bfree) * each.f_frsize for each in found)
    return 0

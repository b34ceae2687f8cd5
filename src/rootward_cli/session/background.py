"""Enriching a large backlog in a process of its own, which may outlast the command that met it.

There is one at most for a branch, at low priority, and those of one home take turns. It has
a file under `index/background/` that holds its process id. It ends when it is done, when that file
is removed, or after `enrich.background_seconds`. What it has done by then is kept.
"""

import asyncio
import fcntl
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rootward.bus import key
from rootward.config import Settings
from rootward.errors import RootwardError, not_ready
from rootward.priority import renice
from rootward.rpc.guards import guarded
from rootward.sqlite import unwritable
from rootward.v1.common_pb2 import Scope
from rootward_cli.backlogs import enrich_backlog
from rootward_cli.wiring import open_runtime

_NICENESS = 10


def start(settings: Settings, branch: Scope) -> None:
    path = _file_of(settings.home, branch)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        with path.open("r+") as file, suppress(BlockingIOError):
            # The child inherits the lock, and so holds it for as long as it lives.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # It keeps neither the command's output open nor its folder.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(file.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=settings.environment,
                pass_fds=[file.fileno()],
                start_new_session=True,
            )
            threading.Thread(target=child.wait, daemon=True).start()
            assert child.stdin
            with child.stdin:
                child.stdin.write(pickle.dumps((settings, branch.SerializeToString())))
            file.write(f"{child.pid}\n")
            file.truncate()
    except OSError as error:
        raise unwritable(path, error) from error


def stop(home: Path, branch: Scope) -> None:
    """Has it end within a second."""
    _file_of(home, branch).unlink(missing_ok=True)


def _file_of(home: Path, branch: Scope) -> Path:
    name = hashlib.sha256(key(branch.tenant, branch.repository, branch.line).encode()).hexdigest()
    return home / f"index/background/{name[:16]}.pid"


async def _work(settings: Settings, branch: Scope, own_file: int) -> None:
    async def check() -> None:
        if not os.fstat(own_file).st_nlink:
            raise not_ready("It was told to stop.")

    lowering = asyncio.create_task(renice(os.getpid(), _NICENESS))
    with suppress(RootwardError, TimeoutError):
        async with (
            asyncio.timeout(settings.enrich.background_seconds),
            guarded(check),
            open_runtime(settings) as runtime,
            runtime.bus.locks.hold(key(branch.tenant, "background")),
        ):
            await enrich_backlog(runtime, runtime.services, branch)
    lowering.cancel()
    if os.fstat(own_file).st_nlink:
        stop(settings.home, branch)


if __name__ == "__main__":
    given, named = pickle.load(sys.stdin.buffer)
    asyncio.run(_work(given, Scope.FromString(named), int(sys.argv[1])))

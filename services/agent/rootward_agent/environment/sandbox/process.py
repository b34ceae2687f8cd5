"""Running a program until it ends, runs out of time or floods us."""

import asyncio
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from rootward.priority import renice
from rootward_agent.environment.sandbox.contract import BASH, RUN_INPUT, Command, Outcome
from rootward_agent.environment.sandbox.limits import watch

FLOOD = 256 << 20
"""The bytes of output after which a command is taken to be endless."""
_DRAIN_PATIENCE = 2
_LONGEST_CUT_PIECE = 2000
CROWD = os.cpu_count() or 1
"""More commands than this at once give way to the server. Fewer keep their full speed."""
NICENESS = 5
"""Above background indexing. Much lower, and any other work on the machine would starve them."""
_CONTROLS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))|[\0-\x08\x1b]")
_REDRAWN = re.compile(r"(?m)^.*\r(?=[^\r\n])")
_running: set[object] = set()


class Ends:
    """Keeps the beginning and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._half = max(limit // 2, 1)
        self._head = bytearray()
        self._tail = bytearray()
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def text(self) -> str:
        head, tail = self._head, self._tail
        if self.size > len(head) + len(tail):
            # No rule would know half a credential, so the cuts move to the end of a line or word.
            head, tail = head[: len(head) - _cut_piece(head[::-1])], tail[_cut_piece(tail) :]
        omitted = self.size - len(head) - len(tail)
        gap = f"\n[... {omitted:,} bytes omitted ...]\n" if omitted else ""
        return (head + gap.encode() + tail).decode(errors="replace")


def _cut_piece(data: bytearray) -> int:
    """The length of the line, or else the word, that `data` begins within. 0 if it is too long."""
    near = min(len(data) // 2, _LONGEST_CUT_PIECE)
    ends = (data.find(end, 0, near) for end in (b"\n", b" ", b'"', b","))
    return next((end + 1 for end in ends if end >= 0), 0)


class _Watcher(asyncio.SubprocessProtocol):
    """Tells a program's exit from the end of its output, which a background job can hold open."""

    def __init__(self, limit: int) -> None:
        self.output = Ends(limit)
        self.over, self.exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def ending(self) -> str:
        await self.over.wait()
        return "" if self.exited.is_set() else "flood"

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        self.output.add(os.fsencode(data))
        if self.output.size > FLOOD:
            self.over.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.over.set()


@contextmanager
def tethered_entry() -> Iterator[tuple[list[str], int]]:
    """An entry that kills its process group once we are gone, and the descriptor that it needs.

    Bubblewrap's own way misses a death in the moments when it sets the sandbox up.
    """
    theirs, ours = os.pipe()
    watch = f"({{ read -u {theirs}; kill -KILL 0; }} >/dev/null 2>&1 &); exec {theirs}<&-"
    try:
        yield [*BASH, f"{watch}; {RUN_INPUT}", "bash"], theirs
    finally:
        os.close(theirs)
        os.close(ours)


async def run_process(
    arguments: Sequence[str],
    command: Command,
    environment: Mapping[str, str],
    folder: Path | None = None,
    before_kill: Callable[[int], None] | None = None,
    descriptors: Sequence[int] = (),
    exceeded_by: Callable[[int], str] | None = None,
) -> Outcome:
    """Run a program with the script as its input, in a process group that dies with it.

    `exceeded_by` is asked again and again which limit the process has passed, if any.
    """
    watcher = _Watcher(command.output_limit)
    with tempfile.TemporaryFile() as script:
        script.write(command.script.encode(errors="replace"))
        script.seek(0)
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: watcher,
            *arguments,
            stdin=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=folder,
            pass_fds=descriptors,
            start_new_session=True,
        )
    stopped = ""
    _running.add(watcher)
    lowering = asyncio.create_task(
        renice(transport.get_pid(), NICENESS, lambda: len(_running) > CROWD)
    )
    endings = [asyncio.create_task(watcher.ending())]
    if exceeded_by:
        endings.append(asyncio.create_task(watch(partial(exceeded_by, transport.get_pid()))))
    try:
        done, _ = await asyncio.wait(
            endings, timeout=command.timeout, return_when=asyncio.FIRST_COMPLETED
        )
        stopped = max((ending.result() for ending in done), default="timeout")
    finally:
        for task in (lowering, *endings):
            task.cancel()
        _running.remove(watcher)
        if before_kill and not watcher.exited.is_set():
            before_kill(transport.get_pid())
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        try:
            await watcher.exited.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(_DRAIN_PATIENCE):
                    await watcher.drained.wait()
        finally:
            transport.close()
    status = transport.get_returncode() or 0
    return Outcome(128 - status if status < 0 else status, watcher.output.text(), stopped)


def readable(output: str) -> str:
    """Output as a terminal would leave it: no colours, and a progress bar's last state alone."""
    plain = _CONTROLS.sub("", output)
    return (_REDRAWN.sub("", plain) if "\r" in plain else plain).replace("\r", "").rstrip()

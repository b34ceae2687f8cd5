"""Our own worker processes, and the messages on their standard input and output."""

import signal
import struct
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, NamedTuple

_LENGTH = struct.Struct("<I")
_EXTERNAL_SIGNALS = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)


def send(pipe: IO[bytes], data: bytes) -> None:
    pipe.write(_LENGTH.pack(len(data)))
    pipe.write(data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    header = pipe.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        return None
    (length,) = _LENGTH.unpack(header)
    data = pipe.read(length)
    return data if len(data) == length else None


class Ending(NamedTuple):
    status: int
    last_error: str
    """The last line of the error output."""

    @property
    def is_from_outside(self) -> bool:
        return self.status in _EXTERNAL_SIGNALS

    @property
    def cause(self) -> str:
        return self.last_error or str(signal.strsignal(abs(self.status)))


class Child:
    """Runs a module, which ends when its input does."""

    def __init__(self, module: str) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - `stop` closes it
        self._ending: Ending | None = None
        # -P keeps the working folder, which may be the repository, off the module path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Out of Ctrl-C's reach. In a session of its own it would not keep our priority.
            process_group=0,
        )

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            send(self._process.stdin, data)

    def ask(self, request: bytes) -> bytes | None:
        """`None` if the process has ended."""
        assert self._process.stdout
        self.send(request)
        return receive(self._process.stdout)

    def kill(self) -> None:
        self._process.kill()

    def stop(self) -> Ending:
        """Waits for the process to end."""
        if self._ending is None:
            self._process.communicate()
            with self._errors as errors:
                errors.seek(0)
                lines = errors.read().decode(errors="replace").strip().splitlines()
            self._ending = Ending(self._process.returncode, lines[-1][:200] if lines else "")
        return self._ending

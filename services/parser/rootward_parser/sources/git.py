"""Running git so that it neither runs what a repository configures nor writes to it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from rootward.errors import Code, RootwardError, disk_full, git_found_disk_full, not_ready

# What `git rev-parse --local-env-vars` lists: inside a hook these name some other repository.
_LOCAL = """GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_IMPLICIT_WORK_TREE GIT_GRAFT_FILE GIT_SHALLOW_FILE
    GIT_NAMESPACE GIT_CONFIG GIT_REPLACE_REF_BASE GIT_LITERAL_PATHSPECS"""
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would otherwise fetch a missing object, by a command of its own choosing.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
_OPTIONS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "gc.autoDetach=false")


class GitFailed(Exception):
    """Its text is git's own error message."""


@dataclass(frozen=True)
class Git:
    environment: Mapping[str, str] = field(repr=False)
    timeout: float
    check: Callable[[], None]
    """Raises once the work is abandoned."""
    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    def at(self, root: str) -> "Git":
        """For a working tree, whoever owns it and whatever `core.worktree` says."""
        return replace(self, options=("-C", root, "--git-dir=.git", "--work-tree=."))

    def bare(self, folder: str) -> "Git":
        return replace(self, options=(f"--git-dir={folder}",))

    def run(self, *arguments: str, feed: bytes = b"", ok_status: int = 0) -> bytes:
        """The output. `ok_status` is an exit status, besides zero, that is no failure."""
        return self._finish(arguments, feed, ok_status)[0]

    def warnings(self, *arguments: str) -> str:
        """What a command that succeeds says on its standard error."""
        return os.fsdecode(self._finish(arguments)[1])

    def _finish(
        self, arguments: tuple[str, ...], feed: bytes = b"", ok_status: int = 0
    ) -> tuple[bytes, bytes]:
        deadline = time.monotonic() + self.timeout
        # Input from a file, since `communicate` drops what is unsent when it times out.
        with _file_with(feed) as given, self.start(*arguments, stdin=given) as process:
            while True:
                try:
                    output, errors = process.communicate(timeout=0.2)
                    break
                except subprocess.TimeoutExpired:
                    self.check()
                    if time.monotonic() > deadline:
                        raise RootwardError(
                            Code.TIMEOUT,
                            f"git {arguments[0]} took more than {self.timeout:g} seconds;"
                            " try again, or raise index.git_timeout.",
                        ) from None
        if process.returncode not in (0, ok_status):
            raise disk_full() if git_found_disk_full(errors) else GitFailed(_cause(errors))
        return output, errors

    def line(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).removesuffix("\n")

    def commit(self, ref: str) -> str:
        """The commit that a ref names, or nothing."""
        try:
            return self.line("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except GitFailed:
            return ""

    @contextmanager
    def start(
        self, *arguments: str, stdin: int = subprocess.PIPE
    ) -> Iterator[subprocess.Popen[bytes]]:
        local = _LOCAL.split()
        inherited = {name: value for name, value in self.environment.items() if name not in local}
        safeguards = [word for option in _OPTIONS for word in ("-c", option)]
        try:
            # A session of its own keeps ssh from prompting, and lets us stop git's helpers too.
            process = subprocess.Popen(
                ["git", *safeguards, *self.options, *arguments],
                env={**inherited, **_VARIABLES, **self.variables},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise not_ready("git is not installed or not on the PATH; install it.") from None
        with process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _file_with(data: bytes) -> Iterator[int]:
    if not data:
        yield subprocess.DEVNULL
        return
    from tempfile import TemporaryFile

    with TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


def _cause(errors: bytes) -> str:
    lines = errors.decode(errors="replace").splitlines()
    lines = [line for line in lines if line and not line.startswith(("warning:", "hint:"))]
    return (
        lines[0].removeprefix("fatal: ").strip().rstrip(".")[:300] if lines else "no reason given"
    )

"""Running git on folders that are not trusted."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from rootward.errors import Code, Reason, RootwardError, disk_full, git_found_disk_full, not_ready

SAFEGUARDS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
"""Options that turn off the programs which a repository can have git start."""

_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
    **{
        f"GIT_{role}_{name}": value
        for role in ("AUTHOR", "COMMITTER")
        for name, value in (("NAME", "Rootward"), ("EMAIL", "rootward@localhost"))
    },
}


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    timeout: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """Raises an error with the reason `git` and git's own words if it fails.

    The user's own git settings count only if their `environment` is given.
    """
    program = shutil.which("git")
    if program is None:
        raise not_ready("git is not on the path; install it.")
    done = subprocess.run(
        [program, *SAFEGUARDS, *arguments],
        cwd=folder,
        env={**(environment or _ISOLATED), **(variables or {})},
        input=stdin,
        capture_output=True,
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        if git_found_disk_full(done.stderr):
            raise disk_full()
        lines = done.stderr.decode(errors="replace").strip().splitlines()[:4]
        words = "; ".join(line.removeprefix("error: ").removeprefix("fatal: ") for line in lines)
        raise RootwardError(Code.INTERNAL, f"git failed: {words}", Reason.GIT)
    return done.stdout


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]

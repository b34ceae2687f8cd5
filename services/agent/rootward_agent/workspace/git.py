"""Git, run so that nothing in a working tree can make it execute anything.

The git directory is ours and no sandbox sees it. No system, user or repository configuration is
read, so there are no hooks, filters or drivers for a `.gitattributes` to name.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rootward.errors import Code, RootwardError

# These outrank the tree's own attributes, so that a file is stored and compared byte for byte.
_ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding diff=rootward\n"
_ENVIRONMENT = {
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
) -> bytes:
    """Raises an error with the reason `git` and git's own words if it fails."""
    program = shutil.which("git")
    if program is None:
        raise RootwardError(Code.NOT_READY, "git is not on the path; install it.")
    done = subprocess.run(
        [program, "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", *arguments],
        cwd=folder,
        env=_ENVIRONMENT | (variables or {}),
        input=stdin,
        capture_output=True,
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()[:4]
        words = "; ".join(line.removeprefix("error: ").removeprefix("fatal: ") for line in lines)
        raise RootwardError(Code.INTERNAL, f"git failed: {words}", "git")
    return done.stdout


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]


@dataclass(frozen=True)
class Git:
    directory: Path
    tree: Path
    index: Path | None = None

    @classmethod
    def create(cls, directory: Path, tree: Path) -> "Git":
        directory.mkdir(parents=True)
        run_git(directory, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        run_git(directory, "config", "--file", "config", "core.bare", "false")
        (directory / "info").mkdir()
        (directory / "info" / "attributes").write_text(_ATTRIBUTES)
        return cls(directory, tree)

    def __call__(self, *arguments: str, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        variables = {"GIT_DIR": str(self.directory), "GIT_WORK_TREE": str(self.tree)}
        if self.index:
            variables["GIT_INDEX_FILE"] = str(self.index)
        return run_git(self.tree, *arguments, stdin=stdin, variables=variables, timeout=timeout)

    def paths(self, *arguments: str, timeout: float | None = None) -> list[str]:
        """The paths that a command lists."""
        return split(self(arguments[0], "-z", *arguments[1:], timeout=timeout))

    def commit(self) -> None:
        """Make the index the only commit."""
        tree = self("write-tree").decode().strip()
        commit = self("commit-tree", "-m", "Base", tree).decode().strip()
        self("update-ref", "--no-create-reflog", "refs/heads/main", commit)

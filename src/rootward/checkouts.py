"""Asking git about a user's checkout, without running its filters or writing to it."""

import hashlib
import os
import stat
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from rootward.credential_files import is_credential_file
from rootward.errors import Code, Reason, RootwardError, ignoring
from rootward.git import run_git, split
from rootward.skipped_files import file_skip_reason, folder_skip_reason
from rootward.v1.common_pb2 import Snapshot

HASHED_FILES, HASHED_BYTES = 1000, 1 << 20
"""Beyond these, a changed file is identified by size and time, which keeps queries quick."""
_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")


class Revision(NamedTuple):
    """Which code a working tree holds. The fields are those of a `Snapshot`."""

    commit: str = ""
    uncommitted: str = ""
    branch: str = ""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Revision":
        return cls(snapshot.commit, snapshot.uncommitted, snapshot.branch)

    def is_same_code(self, other: "Revision") -> bool:
        return (self.commit, self.uncommitted) == (other.commit, other.uncommitted)

    def __str__(self) -> str:
        if not self.commit:
            return "no commit"
        return f"commit {self.commit[:12]}" + " with uncommitted changes" * bool(self.uncommitted)


class Status(NamedTuple):
    """How a working tree differs from its commit."""

    commit: str
    branch: str
    changed: set[str]
    """With the new paths that git does not ignore."""
    unindexed: set[str]
    """Those of them that are new, and never indexed."""


class Entry(NamedTuple):
    """A path in git's index."""

    mode: str
    blob: str
    is_sparse: bool
    """Whether git expects the working tree not to hold it."""

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


@dataclass(frozen=True)
class Checkout:
    root: Path
    environment: Mapping[str, str]
    """Locates the user's git settings, for their global ignore rules."""
    timeout: float = 600

    @classmethod
    def around(cls, path: Path, environment: Mapping[str, str]) -> "Checkout | None":
        """The innermost working tree that holds a path."""
        for folder in (path, *path.parents):
            if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git/HEAD"):
                return cls(folder, environment)
        return None

    def git(self, *arguments: str) -> bytes:
        variables = {k: v for k, v in self.environment.items() if k in _KEPT_VARIABLES} | {
            "GIT_DIR": str(self.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "",
            "LC_ALL": "C",
            "ROOTWARD_EMPTY": "",
        }
        try:
            return run_git(self.root, *arguments, environment=variables, timeout=self.timeout)
        except subprocess.TimeoutExpired:
            message = (
                f"git took more than {self.timeout:g} seconds to look at {self.root}; check it."
            )
            raise RootwardError(Code.TIMEOUT, message) from None

    def ask(self, *arguments: str) -> str:
        """The output, or "" if git fails: some commands report "not found" that way."""
        with ignoring(Reason.GIT):
            return os.fsdecode(self.git(*arguments)).strip()
        return ""

    def commit(self, ref: str) -> str:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    @cached_property
    def entries(self) -> dict[str, Entry]:
        lines = (line.partition("\t") for line in split(self.git("ls-files", "-zts")))
        fields = ((path, about.split()) for about, _, path in lines)
        return {path: Entry(mode, blob, tag == "S") for path, (tag, mode, blob, _) in fields}

    def includes(self, folder: Path) -> bool:
        """A folder that git ignores, such as an unpacked release, is not included."""
        listing = "ls-files", "-co", "--exclude-standard", "--", str(folder.relative_to(self.root))
        return folder == self.root or bool(self.ask(*listing))

    def submodules(self) -> list[str]:
        """The paths of those that are checked out."""
        if not os.path.exists(self.root / ".gitmodules"):
            return []
        listed = (path for path, entry in self.entries.items() if entry.is_submodule)
        return [path for path in listed if os.path.exists(self.root / path / ".git")]

    def revision(self, private: Path, status: Status | None = None) -> Revision:
        """`private` is a folder that does not count, such as Rootward's home."""
        commit, branch, changed, unindexed = status or self.status()
        hidden = f"{os.path.realpath(private)}/"
        paths = sorted(p for p in changed if not f"{self.root / p}/".startswith(hidden))
        # A stray image is no change to the code, but beside one it may be a new test's data.
        if unindexed.issuperset(paths):
            paths = []
        states = [(path, _state(self.root / path, len(paths) <= HASHED_FILES)) for path in paths]
        return Revision(
            "" if commit == "(initial)" else commit,
            hashlib.sha256(ascii(states).encode()).hexdigest()[:16] if states else "",
            "" if branch == "(detached)" else os.fsencode(branch).decode(errors="replace"),
        )

    def changed(self) -> set[str]:
        """The paths that differ from the commit, with the new ones that git does not ignore."""
        return self.status().changed

    def status(self, within: Sequence[str] = ()) -> Status:
        """Of every path, or only of some files and folders and of the submodules."""

        @cache
        def is_skipped(folder: str) -> bool:
            return bool(folder) and (
                is_skipped(os.path.dirname(folder))
                or bool(
                    folder_skip_reason(
                        f"{folder}/", lambda n: os.path.lexists(self.root / folder / n)
                    )
                )
            )

        filters = self.ask("config", "--name-only", "--get-regexp", r"^filter\.").split("\n")
        emptied = [word for name in filters if name for word in _override_as_empty(name)]
        options = "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"
        heads, changed, unindexed = dict[str, str](), set[str](), set[str]()
        # Git would look into a submodule under that one's own filters.
        listed = self.git(*emptied, "status", *options, "--ignore-submodules=dirty", "--", *within)
        for line in split(listed):
            if line[0] == "#":
                _, name, heads[name] = line.split(" ", 2)
            elif line[0] != "?":
                changed.add(line.split(" ", {"1": 8, "u": 10}[line[0]])[-1])
            # Untracked credentials, virtual environments and caches are no part of the code.
            elif not (is_credential_file(path := line[2:]) or is_skipped(os.path.dirname(path))):
                changed.add(path.rstrip("/"))
                if file_skip_reason(path, os.path.basename(path)):
                    unindexed.add(path)
        for path in self.submodules():
            inner = Checkout(self.root / path, self.environment, self.timeout).status()[2:]
            for own, names in zip((changed, unindexed), inner, strict=True):
                own.update(f"{path}/{name}" for name in names)
        return Status(heads["branch.oid"], heads["branch.head"], changed, unindexed)


def _override_as_empty(setting: str) -> list[str]:
    """`-c` would cut a name at an equals sign, and the other option needs git 2.31."""
    return [f"--config-env={setting}=ROOTWARD_EMPTY"] if "=" in setting else ["-c", f"{setting}="]


def _state(file: Path, by_content: bool) -> object:
    try:
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            return os.readlink(file)
        if stat.S_ISDIR(status.st_mode):
            return Checkout(file, {}).commit("HEAD")
        if by_content and stat.S_ISREG(status.st_mode) and status.st_size <= HASHED_BYTES:
            return status.st_mode & stat.S_IXUSR, hashlib.sha256(file.read_bytes()).hexdigest()
        return status.st_size, status.st_mtime_ns
    except OSError:
        return None


def working_tree_branch(actor: str, name: str) -> str:
    """The branch in which a server keeps a caller's working tree. No ref can hold a colon."""
    return f"tree:{name}:{hashlib.sha256(actor.encode()).hexdigest()[:12]}"


def is_working_tree_of(actor: str, line: str) -> bool:
    return line == working_tree_branch(actor, line.partition(":")[2].partition(":")[0])


def may_start_from(branch: str, other: str) -> bool:
    """A caller's working tree is the start of no branch but their own further trees."""
    return not other.startswith("tree:") or (
        branch.startswith("tree:") and branch.rpartition(":")[2] == other.rpartition(":")[2]
    )

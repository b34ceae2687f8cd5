"""Finding git's working trees and their data on disk."""

import os

from rootward_parser.sources.git import Git


def is_repository(folder: str) -> bool:
    return os.path.isfile(os.path.join(git_folder(folder), "HEAD"))


def git_folder(root: str) -> str:
    """Where a working tree's git data is. A submodule and a further worktree name it in a file."""
    return _named_in(root, ".git", b"gitdir: ") or os.path.join(root, ".git")


def index_stamp(root: str) -> object:
    """Changes whenever git writes its index, which it does by replacing the file."""
    try:
        status = os.stat(os.path.join(git_folder(root), "index"))
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def common_folder(root: str) -> str:
    """The git data that all worktrees of a repository share."""
    own = git_folder(root)
    return os.path.realpath(_named_in(own, "commondir") or own)


def _named_in(folder: str, name: str, prefix: bytes = b"") -> str | None:
    path = os.path.join(folder, name)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        named = file.read(4096).removeprefix(prefix).strip().replace(b"\0", b"")
    return os.path.join(folder, os.fsdecode(named))


def repository_of(folder: str) -> str | None:
    """The root of the working tree that holds a folder."""
    while not is_repository(folder):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def has_files_in(git: Git, subfolder: str) -> bool:
    """Whether git tracks or would add any file there."""
    return bool(git.run("ls-files", "-co", "--exclude-standard", "--", f":(literal){subfolder}"))

"""A working tree or a plain folder, as it is on disk now."""

import os
import stat
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rootward.config import Settings
from rootward.errors import Code, RootwardError
from rootward.text import decode
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_parser.selection import SUBMODULE, SYMLINK, Selection, Skip, ignore_rules
from rootward_parser.sources.git import Git, GitFailed
from rootward_parser.sources.tree import NAMESAKE, UNSURE, Listing, is_build_file, printable_path
from rootward_parser.sources.worktrees import (
    common_folder,
    is_repository,
    listed_by_git,
    repository_of,
)

IGNORED = "ignored by git"
_SPECIAL = "not a regular file"
_SECOND = 10**9
_SMALL = 1 << 20


class GitRules(NamedTuple):
    """What git tracks or would add, and the folders on the way there."""

    wanted: set[str]

    def ignores(self, path: str, is_folder: bool) -> bool:
        # On macOS git composes the accents that the file system keeps apart.
        return path not in self.wanted and unicodedata.normalize("NFC", path) not in self.wanted


class PlainRules(NamedTuple):
    """The `.gitignore` files that apply to a folder outside git, innermost first."""

    files: tuple[tuple[str, Callable[[str], bool | None]], ...] = ()

    def ignores(self, path: str, is_folder: bool) -> bool:
        for prefix, rules in self.files:
            if (ignored := rules(path[len(prefix) :] + "/" * is_folder)) is not None:
                return ignored
        return False


Rules = GitRules | PlainRules


class Folder:
    """Implements `Tree`. Paths are relative to `root`, and only `subfolder` is scanned."""

    def __init__(self, root: str, subfolder: str, git: Git, settings: Settings) -> None:
        self._root = root.rstrip("/") + "/"
        self._git = git
        self._selection = Selection(settings.index)
        self._home = os.path.realpath(settings.home)
        self._listing = Listing(Snapshot(root=root, subfolder=subfolder))
        self._on_disk: dict[str, str] = {}
        """The real paths of the files whose names are not UTF-8."""
        self._began = time.time_ns()

    def scan(self) -> Listing:
        listing, subfolder = self._listing, self._listing.origin.subfolder
        rules: Rules = PlainRules()
        if is_repository(self._root):
            listing.origin.commit = self._git.at(self._root).commit("HEAD")
            try:
                rules = self._ask_git("", subfolder)
            except GitFailed as error:
                message = f"git can't list {listing.origin.root} ({error}); repair the repository."
                raise RootwardError(Code.INVALID, message) from None
        pending = [(subfolder, rules)]
        while pending:
            folder, rules = pending.pop()
            try:
                pending += self._visit(folder, rules)
            except OSError as error:
                if folder == subfolder:
                    where = self._root + folder
                    message = f"{where} can't be read ({error.strerror}); name a readable folder."
                    raise RootwardError(Code.INVALID, message) from None
                self._skip(f"{folder}/", _unreadable(error))
            self._git.check()
            self._selection.check_count(len(listing.stamps) + len(listing.skipped))
        while subfolder:
            subfolder = os.path.dirname(subfolder)
            for name in filter(is_build_file, os.listdir(self._root + subfolder)):
                path = os.path.join(subfolder, name)
                listing.surroundings[printable_path(path)] = self._small_text(path)
        return listing

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | Skip]]:
        for path in paths:
            yield path, self._read(self._on_disk.get(path, path), self._selection.largest + 1)

    def keep(self, scope: Scope) -> None:
        pass

    def _visit(self, folder: str, rules: Rules) -> list[tuple[str, Rules]]:
        """List a folder's files, and return the folders to visit next."""
        prefix = f"{folder}/" if folder else ""
        with os.scandir(self._root + folder) as scan:
            entries = {entry.name: entry for entry in scan}
        if folder != self._listing.origin.subfolder:
            if self._root + folder == self._home:
                self._skip(prefix, "Rootward's own data")
                return []
            name = folder.rpartition("/")[2]
            if reason := self._selection.folder(folder, name, entries.__contains__):
                self._skip(prefix, reason)
                return []
            if not entries and isinstance(rules, GitRules):
                if self._is_submodule(folder):
                    self._skip(prefix, SUBMODULE)
                return []
            if ".git" in entries:
                if common_folder(self._root + folder) == common_folder(self._root):
                    self._skip(prefix, "another working tree")
                    return []
                try:
                    rules = self._ask_git(prefix, "")
                except GitFailed:
                    rules = PlainRules()
        if ".gitignore" in entries and isinstance(rules, PlainRules):
            lines = tuple(self._small_text(f"{prefix}.gitignore").splitlines())
            rules = PlainRules(((prefix, ignore_rules(lines)), *rules.files))
        entries.pop(".git", None)
        below: list[tuple[str, Rules]] = []
        for name, entry in entries.items():
            path, is_folder = prefix + name, entry.is_dir(follow_symlinks=False)
            if not is_folder:
                self._add(path, entry, rules)
            elif not rules.ignores(path, True):
                below.append((path, rules))
            elif reason := _why_unlisted(entry.path):
                self._skip(f"{path}/", reason)
        return below

    def _add(self, path: str, entry: os.DirEntry[str], rules: Rules) -> None:
        try:
            status = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            return
        except OSError as error:
            self._skip(path, _unreadable(error))
            return
        reason: str | None
        if not stat.S_ISREG(status.st_mode):
            reason = SYMLINK if stat.S_ISLNK(status.st_mode) else _SPECIAL
        elif rules.ignores(path, False):
            reason = IGNORED
        else:
            reason = self._selection.file(path, entry.name, status.st_size)
        if reason:
            self._skip(path, reason)
            return
        if (shown := printable_path(path)) != path:
            if os.path.lexists(self._root + shown):
                self._skip(path, NAMESAKE)
                return
            self._on_disk[shown] = path
        self._listing.stamps[shown] = self._stamp(status)

    def _stamp(self, status: os.stat_result) -> int:
        # A file written within the clock's last tick could change again under the same time.
        changed = status.st_ctime_ns
        if changed > self._began - (_SECOND // 20 if changed % _SECOND else 2 * _SECOND):
            return UNSURE
        return hash((changed, status.st_mtime_ns, status.st_size, status.st_ino))

    def _skip(self, path: str, reason: str) -> None:
        self._listing.skipped[printable_path(path)] = reason

    def _ask_git(self, prefix: str, subfolder: str) -> GitRules:
        listed = listed_by_git(self._git.at(self._root + prefix), subfolder)
        wanted = set[str]()
        for name in listed:
            path = prefix + name.rstrip("/")
            while path and path not in wanted:
                wanted.add(path)
                path = path.rpartition("/")[0]
        return GitRules(wanted)

    def _is_submodule(self, folder: str) -> bool:
        owner = repository_of(os.path.dirname(self._root + folder)) or self._root
        path = os.path.relpath(self._root + folder, owner)
        return self._git.at(owner).run("ls-files", "--stage", "--", path).startswith(b"160000 ")

    def _small_text(self, path: str) -> str:
        data = self._read(path, _SMALL)
        decoded = decode(data) if isinstance(data, bytes) else None
        return decoded.text if decoded else ""

    def _read(self, path: str, limit: int) -> bytes | Skip:
        # The file may have become a link or a pipe since it was listed.
        try:
            descriptor = os.open(self._root + path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError as error:
            return Skip(_unreadable(error))
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return Skip(_SPECIAL)
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(min(limit, status.st_size))
        except OSError as error:
            return Skip(_unreadable(error))
        finally:
            os.close(descriptor)


def _why_unlisted(folder: str) -> str | None:
    """Git lists nothing of a folder that is ignored, that it can't read, or that has no files."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return "can't be read (Permission denied)"
    return IGNORED if any(files for _, _, files in os.walk(folder)) else None


def _unreadable(error: OSError) -> str:
    return f"can't be read ({error.strerror})"

"""A working tree or a plain folder, as it is on disk now."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from rootward.config import Settings
from rootward.errors import invalid
from rootward.text import decode
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_parser.facts import Skip
from rootward_parser.sources import tree
from rootward_parser.sources.git import Git, GitFailed
from rootward_parser.sources.ignoring import GitRules, PlainRules, Rules
from rootward_parser.sources.selection import IGNORED_CLONE, SUBMODULE, SYMLINK, Selection
from rootward_parser.sources.worktrees import common_folder, is_repository

IGNORED = "ignored by git"
_ALL_IGNORED = PlainRules(("", lambda path: True))
_SPECIAL = "not a regular file"
_SECOND = 10**9
_SMALL = 1 << 20


class Folder:
    """Implements `Tree`. Paths are relative to `root`, and only `subfolder` is scanned."""

    def __init__(self, root: str, subfolder: str, git: Git, settings: Settings) -> None:
        self._root = root.rstrip("/") + "/"
        self._git = git
        self._selection = Selection(settings.index)
        self._home = os.path.realpath(settings.home) + "/"
        self._listing = tree.Listing(Snapshot(root=root, subfolder=subfolder))
        self._on_disk: dict[str, str] = {}
        """The real paths of the files whose names are not UTF-8."""
        self._pending: list[tuple[str, Rules]] = []
        """The folders to visit, with their closing slashes."""
        self._untracked = defaultdict[Rules, list[str]](list)
        self._included: list[str] = []
        """The ignored folders that `index.include` names."""
        self._began = time.time_ns()

    def scan(self) -> tree.Listing:
        listing, subfolder = self._listing, self._listing.origin.subfolder
        self._began = time.time_ns()
        try:
            if is_repository(self._root):
                listing.origin.commit = self._git.at(self._root).commit("HEAD")
            self._start()
            self._filter_untracked()
            while self._pending:
                self._visit_pending()
                self._filter_untracked()
        except GitFailed as error:
            message = f"git can't list {listing.origin.root} ({error}); repair the repository."
            raise invalid(message) from None
        self._selection.check_count(len(listing.stamps) + len(listing.skipped))
        listing.build_files = {}
        while subfolder:
            subfolder = os.path.dirname(subfolder)
            for name in filter(tree.is_build_file, os.listdir(self._root + subfolder)):
                path = os.path.join(subfolder, name)
                listing.build_files[tree.printable_path(path)] = self._small_text(path)
        return listing

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | Skip]]:
        for path in paths:
            yield path, self._read(self._on_disk.get(path, path), self._selection.largest + 1)

    def keep(self, scope: Scope, exists: Callable[[int], bool]) -> None:
        pass

    def _start(self) -> None:
        """Choose what to visit, which here is everything."""
        listing = self._listing
        for known in (
            listing.stamps,
            listing.skipped,
            self._on_disk,
            self._untracked,
            self._included,
        ):
            known.clear()
        in_git = is_repository(self._root)
        rules = GitRules(self._git, self._root, "") if in_git else PlainRules()
        self._pending = [(f"{listing.origin.subfolder}/".lstrip("/"), rules)]

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        with os.scandir(self._root + prefix) as scan:
            return {entry.name: entry for entry in scan}

    def _visit_pending(self) -> None:
        listing = self._listing
        while self._pending:
            prefix, rules = self._pending.pop()
            is_top = prefix[:-1] == listing.origin.subfolder
            try:
                entries = self._entries(prefix)
            except OSError as error:
                if is_top:
                    message = f"{self._root}{prefix} {_unreadable(error)}; name a readable folder."
                    raise invalid(message) from None
                self._skip(prefix, _unreadable(error))
                continue
            if not is_top and (reason := self._skip_reason(prefix, entries, rules)):
                self._skip(prefix, reason)
            else:
                self._visit(prefix, entries, self._rules_in(prefix, entries, rules))
            self._git.check()
            self._selection.check_count(len(listing.stamps) + len(listing.skipped))

    def _skip_reason(self, prefix: str, names: Collection[str], rules: Rules) -> str | None:
        if self._root + prefix == self._home:
            return "Rootward's own data"
        if not names and isinstance(rules, GitRules) and rules.is_submodule(prefix[:-1]):
            return SUBMODULE
        if ".git" in names and common_folder(self._root + prefix) == common_folder(self._root):
            return "another working tree"
        return self._selection.folder(prefix, names.__contains__)

    def _rules_in(self, prefix: str, names: Collection[str], rules: Rules) -> Rules:
        if prefix and ".git" in names:
            try:
                return GitRules(self._git, self._root, prefix)
            except GitFailed:
                rules = PlainRules()
        if ".gitignore" in names and isinstance(rules, PlainRules):
            return rules.within(prefix, self._small_text(f"{prefix}.gitignore"))
        return rules

    def _visit(self, prefix: str, entries: dict[str, os.DirEntry[str]], rules: Rules) -> None:
        entries.pop(".git", None)
        tracked = rules.tracked
        for name, entry in entries.items():
            path = prefix + name
            if entry.is_dir(follow_symlinks=False):
                # Git tracks a submodule as it does a file.
                if path + "/" in tracked or path in tracked:
                    self._pending.append((path + "/", rules))
                else:
                    self._untracked[rules].append(path + "/")
            elif not entry.is_file(follow_symlinks=False):
                self._skip(path, SYMLINK if entry.is_symlink() else _SPECIAL)
            elif path in tracked:
                self._add(path, name)
            else:
                self._untracked[rules].append(path)

    def _filter_untracked(self) -> None:
        while self._untracked:
            rules, paths = self._untracked.popitem()
            ignored = self._ask(rules, paths)
            for path in paths:
                if path in ignored:
                    self._ignored(path)
                elif path.endswith("/"):
                    self._pending.append((path, rules))
                else:
                    self._add(path, path.rpartition("/")[2])

    def _ask(self, rules: Rules, paths: Sequence[str]) -> set[str]:
        return rules.ignored(paths)

    def _ignored(self, path: str) -> None:
        is_folder = path.endswith("/")
        # Inside an included folder, its own rules have the last word.
        above = path.rstrip("/").rpartition("/")[0] + "/"
        if self._selection.is_included(path) and not above.startswith(tuple(self._included)):
            if is_folder:
                self._included.append(path)
                self._pending.append((path, PlainRules()))
            else:
                self._add(path, path.rpartition("/")[2])
        elif is_folder and self._selection.leads_to_included(path):
            self._pending.append((path, _ALL_IGNORED))
        elif is_folder:
            self._skip_ignored_folder(path)
        else:
            self._skip(path, IGNORED)

    def _skip_ignored_folder(self, prefix: str) -> None:
        self._skip(prefix, IGNORED_CLONE if is_repository(self._root + prefix) else IGNORED)

    def _add(self, path: str, name: str) -> None:
        reason = self._selection.file(path, name)
        if reason is None:
            try:
                status = self._status(path)
            except OSError as error:
                reason = _unreadable(error)
            else:
                reason = self._selection.too_large(name, status.st_size)
        if reason:
            self._skip(path, reason)
        elif (shown := tree.printable_path(path)) == path:
            self._listing.stamps[path] = self._stamp(status)
        elif os.path.lexists(self._root + shown):
            self._skip(path, tree.NAME_CLASH)
        else:
            self._on_disk[shown] = path
            self._listing.stamps[shown] = self._stamp(status)

    def _status(self, path: str) -> os.stat_result:
        return os.lstat(self._root + path)

    def _stamp(self, status: os.stat_result) -> int:
        # A file written within the clock's last tick could change again under the same time.
        changed = status.st_ctime_ns
        if changed > self._began - (_SECOND // 20 if changed % _SECOND else 2 * _SECOND):
            return tree.NO_STAMP
        size = status.st_size
        return tree.stamp_of(hash((changed, status.st_mtime_ns, size, status.st_ino)), size)

    def _skip(self, path: str, reason: str) -> None:
        self._listing.skipped[tree.printable_path(path)] = reason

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
            data, size = b"", min(limit, status.st_size)
            while len(data) < size and (piece := os.read(descriptor, size - len(data))):
                data += piece
            return data
        except OSError as error:
            return Skip(_unreadable(error))
        finally:
            os.close(descriptor)


def _unreadable(error: OSError) -> str:
    return f"can't be read ({error.strerror})"

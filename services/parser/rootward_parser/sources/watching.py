"""Folders that a process indexes again and again: it looks only at what changed in between."""

import errno
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rootward.config import Settings
from rootward_parser.sources import tree
from rootward_parser.sources.folder import Folder
from rootward_parser.sources.git import Git, GitFailed
from rootward_parser.sources.ignoring import GitRules, Rules
from rootward_parser.sources.inotify import Inotify, Overflow, reports_every_change

MOST_CHANGES = 2000
"""With more, the whole folder is scanned."""
_RULE_FILES = {".git", ".gitattributes", ".gitignore", ".gitmodules"}
_LIMITS = (errno.ENOSPC, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_log = logging.getLogger(__name__)


@dataclass
class _Watched:
    number: int
    rules: Rules | None = None
    """For its entries. `None` if it is left out."""
    is_ignored: bool = False


class WatchedFolder(Folder):
    """Its listing always equals that of a whole scan, which it falls back on when in doubt.

    A folder is watched before it is read, so a change shows in this scan or is noticed by the next.
    """

    def __init__(self, root: str, subfolder: str, git: Git, settings: Settings) -> None:
        self.check = git.check
        """That of the request which scans it now."""
        super().__init__(root, subfolder, replace(git, check=lambda: self.check()), settings)
        self._top = f"{subfolder}/".lstrip("/")
        self._inotify: Inotify | None = None
        self._scanning = threading.RLock()
        self._is_over_limit = False
        self._identity: object = None
        self._folders: dict[str, _Watched] = {}
        self._prefixes: dict[int, str] = {}
        self._answers = defaultdict[GitRules, dict[str, bool]](dict)
        """Whether git ignored each untracked path."""
        self._links: dict[str, None] = {}
        """The untracked symbolic links, which are left out whether or not git ignores them."""
        self._unsure: set[str] = set()
        """What can change without a notice here, and the files whose stamps are not settled."""
        self.touched: Collection[str] | None = None
        """The paths that may have changed between the last two scans, if that is known."""

    def close(self) -> None:
        """The next scan is a whole one."""
        with self._scanning:
            if self._inotify:
                self._inotify.close()
            self._inotify = None

    def unseen(self) -> list[str]:
        """The paths at which git may see a change that is not noticed here."""
        nested = [rules.prefix for rules in self._answers if rules.prefix]
        left_out = (p for p, w in self._folders.items() if not (w.rules or w.is_ignored))
        return [*self._links, *(prefix[:-1] for prefix in (*nested, *left_out))]

    def scan(self) -> tree.Listing:
        try:
            with self._scanning:
                return super().scan()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        try:
            self.touched = self._start_with_changes()
        except (Overflow, GitFailed, OSError):
            self.touched = None
        if self.touched is None:
            self._watch_anew()
            super()._start()

    def _watch_anew(self) -> None:
        self.close()
        self._identity = self._identify()
        for known in self._folders, self._prefixes, self._answers, self._links, self._unsure:
            known.clear()
        if self._identity and not self._is_over_limit:
            try:
                self._inotify = Inotify()
            except OSError as error:
                self._give_up(error)

    def _identify(self) -> object:
        """Changes if a folder above was renamed, or something was mounted."""
        top = self._root + self._top
        if not (os.path.isdir(top) and reports_every_change(top)):
            return None
        status = os.stat(top)
        return status.st_dev, status.st_ino

    def _start_with_changes(self) -> set[str] | None:
        """Forget what changed, and have it visited again. `None` if everything has to be."""
        if self._inotify is None or self._identity != self._identify():
            return None
        paths, self._unsure = self._unsure, set()
        for number, name in self._inotify.changes():
            if (prefix := self._prefixes.get(number)) is not None:
                watched = self._folders[prefix]
                if watched.rules and name and name not in _RULE_FILES:
                    paths.add(prefix + name)
                elif not watched.is_ignored or name in ("", ".git"):
                    paths.add(prefix[:-1])
            if len(paths) > MOST_CHANGES:
                return None
        entries = {prefix: self._scan_folder(prefix) for prefix in set(map(_above, paths))}
        # An entry can make its folder a virtual environment, say.
        paths.update(p[:-1] for p, found in entries.items() if self._is_now_skipped(p, found))
        if len(paths) > MOST_CHANGES or self._top[:-1] in paths:
            return None
        # A name that is not UTF-8 can clash with another, so each depends on the rest.
        if any("\\x" in tree.printable_path(path) for path in paths):
            return None
        self._forget(paths)
        if not all(rules.is_current(answers) for rules, answers in self._answers.items()):
            return None
        for path in paths:
            prefix = _above(path)
            if (above := self._folders.get(prefix)) and above.rules:
                # A folder may have come into being since, and is then named by the next notices.
                found = entries.get(prefix) or self._scan_folder(prefix)
                entries[prefix], name = found, path[len(prefix) :]
                self._visit(prefix, {name: found[name]} if name in found else {}, above.rules)
        return paths

    def _scan_folder(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        try:
            return super()._entries(prefix)
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def _is_now_skipped(self, prefix: str, names: Collection[str]) -> bool:
        watched = self._folders.get(prefix)
        if prefix == self._top or not (watched and watched.rules):
            return False
        return not names or self._selection.folder(prefix, names.__contains__) is not None

    def _forget(self, paths: Collection[str]) -> None:
        listing = self._listing
        tables: tuple[dict[str, Any], ...] = (
            listing.stamps,
            listing.skipped,
            self._on_disk,
            self._links,
            *self._answers.values(),
        )
        for table in tables:
            for path in paths:
                table.pop(path, None)
        within = tuple(
            f"{p}/" for p in paths if f"{p}/" in self._folders or f"{p}/" in listing.skipped
        )
        if not within:
            return
        for table in tables:
            for path in [path for path in table if path.startswith(within)]:
                del table[path]
        self._included = [path for path in self._included if not path.startswith(within)]
        for rules in [rules for rules in self._answers if rules.prefix.startswith(within)]:
            del self._answers[rules]
        for prefix in [prefix for prefix in self._folders if prefix.startswith(within)]:
            number = self._folders.pop(prefix).number
            if self._inotify and self._prefixes.pop(number, None) is not None:
                self._inotify.remove(number)

    def _watch(self, prefix: str, *, is_ignored: bool = False) -> None:
        if self._inotify is None:
            return
        try:
            number = self._inotify.add(self._root + prefix, contents=not is_ignored)
        except OSError as error:
            # Otherwise it is gone or can't be read, and the folder above tells when that changes.
            if error.errno in _LIMITS:
                self._give_up(error)
            return
        self._folders[prefix] = _Watched(number, is_ignored=is_ignored)
        if self._prefixes.setdefault(number, prefix) != prefix:
            self.close()  # It was moved while the scan was under way.

    def _give_up(self, error: OSError) -> None:
        self.close()
        self._is_over_limit = True
        remedy = "raise the system's limits under fs.inotify"
        _log.info("%s is scanned for each query (%s); %s.", self._root, error.strerror, remedy)

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        self._watch(prefix)
        return super()._entries(prefix)

    def _visit(self, prefix: str, entries: dict[str, os.DirEntry[str]], rules: Rules) -> None:
        if watched := self._folders.get(prefix):
            watched.rules = rules
        if isinstance(rules, GitRules):
            self._answers.setdefault(rules, {})
            links = {prefix + name for name, entry in entries.items() if entry.is_symlink()}
            self._links |= dict.fromkeys(links - rules.tracked)
        elif ".git" in entries:
            self._unsure.add(prefix[:-1])  # Git may be making a repository of it.
        super()._visit(prefix, entries, rules)

    def _ask(self, rules: Rules, paths: Sequence[str]) -> set[str]:
        ignored = super()._ask(rules, paths)
        if isinstance(rules, GitRules):
            self._answers[rules].update((path, path in ignored) for path in paths)
        return ignored

    def _skip_ignored_folder(self, prefix: str) -> None:
        self._watch(prefix, is_ignored=True)
        super()._skip_ignored_folder(prefix)
        if os.path.lexists(f"{self._root}{prefix}.git"):
            self._unsure.add(prefix[:-1])

    def _status(self, path: str) -> os.stat_result:
        status = super()._status(path)
        # A write through another hard link is told only to the watchers of that one's folder.
        if status.st_nlink > 1 or self._stamp(status) == tree.NO_STAMP:
            self._unsure.add(path)
        return status


def _above(path: str) -> str:
    return path[: path.rfind("/") + 1]

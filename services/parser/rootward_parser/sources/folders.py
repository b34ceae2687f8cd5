"""The folders that this process has indexed lately."""

import sys
import threading
from typing import TYPE_CHECKING

from rootward.lru import LruCache
from rootward.services import Runtime
from rootward.v1.common_pb2 import Scope
from rootward_parser.sources.folder import Folder
from rootward_parser.sources.git import Git
from rootward_parser.sources.tree import Tree
from rootward_parser.sources.working_tree import WorkingTree

if TYPE_CHECKING:
    from rootward_parser.sources.watching import WatchedFolder

_MOST_WATCHED = 16


class Folders:
    """A server watches a folder from its first scan on, and a command from its second."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._seen = LruCache[tuple[str, ...], bool](_MOST_WATCHED)
        self._watched: LruCache[tuple[str, ...], tuple[WatchedFolder, Tree]] = LruCache(
            _MOST_WATCHED, lambda entry: entry[0].close()
        )
        runtime.resources.callback(self._watched.clear)

    def open(self, scope: Scope, root: str, subfolder: str, git: Git, *, in_git: bool) -> Tree:
        """The caller holds the repository's lock for as long as it uses the tree."""
        name = scope.tenant, scope.repository, scope.line, root, subfolder, str(in_git)
        settings = self._runtime.settings
        with self._lock:
            is_frequent = self._runtime.serving or self._seen.get(name)
            self._seen.put(name, True)
            if not (is_frequent and settings.index.watch and sys.platform == "linux"):
                folder = Folder(root, subfolder, git, settings)
                return WorkingTree(folder, root, settings) if in_git else folder
            if not (entry := self._watched.get(name)):
                entry = self._watched.put(name, self._watch(root, subfolder, git, in_git=in_git))
        entry[0].check = git.check
        return entry[1]

    def forget(self, scope: Scope, *, branch: bool) -> None:
        named = (scope.tenant, scope.repository, scope.line)[: 2 + branch]
        with self._lock:
            self._watched.clear(lambda name: name[: len(named)] == named)

    def _watch(
        self, root: str, subfolder: str, git: Git, *, in_git: bool
    ) -> "tuple[WatchedFolder, Tree]":
        from rootward_parser.sources.watched_tree import WatchedTree
        from rootward_parser.sources.watching import WatchedFolder

        settings = self._runtime.settings
        folder = WatchedFolder(root, subfolder, git, settings)
        return folder, WatchedTree(folder, root, settings) if in_git else folder

"""A watched folder in git, which is asked only about the paths that may have changed."""

from rootward.checkouts import Status
from rootward.config import Settings
from rootward_parser.sources.tree import Listing
from rootward_parser.sources.watching import WatchedFolder
from rootward_parser.sources.working_tree import WorkingTree
from rootward_parser.sources.worktrees import index_stamp

_MOST_PATHS = 200
"""Git compares each of its files with each path that it is given."""


class WatchedTree(WorkingTree):
    def __init__(self, folder: WatchedFolder, root: str, settings: Settings) -> None:
        super().__init__(folder, root, settings)
        self._watched = folder
        self._last: tuple[object, Status] | None = None

    def _look(self) -> tuple[Listing, Status]:
        last, self._last = self._last, None
        # Git comes second, so that whatever changes after it has looked is noticed.
        listing, index = self._watched.scan(), index_stamp(self._root)
        status, touched = None, self._watched.touched
        # Above a subfolder nothing is watched.
        if last and last[0] == index and touched is not None and not listing.origin.subfolder:
            status = self._updated(last[1], {*touched, *self._watched.unseen()})
        status = status or self._checkout().status()
        self._last = index, status
        return listing, status

    def _updated(self, last: Status, paths: set[str]) -> Status | None:
        if len(paths) > _MOST_PATHS:
            return None
        folders = tuple(f"{path}/" for path in paths)
        # With no path at all it would look at every one, and `.git` is none of them.
        found = self._checkout().status(sorted(paths) or [".git"])
        if found.commit != last.commit:
            return None
        kept = {path for path in last.changed if not f"{path}/".startswith(folders)}
        return found._replace(
            changed=found.changed | kept, unindexed=found.unindexed | (last.unindexed & kept)
        )

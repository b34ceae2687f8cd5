"""A folder in git, whose snapshot says how it differs from its commit."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rootward.checkouts import Checkout, Status
from rootward.config import Settings
from rootward.errors import Reason, RootwardError, invalid
from rootward.v1.common_pb2 import Scope
from rootward_parser.facts import Skip
from rootward_parser.sources.folder import Folder
from rootward_parser.sources.tree import Listing


class WorkingTree:
    """Implements `Tree`."""

    def __init__(self, folder: Folder, root: str, settings: Settings) -> None:
        self._folder = folder
        self._root = root
        self._settings = settings

    def scan(self) -> Listing:
        try:
            listing, status = self._look()
        except RootwardError as error:
            if error.reason != Reason.GIT:
                raise
            raise invalid(f"{self._root} can't be read ({error.message}); repair it.") from None
        revision = self._checkout().revision(self._settings.home, status)
        listing.origin.uncommitted, listing.origin.branch = revision.uncommitted, revision.branch
        listing.identity = f"{revision.uncommitted} {revision.branch}"
        return listing

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | Skip]]:
        return self._folder.read(paths)

    def keep(self, scope: Scope, exists: Callable[[int], bool]) -> None:
        pass

    def _look(self) -> tuple[Listing, Status]:
        # Git looks at every file too, which need not add to a query's time.
        with ThreadPoolExecutor(1) as pool:
            asked = pool.submit(self._checkout().status)
            return self._folder.scan(), asked.result()

    def _checkout(self) -> Checkout:
        settings = self._settings
        return Checkout(Path(self._root), settings.environment, settings.index.git_timeout)

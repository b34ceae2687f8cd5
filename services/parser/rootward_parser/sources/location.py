"""From a request's source to its repository, its branch and its files."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xxhash import xxh3_64_hexdigest

from rootward.bus import key
from rootward.errors import forbidden, invalid, not_found
from rootward.network import Network
from rootward.services import Runtime
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.parser_pb2 import IndexRequest, Source
from rootward_parser.bridge import BlockingBlobs, Bridge
from rootward_parser.progress import Reporter
from rootward_parser.sources.folders import Folders
from rootward_parser.sources.git import Git, GitFailed
from rootward_parser.sources.selection import Selection
from rootward_parser.sources.tree import Tree
from rootward_parser.sources.worktrees import common_folder, has_files_in, repository_of

if TYPE_CHECKING:
    from rootward_parser.sources.archives import Upload
    from rootward_parser.sources.copies import Original
    from rootward_parser.sources.remotes import Remote

# Nothing that could make a ref an option, or one side of a refspec.
_REF = re.compile(r"[^-+^\0-\x20:*?\[\\][^\0-\x20:*?\[\\]{0,254}")


class Location(NamedTuple):
    scope: Scope
    open: Callable[[Reporter], Tree]
    """Fetches and copies as needed, so it is called with the repository's lock."""


def clone_folder(home: Path, scope: Scope) -> Path:
    return home / "index/clones" / key(scope.tenant, scope.repository)


def folder_key(scope: Scope) -> str:
    """Of the blob that names the repository on this machine whose commits were indexed."""
    from rootward_parser.sources.copies import copies_key

    return f"{copies_key(scope)}.folder"


def git_in(git: Git, root: str) -> Git:
    return git.at(root) if repository_of(root) else git.bare(root)


class Locator:
    def __init__(
        self, request: IndexRequest, runtime: Runtime, bridge: Bridge, folders: Folders
    ) -> None:
        settings = runtime.settings
        self._source: Source = request.source
        self._asked: Scope = request.scope
        self._settings = settings
        self._folders = folders
        self._records, self._wait = runtime.bus.records, bridge.wait
        self._blobs = BlockingBlobs(runtime.bus.blobs, bridge)
        self._uploads = BlockingBlobs(runtime.bus.uploads, bridge)
        self._git = Git(settings.environment, settings.index.git_timeout, bridge.check)

    def locate(self) -> Location:
        ref = self._source.ref
        if ref and not _REF.fullmatch(ref):
            raise invalid(f"`{ref[:80]}` can't be a branch, tag or commit; check the name.")
        if self._source.folder:
            return self._folder()
        if self._source.url:
            return self._url()
        if self._source.archive:
            return self._upload()
        raise invalid("No source is named; give a folder, a URL or an upload.")

    def _folder(self) -> Location:
        given, ref = self._source.folder, self._source.ref
        if not (os.path.isabs(given) and os.path.isdir(given)):
            raise not_found(f"{given} is not the absolute path of a folder; check the path.")
        folder = os.path.realpath(given)
        root = repository_of(folder)
        if root and root != folder and not ref and not self._belongs(folder, root):
            root = None
        subfolder = folder[len(root or folder) :].lstrip("/")
        repository = common_folder(root).removesuffix("/.git") if root else folder
        if ref:
            scope = self._scope(repository, f"{ref}:{subfolder}".rstrip(":"))
            return Location(scope, partial(self._local_commit, scope, root or folder, subfolder))
        scope, git = self._scope(repository, folder), self._git
        return Location(
            scope,
            lambda _: self._folders.open(scope, root or folder, subfolder, git, in_git=bool(root)),
        )

    def _belongs(self, folder: str, root: str) -> bool:
        """A folder that a repository ignores, such as an unpacked release, stands alone."""
        try:
            return has_files_in(self._git.at(root), os.path.relpath(folder, root))
        except GitFailed:
            return False

    def _local_commit(self, scope: Scope, root: str, subfolder: str, report: Reporter) -> Tree:
        from rootward_parser.sources.commits import Commit

        git = git_in(self._git, root)
        if not (commit := git.commit(self._source.ref)):
            message = f"{root} has no branch, tag or commit `{self._source.ref}`; check the name."
            raise not_found(message)
        self._blobs.put_many({folder_key(scope): os.fsencode(root)})
        origin = Snapshot(commit=commit, subfolder=subfolder)
        return self._copy(scope, Commit(git, commit), origin, report)

    def _url(self) -> Location:
        from rootward_parser.sources.overlays import Overlay
        from rootward_parser.sources.remotes import Remote

        remote, ref = Remote.of(self._source), self._source.ref
        scope = self._scope(remote.url.removesuffix(".git"), ref or "HEAD")

        def fetch(report: Reporter) -> Tree:
            report("fetching")
            self._check_redirect(remote, scope.tenant)
            clone = clone_folder(self._settings.home, scope)
            commit = remote.fetch(ref, clone, self._git, Network.of(self._settings))
            if not self._source.changes:
                origin = Snapshot(commit=commit.identity, url=remote.url)
                return self._copy(scope, commit, origin, report)
            changes = self._stored(scope, self._source.changes, report)
            origin = changes.origin()
            origin.url = remote.url
            return self._copy(scope, Overlay(commit, changes), origin, report)

        return Location(scope, fetch)

    def _check_redirect(self, remote: "Remote", tenant: str) -> None:
        """Permissions go by URL, so a repository's former one must not lead around them."""
        from rootward.permissions import read_rules

        rules = self._wait(read_rules(self._records, tenant))
        if rules.urls or rules.credentials:
            moved_to = remote.moved_to(self._git, Network.of(self._settings))
            if moved_to and rules.is_bypassed(remote.url, moved_to):
                message = f"{remote.url} has moved to a URL with other permissions; use that one."
                raise forbidden(message)

    def _upload(self) -> Location:
        name = self._source.archive
        scope = self._scope(name, self._source.ref or "upload")

        def load(report: Reporter) -> Tree:
            report("fetching")
            upload = self._stored(scope, name, report)
            return self._copy(scope, upload, upload.origin(), report)

        return Location(scope, load)

    def _stored(self, scope: Scope, name: str, report: Reporter) -> "Upload":
        from rootward_parser.sources.archives import Upload

        data = self._uploads.get(name) if name.startswith(f"{key(scope.tenant)}.") else None
        if data is None:
            raise not_found("The upload is not stored; send it again.")
        return Upload(data, self._settings.index, report)

    def _copy(self, scope: Scope, original: "Original", origin: Snapshot, report: Reporter) -> Tree:
        from rootward_parser.sources.copies import Copies, Copy

        copies, settings = Copies(self._blobs, scope), self._settings.index
        return Copy(copies, copies.add(original, settings, report), origin, Selection(settings))

    def _scope(self, place: str, branch: str) -> Scope:
        name = re.sub(r"[^A-Za-z0-9]+", "-", os.path.basename(place)).strip("-")[:40]
        derived = f"{name or 'repository'}-{xxh3_64_hexdigest(os.fsencode(place))[:12]}"
        asked = self._asked
        return Scope(
            tenant=asked.tenant, repository=asked.repository or derived, line=asked.line or branch
        )

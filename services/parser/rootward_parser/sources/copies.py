"""Copies of commits and uploads, kept in blobs so that every replica can read them.

New contents are joined into a pack, which is cut into chunks. A manifest says where each file's
content lies, so a further commit stores only what it changed. A pack is deleted when the last
manifest that uses it is.
"""

import os
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from rootward.bus import key
from rootward.config.index import IndexSettings
from rootward.errors import Code, Reason, RootwardError, invalid
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_parser.bridge import BlockingBlobs
from rootward_parser.codec import DataLost, pack, unpack
from rootward_parser.facts import Skip
from rootward_parser.progress import Reporter
from rootward_parser.sources.selection import SYMLINK, Selection
from rootward_parser.sources.tree import (
    NAME_CLASH,
    Listing,
    is_build_file,
    printable_path,
    stamp_of,
)

CHUNK = 4 << 20
LINK_MODE = 0o120000
_BEING_WRITTEN = "being-written"


class Member(NamedTuple):
    mode: int
    """As in git: 0o100644, 0o100755, or `LINK_MODE` with the link's target for content."""
    digest: str
    size: int


class Place(NamedTuple):
    pack: str
    offset: int


class Manifest(Struct, array_like=True):
    identity: str
    members: dict[bytes, Member]
    skipped: dict[str, str]
    places: dict[str, Place]
    """By digest."""

    def packs(self) -> set[str]:
        return {place.pack for place in self.places.values()}


class Original(Protocol):
    """A commit or an upload that is being copied."""

    @property
    def identity(self) -> str:
        """Changes with any member."""

    def members(self) -> tuple[dict[bytes, Member], dict[str, str]]:
        """The files by path, and the reasons for the paths that are left out."""

    def contents(self, digests: Collection[str]) -> Iterator[tuple[str, Iterable[bytes]]]: ...


def copies_key(scope: Scope) -> str:
    return key(scope.tenant, "copy", scope.repository)


class Copies:
    """The copies of one branch."""

    def __init__(self, blobs: BlockingBlobs, scope: Scope) -> None:
        self._blobs = blobs
        self._repository = copies_key(scope)
        self._branch = f"{self._repository}.{key('line', scope.line)}"
        self._users = f"{self._repository}.users"
        self._chunk = ("", b"")

    def add(self, original: Original, settings: IndexSettings, report: Reporter) -> Manifest:
        latest = [f"{self._branch}.latest", f"{self._repository}.latest"]
        places: dict[str, Place] = {}
        for name in latest:
            with suppress(DataLost):
                known = unpack(self._blobs.get(name), Manifest)
                if known.identity == original.identity:
                    return known
                places |= known.places
        members, skipped = original.members()
        check_size(sum(member.size for member in members.values()), settings)
        needed = dict.fromkeys(member.digest for member in members.values())
        wanted = {digest: None for digest in needed if digest not in places}
        report("copying", 0, len(wanted))
        # Recorded first, so that the next copy frees the pack of one that was interrupted.
        name = secrets.token_hex(8)
        self._record({_BEING_WRITTEN: {name}})
        places |= self._store(name, original.contents(wanted))
        manifest = Manifest(original.identity, members, skipped, {d: places[d] for d in needed})
        self._blobs.delete_many(latest)  # No manifest may outlive its packs.
        self._record({_BEING_WRITTEN: set(), **dict.fromkeys(latest, manifest.packs())})
        self._blobs.put_many(dict.fromkeys(latest, pack(manifest)))
        return manifest

    def keep(self, number: int, manifest: Manifest, exists: Callable[[int], bool]) -> None:
        """Store a snapshot's archive, and drop those of snapshots that the graph has dropped."""
        if self._blobs.get(name := f"{self._branch}.{number}") != (packed := pack(manifest)):
            others = (user.rpartition(".") for user in self._packs_by_user() if user != name)
            expired = [
                f"{branch}.{other}"
                for branch, _, other in others
                if branch == self._branch and other.isdigit() and not exists(int(other))
            ]
            self._blobs.delete_many(expired)
            self._record({name: manifest.packs()} | {user: set() for user in expired})
            self._blobs.put_many({name: packed})

    def forget(self) -> None:
        """Drop the branch's archives. The repository's latest copy may be one of them."""
        own = [user for user in self._packs_by_user() if user.startswith(f"{self._branch}.")]
        own.append(f"{self._repository}.latest")
        self._blobs.delete_many(own)
        self._record({user: set() for user in own})

    def kept(self, number: int) -> Manifest:
        return unpack(self._blobs.get(f"{self._branch}.{number}"), Manifest)

    def content(self, manifest: Manifest, member: Member) -> Iterator[bytes]:
        """A member's content in pieces. Reading in order of place fetches each chunk once."""
        name, position = manifest.places[member.digest]
        end = position + member.size
        while position < end:
            number, offset = divmod(position, CHUNK)
            piece = self._load(f"{self._repository}.pack.{name}.{number}")
            piece = piece[offset : offset + end - position]
            position += len(piece)
            yield piece

    def _record(self, changes: dict[str, set[str]]) -> None:
        """Note which packs these manifests use now, and delete those that none uses any more."""
        before = self._packs_by_user()
        after = {user: packs for user, packs in (before | changes).items() if packs}
        for name in set[str]().union(*before.values()).difference(*after.values()):
            self._blobs.delete_under(f"{self._repository}.pack.{name}")
        self._blobs.put_many({self._users: pack(after)})

    def _packs_by_user(self) -> dict[str, set[str]]:
        try:
            return unpack(self._blobs.get(self._users), dict[str, set[str]])
        except DataLost:
            return {}

    def _load(self, name: str) -> bytes:
        if self._chunk[0] != name:
            try:
                self._chunk = name, unpack(self._blobs.get(name), bytes)
            except DataLost:
                self._blobs.delete_under(self._repository)
                message = "The repository's stored copy was damaged; index it again."
                raise RootwardError(Code.CONFLICT, message, Reason.INDEX_DAMAGED) from None
        return self._chunk[1]

    def _store(
        self, name: str, contents: Iterator[tuple[str, Iterable[bytes]]]
    ) -> dict[str, Place]:
        places = dict[str, Place]()
        pending, written = bytearray(), 0

        def flush() -> None:
            nonlocal written
            chunk = pack(pending[:CHUNK])
            self._blobs.put_many({f"{self._repository}.pack.{name}.{written}": chunk})
            del pending[:CHUNK]
            written += 1

        for digest, pieces in contents:
            places[digest] = Place(name, written * CHUNK + len(pending))
            for piece in pieces:
                pending += piece
                while len(pending) >= CHUNK:
                    flush()
        if pending:
            flush()
        return places


class Copy:
    """Implements `Tree`."""

    def __init__(
        self, copies: Copies, manifest: Manifest, origin: Snapshot, selection: Selection
    ) -> None:
        self._copies = copies
        self._manifest = manifest
        self._origin = origin
        self._selection = selection
        self._members: dict[str, Member] = {}

    def scan(self) -> Listing:
        self._selection.check_count(len(self._manifest.members))
        listing = Listing(self._origin, identity=self._manifest.identity)
        skipped = dict(self._manifest.skipped)
        for name, member in self._manifest.members.items():
            path = printable_path(os.fsdecode(name))
            if path.encode() != name and path.encode() in self._manifest.members:
                skipped[path] = NAME_CLASH
            else:
                self._members[path] = member
        inside = f"{self._origin.subfolder}/".lstrip("/")
        listing.skipped = {path: why for path, why in skipped.items() if path.startswith(inside)}
        is_left_out = self._folder_filter(inside, listing)
        for path, member in self._members.items():
            folder, slash, base = path.rpartition("/")
            if not path.startswith(inside):
                if inside.startswith(folder + slash) and is_build_file(base):
                    listing.build_files[path] = self._bytes(member).decode(errors="replace")
            elif is_left_out(folder):
                continue
            elif member.mode == LINK_MODE:
                listing.skipped[path] = SYMLINK
            elif reason := self._selection.file(path, base) or self._selection.too_large(
                base, member.size
            ):
                listing.skipped[path] = reason
            else:
                identity = xxh3_64_intdigest(member.digest.encode()) >> 1
                listing.stamps[path] = stamp_of(identity, member.size)
        return listing

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | Skip]]:
        for path in sorted(paths, key=lambda p: self._manifest.places[self._members[p].digest]):
            yield path, self._bytes(self._members[path])

    def keep(self, scope: Scope, exists: Callable[[int], bool]) -> None:
        self._copies.keep(scope.snapshot, self._manifest, exists)

    def _bytes(self, member: Member) -> bytes:
        return b"".join(self._copies.content(self._manifest, member))

    def _folder_filter(self, inside: str, listing: Listing) -> Callable[[str], bool]:
        """Says whether a folder is left out, and lists the outermost that are."""
        known = {inside.rstrip("/"): False}

        def judge(folder: str) -> bool:
            reason = self._selection.folder(
                f"{folder}/", lambda n: f"{folder}/{n}" in self._members
            )
            if reason:
                listing.skipped[f"{folder}/"] = reason
            return reason is not None

        def is_left_out(folder: str) -> bool:
            unknown = []
            while folder not in known:
                unknown.append(folder)
                folder = folder.rpartition("/")[0]
            left_out = known[folder]
            for folder in reversed(unknown):
                left_out = known[folder] = left_out or judge(folder)
            return left_out

        return is_left_out


def check_size(size: int, settings: IndexSettings) -> None:
    if size > settings.max_copy_bytes:
        raise invalid(
            f"The repository's files add up to more than {settings.max_copy_bytes:,} bytes;"
            " leave some out, or raise index.max_copy_bytes."
        )


def is_safe(path: bytes) -> bool:
    """Whether a path stays inside the folder that it is unpacked in, and out of git's data."""
    parts = path.lower().split(b"/")
    return len(path) < 4096 and b"\0" not in path and {b"", b".", b"..", b".git"}.isdisjoint(parts)


UNSAFE = "its path is too long, or leads outside the repository or into git's data"

"""A copy of a repository that knows its base."""

import asyncio
import os
import posixpath
import shutil
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import msgspec

from rootward.errors import Code, RootwardError
from rootward_agent.workspace import disk
from rootward_agent.workspace.git import Git, joined, split
from rootward_agent.workspace.patches import apply_with, write_patch
from rootward_agent.workspace.selection import BYPRODUCTS, is_build_product, is_scratch, select

SCRATCH = "/scratch"
"""Where commands and tools see the folder for files that belong in no patch."""
DEFAULT_ORIGIN = "/workspace"
SCRATCH_LIMIT = 2 << 20
"""The bytes of scratch files that a checkpoint keeps, smallest file first."""
_LISTING_PATIENCE = 20

T = TypeVar("T")


class _Manifest(msgspec.Struct):
    origin: str
    dependencies: dict[str, str] = {}
    asides: list[str] = []


class _Checkpoint(msgspec.Struct):
    patch: str
    files: list[tuple[bytes, bytes, bool]]
    """Scratch files: the path from the workspace's location, the content, and if it executes."""
    version: int = 1


class Changes(NamedTuple):
    changed: list[str]
    """Files of the base that were edited or deleted."""
    added: list[str]
    asides: list[str]
    """New files that are experiments, which stay out of the patch."""


class Place(NamedTuple):
    """A path that is known to lie inside the workspace."""

    real: Path
    name: str
    """As the model should write it: from the repository's root, or under `/scratch`."""


class Workspace:
    """Commands may write to `tree`, `scratch` and `temp`, and see nothing else of `location`."""

    def __init__(self, location: Path, manifest: _Manifest) -> None:
        self.location = location
        self.tree = location / "tree"
        self.scratch = location / "scratch"
        self.temp = location / "temp"
        self._generated = location / "generated"
        self._manifest = manifest
        self._git = Git(location / "git", self.tree)
        self._lock = threading.Lock()

    @property
    def origin(self) -> str:
        """Where commands see the tree: the repository's own path, as editable installs expect."""
        return self._manifest.origin

    @property
    def dependencies(self) -> dict[str, str]:
        """The user's folders of installed packages, by their path in the tree."""
        return self._manifest.dependencies

    @classmethod
    def open(cls, location: Path) -> "Workspace | None":
        """The workspace at `location`, if one was completed there."""
        try:
            stored = (location / "manifest.json").read_bytes()
            return cls(location.resolve(), msgspec.json.decode(stored, type=_Manifest))
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    @classmethod
    async def from_folder(
        cls, location: Path, folder: Path, include: Sequence[str] = (), origin: str = ""
    ) -> "Workspace":
        """Copy a working tree with its uncommitted changes, but not its history."""

        def copy() -> Workspace:
            if not folder.is_dir():
                raise RootwardError(Code.NOT_FOUND, f"{folder} is gone; restore it and try again.")
            selection = select(folder, include)
            dependencies = {path: str((folder / path).resolve()) for path in selection.dependencies}
            made = cls._begin(location, _Manifest(origin or str(folder), dependencies))
            sources = disk.copy_entries(folder, made.tree, selection.sources)
            disk.copy_entries(folder, made._generated, selection.generated)
            return made._record_base(sources)

        return await asyncio.to_thread(copy)

    @classmethod
    async def from_archive(cls, location: Path, archive: Path, origin: str = "") -> "Workspace":
        """Unpack a tar of a repository's files. Entries that lead outside it are dropped."""

        def unpack() -> Workspace:
            made = cls._begin(location, _Manifest(origin or DEFAULT_ORIGIN))
            try:
                with tarfile.open(archive) as tar:
                    tar.extractall(made.tree, filter=_harmless)
            except (tarfile.TarError, EOFError) as error:
                message = f"The repository's archive is damaged ({error}); index it again."
                raise RootwardError(Code.INVALID, message) from None
            return made._record_base(list(disk.files_under(made.tree)))

        return await asyncio.to_thread(unpack)

    async def pristine(self, location: Path) -> "Workspace":
        """Another workspace on the same base, with none of this one's changes."""
        return await self._locked(lambda: self._copy_base(location)._finish())

    async def fork(self, location: Path) -> "Workspace":
        """A workspace whose base is this one as it is now, so its diff is its own work alone."""

        def fork() -> Workspace:
            child = self._copy_base(location)
            child._restore(self._checkpoint())
            child._stage(child._git)
            child._git.commit()
            return child._finish()

        return await self._locked(fork)

    async def changes(self) -> Changes:
        return await self._locked(self._changes)

    async def files(self) -> list[str]:
        """The files that are worth searching, in order."""

        def files() -> list[str]:
            changes = self._changes()
            gone = {path for path in changes.changed if not disk.is_entry(self.tree, path)}
            return sorted({*self._git.paths("ls-files"), *changes.added, *changes.asides} - gone)

        return await self._locked(files)

    async def diff(self) -> str:
        """The patch from the base to the present, for `git apply`."""
        return await self._locked(self._diff)

    async def checkpoint(self) -> bytes:
        """The patch and the scratch files. It is the same for as long as they are."""
        return msgspec.msgpack.encode(await self._locked(self._checkpoint))

    async def restore(self, checkpoint: bytes) -> None:
        """Return to a checkpoint of any workspace with this base. Empty stands for the base."""
        state = _Checkpoint("", [])
        if checkpoint:
            state = msgspec.msgpack.decode(checkpoint, type=_Checkpoint)
        if state.version > 1:
            raise RootwardError(Code.NOT_READY, "A newer Rootward saved this run; upgrade.")
        await self._locked(lambda: self._restore(state))

    async def roll_back(self) -> list[str]:
        """Undo all changes to the base's files and name them. New files become asides."""

        def roll_back() -> list[str]:
            changes = self._changes()
            self._set_asides(changes.added + changes.asides)
            self._check_out(changes.changed)
            return changes.changed

        return await self._locked(roll_back)

    async def merge(self, patch: str) -> None:
        """Apply a patch, such as a fork's. A conflict changes nothing and names the files."""

        def merge() -> None:
            apply_with(self._git, patch)
            for path in self._changes().changed:
                disk.forget_bytecode(self.tree, path)

        await self._locked(merge)

    async def original(self, path: str) -> bytes | None:
        """A file as it is in the base."""

        def original() -> bytes | None:
            listed = self._git.paths("ls-files", "--", path)
            return self._git("cat-file", "blob", f"HEAD:{path}") if path in listed else None

        return await self._locked(original)

    async def remove(self) -> None:
        await self._locked(lambda: disk.remove(self.location))

    def locate(self, path: str, folder: str = "") -> Place | None:
        """Where a path that the model wrote leads, or `None` if outside or into `.git`.

        A relative path starts at `folder`, which is itself relative to the repository's root.
        """
        if "\0" in path:
            return None
        seen = PurePosixPath(posixpath.normpath(posixpath.join(self.origin, folder, path)))
        for shown, root, prefix in (self.origin, self.tree, ""), (SCRATCH, self.scratch, SCRATCH):
            if seen.is_relative_to(shown):
                real = Path(os.path.realpath(root / seen.relative_to(shown)))
                if real.is_relative_to(root) and not _is_in_git(real.relative_to(root)):
                    return Place(real, str(PurePosixPath(prefix, real.relative_to(root))))
        return None

    def write(self, place: Place, data: bytes) -> None:
        """Write a file in place, which keeps its mode."""
        place.real.parent.mkdir(parents=True, exist_ok=True)
        place.real.write_bytes(data)
        disk.forget_bytecode(self.location, str(place.real.relative_to(self.location)))

    def adopt(self, place: Place) -> None:
        """Let a file that a roll-back set aside be part of the patch."""
        if place.name in self._manifest.asides:
            self._set_asides([path for path in self._manifest.asides if path != place.name])

    async def _locked(self, work: Callable[[], T]) -> T:
        # A thread's lock, because a cancelled caller does not stop the thread.
        def run() -> T:
            with self._lock:
                return work()

        return await asyncio.to_thread(run)

    @classmethod
    def _begin(cls, location: Path, manifest: _Manifest) -> "Workspace":
        disk.remove(location)
        location.mkdir(parents=True, mode=0o700)
        made = cls(location.resolve(), manifest)
        for folder in made.tree, made.scratch, made.temp, made._generated:
            folder.mkdir()
        return made

    def _record_base(self, sources: list[str]) -> "Workspace":
        git = Git.create(self._git.directory, self.tree)
        # Files over the threshold go straight into one pack, which is quick to write and to copy.
        packed = "-c", "core.bigFileThreshold=1", "-c", "pack.compression=0"
        git(*packed, "update-index", "--add", "-z", "--stdin", stdin=joined(sources))
        git.commit()
        generated = list(disk.files_under(self._generated))
        patterns = BYPRODUCTS.split() + [_exactly(p) for p in (*generated, *self.dependencies)]
        (git.directory / "info" / "exclude").write_bytes(os.fsencode("\n".join(patterns) + "\n"))
        return self._finish()

    def _copy_base(self, location: Path) -> "Workspace":
        made = self._begin(location, _Manifest(self.origin, self.dependencies))
        shutil.copytree(self._git.directory, made._git.directory)
        disk.copy_entries(self._generated, made._generated, disk.files_under(self._generated))
        made._git("checkout-index", "--all", "--force", "--index")
        return made

    def _finish(self) -> "Workspace":
        disk.copy_entries(self._generated, self.tree, disk.files_under(self._generated))
        # The model's own `git diff` and `git stash` work on a copy that we never read.
        shutil.copytree(self._git.directory, self.tree / ".git")
        self._set_asides(self._manifest.asides)
        return self

    def _set_asides(self, paths: list[str]) -> None:
        self._manifest.asides = sorted(paths)
        draft = self.location / "manifest.new"
        draft.write_bytes(msgspec.json.encode(self._manifest))
        draft.replace(self.location / "manifest.json")

    @cached_property
    def _source_folders(self) -> frozenset[str]:
        return frozenset(self._git.paths("ls-tree", "-r", "-d", "--name-only", "HEAD"))

    def _changes(self) -> Changes:
        others = "ls-files", "--others", "--exclude-standard"
        try:
            new = self._git.paths(*others, timeout=_LISTING_PATIENCE)
        except subprocess.TimeoutExpired:
            # Git waits forever on a named pipe that is called .gitignore.
            for path in disk.files_under(self.tree):
                if not disk.is_entry(self.tree, path):
                    (self.tree / path).unlink()
            new = self._git.paths(*others)
        # Looking into a nested repository would run git under that repository's configuration.
        compare = "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all"
        changes = Changes(split(self._git(*compare)), [], [])
        for path in new:
            if disk.is_entry(self.tree, path) and not is_build_product(
                self.tree, path, self._source_folders
            ):
                is_aside = path in self._manifest.asides or is_scratch(path)
                (changes.asides if is_aside else changes.added).append(path)
        return changes

    def _stage(self, git: Git, changes: Changes | None = None) -> None:
        changed, added, _ = changes or self._changes()
        gone = {path for path in changed if not disk.is_entry(self.tree, path)}
        if gone:
            git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
        present = [path for path in changed + added if path not in gone]
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=joined(present))

    @contextmanager
    def _draft_index(self) -> Iterator[Git]:
        with tempfile.TemporaryDirectory(dir=self.location) as folder:
            index = Path(folder) / "index"
            with suppress(FileNotFoundError):
                shutil.copy2(self._git.directory / "index", index)
            yield replace(self._git, index=index)

    def _diff(self, changes: Changes | None = None) -> str:
        changes = changes or self._changes()
        if not changes.changed and not changes.added:
            return ""
        with self._draft_index() as git:
            self._stage(git, changes)
            return write_patch(git)

    def _checkpoint(self) -> _Checkpoint:
        changes = self._changes()
        paths = [f"scratch/{path}" for path in disk.files_under(self.scratch)]
        paths += [f"tree/{path}" for path in changes.asides]
        sizes = {
            path: place.stat().st_size
            for path in paths
            if not (place := self.location / path).is_symlink()
            and place.is_file()
            and os.access(place, os.R_OK)
            and not {"__pycache__", ".pytest_cache", ".git"}.intersection(path.split("/"))
        }
        files, room = [], SCRATCH_LIMIT
        for path in sorted(sizes, key=lambda path: (sizes[path], path)):
            if (room := room - sizes[path] - len(path)) < 0:
                break
            place = self.location / path
            files.append((os.fsencode(path), place.read_bytes(), os.access(place, os.X_OK)))
        return _Checkpoint(self._diff(changes), files)

    def _restore(self, state: _Checkpoint) -> None:
        changes = self._changes()
        for path in changes.added + changes.asides:
            (self.tree / path).unlink()
            disk.forget_bytecode(self.tree, path)
        self._check_out(changes.changed)
        apply_with(self._git, state.patch)
        for path in self._changes().changed if state.patch else ():
            disk.forget_bytecode(self.tree, path)
        disk.remove(self.scratch)
        self.scratch.mkdir(exist_ok=True)
        asides = []
        for name, data, executable in state.files:
            top, *parts = PurePosixPath(os.fsdecode(name)).parts
            if top in ("tree", "scratch") and parts and ".." not in parts:
                disk.put_file(self.location / top, "/".join(parts), data, executable)
                asides += ["/".join(parts)] if top == "tree" else []
        self._set_asides(asides)

    def _check_out(self, paths: list[str]) -> None:
        if paths:
            self._git("checkout-index", "--force", "-z", "--stdin", stdin=joined(paths))
        for path in paths:
            disk.forget_bytecode(self.tree, path)


def _is_in_git(path: PurePosixPath | Path) -> bool:
    return any(part.lower() == ".git" for part in path.parts)


def _exactly(path: str) -> str:
    return "/" + "".join(f"\\{letter}" if letter in "\\*?[ " else letter for letter in path)


def _harmless(member: tarfile.TarInfo, target: str) -> tarfile.TarInfo | None:
    try:
        return None if _is_in_git(Path(member.name)) else tarfile.data_filter(member, target)
    except tarfile.FilterError:
        return None

"""Showing a user's packages so that they load the copy's code, and take runners' caches."""

import os
import shutil
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rootward import disk
from rootward_agent.environment.workspace import Workspace

_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro", ".mf")
MOST_MOUNTS = 200
"""Mounting takes quadratic time: two seconds for a thousand."""


class Mount(NamedTuple):
    seen: str
    real: str
    writable: bool = False


def is_node_modules(path: str, real: str) -> bool:
    return PurePosixPath(path).name == "node_modules" and os.path.isdir(real)


def mounts_without_overlay(workspace: Workspace, path: str) -> list[Mount]:
    """Packages read-only at their own paths, among folders that last for one command."""
    real, seen = Path(workspace.dependencies[path]), f"{workspace.origin}/{path}"
    own = disk.make_folder(workspace.location, f"packages/{path}")
    disk.remove(own / "written")
    written = disk.make_folder(own, "written")
    entries = [entry for entry in real.iterdir() if entry.name not in _CACHES]
    mounted = [entry for entry in entries if not entry.is_symlink()]
    if len(mounted) > MOST_MOUNTS:
        caches = [Mount(f"{seen}/{n}", str(disk.make_folder(written, n)), True) for n in _CACHES]
        return [Mount(seen, str(_linked_copy(real, own / "copy"))), *caches]
    for link in set(entries).difference(mounted):
        (written / link.name).symlink_to(link.readlink())
    return [Mount(seen, str(written), True), *(Mount(f"{seen}/{e.name}", str(e)) for e in mounted)]


def _linked_copy(real: Path, copy: Path) -> Path:
    """Has the mount points that the user's folder lacks. Never write to its shared files."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:  # Another file system, or another user's file.
            shutil.copy2(source, target)

    if not copy.exists():
        draft = copy.with_suffix(".draft")
        disk.remove(draft)
        shutil.copytree(
            real,
            draft,
            symlinks=True,
            copy_function=link,
            ignore=lambda folder, _: _CACHES if folder == str(real) else (),
        )
        for name in _CACHES:
            disk.make_folder(draft, name)
        draft.rename(copy)
    return copy


def link_into_tree(workspace: Workspace, path: str) -> None:
    """Where nothing can be mounted. Links to the repository's own packages lead to the copy's."""
    real = workspace.dependencies[path]
    if os.path.isfile(f"{real}/autoload.php"):
        # Composer finds the project beside its own real path, which would be the user's files.
        parent = disk.make_folder(workspace.tree, PurePosixPath(path).parent)
        shutil.copytree(real, parent / PurePosixPath(path).name, symlinks=True)
        return
    if not is_node_modules(path, real):
        disk.put_link(workspace.tree, path, real)
        return
    repository = Path(
        real.removesuffix(f"/{path}") if real.endswith(f"/{path}") else workspace.origin
    )

    def link(source: Path, name: str) -> None:
        disk.make_folder(workspace.tree, name)
        for entry in source.iterdir():
            if entry.is_symlink():
                target = Path(os.path.normpath(source / entry.readlink()))
                if target.is_relative_to(repository):
                    target = workspace.tree / target.relative_to(repository)
                disk.put_link(workspace.tree, f"{name}/{entry.name}", target)
            elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
                link(entry, f"{name}/{entry.name}")
            elif entry.name not in _CACHES:
                disk.put_link(workspace.tree, f"{name}/{entry.name}", entry)

    link(Path(real), path)

"""Which files of a folder go into a workspace, and which new files stay out of its patch."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from rootward.credential_files import is_credential_file
from rootward.errors import Reason, ignoring
from rootward.git import run_git, split
from rootward_agent.environment.workspace.git import Git

BYPRODUCTS = """
    __pycache__/ *.py[cod] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/
    .eggs/ *.egg-info/ .coverage .coverage.* htmlcov/ .venv/ node_modules/ .nyc_output/
    *.tsbuildinfo .gradle/ *.class *.o *.a *.so *.dylib *.orig *.rej *.bak *.swp *~ nohup.out
    .DS_Store .phpunit.result.cache .phpunit.cache/
"""
# Ignored by git, yet the project does not import without them.
_GENERATED = """
    *.so *.pyd *.dylib *.egg-info/ *.dist-info/ _version.py version.py *_pb2.py *_pb2_grpc.py
    *.pb.go Cargo.lock .pnp.cjs .pnp.loader.mjs .pnp.data.json **/.yarn/install-state.gz
    gradle-wrapper.jar maven-wrapper.jar Gemfile.lock mix.lock
"""
_SCRATCH = """
    /repro /repro[0-9-]* /reproduction* /debug.py /debug_* /scratch /scratch[._]* /tmp[._]* /temp_*
    /*.log /*.patch /*.diff /*.sqlite3 repro[._]* reproduce[._]* test_repro[._]* Repro.* ReproTest.*
"""
_OUTPUT_FOLDERS = frozenset({"build", "dist", "target", "out", "coverage"})
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "vendor", ".venv"})
_CACHE_FOLDERS = frozenset({"__pycache__", "target", ".git", ".tox", ".nox", ".mypy_cache"})
_MANIFESTS = ("Cargo.toml", "pom.xml", "package.json", "pyproject.toml", "setup.py", "build.gradle")
_OUTPUT_OF = {
    "build.gradle": "build",
    "build.gradle.kts": "build",
    "pom.xml": "target",
    "Cargo.toml": "target",
    "mix.exs": "_build",
}
_PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")


@cache
def _matcher(patterns: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns.split())


@dataclass
class Selection:
    sources: list[str] = field(default_factory=list)
    """What a patch can change."""
    generated: list[str] = field(default_factory=list)
    """Copied so that the project runs, and never part of a patch."""
    dependencies: list[str] = field(default_factory=list)
    """Folders of installed packages, which a sandbox shows read-only."""


def select(folder: Path, include: Sequence[str], private: Path | None = None) -> Selection:
    """The working tree as git sees it, with nested repositories, and without credentials."""
    tracked, untracked, ignored = _list(folder)
    if private and folder in private.parents:
        hidden = f"{private.relative_to(folder)}/"
        untracked, ignored = (
            [p for p in ps if not p.startswith(hidden)] for ps in (untracked, ignored)
        )
    if built := _untracked_output(tracked):
        untracked = [path for path in untracked if not path.startswith(built)]
        ignored += built
    wanted = GitIgnoreSpec.from_lines(include)
    selection = Selection()
    for path in dict.fromkeys(tracked + untracked):
        if (folder / path / ".git").exists() and not (folder / path).is_symlink():
            inner, prefix = select(folder / path, include, private), path.rstrip("/") + "/"
            selection.sources += [prefix + name for name in inner.sources]
            selection.generated += [prefix + name for name in inner.generated]
            selection.dependencies += [prefix + name for name in inner.dependencies]
        else:
            selection.sources.append(path)
    environments = tuple(p.removesuffix("pyvenv.cfg") for p in untracked if "/pyvenv.cfg" in p)
    secret = {path for path in untracked if is_credential_file(path)}
    selection.sources = [
        path
        for path in selection.sources
        if path not in secret and not path.startswith(environments)
    ]
    for path in sorted({*ignored, *environments, *secret}):
        _sort_ignored(folder, path.rstrip("/"), wanted, selection)
    selection.generated = sorted(set(selection.generated) - set(selection.sources))
    selection.dependencies = sorted(set(selection.dependencies))
    return selection


def _untracked_output(tracked: Sequence[str]) -> tuple[str, ...]:
    """Build folders, also where git was not told to ignore them."""
    folders = {
        os.path.join(os.path.dirname(path), output, "")
        for path in tracked
        if (output := _OUTPUT_OF.get(os.path.basename(path)))
    }
    return tuple(f for f in sorted(folders) if not any(path.startswith(f) for path in tracked))


def _list(folder: Path) -> tuple[list[str], list[str], list[str]]:
    """Tracked, untracked and ignored paths. Listing runs no filter or hook."""
    others = ["ls-files", "-z", "--others", "--exclude-standard"]
    others += [f"--exclude={pattern}" for pattern in BYPRODUCTS.split()]
    queries = ["ls-files", "-z"], others, [*others, "--ignored", "--directory"]
    if (folder / ".git").exists():
        with ignoring(Reason.GIT):
            own = {"GIT_DIR": str(folder / ".git"), "GIT_WORK_TREE": str(folder)}
            first, second, third = (split(run_git(folder, *q, variables=own)) for q in queries)
            return first, second, third
    with tempfile.TemporaryDirectory() as scratch:
        git = Git.create(Path(scratch) / "git", folder)
        return [], split(git(*queries[1])), split(git(*queries[2]))


def _sort_ignored(folder: Path, path: str, wanted: GitIgnoreSpec, selection: Selection) -> None:
    place = folder / path
    if _holds_packages(place):
        selection.dependencies.append(path)
    elif place.is_symlink() or not place.is_dir():
        is_generated = _matcher(_GENERATED).match_file(path) and not is_credential_file(path)
        if is_generated or wanted.match_file(path):
            selection.generated.append(path)
    elif os.access(place, os.R_OK) and (
        place.name not in _CACHE_FOLDERS
        or (place.name == "target" and wanted.match_file(f"{path}/"))
    ):
        for name in os.listdir(place):
            _sort_ignored(folder, f"{path}/{name}", wanted, selection)


def _holds_packages(place: Path) -> bool:
    """A link is judged by where it leads, or a repository could have any folder shown."""
    real = Path(os.path.realpath(place))
    named = real.name in _DEPENDENCY_FOLDERS and real.name == place.name
    if not place.is_symlink() and place.is_dir():
        named |= place.parent.name == ".yarn" and place.name in ("cache", "unplugged")
        named |= place.name == "deps" and (place.parent / "mix.exs").is_file()
        named |= place.parent.name == "vendor" and place.name == "bundle"
        named |= (place / "conda-meta").is_dir()
    return os.path.isdir(real) and (named or os.path.exists(real / "pyvenv.cfg"))


def is_scratch(path: str) -> bool:
    """Whether a new file is named like an experiment."""
    return _matcher(_SCRATCH).match_file(path)


def is_build_product(tree: Path, path: str, source_folders: Collection[str]) -> bool:
    """Whether a new file is a compiled program, or lies where a build puts its output."""
    for folder in PurePosixPath(path).parents[:-1]:
        if str(folder) in source_folders:
            break
        beside = tree / folder.parent
        is_project = beside == tree or any((beside / name).exists() for name in _MANIFESTS)
        is_output = folder.name in _OUTPUT_FOLDERS and is_project
        if is_output or (tree / folder / "pyvenv.cfg").exists():
            return True
    if (tree / path).is_symlink() or not os.access(tree / path, os.X_OK | os.R_OK):
        return False
    with (tree / path).open("rb") as file:
        return file.read(4) in _PROGRAM_MARKS


def exact_pattern(path: str) -> str:
    """A line for git's list of ignored files that matches this path alone."""
    return "/" + "".join(f"\\{letter}" if letter in "\\*?[ " else letter for letter in path)

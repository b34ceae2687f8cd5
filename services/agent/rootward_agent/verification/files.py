"""A tree's files, and the part that each file of a patch plays."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import PurePosixPath

from rootward.languages import LANGUAGE_OF_SUFFIX, LINE_COMMENTS, suffixes_of
from rootward.test_files import has_python_cases, is_named_like_tests, is_sample, is_test_file
from rootward.text import decode

JAVASCRIPT = suffixes_of("javascript", "typescript", "vue", "svelte")
JVM = (".java", ".kt", ".scala", ".groovy")
NATIVE = suffixes_of("c", "cpp")
ELIXIR = (".ex", ".exs")
REPORTED = ((".py",), (".go",), (".rs",), (".rb",), (".php",), ELIXIR, JVM, JAVASCRIPT)
"""The suffixes of each language whose usual runners name their tests."""
COMMENT_MARKS = {suffix: LINE_COMMENTS[name] for suffix, name in LANGUAGE_OF_SUFFIX.items()}
COMMENT_MARKS |= dict.fromkeys((".scala", ".groovy", ".swift"), "//") | {".ex": "#"}
_BUILD_SCRIPT = re.compile(r"(^|/)(setup|noxfile)\.py$|\.config\.[cm]?[jt]s$|\.(kts|rake|pyi)$")
_RUST_TESTS = re.compile(
    rb"^#\[cfg\(test\)\]\s*\n\s*mod \w+ \{.*^\}\s*\Z", re.MULTILINE | re.DOTALL
)
_SUGGESTS_TESTS = re.compile(r"(?i)test|check|spec|\bqa\b")


def text_of(data: bytes | None) -> str:
    decoded = decode(data or b"")
    return decoded.text.replace("\r\n", "\n") if decoded else ""


class Tree:
    """The files of one version of a project. Its methods read the disk."""

    def __init__(self, paths: Collection[str], read: Callable[[str], bytes | None]) -> None:
        self.paths = frozenset(paths)
        self._read = read

    def data(self, path: str) -> bytes | None:
        return self._read(path) if path in self.paths else None

    def text(self, path: str) -> str:
        return text_of(self.data(path))

    def named(self, *names: str) -> list[str]:
        """The files with one of these names, outermost first."""
        found = [path for path in self.paths if posixpath.basename(path) in names]
        return sorted(found, key=lambda path: (path.count("/"), path))

    @cached_property
    def case_files(self) -> list[str]:
        """The files that seem to hold test cases. Only a runner knows for sure."""
        return sorted(path for path in self.paths if self._has_cases(path))

    def _has_cases(self, path: str) -> bool:
        if not is_test_file(path) or is_sample(path):
            return False
        if path.endswith(".py"):
            return not path.endswith("conftest.py") and (
                (is_named_like_tests(path) and is_test_file(path, has_cases=False))
                or (
                    bool(re.search(rb"(?m)^\s*(async )?def test", data := self.data(path) or b""))
                    and has_python_cases(data)
                )
            )
        if path.endswith(JAVASCRIPT) and not is_named_like_tests(path):
            return bool(re.search(r"\b(test|it|describe)(\.\w+)*\(|\bassert\b", self.text(path)))
        if path.endswith("/mod.rs"):
            return bool(re.search(r"#\[[\w:]*test", self.text(path)))
        if path.endswith(".rb"):
            name = PurePosixPath(path).stem
            is_named = is_named_like_tests(path) or name.startswith("spec_")
            return is_named and name not in ("test_helper", "spec_helper")
        return is_named_like_tests(path) or path.endswith((".rs", ".c", ".cc", ".cpp", ".sh"))

    @cached_property
    def _test_folders(self) -> tuple[str, ...]:
        """Folders with unusual names, such as `checks`, in which the project keeps its tests."""
        folders = {posixpath.dirname(path) for path in self.case_files}
        return tuple(f"{f}/" for f in folders if _SUGGESTS_TESTS.search(posixpath.basename(f)))

    def is_test(self, path: str, data: bytes) -> bool:
        return is_test_file(path, has_python_cases(data)) or (
            path.startswith(self._test_folders) and not path.endswith(".go")
        )


class Role(Enum):
    TEST = auto()
    """Tests, and the code, data and settings that they share."""
    CODE = auto()
    OTHER = auto()
    """Build settings, scripts, templates, data and documents."""


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: bytes | None
    """`None` if the patch adds it."""
    after: bytes | None
    """`None` if the patch deletes it or makes it a link."""
    role: Role

    @classmethod
    def of(cls, path: str, before: bytes | None, after: bytes | None, base: Tree) -> "ChangedFile":
        if base.is_test(path, after or b"" if before is None else before):
            return cls(path, before, after, Role.TEST)
        is_code = PurePosixPath(path).suffix in COMMENT_MARKS and not _BUILD_SCRIPT.search(path)
        return cls(path, before, after, Role.CODE if is_code else Role.OTHER)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix

    def inline_tests(self, version: bytes | None) -> bytes:
        """The closing `#[cfg(test)]` module of a Rust file, which keeps code and tests together."""
        found = _RUST_TESTS.search(version or b"") if self.suffix == ".rs" else None
        return found[0] if found else b""

    def crossed(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """One version's code with another's inline tests, unless that is the first version."""
        ours, theirs = self.inline_tests(code), self.inline_tests(tests)
        if code is None or tests is None or ours == theirs:
            return None
        return code.removesuffix(ours) + theirs

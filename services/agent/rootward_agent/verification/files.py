"""The part that each file of a patch plays."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

_TEST = re.compile(
    r"""(^|/)(tests|__tests__|testdata|__snapshots__|__mocks__)/ | ^(test|spec|testing)/
    | (^|/)src/test/ | ^packages/[^/]+/test/
    | (^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$ | _test\.go$ | _(spec|test)\.rb$
    | (^|/)test\.[cm]?[jt]s$ | \.(test|spec)\.[cm]?[jt]sx?$ | Tests?\.(java|kt|cs|php)$
    | (^|/)(pytest\.ini|tox\.ini|(jest|vitest)\.config\.\w+|\.mocharc[.\w]*)$""",
    re.VERBOSE,
)
_BUILD = re.compile(
    r"""(^|/)(pyproject\.toml|setup\.cfg|package(-lock)?\.json|pom\.xml|Cargo\.(toml|lock)
    | go\.(mod|sum)|(GNU)?[Mm]akefile|build\.gradle(\.kts)?|\.git\w+)$""",
    re.VERBOSE,
)
_PROSE = re.compile(r"\.(md|rst|adoc)$|^docs?/|(^|/)(README|CHANGE|NEWS|AUTHORS|LICENSE)[^/]*$")
_RUST_TESTS = re.compile(
    rb"^#\[cfg\(test\)\]\s*\n\s*mod \w+ \{.*^\}\s*\Z", re.MULTILINE | re.DOTALL
)
_SLASHES = ".go .rs .java .kt .scala .cs .swift .php .c .h .cc .cpp .hpp"
_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"
COMMENT_MARKS = {".py": "#", ".rb": "#"} | dict.fromkeys(f"{_SLASHES} {_SCRIPTS}".split(), "//")


class Role(Enum):
    TEST = auto()
    """Tests, their data and their runners' settings."""
    CODE = auto()
    BUILD = auto()
    PROSE = auto()
    DATA = auto()
    """Whatever else the program may read, such as a template."""


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: bytes | None
    """`None` if the patch adds it."""
    after: bytes | None
    """`None` if the patch deletes it or makes it a link."""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix

    @property
    def role(self) -> Role:
        if is_test(self.path):
            return Role.TEST
        if self.suffix in COMMENT_MARKS:
            return Role.CODE
        if _BUILD.search(self.path):
            return Role.BUILD
        return Role.PROSE if _PROSE.search(self.path) else Role.DATA

    def crossed(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """One version's code with another's tests, for Rust, which keeps both in a file.

        `None` if that is no different from the first.
        """
        if self.suffix != ".rs" or code is None or tests is None:
            return None
        ours, theirs = _RUST_TESTS.search(code), _RUST_TESTS.search(tests)
        joined = (code[: ours.start()] if ours else code) + (theirs[0] if theirs else b"")
        return None if joined == code else joined

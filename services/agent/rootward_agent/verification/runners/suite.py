"""A command that runs tests, and what Rootward knows of it."""

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rootward_agent.verification.files import JAVASCRIPT
from rootward_agent.verification.runners.reporting import REPORTERS


@dataclass(frozen=True)
class Suite:
    name: str
    """The command as a person would type it. Empty if there is only a build."""
    folder: str = ""
    suffixes: tuple[str, ...] = ()
    """Of the code that it tests. Empty for a command that may test anything."""
    script: str = ""
    """What runs in `folder`, if that is more than `name`."""
    build: str = ""
    feeds_tests: bool = False
    """Tests use what `build` makes, so it runs before each of their runs."""
    narrow: Callable[[Sequence[str]], str] | None = None
    """A script for some files, as seen from `folder`, where the reporters can't select them."""
    lists: bool = False
    """It can list its tests without running them."""
    has_named_tests: bool = False
    """It has tests and its runner names each, so a run that names none has run none."""
    may_stop_early: bool = False
    """It is a chain of commands, which one failure may end."""
    warm_up: str = ""
    """Fills the compiler's cache, and runs no test."""
    is_given: bool = False
    """The caller or the patch chose it, and the base did not."""

    def covers(self, path: str) -> bool:
        inside = not self.folder or path.startswith(f"{self.folder}/")
        return inside and (not self.suffixes or path.endswith(self.suffixes))

    def selects(self, files: Sequence[str]) -> bool:
        """Whether it can run these files alone."""
        return bool(self.narrow) or all(path.endswith((".py", *JAVASCRIPT)) for path in files)

    def command(self, files: Sequence[str] | None = None) -> str:
        if files is None or self.narrow is None:
            return self.inside(self.script or self.name)
        return self.inside(self.narrow([posixpath.relpath(f, self.folder or ".") for f in files]))

    def going_on(self) -> "Suite":
        """The same chain, whose steps all run. Only its tests' results then mean anything."""
        script = f"{REPORTERS}/keep_going.sh -c {shlex.quote(self.script or self.name)}"
        return replace(self, script=script, narrow=None, may_stop_early=False)

    def inside(self, script: str) -> str:
        return f"cd {shlex.quote(f'./{self.folder}')} && {{ {script}\n}}" if self.folder else script

    def __str__(self) -> str:
        return f"cd {shlex.quote(self.folder)} && {self.name}" if self.folder else self.name


def is_chain(script: str) -> bool:
    steps = re.sub(r"\bcd \S+ *&&", "", script)
    return bool(
        re.search(r"&&|\b(make|turbo|lerna|nx|run-s|npm-run-all|workspaces|tox)\b|pnpm -", steps)
    )

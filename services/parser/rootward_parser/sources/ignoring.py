"""What a folder's `.gitignore` files leave out, inside git and outside it."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from rootward_parser.sources.git import Git
from rootward_parser.sources.selection import ignore_rules
from rootward_parser.sources.worktrees import index_stamp


class Rules(Protocol):
    @property
    def tracked(self) -> set[str]:
        """The files that count whatever the rules say, and their folders with closing slashes."""

    def ignored(self, paths: Sequence[str]) -> set[str]:
        """Which of some untracked paths are ignored. A folder's path ends with a slash."""


class GitRules:
    """For the working tree at `prefix`. Git is asked only about untracked paths, which are few."""

    def __init__(self, git: Git, root: str, prefix: str) -> None:
        self._place = root + prefix
        self._git = git.at(self._place)
        self.prefix = prefix
        self._index = index_stamp(self._place)
        self._listed = self._git.run("ls-files", "-z")
        names = os.fsdecode(self._listed).split("\0")[:-1]
        self.tracked = folders = {prefix + name for name in names} if prefix else set(names)
        while folders := {path[: path.rfind("/", 0, -1) + 1] for path in folders} - self.tracked:
            self.tracked |= folders

    def is_current(self, answers: Mapping[str, bool]) -> bool:
        """Whether git still tracks the same files, and ignores just those of these that it did."""
        if (index := index_stamp(self._place)) != self._index:
            if self._git.run("ls-files", "-z") != self._listed:
                return False
            self._index = index
        return not answers or self.ignored(list(answers)) == {p for p in answers if answers[p]}

    def is_submodule(self, path: str) -> bool:
        if path not in self.tracked:
            return False
        name = f":(literal){path[len(self.prefix) :]}"
        return self._git.run("ls-files", "--stage", "--", name).startswith(b"160000 ")

    def ignored(self, paths: Sequence[str]) -> set[str]:
        # `./` keeps a name from being read as pathspec magic. Git sees for itself what is a
        # folder; given the slash, it would apply `folder/*` to the folder too.
        asked = {f"./{path[len(self.prefix) :].rstrip('/')}": path for path in paths}
        options = ("--no-index", "--stdin", "-z")
        answer = self._git.run(
            "check-ignore", *options, feed=os.fsencode("\0".join(asked)), ok_status=1
        )
        return {asked[name] for name in os.fsdecode(answer).split("\0")[:-1]}


class PlainRules:
    """The `.gitignore` files that apply to a folder outside git, innermost first."""

    def __init__(self, *files: tuple[str, Callable[[str], bool | None]]) -> None:
        self._files = files
        self.tracked = set[str]()

    def within(self, prefix: str, gitignore: str) -> "PlainRules":
        return PlainRules((prefix, ignore_rules(tuple(gitignore.splitlines()))), *self._files)

    def ignored(self, paths: Sequence[str]) -> set[str]:
        return set(filter(self._ignores, paths)) if self._files else set()

    def _ignores(self, path: str) -> bool:
        for prefix, rules in self._files:
            if (ignored := rules(path[len(prefix) :])) is not None:
                return ignored
        return False

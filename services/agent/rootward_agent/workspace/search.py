"""Searching a workspace's text."""

import asyncio
import os
import subprocess
from dataclasses import replace
from typing import NamedTuple

from rootward.errors import Code, RootwardError
from rootward.text import decode
from rootward_agent.workspace.workspace import SCRATCH, Place, Workspace

_PATIENCE = 30


class Hit(NamedTuple):
    path: str
    line: int
    text: str


class Search:
    """Git walks the folders itself here, so it follows no link, and a slow pattern can be ended."""

    def __init__(self, workspace: Workspace, under: Place, pattern: str, ignore_case: bool) -> None:
        in_scratch = under.real.is_relative_to(workspace.scratch)
        self._git = replace(workspace.git, tree=workspace.scratch if in_scratch else workspace.tree)
        self._prefix = f"{SCRATCH}/" if in_scratch else ""
        self._under = str(under.real.relative_to(self._git.tree))
        self._options = ["--no-index", "-I", "-z", *(["-i"] if ignore_case else []), "-e", pattern]
        self.syntax = "-P"

    async def count(self) -> dict[str, int]:
        """Matching lines by file. A pattern that finds nothing is tried again as plain text."""
        for self.syntax in "-P", "-E", "-F":
            if rows := await self._rows("--count", "--", self._under):
                return {self._prefix + os.fsdecode(row[0]): int(row[-1]) for row in rows}
        return {}

    async def hits(self, paths: list[str]) -> list[Hit]:
        names = [path.removeprefix(self._prefix) for path in paths]
        return [
            Hit(self._prefix + os.fsdecode(row[0]), int(row[1]), text.text)
            for row in await self._rows("--line-number", "--", *names)
            if len(row) == 3 and (text := decode(row[2]))
        ]

    async def _rows(self, *arguments: str) -> list[list[bytes]]:
        try:
            output = await asyncio.to_thread(
                self._git, "grep", self.syntax, *self._options, *arguments, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            message = f"The search took over {_PATIENCE} seconds; simplify the pattern."
            raise RootwardError(Code.INVALID, message) from None
        except RootwardError as error:
            # Git fails alike for no match, a malformed pattern and a syntax that it lacks.
            if error.reason != "git":
                raise
            return []
        return [line.split(b"\0", 2) for line in output.split(b"\n") if b"\0" in line]

"""Remembers the answers to recursive questions, for all files where that is safe."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct

from rootward_parser.languages.protocols import Project, Reads

T = TypeVar("T")
_MAX_DEPTH = 64
_TAINTED = 2 * _MAX_DEPTH
"""In place of a depth: the answer holds for this file only."""


class _Answer(Struct, gc=False):
    value: Any
    reads: Reads
    height: int
    """How many questions deep its computation goes."""


class _TooDeep(Exception):
    """Where a long chain is cut would depend on how much of it other files had followed."""


class Memo:
    """One file's edges must not depend on which files were linked before it.

    What is found inside a cycle depends on where the cycle was entered, so it is kept for one
    file. An answer about published declarations that met no cycle is the same whoever asks first,
    and all files share it. That is nearly every answer.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._replay = project.replay
        self._shared: dict[Hashable, _Answer] = {}
        self._own: dict[Hashable, Any] = {}
        self._shares = True
        self._depth = 0
        self._deepest = 0

    def apart(self, work: Callable[[], T]) -> T:
        """Run work that sees no other work's own answers. It may be run a second time."""
        outer = self._own, self._shares, self._depth, self._deepest
        try:
            try:
                self._own, self._shares, self._depth = {}, True, 0
                return work()
            except _TooDeep:
                self._own, self._shares, self._depth = {}, False, 0
                return work()
        finally:
            self._own, self._shares, self._depth, self._deepest = outer

    def once(self, key: Hashable, is_public: bool, compute: Callable[[], T], on_cycle: T) -> T:
        """Compute once. A cycle, or a chain that is too long, gets `on_cycle`."""
        result: T
        shares = is_public and self._shares
        if shares and (answer := self._shared.get(key)) is not None:
            self._replay(answer.reads)
            depth = self._depth + answer.height
            if depth > self._deepest or depth > _MAX_DEPTH:
                self._reach(answer)
            result = answer.value
            return result
        own = self._own
        if key in own:
            self._deepest = _TAINTED
            result = own[key]
            return result
        if self._depth > _MAX_DEPTH:
            if shares:
                raise _TooDeep
            self._deepest = _TAINTED
            return on_cycle
        own[key] = on_cycle
        if shares:
            result = own[key] = self._compute(key, compute, 1)
        else:
            self._depth += 1
            result = own[key] = compute()
            self._depth -= 1
            self._deepest = _TAINTED
        return result

    def shared(self, key: Hashable, is_public: bool, compute: Callable[[], T]) -> T:
        """For a step that only `once` makes recursive. It is computed again if it met a cycle."""
        if not is_public or not self._shares:
            return compute()
        answer = self._shared.get(key)
        if answer is None:
            return self._compute(key, compute, 0)
        self._replay(answer.reads)
        self._reach(answer)
        result: T = answer.value
        return result

    def taint(self) -> None:
        """Say that what is being computed depends on which questions are open."""
        self._deepest = _TAINTED

    def _reach(self, answer: _Answer) -> None:
        """Count the depth that computing a shared answer here would have gone to."""
        depth = self._depth + answer.height
        if depth > _MAX_DEPTH + 1:
            raise _TooDeep
        if depth > self._deepest:
            self._deepest = depth

    def _compute(self, key: Hashable, compute: Callable[[], T], step: int) -> T:
        depth, deepest = self._depth, self._deepest
        self._depth = self._deepest = depth + step
        self._project.begin()
        try:
            result = compute()
        finally:
            reads = self._project.end()
        if self._deepest != _TAINTED:
            self._shared[key] = _Answer(result, reads, self._deepest - depth)
        self._depth = depth
        if deepest > self._deepest:
            self._deepest = deepest
        return result

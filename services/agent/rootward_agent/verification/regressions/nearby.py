"""The existing tests near a patch. They run first, and one of them at least must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from rootward.v1.common_pb2 import (
    CONFIDENCE_GUESS,
    CONFIDENCE_INFERRED,
    EDGE_KIND_IMPORTS,
    Scope,
    Symbol,
)
from rootward.v1.graph_api import GraphService
from rootward.v1.graph_pb2 import GetImpactRequest, GetImpactResponse, Reached
from rootward_agent.verification.files import Role
from rootward_agent.verification.names import mentions
from rootward_agent.verification.runners.results import Results, Status, TestId
from rootward_agent.verification.trial import Trial

_MOST_REACHED = 500
_NEAR = 5


async def impact_of(graph: GraphService, scope: Scope, patch: str) -> GetImpactResponse:
    """The tests that are known to be near. A distant or guessed one proves nothing by passing."""

    async def ask(**change: Any) -> GetImpactResponse:
        request = GetImpactRequest(scope=scope, depth=_NEAR, limit=_MOST_REACHED, **change)
        found = await graph.get_impact(request)
        known = [test for test in found.tests if test.via.confidence != CONFIDENCE_GUESS]
        del found.tests[len(known) :]
        return found

    impact = await ask(diff=patch)
    owners = sorted({s.parent for s in impact.changed if "::" in s.parent and not s.is_test})
    if owners and not any(reached.depth for reached in impact.tests):
        # A method that is only called on untyped values has no callers, but its class has users.
        impact.tests.extend((await ask(symbols=owners)).tests)
    return impact


def is_near(test: Reached) -> bool:
    """A recording also lists the tests that only load the changed code, which may be all."""
    only_loads = test.via.kind == EDGE_KIND_IMPORTS and test.via.confidence == CONFIDENCE_INFERRED
    return bool(test.depth) and not only_loads


@dataclass
class Nearby:
    names: dict[str, list[str]]
    """Test files, nearest first, with the tests in each that reach the change, where known."""

    @classmethod
    def find(cls, trial: Trial, reached: Sequence[Symbol]) -> "Nearby":
        cases = trial.base.case_files
        changed = [PurePosixPath(file.path) for file in trial.having(Role.CODE, Role.OTHER)]
        stems = {p.parent.name if p.stem in ("__init__", "index") else p.stem for p in changed}
        either = "|".join(map(re.escape, filter(None, stems))) or "$^"
        namesake = re.compile(rf"(^|/)(test_({either})|({either})([._]test|Tests?|\.spec))\.\w+$")
        names: dict[str, list[str]] = {path: [] for path in cases if namesake.search(path)}
        known = set(cases)
        for symbol in reached:
            if symbol.path in known:
                names.setdefault(symbol.path, []).append(symbol.name)
        if not names and trial.having(Role.CODE):
            used = re.compile(rf"\b({either})\b")
            names = {path: [] for path in cases if used.search(trial.base.text(path))}
        return cls(names)

    def unheard(self, existing: Results, files: Sequence[str]) -> Sequence[str]:
        """These near files, if none of their tests passed. `existing` leaves out the new tests."""
        by_file: dict[str, list[TestId]] = {path: [] for path in files}
        for test in existing:
            by_file.get(test.path, []).append(test)
        for path, tests in by_file.items():
            linked = [t for t in tests if any(mentions(t.name, name) for name in self.names[path])]
            if any(existing[test].status == Status.PASSED for test in linked or tests):
                return []
        return files

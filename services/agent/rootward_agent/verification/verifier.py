"""From a workspace and the agent's claims to a verdict."""

import re
from collections.abc import Mapping, Sequence

from rootward.v1.common_pb2 import Scope, Symbol
from rootward.v1.graph_api import GraphService
from rootward.v1.graph_pb2 import GetImpactRequest
from rootward.v1.verification_pb2 import Reproduction, Verification
from rootward_agent.computer import Computer
from rootward_agent.verification.proof import Proof
from rootward_agent.verification.regressions import Comparison, compare, is_declared
from rootward_agent.verification.trial import Trial, excerpt

_NAMED = 10
_KEPT = 200
_FAILURES = re.compile(
    r"(?m)^(=+ (FAILURES|ERRORS) =+|={70}$|\s*--- FAIL|failures:|\s*not ok|\[ERROR)"
)


async def affected_tests(graph: GraphService, scope: Scope, patch: str) -> list[Symbol]:
    """The tests that reach the patched code, nearest first."""
    if not patch:
        return []
    impact = await graph.get_impact(GetImpactRequest(scope=scope, diff=patch))
    owners = sorted({symbol.parent for symbol in impact.changed if "::" in symbol.parent})
    if owners and not impact.tests:
        # A method that is only called on untyped values has no callers, but its class has users.
        impact = await graph.get_impact(GetImpactRequest(scope=scope, symbols=owners))
    return [reached.symbol for reached in impact.tests]


async def check_failure(computer: Computer, reproduction: Reproduction) -> str:
    """Why a reproduction does not fail as declared on the unfixed code, or nothing if it does."""
    return await Proof(await Trial.of(computer), reproduction).failure("reproduction")


async def verify(
    computer: Computer,
    report: str,
    reproduction: Reproduction | None,
    outdated: Mapping[str, str],
    tests: Sequence[Symbol],
) -> Verification:
    """Check the workspace's patch on a clean copy. The workspace itself is left as it is.

    `outdated` names the tests that may stop passing, each with its reason.
    """
    trial = await Trial.of(computer)
    if not trial.state.patch:
        return Verification(reason="The patch is empty: no file of the repository has changed.")
    verdict = Verification()
    if asides := (await computer.workspace.changes()).asides:
        verdict.notes.append(f"Left out of the patch as experiments: {_listed(asides)}.")
    if reproduction is None or not reproduction.command:
        verdict.reason = (
            "There is no reproduction, so nothing shows that the patch fixes the fault."
        )
    elif objection := await Proof(trial, reproduction).objection(report):
        hint = f"\n{verdict.notes[0]} Edit one to make it a part." if asides else ""
        verdict.reason = objection + (hint if objection.startswith("With the patch") else "")
        verdict.checks.extend(trial.checks)
        return verdict
    comparison = await compare(trial, [test.path for test in tests])
    _judge(verdict, comparison, [name for name, reason in outdated.items() if reason.strip()])
    verdict.checks.extend(trial.checks)
    verdict.verified = not verdict.reason
    return verdict


def _judge(verdict: Verification, comparison: Comparison, outdated: Sequence[str]) -> None:
    lost = comparison.broken + comparison.weakened
    excused = {name for name in lost if is_declared(name, outdated)}
    verdict.tests_run = comparison.tests_run
    verdict.notes.extend(comparison.notes)
    verdict.outdated.extend(sorted(excused)[:_KEPT])
    verdict.new_failures.extend([name for name in lost if name not in excused][:_KEPT])
    reasons = [verdict.reason] if verdict.reason else []
    if weakened := [name for name in comparison.weakened if name not in excused]:
        reasons.append(
            f"The patch removes or skips tests: {_listed(weakened)}. Restore them, or declare "
            "them outdated."
        )
    if broken := [name for name in comparison.broken if name not in excused]:
        start = _FAILURES.search(comparison.output)
        reasons.append(
            f"The patch breaks tests: {_listed(broken)}. Existing tests run as they were before "
            "it. Mend the patch, or declare a test outdated if it expects the faulty behaviour.\n"
            + excerpt(comparison.output[start.start() if start else 0 :], 1600)
        )
    verdict.reason = "\n".join(reasons)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more

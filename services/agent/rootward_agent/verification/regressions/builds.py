"""Whether the project still builds."""

import re
from collections import Counter

from rootward_agent.verification.runners.suite import Suite
from rootward_agent.verification.trial import BASE, PATCHED, TestRun, Trial
from rootward_agent.verification.wording import quoted, stopped

_DIAGNOSTIC = re.compile(r"(?im)^.*(?:error\b|^(?:vet: )?\S+\.\w+[:(]\d+).*$")
_PLACE = re.compile(r"[:(]\d+(?:[:,]\d+)?\)?|\d+(?:\.\d+)?\s*m?s\b|/\S*_logs/\S+")


async def check_build(trial: Trial, suite: Suite, notes: list[str]) -> str:
    """An objection, or nothing. A build that failed before must fail in no new way."""
    after = await trial.build(PATCHED, suite)
    trial.record("build with the patch", after)
    if after.outcome.stopped:
        return f"The build {stopped(after)}."
    if not after.outcome.status:
        return ""
    before = await trial.build(BASE, suite)
    trial.record("build without the patch", before)
    build = f"`{suite.build}`" + (f" in {suite.folder}" if suite.folder else "")
    if before.outcome.status and not _diagnostics(after) - _diagnostics(before):
        notes.append(f"{build} fails without the patch too, in the same way.")
        return ""
    return f"The patch breaks the build, {build}.{quoted(after)}"


def _diagnostics(run: TestRun) -> Counter[str]:
    return Counter(_PLACE.sub("", line) for line in _DIAGNOSTIC.findall(run.outcome.output))

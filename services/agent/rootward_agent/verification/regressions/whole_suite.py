"""Whether the project builds and its whole suite holds with a patch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rootward.v1.verification_pb2 import TestCounts
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.runtime.coverage.recorder import Recorder
from rootward_agent.verification.files import REPORTED, Role
from rootward_agent.verification.regressions.baseline import BaselineCache
from rootward_agent.verification.regressions.builds import check_build
from rootward_agent.verification.regressions.comparison import Comparer, Comparison
from rootward_agent.verification.regressions.nearby import Nearby
from rootward_agent.verification.runners.discovery import CHECKS_FILE
from rootward_agent.verification.runners.results import Results, Status, TestId
from rootward_agent.verification.runners.shell_scripts import stopping_script
from rootward_agent.verification.runners.suite import Suite
from rootward_agent.verification.trial import Trial
from rootward_agent.verification.wording import listed

NO_RUNNER = (
    f"The project has tests, but no known way to run them; give its command in `{CHECKS_FILE}`, "
    "or with `--suite`."
)


@dataclass
class Regressions:
    compared: list[Comparison] = field(default_factory=list)
    """The suites that gave evidence."""
    broken_build: str = ""
    gaps: list[str] = field(default_factory=list)
    """Why the evidence is not whole."""
    notes: list[str] = field(default_factory=list)
    unheard: list[str] = field(default_factory=list)
    """Test files that gave no result."""

    @property
    def results(self) -> Results:
        return {t: result for each in self.compared for t, result in each.after.results.items()}

    @property
    def broken(self) -> list[TestId]:
        return list(dict.fromkeys(t for each in self.compared for t in each.changes.broken))

    @property
    def breaks_existing_tests(self) -> bool:
        return any(test in each.before for each in self.compared for test in each.changes.failing)

    def names_tests_in(self, path: str) -> bool:
        """Whether the suites would say if a test of this file ran."""
        suffix = PurePosixPath(path).suffix
        return any(PurePosixPath(test.path).suffix == suffix for test in self.results if test.path)

    def counts(self) -> TestCounts:
        broken = set(self.broken)
        statuses = [result.status for test, result in self.results.items() if test not in broken]
        plain = sum(not each.after.results and not each.changes.broken for each in self.compared)
        lost = statuses.count(Status.UNLOADED) + statuses.count(Status.UNREACHED)
        return TestCounts(
            passed=statuses.count(Status.PASSED) + plain,
            already_failing=statuses.count(Status.FAILED),
            skipped=statuses.count(Status.SKIPPED),
            not_run=lost + len(self.unheard),
            broken=len(broken),
        )


async def find_regressions(
    trial: Trial, cache: BaselineCache, nearby: Nearby, is_narrowed: bool, recorder: Recorder | None
) -> Regressions:
    found = Regressions()
    for suite in trial.suites:
        if suite.build and (objection := await check_build(trial, suite, found.notes)):
            found.broken_build = objection
            return found
    failed: list[Comparison] = []
    for suite in trial.suites:
        if suite.name and not _has_run(suite, found.compared):
            comparison = await _compare(trial, cache, suite, recorder, list(nearby.names))
            (failed if comparison.gap else found.compared).append(comparison)
            found.notes += comparison.notes
            if not comparison.is_whole:
                break
    _weigh_failures(trial, failed, found)
    heard = {test.path for test in found.results}
    idle = [each.suite for each in failed if each.suite.suffixes]
    found.unheard = [
        path
        for path in trial.patched.case_files
        if path not in heard
        and (found.names_tests_in(path) or any(suite.covers(path) for suite in idle))
    ]
    if all(each.is_whole for each in found.compared):
        unloaded = [t for each in found.compared for t in each.after.having(Status.UNLOADED)]
        if not_run := [*(test for test in unloaded if test not in found.broken), *found.unheard]:
            found.notes.append(f"Did not run: {listed(not_run)}.")
        if not found.gaps and not found.broken:
            found.gaps += _lacking(trial, nearby, found, is_narrowed)
    return found


async def _compare(
    trial: Trial, cache: BaselineCache, suite: Suite, recorder: Recorder | None, near: list[str]
) -> Comparison:
    first = await Comparer(trial, cache, suite, recorder).compare(near)
    if first.gap or first.changes.broken or not first.after.outcome.status:
        return first
    if script := await on_disk(stopping_script, trial.patched, suite):
        first.has_steps_left = bool(first.after.results)
        first.gap = (
            f"`{suite}` fails without the patch too, and {script} may stop there, before its other "
            "tests. Fix that failure, or list the script's test commands in "
            "`.rootward/checks.toml`."
        )
    if first.gap or not suite.may_stop_early:
        return first
    # Every file was heard of, but the steps after the old failure may run them in other ways.
    whole = await Comparer(trial, cache, suite.going_on(), None).compare([])
    if not whole.changes.broken and len(whole.after.results) < len(first.after.results):
        whole.has_steps_left = True
        whole.gap = whole.gap or (
            f"`{suite}` fails without the patch too, and its later steps could not be run. Fix "
            "that failure, or give a command that runs every test with `--suite`."
        )
    return whole if whole.gap or whole.changes.broken else first


def _has_run(suite: Suite, compared: Sequence[Comparison]) -> bool:
    """Whether a command such as `make test` has started this runner already."""
    return bool(suite.suffixes) and any(
        not each.suite.suffixes
        and not each.after.outcome.status
        and any(suite.covers(test.path) for test in each.after.results)
        for each in compared
    )


def _weigh_failures(trial: Trial, failed: Sequence[Comparison], found: Regressions) -> None:
    """A suite that can't run is a gap, unless it is for other code or another suite stands in."""
    changed = [file.path for file in trial.having(Role.CODE) or trial.files]
    working = [each.suite for each in found.compared]
    for each in failed:
        covered = [path for path in changed if each.suite.covers(path)]
        if not (each.suite.suffixes or each.has_steps_left):
            own = [other for other in working if other.suffixes]
            is_code = {file.path for file in trial.having(Role.CODE)}
            covered = [p for p in covered if p in is_code and not any(s.covers(p) for s in own)]
        # Where the patch brings the first tests, there are none that it could break.
        is_first = each.suite.lists and not trial.base.case_files
        if each.after.outcome.stopped or ((covered or not working) and not is_first):
            found.gaps.append(each.gap)
        else:
            found.notes.append(f"`{each.suite}` gave no evidence, with or without the patch.")


def _unheard_nearby(
    trial: Trial, nearby: Nearby, found: Regressions, existing: Results
) -> list[str]:
    """Each changed language needs a near test of its own to pass."""
    kinds = {PurePosixPath(test.path).suffix for test in existing if test.path}
    # Nothing can be said of a runner that does not tell the files of its tests.
    untold = [
        each.suite
        for each in found.compared
        if not each.after.results or not all(test.path for test in each.after.results)
    ]
    told = [
        path
        for path in nearby.names
        if PurePosixPath(path).suffix in kinds
        or (path.endswith(sum(REPORTED, ())) and not any(s.covers(path) for s in untold))
    ]
    changed = [file.path for file in trial.having(Role.CODE)]
    groups = [
        [path for path in told if path.endswith(suffixes)]
        for suffixes in REPORTED
        if any(path.endswith(suffixes) for path in changed)
    ]
    groups.append([path for path in told if PurePosixPath(path).suffix in kinds])
    return list(dict.fromkeys(p for files in groups for p in nearby.unheard(existing, files)))


def _lacking(trial: Trial, nearby: Nearby, found: Regressions, is_narrowed: bool) -> list[str]:
    """What keeps a suite with no new failure from being evidence."""
    if not trial.base.case_files and not found.compared:
        found.notes.append("The project has no tests, so nothing shows that the rest still works.")
        return []
    if not found.compared:
        return [NO_RUNNER]
    existing: Results = {}
    for each in found.compared:
        loaded = {test.path for test in each.before if test.name}
        existing |= {
            test: result
            for test, result in each.after.results.items()
            if test in each.before or (test.path in trial.base.paths and test.path not in loaded)
        }
        if not each.after.results:
            found.notes.append(f"`{each.suite}` does not name its tests, so its status decided.")
    unheard = _unheard_nearby(trial, nearby, found, existing)
    if not unheard and existing and all(r.status != Status.PASSED for r in existing.values()):
        unheard = sorted({test.path or test.name for test in existing})
    if not any(each.suite.covers(path) for path in nearby.names for each in found.compared):
        unheard = unheard or list(nearby.names)
    if not unheard:
        return []
    causes = {r.message for test, r in existing.items() if test.path in unheard and r.message}
    ran = any(existing[t].status == Status.FAILED for t in existing if t.path in unheard)
    remedy = "widen your command" if is_narrowed else "give them what they need to run"
    because = f" ({'; '.join(sorted(causes)[:3])})" if causes else ""
    return [
        f"None of the existing tests near the change {'passes' if ran else 'ran'}: "
        f"{listed(unheard)}{because}. Nothing shows that the patch keeps them working; {remedy}."
    ]

"""Running one suite with a patch, and as much of it without the patch as needs comparing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.runtime.coverage.recorder import Recorder
from rootward_agent.verification.regressions.baseline import Baseline, BaselineCache
from rootward_agent.verification.regressions.difference import FAILING, Difference, difference
from rootward_agent.verification.runners.results import Result, Results, Status, TestId
from rootward_agent.verification.runners.suite import Suite
from rootward_agent.verification.trial import BASE, PATCHED, TestRun, Trial, Variant
from rootward_agent.verification.wording import listed, quoted, stopped

WHOLE_RUN = TestId("", "the test command")
"""Stands for the tests of a command that fails without naming one."""
CANNOT_START = re.compile(
    r"(?i)command not found|: not found$|No module named|Cannot find (module|package)"
    r"|No such file or directory|offline mode|GOPROXY=off|Missing script|No rule to make",
    re.MULTILINE,
)
_RAN_NOTHING = re.compile(r"Ran 0 tests|no tests ran|No test(s| files) found|[#ℹ] tests 0\b")
_RERUNS = 3
_RERUNS_OF_OLD = 6
_SLOW_RERUN = 10
_SLOW_SUITE = 60
_LARGE_SUITE = 100
_NEAREST = 10
_NO_EVIDENCE = (Status.UNREACHED, Status.LISTED, Status.UNLOADED)


@dataclass
class Comparison:
    suite: Suite
    after: TestRun
    before: Results = field(default_factory=dict)
    changes: Difference = field(default_factory=Difference)
    gap: str = ""
    """Why the evidence is not whole, with the remedy."""
    notes: list[str] = field(default_factory=list)
    is_whole: bool = True
    """False if the nearest tests failed, so that the others were not run."""
    has_steps_left: bool = False
    """It runs tests, but not in all of its ways, so no other suite can stand in for it."""


def has_started(suite: Suite, run: TestRun) -> bool:
    if not run.results:
        return not (run.outcome.status or suite.has_named_tests or _RAN_NOTHING.search(_tail(run)))
    return any(result.status not in _NO_EVIDENCE for result in run.results.values())


def cannot_start(suite: Suite, run: TestRun) -> str:
    return (
        f"The suite can't start: `{suite}` runs no test even without the patch. Install the "
        "project's dependencies, name its interpreter in `sandbox.python`, or give its command in "
        f"`.rootward/checks.toml`.{quoted(run)}"
    )


class Comparer:
    def __init__(
        self, trial: Trial, cache: BaselineCache, suite: Suite, recorder: Recorder | None
    ) -> None:
        self._recorder = recorder
        self._trial = trial
        self._cache = cache
        self._suite = suite
        self._changed = {file.path for file in trial.files}
        self._whole: TestRun | None = None
        """The suite on the old code, if it ran just now."""

    async def compare(self, nearest: Sequence[str]) -> Comparison:
        cached = await on_disk(self._cache.load, self._suite)
        if failed := await self._first_look(nearest, cached):
            return failed
        after = await self._run_recorded()
        found = Comparison(self._suite, after)
        if after.outcome.stopped:
            found.gap = f"With the patch, `{self._suite}` {stopped(after)}.{quoted(after)}"
            return found
        baseline = await self._baseline(after, cached)
        self._judge(found, baseline)
        if found.changes.failing and found.changes.failing != [WHOLE_RUN] and not found.gap:
            baseline = await self._rule_out_chance(found, baseline)
        if not found.gap:
            baseline.seconds = after.seconds
            await on_disk(self._cache.save, self._suite, baseline)
        return found

    async def _run_recorded(self) -> TestRun:
        """Recording must not decide a verdict, so a failure that names no test is tried without."""
        run = await self._trial.run_suite(PATCHED, self._suite, recorder=self._recorder)
        is_unexplained = run.outcome.status and not (run.outcome.stopped or run.having(*FAILING))
        if is_unexplained and run.recording and run.recording.languages - {"python"}:
            run = await self._trial.run_suite(PATCHED, self._suite)
        self._trial.record("suite with the patch", run)
        return run

    async def _first_look(
        self, nearest: Sequence[str], cached: Baseline | None
    ) -> Comparison | None:
        """Before a long suite, its nearest tests, so that a bad patch fails fast."""
        suite, trial = self._suite, self._trial
        seconds = cached.seconds if cached else 0
        is_long = seconds > _SLOW_SUITE if seconds else len(trial.base.case_files) > _LARGE_SUITE
        files = [p for p in nearest if suite.covers(p) and p not in self._changed][:_NEAREST]
        if not (is_long and files and suite.selects(files)):
            return None
        timeout = seconds / 10 or _SLOW_SUITE
        after = await trial.run_suite(PATCHED, suite, files, timeout=timeout)
        if after.outcome.stopped or not after.having(*FAILING):
            return None
        before = await trial.run_suite(BASE, suite, files)
        again = await trial.run_suite(PATCHED, suite, files)
        failing = set(after.having(*FAILING)) & set(again.having(*FAILING))
        if not (broken := sorted(filter(before.passes, failing))):
            return None
        trial.record("nearest tests without the patch", before)
        trial.record("nearest tests with the patch", again)
        return Comparison(suite, again, before.results, Difference(broken), is_whole=False)

    async def _baseline(self, after: TestRun, cached: Baseline | None) -> Baseline:
        """The cheapest account of the old code that explains `after`, or shows what broke."""
        if not has_started(self._suite, after):
            return await self._whole_baseline()
        is_current = cached and not self._predates(cached, after)
        if cached and is_current and await self._explains(cached, after, is_fresh=False):
            return cached
        if self._suite.lists:
            doubtful = [test for test, now in after.results.items() if now.status != Status.PASSED]
            run = await self._run(BASE, "what needs comparing, without the patch", tests=doubtful)
            partial = Baseline(list(run.results.items()), None)
            if run.results and await self._explains(partial, after, is_fresh=True):
                return partial
        return await self._whole_baseline()

    def _predates(self, cached: Baseline, after: TestRun) -> bool:
        """Whether more of the old tests may run now than did then, as after installing a package.

        One of those that the patch skips or removes would pass for a new test, or go unnoticed.
        """
        before = cached.results
        unheard = self._trial.base.paths - {test.path for test in before if test.name}
        return any(
            now.status == Status.SKIPPED or test.path in unheard
            for test, now in after.results.items()
            if test not in before
        )

    async def _explains(self, baseline: Baseline, after: TestRun, is_fresh: bool) -> bool:
        changes = difference(baseline.results, after.results, self._changed)
        unexplained = after.outcome.status and not after.having(*FAILING)
        if changes.unsure or (unexplained and not changes.broken):
            return False
        if after.outcome.status and baseline.status == 0 and not changes.broken:
            return False
        if is_fresh or not changes.broken:
            return True
        # The environment may have changed since these tests were seen to pass.
        files = sorted({test.path for test in changes.broken} & self._trial.base.paths)
        if not files or len(files) > _NEAREST or not self._suite.selects(files):
            return False
        check = await self._run(BASE, "what needs comparing, without the patch", files)
        fresh = difference(check.results, after.results, self._changed)
        return bool(check.results) and set(changes.broken) <= set(fresh.broken)

    async def _whole_baseline(self) -> Baseline:
        self._whole = self._whole or await self._run(BASE, "suite without the patch")
        return Baseline(list(self._whole.results.items()), self._whole.outcome.status)

    def _judge(self, found: Comparison, baseline: Baseline) -> None:
        after, whole, suite = found.after, self._whole, self._suite
        found.before = baseline.results
        found.changes = changes = difference(found.before, after.results, self._changed)
        if changes.unsure:
            found.notes.append(f"Failing or skipped for another cause: {listed(changes.unsure)}.")
        if whole and whole.outcome.stopped and after.outcome.status:
            found.gap = f"Without the patch, `{suite}` {stopped(whole)}."
        elif whole and not has_started(suite, whole) and not has_started(suite, after):
            found.changes, found.gap = Difference(), cannot_start(suite, whole)
            is_unnamed = after.outcome.status and not after.results and not suite.suffixes
            if is_unnamed and not CANNOT_START.search(_tail(after)):
                found.gap = (
                    f"`{suite}` fails with and without the patch, and does not name its tests. Fix "
                    f"it, or have it write JUnit XML into the repository.{quoted(after)}"
                )
        elif changes.broken or not after.outcome.status:
            return
        elif baseline.status == 0:
            changes.failing.append(WHOLE_RUN)
        elif suite.may_stop_early and (silent := self._silent(after)):
            found.gap = (
                f"`{suite}` fails without the patch too, and may stop there: nothing was heard of "
                f"{listed(silent)}. Fix that failure, or give a command that runs every test with "
                f"`--suite`.{quoted(after)}"
            )
        elif not after.having(*FAILING):
            found.notes.append(f"`{suite}` names no failing test, yet fails without the patch too.")

    def _silent(self, run: TestRun) -> list[str]:
        heard = {test.path for test in run.results}
        return [
            p for p in self._trial.patched.case_files if self._suite.covers(p) and p not in heard
        ]

    async def _rule_out_chance(self, found: Comparison, baseline: Baseline) -> Baseline:
        """Excuse tests that fail only by chance or by the suite's order, as they did before."""
        tests = found.changes.failing
        if not all(test.name and test in found.before for test in tests):
            return baseline
        # One steady failure settles it, so the file with the fewest tests is tried before the rest.
        sizes = Counter(test.path for test in found.before)
        smallest = min((test.path for test in tests), key=sizes.__getitem__)
        sample = [test for test in tests if test.path == smallest]
        is_quicker = smallest and sample != tests and self._suite.selects([smallest])
        for some in [sample, tests] if is_quicker else [tests]:
            runs = await self._rerun(PATCHED, some, _RERUNS)
            if any(not any(run.passes(test) for run in runs) for test in some):
                return baseline
        if unsteady := [test for test in tests if not all(run.passes(test) for run in runs)]:
            old = await self._rerun(BASE, unsteady, _RERUNS_OF_OLD)
            if any(all(run.passes(test) for run in old) for test in unsteady):
                return baseline
        if alone := [test for test in tests if test not in unsteady]:
            # They pass alone, so what ran before them matters.
            again = await self._run(PATCHED, "suite with the patch, again")
            if not all(map(again.passes, alone)):
                self._judge(found, baseline := await self._whole_baseline())
                if any(not again.passes(test) for test in found.changes.failing if test in alone):
                    return baseline
        if flaky := [test for test in found.changes.failing if test in tests]:
            found.changes.failing = [test for test in found.changes.failing if test not in flaky]
            found.notes.append(f"Failed by chance, and then passed: {listed(flaky)}.")
            found.after.results.update(dict.fromkeys(flaky, Result(Status.PASSED)))
        return baseline

    async def _rerun(self, variant: Variant, tests: list[TestId], times: int) -> list[TestRun]:
        paths = sorted({test.path for test in tests})
        files = paths if all(paths) and self._suite.selects(paths) else None
        runs = [await self._trial.run_suite(variant, self._suite, files)]
        while len(runs) < times and runs[0].seconds < _SLOW_RERUN:
            runs.append(await self._trial.run_suite(variant, self._suite, files))
        return runs

    async def _run(
        self,
        variant: Variant,
        title: str,
        files: Sequence[str] | None = None,
        tests: Sequence[TestId] | None = None,
    ) -> TestRun:
        run = await self._trial.run_suite(variant, self._suite, files, tests)
        self._trial.record(title, run)
        return run


def _tail(run: TestRun) -> str:
    return run.outcome.output[-4000:]

"""Running the existing tests before and after a patch."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from rootward_agent.sandbox import Outcome
from rootward_agent.verification.files import Role
from rootward_agent.verification.results import Results, read_results
from rootward_agent.verification.runners import MOST_FILES, Runners, namesakes
from rootward_agent.verification.trial import Mixture, Trial

WHOLE_RUN = "the test command"
"""Stands for the tests of a runner that fails without naming one."""


@dataclass
class Comparison:
    tests_run: int = 0
    broken: list[str] = field(default_factory=list)
    """Passed before and don't now, or came with the patch and fail."""
    weakened: list[str] = field(default_factory=list)
    """Passed before, and the patch removes or skips them."""
    output: str = ""
    notes: list[str] = field(default_factory=list)


def is_declared(test: str, outdated: Collection[str]) -> bool:
    """Whether a test, or its class or file, is named, in any runner's spelling or as an id."""

    def parts(name: str) -> str:
        bare = re.sub(r"\.(py|go|rs|java|[jt]sx?)\b", "", name)
        return "." + ".".join(re.findall(r"\w+", bare)) + "."

    ours = parts(test)
    return any(
        theirs not in ("..", ".test.", ".tests.") and (theirs in ours or theirs.endswith(ours))
        for theirs in map(parts, outdated)
    ) or any(
        name.endswith(f"::{test.rpartition('::')[2]}") and ".go::" in name for name in outdated
    )


async def compare(trial: Trial, affected: Sequence[str]) -> Comparison:
    """`affected` holds the files of the tests that the graph links to the patch, nearest first."""
    workspace, settings = trial.computer.workspace, trial.computer.settings.sandbox
    await workspace.restore(b"")
    files = await workspace.files()
    changed = [file.path for file in trial.having(Role.CODE, Role.DATA)]
    edited = [file.path for file in trial.having(Role.TEST) if file.before is not None]
    present = set(files)
    near = dict.fromkeys([*edited, *namesakes(changed, files), *affected])
    tests = [path for path in near if path in present]
    comparison = Comparison()
    if len(tests) > MOST_FILES:
        comparison.notes.append(
            f"Of {len(tests)} affected test files, the nearest {MOST_FILES} ran."
        )
        del tests[MOST_FILES:]
    runners = Runners(files, settings.test_command)
    commands = runners.commands(tests, changed)
    if not commands:
        comparison.notes.append("No existing tests were found for the changed code.")
    for command in commands:
        await _compare_one(trial, command, comparison)
    added = [file.path for file in trial.having(Role.TEST) if file.before is None]
    for command in runners.commands(added, ()) if added else ():
        if command not in commands:
            outcome, results = await _run(trial, Mixture(), command)
            trial.record("tests that the patch adds", command, outcome)
            known = {name for name, passed in results.items() if not passed}
            if known:
                known -= (await _run(trial, Mixture(set(Role)), command))[1].keys()
            _blame(comparison, sorted(known), outcome)
    return comparison


async def _compare_one(trial: Trial, command: str, comparison: Comparison) -> None:
    base, before = await _run(trial, Mixture(set(Role)), command)
    trial.record("existing tests without the patch", command, base)
    if base.stopped or (base.status and not any(before.values())):
        how = f"were killed ({base.stopped})" if base.stopped else "don't pass or don't run"
        comparison.notes.append(f"The existing tests {how} even without the patch: {command}")
        return
    comparison.tests_run += len(before)

    # The tests as they were judge the patch, whatever it does to them.
    old_tests = trial.under_old_tests
    outcome, after = await _run(trial, old_tests, command)
    trial.record("existing tests with the patch", command, outcome)
    if broken := _lost(base, before, outcome, after):
        again = _lost(base, before, *await _run(trial, old_tests, command))
        if flaky := [name for name in broken if name not in again]:
            comparison.notes.append(f"Failed once, then passed: {', '.join(flaky[:10])}.")
        _blame(comparison, [name for name in broken if name in again], outcome)
    if not trial.having(Role.TEST) and not old_tests.written:
        return

    outcome, final = await _run(trial, Mixture(), command)
    trial.record("tests as the patch leaves them", command, outcome)
    if not final and any(file.after is None for file in trial.having(Role.TEST)):
        # A runner that is given a deleted file runs none of the others.
        gone = [file.path for file in trial.having(Role.TEST) if file.after is None]
        final = {name: ok for name, ok in after.items() if not is_declared(name, gone)}
    failing = [name for name, passed in final.items() if not passed and before.get(name, True)]
    _blame(comparison, [name for name in failing if name not in broken], outcome)
    comparison.weakened += [name for name in before if name not in final and name not in broken]


async def _run(trial: Trial, mixture: Mixture, command: str) -> tuple[Outcome, Results]:
    outcome = await trial.run(mixture, command, trial.computer.settings.sandbox.test_timeout)
    return outcome, read_results(outcome.output)


def _lost(base: Outcome, before: Results, outcome: Outcome, after: Results) -> list[str]:
    lost = [name for name, passed in before.items() if passed and not after.get(name)]
    # Names that hold a random value or an address differ in every run.
    if len(after) >= len(before) and sum(after.values()) >= sum(before.values()):
        lost = [name for name in lost if name in after]
    return lost or ([WHOLE_RUN] if outcome.status and not base.status else [])


def _blame(comparison: Comparison, tests: list[str], outcome: Outcome) -> None:
    if tests:
        comparison.broken += [name for name in tests if name not in comparison.broken]
        comparison.output = comparison.output or outcome.output

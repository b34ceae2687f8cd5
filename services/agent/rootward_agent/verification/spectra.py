"""Running a command that fails because of a fault, for what its tests ran."""

import re
import time
from contextlib import suppress
from pathlib import PurePosixPath

from rootward.errors import RootwardError, invalid
from rootward.v1.coverage_pb2 import Spectrum
from rootward_agent.context.truncation import keep_ends
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.workspace.checkpoints import Checkpoint
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.runtime.coverage.recorder import Recorder
from rootward_agent.runtime.coverage.recording import Test
from rootward_agent.runtime.coverage.spectrum import add_passing, spectrum_of
from rootward_agent.verification.readiness import choose_suites
from rootward_agent.verification.runners.results import Status
from rootward_agent.verification.trial import TestRun, Trial
from rootward_agent.verification.wording import from_failures, listed

_LINES = Recorder("lines")
_MOST_TRIES = 10
_RETRY_SECONDS = 60
_LONGEST_OUTPUT = 30_000
_SHOWN = 600
_NOT_FOUND = 127
_NAMED_TESTS = 8
_ENOUGH_PASSING = 5
_FILES_FOR_CONTRAST = 5
_OF_PASSING = re.compile(r"(?m)^\s*(PASSED |SKIPPED |--- (PASS|SKIP)|=== [A-Z]+ |[✓✔√] |ok\s).*\n")


async def trial_of(env: Environment, state: Checkpoint, suite: str) -> Trial:
    trial = await Trial.of(env, state)
    # For the builds that tests depend on. A command can run without a suite.
    with suppress(RootwardError):
        trial.suites = await on_disk(choose_suites, trial, suite, ())
    return trial


async def failing_run(trial: Trial, command: str, timeout: float = 0) -> TestRun:
    """On the indexed code. A command that passes runs again, since it may fail only at times."""
    timeout = timeout or trial.env.settings.sandbox.timeout
    for suite in trial.suites:
        if suite.warm_up.partition(" ")[0] in re.findall(r"\w+", command):
            await trial.warm_up(suite)
    deadline, tries = time.monotonic() + _RETRY_SECONDS, 0
    while tries < _MOST_TRIES and time.monotonic() < deadline:
        tries += 1
        run = await trial.run(trial.unfixed, command, timeout, recorder=_LINES)
        check_started(run)
        if run.outcome.status or run.outcome.stopped:
            return run
    often = f", {tries} times in a row" if tries > 1 else ""
    message = (
        f"The test command passes already{often}, so it shows no fault; give one that fails "
        "because of the bug, or only a report."
    )
    raise invalid(message)


def check_started(run: TestRun) -> None:
    missing = f": {re.escape(run.command.split()[0])}: command not found"
    if run.outcome.status == _NOT_FOUND and re.search(missing, run.outcome.output):
        shown = keep_ends(run.outcome.output, _SHOWN)
        message = f"The test command can't start in the sandbox ({shown})"
        raise invalid(f"{message}; `rootward doctor` lists what it has.")


def failures_of(run: TestRun) -> dict[Test, bool]:
    """Whether each test that ran failed. One that began and never ended did."""
    began = run.recording.tests if run.recording else {}
    return {
        test: result.status != Status.PASSED
        for test, result in run.results.items()
        if result.status in (Status.PASSED, Status.FAILED)
        or (result.status == Status.UNREACHED and test in began)
    }


async def spectrum_of_run(run: TestRun) -> Spectrum:
    assert run.recording
    failed = await on_disk(failures_of, run)
    spectrum = await on_disk(spectrum_of, run.recording, failed)
    failing = [test for test in failed if failed[test]] or run.having(Status.UNLOADED)
    for path, name in failing[:_NAMED_TESTS]:
        spectrum.failing_tests.add(path=path, name=name)
    output = keep_ends(_OF_PASSING.sub("", from_failures(run)), _LONGEST_OUTPUT)
    spectrum.output = output.encode(errors="replace").decode() or run.command
    if run.outcome.stopped:
        spectrum.notes.append(f"The command was stopped ({run.outcome.stopped}).")
    return spectrum


async def spectrum_with_contrast(trial: Trial, run: TestRun) -> Spectrum:
    """Failing tests say little without passing ones, so the nearest run too if there are few."""
    spectrum = await spectrum_of_run(run)
    if not spectrum.files or spectrum.passing >= _ENOUGH_PASSING:
        return spectrum
    nearest = _nearest_files(trial, spectrum)
    for suite in reversed(trial.suites):
        files = [path for path in nearest if suite.covers(path)]
        if suite.name and files and suite.selects(files):
            timeout = trial.env.settings.sandbox.timeout
            more = await trial.run_suite(trial.unfixed, suite, files, None, timeout, _LINES)
            assert more.recording
            known, before = failures_of(run), spectrum.passing
            others = {t: failed for t, failed in failures_of(more).items() if t not in known}
            await on_disk(add_passing, spectrum, more.recording, others)
            if spectrum.passing > before:
                spectrum.notes.append(f"For comparison, the tests of {listed(files)} ran too.")
            break
    if not spectrum.passing:
        spectrum.notes.append(
            "No passing test was recorded; a command that runs some ranks better."
        )
    return spectrum


def _nearest_files(trial: Trial, spectrum: Spectrum) -> list[str]:
    """The failing tests' own files, or else those that are named after the code that ran."""
    cases = trial.patched.case_files
    own = [test.path for test in spectrum.failing_tests if test.path in trial.patched.paths]
    busiest = sorted(spectrum.files, key=lambda file: -len(file.lines))
    stems = [PurePosixPath(file.path).stem.strip("_").lower() for file in busiest]
    named = [case for stem in stems for case in cases if stem in PurePosixPath(case).stem.lower()]
    return list(dict.fromkeys(own or named or cases))[:_FILES_FOR_CONTRAST]

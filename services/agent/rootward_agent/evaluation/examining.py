"""Whether a past commit can test an agent: some test must fail without it and pass with it."""

import posixpath
import re
from collections.abc import Iterator

from rootward.v1.agent_pb2 import ExamineFixResponse
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.evaluation.commands import command_for
from rootward_agent.evaluation.scoring import WHOLE_COMMAND, passed_in, trial_of
from rootward_agent.verification.files import Role, text_of
from rootward_agent.verification.readiness import own_command
from rootward_agent.verification.runners.discovery import CHECKS_FILE
from rootward_agent.verification.runners.results import Status
from rootward_agent.verification.trial import PATCHED, TestRun, Trial, excerpt

_MOST_LEFT_OUT = 20
_LONGEST_RUN = 900
"""In seconds. The first run builds everything, so a command's usual limit is too short."""
_NEW_INTERFACE = "its tests need a name that it adds"
_UNKNOWN_NAME = re.compile(
    r"has no attribute|unexpected keyword|cannot import|No module named|is not defined"
    r"|is not a (function|constructor)|undefined method|uninitialized constant"
)


async def examine(env: Environment, diff: str) -> ExamineFixResponse:
    trial = await trial_of(env, diff)
    if not trial.having(Role.CODE):
        return ExamineFixResponse(problem="it changes no code")
    patch = await trial.diff_of(trial.under_old_tests)
    test_patch = await trial.diff_of(trial.unfixed)
    if not test_patch or not patch:
        return ExamineFixResponse(problem=f"it changes no {'test' if patch else 'code'}")
    files = await on_disk(_files_to_run, trial)
    for suite in trial.suites:
        if suite.warm_up and any(map(suite.covers, files)):
            await trial.warm_up(suite)
    after = await _run_with_fix(trial, files)
    if after is None:
        return ExamineFixResponse(problem="no runner is known for its tests")
    if after.outcome.status or not passed_in(after):
        output = excerpt(f"$ {after.command}\n{after.outcome.output}\n{after.outcome.stopped}")
        output = output.encode(errors="replace").decode().strip()
        return ExamineFixResponse(problem="its tests do not pass here even with it", output=output)

    command, patience = after.command, max(env.settings.sandbox.timeout, 3 * after.seconds)
    before = await trial.run(trial.unfixed, command, patience)
    if not before.outcome.status:
        return ExamineFixResponse(problem="its tests pass without it")
    if _needs_new_name(trial, before) or not (failing := _failed_in(before, after)):
        return ExamineFixResponse(problem=_NEW_INTERFACE)
    # Each side runs twice, or a test that fails by chance would pass for a bug.
    failing &= _failed_in(await trial.run(trial.unfixed, command, patience), after)
    again = await trial.run(PATCHED, command, patience)
    passing = passed_in(after) & passed_in(again)
    if again.outcome.status or not failing & passing:
        return ExamineFixResponse(problem="its tests are flaky")
    return ExamineFixResponse(
        patch=patch,
        test_patch=test_patch,
        test_command=command,
        fail_to_pass=sorted(failing & passing),
        pass_to_pass=sorted(passing - failing),
    )


def _files_to_run(trial: Trial) -> list[str]:
    """The test files that a commit changes, or else those that use the data that it changes."""
    tree = trial.patched
    shared = [file.path for file in trial.having(Role.TEST) if file.after is not None]
    inline = [f.path for f in trial.having(Role.CODE) if f.crossed(f.before, f.after)]
    changed = [path for path in shared if path in tree.case_files]
    data = [path for path in shared if path not in changed]
    names = {posixpath.basename(path) for path in data}
    users = [
        path
        for path in (tree.case_files if names else ())
        if posixpath.basename(path) in {name.removesuffix(".snap") for name in names}
        or any(name in tree.text(path) for name in names)
    ]
    if found := list(dict.fromkeys(changed + inline + users)):
        return found
    folder = posixpath.commonpath(data) if data else ""
    while folder and not any(path.startswith(f"{folder}/") for path in tree.case_files):
        folder = posixpath.dirname(folder)
    inside = [path for path in tree.case_files if not folder or path.startswith(f"{folder}/")]
    return [path for path in inside if posixpath.dirname(path) == folder] or inside


def _commands(trial: Trial, files: list[str]) -> Iterator[str]:
    """The narrowest first. A whole suite runs only if the user named it, or nothing less can."""
    typed = "" if own_command(trial, "") else command_for(trial.patched, files)
    if typed:
        yield typed
    if not typed or CHECKS_FILE in trial.patched.paths:
        yield from (str(s) for s in trial.suites if s.name and any(map(s.covers, files)))


async def _run_with_fix(trial: Trial, files: list[str]) -> TestRun | None:
    """Tests that fail with the fix too are left out, since no patch could make the command pass."""
    limit, run = min(_LONGEST_RUN, trial.time_limit), None
    for command in await on_disk(lambda: list(_commands(trial, files))):
        run = await trial.run(PATCHED, command, limit)
        if 0 < len(broken := run.having(Status.FAILED)) <= _MOST_LEFT_OUT:
            fewer = await on_disk(command_for, trial.patched, files, broken)
            if fewer not in ("", command):
                run = await trial.run(PATCHED, fewer, limit)
        if not run.outcome.status and passed_in(run):
            break
    return run


def _failed_in(before: TestRun, after: TestRun) -> set[str]:
    if not after.results:
        return {WHOLE_COMMAND} if before.outcome.status else set()
    # A test that hangs gives no result, and nor do those after it.
    hung = passed_in(after) - passed_in(before) if before.outcome.stopped else set()
    return hung | {str(test) for test in before.having(Status.FAILED)}


def _needs_new_name(trial: Trial, before: TestRun) -> bool:
    """That is a feature. From a report, an agent could only guess what its authors called it."""
    if before.having(Status.UNLOADED):
        return True

    def names(*texts: str) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w*", " ".join(texts)))

    code = trial.having(Role.CODE)
    added = names(*(text_of(f.after) for f in code)) - names(*(text_of(f.before) for f in code))
    added &= names(*(text_of(file.after) for file in trial.having(Role.TEST)))
    for test in before.having(Status.FAILED):
        message = before.results[test].message
        if cause := _UNKNOWN_NAME.search(message):
            # The name is the last word before "is not", and the first after the other phrases.
            words = re.findall(r"\w+", message[: cause.start()])[-1:]
            if not cause[0].startswith("is not"):
                words = re.findall(r"['`\"]?([\w.]+)['\"]", message[cause.end() :])[:1]
            if added & names(*words):
                return True
    return False

"""A clean copy of the base, on which commands run with or without parts of a patch."""

import asyncio
import shlex
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from rootward import disk
from rootward.v1.verification_pb2 import Check
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.sandbox import Outcome
from rootward_agent.environment.sandbox.contract import HOME
from rootward_agent.environment.sandbox.process import Ends, readable
from rootward_agent.environment.workspace import Workspace
from rootward_agent.environment.workspace.checkpoints import Checkpoint
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.runtime.coverage.recorder import Recorder, collect
from rootward_agent.runtime.coverage.recording import Recording
from rootward_agent.runtime.history.old_tree import OldTree
from rootward_agent.verification.files import ChangedFile, Role, Tree
from rootward_agent.verification.runners import reporting
from rootward_agent.verification.runners.reporting import Selection
from rootward_agent.verification.runners.results import Reader, Results, Status, TestId
from rootward_agent.verification.runners.suite import Suite

_OUTPUT_LIMIT = 64 << 20
_EXCERPT = 2400
_MOST_CHECKS = 60


class Variant(NamedTuple):
    """The patched tree, but for these differences."""

    reverted: frozenset[Role] = frozenset()
    written: tuple[tuple[str, bytes], ...] = ()
    old_tree: OldTree | None = None
    """An older commit's files, in place of the base's."""


PATCHED = Variant()
BASE = Variant(frozenset(Role))


class TestRun(NamedTuple):
    command: str
    outcome: Outcome
    results: Results
    seconds: float
    recording: Recording | None = None

    def having(self, *statuses: Status) -> list[TestId]:
        return [test for test, result in self.results.items() if result.status in statuses]

    def passes(self, test: TestId) -> bool:
        return test in self.results and self.results[test].status == Status.PASSED


def excerpt(output: str, limit: int = _EXCERPT) -> str:
    ends = Ends(limit)
    ends.add(output.encode(errors="replace"))
    return ends.text()


@dataclass
class Trial:
    """Only the patch and the scratch files come over, so what passes here rests on nothing else."""

    env: Environment
    state: Checkpoint
    base: Tree
    patched: Tree
    files: list[ChangedFile]
    suites: list[Suite] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    _variant: Variant | None = None
    _diff: str = ""
    _builds: dict[Suite, TestRun] = field(default_factory=dict)

    @classmethod
    async def of(cls, env: Environment, state: Checkpoint) -> "Trial":
        own = await env.trial()
        await own.renew()
        clean = own.workspace
        await clean.restore(b"")
        paths = await clean.files()
        await clean.restore(Checkpoint(state.patch).encode())
        changes = await clean.changes()
        before = {path: await clean.original(path) for path in changes.changed + changes.added}

        def describe() -> Trial:
            after = {path: _read(clean, path) for path in before}
            # Other files are the same in every variant.
            base = Tree(paths, lambda p: before[p] if p in before else _read(clean, p))
            kept = [path for path in {*paths, *after} if after.get(path, b"") is not None]
            patched = Tree(kept, lambda p: after[p] if p in after else _read(clean, p))
            files = [ChangedFile.of(path, before[path], after[path], base) for path in before]
            # Listing them reads every test file, which must not happen on the event loop.
            _ = base.case_files, patched.case_files
            return cls(own, state, base, patched, files)

        return await on_disk(describe)

    def having(self, *roles: Role) -> list[ChangedFile]:
        return [file for file in self.files if file.role in roles]

    @property
    def time_limit(self) -> float:
        return self.env.settings.sandbox.test_timeout

    @property
    def unfixed(self) -> Variant:
        """The old code under the new tests, so that no change to a test can pass for a fix."""
        inline = ((f.path, f.crossed(f.before, f.after)) for f in self.having(Role.CODE))
        written = tuple((path, data) for path, data in inline if data)
        return Variant(frozenset({Role.CODE, Role.OTHER}), written)

    @property
    def under_old_tests(self) -> Variant:
        inline = ((f.path, f.crossed(f.after, f.before)) for f in self.having(Role.CODE))
        return Variant(frozenset({Role.TEST}), tuple((path, data) for path, data in inline if data))

    async def run_suite(
        self,
        variant: Variant,
        suite: Suite,
        files: Sequence[str] | None = None,
        tests: Collection[TestId] | None = None,
        timeout: float | None = None,
        recorder: Recorder | None = None,
    ) -> TestRun:
        selection = Selection(files, tests, is_suite=True)
        command, is_own = suite.command(files), not suite.is_given
        run = await self.run(variant, command, timeout, selection, recorder, is_own=is_own)
        if files is None:
            some = "" if tests is None else f"  # {len(tests):,} of its tests; the rest are listed"
            return run._replace(command=f"{suite}{some}")
        wanted = {"", *files} if suite.narrow is None else None
        kept = {t: result for t, result in run.results.items() if not wanted or t.path in wanted}
        return run._replace(command=f"{suite}  # only {shlex.join(files)}", results=kept)

    async def run(
        self,
        variant: Variant,
        command: str,
        timeout: float | None = None,
        selection: Selection | None = None,
        recorder: Recorder | None = None,
        *,
        is_own: bool = False,
    ) -> TestRun:
        """Run a command after the builds that tests depend on, and read its tests' results.

        `is_own` says that the base itself names the command.
        """
        await self._switch_to(variant)
        for suite in self.suites:
            if suite.build and suite.feeds_tests:
                await self._build(suite)
        workspace = self.env.workspace
        await on_disk(_clear_temp, workspace)
        await on_disk(reporting.install, workspace.scratch, selection or Selection())
        tree, prepared = self.base if Role.TEST in variant.reverted else self.patched, command
        if recorder:
            await on_disk(recorder.install, workspace.scratch, reporting.FOLDER)
            prepared = recorder.prepare(command, reporting.FOLDER, tree.paths)
        script = reporting.with_reporters(f"eval {shlex.quote(prepared)}")
        run = await self._execute(script, is_own, timeout)
        reader = Reader([workspace.origin, str(workspace.tree)], sorted(tree.paths), tree.text)
        reports = reporting.collect(workspace.scratch)
        results = await on_disk(reader.results, reports, run.outcome.output)
        logs = collect(workspace.scratch, reporting.FOLDER)
        recording = await on_disk(Recording, logs, tree.paths) if recorder else None
        return run._replace(command=command, results=results, recording=recording)

    async def build(self, variant: Variant, suite: Suite) -> TestRun:
        await self._switch_to(variant)
        return await self._build(suite)

    async def warm_up(self, suite: Suite) -> None:
        """Compile the dependencies on the base, since what a patched run caches is not kept."""
        await self._switch_to(BASE)
        await self._execute(suite.inside(suite.warm_up), not suite.is_given)

    async def diff_of(self, variant: Variant) -> str:
        await self._switch_to(variant)
        return self._diff

    def record(self, title: str, run: TestRun) -> None:
        outcome = run.outcome
        killed = f"\n[killed: {outcome.stopped}]" if outcome.stopped else ""
        check = Check(title=title, command=run.command, exit_status=outcome.status)
        check.output, check.seconds = excerpt(outcome.output) + killed, round(run.seconds, 2)
        self.checks += [check][: _MOST_CHECKS - len(self.checks)]

    async def _build(self, suite: Suite) -> TestRun:
        if suite not in self._builds:
            self._builds[suite] = await self._execute(suite.inside(suite.build), not suite.is_given)
            # A build may rewrite files that are committed.
            self._diff = await self._present_diff()
        return self._builds[suite]

    async def _execute(self, script: str, is_own: bool, timeout: float | None = None) -> TestRun:
        began, is_trusted = time.monotonic(), is_own and self._variant == BASE
        timeout = timeout or self.time_limit
        # Or the project would get the blame, and a failure of the old code would excuse a patch.
        async with self.env.requiring_room():
            outcome = await self.env.run(script, timeout, _OUTPUT_LIMIT, is_trusted=is_trusted)
        seconds = time.monotonic() - began
        output = await asyncio.to_thread(readable, outcome.output)
        return TestRun(script, outcome._replace(output=output), {}, seconds)

    async def _switch_to(self, variant: Variant) -> None:
        """What was built is kept for as long as the sources stay the same."""
        if variant == BASE != self._variant:
            # What a patch left behind could fail the old code too, and so excuse the patch.
            await self.env.renew()
        workspace = self.env.workspace
        if (
            variant == self._variant
            and not variant.old_tree
            and await workspace.diff() == self._diff
        ):
            return
        await workspace.clean()
        await workspace.restore(self.state.encode())
        reverted = self.having(*variant.reverted)
        await workspace.revert(
            [file.path for file in reverted if file.before is not None],
            [file.path for file in reverted if file.before is None],
        )
        for path, data in variant.written:
            if place := workspace.locate(path):
                await on_disk(workspace.write, place, data)
        if variant.old_tree:
            await on_disk(variant.old_tree.write, workspace)
        self._variant, self._builds = variant, {}
        self._diff = await self._present_diff()

    async def _present_diff(self) -> str:
        """An old commit may differ by more than a patch can hold."""
        return "" if self._variant and self._variant.old_tree else await self.env.workspace.diff()


def _read(workspace: Workspace, path: str) -> bytes | None:
    place = workspace.tree / path
    is_plain = disk.is_entry(workspace.tree, path) and not place.is_symlink()
    return place.read_bytes() if is_plain else None


def _clear_temp(workspace: Workspace) -> None:
    """Compilers' caches stay, which are in the home folder. Whatever else a run left goes."""
    for leftover in workspace.temp.iterdir():
        if leftover.name not in (PurePosixPath(HOME).name, "bin"):
            disk.remove(leftover)

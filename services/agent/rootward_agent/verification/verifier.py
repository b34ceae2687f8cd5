"""From a workspace and what is claimed of its patch to a verdict."""

from copy import deepcopy

from rootward.errors import RootwardError
from rootward.text import counted
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_api import GraphService
from rootward.v1.graph_pb2 import GetImpactResponse
from rootward.v1.verification_pb2 import Verification
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.workspace.checkpoints import Checkpoint
from rootward_agent.environment.workspace.threads import on_disk
from rootward_agent.verification.claim import Claim
from rootward_agent.verification.edits.changed_tests import TestEdits, read_edits
from rootward_agent.verification.edits.dependencies import changing_dependencies
from rootward_agent.verification.edits.dodges import find_dodges, untouched
from rootward_agent.verification.edits.syntax_diff import definition_text
from rootward_agent.verification.expectations import changed_expectations
from rootward_agent.verification.files import Role
from rootward_agent.verification.names import failing_in, files_defining, matching, mentions
from rootward_agent.verification.proof.prover import NO_TEST, Proof, Prover
from rootward_agent.verification.readiness import choose_suites, own_command
from rootward_agent.verification.regressions.baseline import BaselineCache
from rootward_agent.verification.regressions.nearby import Nearby, impact_of, is_near
from rootward_agent.verification.regressions.whole_suite import Regressions, find_regressions
from rootward_agent.verification.runners.results import Status
from rootward_agent.verification.trial import Trial
from rootward_agent.verification.untested import recorder_for, report_untested
from rootward_agent.verification.wording import listed, quoted

_KEPT = 200
_MOST_CHANGED_TESTS = 100


async def verify(env: Environment, graph: GraphService, scope: Scope, claim: Claim) -> Verification:
    """Check the workspace's patch on a clean copy. The workspace itself is left as it is."""
    return (await judge(env, graph, scope, claim)).verdict


def accept(verification: Verification) -> Verification:
    """The verdict once a person has accepted its changed tests."""
    accepted = deepcopy(verification)
    if accepted.awaits_acceptance:
        accepted.verified, accepted.reason, accepted.awaits_acceptance = True, "", False
    return accepted


async def judge(env: Environment, graph: GraphService, scope: Scope, claim: Claim) -> "Judgement":
    state = Checkpoint.decode(await env.workspace.checkpoint())
    if not state.patch:
        empty = "The patch is empty: no file of the repository has changed."
        return Judgement(Verification(reason=empty), [empty])
    commands = f"{claim.test} {claim.reproduction.command if claim.reproduction else ''}"
    # Any other experiment could be a part of the fix that the patch lacks.
    state = state.keeping_scratch_files(lambda path: mentions(commands, path.rpartition("/")[2]))
    trial = await Trial.of(env, state)
    cache = await BaselineCache.of(env, scope)
    verifier = _Verifier(trial, claim, cache, await impact_of(graph, scope, state.patch))
    if scratch_files := (await env.workspace.changes()).scratch_files:
        verifier.found.verdict.notes.append(
            f"Left out of the patch as experiments: {listed(scratch_files)}."
        )
    await verifier.run()
    return verifier.found.concluded(trial)


class Judgement:
    """A verdict, with its objections sorted by who can meet them."""

    def __init__(self, verdict: Verification, faults: list[str] | None = None) -> None:
        self.verdict = verdict
        self.faults = faults or []
        """What is wrong with the patch."""
        self.unproven = ""
        """Why nothing shows the fault."""
        self.gaps: list[str] = []
        """Evidence that is missing through no fault of the patch."""

    def concluded(self, trial: Trial) -> "Judgement":
        verdict = self.verdict
        dodges = [f"The patch seems to dodge the fault: {'; '.join(verdict.dodges)}."]
        reasons = [*dodges * bool(verdict.dodges), *self.faults, *self.gaps]
        reasons += [self.unproven] if self.unproven else []
        if changed := verdict.changed_tests:
            verdict.awaits_acceptance = not reasons
            names = dict.fromkeys("::".join(filter(None, [t.path, t.name])) for t in changed)
            reasons.append(
                f"The patch changes {counted(len(names), 'existing test')}, which only a person "
                f"can accept: {listed(names)}."
            )
        verdict.reason = "\n".join(reasons)
        verdict.verified = not reasons
        verdict.inconclusive = bool(self.gaps) and not self.faults
        verdict.checks.extend(trial.checks)
        return self


class _Verifier:
    def __init__(
        self, trial: Trial, claim: Claim, cache: BaselineCache, impact: GetImpactResponse
    ) -> None:
        self._cache = cache
        self._trial = trial
        self._claim = claim
        self._impact = impact
        self.found = Judgement(Verification())

    async def run(self) -> None:
        trial, claim, found, verdict = self._trial, self._claim, self.found, self.found.verdict
        reached = [each.symbol for each in self._impact.tests if is_near(each)]
        nearby = await on_disk(Nearby.find, trial, reached)
        try:
            trial.suites = await on_disk(choose_suites, trial, claim.suite, list(nearby.names))
        except RootwardError as error:
            found.gaps.append(error.message)
            return
        for suite in trial.suites:
            if suite.warm_up and not await on_disk(self._cache.load, suite):
                await trial.warm_up(suite)
        verdict.narrowed_to = own_command(trial, claim.suite)
        edits = await on_disk(read_edits, trial.files, bool(trial.base.case_files))
        prover = Prover(trial, claim, edits)
        proof = None
        if claim.test or claim.reproduction:
            # A reproduction that was given and shows nothing is the quickest thing to fix.
            proof = await self._prove(prover)
            if proof.objection:
                found.unproven = "" if found.faults else proof.objection
                return

        recorder, is_narrowed = await on_disk(recorder_for, trial), bool(verdict.narrowed_to)
        regressions = await find_regressions(trial, self._cache, nearby, is_narrowed, recorder)
        if regressions.broken_build:
            found.faults.append(regressions.broken_build)
            return
        if proof is None and regressions.breaks_existing_tests:
            proof = Proof("Not tried.")
            verdict.notes.append("The patch's own tests were not tried on the old code.")
        elif proof is None:
            # After the suite, they find the patched code built.
            proof = await prover.by_tests()
            found.unproven = proof.objection
        if not proof.objection and not self._is_in_suite(proof, regressions):
            proof = await self._settle_script(proof, prover, regressions)
        if not proof.objection:
            verdict.proof, verdict.intermittent = str(proof), proof.tally.is_intermittent
        changed = await changed_expectations(trial, claim, edits, proof, regressions)
        verdict.changed_tests.extend(changed[:_MOST_CHANGED_TESTS])
        if len(changed) > _MOST_CHANGED_TESTS:
            verdict.notes.append(f"Only some of the {len(changed):,} changed tests are listed.")
        self._weigh(regressions)
        self._weigh_dependencies()
        if recorder and regressions.compared and not regressions.broken:
            runs = [each.after.recording for each in regressions.compared if each.after.recording]
            await on_disk(report_untested, verdict, recorder, runs)
        found.faults += await on_disk(self._quoted_failures, regressions)
        verdict.dodges.extend(await on_disk(self._dodges, proof, edits))

    async def _prove(self, prover: Prover) -> Proof:
        """By the user's command, or else the agent's, or else the patch's own tests."""
        claim, reproduction = self._claim, self._claim.reproduction
        proof = None
        if claim.test:
            is_same = reproduction and reproduction.command == claim.test
            expected = reproduction.expected_failure if reproduction and is_same else ""
            proof = await prover.by_command(claim.test, expected)
            if proof.still_fails:
                self.found.faults.append(proof.objection)
            if self.found.faults or not proof.objection:
                return proof
        if reproduction and reproduction.command != claim.test:
            other = await prover.by_command(reproduction.command, reproduction.expected_failure)
        else:
            other = await prover.by_tests()
        if proof and not other.objection:
            self.found.verdict.notes.append(f"`{claim.test}` passes, but is no proof of the fix.")
        return proof if proof and other.objection == NO_TEST else other

    def _is_in_suite(self, proof: Proof, regressions: Regressions) -> bool:
        """Whether the proof is one of the project's tests, so that it goes on guarding the fix."""
        if proof.command in (str(suite) for suite in self._trial.suites if suite.name):
            return True
        passing = {t for t, result in regressions.results.items() if result.status == Status.PASSED}
        files = [path for path in proof.files if path in self._trial.patched.paths]
        if not passing.isdisjoint(proof.tests):
            return True
        heard = {test.path for test in passing}
        is_narrowed = bool(self.found.verdict.narrowed_to)
        unnamed = [
            path
            for path in files
            if not regressions.names_tests_in(path)
            and any(each.suite.covers(path) for each in regressions.compared)
        ]
        return bool(unnamed) or any(path in heard or is_narrowed for path in files)

    async def _settle_script(self, proof: Proof, prover: Prover, regressions: Regressions) -> Proof:
        """A script is enough only where the project's tests can't hold the fault."""
        trial, verdict = self._trial, self.found.verdict
        if proof.command and not regressions.broken:
            by_tests = await prover.by_tests()
            if not by_tests.objection and self._is_in_suite(by_tests, regressions):
                return by_tests
        code = [file.path for file in trial.having(Role.CODE)]
        testable = trial.base.case_files and any(
            suite.covers(path) for suite in trial.suites if suite.name for path in code
        )
        if not proof.command or (testable and not self._claim.script_reason):
            self.found.unproven = (
                "The proof is not one of the project's tests. Add a test that fails without the "
                "patch where the suite runs it, or give the reason why no test can hold the fault."
            )
        elif testable:
            verdict.notes.append(f"Said to be beyond any test: {self._claim.script_reason}")
        verdict.script = proof.script
        return proof

    def _weigh(self, regressions: Regressions) -> None:
        found, verdict = self.found, self.found.verdict
        verdict.notes.extend(regressions.notes)
        found.gaps += regressions.gaps
        edited = {test.path for test in verdict.changed_tests}
        for each in regressions.compared:
            changes = each.changes
            lost = [*changes.skipped, *changes.vanished]
            outdated = [test for test in lost if test.path in edited or (edited and not test.path)]
            verdict.outdated.extend(map(str, outdated[:_KEPT]))
            changes.skipped = [test for test in changes.skipped if test not in outdated]
            changes.vanished = [test for test in changes.vanished if test not in outdated]
            if changes.failing:
                found.faults.append(
                    f"The patch breaks tests: {listed(changes.failing)}.{quoted(each.after)}"
                )
            for how, tests in ("are skipped", changes.skipped), ("no longer run", changes.vanished):
                if tests:
                    found.faults.append(f"With the patch, tests {how}: {listed(tests)}.")
        verdict.new_failures.extend(map(str, regressions.broken[:_KEPT]))
        verdict.counts.CopyFrom(counts := regressions.counts())
        verdict.tests_run = counts.passed + counts.already_failing + counts.broken

    def _weigh_dependencies(self) -> None:
        if not (paths := changing_dependencies(self._trial.files)):
            return
        said = f"The patch changes dependencies in {listed(paths)}, and the tests ran with those"
        if self._claim.is_applied:
            self.found.verdict.notes.append(f"{said} that are installed now.")
        else:
            self.found.gaps.append(
                f"{said} from before it. Apply it, install them, and run `rootward verify --local`."
            )

    def _quoted_failures(self, regressions: Regressions) -> list[str]:
        """The tests whose failure the report quotes must pass, if the project has them."""
        results, objections = regressions.results, []
        is_whole = all(each.is_whole for each in regressions.compared) and not regressions.gaps
        for name in failing_in(self._claim.report) if results and is_whole else ():
            tests = matching(name, results)
            ran = [test for test in tests if results[test].status != Status.SKIPPED] or tests
            if failing := [test for test in ran if results[test].status != Status.PASSED]:
                cause = results[failing[0]].message or results[failing[0]].status
                objections.append(f"The report names `{failing[0]}`, which does not pass: {cause}")
            elif not tests and files_defining(name, self._trial.base):
                objections.append(f"The report names `{name}`, which the suite did not run.")
            elif not tests:
                self.found.verdict.notes.append(f"The report's `{name}` is not in the project.")
        return objections

    def _dodges(self, proof: Proof, edits: TestEdits) -> list[str]:
        tree = self._trial.patched
        tests = [definition_text(t.path, tree.text(t.path), t.name) for t in proof.tests[:20]]
        files = [tree.text(path) for path in proof.files if not proof.tests]
        text = "\n".join([proof.script, *edits.added_text, *tests, *files])
        return [
            *find_dodges(self._trial.having(Role.CODE), text),
            *untouched(self._claim.root_cause, self._impact.changed),
        ]

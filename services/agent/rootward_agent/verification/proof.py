"""Whether a reproduction proves a patch."""

import os
from dataclasses import dataclass
from pathlib import PurePosixPath

from rootward.v1.verification_pb2 import Reproduction
from rootward_agent.sandbox import Outcome
from rootward_agent.verification import decoys
from rootward_agent.verification.failure import HANG, mismatch, missing_addition, quoted
from rootward_agent.verification.files import Role, is_test
from rootward_agent.verification.trial import Mixture, Trial

_RUN_THE_CODE = "Make it call the code and check the behaviour, not the source text or the diff."


@dataclass
class Proof:
    """Each method gives an objection, or nothing."""

    trial: Trial
    reproduction: Reproduction

    async def objection(self, report: str) -> str:
        trial, command = self.trial, self.reproduction.command
        if not trial.having(Role.CODE, Role.DATA):
            return "The patch changes only tests, documents or build settings, which is no fix."
        # The run with the patch comes between the two without, so counting runs can't fake it.
        if objection := await self.failure("reproduction without the patch", report):
            return objection
        outcome = await self._run(Mixture())
        trial.record("reproduction with the patch", command, outcome)
        if outcome.status:
            how = f"is killed ({outcome.stopped})" if outcome.stopped else "still fails"
            return f"With the patch, the reproduction {how}.{quoted(outcome)}"
        if objection := await self.failure("reproduction without the patch, again", report):
            return f"The reproduction is not reliable. {objection}"
        return await self._inspection()

    async def failure(self, title: str, report: str | None = None) -> str:
        trial, reproduction = self.trial, self.reproduction
        if not reproduction.command.strip() or not reproduction.expected_failure.strip():
            return "A reproduction needs a command, and the text that its failure prints."
        outcome = await self._run(trial.unfixed)
        trial.record(title, reproduction.command, outcome)
        if objection := mismatch(reproduction, outcome):
            if outcome.status == 0 and trial.having(Role.TEST):
                return f"Changes to tests are kept on both sides and prove nothing. {objection}"
            return objection
        code, origin = trial.having(Role.CODE), trial.computer.workspace.origin
        if report is not None and (
            name := missing_addition(code, report, self._script(), outcome.output, origin)
        ):
            return (
                f"Without the patch, the reproduction fails for lack of `{name}`, which the patch "
                "adds and the report does not mention. Show the fault through code that exists."
            )
        return ""

    async def _inspection(self) -> str:
        spoilt = decoys.unrunnable(self.trial)
        deletes_code = any(file.after is None for file in self.trial.having(Role.CODE))
        if not spoilt.written or (await self._run(spoilt)).status == 0:
            if not self.trial.having(Role.DATA) and not deletes_code:
                return f"The reproduction passes without running the patched code. {_RUN_THE_CODE}"
            if decoys.reads_data(self.trial, self._script()):
                return f"The reproduction only reads the changed files. {_RUN_THE_CODE}"
        for decoy in decoys.comment_decoys(self.trial) if self.trial.having(Role.CODE) else ():
            if ((await self._run(decoy.mixture)).status == 0) != decoy.should_pass:
                return f"The reproduction {decoy.finding}. {_RUN_THE_CODE}"
        return ""

    async def _run(self, mixture: Mixture) -> Outcome:
        def is_needed(path: str) -> bool:
            # Any other aside could be a part of the fix that the patch lacks.
            return is_test(path) or self._names(path)

        # The first run may have to compile the whole project. Only a hang is not waited for.
        settings = self.trial.computer.settings.sandbox
        hangs = self.reproduction.expected_failure.strip().lower() == HANG
        timeout = settings.timeout if hangs else max(settings.timeout, settings.test_timeout)
        return await self.trial.run(mixture, self.reproduction.command, timeout, is_needed)

    def _names(self, path: str) -> bool:
        return PurePosixPath(path).stem in self.reproduction.command

    def _script(self) -> str:
        """The command, and the model's files that it names."""
        files = {os.fsdecode(file.path): file.data for file in self.trial.state.files}
        files |= {f.path: f.after or b"" for f in self.trial.having(Role.TEST) if f.before is None}
        named = [data.decode(errors="replace") for path, data in files.items() if self._names(path)]
        return "\n".join([self.reproduction.command, *named])

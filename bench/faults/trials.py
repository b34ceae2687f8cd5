"""One trial: ask for some work, let a fault strike, and see what became of the work."""

import asyncio
import random
import time
from contextlib import suppress
from typing import NamedTuple

from bench.faults import checks
from bench.faults.checks import Violation
from bench.faults.faults import Damage
from bench.faults.moments import Timeline
from bench.faults.profiles import PATIENCE, TENANT, Commands
from rootward.bus import key
from rootward.errors import RootwardError
from rootward.v1 import agent_pb2, run_pb2
from rootward.v1.common_pb2 import Scope
from rootward.v1.gateway_pb2 import REPOSITORY_STATE_READY, GetRepositoryRequest
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.vector_pb2 import SearchRequest
from tests.waiting import eventually

UNAIDED, REPEATED = "finished unaided", "finished when asked again"
"""The second means that the user was told of a failure, or had killed their own command."""
SECOND_TRY_SECONDS = 20


class Trial(NamedTuple):
    work: str
    fault: str = ""
    target: str = ""
    at: str = ""
    """A part of a step's name. Without it, the moment is drawn."""


class Index:
    """Index a new version of a repository, while queries keep coming."""

    def __init__(self, profile, anew):
        self.profile, self.chain, self.anew = profile, profile.outside.chain, anew
        self.chain.advance()

    @property
    def scope(self):
        return Scope(tenant=TENANT.tenant, repository=self.profile.chain)

    async def ask(self):
        await self.profile.index(self.anew)

    async def again(self):
        await self.profile.index(False)

    async def observe(self):
        marking = asyncio.create_task(self._mark_the_lock())
        try:
            await self._query()
        finally:
            marking.cancel()

    async def _mark_the_lock(self):
        """Parsing, linking and writing ask nothing of the outside, so the lock marks them."""
        profile, held = self.profile, False
        while True:
            await asyncio.sleep(0.08)
            with suppress(RootwardError):
                name = key(TENANT.tenant, "indexing", profile.chain)
                if await profile.bus.locks.is_held(name) != held:
                    held = not held
                    profile.outside.timeline.step("the lock's " + ("taking" if held else "release"))

    async def _query(self):
        services, checked = self.profile.services, None
        while True:
            await asyncio.sleep(0.4)
            # A query may fail during a fault. It may not give a wrong answer.
            with suppress(RootwardError):
                await checks.check_head(services, self.chain, self.scope)
                head = await services.graph.get_snapshot(GetSnapshotRequest(scope=self.scope))
                if checked and checked != head.snapshot.scope:
                    await checks.whole_version(services, self.chain, head.snapshot.scope)
                checked = head.snapshot.scope

    async def shortfall(self):
        services = self.profile.services
        if not isinstance(self.profile, Commands):
            asked = GetRepositoryRequest(scope=self.scope)
            repository = (await services.gateway.get_repository(asked)).repository
            if repository.state != REPOSITORY_STATE_READY or repository.error:
                return f"the repository is in state {repository.state} ({repository.error})"
        version = await checks.whole_version(services, self.chain, self.scope)
        return "" if version == self.chain.version else f"version {version} is still served"

    async def failures(self):
        return []


class Run:
    """Take a report to a verified patch and a pull request, while a client watches."""

    def __init__(self, profile, earlier):
        self.profile, self.earlier, self.seen = profile, earlier, []
        self.github = profile.outside.github
        self.comments = len(self.github.comments)

    async def ask(self):
        await self.profile.fix()

    async def again(self):
        run = await self._run()
        await (self.profile.resume(run) if run else self.ask())

    async def observe(self):
        agent, run_id = self.profile.services.agent, ""
        while True:
            await asyncio.sleep(0.25)
            with suppress(RootwardError):
                if not run_id:
                    listing = agent_pb2.ListRunsRequest(scope=TENANT, page_size=1)
                    newest = (await agent.list_runs(listing)).runs
                    run_id = next((run.id for run in newest if run.id not in self.earlier), "")
                    continue
                asked = agent_pb2.WatchRunRequest(scope=TENANT, run_id=run_id, after=len(self.seen))
                async for entry in agent.watch_run(asked):
                    self.seen.append(entry)
                    if not entry.event.HasField("replied"):
                        name = (
                            f"{entry.event.WhichOneof('kind')} {entry.event.tool_started.call.name}"
                        )
                        self.profile.outside.timeline.step(name.strip())
                await asyncio.sleep(0.4)

    async def _run(self):
        runs = await checks.runs_of(self.profile.services)
        new = [run for name, run in runs.items() if name not in self.earlier]
        if len(new) > 1:
            raise Violation(checks.DONE_TWICE, f"one request started {len(new)} runs")
        return new[0] if new else None

    async def shortfall(self):
        if not (run := await self._run()):
            return "there is no run"
        seen = list(self.seen)
        checks.check_log(await checks.log_of(self.profile.services, run.id), seen)
        if run.status != run_pb2.RUN_STATUS_VERIFIED:
            return f"the run has the status {run.status} ({run.result.reason})"
        if f"rootward/{run.id}" not in [pull["head"] for pull in self.github.pulls]:
            return "there is no pull request"
        commented = len(self.github.comments) > self.comments
        return "" if commented or self.excused else "the issue has no comment"

    @property
    def excused(self):
        """Only the job of a labelled issue comments, and not the user who takes over from it."""
        return self.repeated or isinstance(self.profile, Commands)

    repeated = False

    async def failures(self):
        run = await self._run()
        return [run.result.reason] if run and run.result.exit == run_pb2.EXIT_ERROR else []


class Trials:
    def __init__(self, profile, seed, faults, grace=20):
        """`grace` is the seconds that a process gets to notice that its parent is dead."""
        self.profile, self.outside, self.seed, self.grace = profile, profile.outside, seed, grace
        self.faults = faults
        self.rehearsals = {}
        self.runs = {}

    async def rehearse(self):
        for work in ("index", "run"):
            record = await self.run(Trial(work), 0)
            if record["outcome"] != UNAIDED:
                raise SystemExit(f"The {work} fails without any fault: {record}")

    async def run(self, trial, number):
        chance, began = random.Random(f"{self.seed} {number}"), time.monotonic()
        record = {"number": number, **trial._asdict(), "told": []}
        try:
            async with asyncio.timeout(2 * PATIENCE):
                if trial.fault and issubclass(self.faults[trial.fault], Damage):
                    await self._damage(trial, chance, record)
                # The work may be over before its moment comes. That is no trial, so draw again.
                while "outcome" not in record or (trial.fault and not record["at"]):
                    async with self.profile.opened():
                        await self._attempt(trial, chance, record)
                    await self._check_the_rest(record)
        except Violation as violation:
            record |= {"outcome": violation.check, "evidence": str(violation)}
        except (RootwardError, TimeoutError, AssertionError) as error:
            record |= {"outcome": checks.LOST_JOB, "evidence": repr(error)}
        if record["outcome"] not in (UNAIDED, REPEATED):
            with suppress(RootwardError, AssertionError):
                async with self.profile.opened():
                    await self.profile.settle()
                    await self.profile.failures()
                    self.runs = await checks.runs_of(self.profile.services)
        return record | {"seconds": round(time.monotonic() - began, 1)}

    async def _attempt(self, trial, chance, record):
        profile, told = self.profile, record["told"]
        anew = chance.random() < 0.3
        work = Index(profile, anew) if trial.work == "index" else Run(profile, self.runs)
        fault, timeline = None, Timeline()
        if trial.fault:
            fault = self.faults[trial.fault](profile, trial.target, chance)
            moment = [trial.at] if trial.at else self.rehearsals[trial.work].draw(chance)
            timeline = Timeline(fault.strike, *moment)
        self.outside.timeline = timeline

        async def heal():
            await eventually(lambda: timeline.struck_at, 2 * PATIENCE)
            await fault.heal()

        observing, healing = asyncio.create_task(work.observe()), asyncio.create_task(heal())
        try:
            try:
                await work.ask()
            except RootwardError as error:
                told.append(error.message)
            await profile.settle()
            timeline.close()
            record["at"] = timeline.struck_at
            if timeline.struck_at:
                await healing
                fault.clear()
                await profile.settle()
            else:
                self.rehearsals[trial.work] = timeline
            told += await _once_it_answers(profile.failures)
            told += await _once_it_answers(work.failures)
            record["outcome"] = await self._outcome(work, told)
        finally:
            timeline.close()
            for task in (observing, healing):
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    async def _outcome(self, work, told):
        if not told:
            if shortfall := await _lasting(work.shortfall):
                raise Violation(checks.LOST_JOB, f"no job is left, and {shortfall}")
            return UNAIDED
        work.repeated = True
        await work.again()
        await self.profile.settle()
        if shortfall := await _lasting(work.shortfall):
            raise Violation(checks.LOST_JOB, f"asked again after the fault, and {shortfall}")
        return REPEATED

    async def _damage(self, trial, chance, record):
        """Queries alone must bring the index back: nobody asks for it."""
        profile, chain = self.profile, self.outside.chain
        async with profile.opened():
            await Index(profile, anew=False).ask()
            await profile.settle()
        for server in profile.servers.values():
            await asyncio.to_thread(server.stop)
        self.faults[trial.fault](profile, trial.target, chance).strike()
        for server in profile.servers.values():
            await asyncio.to_thread(server.start)
        record["at"], scope = "rest", Scope(tenant=TENANT.tenant, repository=profile.chain)
        for _ in range(6):
            try:
                if isinstance(profile, Commands):
                    await profile.command("search", "step", "--repo", chain.folder)
                async with profile.opened():
                    await profile.settle()
                    await profile.services.vector.search(SearchRequest(scope=scope, query="step"))
                    await checks.whole_version(profile.services, chain, scope)
                break
            except RootwardError as error:
                record["told"].append(error.message)
        else:
            raise Violation(checks.NOT_REBUILT, record["told"][-1])
        record["outcome"] = REPEATED if record["told"] else UNAIDED
        await self._check_the_rest(record)

    async def _check_the_rest(self, record):
        async with self.profile.opened():
            earlier, self.runs = self.runs, await checks.runs_of(self.profile.services)
        checks.check_kept(earlier, self.runs)
        checks.check_github(self.outside.github)
        await checks.check_processes(self.profile.pids(), self.grace)
        checks.check_explained(record["told"])


async def _lasting(shortfall):
    """A job that outlived its lease is delivered twice, and the first try's end empties the queue
    while the second is still at work."""
    deadline = time.monotonic() + SECOND_TRY_SECONDS
    while found := await _once_it_answers(shortfall):
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(0.5)
    return found


async def _once_it_answers(question):
    """A store that was started again may need a while, and its clients too."""
    deadline = time.monotonic() + PATIENCE / 2
    while True:
        try:
            return await question()
        except RootwardError as error:
            if error.exit_status != 3 or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.5)

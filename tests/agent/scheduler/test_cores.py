import asyncio

import pytest

from rootward.v1.run_pb2 import RUN_STATUS_VERIFIED
from rootward_agent.environment.environment import Environment
from rootward_agent.scheduler import cores
from rootward_agent.scheduler.cores import Cores
from tests.agent.runs import shop
from tests.by_turn import by_turn
from tests.waiting import eventually


class Commands:
    """Each is named by its tenant's letter and a number, and lasts until it is cancelled."""

    def __init__(self, cores):
        self.cores, self.started, self.tasks = cores, [], {}

    async def ask(self, *names):
        async def run(name):
            async with self.cores.turn(name[0]):
                self.started.append(name)
                await asyncio.Event().wait()

        self.tasks |= {name: asyncio.create_task(run(name)) for name in names}
        await asyncio.sleep(0)

    async def end(self, *names):
        for name in names:
            self.tasks[name].cancel()
        await asyncio.wait([self.tasks[name] for name in names])


@pytest.fixture
async def commands():
    yield (made := Commands(Cores(places=2, seconds=600)))
    await made.end(*made.tasks)


async def test_a_free_place_goes_to_the_tenant_that_holds_the_fewest(commands):
    await commands.ask("a1", "a2", "a3", "a4", "b1", "b2")
    assert commands.started == ["a1", "a2"]
    for ended in ("a1", "a2", "b1", "a3"):
        await commands.end(ended)
    assert commands.started[2:] == ["b1", "a3", "b2", "a4"]


async def test_no_place_is_lost_to_a_command_that_is_cancelled_before_it_starts(commands):
    await commands.ask("a1", "a2", "a3", "a4", "a5", "a6", "a7")
    await commands.end("a3")
    await commands.end("a1", "a2", "a4")
    assert commands.started == ["a1", "a2", "a5", "a6"]


async def test_a_slow_command_gives_its_place_up_and_goes_on(commands):
    commands.cores = Cores(places=1, seconds=0.01, has_room=lambda: True)
    await commands.ask("a1", "a2", "a3")
    await eventually(lambda: commands.started == ["a1", "a2", "a3"])
    assert not any(task.done() for task in commands.tasks.values())


async def test_slow_commands_that_compute_hold_up_only_their_own_tenant(commands, monkeypatch):
    monkeypatch.setattr(cores, "LOOK_SECONDS", 0.01)
    looks, room = [], []
    commands.cores = Cores(places=2, seconds=0.01, has_room=lambda: looks.append(1) or bool(room))
    await commands.ask("a1", "a2", "a3", "a4")
    await eventually(lambda: len(looks) > 3)
    await commands.ask("b1")
    await eventually(lambda: commands.started == ["a1", "a2", "b1"])
    await commands.end("a1")
    await eventually(lambda: commands.started[3:] == ["a3"])
    room.append(True)
    await eventually(lambda: commands.started[3:] == ["a3", "a4"])


async def test_commands_that_only_wait_leave_room_and_those_that_compute_do_not(monkeypatch):
    monkeypatch.setattr(cores, "LOOK_SECONDS", 0)
    has_room = cores._Room(2)
    for script, expected in ("exec sleep 600", True), ("while :; do :; done", False):
        started = [await asyncio.create_subprocess_exec("sh", "-c", script) for _ in range(2)]
        try:
            await eventually(lambda expected=expected: has_room() == expected)
        finally:
            for process in started:
                process.kill()
                await process.wait()


@pytest.mark.slow
async def test_every_command_of_a_run_takes_a_turn_as_its_tenant(model, runs, monkeypatch):
    turns, ran, turn, run = [], [], Cores.turn, Environment.run
    monkeypatch.setattr(Cores, "turn", lambda *given: turns.append(given[1]) or turn(*given))
    monkeypatch.setattr(Environment, "run", lambda *a, **k: ran.append(a) or run(*a, **k))
    model.answer(by_turn(shop.staged_fix()))
    assert (await runs.finish()).status == RUN_STATUS_VERIFIED
    assert ran and turns == [runs.scope.tenant] * len(ran)

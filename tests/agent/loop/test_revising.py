"""Going on from a submitted patch, and guidance that comes at the last moment."""

import json

import pytest

from rootward.errors import RootwardError
from rootward.v1 import run_pb2 as pb
from rootward.v1.agent_pb2 import ReviseRunRequest
from rootward_agent.loop import worker
from tests.agent.runs import patches, shop
from tests.waiting import eventually

WISH = "Also say what the number means."


async def revise(runs, run, text=WISH):
    request = ReviseRunRequest(scope=runs.scope, run_id=run.id, text=text)
    return (await runs.agent.revise_run(request)).run


def is_told(request):
    return any(WISH in (message["content"] or "") for message in request["messages"])


def obliging(request):
    return patches.document() if is_told(request) else patches.fix()


@pytest.mark.slow
def test_a_patch_that_is_applied_already_is_revised_with_a_fresh_budget(model, cli, folder):
    model.answer(obliging)
    asked = "--issue", "-", "--agent", "lean", "--apply", "--max-steps", "1"
    assert cli("fix", *asked, stdin=shop.REPORT, cwd=folder).returncode == 0
    done = cli("runs", "revise", WISH, "--apply", "--json")
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    assert (outcome["status"], outcome["checks"]["passed"]) == ("verified", 2)
    assert f"-    {shop.BUG}" in outcome["patch"]
    assert patches.TEST_FILE in outcome["patch"]
    assert "# A percentage." in (folder / "shop/prices.py").read_text()
    first, second = (request["messages"] for request in model.requests)
    assert second[: len(first)] == first


@pytest.mark.slow
async def test_the_best_of_several_attempts_is_revised(runs, model):
    model.answer(obliging)
    run = await runs.start("lean", attempts=2)
    with pytest.raises(RootwardError, match="guide it instead"):
        await revise(runs, run)
    first = await runs.wait(run)
    run = await runs.wait(await revise(runs, run))
    assert (run.status, run.revisions, run.spent.steps) == (pb.RUN_STATUS_VERIFIED, 1, 3)
    assert "# A percentage." in run.result.patch
    assert patches.TEST_FILE in run.result.patch
    assert first.result.answer in model.requests[-1]["messages"][1]["content"]


@pytest.mark.slow
async def test_guidance_during_the_final_check_is_read(runs, model):
    model.answer(obliging)
    run = await runs.start("lean")

    async def is_checking():
        return any(each.call.name == "submit" for each in await runs.events(run, "tool_started"))

    await eventually(is_checking)
    await runs.control(run, "guide", text=WISH)
    run = await runs.wait(run)
    assert run.status == pb.RUN_STATUS_VERIFIED
    assert "# A percentage." in run.result.patch


@pytest.mark.slow
async def test_guidance_between_the_verdict_and_the_end_is_read(runs, model, monkeypatch):
    clear_up, wishes = worker._Worker._clean_up, [WISH]

    async def guide_first(self):
        if wishes:
            await runs.control(run, "guide", text=wishes.pop())
        await clear_up(self)

    monkeypatch.setattr(worker._Worker, "_clean_up", guide_first)
    model.answer(obliging)
    run = await runs.start("lean")
    assert "# A percentage." in (await runs.wait(run)).result.patch
    assert len(await runs.events(run, "finished")) == 1

"""A rebuilt index numbers its snapshots from one again, and a run must still see its own code."""

import shutil

import pytest

from rootward.errors import Reason, RootwardError
from rootward.v1 import run_pb2 as pb
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import DeleteGraphRequest, GetSymbolRequest, PinSnapshotRequest
from rootward.v1.parser_pb2 import ReadArchiveRequest
from rootward.v1.vector_pb2 import ListMeaningsRequest, SearchRequest
from rootward_agent.runs.log import Logged, RunName
from rootward_agent.runs.state import RunState
from tests.agent.runs import shop
from tests.agent.runs.conftest import Runs
from tests.agent.runs.test_control import READ, Held
from tests.parser.indexing import index as index_source
from tests.parser.sources.test_copies import upload
from tests.repositories import index
from tests.waiting import eventually

PRICES = "shop/prices.py"


async def rebuild(runtime, scope, folder):
    await runtime.services.graph.delete_graph(DeleteGraphRequest(scope=scope))
    return await index(runtime.services, folder)


async def test_a_run_in_progress_gets_no_answer_from_newer_code(model, runtime, runs, folder):
    held = Held(READ)
    model.script(held, "Done.")
    run = await runs.start("subagent")
    await eventually(held.asked.is_set)
    (folder / PRICES).write_text("def taxed():\n    return 'newer'\n")
    assert (await rebuild(runtime, runs.scope, folder)).snapshot == run.scope.snapshot
    held.released.set()
    (result,) = await runs.results(await runs.wait(run), "symbol")
    assert result.failed
    assert "no longer has the code" in result.text


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.slow
async def test_a_run_resumes_on_its_own_code_under_any_number(model, runtime, folder, in_git):
    if not in_git:
        shutil.rmtree(folder / ".git")
    model.script(READ, READ, "Done.")
    runs = Runs(runtime.services.agent, await index(runtime.services, folder))
    run = await runs.finish("subagent", budget={"steps": 1})
    (folder / PRICES).write_text("def taxed():\n    return 'newer'\n")
    await rebuild(runtime, runs.scope, folder)
    with pytest.raises(RootwardError, match="no longer has the code"):
        await runs.control(run, "resume", budget=pb.Budget(steps=9))

    (folder / PRICES).write_text(shop.FILES[PRICES])
    await index(runtime.services, folder)
    run = await runs.wait(await runs.control(run, "resume", budget=pb.Budget(steps=9)))
    assert run.result.answer == "Done."
    assert "price + price * percent" in (await runs.results(run, "symbol"))[-1].text


async def test_no_service_answers_from_other_code_under_an_old_number(runtime):
    services = runtime.services
    first = await index_source(runtime, archive=await upload(runtime, {"n.py": "N = 1"}))
    pinned = await services.graph.pin_snapshot(PinSnapshotRequest(scope=first.scope, holder="run"))
    scope = pinned.snapshot.scope
    await services.graph.delete_graph(DeleteGraphRequest(scope=scope))
    second = await index_source(runtime, archive=await upload(runtime, {"n.py": "N = 2"}))
    assert second.scope == first.scope
    for answer in (
        services.graph.get_symbol(GetSymbolRequest(scope=scope, symbol="N")),
        services.vector.search(SearchRequest(scope=scope, query="N")),
        anext(services.vector.list_meanings(ListMeaningsRequest(scope=scope))),
        anext(services.parser.read_archive(ReadArchiveRequest(scope=scope))),
    ):
        with pytest.raises(RootwardError) as refused:
            await answer
        assert refused.value.reason == Reason.NO_SNAPSHOT


def test_an_older_log_names_its_code_too():
    snapshot = Snapshot(scope=Scope(snapshot=1), commit="c0ffee", created={"seconds": 1})
    state = RunState(RunName("local", "old"))
    state.apply(Logged(1, pb.RunEvent(started=pb.RunStarted(snapshot=snapshot))))
    assert state.started.snapshot.scope.code == "c0ffee"

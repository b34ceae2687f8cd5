"""A large update is linked in worker processes, with the result that one process gives."""

import asyncio
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest

from rootward.errors import Code, RootwardError
from rootward_parser.index import link_pool, link_worker
from rootward_parser.parse.pipes import Child
from tests.parser.indexing import SHOP, TOTAL_CALLS_PRICE, index, request_for, with_limits
from tests.parser.resolution import split_fixture

CROSSINGS = Path(__file__).parents[1] / "frameworks/crossings"
LANGUAGES = Path(__file__).parents[1] / "languages/fixtures"


@pytest.fixture
def settings(settings):
    return with_limits(settings, workers=2)


@pytest.fixture
def in_workers(monkeypatch):
    def start():
        monkeypatch.setattr(link_pool, "BYTES_PER_WORKER", 1)
        monkeypatch.setattr(link_pool, "BATCH_BYTES", 1)
        monkeypatch.setattr(link_pool, "FILES_PER_PASS", 5)

    return start


def link_workers():
    return [p for p in psutil.Process().children() if link_worker.__name__ in p.cmdline()]


async def test_workers_give_the_same_graph_and_record_their_reads(runtime, repository, in_workers):
    services = {
        f"{fixture.stem}/{path}": text
        for fixture in sorted(CROSSINGS.iterdir())[:3]
        for path, text in split_fixture(fixture.read_text()).items()
    }
    folder = repository({**SHOP, **services, "package.json": '{"name": "shop"}'})
    alone = await index(runtime, folder, tenant="other")
    in_workers()
    shared = await index(runtime, folder)
    assert shared.same_graph(alone)
    assert TOTAL_CALLS_PRICE in shared.pairs("calls")
    assert any("::GET /" in target for _, target in shared.pairs("calls"))

    (folder / "shop/prices.py").write_text("def cost(item):\n    return 1\n")
    edited = await index(runtime, folder)
    assert edited.result.linked == 2
    assert edited.pairs("calls") == shared.pairs("calls") - {TOTAL_CALLS_PRICE}
    assert not link_workers()


@pytest.mark.slow
@pytest.mark.parametrize("language", ["typescript", "go", "rust"])
async def test_workers_read_the_manifests_beside_their_files(
    runtime, repository, monkeypatch, language
):
    folder = repository(split_fixture((LANGUAGES / f"{language}.txt").read_text()))
    alone = await index(runtime, folder, tenant="other")
    monkeypatch.setattr(link_pool, "BYTES_PER_WORKER", 1)
    assert (await index(runtime, folder)).same_graph(alone)


async def test_a_killed_worker_fails_the_update_and_loses_nothing(
    runtime, repository, in_workers, monkeypatch
):
    folder, ask = repository(SHOP), Child.ask

    def killed_when_linking(child, request):
        if b"Link" in request:
            child.kill()
        return ask(child, request)

    with monkeypatch.context() as patch:
        in_workers()
        patch.setattr(Child, "ask", killed_when_linking)
        with pytest.raises(RootwardError, match="links files was killed") as raised:
            await index(runtime, folder)
    assert raised.value.code == Code.EXHAUSTED
    assert not link_workers()
    assert TOTAL_CALLS_PRICE in (await index(runtime, folder)).pairs("calls")


async def test_an_abandoned_update_ends_its_workers(runtime, repository, in_workers):
    in_workers()
    folder = repository({f"m{number}.py": f"print({number})\n" for number in range(120)})
    async with aclosing(runtime.services.parser.index(request_for(folder))) as steps:
        async for step in steps:
            if step.progress.stage == "linking":
                break
        else:
            pytest.fail("linking was never reported")
    async with asyncio.timeout(30):
        while link_workers():  # noqa: ASYNC110
            await asyncio.sleep(0.05)

"""A command does not wait for a large backlog, which a process of its own then enriches."""

import json

import psutil
import pytest

from rootward.bus import key
from tests.agent.runs import patches, shop
from tests.inference.enriching import SHOP
from tests.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def every_backlog_is_large(environment):
    environment["ROOTWARD_ENRICH_CATCH_UP_WAIT"] = "0"


@pytest.fixture
def search(cli, repository):
    folder = repository(SHOP)
    return lambda **more: json.loads(cli("search", "tax", "--json", cwd=folder, **more).stdout)


def workers(settings):
    files = (settings.home / "index/background").iterdir()
    return [psutil.Process(int(file.read_text())) for file in files]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_the_first_search_answers_and_one_process_does_the_rest(search, settings, runtime):
    # The process waits for its turn, so the answers can't have waited for it.
    async with runtime.bus.locks.hold(key("local", "background")):
        first, (worker,) = search(), workers(settings)
        assert first["symbols"][0]["id"] == "shop/prices.py::with_tax"
        assert first["pending"] == 3 and "in the background" in first["notes"][-1]
        assert search()["pending"] == 3 and workers(settings) == [worker]
        await eventually(lambda: worker.nice() > psutil.Process().nice())
    await eventually(lambda: has_ended(worker), seconds=300)

    later = search()
    assert later["pending"] == 0 and "value-added" in later["symbols"][0]["description"]
    assert not workers(settings)


async def test_the_process_has_a_time_limit(search, settings, runtime):
    async with runtime.bus.locks.hold(key("local", "background")):
        assert search(ROOTWARD_ENRICH_BACKGROUND_SECONDS="1")["pending"]
        await eventually(lambda: not any((settings.home / "index/background").iterdir()))


async def test_enrich_takes_over(search, settings, runtime, cli, tmp_path):
    async with runtime.bus.locks.hold(key("local", "background")):
        search()
        (worker,) = workers(settings)
        done = cli("enrich", "--json", "--repo", next(tmp_path.glob("*/.git")).parent)
        assert json.loads(done.stdout)["derived"]
        await eventually(lambda: has_ended(worker))


def test_with_no_background_a_search_waits(search, settings):
    assert search(ROOTWARD_ENRICH_BACKGROUND_SECONDS="0")["pending"] == 0
    assert not (settings.home / "index/background").exists()


def test_a_run_says_what_its_ranking_lacked(model, cli, repository, environment):
    model.script(patches.fix())
    # Too large even for the background, so that the test leaves no process.
    environment["ROOTWARD_ENRICH_CATCH_UP"] = "1"
    folder = repository(shop.FILES)
    done = cli("fix", "--issue", "-", "--agent", "lean", "--json", stdin=shop.REPORT, cwd=folder)

    outcome, said = json.loads(done.stdout), "ranked before enrichment was done"
    assert said in outcome["report"] and said in model.requests[0]["messages"][-1]["content"]
    assert outcome["pending"] == len(shop.FILES) and "words alone" in done.stderr

from contextlib import AsyncExitStack

import pytest

from rootward.config.loading import load_settings
from rootward_agent.trackers import web_api
from rootward_cli.wiring import open_runtime
from tests.agent.runs import shop
from tests.doubles.trackers import GitHub
from tests.repositories import run_git, write_repository


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(web_api, "BACKOFF_SECONDS", 0.001)


@pytest.fixture
def github(tmp_path):
    """GitHub with the shop in a bare repository, and a clone of that in `github.clone`."""
    with GitHub(tmp_path / "github", shop.REPORT) as hub:
        hub.clone = write_repository(tmp_path / "clone", shop.FILES)
        run_git(tmp_path, "clone", "-q", "--bare", hub.clone, hub.git_folder)
        run_git(hub.clone, "remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
        yield hub


@pytest.fixture
async def services_with(environment):
    async with AsyncExitStack() as stack:

        async def start(variables):
            settings = load_settings(environment | {"ROOTWARD_EMBED_ENABLED": "no"} | variables)
            return (await stack.enter_async_context(open_runtime(settings))).services

        yield start

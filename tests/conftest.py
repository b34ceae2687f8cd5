import os
import signal
import subprocess
import sys

import pytest

from rootward.config.loading import load_settings
from rootward_cli.wiring import open_runtime
from tests.doubles.model import ScriptedModel
from tests.isolation import ISOLATED
from tests.repositories import write_repository


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, which commands under test would inherit.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def environment(tmp_path):
    """The variables of a user with no settings, whose state goes into a scratch folder."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ROOTWARD_")}
    if not ISOLATED:
        kept["ROOTWARD_SANDBOX_KIND"] = "none"
    return kept | {"ROOTWARD_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"}


@pytest.fixture
def model(environment):
    """A scripted chat model, which `settings`, `runtime` and `cli` then use."""
    with ScriptedModel() as served:
        environment.update(served.variables)
        yield served


@pytest.fixture
def settings(environment, request):
    if "model" in request.fixturenames:
        request.getfixturevalue("model")
    return load_settings(environment)


@pytest.fixture
async def runtime(settings):
    async with open_runtime(settings) as opened:
        yield opened


@pytest.fixture
def repository(tmp_path):
    """Makes a folder from `{path: text or bytes}`, committed to git unless `git=False`."""

    def make(files, name="repo", git=True):
        return write_repository(tmp_path / name, files, git)

    return make


@pytest.fixture
def cli(environment, tmp_path):
    """Runs `rootward` as a user would. Keyword arguments in capitals are variables."""

    def run(*arguments, stdin=None, cwd=tmp_path, **variables):
        return subprocess.run(
            [sys.executable, "-m", "rootward_cli", *map(str, arguments)],
            env=environment | variables,
            input=stdin,
            cwd=cwd,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def bolt(tmp_path_factory):
    """The variables of a real Bolt server, which the whole session shares."""
    from tests.stack.bolt import bolt_server

    with bolt_server(tmp_path_factory.mktemp("neo4j")) as variables:
        yield variables

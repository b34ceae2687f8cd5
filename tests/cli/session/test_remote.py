import json
import stat

import httpx
import pytest

from tests.agent.runs import shop
from tests.by_turn import by_turn
from tests.daemons import daemon, key_of
from tests.doubles.git_host import GitHost
from tests.doubles.model import ScriptedModel
from tests.processes import free_port
from tests.repositories import run_git, write_repository


@pytest.fixture
def environment(environment):
    return environment | {"ROOTWARD_EMBED_ENABLED": "false"}


def ids(done):
    assert done.returncode == 0, done.stderr
    return [symbol["id"] for symbol in json.loads(done.stdout)["symbols"]]


@pytest.mark.slow
def test_commands_use_the_daemon_while_it_runs(cli, environment, repository, tmp_path):
    folder, home = repository(shop.FILES), tmp_path / "home"

    def served():
        metrics = httpx.get(f"{server.url}/metrics").text.splitlines()
        return [line for line in metrics if 'method="GetNeighbours",transport="http"' in line]

    with daemon(environment, tmp_path / "log") as server:
        assert "serves" in cli("serve", "--port", 0).stderr
        assert stat.S_IMODE((home / "secrets.json").stat().st_mode) == 0o600
        asked = ("callers", "discounted", "--json")
        assert ids(cli(*asked, cwd=folder, ROOTWARD_LLM_MODEL="other")) == ["shop/cart.py::total"]
        assert not served()
        assert ids(cli(*asked, cwd=folder)) == ["shop/cart.py::total"]
        assert served()
        assert "is internal" not in cli("doctor", "--quick").stdout
        server.kill()
        assert ids(cli(*asked, cwd=folder)) == ["shop/cart.py::total"]


@pytest.mark.slow
def test_after_login_commands_work_against_the_server(cli, environment, repository, tmp_path):
    with GitHost(tmp_path / "hosted") as host, ScriptedModel() as model:
        model.answer(by_turn(shop.staged_fix()))
        write_repository(host.root / "shop", shop.FILES)
        theirs = {"ROOTWARD_HOME": str(tmp_path / "server"), "ROOTWARD_SERVER_GIT_URLS": host.url}
        with daemon(environment | theirs | model.variables, tmp_path / "log") as server:
            refused = cli("login", server.url, stdin="wrong\n")
            assert (refused.returncode, "key is unknown" in refused.stderr) == (2, True)
            assert "admin of local" in cli("login", server.url, stdin=key_of(server)).stdout

            assert "shop is ready" in cli("repos", "add", f"{host.url}/shop").stdout
            run_git(tmp_path, "clone", "-q", f"{host.url}/shop", "clone")
            run_git(tmp_path / "clone", "commit", "-q", "--allow-empty", "-m", "Not pushed")
            (tmp_path / "clone/mine.py").write_text(
                "from shop.prices import taxed\n\ntaxed(1, 2)\n"
            )
            found = cli("callers", "taxed", "--json", cwd=tmp_path / "clone")
            code = [json.loads(found.stdout)[name] for name in ("commit", "uncommitted")]
            assert code == [run_git(tmp_path / "clone", "rev-parse", "HEAD").strip(), True]
            assert ids(found) == ["mine.py"]
            (tmp_path / "report").write_text(shop.REPORT)
            fixed = cli("fix", "--issue", "../report", "--apply", "--json", cwd=tmp_path / "clone")
            assert json.loads(fixed.stdout)["status"] == "verified", fixed.stderr
            assert shop.FIX in (tmp_path / "clone/shop/prices.py").read_text()
            assert not json.loads(fixed.stdout)["tree_changed"]
            assert "no checkout of `shop`" in cli("runs", "apply").stderr
            assert "applied already" in cli("runs", "apply", cwd=tmp_path / "clone/shop").stderr

            model.answer("It subtracts at shop/prices.py:2.")
            asked = cli("ask", "What does @discounted do?", "--repo", "shop", "--json")
            assert [each["verdict"] for each in json.loads(asked.stdout)["citations"]] == ["valid"]
            assert "review" in cli("agents", "list", "--repo", "shop").stdout

            unknown = repository({"a.py": "def alpha():\n    pass\n"})
            assert "send it with `rootward index`" in cli("search", "alpha", cwd=unknown).stderr
            assert cli("index", cwd=unknown).returncode == 0
            (unknown / "b.py").write_text("from a import alpha\n\nalpha()\n")
            assert ids(cli("callers", "alpha", "--json", cwd=unknown)) == ["b.py"]
            assert not (tmp_path / "home/index").exists()

    assert cli("search", "alpha", cwd=unknown).returncode == 3
    assert ids(cli("callers", "alpha", "--json", "--local", cwd=unknown)) == ["b.py"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["keys", "list"], 3, "needs a server"),
        (["search", "x", "--managed"], 2, "not logged in"),
        (["serve", "--service", "graph"], 2, "ROOTWARD_NATS_URL"),
        (["login", "example.invalid"], 2, "starts with http://"),
    ],
)
def test_a_missing_server_is_one_sentence(cli, arguments, status, cause):
    done = cli(*arguments, stdin="key", ROOTWARD_SERVER_PORT=str(free_port()))
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (status, 1, True)

"""The query commands on a repository that the real parser indexed."""

import json

import pytest
from click.testing import CliRunner

from rootward.errors import RootwardError
from rootward_cli.main import rootward
from tests.doubles.model import Say, ScriptedModel
from tests.repositories import write_repository

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": """\
def tax(amount):
    return amount / 5


def total(amounts):
    if not amounts:
        return 0
    return tax(amounts[0]) + total(amounts[1:])


class Cart:
    def __init__(self):
        self.lines = []

    def pay(self, amounts):
        return total(amounts)
""",
    "shop/web.py": """\
from flask import Flask

from shop.prices import Cart

app = Flask(__name__)


@app.post("/pay/<id>")
def pay(id):
    return Cart().pay([1])
""",
    "tests/test_prices.py": "from shop.prices import tax\n\n\ndef test_tax():\n    assert tax(5)\n",
}
DIFF = """\
--- a/shop/prices.py
+++ b/shop/prices.py
@@ -1,2 +1,2 @@
 def tax(amount):
-    return amount / 5
+    return amount / 4
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_repository(tmp_path_factory.mktemp("commands") / "shop", FILES)


@pytest.fixture
def run(shop, environment, monkeypatch):
    monkeypatch.chdir(shop)
    monkeypatch.setattr("os.environ", environment | {"ROOTWARD_HOME": str(shop.with_name("home"))})

    def invoke(line, stdin=None, **variables):
        return CliRunner(catch_exceptions=False).invoke(
            rootward, line.split(), input=stdin, env=variables, standalone_mode=False
        )

    return invoke


def test_callers_are_listed_with_tests_apart(run):
    assert run("callers tax").stdout.splitlines() == [
        "shop/prices.py::tax",
        "",
        "called by (1)",
        "  shop/prices.py::total  line 8",
        "",
        "called by tests (1)",
        "  tests/test_prices.py::test_tax  line 5",
    ]
    (first, _) = json.loads(run("callers tax --json").stdout)["symbols"]
    place = {"kind": "function", "path": "shop/prices.py", "start_line": 5, "end_line": 8}
    assert first.items() >= {"id": "shop/prices.py::total", **place}.items()
    assert "1 of 2; raise --limit" in run("callers tax --limit 1").stderr
    assert "instantiated by (1)" in run("callers Cart").stdout
    assert "calls nothing" in run("callees tax").stderr
    assert "imported by tests (1)" in run("neighbours tax --kind imports --direction in").stdout


def test_without_callers_it_says_how_many_are_guessed(run, tmp_path):
    source = "class A:\n    def ship(self): ...\nclass B:\n    def ship(self): ...\n"
    files = {"m.py": source + "def f(x):\n    x.ship()\n    x.ship()\n"}
    repo = write_repository(tmp_path / "guessed", files)
    assert "--guesses shows 1 that match" in run(f"callers A.ship --repo {repo}").stderr
    assert "--guesses" not in run(f"callers f --repo {repo}").stderr


def test_show_and_outline_take_paths_from_the_current_folder(run, shop, monkeypatch):
    monkeypatch.chdir(shop / "tests")
    assert run("show ../shop/prices.py:2").stdout.splitlines()[1:] == [
        "    1  def tax(amount):",
        "    2      return amount / 5",
    ]
    assert run(f"outline {shop}/shop/prices.py::Cart").stdout.splitlines()[1:] == [
        "12-13  def __init__(self)",
        "15-16  def pay(self, amounts)",
    ]


def test_a_call_graph_marks_recursion_and_a_tree_nests(run):
    assert run("call-graph Cart.pay").stdout.splitlines() == [
        "shop/prices.py::Cart.pay",
        "└─ shop/prices.py::total  line 16",
        "   ├─ shop/prices.py::tax  line 8",
        "   └─ shop/prices.py::total  line 8  (recursion)",
    ]
    tree = json.loads(run("tree tax --kind calls --direction in --json").stdout)
    (total, _) = tree["tree"]["children"]
    assert [child["symbol"]["name"] for child in total["children"]] == ["pay"]
    assert tree["deeper"]
    assert "raise --depth" in run("tree tax --depth 1").stderr


def test_a_path_or_the_way_to_get_one(run):
    assert run("path web.pay tax").stdout.splitlines()[-1] == "  calls shop/prices.py::tax  line 8"
    backwards = run("path tax web.pay")
    assert (backwards.return_value, backwards.stdout) == (1, "")
    assert "swap them" in backwards.stderr


def test_origins_nest_by_caller(run):
    lines = run("origins total amounts").stdout.splitlines()
    assert lines[-2].startswith("└─ the parameter amounts  in shop/prices.py::Cart.pay")
    assert lines[-1].startswith("   └─ [1]  in shop/web.py::pay  line 10")


def test_impact_of_a_diff_however_it_is_saved(run):
    clean = run("impact --diff - --json", stdin=DIFF).stdout
    found = json.loads(clean)
    assert [step["symbol"]["name"] for step in found["endpoints"]] == ["POST /pay/<id>"]
    assert [step["symbol"]["name"] for step in found["tests"]] == ["test_tax"]
    windows = DIFF.replace("\n", "\r\n").encode("utf-16")
    assert run("impact --diff - --json", stdin=windows).stdout == clean
    assert "callers (3 in 2 files)" in run("impact tax").stdout
    with pytest.raises(RootwardError, match="name a symbol or give --diff"):
        run("impact")


def test_impact_asks_the_model_only_to_explain(run):
    with ScriptedModel() as model:
        model.answer(lambda request: Say("{}"))
        run("impact tax", **model.variables)
        assert not model.requests
        explained = run("impact tax --explain", **model.variables).stdout
    assert "What is expected of shop/prices.py::tax" in explained


def test_mermaid_keeps_names_as_text(run):
    lines = run("callers web.pay --mermaid").stdout.splitlines()
    assert lines[0] == "flowchart LR"
    assert '    n1["POST /pay/#60;id#62;"]' in lines
    assert '  n1 -->|"calls"| n0' in lines
    with pytest.raises(RootwardError, match="exclude each other"):
        run("callers tax --mermaid --json")


def test_entry_points_and_clusters(run):
    assert run("entry-points").stdout.splitlines() == [
        "endpoints",
        "  POST /pay/<id>  shop/web.py::pay",
    ]
    assert "shop/web.py  uses prices.py" in run("clusters").stdout


def test_export_is_a_closed_graph_of_the_size_that_index_reports(run):
    rows = [json.loads(line) for line in run("export --guesses").stdout.splitlines()]
    ids = {row["id"] for row in rows if row["type"] == "symbol"}
    edges = [row for row in rows if row["type"] == "edge"]
    call = {"kind": "calls", "source": "shop/prices.py::total", "target": "shop/prices.py::tax"}
    assert {"type": "edge", **call, "line": 8, "confidence": "exact"} in edges
    assert {edge[end] for edge in edges for end in ("source", "target")} <= ids
    indexed = json.loads(run("index --structure-only --json").stdout)
    assert (indexed["symbols"], indexed["edges"]) == (len(ids), len(edges))

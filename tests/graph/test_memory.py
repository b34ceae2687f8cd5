"""What a server holds in memory. `conftest.py` runs the whole contract on it as well."""

import random

import pytest

from rootward.config.loading import load_settings
from rootward.v1 import graph_pb2 as api
from rootward.v1.common_pb2 import Scope
from rootward_cli.wiring import ALL, open_wiring
from rootward_graph.memory import cache
from rootward_graph.memory.words import WordIndex, words_of
from rootward_graph.stores.sqlite.store import SqliteStore
from tests.graph.drawing import calls, edge, publish, unit

SHOP, OTHER = (Scope(tenant="local", repository=name) for name in ("shop", "other"))


class Server:
    def __init__(self, wiring, monkeypatch):
        self.graph, self.memory = wiring.runtime.services.graph, wiring.service("graph")._memory
        self.read = []
        links = SqliteStore.links

        def noted(store, *given, **named):
            self.read.append(named.get("paths") or "a query")
            return links(store, *given, **named)

        monkeypatch.setattr(SqliteStore, "links", noted)

    async def impact(self, scope, symbol="g"):
        return await self.graph.get_impact(api.GetImpactRequest(scope=scope, symbols=[symbol]))

    async def is_held(self, scope, symbol="g"):
        """Once it has been asked for."""
        await self.impact(scope, symbol)
        await self.memory.loaded()
        self.read.clear()
        await self.impact(scope, symbol)
        return not self.read


@pytest.fixture
async def server(environment, monkeypatch):
    settings = load_settings(environment | {"ROOTWARD_GRAPH_MEMORY_MB": "1"})
    async with open_wiring(settings, ALL) as wiring:
        yield Server(wiring, monkeypatch)


def callers(impact):
    return [step.symbol.name for step in impact.callers]


async def test_a_branch_is_loaded_only_once_it_is_busy(server):
    await publish(server.graph, SHOP, calls("f > g"))
    for _ in range(cache.QUERIES):
        assert not server.read
        await server.graph.get_symbol(api.GetSymbolRequest(scope=SHOP, symbol="g"))
        await server.memory.loaded()
    assert server.read == [["m.py"]]


async def test_an_edit_reads_only_its_files_and_older_snapshots_stay_as_they_were(server):
    first = await publish(server.graph, SHOP, calls("a.py::f > b.py::g", "c.py::h > b.py::g"))
    assert await server.is_held(SHOP)
    await publish(server.graph, SHOP, calls("d.py::k > b.py::g")[:1], removed=["c.py"])
    assert callers(await server.impact(SHOP)) == ["f", "k"]
    assert server.read == [["d.py"]]
    assert callers(await server.impact(first.scope)) == ["f", "h"]
    assert await server.is_held(SHOP)


async def test_a_rebuilt_index_with_the_same_numbers_is_not_mistaken_for_the_old(server, settings):
    await publish(server.graph, SHOP, calls("a.py::f > b.py::g"))
    assert await server.is_held(SHOP)
    # As another replica would, so that this one is not told.
    async with open_wiring(settings) as other:
        await other.runtime.services.graph.delete_graph(api.DeleteGraphRequest(scope=SHOP))
        await publish(other.runtime.services.graph, SHOP, calls("c.py::h > b.py::g"))
        assert callers(await server.impact(SHOP)) == ["h"]
        await other.runtime.services.graph.delete_graph(api.DeleteGraphRequest(scope=SHOP))
        await publish(other.runtime.services.graph, SHOP, calls("a.py::f > b.py::g"))
        await publish(other.runtime.services.graph, SHOP, [unit("e.py")])
    assert callers(await server.impact(SHOP)) == ["f"]


async def test_memory_is_bounded_and_only_an_idle_snapshot_gives_way(server, monkeypatch):
    large = [unit("m.py", ["g", *(f"f{n}" for n in range(600))])]
    for scope in (SHOP, OTHER):
        await publish(server.graph, scope, large)
    assert [await server.is_held(scope) for scope in (SHOP, OTHER, SHOP)] == [True, False, True]
    monkeypatch.setattr(cache, "IDLE_SECONDS", 0)
    assert await server.is_held(OTHER)
    await publish(server.graph, OTHER, [unit("n.py", [f"f{n}" for n in range(900)])])
    assert not await server.is_held(OTHER)


async def test_deleting_a_repository_ends_its_loading(server):
    await publish(server.graph, SHOP, [unit(f"m{n}.py", [f"f{n}"]) for n in range(200)])
    await server.impact(SHOP, "f0")
    await server.graph.delete_graph(api.DeleteGraphRequest(scope=SHOP))
    await server.memory.loaded()
    assert not server.memory._held


async def test_after_any_edits_memory_answers_as_the_store_does(server, settings):
    chance, paths = random.Random(1), ["a.py", "b.py", "c.py", "tests/test_d.py"]
    ids = [f"{path}::{name}" for path in paths for name in ("f", "test_g", "C", "C.m")]
    kinds, sureness = ("calls", "overrides", "reads"), ("exact", "inferred", "guess")

    def drawn(path):
        own = [each for each in ids if each.startswith(path)]
        picks = [list(map(chance.choice, (own, kinds, ids, (1, 2), sureness))) for _ in range(4)]
        text = "\n" * 5 + " ".join(chance.choices(["f", "m", "é_f", "f$", "C.m", "mf"], k=2)) + "\n"
        names = ["f", "test_g", "class C", "method C.m"]
        return unit(path, names, [edge(*pick) for pick in picks], text)

    await publish(server.graph, SHOP, map(drawn, paths))
    async with open_wiring(settings) as command:
        for _ in range(6):
            changed, gone = chance.sample(paths[1:], 2)
            await publish(server.graph, SHOP, map(drawn, ["a.py", changed]), removed=[gone])
            assert await server.is_held(SHOP, ids[0])
            for symbol in ids[:4]:
                asked = api.GetImpactRequest(scope=SHOP, symbols=[symbol])
                stored = await command.runtime.services.graph.get_impact(asked)
                assert await server.impact(SHOP, symbol) == stored


def test_the_word_index_knows_whole_words():
    texts = {"a": "add_item(x)", "b": "é add-item $add", "c": "item;add", "d": ""}
    index = WordIndex().changed((), {path: words_of(text) for path, text in texts.items()})
    assert index.files_with(["add"]) == index.files_with(["add-item"]) == {"b", "c"}
    assert index.files_with(["add_item"]) == {"a"}
    edited = index.changed({"a", "b"}, {"b": words_of("add_item")})
    assert (edited.files_with(["add"]), edited.files_with(["add_item"])) == ({"c"}, {"b"})
    assert index.files_with(["add_item"]) == {"a"}

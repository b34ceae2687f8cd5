"""`record`, and what the graph makes of it."""

from rootward.v1 import graph_pb2 as graph
from rootward.v1.common_pb2 import CONFIDENCE_INFERRED, CONFIDENCE_OBSERVED, EDGE_KIND_CALLS
from tests.agent.coverage import rules


async def callers(shop, symbol):
    request = graph.GetNeighboursRequest(
        scope=await shop.indexed(),
        symbol=symbol,
        direction=graph.DIRECTION_IN,
        kinds=[EDGE_KIND_CALLS],
    )
    found = await shop.services.graph.get_neighbours(request)
    return [(edge.source, edge.line, edge.confidence) for edge in found.edges]


async def impact(shop, symbol):
    request = graph.GetImpactRequest(scope=await shop.indexed(), symbols=[symbol])
    found = await shop.services.graph.get_impact(request)
    return {step.symbol.name: step.via.confidence for step in found.tests}, found


async def test_observed_edges_lapse_with_their_code_and_only_their_tests_run_again(project):
    shop = project()
    assert (await callers(shop, "tenth"), (await impact(shop, "tenth"))[0]) == ([], {})

    recorded = await shop.record()
    counts = recorded.counts
    assert (recorded.ran, recorded.failed, counts.tests, counts.functions) == (3, 1, 3, 5)
    assert await callers(shop, "tenth") == [("rules.py::total", 24, CONFIDENCE_OBSERVED)]
    tests, found = await impact(shop, "tenth")
    assert tests == dict.fromkeys(["test_b_small", "test_c_large"], CONFIDENCE_OBSERVED)
    assert [step.symbol.name for step in found.callers] == ["total"]
    # Only the first test ran it. The others took its result from a cache.
    assert len((await impact(shop, "base_rate"))[0]) == 3

    shop.edit("rules.py", rules.FAULT, f"x += 0\n        {rules.FIX}")
    assert await callers(shop, "tenth") == []
    assert await callers(shop, "half") == [("rules.py::total", 25, CONFIDENCE_OBSERVED)]
    tests, found = await impact(shop, "tenth")
    assert tests == dict.fromkeys(["test_b_small", "test_c_large"], CONFIDENCE_INFERRED)
    assert any("out of date for 2 tests" in note for note in found.notes)

    again = await shop.record()
    assert (again.ran, again.failed, again.counts) == (2, 0, counts)
    assert await callers(shop, "tenth") == [("rules.py::total", 25, CONFIDENCE_OBSERVED)]
    assert (await shop.record()).ran == 0

    shop.edit("tests/test_totals.py", "test_b_small", "test_b_little")
    assert (await shop.record()).counts.tests == 3
    assert set((await impact(shop, "tenth"))[0]) == {"test_b_little", "test_c_large"}

    await shop.services.graph.delete_graph(graph.DeleteGraphRequest(scope=shop.scope))
    assert await callers(shop, "tenth") == []


async def test_a_suite_that_cannot_be_recorded_says_so(project):
    recorded = await project({"rules.py": rules.CODE}).record(test="true")
    assert recorded.counts.tests == 0
    assert recorded.notes[0].startswith("Nothing was recorded of `true`")


async def test_a_recording_rules_no_test_out_once_data_has_changed(project):
    shop = project(
        {
            "prices.py": "def cut():\n    return 1\n\n\ndef total():\n"
            '    return cut() if "sale" in open("mode.txt").read() else 0\n',
            "mode.txt": "plain\n",
            "README.md": "Prices.\n",
            "tests/test_prices.py": "import prices\n\n\ndef test_cut():\n    assert prices.cut()\n"
            "\n\ndef test_total():\n    assert prices.total() == 0\n",
        }
    )
    await shop.record()
    shop.edit("README.md", "Prices", "Totals")
    assert set((await impact(shop, "cut"))[0]) == {"test_cut"}

    shop.edit("mode.txt", "plain", "sale")
    tests, found = await impact(shop, "cut")
    assert set(tests) == {"test_cut", "test_total"}
    assert any("Data or templates have changed since 2 tests" in note for note in found.notes)

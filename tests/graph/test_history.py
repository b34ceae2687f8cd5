import random

import pytest

from rootward.bus import key
from rootward.errors import Code, RootwardError
from rootward.v1 import graph_pb2 as api
from rootward.v1.common_pb2 import Flow, Scope, Snapshot, Unit
from tests.graph.drawing import begin, calls, edge, edges, publish, symbols, unit


def elsewhere(scope, **changes):
    return Scope(**{"tenant": scope.tenant, "repository": scope.repository} | changes)


async def text(graph, scope, path):
    return (await graph.read_file(api.ReadFileRequest(scope=scope, path=path))).text


async def pin(graph, scope, holder="run"):
    await graph.pin_snapshot(api.PinSnapshotRequest(scope=scope, holder=holder))


async def refusal(call):
    with pytest.raises(RootwardError) as raised:
        await call
    return raised.value


async def test_a_draft_is_seen_only_once_published(graph, scope):
    draft = await begin(graph, scope)
    await graph.write_units(api.WriteUnitsRequest(**draft, units=calls("f > g")))
    assert (await refusal(symbols(graph, scope))).reason == "not_indexed"
    assert (await refusal(symbols(graph, draft["scope"]))).code == Code.NOT_FOUND

    request = api.PublishSnapshotRequest(**draft, snapshot=Snapshot(commit="abc"))
    snapshot = (await graph.publish_snapshot(request)).snapshot

    assert await symbols(graph, scope) == ["m.py", "m.py::f", "m.py::g"]
    assert (snapshot.commit, snapshot.files, snapshot.symbols, snapshot.edges) == ("abc", 1, 3, 3)
    assert dict(snapshot.languages) == {"python": 1}
    assert (await graph.publish_snapshot(request)).snapshot == snapshot
    late = graph.write_units(api.WriteUnitsRequest(**draft, removed=["m.py"]))
    assert (await refusal(late)).code == Code.CONFLICT


async def test_an_abandoned_draft_leaves_no_trace_and_cannot_go_on(graph, scope):
    await publish(graph, scope, calls("a.py::f > b.py::g"))
    before = await symbols(graph, scope), await edges(graph, scope)
    stale = await begin(graph, scope)
    changes = [unit("a.py", ["other"]), *calls("c.py::new > c.py::new")]
    await graph.write_units(api.WriteUnitsRequest(**stale, units=changes, removed=["b.py"]))
    assert (await symbols(graph, scope), await edges(graph, scope)) == before

    await begin(graph, scope)
    late = graph.publish_snapshot(api.PublishSnapshotRequest(**stale))
    assert (await refusal(late)).reason == "draft_discarded"
    assert (await publish(graph, scope)).scope.snapshot == 2
    assert (await symbols(graph, scope), await edges(graph, scope)) == before
    assert await text(graph, scope, "a.py") == "pass\n"


async def test_repeated_requests_and_pieces_double_nothing(graph, scope):
    (whole,) = calls("f > g", "g > h")
    first = Unit(path="m.py", content_hash="1", text="", symbols=whole.symbols[:2])
    second = Unit(path="m.py", continued=True, symbols=whole.symbols[2:], edges=whole.edges[:1])
    third = Unit(path="m.py", continued=True, edges=whole.edges[1:])
    draft = await begin(graph, scope)
    for units in ([first, second], [first, second], [second], [third], [third]):
        await graph.write_units(api.WriteUnitsRequest(**draft, units=units))
    snapshot = (await graph.publish_snapshot(api.PublishSnapshotRequest(**draft))).snapshot

    assert (snapshot.files, snapshot.symbols, snapshot.edges) == (1, 4, 5)
    assert (len(await symbols(graph, scope)), len(await edges(graph, scope))) == (4, 5)


async def test_two_calls_on_one_line_keep_both_flows(graph, scope):
    twice = [
        edge("m.py::f", "flows", "m.py::g", 3, confidence, [Flow(parameter="x", value=value)])
        for confidence, value in (("inferred", "1"), ("exact", "2"))
    ]
    await publish(graph, scope, [unit("m.py", ["f", "g"], twice)])
    flows = [Flow(parameter="x", value="1"), Flow(parameter="x", value="2")]
    merged = edge("m.py::f", "flows", "m.py::g", 3, "exact", flows)
    assert await edges(graph, scope, kinds=["EDGE_KIND_FLOWS"]) == [merged]


async def test_a_pinned_snapshot_outlives_the_ones_around_it(graph, graph_runtime, scope):
    versions = [unit("m.py", [f"f{n}"], text=f"{n}\n") for n in range(4)]
    scopes = []
    for version in versions:
        scopes.append((await publish(graph, scope, [version])).scope)
        if len(scopes) == 2:
            await pin(graph, scope)

    async def stored():
        keys = [key(scope.tenant, "text", "shop", version.content_hash) for version in versions]
        found = await graph_runtime.bus.blobs.get_many(keys)
        return [name in found for name in keys]

    assert await symbols(graph, scopes[1]) == ["m.py", "m.py::f1"]
    assert await text(graph, scopes[1], "m.py") == "1\n"
    assert (await refusal(symbols(graph, scopes[2]))).reason == "no_snapshot"
    assert await stored() == [False, True, False, True]

    await graph.unpin_snapshot(api.UnpinSnapshotRequest(scope=scope, holder="run"))
    await publish(graph, scope)
    assert (await refusal(symbols(graph, scopes[1]))).reason == "no_snapshot"
    assert await stored() == [False, False, False, True]


async def test_a_replaced_snapshot_stays_readable_for_a_while(runtime):
    graph, scope = runtime.services.graph, Scope(tenant="t", repository="r")
    first = await publish(graph, scope, [unit("m.py", ["old"])])
    await publish(graph, scope, [unit("m.py", ["new"])])
    assert await symbols(graph, first.scope) == ["m.py", "m.py::old"]


async def test_branches_share_text_and_the_first_is_the_default(graph, scope):
    main, topic = elsewhere(scope, line="main"), elsewhere(scope, line="a.topic/é")
    await publish(graph, main, [unit("m.py", ["f"], text="same\n")])
    await publish(graph, topic, [unit("m.py", ["g"], text="same\n")])
    await publish(graph, topic, [unit("m.py", ["h"], text="changed\n")])

    assert await symbols(graph, scope) == ["m.py", "m.py::f"]
    assert await text(graph, main, "m.py") == "same\n"
    assert (
        "did you mean `main`"
        in (await refusal(symbols(graph, elsewhere(scope, line="mian")))).message
    )


async def test_tenants_are_apart_and_deleting_spares_the_other(graph, scope):
    other = elsewhere(scope, tenant=f"{scope.tenant}-2")
    await publish(graph, scope, [unit("m.py", ["mine"])])
    assert (await refusal(symbols(graph, other))).reason == "not_indexed"
    await publish(graph, other, calls("theirs > theirs"))
    assert await symbols(graph, scope, names=["theirs"]) == []
    assert await edges(graph, scope, targets=["m.py::theirs"]) == []

    await graph.delete_graph(api.DeleteGraphRequest(scope=other))
    assert (await refusal(symbols(graph, other))).reason == "not_indexed"
    assert await text(graph, scope, "m.py") == "pass\n"
    assert (await publish(graph, other)).symbols == 0
    await graph.delete_graph(api.DeleteGraphRequest(scope=other))


async def test_deleting_a_line_takes_only_the_texts_that_no_other_has(graph, graph_runtime, scope):
    async def texts():
        names = [key(scope.tenant, "text", scope.repository, each.content_hash) for each in units]
        return len(await graph_runtime.bus.blobs.get_many(names))

    tree, units = elsewhere(scope, line="tree"), [unit("m.py", text=f"{n}\n") for n in range(3)]
    await publish(graph, scope, units[:1])
    for each in units:
        await publish(graph, tree, [each])
        await pin(graph, tree, each.content_hash)
    assert await texts() == 3

    for _ in range(2):
        await graph.delete_line(api.DeleteLineRequest(scope=tree))
    assert "tree" not in (await graph.list_lines(api.ListLinesRequest(scope=scope))).lines
    assert (await refusal(symbols(graph, tree))).reason == "not_indexed"
    assert (await texts(), await text(graph, scope, "m.py")) == (1, "0\n")


async def test_names_stay_data(graph, scope):
    path = 'it\'s "a" `b` $at }) \\ ; -- 日本🙂' + "x" * 9000
    await publish(graph, scope, [unit(path, ["f"], [edge(f"{path}::f", "calls", f"{path}::f")])])
    assert await symbols(graph, scope, paths=[path]) == [path, f"{path}::f"]
    assert len(await edges(graph, scope, targets=[f"{path}::f"])) == 2


async def test_filters_combine(graph, scope):
    guess = edge("b.py::f", "calls", "a.py::g", confidence="guess")
    drawn = calls("a.py::f > a.py::g", "tests/t.py::f > a.py::g", "a.py::g > a.py::f")
    await publish(graph, scope, [*drawn, unit("b.py", ["class f"], [guess])])

    assert await symbols(graph, scope, names=["f"], exclude_tests=True) == ["a.py::f", "b.py::f"]
    assert await symbols(graph, scope, names=["f"], paths=["b.py"]) == ["b.py::f"]
    assert await symbols(graph, scope, ids=["a.py::f", "a.py::g", "?"], names=["g"]) == ["a.py::g"]
    assert await symbols(graph, scope, kinds=["SYMBOL_KIND_CLASS"]) == ["b.py::f"]
    to_g = {"targets": ["a.py::g"], "kinds": ["EDGE_KIND_CALLS"]}
    assert [e.source for e in await edges(graph, scope, **to_g)] == ["a.py::f", "tests/t.py::f"]
    assert await edges(graph, scope, **to_g, sources=["b.py::f", "?"], include_guesses=True) == [
        guess
    ]


async def test_every_snapshot_of_a_random_history_equals_a_fresh_load(graph, scope):
    chance, files, history = random.Random(7), {}, []
    paths = [f"{name}.py" for name in "abcde"]
    for step in range(12):
        removed = chance.sample(paths, 1)
        changed = [
            unit(
                path,
                ["f", f"g{step}"],
                [edge(f"{path}::f", "calls", f"{chance.choice(paths)}::f", step)],
                text=f"{step}\n",
            )
            for path in chance.sample(paths, 2)
        ]
        files = {p: u for p, u in files.items() if p not in removed} | {u.path: u for u in changed}
        snapshot = await publish(graph, scope, changed, removed)
        if step % 4 == 3:
            await pin(graph, snapshot.scope, f"run{step}")
            history.append((snapshot, list(files.values())))

    for snapshot, units in history:
        fresh = await publish(graph, elsewhere(scope, repository="fresh"), units)
        assert await symbols(graph, snapshot.scope) == await symbols(graph, fresh.scope)
        assert await edges(graph, snapshot.scope) == await edges(graph, fresh.scope)
        assert (snapshot.symbols, snapshot.edges) == (fresh.symbols, fresh.edges)
        listed = graph.list_units(api.ListUnitsRequest(scope=snapshot.scope))
        digests = {u.path: u.digest async for batch in listed for u in batch.units}
        assert digests == {u.path: u.digest for u in units}
        await graph.delete_graph(api.DeleteGraphRequest(scope=fresh.scope))


async def test_branches_that_start_from_each_other_stay_apart_and_whole(graph, scope):
    chance, paths = random.Random(3), [f"{name}.py" for name in "abcd"]

    def version(path):
        # Few, so that branches come upon each other's.
        n = chance.randrange(3)
        return unit(path, ["f", f"g{n}"], [edge(f"{path}::f", "calls", f"{paths[n]}::f")], f"{n}\n")

    files = {"0": {path: version(path) for path in paths}}
    await publish(graph, elsewhere(scope, line="0"), files["0"].values())
    for step in range(1, 16):
        name, base = chance.choice(sorted(files)), None
        if step % 5 == 0:
            await graph.delete_line(api.DeleteLineRequest(scope=elsewhere(scope, line=min(files))))
            del files[min(files)]
        else:
            if step % 5 in (1, 3):
                files[str(step)], name, base = files[name], str(step), Scope(line=name)
                await begin(graph, elsewhere(scope, line=name), base)
            removed, changed = chance.choice(paths), version(chance.choice(paths))
            kept = {path: each for path, each in files[name].items() if path != removed}
            files[name] = kept | {changed.path: changed}
            await publish(graph, elsewhere(scope, line=name), [changed], [removed], base)

        for name, units in files.items():
            branch = elsewhere(scope, line=name)
            expected = sorted(s.id for each in units.values() for s in each.symbols)
            assert await symbols(graph, branch) == expected
            assert await symbols(graph, branch, names=["f"]) == [f"{p}::f" for p in sorted(units)]
            found = await edges(graph, branch, targets=[f"{p}::f" for p in paths], kinds=[3])
            assert sorted(map(str, found)) == sorted(str(u.edges[0]) for u in units.values())
            assert [await text(graph, branch, p) for p in units] == [u.text for u in units.values()]


async def test_a_base_is_of_the_same_repository_and_for_a_new_branch(graph, scope):
    theirs = (await publish(graph, scope, calls("f > g"))).scope
    for other in elsewhere(scope, tenant=f"{scope.tenant}-2"), elsewhere(scope, repository="other"):
        assert (await refusal(begin(graph, other, theirs))).reason == "not_indexed"
    assert (await refusal(begin(graph, scope, theirs))).code == Code.INVALID


async def test_an_edit_lists_what_it_changed_and_moves_the_counts(graph, scope):
    first = await publish(graph, scope, [unit(f"{name}.py", ["f"]) for name in "abc"])
    await pin(graph, scope)
    await publish(graph, scope, [unit("a.py", ["f", "g"])])
    third = await publish(graph, scope, removed=["b.py"])

    async def changed(since):
        listed = graph.list_units(api.ListUnitsRequest(scope=scope, since=since))
        return [(u.path, bool(u.digest)) async for batch in listed for u in batch.units]

    assert await changed(first.scope.snapshot) == [("a.py", True), ("b.py", False)]
    assert (await refusal(changed(2))).reason == "no_snapshot"
    assert (third.files, third.symbols, third.edges, third.languages) == (2, 5, 3, {"python": 2})
    assert not (await publish(graph, scope, removed=["a.py", "c.py"])).languages

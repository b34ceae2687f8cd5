"""What only a server shows."""

import socket
import uuid
from base64 import b64encode
from collections import Counter
from hashlib import blake2b

import pytest
from neo4j import AsyncGraphDatabase

from rootward.bus import key
from rootward.config.loading import load_settings
from rootward.errors import RootwardError
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import DeleteGraphRequest, DeleteLineRequest
from rootward_cli.wiring import open_runtime
from tests.graph.drawing import calls, publish, symbols, unit


async def test_a_server_that_is_down_is_named(environment):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        url = f"bolt://127.0.0.1:{unserved.getsockname()[1]}"
        async with open_runtime(
            load_settings(environment | {"ROOTWARD_GRAPH_URL": url})
        ) as runtime:
            with pytest.raises(RootwardError, match=f"{url} can't be reached") as raised:
                await symbols(runtime.services.graph, Scope(tenant="t", repository="r"))
    assert raised.value.exit_status == 3


@pytest.mark.stack
async def test_a_wrong_password_is_named(environment, bolt):
    if not bolt["ROOTWARD_GRAPH_USER"]:
        pytest.skip("this Memgraph server has no users")
    settings = load_settings(environment | bolt | {"ROOTWARD_GRAPH_PASSWORD": "mistyped"})
    async with open_runtime(settings) as runtime:
        with pytest.raises(RootwardError, match="refused the sign-in"):
            await symbols(runtime.services.graph, Scope(tenant="t", repository="r"))


@pytest.mark.stack
async def test_only_changes_are_written_and_nothing_is_left_behind(environment, bolt):
    settings = load_settings(environment | bolt | {"ROOTWARD_GRAPH_KEEP_SECONDS": "0"})
    scope = Scope(tenant=uuid.uuid4().hex, repository="r")
    auth = settings.graph.user, settings.graph.password

    async def stored():
        async with AsyncGraphDatabase.driver(settings.graph.url, auth=auth) as driver:
            nodes = await driver.execute_query("MATCH (n) WHERE NOT n:Format RETURN n.version")
            edges = await driver.execute_query("MATCH ()-[e]->() RETURN e.version")
        return Counter(version for (version,) in nodes.records + edges.records)

    async with open_runtime(settings) as runtime:
        graph, before = runtime.services.graph, await stored()
        await publish(graph, scope, calls(*(f"{n}.py::f > m.py::f" for n in range(20)), "f > old"))
        loaded = await stored()
        await publish(graph, scope, calls("f > new"))
        edited = await stored()
        assert edited.total() == loaded.total()
        assert (edited - loaded).total() == 3 + 3  # A unit's symbols and its edges.

        topic = Scope(tenant=scope.tenant, repository="r", line="topic")
        await publish(graph, topic, base=Scope(line="default"))
        assert (await stored() - edited).keys() == {None}, "no symbol or edge was copied"
        await graph.delete_line(DeleteLineRequest(scope=topic))
        assert await stored() == edited

        await publish(graph, scope, [unit("m.py", ["f"])])
        await graph.delete_graph(DeleteGraphRequest(scope=scope))
        assert await stored() == before


@pytest.mark.stack
async def test_graphs_of_the_first_format_are_dropped(environment, bolt):
    settings = load_settings(environment | bolt)
    auth = settings.graph.user, settings.graph.password
    async with AsyncGraphDatabase.driver(settings.graph.url, auth=auth) as driver:
        await driver.execute_query("MATCH (n) DETACH DELETE n")
        old = "(:Unit {since: 1})-[:HOLDS]->(:Symbol {since: 1})-[:OF]->(:Id), (:Line), (:Snapshot)"
        await driver.execute_query(f"CREATE (:Format {{version: 1}}), {old}")
        async with open_runtime(settings) as runtime:
            with pytest.raises(RootwardError, match="not indexed"):
                await symbols(runtime.services.graph, Scope(tenant="t", repository="r"))
        assert not (await driver.execute_query("MATCH (n) WHERE NOT n:Format RETURN n")).records


@pytest.mark.stack
async def test_a_branch_that_an_earlier_replica_begins_during_an_upgrade_is_apart(
    environment, bolt
):
    settings, scope = load_settings(environment | bolt), Scope(tenant="late", repository="r")
    auth = settings.graph.user, settings.graph.password
    digest = blake2b(f"{key('late', 'r', 'default')}\n".encode(), digest_size=15).digest()
    old = {"key": b64encode(digest).decode(), "repository": key("late", "r"), "name": "default"}
    async with open_runtime(settings) as runtime:
        graph = runtime.services.graph
        with pytest.raises(RootwardError, match="not indexed"):
            await symbols(graph, scope)
        async with AsyncGraphDatabase.driver(settings.graph.url, auth=auth) as driver:
            await driver.execute_query("CREATE (l:Line) SET l = $old, l.head = 1", old=old)
        await publish(graph, scope, [unit("m.py", ["f"])])
        assert "m.py::f" in await symbols(graph, scope)

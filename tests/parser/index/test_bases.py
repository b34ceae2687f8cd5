"""A new branch starts from the nearest snapshot of another, and equals a rebuild."""

import pytest

from rootward.checkouts import working_tree_branch
from rootward.v1.graph_pb2 import DeleteLineRequest
from rootward.v1.inference_pb2 import EnrichRequest
from rootward.v1.parser_pb2 import DeleteLineFilesRequest
from rootward.v1.vector_pb2 import DeleteLineTextRequest, SearchRequest
from rootward_parser.index.state import state_key
from tests.parser.indexing import SHOP, TOTAL_CALLS_PRICE, index, text_of
from tests.repositories import run_git, write_repository

FILES = SHOP | {f"shop/part{n}.py": f"def part{n}():\n    return {n}\n" for n in range(12)}
MOVED = {"shop/prices.py": "from shop.tax import price\n", "shop/tax.py": "def price(item): ...\n"}


@pytest.fixture
def branch(runtime, tmp_path):
    """Indexes some files as a branch of one repository, from a folder of that branch's own."""

    async def indexed(line, files, **scope):
        folder = write_repository(tmp_path / line.replace(":", "-"), files, git=False)
        return await index(runtime, folder, **{"repository": "shop", "line": line} | scope)

    return indexed


async def hits(runtime, indexed, query):
    found = await runtime.services.vector.search(SearchRequest(scope=indexed.scope, query=query))
    return [(hit.symbol.id, hit.score, hit.meaning.description) for hit in found.hits]


async def delete(runtime, scope):
    services = runtime.services
    await services.graph.delete_line(DeleteLineRequest(scope=scope))
    await services.vector.delete_line_text(DeleteLineTextRequest(scope=scope))
    await services.parser.delete_line_files(DeleteLineFilesRequest(scope=scope))


@pytest.mark.parametrize("deleted", ["main", "topic"])
async def test_only_the_differences_are_linked_and_either_branch_can_go(runtime, branch, deleted):
    files = {"main": FILES, "topic": {p: t for p, t in (FILES | MOVED).items() if "mail" not in p}}
    indexed = {"main": await branch("main", FILES)}
    await hits(runtime, indexed["main"], "price")
    indexed["topic"] = await branch("topic", files["topic"])

    assert (indexed["topic"].result.linked, indexed["topic"].scope.snapshot) == (3, 1)
    request = EnrichRequest(scope=indexed["topic"].scope)
    *_, last = [step async for step in runtime.services.inference.enrich(request)]
    assert 0 < last.result.derived <= 3

    await delete(runtime, indexed.pop(deleted).scope)
    ((kept, _),) = indexed.items()
    edited = files[kept] | {"shop/part0.py": "from shop.cart import total\ntotal(1)\n"}
    after, rebuilt = await branch(kept, edited), await branch(kept, edited, repository="rebuilt")
    assert after.result.linked == 1 and after.same_graph(rebuilt)
    assert await text_of(runtime, after, "shop/cart.py") == SHOP["shop/cart.py"]
    for query in "price", "send part":
        assert await hits(runtime, after, query) == await hits(runtime, rebuilt, query)


async def test_the_same_files_get_a_snapshot_of_their_own(branch):
    first, second = await branch("main", FILES), await branch("copy", FILES)

    assert (second.scope.line, second.result.linked) == ("copy", 0) and second.same_graph(first)


async def test_the_nearest_branch_is_the_base(runtime, repository):
    folder = repository(FILES)

    async def commit(name, start, files):
        run_git(folder, "checkout", "-qb", name, start)
        write_repository(folder, files)
        return (await index(runtime, folder, ref=name)).result.linked

    await index(runtime, folder, ref="main")
    assert await commit("release", "main", {f"shop/part{n}.py": "x = 1\n" for n in range(5)}) == 5
    assert await commit("hotfix", "release", {"new.py": ""}) == 1
    assert await commit("feature", "main", {"new.py": ""}) == 1


async def test_nothing_starts_from_a_colleagues_tree_or_another_tenant(branch):
    await branch(working_tree_branch("ann", "one"), FILES)

    assert (await branch(working_tree_branch("ann", "two"), FILES)).result.linked == 0
    assert (await branch(working_tree_branch("bob", "one"), FILES)).result.linked == 16
    assert (await branch("main", FILES)).result.linked == 16
    assert (await branch("topic", FILES, tenant="rival")).result.linked == 16


@pytest.mark.parametrize("lost", ["keys", "reads", "files", "words"])
async def test_a_base_that_has_lost_data_still_gives_a_whole_branch(runtime, branch, lost):
    main = await branch("main", FILES | MOVED)
    if lost == "words":
        await runtime.services.vector.delete_line_text(DeleteLineTextRequest(scope=main.scope))
    else:
        await runtime.bus.blobs.delete_under(f"{state_key(main.scope)}.{lost}")

    topic, rebuilt = await branch("topic", FILES), await branch("topic", FILES, repository="again")
    assert TOTAL_CALLS_PRICE in topic.pairs("calls") and topic.same_graph(rebuilt)
    assert await hits(runtime, topic, "price") == await hits(runtime, rebuilt, "price")

"""An update does only what a change calls for, and recovers from whatever went before."""

import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import aclosing, closing
from dataclasses import replace

import pytest

from rootward.errors import Code, RootwardError
from rootward.v1.graph_pb2 import DeleteGraphRequest
from rootward.v1.parser_pb2 import DeleteCheckoutRequest
from rootward.v1.vector_pb2 import DeleteTextRequest, SearchRequest
from rootward_cli.wiring import open_runtime
from rootward_parser.index import link_pool, reads
from rootward_parser.languages import language_for
from rootward_parser.parse import batches, cache
from rootward_parser.service import Parser
from tests.contracts.bus import running
from tests.parser.indexing import SHOP, TOTAL_CALLS_PRICE, index, request_for, text_of
from tests.repositories import run_git

RENAMED = "def cost(item):\n    return 1\n"


async def search(runtime, indexed, query):
    found = await runtime.services.vector.search(SearchRequest(scope=indexed.scope, query=query))
    return {hit.symbol.id for hit in found.hits}


async def test_nothing_changed(runtime, repository):
    folder = repository(SHOP)
    first = await index(runtime, folder)
    os.utime(folder / "shop/cart.py")
    again = await index(runtime, folder)
    assert (again.scope, again.result.parsed, again.result.linked) == (first.scope, 0, 0)


async def test_an_edit_links_only_what_it_can_affect(runtime, repository):
    folder = repository(SHOP)
    first = await index(runtime, folder)
    (folder / "shop/prices.py").write_text("\n\n" + SHOP["shop/prices.py"])
    moved = await index(runtime, folder)
    assert (moved.result.parsed, moved.result.linked) == (1, 1)
    (folder / "shop/prices.py").write_text(RENAMED)
    renamed = await index(runtime, folder)
    assert (renamed.result.parsed, renamed.result.linked) == (1, 2)
    assert renamed.pairs("calls") == set()
    assert "shop/prices.py::cost" in await search(runtime, renamed, "cost")
    assert await text_of(runtime, first, "shop/prices.py") == SHOP["shop/prices.py"]


async def test_readers_are_found_in_every_pass(runtime, repository, monkeypatch):
    monkeypatch.setattr(link_pool, "FILES_PER_PASS", 2)
    callers = {f"caller{number}.py": "from prices import cost\ncost(1)\n" for number in range(5)}
    folder = repository({**callers, "other.py": "print()\n", "prices.py": ""})
    assert not (await index(runtime, folder)).pairs("calls")
    (folder / "prices.py").write_text(RENAMED)
    defined = await index(runtime, folder)
    assert defined.pairs("calls") == {(path, "prices.py::cost") for path in callers}
    assert defined.result.linked == 6


async def test_the_reads_of_a_superseded_pass_go(runtime, repository, settings, monkeypatch):
    monkeypatch.setattr(reads, "MAX_SUPERSEDED", 4)
    folder = repository({f"m{number}.py": "print()\n" for number in range(8)})
    await index(runtime, folder)
    for edited, linked in ((6, 6), (7, 8)):
        for number in range(edited):
            (folder / f"m{number}.py").write_text(f"print({edited})\n")
        assert (await index(runtime, folder)).result.linked == linked
    with closing(sqlite3.connect(settings.home / "index/blobs.db")) as blobs:
        assert len(blobs.execute("SELECT key FROM blobs WHERE key LIKE '%.sets.%'").fetchall()) == 1


async def test_an_edit_that_keeps_size_and_time_is_seen(runtime, repository):
    folder = repository(SHOP, git=False)
    file = folder / "shop/mail.py"
    status = file.stat()
    await index(runtime, folder)
    file.write_text(SHOP["shop/mail.py"].replace("send", "post"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "shop/mail.py::post" in (await index(runtime, folder)).symbols


async def test_a_content_is_parsed_once_for_each_tenant(runtime, repository):
    folder = repository(SHOP)
    await index(runtime, folder)
    run_git(folder, "mv", "shop/mail.py", "shop/post.py")
    moved = await index(runtime, folder)
    assert moved.result.parsed == 0
    assert await search(runtime, moved, "send") <= {"shop/post.py::send", "shop/post.py"}
    assert (await index(runtime, repository(SHOP, name="copy"))).result.parsed == 0
    assert (await index(runtime, folder, tenant="other")).result.parsed == 4


async def test_a_commit_alone_makes_a_snapshot(runtime, repository):
    folder = repository(SHOP)
    await index(runtime, folder)
    run_git(folder, "commit", "-qm", "Nothing", "--allow-empty")
    indexed = await index(runtime, folder)
    assert indexed.result.snapshot.commit == run_git(folder, "rev-parse", "HEAD").strip()
    assert indexed.result.linked == 0


async def test_facts_that_went_with_another_repository_are_parsed_again(runtime, repository):
    folder = repository(SHOP, git=False)
    await index(runtime, folder)
    twin = await index(runtime, repository(SHOP, name="twin", git=False))
    await runtime.services.parser.delete_checkout(DeleteCheckoutRequest(scope=twin.scope))
    (folder / "shop/prices.py").write_text(RENAMED)
    indexed = await index(runtime, folder)
    assert (indexed.result.parsed, indexed.pairs("calls")) == (2, set())


@pytest.mark.parametrize(
    "loss",
    [
        "graph",
        "text",
        "DELETE FROM blobs",
        "DELETE FROM blobs WHERE key LIKE '%.keys.%'",
        "DELETE FROM blobs WHERE key LIKE '%.reads.%'",
        "UPDATE blobs SET value = x'00' WHERE key NOT LIKE '%.summary'",
    ],
)
async def test_whatever_is_lost_is_rebuilt(runtime, repository, settings, loss):
    folder = repository(SHOP, git=False)
    scope = (await index(runtime, folder)).scope
    if loss == "graph":
        await runtime.services.graph.delete_graph(DeleteGraphRequest(scope=scope))
    elif loss == "text":
        await runtime.services.vector.delete_text(DeleteTextRequest(scope=scope))
    else:
        with closing(sqlite3.connect(settings.home / "index/blobs.db")) as blobs, blobs:
            assert blobs.execute(loss).rowcount
    (folder / "shop/mail.py").unlink()
    indexed = await index(runtime, folder)
    assert indexed.same_graph(await index(runtime, folder, tenant="rebuild"))
    assert "shop/cart.py::total" in await search(runtime, indexed, "total")
    assert "shop/mail.py::send" not in await search(runtime, indexed, "send")
    assert await text_of(runtime, indexed, "shop/cart.py") == SHOP["shop/cart.py"]


async def test_damaged_files_are_rebuilt(settings, repository):
    folder = repository(SHOP, git=False)
    async with open_runtime(settings) as runtime:
        first = await index(runtime, folder)
    databases = list(settings.home.rglob("*.db"))
    assert len(databases) >= 3
    for database in databases:
        data = database.read_bytes()
        first_page = int.from_bytes(data[16:18])
        database.write_bytes(data[:first_page].ljust(len(data), b"\xff"))
    async with open_runtime(settings) as runtime:
        again = await index(runtime, folder)
        assert again.same_graph(first)
        assert "shop/cart.py::total" in await search(runtime, again, "total")


@pytest.mark.parametrize("step", ["publish", "linker"])
async def test_a_fault_in_a_language_costs_only_edges(runtime, repository, monkeypatch, step):
    def fail(*arguments):
        raise KeyError("unforeseen")

    monkeypatch.setattr(language_for(".py"), step, fail)
    indexed = await index(runtime, repository(SHOP, git=False))
    assert "shop/cart.py::total" in indexed.symbols
    assert "linking failed (KeyError('unforeseen'))" in indexed.skipped["shop/cart.py"]


async def test_a_failure_at_any_write_is_made_good(runtime, repository, monkeypatch):
    """Each round lets one more write through, and then undoes the edit."""
    folder = repository(SHOP, git=False)
    first = await index(runtime, folder)
    allowed = None

    def failing(write):
        async def call(request):
            nonlocal allowed
            if allowed == 0:
                raise RootwardError(Code.UNAVAILABLE, "Gone.")
            allowed = allowed and allowed - 1
            return await write(request)

        return call

    for owner, names in (
        (runtime.services.graph, ("begin_snapshot", "write_units", "publish_snapshot")),
        (runtime.services.vector, ("begin_text", "write_text")),
        (runtime.bus.blobs, ("put_many", "delete_many")),
    ):
        for name in names:
            monkeypatch.setattr(owner, name, failing(getattr(owner, name)))
    for writes in range(30):
        (folder / "shop/prices.py").write_text(f"{RENAMED}# {writes}\n")
        allowed = writes
        (outcome,) = await asyncio.gather(index(runtime, folder), return_exceptions=True)
        allowed = None
        (folder / "shop/prices.py").write_text(SHOP["shop/prices.py"])
        healed = await index(runtime, folder)
        assert healed.same_graph(first)
        assert "shop/prices.py::price" in await search(runtime, healed, "price")
        if not isinstance(outcome, RootwardError):
            break
    assert 8 < writes < 29


async def test_several_at_once_make_one_snapshot(runtime, repository):
    folder = repository(SHOP, git=False)
    runs = await asyncio.gather(*(index(runtime, folder) for _ in range(8)))
    assert {run.scope.snapshot for run in runs} == {1}
    assert sum(run.result.parsed for run in runs) == 4


async def test_a_caller_that_leaves_frees_the_repository(runtime, repository):
    folder = repository(SHOP | {f"{n}.txt": "" for n in range(100)}, git=False)
    async with aclosing(Parser(runtime).index(request_for(folder))) as steps:
        assert (await anext(steps)).progress.stage == "reading"
    assert (await index(runtime, folder)).pairs("calls") == {TOTAL_CALLS_PRICE}


async def test_a_killed_command_leaves_a_whole_snapshot(runtime, repository, environment):
    folder = repository(SHOP, git=False)
    await index(runtime, folder)
    for number in range(200):
        (folder / f"shop/m{number}.py").write_text(
            f"from shop.cart import total\ntotal({number})\n"
        )
    command = [sys.executable, "-m", "rootward_cli", "index", folder, "--structure-only"]
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    await process.stderr.readuntil(b"Linking")
    process.kill()
    await process.wait()
    indexed = await index(runtime, folder)
    assert indexed.result.parsed == 0
    assert indexed.same_graph(await index(runtime, folder, tenant="rebuild"))


async def test_parsing_spreads_over_a_shared_bus(runtime, repository, monkeypatch):
    monkeypatch.setattr(cache, "BATCH_BYTES", 1)
    shared = replace(runtime, serving=True, bus=replace(runtime.bus, shared=True))
    folder, taken, unpack = repository(SHOP, git=False), [], batches.unpack

    def watched(data, kind):
        taken.extend([data] * (kind is batches.Batch))
        return unpack(data, kind)

    monkeypatch.setattr(batches, "unpack", watched)
    async with running(Parser(shared).work()):
        steps = [step async for step in Parser(shared).index(request_for(folder))]
    assert steps[-1].result.parsed == len(taken) == 4
    assert (await index(runtime, folder)).pairs("calls") == {TOTAL_CALLS_PRICE}


async def test_a_caller_that_stops_reading_does_not_hold_up_the_next(runtime, repository):
    folder = repository({f"m{number}.py": f"x = {number}\n" for number in range(100)}, git=False)
    async with aclosing(runtime.services.parser.index(request_for(folder))) as stalled:
        assert (await anext(stalled)).HasField("progress")
        async with asyncio.timeout(120):
            assert (await index(runtime, folder)).result.parsed == 0
        assert [step async for step in stalled][-1].result.parsed == 100

import asyncio
import socket
import threading
from collections import Counter

import pytest

from rootward.errors import Code, RootwardError
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward.v1.inference_pb2 import EnrichRequest
from rootward.v1.parser_pb2 import Source
from rootward.v1.vector_pb2 import SearchRequest
from rootward_gateway.repositories.uploads import Uploads
from rootward_graph.service import GraphService
from rootward_vector.service import Vector
from tests.gateway.repositories.test_repositories import IN_SHOP, is_drained, refusal, tar_of
from tests.waiting import eventually


def delete(served, name="shop"):
    request = pb.DeleteRepositoryRequest(scope=Scope(repository=name))
    return served.operator.gateway.delete_repository(request)


def left_on_disk(tmp_path):
    index = tmp_path / "home/index"
    return [*index.glob("text/*/*"), *index.glob("clones/*")]


@pytest.mark.parametrize("through", ["the gateway", "the vector service"])
@pytest.mark.slow
async def test_deleting_during_searches_is_whole_and_no_search_goes_wrong(
    served, git_host, tmp_path, through
):
    vector = served.operator.vector if through == "the gateway" else served.runtime.services.vector
    request = SearchRequest(scope=Scope(tenant="local", repository="shop"), query="total")

    async def search():
        while not done.is_set():
            try:
                found = await vector.search(request)
                answers["hits" if found.hits else "nothing"] += 1
            except RootwardError as error:
                answers[error.code] += 1
                await asyncio.sleep(0.02)

    answers = Counter()
    for _ in range(4):
        await served.operator.add_repository(f"{git_host.url}/shop")
        await served.operator.wait_for("shop")
        done, before = asyncio.Event(), answers["hits"]
        async with asyncio.TaskGroup() as tasks:
            for _ in range(6):
                tasks.create_task(search())
            await eventually(lambda before=before: answers["hits"] > before)
            await delete(served)
            done.set()
        assert not left_on_disk(tmp_path)
        assert not await served.operator.repositories()
    assert Code.INTERNAL not in answers
    if through == "the gateway":
        assert answers.keys() <= {"hits", Code.NOT_FOUND}


def hold_up(monkeypatch, owner, name):
    """Make a method wait on its first call. Gives the events of its arrival and its release."""
    arrived, released, method = asyncio.Event(), asyncio.Event(), getattr(owner, name)

    async def waiting(*arguments):
        if not arrived.is_set():
            arrived.set()
            await released.wait()
        return await method(*arguments)

    monkeypatch.setattr(owner, name, waiting)
    return arrived, released


async def test_an_enrichment_that_a_deletion_overtakes_leaves_nothing(
    served, shop_repository, tmp_path, monkeypatch
):
    async def enrich():
        request = EnrichRequest(scope=IN_SHOP, without_chat=True, everything=True)
        return [step async for step in served.operator.inference.enrich(request)]

    arrived, released = hold_up(monkeypatch, Vector, "write_meanings")
    enriching = asyncio.create_task(refusal(enrich()))
    await arrived.wait()
    await delete(served)
    released.set()
    assert (await enriching).reason == "no_repository"
    assert not left_on_disk(tmp_path)


async def test_an_upload_that_a_deletion_overtakes_is_not_kept(served, monkeypatch):
    gateway, archive = served.operator.gateway, tar_of({"a.py": b"x = 1\n"})
    for upload in ("first", "second"):
        await gateway.upload_piece(pb.UploadPieceRequest(upload=upload, number=1, data=archive))
    await gateway.add_repository(pb.AddRepositoryRequest(name="shop", upload="first"))
    await served.operator.wait_for("shop")
    arrived, released = hold_up(monkeypatch, Uploads, "keep")
    again = pb.RefreshRepositoryRequest(scope=IN_SHOP, upload="second")
    refreshing = asyncio.create_task(refusal(gateway.refresh_repository(again)))
    await arrived.wait()
    await delete(served)
    released.set()
    assert (await refreshing).reason == "no_repository"
    assert not await served.runtime.bus.uploads.get_many(["local.uploaded.shop"])


async def test_a_deletion_that_fails_halfway_finishes_by_itself(
    served, shop_repository, tmp_path, monkeypatch
):
    async def away(*_):
        raise RootwardError(Code.UNAVAILABLE, "The graph service is away.", retry_after=0.05)

    async def is_gone():
        return not await served.operator.repositories()

    with monkeypatch.context() as patch:
        patch.setattr(GraphService, "delete_graph", away)
        assert (await refusal(delete(served))).code == Code.UNAVAILABLE
        assert (await refusal(served.operator.search("shop", "total"))).code == Code.NOT_FOUND
    await eventually(is_gone, 30)
    assert not left_on_disk(tmp_path)


async def test_a_repository_that_is_added_again_outlives_its_deletions_job(
    served, shop_repository, git_host
):
    await delete(served)
    await served.operator.add_repository(f"{git_host.url}/shop")
    await eventually(lambda: is_drained(served, "delete"))
    await served.operator.wait_for("shop")
    assert await served.operator.search("shop", "total")


async def test_a_git_host_that_hangs_does_not_hold_up_a_deletion(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.setblocking(False)
        url = "http://{}:{}".format(*silent.getsockname())
        served = await serve(SERVER_GIT_URLS=url)
        await served.operator.add_repository(f"{url}/shop")
        fetch, _ = await asyncio.get_running_loop().sock_accept(silent)
        with fetch:
            async with asyncio.timeout(30):
                await delete(served)
    assert not await served.operator.repositories()
    assert not left_on_disk(tmp_path)


async def test_nor_does_a_command_that_waits_for_such_a_host(served, git_host, tmp_path):
    async def index():
        request = pb.IndexLocalRequest(source=Source(url=f"{git_host.url}/shop"))
        return [each.step async for each in served.operator.gateway.index_local(request)]

    def hang(*_):
        loop.call_soon_threadsafe(asked.set)
        answer.wait()

    name = (await index())[-1].result.snapshot.scope.repository
    loop, asked, answer = asyncio.get_running_loop(), asyncio.Event(), threading.Event()
    git_host.before_each_answer(hang)
    indexing = asyncio.create_task(refusal(index()))
    try:
        async with asyncio.timeout(30):
            await asked.wait()
            await delete(served, name)
    finally:
        answer.set()
    assert (await indexing).reason == "no_repository"
    assert not left_on_disk(tmp_path)

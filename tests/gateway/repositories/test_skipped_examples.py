"""The daemon sends a command only as many skipped files as it shows."""

from rootward.v1.gateway_pb2 import IndexLocalRequest, ListSkippedRequest
from rootward.v1.parser_pb2 import SkippedFiles, Source


async def test_the_rest_are_counted_and_all_are_recorded(served, repository):
    folder = repository({"a.py": "", "go.sum": "", **{f"{n}.png": "" for n in range(5)}})
    gateway = served.operator.gateway

    async def skipped(**fields):
        request, found = (
            IndexLocalRequest(source=Source(folder=str(folder)), **fields),
            SkippedFiles(),
        )
        async for response in gateway.index_local(request):
            found.MergeFrom(response.step.skipped)
        return [file.path for file in found.files], dict(found.unlisted), response.step.result

    paths, unlisted, result = await skipped(skipped_examples=2)
    assert (paths, unlisted) == (["0.png", "1.png", "go.sum"], {"an image": 3})
    recorded = await gateway.list_skipped(ListSkippedRequest(scope=result.snapshot.scope))
    assert len(recorded.files) == 6
    (folder / "new.png").touch()
    paths, unlisted, _ = await skipped()
    assert (len(paths), unlisted) == (7, {})

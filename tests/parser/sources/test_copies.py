"""Commits, URLs and uploads."""

import base64
import io
import random
import sqlite3
import tarfile
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rootward.errors import Code, RootwardError
from rootward.v1.graph_pb2 import DeleteGraphRequest, PinSnapshotRequest
from rootward.v1.parser_pb2 import DeleteCheckoutRequest, ReadArchiveRequest
from rootward_cli.wiring import open_runtime
from tests.parser.indexing import SHOP, TOTAL_CALLS_PRICE, index, with_limits
from tests.repositories import run_git, write_repository

PASSWORD = "s3cret-t0ken"


async def archive_of(runtime, indexed):
    """Each member's content, or a link's target."""
    replies = runtime.services.parser.read_archive(ReadArchiveRequest(scope=indexed.scope))
    data = b"".join([reply.data async for reply in replies])
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as tar:
        return {entry.name: entry.linkname or tar.extractfile(entry).read() for entry in tar}


async def upload(runtime, files, links=()):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, target in dict(links).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    await runtime.bus.uploads.put_many({"local.upload.one": data.getvalue()})
    return "local.upload.one"


async def test_a_url_at_any_kind_of_ref(runtime, repository):
    folder = repository(SHOP)
    first = run_git(folder, "rev-parse", "HEAD").strip()
    run_git(folder, "tag", "-am", "One", "v1")
    run_git(folder, "branch", "old/stable")
    write_repository(folder, {"new.py": ""})
    head = await index(runtime, url=folder.as_uri())
    assert head.files == {*SHOP, "new.py"}
    assert (head.result.snapshot.url, head.result.snapshot.root) == (folder.as_uri(), "")
    for ref in ("v1", "old/stable", first, first[:8]):
        indexed = await index(runtime, url=folder.as_uri(), ref=ref)
        assert (indexed.files, indexed.result.snapshot.commit) == (set(SHOP), first)
        assert (indexed.result.parsed, indexed.scope.repository) == (0, head.scope.repository)


async def test_each_snapshot_keeps_its_archive(runtime, repository):
    large = random.Random(1).randbytes(5 << 20)
    folder = repository(SHOP | {"large.bin": large})
    (folder / "inside").symlink_to("shop/cart.py")
    (folder / "shop/up").symlink_to("..")
    (folder / "outside").symlink_to("shop/up/../elsewhere")
    write_repository(folder, {})
    first = await index(runtime, url=folder.as_uri())
    assert (await index(runtime, url=folder.as_uri())).scope == first.scope
    write_repository(folder, {"large.bin": b"\0"})
    second = await index(runtime, url=folder.as_uri())
    assert (second.scope.snapshot, second.result.linked) == (2, 0)
    files = {path: text.encode() for path, text in SHOP.items()}
    files |= {"inside": "shop/cart.py", "shop/up": ".."}
    assert await archive_of(runtime, first) == files | {"large.bin": large}
    assert await archive_of(runtime, second) == files | {"large.bin": b"\0"}


async def test_a_ref_of_a_folder_ignores_the_working_tree(runtime, repository):
    folder = repository(SHOP)
    (folder / "shop/cart.py").unlink()
    indexed = await index(runtime, folder / "shop", ref="main")
    assert indexed.pairs("calls") == {TOTAL_CALLS_PRICE}
    assert "README.md" not in indexed.files
    assert (await archive_of(runtime, indexed)).keys() == SHOP.keys()


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ({"url": "--upload-pack=true"}, "not a git URL"),
        ({"url": "ext::true"}, "not a git URL"),
        ({"url": "ssh://-oProxyCommand=true/x"}, "not a git URL"),
        ({"url": "file://{folder}/missing"}, "no git repository"),
        ({"url": "file://{folder}", "ref": "--upload-pack=true"}, "can't be a branch"),
        ({"url": "file://{folder}", "ref": "main:refs/heads/x"}, "can't be a branch"),
        ({"url": "file://{folder}", "ref": "nope"}, "no branch, tag or commit `nope`"),
        ({"url": "file://{folder}", "ref": "abcdef12"}, "no branch, tag or commit"),
        ({"folder": "{folder}", "ref": "nope"}, "no branch, tag or commit"),
        ({"folder": "{folder}/missing"}, "check the path"),
        ({"archive": "local.upload.missing"}, "not stored"),
        ({}, "No source"),
    ],
)
async def test_a_bad_source_is_refused_in_a_sentence(runtime, repository, source, sentence):
    folder = repository({"a.txt": ""})
    with pytest.raises(RootwardError, match=sentence) as refused:
        await index(runtime, **{name: text.format(folder=folder) for name, text in source.items()})
    assert refused.value.exit_status == 2


@pytest.fixture
def private_url(repository):
    """A repository on a web server that asks for a password."""
    folder = repository(SHOP)
    run_git(folder, "update-server-info")
    expected = "Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode()

    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == expected:
                super().do_GET()
                return
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/.git"
        server.shutdown()


async def test_credentials_are_used_and_kept_nowhere(runtime, private_url, settings):
    for credentials in ({}, {"username": "ada", "password": "wrong-one"}):
        with pytest.raises(RootwardError, match="refused access") as refused:
            await index(runtime, url=private_url, **credentials)
        assert "wrong-one" not in refused.value.message
    given = await index(runtime, url=private_url, username="ada", password=PASSWORD)
    inline = await index(runtime, url=private_url.replace("//", f"//ada:{PASSWORD}@"))
    assert given.files == set(SHOP)
    assert (inline.scope, inline.result.snapshot.url) == (given.scope, private_url)
    stored = [path.read_bytes() for path in settings.home.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in data for data in stored)


async def test_an_upload_cannot_reach_outside(runtime):
    files = {f"shop-1.0/{path}": text for path, text in SHOP.items()}
    unsafe = {"../up.py": "", "/root.py": "", "shop-1.0/out/in.py": "", "shop-1.0/.git/config": ""}
    archive = await upload(runtime, files | unsafe, links={"shop-1.0/out": "/tmp"})
    indexed = await index(runtime, archive=archive)
    assert (indexed.files, indexed.pairs("calls")) == (set(SHOP), {TOTAL_CALLS_PRICE})
    assert indexed.skipped.keys() == {"../up.py", "/root.py", "out", "out/in.py"}
    assert (await archive_of(runtime, indexed)).keys() == SHOP.keys()
    with pytest.raises(RootwardError, match="not stored"):
        await index(runtime, archive=archive, tenant="other")


async def test_a_new_upload_updates_its_repository(runtime):
    package = {f"./{path}": text for path, text in SHOP.items() if "/" in path}
    await index(runtime, archive=await upload(runtime, package), repository="shop")
    edited = package | {"./shop/mail.py": "def post(): pass\n", "./node_modules/a/b.js": ""}
    indexed = await index(runtime, archive=await upload(runtime, edited), repository="shop")
    assert (indexed.scope.snapshot, indexed.result.parsed) == (2, 1)
    assert "shop/mail.py::post" in indexed.symbols
    assert indexed.skipped == {"node_modules/": "installed dependencies"}


async def test_a_broken_or_oversized_upload_is_refused(settings):
    async with open_runtime(with_limits(settings, max_copy_bytes=100_000)) as runtime:
        archive = await upload(runtime, {"zeros.txt": "0" * 200_000})
        with pytest.raises(RootwardError, match="more than 100,000 bytes"):
            await index(runtime, archive=archive)
        whole = (await runtime.bus.uploads.get_many([await upload(runtime, SHOP)]))[archive]
        for data in (whole[: len(whole) // 2], b"PK\3\4 a zip", b""):
            await runtime.bus.uploads.put_many({archive: data})
            with pytest.raises(RootwardError, match="not a whole gzipped tar"):
                await index(runtime, archive=archive)


async def test_deleting_leaves_nothing(runtime, repository, settings):
    indexed = await index(runtime, url=repository(SHOP).as_uri())
    await runtime.services.parser.delete_checkout(DeleteCheckoutRequest(scope=indexed.scope))
    await runtime.services.graph.delete_graph(DeleteGraphRequest(scope=indexed.scope))
    with closing(sqlite3.connect(settings.home / "index/blobs.db")) as blobs:
        assert blobs.execute("SELECT key FROM blobs").fetchall() == []
    assert not any((settings.home / "index/clones").iterdir())
    with pytest.raises(RootwardError) as refused:
        await archive_of(runtime, indexed)
    assert refused.value.code == Code.NOT_FOUND


@pytest.fixture
def no_grace(environment):
    """A replaced snapshot goes at once, unless it is pinned."""
    environment["ROOTWARD_GRAPH_KEEP_SECONDS"] = "0"


@pytest.mark.slow
async def test_a_pinned_snapshot_keeps_its_files_however_many_follow(no_grace, runtime):
    first = await index(runtime, archive=await upload(runtime, {"n.txt": "first"}))
    await runtime.services.graph.pin_snapshot(PinSnapshotRequest(scope=first.scope, holder="run"))
    for n in range(101):
        await index(runtime, archive=await upload(runtime, {"n.txt": str(n)}))
    assert await archive_of(runtime, first) == {"n.txt": b"first"}


async def test_contents_are_freed_with_the_last_snapshot_that_has_them(
    no_grace, runtime, monkeypatch
):
    blobs, written = runtime.bus.blobs, set()
    put_many = blobs.put_many

    async def noting(values):
        written.update(name for name in values if ".pack." in name)
        await put_many(values)

    monkeypatch.setattr(blobs, "put_many", noting)
    snapshots = [
        await index(runtime, archive=await upload(runtime, {"same.txt": "a", "new.txt": str(n)}))
        for n in range(6)
    ]
    # The first pack holds same.txt, and the last two the latest new.txt.
    assert (len(written), len(await blobs.get_many(list(written)))) == (6, 3)
    assert await archive_of(runtime, snapshots[5]) == {"same.txt": b"a", "new.txt": b"5"}

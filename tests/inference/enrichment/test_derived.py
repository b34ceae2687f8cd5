import asyncio
import shutil
import struct
from dataclasses import replace

import pytest

from rootward.errors import RootwardError
from rootward.v1.inference_pb2 import EmbedRequest, EnrichRequest, EnrichResult, ListTagsRequest
from rootward_inference import assembly
from rootward_inference.enrichment.backlog import FILES_AT_ONCE, Backlog
from rootward_vector.assembly import assemble
from rootward_vector.stores import EVERYTHING, Corpus
from tests.doubles.model import ScriptedModel
from tests.inference.chatting import configured
from tests.inference.enriching import DEFINITIONS, SHOP, enrich, meanings
from tests.repositories import index, write_repository
from tests.waiting import eventually


@pytest.fixture
def embedder(environment):
    with ScriptedModel(models=("words",)) as served:
        environment["ROOTWARD_EMBED_URL"] = served.url
        yield served


@pytest.fixture
def shop(repository):
    return repository(SHOP, git=False)


async def test_without_any_model_every_symbol_has_a_meaning(runtime, shop):
    scope = await index(runtime.services, shop)
    result = await enrich(runtime, scope)
    found = {name: each.meaning for name, each in (await meanings(runtime, scope)).items()}
    assert DEFINITIONS | {"shop/prices.py::RATE", "tests/test_cart.py::test_total"} <= set(found)
    taxed = found["shop/prices.py::with_tax"]
    assert taxed.description == "With tax (function). Add value-added tax to an amount."
    assert not taxed.author
    assert "auth" in found["shop/cart.py::check_password"].tags
    assert found["tests/test_cart.py::test_total"].tags == ["testing"]
    assert result.derived == len(found)
    assert result.notes[0].startswith("Search will use words alone.")


async def test_behavioural_nodes_lend_their_roles(runtime, repository):
    source = """\
from flask import Flask

app = Flask(__name__)


@app.post("/orders")
def place(db):
    db.execute("INSERT INTO orders VALUES (1)")
"""
    scope = await index(runtime.services, repository({"web.py": source}, git=False))
    await enrich(runtime, scope)
    placed = (await meanings(runtime, scope))["web.py::place"].meaning
    assert {"api", "database"} <= set(placed.tags)
    assert "/orders" in placed.description


async def test_the_vocabulary_can_be_extended(environment, shop):
    async with configured(environment) as runtime:
        await enrich(runtime, scope := await index(runtime.services, shop))
    async with configured(environment, ENRICH_TAGS="billing='tax invoic*'") as runtime:
        await enrich(runtime, scope)
        assert (
            "billing" in (await meanings(runtime, scope))["shop/prices.py::with_tax"].meaning.tags
        )
        listed = await runtime.services.inference.list_tags(ListTagsRequest())
    assert {"auth", "billing"} <= {tag.name for tag in listed.tags}


async def test_tests_and_variables_are_embedded_only_on_request(embedder, runtime, shop):
    scope = await index(runtime.services, shop)
    await enrich(runtime, scope)
    assert {n for n, each in (await meanings(runtime, scope)).items() if each.model} == DEFINITIONS
    await enrich(runtime, scope, everything=True)
    found = await meanings(runtime, scope)
    assert found["shop/prices.py::RATE"].model == "words"
    assert found["tests/test_cart.py::test_total"].model == "words"


async def test_only_new_texts_are_embedded(embedder, runtime, shop, repository):
    await enrich(runtime, scope := await index(runtime.services, shop))
    embedder.embedded.clear()
    assert await enrich(runtime, scope, catch_up=True) == EnrichResult()
    fork = await index(runtime.services, repository(SHOP, "fork", git=False))
    assert (await enrich(runtime, fork)).embedded == len(DEFINITIONS)
    (shop / "shop/prices.py").write_text(SHOP["shop/prices.py"].replace("Add value", "Apply value"))
    result = await enrich(runtime, await index(runtime.services, shop), catch_up=True)
    assert (result.derived, result.embedded) == (1, 1)
    word, headline = embedder.embedded
    assert word == "apply"
    assert headline == "shop prices: with tax. Apply value-added tax to an amount"


async def test_an_edit_moves_its_own_vector_and_its_files_alone(embedder, runtime, shop):
    async def vectors():
        await enrich(runtime, scope := await index(runtime.services, shop))
        question = await runtime.services.inference.embed(EmbedRequest(texts=["parcel"]))
        store = (await assemble(runtime).open(scope)).store
        return {
            key: cosine
            for corpus in (Corpus.DEFINITIONS, Corpus.FILES)
            for key, cosine in (
                await store.match_vector(
                    scope, corpus, "words", question.vectors[0], EVERYTHING, 50
                )
            ).items()
        }

    before = await vectors()
    remark = "    # A heavy parcel costs more, and so does a parcel abroad.\n    return with_tax(w"
    (shop / "shop/cart.py").write_text(
        SHOP["shop/cart.py"].replace("    return with_tax(w", remark)
    )
    after = await vectors()
    nearer = {key for key, cosine in after.items() if cosine > before.get(key, 0) + 1e-6}
    assert nearer == {"shop/cart.py", "shop/cart.py::shipping"}


async def test_tenants_share_no_vectors(embedder, runtime, shop):
    sent = []
    for tenant in ("one", "two"):
        await enrich(runtime, await index(runtime.services, shop, tenant))
        sent.append(set(embedder.embedded))
        embedder.embedded.clear()
    assert sent[0] == sent[1]
    assert len(sent[0]) > len(DEFINITIONS)


async def test_another_model_replaces_every_vector_and_an_outage_none(environment, embedder, shop):
    async def models(**variables):
        async with configured(environment, **variables) as runtime:
            result = await enrich(runtime, scope := await index(runtime.services, shop))
            found = await meanings(runtime, scope)
            return {found[name].model for name in DEFINITIONS}, result.notes

    assert await models() == ({"words"}, [])
    embedder.models = ("newer",)
    assert await models() == ({"newer"}, [])
    embedder.key = "changed"
    held, (note,) = await models()
    assert held == {"newer"}
    assert "ROOTWARD_EMBED_API_KEY" in note


async def test_a_lost_search_index_gets_its_meanings_back(environment, settings, shop):
    for _ in range(2):
        shutil.rmtree(settings.home / "index/text", ignore_errors=True)
        shutil.rmtree(settings.home / "index/text", ignore_errors=True)
        async with configured(environment) as runtime:
            result = await enrich(runtime, await index(runtime.services, shop), catch_up=True)
        assert result.derived > len(DEFINITIONS)


async def test_a_query_does_not_wait_for_a_large_backlog(environment, shop):
    async with configured(environment, ENRICH_CATCH_UP=5) as runtime:
        result = await enrich(runtime, scope := await index(runtime.services, shop), catch_up=True)
        assert "run `rootward enrich`" in result.notes[0]
        assert not await meanings(runtime, scope)


async def test_a_query_out_of_time_leaves_the_rest_to_the_next(environment, repository):
    folder = repository({f"m{n}.py": "def f(): ...\n" for n in range(5)}, git=False)
    async with configured(environment, ENRICH_CATCH_UP_SECONDS=0) as runtime:
        scope = await index(runtime.services, folder)
        notes = [(await enrich(runtime, scope, catch_up=True)).notes for _ in range(5)]
        assert notes[0] == ["Search uses words alone for 4 files; run `rootward enrich`."]
        assert not notes[-1]
        assert len(await meanings(runtime, scope)) == 10


async def test_vectors_have_length_one(embedder, runtime):
    answer = await runtime.services.inference.embed(EmbedRequest(texts=["a b b", ""]))
    assert answer.model == "words"
    lengths = [sum(x * x for (x,) in struct.iter_unpack("<f", v)) for v in answer.vectors]
    assert lengths == pytest.approx([1, 1])


@pytest.mark.parametrize("files", [{}, {"model.onnx": "junk", "tokenizer.json": "junk"}])
async def test_a_folder_without_a_working_model_leaves_words(environment, repository, shop, files):
    folder = repository(files, "model", git=False)
    async with configured(environment, EMBED_FOLDER=folder) as runtime:
        with pytest.raises(RootwardError) as raised:
            await runtime.services.inference.embed(EmbedRequest(texts=["a"]))
        assert raised.value.reason == "no_embedder"
        result = await enrich(runtime, await index(runtime.services, shop))
    assert result.derived > len(DEFINITIONS)
    assert str(folder) in result.notes[0]


async def test_on_a_server_a_few_files_do_not_queue_behind_many(runtime, repository, shop):
    many = {f"m{n}.py": "def f():\n    pass\n" for n in range(FILES_AT_ONCE + 1)}
    large = await index(runtime.services, repository(many, "large", git=False))
    replica = assembly.assemble(replace(runtime, serving=True))

    async def result(scope):
        return [step async for step in replica.enrich(EnrichRequest(scope=scope))][-1].result

    queued = asyncio.create_task(result(large))
    await eventually(lambda: runtime.bus.queues.depth("embed"))
    async with asyncio.timeout(30):
        assert (await result(await index(runtime.services, shop))).derived > len(DEFINITIONS)
    assert not queued.done()
    worker = asyncio.create_task(replica.work())
    assert (await queued).derived == 2 * len(many)
    worker.cancel()
    await asyncio.gather(worker, return_exceptions=True)


async def test_a_pass_after_an_edit_reads_little_and_equals_a_whole_one(
    runtime, repository, tmp_path, monkeypatch
):
    def routes(**views):
        head = "from flask import Flask\nimport views\napp = Flask('')\n"
        rules = (f"app.add_url_rule('/{url}', view_func=views.{v})\n" for url, v in views.items())
        return {"web.py": head + "".join(rules)}

    files = {"views.py": "def place(): ...\ndef drop(): ...\n", "apart.py": "def f(): ...\n"}
    folder, load, loaded = repository(files, git=False), Backlog.load, []

    async def noting(*arguments):
        loaded.append(await load(*arguments))
        return loaded[-1]

    monkeypatch.setattr(Backlog, "load", noting)
    await enrich(runtime, await index(runtime.services, folder))
    for number, edit in enumerate([routes(orders="place"), routes(carts="drop"), routes()]):
        scope = await index(runtime.services, write_repository(folder, edit, git=False))
        await enrich(runtime, scope)
        assert set(loaded[-1].wanted) == {"web.py", "views.py"}

        fresh = write_repository(tmp_path / str(number), files | edit, git=False)
        await enrich(runtime, rebuilt := await index(runtime.services, fresh))
        assert await meanings(runtime, scope) == await meanings(runtime, rebuilt)

"""Real models. TEST_LLM_URL and TEST_EMBED_URL name running servers to use."""

import asyncio
import json
import os
import shutil
import threading

import numpy as np
import pytest

from rootward.errors import RootwardError
from rootward.v1.inference_pb2 import EmbedRequest, GetModelRequest
from rootward.v1.vector_pb2 import SearchRequest
from rootward_inference.embedding.local import BULK, LocalModel
from tests.inference.chatting import chat, configured, pieces
from tests.inference.enriching import SHOP, authored, enrich, meanings
from tests.repositories import index
from tests.stack.llama import MINILM, WINDOW
from tests.waiting import eventually

pytestmark = pytest.mark.stack


@pytest.fixture
async def served(environment, chat_server):
    url = os.environ.get("TEST_EMBED_URL")
    embedder = {"EMBED_URL": url} if url else {"EMBED_FOLDER": MINILM}
    async with configured(environment, LLM_URL=chat_server, **embedder) as runtime:
        yield runtime


async def vectors(runtime, *texts):
    answer = await runtime.services.inference.embed(EmbedRequest(texts=texts))
    return answer.model, [np.frombuffer(vector, "<f4") for vector in answer.vectors]


async def test_the_server_tells_its_model_and_window(served):
    found = await served.services.inference.get_model(GetModelRequest())
    assert found.model and not found.window_assumed
    if "TEST_LLM_URL" not in os.environ:
        assert (found.model, found.context_window) == ("smollm2", WINDOW)


async def test_the_server_streams_counts_and_cuts_off(served):
    # vLLM caches whole blocks, of up to 128 tokens.
    question = "This is a quiz on geography. " * 20 + "Name the capital of France."
    *streamed, last = await pieces(served, question, temperature=0)
    assert "Paris" in last.reply.message.text == "".join(piece.text for piece in streamed)
    assert not last.reply.cut_off
    short = await chat(served, question, temperature=0, max_tokens=2)
    assert (short.cut_off, short.usage.completion_tokens) == (True, 2)
    assert short.usage.cached_tokens > 0


async def test_the_server_keeps_to_a_schema(served):
    schema = {"type": "object", "properties": {"even": {"type": "boolean"}}, "required": ["even"]}
    reply = await chat(served, "Is 4 even?", output_schema=json.dumps(schema), temperature=0)
    assert json.loads(reply.message.text)["even"] in (True, False)


async def test_the_servers_overflow_is_known(served):
    window = (await served.services.inference.get_model(GetModelRequest())).context_window
    with pytest.raises(RootwardError) as raised:
        await chat(served, "word " * window * 2)
    assert raised.value.reason == "context_overflow"


@pytest.mark.timeout(1200)
async def test_a_repository_is_enriched_by_real_models(served, repository):
    files = {"prices.py": SHOP["shop/prices.py"] + "\n\ndef halved(price):\n    return price / 2\n"}
    result = await enrich(served, scope := await index(served.services, repository(files)))
    assert not result.failed
    assert await authored(served, scope) == {
        "prices.py",
        "prices.py::with_tax",
        "prices.py::halved",
    }
    assert result.usage.completion_tokens > 0
    assert all(
        each.model for each in (await meanings(served, scope)).values() if each.meaning.author
    )


async def test_minilm_finds_code_by_meaning_alone(served, repository):
    scope = await index(served.services, repository(SHOP))
    await enrich(served, scope, without_chat=True)
    found = await served.services.vector.search(SearchRequest(scope=scope, query="verify login"))
    assert found.hits[0].symbol.name == "check_password"


async def test_a_vector_does_not_depend_on_its_batch(served):
    _, (alone,) = await vectors(served, "hash a password")
    _, (same, near, far, _) = await vectors(
        served, "hash a password", "scramble login secrets", "draw a chart", "long " * 5000
    )
    assert np.allclose(alone, same, atol=1e-5)
    assert same @ near > same @ far + 0.2


async def test_a_few_texts_do_not_wait_for_all_of_many(monkeypatch):
    model, lengths, going = LocalModel(MINILM), [], threading.Event()
    run = model._vectors

    def noted(batch):
        lengths.append(len(batch[0]))
        assert going.wait(60)
        return run(batch)

    monkeypatch.setattr(model, "_vectors", noted)
    many = asyncio.create_task(model.embed(["word " * 200] * (BULK - 1)))
    await eventually(lambda: lengths)
    few = asyncio.create_task(model.embed(["one", "two", "three"]))
    await asyncio.sleep(0.5)
    going.set()
    assert [len(each) for each in await asyncio.gather(many, few)] == [BULK - 1, 3]
    assert min(lengths[-5:]) > 200
    await model.close()


async def test_minilm_is_downloaded_once_and_is_the_model_of_the_folder(environment):
    async with configured(environment | {"HF_HUB_OFFLINE": "0"}) as runtime:
        downloaded, _ = await vectors(runtime, "text")
    async with configured(environment) as offline:
        assert (await vectors(offline, "text"))[0] == downloaded
    async with configured(environment, EMBED_FOLDER=MINILM) as in_folder:
        assert (await vectors(in_folder, "text"))[0] == downloaded


async def test_a_local_model_is_pooled_as_its_folder_says(environment, tmp_path):
    folder = shutil.copytree(MINILM, tmp_path / "model")
    (folder / "1_Pooling").mkdir()

    async def embedded(settings):
        (folder / "1_Pooling/config.json").write_text(json.dumps(settings), "utf-8-sig")
        async with configured(environment, EMBED_FOLDER=folder) as runtime:
            name, (vector,) = await vectors(runtime, "hash a password")
            return name, vector.tolist()

    mean = await embedded({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False})
    first = await embedded({"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True})
    assert mean[0] != first[0] and not np.allclose(mean[1], first[1], atol=0.01)
    assert await embedded({"pooling_mode": "cls"}) == first
    with pytest.raises(RootwardError, match="other pooling"):
        await embedded({"pooling_mode_lasttoken": True})

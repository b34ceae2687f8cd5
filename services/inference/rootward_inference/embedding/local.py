"""An embedding model on this machine, run by ONNX Runtime."""

import asyncio
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import xxhash

from rootward.config import Settings
from rootward.errors import Reason, RootwardError, not_ready
from rootward.network import Network, NetworkError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
MOST_THREADS = 8
BULK = 128
"""From this many texts on they are run in batches, which takes half the time. Quantisation then
makes each vector depend a little on the rest of its batch, so fewer are run one at a time."""
DOWNLOAD_PAUSE = 600
"""The seconds after a failed download in which queries don't try again."""

_QUERY_TEXTS = 2
_BATCH_TOKENS = 384
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class LocalModel:
    def __init__(self, folder: Path) -> None:
        weights = _weights_in(folder)
        if weights is None:
            raise _unavailable(f"{folder} lacks `model.onnx` or `{_TOKENIZER}`")
        self._folder, self._weights = folder, weights
        try:
            # By content, so that a replaced model never passes for the one before it.
            self.name = f"onnx-{xxhash.xxh3_64_hexdigest(weights.read_bytes())}"
        except OSError as error:
            raise _unavailable(f"{weights} can't be read ({error.strerror})") from error
        self._by_first_token = _pools_by_first_token(folder / _POOLING)
        self.name += "-cls" * self._by_first_token
        self._width = min(os.cpu_count() or 1, MOST_THREADS)
        self._threads = ThreadPoolExecutor(self._width)
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    async def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def embed(self, texts: Sequence[str]) -> list[Any]:
        if len(texts) <= _QUERY_TEXTS:
            # A query must not queue behind a repository's descriptions.
            return await asyncio.to_thread(
                lambda: [self._vectors([ids])[0] for ids in self._tokens(texts)]
            )
        tokens = await asyncio.to_thread(self._tokens, texts)
        batches = _batches(tokens) if len(texts) >= BULK else [[n] for n in range(len(texts))]
        # Only enough batches to keep the threads busy are handed over, so that calls take turns.
        loop, turns = asyncio.get_running_loop(), asyncio.Semaphore(2 * self._width)

        async def run(batch: list[int]) -> Any:
            async with turns:
                ids = [tokens[n] for n in batch]
                return await loop.run_in_executor(self._threads, self._vectors, ids)

        made = await asyncio.gather(*map(run, batches))
        placed = dict(zip(chain(*batches), chain(*made), strict=True))
        return [placed[n] for n in range(len(texts))]

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer, _ = self._load()
        return [tokenizer.encode(text).ids for text in texts]

    def _vectors(self, batch: list[list[int]]) -> Any:
        import numpy as np

        _, session = self._load()
        ids = np.array(batch, np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {each.name: given.get(each.name, ids * 0) for each in session.get_inputs()}
        output = session.run(None, inputs)[0]
        if output.ndim == 2:
            return output
        return output[:, 0] if self._by_first_token else output.mean(axis=1)

    def _load(self) -> tuple[Any, Any]:
        with self._loading:
            self._loaded = self._loaded or self._open()
            return self._loaded

    def _open(self) -> tuple[Any, Any]:
        # The runtime reads this as it is imported, and reports to its makers otherwise.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from onnxruntime.capi import onnxruntime_pybind11_state as faults
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(self._folder / _TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
            session = onnxruntime.InferenceSession(self._weights, options, ["CPUExecutionProvider"])
            return tokenizer.compile(), session
        except (
            OSError,
            ValueError,
            faults.Fail,
            faults.InvalidArgument,
            faults.InvalidGraph,
            faults.InvalidProtobuf,
            faults.NotImplemented,
        ) as error:
            message = f"The embedding model in {self._folder} is damaged; remove or replace it."
            raise not_ready(message, Reason.NO_EMBEDDER) from error


def _pools_by_first_token(config: Path) -> bool:
    """As sentence-transformers' file says. Without one, a text's vector is its tokens' mean."""
    if not config.exists():
        return False
    try:
        settings = dict(json.loads(config.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise _unavailable(f"{config} can't be read ({error})") from error
    flags = [name for name, on in settings.items() if name.startswith("pooling_mode_") and on]
    mode = settings.get("pooling_mode") or "+".join(name.split("_")[2] for name in flags)
    if mode not in ("cls", "mean"):
        raise _unavailable(f"{config} asks for other pooling than the mean or the first token")
    return mode == "cls"


def _batches(tokens: Sequence[Sequence[int]]) -> list[list[int]]:
    """The positions of texts of one length, which need no padding, in batches that fit a cache."""
    by_length: dict[int, list[list[int]]] = defaultdict(lambda: [[]])
    for position, ids in enumerate(tokens):
        batches = by_length[len(ids)]
        if len(batches[-1]) * len(ids) >= _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(position)
    return list(chain(*by_length.values()))


def open_local(settings: Settings, retry_download: bool) -> LocalModel:
    """The configured model, downloaded if need be. `retry_download` ignores a recent failure."""
    if settings.embed.folder:
        return LocalModel(Path(settings.embed.folder).expanduser())
    name = settings.embed.model or DEFAULT_MODEL
    folder = settings.home / "models" / name.replace("/", "--")
    if _weights_in(folder) is None:
        failed = folder.with_name(f"{folder.name}.failed")
        lately = failed.exists() and time.time() - failed.stat().st_mtime < DOWNLOAD_PAUSE
        offline = settings.environment.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes")
        obstacle = failed.read_text() if lately else ""
        if not (offline or (lately and not retry_download)):
            obstacle = _download(name, folder, Network.of(settings))
            if _weights_in(folder) is None:
                with suppress(OSError):
                    failed.parent.mkdir(parents=True, exist_ok=True)
                    failed.write_text(obstacle)
        if _weights_in(folder) is None:
            cause = f"The embedding model {name} can't be downloaded"
            if obstacle:
                raise not_ready(f"{cause}. {obstacle}", Reason.NO_EMBEDDER)
            raise _unavailable(cause)
    return LocalModel(folder)


def _download(name: str, folder: Path, network: Network) -> str:
    """Says nothing of success. Gives the message of a certificate or a proxy that is in the way."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    from rootward.network.sdks import route_hugging_face

    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
    route_hugging_face(network)
    try:
        # This fails at once without a network, where a download tries for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, _TOKENIZER), timeout=15)
        hub.hf_hub_download(name, _TOKENIZER, local_dir=folder)
        if name != DEFAULT_MODEL:
            with suppress(RemoteEntryNotFoundError):
                hub.hf_hub_download(name, _POOLING, local_dir=folder)
        for weights in _WEIGHTS:
            with suppress(RemoteEntryNotFoundError):
                hub.hf_hub_download(name, weights, local_dir=folder)
                break
    # The hub lets through the errors of whichever transport it uses.
    except Exception as error:  # noqa: BLE001
        return error.message if isinstance(error, NetworkError) else ""
    return ""


def _weights_in(folder: Path) -> Path | None:
    found = (folder / name for name in _WEIGHTS if (folder / name).is_file())
    return next(found, None) if (folder / _TOKENIZER).is_file() else None


def _unavailable(cause: str) -> RootwardError:
    message = f"{cause}; put an ONNX model in ROOTWARD_EMBED_FOLDER, or set ROOTWARD_EMBED_URL."
    return not_ready(message, Reason.NO_EMBEDDER)

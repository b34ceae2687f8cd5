"""Settings of the models."""

import json
import re
from typing import Literal

from msgspec import Struct, field

from rootward.config.kinds import Amount, Count, Limit, Seconds, Table, Url
from rootward.errors import invalid

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]

_OWN_FIELDS = ("model", "messages", "tools", "stream")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n(?:[!-~](?:[ -~]*[!-~])?)?", re.ASCII)


def _check_headers(section: str, headers: dict[str, str]) -> None:
    if not all(_HEADER.fullmatch(f"{name}\n{value}") for name, value in headers.items()):
        # Neither is repeated: a secret may be in the place of a name.
        message = f"`{section}.headers` has a name or value that HTTP can't carry; copy it again."
        raise invalid(message)


class LlmSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""
    """An OpenAI-compatible endpoint, such as http://127.0.0.1:8000/v1."""
    model: str = ""
    """The chat model's name. Empty means the only one served."""
    api_key: str = ""
    """Sent as a bearer token."""
    headers: dict[str, str] = field(default_factory=dict)
    """Further headers for `url`, such as a gateway's key. Their values are treated as secrets."""
    reasoning_effort: Effort = "default"
    """How hard agents think: `default`, `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or
    `max`. A level that the model lacks becomes the next higher one, or else its highest."""
    extra_body: Table = field(default_factory=dict)
    """Further fields of each chat request to `url`, over Rootward's own. In a variable: JSON, in
    which `null` leaves a field out."""
    timeout: Seconds = 600
    """How long the model may stay silent, before a reply or within one."""
    context_window: Limit = 0
    """The tokens that a prompt and its reply may take together. 0 asks the server."""
    max_tokens: Limit = 0
    """The most tokens in one reply. 0 means a quarter of the window, and at most 16,384, or 32,768
    for a model that thinks."""
    retries: Limit = 6
    """How often a call is repeated after a transient failure."""
    backoff: Seconds = 1
    """The wait before the first repeat. It doubles each time, unless the server names a wait."""
    concurrency: Count = 64
    """The most calls that one process makes at once."""
    bulk_concurrency: Count = 4
    """How many of those may be enrichment's. It gets one while someone is waiting for a reply."""
    priority: bool = False
    """Have vLLM serve agents before enrichment. It needs `--scheduling-policy priority`."""
    input_price: Amount = 0
    """The price of a million prompt tokens."""
    cached_price: Amount = 0
    """The price of a million prompt tokens that the server had cached. 0 means `input_price`."""
    output_price: Amount = 0
    """The price of a million reply tokens."""
    bulk_model: str = ""
    """A cheaper model for enrichment's descriptions. Empty means `model`, or the only one at
    `bulk_url`."""
    bulk_url: Url = ""
    """The bulk model's endpoint, if it is not `url`."""
    bulk_api_key: str = ""
    """Sent to `bulk_url` as a bearer token."""
    bulk_input_price: Amount = 0
    """The bulk model's price of a million prompt tokens."""
    bulk_output_price: Amount = 0
    """The bulk model's price of a million reply tokens. With neither, the prices above apply."""

    def __post_init__(self) -> None:
        _check_headers("llm", self.headers)
        if taken := [name for name in _OWN_FIELDS if name in self.extra_body]:
            message = f"`llm.extra_body` can't set `{taken[0]}`, which Rootward fills; remove it."
            raise invalid(message)
        try:
            json.dumps(self.extra_body, allow_nan=False)
        except (TypeError, ValueError):
            message = "`llm.extra_body` has a value that JSON lacks, such as a date; quote it."
            raise invalid(message) from None


class EmbedSettings(Struct, frozen=True, kw_only=True):
    enabled: bool = True
    """Turn this off to search by words alone, and never to download a model."""
    url: Url = ""
    """An OpenAI-compatible endpoint for embeddings. Empty means a local ONNX model."""
    model: str = ""
    """The name at `url` (default: the only one served), or else an ONNX model on Hugging Face
    (default: Xenova/all-MiniLM-L6-v2)."""
    api_key: str = ""
    """Sent to `url` as a bearer token."""
    headers: dict[str, str] = field(default_factory=dict)
    """Further headers for `url`. Their values are treated as secrets."""
    folder: str = ""
    """A folder with an ONNX model and its `tokenizer.json`, for machines without a network."""

    def __post_init__(self) -> None:
        _check_headers("embed", self.headers)


class EnrichSettings(Struct, frozen=True, kw_only=True):
    tags: dict[str, str] = field(default_factory=dict)
    """Further role tags, each with the words that suggest it: `billing = "invoice payment"`."""
    ask_above: Limit = 200_000
    """The estimated tokens above which the chat model is used only after the user agrees."""
    catch_up: Limit = 100_000
    """The most symbols that are enriched for a search, without being asked. 0 means none."""
    catch_up_wait: Limit = 1000
    """The most of those that a search waits for. More are enriched in the background."""
    catch_up_seconds: Limit = 60
    """How long a search waits at most. The next one goes on where it stopped."""
    background_seconds: Limit = 900
    """How long enrichment goes on in the background after a search. With 0, a search waits."""

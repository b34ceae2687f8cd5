"""Settings of the models."""

from msgspec import Struct

from rootward.config.kinds import Seconds, Url


class LlmSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""
    """An OpenAI-compatible endpoint, such as http://127.0.0.1:8000/v1."""
    model: str = ""
    """Empty means the only one served."""
    api_key: str = ""
    timeout: Seconds = 600


class EmbedSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""


class EnrichSettings(Struct, frozen=True, kw_only=True):
    pass

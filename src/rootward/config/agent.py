"""Settings of runs."""

from msgspec import Struct


class AgentSettings(Struct, frozen=True, kw_only=True):
    pass

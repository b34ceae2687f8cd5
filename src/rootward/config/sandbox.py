"""Settings of the sandbox."""

from msgspec import Struct


class SandboxSettings(Struct, frozen=True, kw_only=True):
    pass

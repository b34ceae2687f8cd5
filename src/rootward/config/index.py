"""Settings of indexing."""

from msgspec import Struct


class IndexSettings(Struct, frozen=True, kw_only=True):
    pass

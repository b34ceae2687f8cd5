"""Settings of the graph."""

from typing import Annotated

from msgspec import Meta, Struct

from rootward.config.kinds import Limit

BoltUrl = Annotated[
    str,
    Meta(
        pattern=r"^(bolt(\+ssc|\+s)?://[^\s/@]+/?)?$",
        description="a URL such as bolt://host:7687 or bolt+s://host:7687, without a password",
    ),
]


class GraphSettings(Struct, frozen=True, kw_only=True):
    url: BoltUrl = ""
    """A Memgraph server, such as bolt://127.0.0.1:7687. Empty means SQLite, in the home folder."""
    user: str = ""
    """Signs in to the server. Empty for one without authentication."""
    password: str = ""
    """The user's password."""
    keep_seconds: Limit = 900
    """How long a replaced snapshot stays readable. One that a run uses is kept for the run."""
    memory_mb: Limit = 256
    """The memory in which a server holds the snapshots that are queried most. 0 holds none."""

"""Settings of the search store's server."""

from typing import Annotated

from msgspec import Meta, Struct

from rootward.config.kinds import Seconds, Url
from rootward.config.serving import Port

Prefix = Annotated[
    str, Meta(pattern=r"^[A-Z][A-Za-z0-9_]{0,99}$", description="a capital, then letters or digits")
]


class WeaviateSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""
    """A Weaviate server, such as http://127.0.0.1:8080. Empty means SQLite, in the home folder."""
    grpc_host: str = ""
    """The host of its gRPC API, if that is not the host of `url`."""
    grpc_port: Port = 50051
    """The port of its gRPC API, which uses TLS if `url` does."""
    api_key: str = ""
    """A key that may create collections and tenants."""
    prefix: Prefix = "Rootward"
    """Starts the name of every collection, so that installations can share a server."""
    timeout: Seconds = 60
    """The deadline of one request."""

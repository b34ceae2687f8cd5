"""Settings of the MCP servers whose tools agents may use."""

from typing import Annotated

from msgspec import Meta, Struct

from rootward.config.kinds import Seconds, Url


class McpServer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: Url = ""
    headers: dict[str, str] = {}
    command: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    unattended: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    timeout: Seconds = 60

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise ValueError("A server has either a `url` or a `command`.")


class McpSettings(Struct, frozen=True, kw_only=True):
    servers: Annotated[
        dict[str, McpServer],
        Meta(
            description="a table (in a variable: JSON) of servers, each with a `url` or a list "
            "`command`, and any of `headers`, `environment`, `unattended`, `tenants` and `timeout`"
        ),
    ] = {}
    """The MCP servers that agents' definitions may name. docs/agents.md has their fields."""

"""Settings of servers, and of the commands that use one."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from rootward.config.kinds import Count, Limit, Seconds, Url

Port = Annotated[int, Meta(ge=0, le=65535, description="a port from 0 to 65535")]
Copies = Annotated[int, Meta(ge=0, le=5, description="a whole number from 0 to 5")]
Name = Annotated[
    str,
    Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$", description="letters, digits, `-` and `_`"),
]


class ServerSettings(Struct, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Port = 8420
    """The HTTP port: REST on the gateway, and health and metrics on every service."""
    grpc_port: Port = 0
    """The gRPC port. 0 takes any free one."""
    public_url: Url = ""
    """The address at which users open the page. Signing in needs it, and webhooks link to it."""
    access_log: bool = True
    """Log a line for each request that the gateway answers."""
    tenant: Name = "local"
    """The tenant of `admin_key`."""
    admin_key: str = ""
    """The operator's key, which can also make keys for other tenants. The daemon makes its own."""
    secret: str = ""
    """Encrypts stored credentials: shared by gateways and agents. The daemon makes its own."""
    git_urls: tuple[str, ...] = (
        "https://github.com/",
        "https://gitlab.com/",
        "https://bitbucket.org/",
    )
    """Repositories may be added from below these URLs alone."""
    drain: Seconds = 20
    """The seconds that calls in progress get after SIGTERM."""
    lease: Seconds = 15
    """The seconds that a dead server keeps its jobs and, on NATS, its locks."""


class ClusterSettings(Struct, frozen=True, kw_only=True):
    parser: str = ""
    """The parser service's gRPC address, as `host:port`."""
    graph: str = ""
    """The graph service's gRPC address."""
    vector: str = ""
    """The vector service's gRPC address."""
    inference: str = ""
    """The inference service's gRPC address."""
    agent: str = ""
    """The agent service's gRPC address."""
    token: str = ""
    """The secret by which services know each other."""
    tls_ca: str = ""
    """A PEM file of the authority. With the next two, it turns on mutual TLS between services."""
    tls_cert: str = ""
    """A PEM file of this service's certificate."""
    tls_key: str = ""
    """A PEM file of this service's private key."""
    timeout: Seconds = 120
    """The deadline of a call with one reply."""
    patience: Seconds = 30
    """How long an idempotent call is tried again while its service can't be reached."""
    stream_timeout: Seconds = 6 * 3600
    """The deadline of a call that streams."""


class NatsSettings(Struct, frozen=True, kw_only=True):
    url: tuple[str, ...] = ()
    """NATS servers with JetStream, such as nats://nats:4222. None keeps the bus in SQLite."""
    token: str = ""
    """The servers' authorization token."""
    tls_ca: str = ""
    """A PEM file of the authority behind a tls:// URL, if it is a private one."""
    namespace: Name = "rootward"
    """Starts the name of every stream and subject, so that installations can share servers."""
    replicas: Copies = 0
    """The copies of each stream. 0 means one for each server of the cluster, up to three.
    Existing streams are raised to it, and never lowered."""


class TenantLimits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rate: Count | None = None
    requests: Count | None = None
    runs: Count | None = None
    waiting_runs: Count | None = None
    tokens_per_day: Limit | None = None
    user_tokens_per_day: Limit | None = None
    repository_tokens_per_day: Limit | None = None
    key_days: Count | None = None
    key_idle_days: Limit | None = None


ByTenant = Annotated[
    dict[Name, TenantLimits],
    Meta(description="a table of tenants, each with its own limits (in a variable: JSON)"),
]


class LimitSettings(Struct, frozen=True, kw_only=True):
    rate: Count = 500
    """A tenant's requests per second, on each gateway. Twice as many may come at once."""
    requests: Count = 200
    """A tenant's requests in progress, on each gateway."""
    runs: Count = 4
    """A tenant's runs that execute at once. More are queued. Four fit in the default model's prefix
    cache on one 80 GB GPU."""
    waiting_runs: Count = 200
    """A tenant's queued runs. More are refused."""
    tokens_per_day: Limit = 0
    """A tenant's model tokens per UTC day. 0 means no limit."""
    user_tokens_per_day: Limit = 0
    """The same for each user that has no quota of its own."""
    repository_tokens_per_day: Limit = 0
    """The same for each repository that has no quota of its own."""
    key_days: Count = 90
    """The longest life of a personal key."""
    key_idle_days: Limit = 0
    """The days after a sign-in for which a person's keys and webhooks work unconfirmed, if there is
    no refresh token to ask the provider with. A leaver keeps their access for as long."""
    tenants: ByTenant = {}
    """Other values of these settings, by tenant, such as `{"payments": {"runs": 8}}`."""

    def of(self, tenant: str) -> "LimitSettings":
        own = structs.asdict(self.tenants.get(tenant, TenantLimits()))
        return structs.replace(self, **{name: to for name, to in own.items() if to is not None})


class TelemetrySettings(Struct, frozen=True, kw_only=True):
    otlp_url: Url = ""
    """Where traces go, by OTLP over HTTP, such as http://collector:4318."""
    otlp_headers: dict[str, str] = {}
    """Headers to send with them."""
    content: bool = False
    """Put prompts, code and tool output in traces."""


class RemoteSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""
    """A server for commands to use, in place of the one saved by `rootward login`."""
    key: str = ""
    """The API key or OIDC token for it."""
    tenant: str = ""
    """With the operator's key, the tenant to act in, as `--tenant` gives it."""

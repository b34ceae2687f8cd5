"""Who is calling."""

from datetime import datetime
from typing import NamedTuple

from rootward.errors import Code, RootwardError
from rootward.v1.access_pb2 import ROLE_ADMIN, Role
from rootward.v1.common_pb2 import Actor

TRUSTED_SECONDS = 2
"""How long a key or session that was looked up is trusted without looking again."""


class Caller(NamedTuple):
    tenant: str
    role: Role.ValueType
    actor: str
    """The user's id: `oidc:SUBJECT`, also with a personal key, `key:ID` or `operator`."""
    is_operator: bool = False
    name: str = ""
    """For display: a person's name or address, or a service key's name."""
    groups: tuple[str, ...] = ()
    key: str = ""
    """The id of the API key that was sent, if one was."""
    signed_in: datetime | None = None
    """When a person's token was issued."""

    @property
    def is_admin(self) -> bool:
        return self.role >= ROLE_ADMIN

    def as_actor(self) -> Actor:
        return Actor(id=self.actor, name=self.name, groups=self.groups, admin=self.is_admin)


class Refused(RootwardError):
    """A failed sign-in whose user is known, so that it can be audited in their tenant."""

    def __init__(self, cause: str, tenant: str = "", actor: str = "") -> None:
        super().__init__(Code.UNAUTHENTICATED, unauthenticated(cause).message)
        self.tenant, self.actor = tenant, actor


def unauthenticated(cause: str) -> RootwardError:
    return RootwardError(Code.UNAUTHENTICATED, f"{cause}; send a valid one as a bearer token.")

"""Who may see a repository, and who may use a credential.

A permission is on a URL rather than on a repository's name. So it holds however often, and under
whatever name, the URL is added, and for the issues below it too.
"""

import posixpath
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

import msgspec

from rootward.bus import Bus, Records, key
from rootward.checkouts import is_working_tree_of
from rootward.errors import forbidden, newer_format
from rootward.ownership import PERSON, is_unrestricted
from rootward.urls import repo_key
from rootward.v1.access_pb2 import ROLE_ADMIN, User
from rootward.v1.common_pb2 import Actor
from rootward.v1.gateway_pb2 import Repository

FORMAT = 1


class Rule(msgspec.Struct, frozen=True, omit_defaults=True):
    """An audience, as it is stored."""

    groups: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()
    """People and service keys, by id."""
    everyone: bool = False
    url: str = ""
    """What it is on, or the URL of the credential that it is on."""

    def admits(self, actor: Actor) -> bool:
        return self.everyone or actor.id in self.users or not self.groups.isdisjoint(actor.groups)


class Rules(msgspec.Struct):
    """All of a tenant's permissions. They are one record, so that a call reads them at once."""

    format: int = FORMAT
    urls: dict[str, Rule] = {}
    """By `place_of`."""
    uploads: dict[str, Rule] = {}
    """By `upload_id`."""
    credentials: dict[str, Rule] = {}
    """By name. One outlasts its credential, whose deletion must not open the code it fetched."""

    def on_repository(self, repository: Repository) -> list[tuple[str, str, Rule]]:
        """The kind, key and rule of those that decide. Any one admits, and none means everyone."""
        if repository.url:
            return self.on_url(repository.url, repository.credential)
        if rule := self.uploads.get(upload_id(repository)):
            return [("uploads", upload_id(repository), rule)]
        if repository.owner.startswith(PERSON):
            # A query in a folder uploads it, which is no decision to publish it.
            return [("uploads", upload_id(repository), Rule())]
        return []

    def on_url(self, url: str, credential: str = "") -> list[tuple[str, str, Rule]]:
        places = list(_upwards(place_of(url)))
        for place in places:
            if place in self.urls:
                return [("urls", place, self.urls[place])]
        # Naming a wider credential must not lead around the nearest.
        nearest = next(filter(None, map(self._credentials_at, places)), [])
        if credential in self.credentials and (credential in nearest or not nearest):
            nearest = [credential]
        return [("credentials", name, self.credentials[name]) for name in nearest]

    def is_bypassed(self, url: str, moved_to: str) -> bool:
        """Whether a URL that redirects is open to anyone whom the repository's own is not."""
        own, other = (
            {(rule.groups, rule.users) for _, _, rule in self.on_url(each) if not rule.everyone}
            for each in (moved_to, url)
        )
        return bool(own) and not (other and other <= own)

    def _credentials_at(self, place: str) -> list[str]:
        return [name for name, rule in self.credentials.items() if place_of(rule.url) == place]


@dataclass(frozen=True)
class Permissions:
    """What one user may reach. The default is a background job's, which may reach everything."""

    actor: Actor = field(default_factory=Actor)
    rules: Rules = field(default_factory=Rules)

    def may_see(self, repository: Repository) -> bool:
        is_sender = not repository.url and repository.owner == self.actor.id
        return is_sender or self._admitted(self.rules.on_repository(repository))

    def may_see_url(self, url: str, credential: str = "") -> bool:
        """For a repository that may not be added yet, or anything below one, such as an issue."""
        return self._admitted(self.rules.on_url(url, credential))

    def may_use(self, credential: str) -> bool:
        rule = self.rules.credentials.get(credential)
        return is_unrestricted(self.actor) or rule is None or rule.admits(self.actor)

    def require_url(self, url: str, credential: str = "") -> None:
        if not self.may_see_url(url, credential):
            raise forbidden(f"You have no permission for {url[:300]}; ask an admin.")

    def _admitted(self, deciding: list[tuple[str, str, Rule]]) -> bool:
        if is_unrestricted(self.actor) or not deciding:
            return True
        return any(rule.admits(self.actor) for _, _, rule in deciding)


def may_read_branch(actor: Actor, line: str) -> bool:
    """A query in a clone sends its uncommitted changes, which is no decision to publish them."""
    is_tree = line.startswith("tree:") and line.count(":") > 1
    return not is_tree or is_unrestricted(actor) or is_working_tree_of(actor.id, line)


def require_branch(actor: Actor, line: str) -> None:
    if not may_read_branch(actor, line):
        raise forbidden("That is someone else's uncommitted work; use a branch that is pushed.")


async def permissions_of(records: Records, tenant: str, actor: Actor) -> Permissions:
    if is_unrestricted(actor):
        return Permissions(actor)
    return Permissions(actor, await read_rules(records, tenant))


async def as_of_now(records: Records, tenant: str, actor: Actor) -> Actor:
    """A run keeps its owner as they were when it began, and may be resumed much later."""
    record = (
        await records.get(person_key(tenant, actor.id)) if actor.id.startswith(PERSON) else None
    )
    if record is None:
        return actor
    now = User.FromString(record.value)
    admin = actor.admin and now.role == ROLE_ADMIN
    return Actor(id=actor.id, name=now.name, groups=now.groups if now.role else (), admin=admin)


def person_key(tenant: str, person: str) -> str:
    return key(tenant, "person", person)


async def read_rules(records: Records, tenant: str) -> Rules:
    """Shared between callers: change them only through `changing_rules`."""
    record = await records.get(_key(tenant))
    return _decoded(record.value) if record else Rules()


@asynccontextmanager
async def changing_rules(bus: Bus, tenant: str) -> AsyncIterator[Rules]:
    async with bus.locks.hold(_key(tenant)):
        record = await bus.records.get(_key(tenant))
        rules = _decoded.__wrapped__(record.value) if record else Rules()
        yield rules
        changed = msgspec.json.encode(rules, order="deterministic")
        await bus.records.put(_key(tenant), changed, record.revision if record else 0)


def upload_id(repository: Repository) -> str:
    """It outlasts a change of name, and passes to no later repository of the same name."""
    return str(repository.created.ToMicroseconds())


@lru_cache(maxsize=4096)
def place_of(url: str) -> str:
    """`host/path`, the same for every spelling that a forge takes for one repository."""
    host, *path = repo_key(re.split(r"[?#]", url)[0]).split("/")
    host = re.sub(r"^www\.|\.?(?::0*(?:80|443))?$|\.(?=:)|(?<=:)0+", "", host)
    plain = posixpath.normpath("/" + unquote("/".join(path)).lower()).split("/")
    parts = (re.sub(r"(?:\.wiki|\.git)+$", "", part) for part in plain)
    return "/".join([host, *filter(None, parts)])


def _upwards(place: str) -> Iterator[str]:
    while place:
        yield place
        place = place.rpartition("/")[0]


def _key(tenant: str) -> str:
    return key(tenant, "permissions", "all")


@lru_cache(maxsize=64)
def _decoded(value: bytes) -> Rules:
    if msgspec.json.decode(value)["format"] > FORMAT:
        raise newer_format("The list of permissions")
    return msgspec.json.decode(value, type=Rules)

"""API keys, `rw.tenant.id.secret`, of which only a hash is kept.

A service key is a user of its own. A personal key acts as the person who made it.
"""

import hashlib
import hmac
import re
import secrets
import time
from datetime import timedelta

import msgspec

from rootward.bus import Records, key
from rootward.config.serving import LimitSettings, ServerSettings
from rootward.enums import word
from rootward.errors import Code, RootwardError, forbidden, ignoring, invalid, not_found
from rootward.forges import is_forge_user
from rootward.ownership import OPERATOR, PERSON, SERVICE_KEY
from rootward.paging import size_of
from rootward.rpc.wrapper import NAME, checked_name
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import Role, User
from rootward.v1.common_pb2 import Actor
from rootward_gateway.access.caller import TRUSTED_SECONDS, Caller, Refused, unauthenticated
from rootward_gateway.access.people import People
from rootward_gateway.access.standing import Standing

NAME_LIMIT = 200
USUAL_DAYS = 30
MOST_DAYS = 36_500
MOST_PERSONAL_KEYS = 50
_SHAPE = re.compile(rf"rw\.({NAME.pattern})\.([0-9a-f]{{16}})\.[0-9a-f]{{48}}")


class _Stored(msgspec.Struct):
    key: bytes
    digest: bytes


def _digest(token: str) -> bytes:
    # The secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).digest()


def _open(value: bytes) -> tuple[pb.Key, bytes]:
    stored = msgspec.msgpack.decode(value, type=_Stored)
    return pb.Key.FromString(stored.key), stored.digest


def _pack(described: pb.Key, digest: bytes) -> bytes:
    return msgspec.msgpack.encode(_Stored(described.SerializeToString(), digest))


def _has_expired(described: pb.Key) -> bool:
    return described.HasField("expires") and described.expires.seconds <= time.time()


def is_usable(described: pb.Key) -> bool:
    return not described.HasField("revoked") and not _has_expired(described)


def user_of(described: pb.Key) -> str:
    """Whom it acts as."""
    return described.owner if described.personal else SERVICE_KEY + described.id


class Keys:
    def __init__(
        self,
        records: Records,
        settings: ServerSettings,
        limits: LimitSettings,
        people: People,
        standing: Standing,
    ) -> None:
        self._records = records
        self._settings = settings
        self._limits = limits
        self._people = people
        self._standing = standing
        self._trusted: dict[bytes, tuple[Caller, float]] = {}

    async def identify(self, token: str) -> Caller | None:
        """`None` if the token does not look like a key."""
        digest, operator = _digest(token), self._settings.admin_key
        if operator and hmac.compare_digest(digest, _digest(operator)):
            return Caller(self._settings.tenant, Role.ROLE_ADMIN, OPERATOR, is_operator=True)
        if not (shape := _SHAPE.fullmatch(token)):
            return None
        if (trusted := self._trusted.get(digest)) and time.monotonic() < trusted[1]:
            return trusted[0]
        until = time.monotonic() + TRUSTED_SECONDS
        if record := await self._records.get(key(shape[1], "key", shape[2])):
            found, expected = _open(record.value)
            if hmac.compare_digest(digest, expected):
                caller = await self._caller_with(found)
                self._trusted[digest] = caller, until
                return caller
        raise unauthenticated("The key is unknown or revoked")

    async def caller_of(self, tenant: str, key_id: str) -> Caller | None:
        """Whom a key acts as, if it still works. Raises if the provider can't say now."""
        if record := await self._records.get(key(tenant, "key", key_id)):
            with ignoring(Code.UNAUTHENTICATED):
                return await self._caller_with(_open(record.value)[0])
        return None

    async def _caller_with(self, found: pb.Key) -> Caller:
        tenant, user = found.tenant, user_of(found)
        if found.HasField("revoked"):
            raise Refused("The key is revoked", tenant, user)
        if _has_expired(found):
            raise Refused(f"The key expired on {found.expires.ToDatetime():%Y-%m-%d}", tenant, user)
        if not found.personal:
            return Caller(tenant, found.role, user, name=found.name, key=found.id)
        person = await self._standing.caller_of(tenant, user)
        return person._replace(role=min(person.role, found.role), key=found.id)

    async def create_key(
        self, request: pb.CreateKeyRequest, caller: Caller
    ) -> pb.CreateKeyResponse:
        made, drawn = self._described(request, caller), self._random_hex(request, caller)
        made.id = drawn[:16]
        token, name = f"rw.{made.tenant}.{made.id}.{drawn[16:]}", key(made.tenant, "key", made.id)
        if earlier := await self._records.get(name):
            return pb.CreateKeyResponse(key=_open(earlier.value)[0], secret=token)
        if made.personal:
            if await self.count_personal(made.tenant, caller.actor) >= MOST_PERSONAL_KEYS:
                message = f"You have {MOST_PERSONAL_KEYS} keys already, the limit; revoke some."
                raise RootwardError(Code.EXHAUSTED, message)
            await self._people.remember(caller)
        await self._records.put(name, _pack(made, _digest(token)), expected=0)
        return pb.CreateKeyResponse(key=made, secret=token)

    def _described(self, request: pb.CreateKeyRequest, caller: Caller) -> pb.Key:
        _check_maker(request, caller)
        tenant = checked_name("tenant", request.tenant or caller.tenant)
        if tenant != caller.tenant and not caller.is_operator:
            message = "Only the operator's key makes keys for another tenant; leave `tenant` out."
            raise forbidden(message)
        role, days, most_days = request.role, request.days, MOST_DAYS
        if request.personal:
            most_days = min(self._limits.of(tenant).key_days, MOST_DAYS)
            role, days = role or caller.role, days or min(USUAL_DAYS, most_days)
        if not role or role not in Role.values():
            raise invalid("A key needs a role: reader, developer or admin.")
        if role > caller.role:
            raise forbidden(
                f"Your role is {word(Role, caller.role)}; a key of yours can't do more."
            )
        if days > most_days:
            raise invalid(f"That key can last at most {most_days:,} days; ask for fewer.")
        if len(request.name) > NAME_LIMIT:
            raise invalid(f"A key's name has at most {NAME_LIMIT} characters.")
        made = pb.Key(name=request.name, tenant=tenant, role=role, personal=request.personal)
        made.owner, made.owner_name = caller.actor, caller.name
        made.created.GetCurrentTime()
        if days:
            made.expires.FromDatetime(made.created.ToDatetime() + timedelta(days=days))
        return made

    def _random_hex(self, request: pb.CreateKeyRequest, caller: Caller) -> str:
        if not request.idempotency_key:
            return secrets.token_hex(32)
        # Derived, so that a repeated request gets its secret again although none is stored.
        request.scope.ClearField("actor")
        asked = msgspec.msgpack.encode(["key", caller.actor, request.SerializeToString()])
        return hmac.new(self._settings.secret.encode(), asked, "sha256").hexdigest()

    async def list_keys(self, request: pb.ListKeysRequest, caller: Caller) -> pb.ListKeysResponse:
        _check_manager(caller)
        later = [each for each in await self.all(caller.tenant) if each.id > request.page_token]
        keys, size = [each for each in later if _is_for(caller, each)], size_of(request)
        token = keys[size - 1].id if keys[size:] else ""
        return pb.ListKeysResponse(keys=keys[:size], next_page_token=token)

    async def revoke_key(
        self, request: pb.RevokeKeyRequest, caller: Caller
    ) -> pb.RevokeKeyResponse:
        _check_manager(caller)
        record = await self._records.get(key(caller.tenant, "key", checked_name("key", request.id)))
        if record is None or not _is_for(caller, _open(record.value)[0]):
            raise not_found(f"There is no key {request.id}; list the keys.")
        found, digest = _open(record.value)
        if not found.HasField("revoked"):
            found.revoked.GetCurrentTime()
            await self._records.put(record.key, _pack(found, digest))
        self._trusted.pop(digest, None)
        return pb.RevokeKeyResponse(key=found)

    async def all(self, tenant: str) -> list[pb.Key]:
        records = await self._records.scan(key(tenant, "key"), limit=1 << 30)
        return [_open(record.value)[0] for record in records]

    async def count_personal(self, tenant: str, person: str) -> int:
        return sum(user_of(each) == person and is_usable(each) for each in await self.all(tenant))

    async def resolve(self, tenant: str, named: str) -> User:
        """Any user: a person by id or name, `key:ID`, `FORGE:LOGIN` or the operator."""
        if named == OPERATOR or (is_forge_user(Actor(id=named)) and len(named) <= NAME_LIMIT):
            return User(id=named)
        if not named.startswith(SERVICE_KEY):
            return await self._people.resolve(tenant, named)
        key_id = checked_name("key", named.removeprefix(SERVICE_KEY))
        record = await self._records.get(key(tenant, "key", key_id))
        if record is None:
            raise not_found(f"There is no key {key_id}; list the keys.")
        found = _open(record.value)[0]
        if found.personal:
            raise invalid(f"{key_id} is a personal key, which acts as {found.owner}; name them.")
        return User(id=named, name=found.name, role=found.role)

    async def erase(self, tenant: str, user: str) -> None:
        """Delete a person's keys, or revoke a service key."""
        operator = Caller(tenant, Role.ROLE_ADMIN, OPERATOR)
        for found in await self.all(tenant):
            if user_of(found) == user:
                await self.revoke_key(pb.RevokeKeyRequest(id=found.id), operator)
                if found.personal:
                    await self._records.delete(key(tenant, "key", found.id))

    async def disown(self, tenant: str, user: str) -> None:
        """Take a user's name off the service keys that they made."""
        for record in await self._records.scan(key(tenant, "key"), limit=1 << 30):
            found, digest = _open(record.value)
            if found.owner == user:
                found.owner = found.owner_name = ""
                await self._records.put(record.key, _pack(found, digest), record.revision)


def _check_maker(request: pb.CreateKeyRequest, caller: Caller) -> None:
    is_person = caller.actor.startswith(PERSON)
    if is_person and caller.key:
        # Or it could renew itself for ever.
        raise forbidden("A personal key can't make keys; sign in with `rootward login`.")
    if request.personal and not is_person:
        raise forbidden("Only a person has personal keys; sign in with `rootward login`.")
    if not request.personal and not caller.is_admin:
        raise forbidden("A service key needs the admin role; ask an admin, or make a personal one.")


def _check_manager(caller: Caller) -> None:
    if not caller.is_admin and not caller.actor.startswith(PERSON):
        raise forbidden("A service key needs the admin role to manage keys; ask an admin.")


def _is_for(caller: Caller, described: pb.Key) -> bool:
    return caller.is_admin or described.owner == caller.actor

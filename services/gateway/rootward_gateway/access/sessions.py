"""People's sessions, `rws.tenant.id.secret`, of which only a hash is kept.

The gateway holds the provider's refresh token, and uses it to learn whether the person may still
be here and with which groups. Clients keep one token throughout, so they have nothing to renew.
A person's keys and webhooks are confirmed through their sessions too.
"""

import asyncio
import hashlib
import hmac
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from rootward.bus import Bus, Record, key
from rootward.config import Settings
from rootward.errors import Code, RootwardError
from rootward.lru import LruCache
from rootward.rpc.wrapper import NAME
from rootward.v1.access_pb2 import Role
from rootward_gateway.access.caller import TRUSTED_SECONDS, Caller
from rootward_gateway.access.claims import Claims, caller_of
from rootward_gateway.access.failures import SignInFailure
from rootward_gateway.access.provider import Provider, ProviderRefusal
from rootward_gateway.access.sealing import Seal

RETRY_SECONDS = 15
"""How soon a provider that is down is asked about a session again."""
PATIENCE_SECONDS = 5
"""How long a request waits for the provider while its session is within `oidc.grace`."""
SWEEP_SECONDS = 3600
_PAGE = 10
_SHAPE = re.compile(rf"rws\.({NAME.pattern})\.([0-9a-f]{{16}})\.[0-9a-f]{{48}}")
_AGAIN = "sign in again, on the page or with `rootward login`"
_log = logging.getLogger(__name__)


class Session(msgspec.Struct, frozen=True):
    digest: bytes
    """Empty after signing out, when it is kept only to confirm the person's keys and webhooks."""
    tenant: str
    actor: str
    name: str
    role: int
    groups: tuple[str, ...]
    checked: float
    """When the provider last vouched for all this."""
    expires: float
    refresh: str = ""
    """The provider's refresh token, sealed."""
    ended: str = ""
    """Why it has ended, which its next request is told."""

    @property
    def caller(self) -> Caller:
        return Caller(
            self.tenant,
            Role.ValueType(self.role),
            self.actor,
            name=self.name,
            groups=self.groups,
            signed_in=datetime.fromtimestamp(self.checked, UTC),
        )

    def failure(self, code: Code, message: str) -> SignInFailure:
        return SignInFailure(code, message, tenant=self.tenant, actor=self.actor, name=self.name)


def is_session(token: str) -> bool:
    return bool(_SHAPE.fullmatch(token))


class Sessions:
    """`suspend` gets the tenant and id of a person for whom the provider no longer vouches."""

    def __init__(
        self,
        bus: Bus,
        settings: Settings,
        provider: Provider,
        suspend: Callable[[str, str], Awaitable[object]],
    ) -> None:
        self._records, self._locks = bus.records, bus.locks
        self._settings = settings.oidc
        self._provider = provider
        self._suspend = suspend
        self._seal = Seal(settings.server.secret, "refresh tokens")
        self._trusted = LruCache[bytes, tuple[Caller, float]](10_000)
        self._postponed = LruCache[str, float](10_000)
        self._checks: dict[str, asyncio.Task[Session | None]] = {}
        self._swept: dict[str, float] = {}

    async def begin(self, caller: Caller, claims: Claims, refresh: str) -> str:
        now, number = time.time(), _mark(caller.actor) + secrets.token_hex(4)
        token = f"rws.{caller.tenant}.{number}.{secrets.token_hex(24)}"
        session = Session(
            _digest(token),
            *(caller.tenant, caller.actor, caller.name, caller.role, caller.groups),
            checked=now,
            expires=now + self._settings.session,
            refresh=refresh and self._seal.close(refresh),
        )
        if not refresh:
            # Nothing would tell us that the person has left.
            session = replace(session, expires=min(session.expires, float(claims["exp"])))
            _log.warning(
                "The provider gave no refresh token, so a session lasts %d s; allow the client "
                "refresh tokens, or set oidc.parameters as docs/sign-in.md says.",
                session.expires - now,
            )
        await self._save(key(caller.tenant, "session", number), session, 0)
        await self._sweep(caller.tenant)
        return token

    async def identify(self, token: str) -> Caller:
        digest = _digest(token)
        if (trusted := self._trusted.get(digest)) and time.monotonic() < trusted[1]:
            return trusted[0]
        until = time.monotonic() + TRUSTED_SECONDS
        name, session = await self._find(token)
        if session and self._is_due(session):
            session = await self._checked(name, session)
        if session is None:
            raise SignInFailure(Code.UNAUTHENTICATED, f"The session has ended; {_AGAIN}.")
        if session.ended or time.time() >= session.expires:
            cause = session.ended or "The session has expired"
            raise session.failure(Code.UNAUTHENTICATED, f"{cause}; {_AGAIN}.")
        return self._trusted.put(digest, (session.caller, until))[0]

    async def confirm(self, tenant: str, actor: str) -> Caller | None:
        """The person, if the provider vouches for any of their sessions. Raises if it is down."""
        for name, found in await self._renewable(tenant, actor):
            session = await self._checked(name, found) if self._is_due(found) else found
            if session and not session.ended:
                return session.caller
        return None

    async def end(
        self, token: str, is_needed: Callable[[Caller], Awaitable[bool]], *, revoke: bool
    ) -> Caller | None:
        """Says whose it was, unless it had ended.

        The refresh token stays if the person `is_needed` for keys or webhooks.
        """
        name, session = await self._find(token)
        if session is None:
            return None
        if session.refresh and await is_needed(session.caller):
            async with self._locks.hold(name):
                if record := await self._records.get(name):
                    await self._save(name, replace(_decode(record), digest=b""))
            self._trusted.clear(session.digest.__eq__)
        else:
            await self._remove(name, revoke)
        return session.caller

    async def end_all(self, tenant: str, actor: str) -> None:
        async for record in self._all(tenant):
            if _decode(record).actor == actor:
                await self._remove(record.key, revoke=True)

    async def _renewable(self, tenant: str, actor: str) -> list[tuple[str, Session]]:
        """A person's sessions about which the provider can be asked, the latest checked first."""
        found, prefix = [], key(tenant, "session", _mark(actor))
        async for record in self._all(tenant, prefix, _PAGE):
            if not record.key.startswith(prefix):
                break
            session = _decode(record)
            if session.actor == actor and session.refresh and time.time() < session.expires:
                found.append((record.key, session))
        return sorted(found, key=lambda each: -each[1].checked)

    async def _find(self, token: str) -> tuple[str, Session | None]:
        if not (shape := _SHAPE.fullmatch(token)):
            return "", None
        name = key(shape[1], "session", shape[2])
        session = (record := await self._records.get(name)) and _decode(record)
        is_its = session and hmac.compare_digest(session.digest, _digest(token))
        return name, session if session and is_its else None

    def _is_due(self, session: Session) -> bool:
        due = session.checked + self._settings.recheck
        return bool(session.refresh) and due <= time.time() < session.expires

    async def _checked(self, name: str, session: Session) -> Session | None:
        if name not in self._checks and time.monotonic() >= (self._postponed.get(name) or 0):
            # Its own task: if a caller's leaving cancelled it, a rotated token would be lost.
            self._checks[name] = asyncio.create_task(self._check(name))
            self._checks[name].add_done_callback(lambda _: self._checks.pop(name))
        overdue = time.time() - session.checked - self._settings.recheck
        has_grace = overdue < self._settings.grace
        if check := self._checks.get(name):
            await asyncio.wait([check], timeout=PATIENCE_SECONDS if has_grace else None)
            now = check.result() if check.done() else session
            if now is None or now.ended or now.checked != session.checked:
                return now
        if not has_grace:
            message = "The provider can't confirm your session now; try again, or ask an operator."
            raise session.failure(Code.UNAVAILABLE, message)
        return session

    async def _check(self, name: str) -> Session | None:
        """The session as it is stored afterwards, which is as before if the provider is down."""
        # One gateway at a time: a provider ends a session whose refresh token is used twice.
        async with self._locks.hold(name):
            if (record := await self._records.get(name)) is None:
                return None
            session = kept = _decode(record)
            if not self._is_due(session):
                return session
            if not (refresh := self._seal.open(session.refresh, str)):
                return replace(session, ended="The server's secret has changed")
            try:
                tokens = await self._provider.refresh(refresh)
                kept = replace(session, refresh=self._seal.close(tokens["refresh_token"]))
                await self._save(name, kept)
                kept = self._renewed(kept, await self._provider.claims(tokens))
            except RootwardError as error:
                # Any other refusal, as of our own secret, says nothing about the person.
                if not (isinstance(error, ProviderRefusal) and error.kind == "invalid_grant"):
                    cause = getattr(error, "detail", "") or error.message
                    _log.warning("A session of %s can't be confirmed: %s", session.actor, cause)
                    self._postponed.put(name, time.monotonic() + RETRY_SECONDS)
                    return session
                kept = replace(kept, refresh="", ended=error.message.rpartition(";")[0])
            if kept.ended:
                await self._suspend(kept.tenant, kept.actor)
            await self._save(name, kept)
            return kept

    def _renewed(self, session: Session, claims: Claims) -> Session:
        session = replace(session, checked=time.time())
        if not claims:
            return session
        if f"oidc:{claims.get('sub')}" != session.actor:
            return replace(session, refresh="", ended="The provider now names someone else")
        try:
            now = caller_of(self._settings, claims, session.tenant)
        except SignInFailure as failure:
            return replace(session, refresh="", ended=failure.message.rpartition(";")[0])
        return replace(session, name=now.name, role=now.role, groups=now.groups)

    async def _save(self, name: str, session: Session, expected: int | None = None) -> None:
        await self._records.put(name, msgspec.msgpack.encode(session), expected)

    async def _remove(self, name: str, revoke: bool) -> None:
        async with self._locks.hold(name):
            if (record := await self._records.get(name)) is None:
                return
            await self._records.delete(name)
        session = _decode(record)
        self._trusted.clear(session.digest.__eq__)
        if revoke and (refresh := self._seal.open(session.refresh, str)):
            try:
                await self._provider.revoke(refresh)
            except RootwardError as error:
                # Our copy of it is gone, so it is of use to nobody.
                _log.warning("A refresh token could not be revoked: %s", error)

    async def _sweep(self, tenant: str) -> None:
        if time.monotonic() >= self._swept.get(tenant, 0):
            self._swept[tenant] = time.monotonic() + SWEEP_SECONDS
            async for record in self._all(tenant):
                if time.time() >= _decode(record).expires:
                    await self._records.delete(record.key)

    async def _all(self, tenant: str, after: str = "", size: int = 1000) -> AsyncIterator[Record]:
        while page := await self._records.scan(key(tenant, "session"), after, size):
            for record in page:
                yield record
            after = page[-1].key


def _mark(actor: str) -> str:
    """How the ids of a person's sessions begin, so that they are found without reading all."""
    return _digest(actor).hex()[:8]


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _decode(record: Record) -> Session:
    return msgspec.msgpack.decode(record.value, type=Session)

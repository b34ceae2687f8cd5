"""Signing a person in through a browser or a device's code, and signing them out."""

import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urlencode, urlsplit

import msgspec

from rootward.config import Settings
from rootward.errors import Code, Reason, RootwardError, not_ready
from rootward.rpc.sign_in import Finish, Finished, Options, SignOut, Start, Started
from rootward_gateway.access.audit import entry_by
from rootward_gateway.access.authentication import Authenticator
from rootward_gateway.access.caller import Caller
from rootward_gateway.access.claims import caller_of, roles_by_tenant
from rootward_gateway.access.failures import SignInFailure
from rootward_gateway.access.provider import ProviderRefusal, Tokens
from rootward_gateway.access.sealing import Seal

TICKET_SECONDS = 900
MOST_AT_ONCE = 50
"""Anyone can begin a sign-in, and each may hold a connection to the provider."""


class _Ticket(msgspec.Struct, array_like=True):
    tenant: str
    state: str = ""
    nonce: str = ""
    verifier: str = ""
    device_code: str = ""


class SignIn:
    def __init__(
        self,
        settings: Settings,
        authenticator: Authenticator,
        has_webhooks: Callable[[Caller], Awaitable[bool]],
    ) -> None:
        self._has_webhooks = has_webhooks
        self._settings = settings.oidc
        self._url = settings.server.public_url.rstrip("/")
        self._known = authenticator
        self._provider = authenticator.provider
        self._tickets = Seal(settings.server.secret, "sign-in tickets")
        self._states = Seal(settings.server.secret, "sign-in states")
        self._in_progress = 0

    def options(self) -> Options:
        if not self._settings.client_id:
            return Options()
        host = urlsplit(self._settings.issuer).hostname or ""
        return Options(self._settings.name or host, self._url)

    async def start(self, asked: Start) -> Started:
        async with self._step():
            if asked.device:
                code = await self._provider.device_code()
                return Started(
                    self._tickets.close(_Ticket(asked.tenant, device_code=code.device_code)),
                    code.url,
                    min(code.expires_in, TICKET_SECONDS),
                    user_code=code.user_code,
                    interval=code.interval,
                )
            state = self._states.close(asked.port)
            nonce, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
            return Started(
                self._tickets.close(_Ticket(asked.tenant, state, nonce, verifier)),
                await self._provider.authorization_url(state, nonce, verifier, asked.afresh),
                TICKET_SECONDS,
                state,
            )

    async def way_back(self, parameters: Mapping[str, str]) -> str:
        """Where the browser takes the provider's answer: to whoever holds the ticket."""
        async with self._step():
            port = self._states.open(parameters.get("state", ""), int, TICKET_SECONDS)
            if port is None:
                raise _stale()
            if port:
                return f"http://127.0.0.1:{port}/callback?{urlencode(parameters)}"
            return f"{self._url}/#/signed-in?{urlencode(parameters)}"

    async def finish(self, asked: Finish) -> Finished:
        async with self._step():
            if (ticket := self._tickets.open(asked.ticket, _Ticket, TICKET_SECONDS)) is None:
                raise _stale()
            try:
                tokens = await self._redeem(ticket, asked.parameters)
            except ProviderRefusal as refusal:
                if ticket.device_code and refusal.kind in ("authorization_pending", "slow_down"):
                    return Finished(slow_down=refusal.kind == "slow_down")
                raise
            if "id_token" not in tokens:
                message = "The provider sent no ID token; an operator must allow `openid`."
                raise SignInFailure(Code.UNAUTHENTICATED, message)
            claims = await self._provider.claims(tokens, ticket.nonce)
            caller = caller_of(self._settings, claims, ticket.tenant)
            refresh = str(tokens.get("refresh_token") or "")
            token = await self._known.sessions.begin(caller, claims, refresh)
            entry = entry_by(caller, "SignIn", detail="device" if ticket.device_code else "browser")
            await self._known.audit.add(caller.tenant, entry)
            tenants = roles_by_tenant(self._settings, claims)
            return Finished(token, tenants=[each for each in tenants if each != caller.tenant])

    async def sign_out(self, token: str, asked: SignOut) -> None:
        if caller := await self._known.sessions.end(
            token, self._is_acted_for, revoke=not asked.replaced
        ):
            await self._known.audit.add(caller.tenant, entry_by(caller, "SignOut"))

    async def _is_acted_for(self, person: Caller) -> bool:
        keys = await self._known.keys.count_personal(person.tenant, person.actor)
        return bool(keys) or await self._has_webhooks(person)

    async def _redeem(self, ticket: _Ticket, answer: Mapping[str, str]) -> Tokens:
        if ticket.device_code:
            return await self._provider.redeem_device(ticket.device_code)
        is_ours = hmac.compare_digest(answer.get("state", "").encode(), ticket.state.encode())
        if not is_ours or answer.get("iss", self._settings.issuer) != self._settings.issuer:
            message = "The provider's answer belongs to another sign-in; sign in again."
            raise SignInFailure(Code.UNAUTHENTICATED, message)
        if not answer.get("code"):
            raise ProviderRefusal(answer.get("error", "no code"), answer.get("error_description"))
        return await self._provider.redeem(answer["code"], ticket.verifier)

    @asynccontextmanager
    async def _step(self) -> AsyncIterator[None]:
        if not self._settings.client_id:
            raise not_ready("This server signs nobody in, for want of oidc.client_id; use a key.")
        self._in_progress += 1
        try:
            if self._in_progress > MOST_AT_ONCE:
                message = "Too many sign-ins are in progress; try again in a moment."
                raise RootwardError(Code.EXHAUSTED, message, Reason.CONCURRENCY_LIMIT, 1)
            yield
        except RootwardError as error:
            await self._known.failures.note("SignIn", error)
            raise
        finally:
            self._in_progress -= 1


def _stale() -> SignInFailure:
    message = f"That sign-in is unknown, or over {TICKET_SECONDS // 60} minutes old; begin again."
    return SignInFailure(Code.UNAUTHENTICATED, message)

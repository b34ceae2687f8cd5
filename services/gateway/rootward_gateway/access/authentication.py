"""Who sent a request: the holder of a key, of a session, or of a provider's token."""

from collections.abc import Mapping

from rootward.errors import Code, RootwardError, invalid
from rootward.network import Network
from rootward.rpc.calls import TENANT_HEADER, current_call
from rootward.rpc.tokens import bearer
from rootward.services import Runtime
from rootward_gateway.access.audit import Audit
from rootward_gateway.access.caller import Caller, Refused, unauthenticated
from rootward_gateway.access.failures import Failures
from rootward_gateway.access.keys import Keys
from rootward_gateway.access.oidc import Oidc
from rootward_gateway.access.people import People
from rootward_gateway.access.provider import Provider
from rootward_gateway.access.sessions import Sessions, is_session
from rootward_gateway.access.standing import Standing

TOKEN_LIMIT = 16_000


class Authenticator:
    def __init__(self, runtime: Runtime, people: People, audit: Audit) -> None:
        settings, network = runtime.settings, Network.of(runtime.settings)
        if settings.oidc.client_id and not (settings.oidc.issuer and settings.server.public_url):
            raise invalid("oidc.client_id needs oidc.issuer and server.public_url; set them.")
        callback = settings.server.public_url.rstrip("/") + "/auth/callback"
        self._takes_tokens = bool(settings.oidc.issuer)
        self._oidc = Oidc(settings.oidc, network)
        self.audit = audit
        self.provider = Provider(settings.oidc, self._oidc, network, callback)
        self.sessions = Sessions(runtime.bus, settings, self.provider, people.suspend)
        self.standing = Standing(settings, people, self.sessions)
        self.keys = Keys(
            runtime.bus.records, settings.server, settings.limits, people, self.standing
        )
        self.failures = Failures(audit, runtime.telemetry, settings.server.tenant)

    async def authenticate(self, headers: Mapping[str, str]) -> Caller:
        if not (token := bearer(headers)):
            raise unauthenticated("The request has no key")
        call = current_call()
        try:
            caller = await self._identify(token, headers.get(TENANT_HEADER, ""))
        except RootwardError as error:
            if isinstance(error, Refused) or error.code == Code.UNAUTHENTICATED:
                await self.failures.note("Authenticate", error)
            raise
        call.tenant, call.actor = caller.tenant, caller.actor
        return caller

    async def _identify(self, token: str, tenant: str) -> Caller:
        if token.isascii() and len(token) <= TOKEN_LIMIT:
            if caller := await self.keys.identify(token):
                return caller
            if self._takes_tokens and is_session(token):
                return await self.sessions.identify(token)
            if self._takes_tokens and token.count(".") == 2:
                return await self._oidc.identify(token, tenant)
        raise unauthenticated("The key is unknown")

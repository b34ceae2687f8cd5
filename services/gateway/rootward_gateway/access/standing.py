"""Whether a person is still with the company, for the keys and webhooks that act in their name."""

import time

from rootward.config import Settings
from rootward_gateway.access.caller import Caller, Refused
from rootward_gateway.access.failures import SignInFailure
from rootward_gateway.access.people import People
from rootward_gateway.access.sessions import Sessions

_DAY = 24 * 3600


class Standing:
    def __init__(self, settings: Settings, people: People, sessions: Sessions) -> None:
        self._settings = settings
        self._people = people
        self._sessions = sessions

    async def caller_of(self, tenant: str, actor: str) -> Caller:
        """The person as the provider describes them now. It is asked as often as for a session.

        Raises `Refused` until they sign in again, and `UNAVAILABLE` while the provider is down.
        """
        oidc, person = self._settings.oidc, await self._people.caller_of(tenant, actor)
        if person and _age(person) < oidc.recheck:
            return person
        try:
            if confirmed := await self._sessions.confirm(tenant, actor):
                await self._people.remember(confirmed)
        except SignInFailure as failure:
            message = "The provider can't confirm the key's owner now; try again later."
            raise SignInFailure(failure.code, message, tenant=tenant, actor=actor) from None
        if not (person := await self._people.caller_of(tenant, actor)):
            raise Refused("The key is suspended until its owner signs in again", tenant, actor)
        allowed = self._settings.limits.of(tenant).key_idle_days * _DAY
        if not confirmed and _age(person) >= max(allowed, oidc.recheck + oidc.grace):
            cause = (
                "The key is suspended until its owner signs in again, since no session with a "
                "refresh token is left to confirm them"
            )
            raise Refused(cause, tenant, actor)
        return person


def _age(person: Caller) -> float:
    return time.time() - person.signed_in.timestamp() if person.signed_in else float("inf")

"""Authentication, authorisation, limits and auditing for every public call, over any transport."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from typing import Any

from rootward.errors import Code, RootwardError, forbidden, invalid
from rootward.rpc.calls import TENANT_HEADER, current_call
from rootward.rpc.guards import guarded_stream
from rootward.rpc.methods import Method, closing
from rootward.rpc.wrapper import checked_name, validate
from rootward.services import Runtime
from rootward.usage import Ledger
from rootward.v1.common_pb2 import Scope
from rootward_gateway.access.audit import Audit
from rootward_gateway.access.authentication import Authenticator
from rootward_gateway.access.caller import Caller
from rootward_gateway.access.limits import Limits
from rootward_gateway.access.people import People
from rootward_gateway.authorisation import (
    Authorisation,
    Hidden,
    hide_working_trees,
    mark_changeable,
    require_role,
)
from rootward_gateway.repositories.deletion import Deletion
from rootward_gateway.repositories.names import as_asked, names_of
from rootward_gateway.repositories.rebuilding import Rebuilding

IDEMPOTENCY_KEY_LIMIT = 200
RECHECK_SECONDS = 1.5
"""How soon an open stream is authorised again."""
_DURING_DELETION = frozenset({"get_repository", "watch_repository", "delete_repository"})


@dataclass
class Middleware:
    _runtime: Runtime
    _authenticator: Authenticator
    _people: People
    _audit: Audit
    _ledger: Ledger
    _rebuilding: Rebuilding
    _deletion: Deletion
    _apis: Sequence[object]
    """The objects whose methods answer the gateway's own RPCs, and the few that it adds to.

    They are given the caller too.
    """

    def __post_init__(self) -> None:
        self._limits = Limits(self._runtime.settings.limits)
        self._authorisation = Authorisation(self._runtime)

    async def authenticate(self, headers: Mapping[str, str]) -> Caller:
        caller = await self._authenticator.authenticate(headers)
        await self._people.note(caller)
        tenant = headers.get(TENANT_HEADER, "").strip() or caller.tenant
        if tenant == caller.tenant:
            return caller
        if not caller.is_operator:
            raise forbidden("Only the operator's key acts in another tenant; leave the tenant out.")
        current_call().tenant = checked_name("tenant", tenant)
        return caller._replace(tenant=tenant)

    async def __call__(
        self, method: Method, request: Any, headers: Mapping[str, str]
    ) -> AsyncIterator[Any]:
        caller = await self.authenticate(headers)
        with ExitStack() as admission:
            admission.enter_context(self._limits.admit(caller))
            authorised = time.monotonic()
            names = await names_of(self._runtime.bus.records, caller.tenant)
            request, asked = names.inward(request)

            async def still_allowed() -> None:
                nonlocal authorised
                try:
                    now, began = await self.authenticate(headers), time.monotonic()
                    if began > authorised + RECHECK_SECONDS:
                        require_role(method, request, now)
                        await self._authorisation.check(method, request, now)
                        authorised = began
                except RootwardError as error:
                    if error.code in (Code.UNAUTHENTICATED, Code.FORBIDDEN, Code.NOT_FOUND):
                        # Now, since a client that has stopped reading never lets its stream end.
                        admission.close()
                    raise

            last, outcome, repository = None, "CANCELLED", ""
            try:
                repository = await self._prepare(method, request, headers, caller)
                async with closing(self._unless_deleted(method, request, caller)) as responses:
                    if method.streams:
                        async with closing(guarded_stream(responses, still_allowed)) as kept:
                            async for last in kept:
                                await still_allowed()
                                hide_working_trees(last, caller)
                                yield names.outward(last)
                    else:
                        async for last in responses:
                            mark_changeable(last, caller)
                            hide_working_trees(last, caller)
                            if not method.reads_only:
                                # The call may have given a repository its name.
                                names = await names_of(self._runtime.bus.records, caller.tenant)
                            yield names.outward(last)
                outcome = "OK"
            except RootwardError as error:
                outcome = (Code.FORBIDDEN if isinstance(error, Hidden) else error.code).value
                if hasattr(request, "scope"):
                    answer = await self._rebuilding.after_error(error, request.scope)
                    raise as_asked(answer, asked) from error.__cause__
                raise
            except Exception:
                outcome = Code.INTERNAL.value
                raise
            finally:
                if self._is_audited(caller, method, outcome):
                    await self._audit.note(caller, method, request, last, outcome, repository)
                if method.name == "create_key" and last and last.key.tenant != caller.tenant:
                    guest = caller._replace(tenant=last.key.tenant)
                    await self._audit.note(guest, method, request, last, outcome)

    def _is_audited(self, caller: Caller, method: Method, outcome: str) -> bool:
        """A tenant's log also shows all that the operator does in it, even reading."""
        is_guest = caller.is_operator and caller.tenant != self._runtime.settings.server.tenant
        return is_guest or not method.reads_only or outcome == Code.FORBIDDEN

    async def _prepare(
        self, method: Method, request: Any, headers: Mapping[str, str], caller: Caller
    ) -> str:
        """Gives the repository of the run or conversation that the request names, if any."""
        require_role(method, request, caller)
        if hasattr(request, "scope"):
            request.scope.tenant = caller.tenant
            request.scope.actor.CopyFrom(caller.as_actor())
        if hasattr(request, "idempotency_key"):
            request.idempotency_key = request.idempotency_key or headers.get("idempotency-key", "")
            if len(request.idempotency_key) > IDEMPOTENCY_KEY_LIMIT:
                raise invalid(f"An idempotency key has at most {IDEMPOTENCY_KEY_LIMIT} characters.")
        validate(request)
        repository = await self._authorisation.check(method, request, caller)
        if hasattr(request, "scope"):
            await self._authorisation.tell_visible(method, request.scope)
        if method.name == "enrich" and not request.without_chat:
            await self._ledger.check(request.scope)
        if method.name in ("start_run", "verify_patch", "locate_by_tests", "record_tests"):
            await self._rebuilding.require_index(request.scope)
        return repository

    async def _unless_deleted(
        self, method: Method, request: Any, caller: Caller
    ) -> AsyncIterator[Any]:
        """A call that overlaps its repository's deletion is refused, whatever the stores said."""
        scope = getattr(request, "scope", Scope())
        answers, check = self._dispatch(method, request, caller), None
        async with AsyncExitStack() as stack:
            if scope.repository and method.name not in _DURING_DELETION:
                overlap = self._deletion.refusing_overlap(scope, writes=not method.reads_only)
                check = await stack.enter_async_context(overlap)
            responses = await stack.enter_async_context(closing(answers))
            if check and method.streams:
                responses = await stack.enter_async_context(closing(guarded_stream(answers, check)))
            async for response in responses:
                yield response

    async def _dispatch(self, method: Method, request: Any, caller: Caller) -> AsyncIterator[Any]:
        if parts := [part for part in self._apis if hasattr(part, method.name)]:
            (part,) = parts
            answer = getattr(part, method.name)(request, caller)
        else:
            answer = getattr(getattr(self._runtime.services, method.service), method.name)(request)
        if not method.streams:
            yield await answer
            return
        async with closing(answer):
            async for response in answer:
                yield response

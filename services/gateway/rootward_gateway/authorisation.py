"""Whether a caller may reach the repository, run or conversation that a request names.

What a caller may not see gets the answer that a missing thing gets.
"""

from functools import cache
from typing import Any

from rootward.enums import word
from rootward.errors import Code, RootwardError, forbidden, ignoring, not_found
from rootward.ownership import may_change, require_owner
from rootward.permissions import Permissions, may_read_branch, permissions_of, require_branch
from rootward.rpc.methods import Method
from rootward.rpc.routes import route_of
from rootward.services import Runtime
from rootward.v1 import access_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward.v1.definition_pb2 import PROVENANCE_SAVED
from rootward.v1.gateway_pb2 import Repository
from rootward_gateway.access.caller import Caller
from rootward_gateway.repositories.catalogue import Catalogue, no_repository

_CHECKED_NAMES = frozenset({"scope.repository", "run_id", "conversation_id"})
_LONGEST_ID = 100
_WHERE_LISTED = {
    "run": "`rootward runs list` shows the ids",
    "conversation": "see `rootward conversations`",
}


class Hidden(RootwardError):
    """A refusal that only the audit log can tell from a missing thing."""


@cache
def rule_of(method: Method) -> int:
    """The `Access` that it declares."""
    return int(method.descriptor.GetOptions().Extensions[pb.access])


@cache
def has_rule(method: Method) -> bool:
    is_checked = not _CHECKED_NAMES.isdisjoint(route_of(method).variables)
    return bool(is_checked or rule_of(method) or method.role == pb.ROLE_ADMIN)


def require_role(method: Method, request: Any, caller: Caller) -> None:
    # Reranking spends tokens, although its method is otherwise a reader's.
    needed = pb.ROLE_DEVELOPER if getattr(request, "rerank", False) else method.role
    name = method.descriptor.name
    if not method.role or caller.role < needed:
        raise forbidden(f"{name} needs the {word(pb.Role, needed)} role; ask an admin.")
    if not has_rule(method):
        raise RootwardError(Code.INTERNAL, f"{name} declares no access rule; report this.")


def mark_changeable(response: Any, caller: Caller) -> None:
    for name in _fields_with_owners(response.DESCRIPTOR):
        value = getattr(response, name)
        for owned in [value] if hasattr(value, "owner") else value:
            is_stored = getattr(owned, "provenance", PROVENANCE_SAVED) == PROVENANCE_SAVED
            if is_stored and owned.ByteSize():
                owned.may_change = may_change(caller.as_actor(), owned.owner)


def hide_working_trees(response: Any, caller: Caller) -> None:
    """Leave others' uncommitted work out of each repository's branches."""
    for name in _fields_with_repositories(response.DESCRIPTOR):
        value, actor = getattr(response, name), caller.as_actor()
        for repository in [value] if isinstance(value, Repository) else value:
            for index in reversed(range(len(repository.branches))):
                if not may_read_branch(actor, repository.branches[index].line):
                    del repository.branches[index]


@cache
def _fields_with_repositories(descriptor: Any) -> list[str]:
    return [f.name for f in descriptor.fields if f.message_type is Repository.DESCRIPTOR]


@cache
def _fields_with_owners(descriptor: Any) -> list[str]:
    nested = (field for field in descriptor.fields if field.message_type)
    return [field.name for field in nested if "may_change" in field.message_type.fields_by_name]


class Authorisation:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalogue = Catalogue(runtime.bus.records)

    async def check(self, method: Method, request: Any, caller: Caller) -> str:
        """Gives the repository of a run or a conversation that is changed, for the audit log.

        It may be repeated for as long as a call lasts.
        """
        if not hasattr(request, "scope") or (caller.is_admin and method.reads_only):
            return ""
        named, tenant, repository = request.scope.repository, caller.tenant, ""
        permissions = await permissions_of(self._runtime.bus.records, tenant, caller.as_actor())
        if named:
            await self._require_visible(permissions, tenant, named, no_repository(named))
            require_branch(permissions.actor, request.scope.line)
        for kind in _WHERE_LISTED:
            if hasattr(request, f"{kind}_id"):
                repository = await self._check_owned(method, permissions, tenant, kind, request)
        return repository

    async def tell_visible(self, method: Method, scope: Scope) -> None:
        """Give a service that lists across repositories those that it may show."""
        is_needed = rule_of(method) == pb.ACCESS_FILTERED and method.service != "gateway"
        if is_needed and not scope.actor.admin and not scope.repository:
            permissions = await permissions_of(self._runtime.bus.records, scope.tenant, scope.actor)
            listed = (each.repository for each in await self._catalogue.all(scope.tenant))
            scope.actor.repositories.extend(r.name for r in listed if permissions.may_see(r))

    async def _require_visible(
        self, permissions: Permissions, tenant: str, repository: str, missing: RootwardError
    ) -> None:
        if permissions.actor.admin:
            return
        if (listing := await self._catalogue.find(tenant, repository)) is None:
            raise missing
        if not permissions.may_see(listing.repository):
            raise Hidden(missing.code, missing.message, missing.reason)

    async def _check_owned(
        self, method: Method, permissions: Permissions, tenant: str, kind: str, request: Any
    ) -> str:
        name, actor = getattr(request, f"{kind}_id")[:_LONGEST_ID], permissions.actor
        missing = not_found(f"There is no {kind} `{name}`; {_WHERE_LISTED[kind]}.")
        asked, found = pb.GetOwnershipRequest(scope=Scope(tenant=tenant)), None
        setattr(asked, f"{kind}_id", name)
        with ignoring(Code.NOT_FOUND):
            found = await self._runtime.services.agent.get_ownership(asked)
        if found is None:
            raise missing
        await self._require_visible(permissions, tenant, found.repository, missing)
        if found.private and not may_change(actor, found.owner):
            raise Hidden(missing.code, missing.message)
        if not method.reads_only and rule_of(method) != pb.ACCESS_NAMED:
            require_owner(actor, f"The {kind} `{name}`", found.owner, found.owner_name)
        return found.repository

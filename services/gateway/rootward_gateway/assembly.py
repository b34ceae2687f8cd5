"""Builds the gateway."""

import asyncio
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.routing import BaseRoute, Route

from rootward.rpc.observed import observed
from rootward.services import Runtime, Services
from rootward.usage import Ledger
from rootward.vault import Vault
from rootward_gateway.access.audit import Audit
from rootward_gateway.access.authentication import Authenticator
from rootward_gateway.access.people import People
from rootward_gateway.access.sign_in import SignIn
from rootward_gateway.account import Account
from rootward_gateway.administration.erasure import Erasure
from rootward_gateway.administration.permissions import Permissions
from rootward_gateway.administration.quotas import Quotas
from rootward_gateway.dead_letters import DeadLetters
from rootward_gateway.http.mcp_route import McpEndpoint
from rootward_gateway.http.rest import application
from rootward_gateway.http.sign_in import sign_in_routes
from rootward_gateway.middleware import Middleware
from rootward_gateway.notifications.api import WebhooksApi
from rootward_gateway.notifications.delivery import Deliveries
from rootward_gateway.repositories.across import Across
from rootward_gateway.repositories.api import Repositories
from rootward_gateway.repositories.branches import Branches
from rootward_gateway.repositories.catalogue import Catalogue
from rootward_gateway.repositories.credentials import Credentials
from rootward_gateway.repositories.deletion import Deletion
from rootward_gateway.repositories.editing import Editing
from rootward_gateway.repositories.indexing import Indexing
from rootward_gateway.repositories.local import LocalFolders
from rootward_gateway.repositories.lost_jobs import LostJobs
from rootward_gateway.repositories.organisation_sync import Syncing
from rootward_gateway.repositories.organisations import Organisations
from rootward_gateway.repositories.polling import Polling
from rootward_gateway.repositories.rebuilding import Rebuilding
from rootward_gateway.repositories.uploads import Uploads
from rootward_gateway.retention import expire_audit
from rootward_gateway.tenants import Tenants
from rootward_gateway.web import page_routes
from rootward_gateway.webhooks.fixing import work_on_fixes
from rootward_gateway.webhooks.receiving import Webhooks


class Gateway:
    """With `local`, it is one user's daemon, and may read that user's folders.

    `background` are the services that its queued jobs call.
    """

    def __init__(self, runtime: Runtime, background: Services, *, local: bool) -> None:
        bus, settings, tenant = runtime.bus, runtime.settings, runtime.settings.server.tenant
        people, audit = People(bus.records), Audit(bus.streams)
        self._authenticator = authenticator = Authenticator(runtime, people, audit)
        keys = authenticator.keys
        self._deliveries = Deliveries(runtime, keys, authenticator.standing)
        ledger = Ledger(bus, settings.limits)
        catalogue, self._uploads = Catalogue(bus.records), Uploads(bus)
        vault = Vault(bus.records, settings.server.secret)
        self._runtime = runtime
        self._indexing = Indexing(runtime, catalogue, vault, background)
        self._lost_jobs = LostJobs(runtime, catalogue, self._indexing)
        self._deletion = Deletion(runtime, catalogue, self._indexing)
        self._webhooks = Webhooks(runtime, catalogue, self._indexing, vault)
        self._folders = LocalFolders(runtime, catalogue, self._indexing, local, tenant)
        self._rebuilding = Rebuilding(runtime, catalogue, self._indexing)
        self._branches = Branches(
            runtime, background, catalogue, self._indexing, self._uploads, self._deletion, vault
        )
        syncing = Syncing(runtime, catalogue, self._indexing)
        self._polling = Polling(runtime, catalogue, self._indexing, self._branches, syncing)
        apis = (
            keys,
            audit,
            people,
            Permissions(bus, catalogue, keys, people),
            Quotas(ledger, settings.limits, catalogue, keys),
            Erasure(
                runtime, keys, people, authenticator.sessions, ledger, catalogue, self._deletion
            ),
            Credentials(bus, vault, keys),
            self._uploads,
            self._folders,
            self._branches,
            Editing(runtime, catalogue, self._indexing, vault),
            Organisations(runtime, catalogue, syncing, keys),
            Across(runtime, catalogue, self._rebuilding),
            Account(runtime, ledger, keys, local),
            WebhooksApi(runtime),
            DeadLetters(bus),
            Tenants(bus.records),
            Repositories(runtime, catalogue, self._indexing, vault, self._uploads, self._deletion),
        )
        self.handle = Middleware(
            runtime, authenticator, people, audit, ledger, self._rebuilding, self._deletion, apis
        )

    def application(self, others: Sequence[BaseRoute] = ()) -> Starlette:
        handler = observed(self.handle, self._runtime.telemetry, "http")
        mcp = Route("/mcp", McpEndpoint(handler, self.handle.authenticate), methods=["POST"])
        hooks = Route("/webhooks/{forge}/{tenant}", self._webhooks.receive, methods=["POST"])
        sign_in = SignIn(self._runtime.settings, self._authenticator, self._deliveries.has_webhooks)
        routes = [mcp, hooks, *sign_in_routes(sign_in), *page_routes(), *others]
        return application(handler, self.handle.authenticate, routes)

    async def work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._indexing.work())
            tasks.create_task(self._lost_jobs.work())
            tasks.create_task(self._deletion.work())
            tasks.create_task(self._branches.work())
            tasks.create_task(self._polling.work())
            tasks.create_task(self._folders.watch())
            tasks.create_task(work_on_fixes(self._runtime, self._rebuilding))
            tasks.create_task(self._deliveries.work())
            tasks.create_task(self._uploads.sweep())
            tasks.create_task(expire_audit(self._runtime))
            tasks.create_task(self._authenticator.failures.work())

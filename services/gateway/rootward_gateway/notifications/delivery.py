"""The jobs that take a run's event to each webhook whose owner may read the run.

A job holds only ids. What is sent, and whether the owner may have it, is looked up for each try.
"""

import asyncio
import hashlib
import time

import msgspec

from rootward import jobs
from rootward.backoff import Backoff
from rootward.enums import word
from rootward.errors import Code, ignoring, not_ready
from rootward.notices import NOTICE_QUEUE, Notice
from rootward.rpc.methods import closing, methods_of
from rootward.services import Runtime
from rootward.v1 import run_pb2 as pb
from rootward.v1.access_pb2 import Role
from rootward.v1.agent_pb2 import GetRunRequest, WatchRunRequest
from rootward.v1.common_pb2 import Scope
from rootward.v1.webhook_pb2 import WebhookAttempt
from rootward_gateway.access.caller import Caller
from rootward_gateway.access.failures import SignInFailure
from rootward_gateway.access.keys import Keys
from rootward_gateway.access.standing import Standing
from rootward_gateway.authorisation import Authorisation
from rootward_gateway.notifications.api import ENDED, WAITING
from rootward_gateway.notifications.sending import Event, Outcome, Sender
from rootward_gateway.notifications.store import Subscription, Subscriptions

DELIVERY_QUEUE = "webhook"
LOGGING_SECONDS = 120
"""How long an event may take to reach its log, after its notice."""
FIRST_WAIT, LONGEST_WAIT = 2.0, 1800.0


class _Delivery(msgspec.Struct):
    webhook: str
    type: str
    notice: Notice


class Deliveries:
    def __init__(self, runtime: Runtime, keys: Keys, standing: Standing) -> None:
        self._runtime = runtime
        self._keys = keys
        self._standing = standing
        self._authorisation = Authorisation(runtime)
        self._subscriptions = Subscriptions(runtime.bus.records, runtime.settings.server.secret)
        self._sender = Sender(runtime.settings, self._subscriptions)

    async def work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(jobs.work(self._runtime, NOTICE_QUEUE, self._fan_out, concurrency=4))
            await jobs.work(
                self._runtime,
                DELIVERY_QUEUE,
                self._deliver,
                concurrency=32,
                per_tenant=8,
                subject=_subject,
            )

    async def has_webhooks(self, owner: Caller) -> bool:
        held = await self._subscriptions.all(owner.tenant)
        return any(each.webhook.owner == owner.actor for each in held)

    async def _fan_out(self, job: jobs.Job) -> None:
        notice = msgspec.msgpack.decode(job.payload, type=Notice)
        # A run that was deleted meanwhile is no news.
        with ignoring(Code.NOT_FOUND):
            backoff = Backoff(0.05, 2, seconds=LOGGING_SECONDS)
            while (event := await self._event(job.tenant, notice)) is None:
                async with jobs.waiting():
                    if not await backoff.wait():
                        return
            if event.time.ToNanoseconds() != notice.nanoseconds:
                return
            run = (await self._runtime.services.agent.get_run(_naming(job.tenant, notice))).run
            for each in await self._subscriptions.all(job.tenant):
                webhook = each.webhook
                if webhook.repositories and run.scope.repository not in webhook.repositories:
                    continue
                for kind in sorted(_types_of(event, run) & set(webhook.events)):
                    delivery = msgspec.msgpack.encode(_Delivery(webhook.id, kind, notice))
                    await jobs.submit(self._runtime, DELIVERY_QUEUE, job.tenant, delivery)

    async def _deliver(self, job: jobs.Job) -> None:
        delivery = msgspec.msgpack.decode(job.payload, type=_Delivery)
        # From the event's time, so that it holds across restarts.
        deadline = delivery.notice.nanoseconds / 1e9 + self._runtime.settings.webhooks.retry_for
        backoff = Backoff(FIRST_WAIT, LONGEST_WAIT)
        while (outcome := await self._try(job.tenant, delivery)) and outcome.attempt.error:
            if outcome.is_final or time.time() >= deadline:
                raise not_ready(outcome.attempt.error)
            async with jobs.waiting():
                await backoff.wait(outcome.retry_after and min(outcome.retry_after, LONGEST_WAIT))

    async def _try(self, tenant: str, delivery: _Delivery) -> Outcome | None:
        """`None` if there is nothing to send, or nobody to whom it may be sent."""
        if (to := await self._subscriptions.find(tenant, delivery.webhook)) is None:
            return None
        try:
            owner = await self._owner(to)
        except SignInFailure:
            unsure = "The identity provider can't confirm its owner now."
            return Outcome(await self._note_unsent(tenant, delivery, unsure), is_final=False)
        if owner is None:
            await self._note_unsent(tenant, delivery, "Its owner's access has lapsed.")
            return None
        asked, event = _naming(tenant, delivery.notice), None
        (get_run,) = (method for method in methods_of("agent") if method.name == "get_run")
        asked.scope.actor.CopyFrom(owner.as_actor())
        with ignoring(Code.NOT_FOUND):
            await self._authorisation.check(get_run, asked, owner)
            run = (await self._runtime.services.agent.get_run(asked)).run
            event = await self._event(tenant, delivery.notice)
        if event is None:
            return None
        name = hashlib.sha256(msgspec.msgpack.encode(delivery)).hexdigest()[:32]
        data = _data_of(event, run, self._runtime.settings.server.public_url)
        data |= {"tenant": tenant, "sequence": delivery.notice.sequence}
        return await self._sender.send(to, Event(f"msg_{name}", delivery.type, event.time, data))

    async def _note_unsent(self, tenant: str, delivery: _Delivery, cause: str) -> WebhookAttempt:
        attempt = WebhookAttempt(event=delivery.type, error=cause)
        attempt.time.GetCurrentTime()
        await self._subscriptions.note(tenant, delivery.webhook, attempt)
        return attempt

    async def _owner(self, to: Subscription) -> Caller | None:
        """With the groups that they have now."""
        actor = to.webhook.owner
        if actor == "operator":
            return Caller(to.tenant, Role.ROLE_ADMIN, actor, is_operator=True)
        owner = None
        if to.key:
            owner = await self._keys.caller_of(to.tenant, to.key)
        else:
            with ignoring(Code.UNAUTHENTICATED):
                owner = await self._standing.caller_of(to.tenant, actor)
        return owner and owner._replace(role=Role.ValueType(min(owner.role, to.role)))

    async def _event(self, tenant: str, notice: Notice) -> pb.RunEvent | None:
        asked = WatchRunRequest(
            scope=Scope(tenant=tenant),
            run_id=notice.run_id,
            after=notice.sequence - 1,
            past_only=True,
        )
        async with closing(self._runtime.services.agent.watch_run(asked)) as log:
            return entry.event if (entry := await anext(log, None)) else None


def _naming(tenant: str, notice: Notice) -> GetRunRequest:
    return GetRunRequest(scope=Scope(tenant=tenant), run_id=notice.run_id)


def _subject(job: jobs.Job) -> str:
    delivery = msgspec.msgpack.decode(job.payload, type=_Delivery)
    return f"{delivery.type} of {delivery.notice.run_id} to the webhook {delivery.webhook}"


def _types_of(event: pb.RunEvent, run: pb.Run) -> set[str]:
    if event.HasField("approval_requested"):
        return {WAITING}
    # Each answer in a conversation is a run, and its end is news to nobody.
    if run.conversation_id:
        return set()
    return {ENDED, WAITING} if _awaits_acceptance(event) else {ENDED}


def _awaits_acceptance(event: pb.RunEvent) -> bool:
    result = event.finished
    return result.exit == pb.EXIT_SUBMITTED and result.submission.verification.awaits_acceptance


def _data_of(event: pb.RunEvent, run: pb.Run, page: str) -> dict[str, object]:
    """As of the event, however the run has gone on. No code, and no model's words."""
    data: dict[str, object] = {
        "run_id": run.id,
        "parent_id": run.parent_id,
        "repository": run.scope.repository,
        "agent": run.agent,
        "title": run.title,
        "owner": run.owner,
        "url": page and f"{page.rstrip('/')}/#/runs/{run.id}",
    }
    if event.HasField("approval_requested"):
        asked = event.approval_requested
        return data | {"status": "waiting", "call": asked.number, "tool": asked.call.name}
    result = event.finished if event.HasField("finished") else event.accepted
    status = pb.RUN_STATUS_CANCELLED if result.exit == pb.EXIT_CANCELLED else result.status
    return data | {
        "status": word(pb.RunStatus, status),
        "exit": word(pb.Exit, result.exit),
        "awaits_acceptance": _awaits_acceptance(event),
    }

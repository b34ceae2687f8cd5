"""Keys and webhooks follow their person at a real provider, though no session is in use."""

from asyncio import to_thread

import pytest

from rootward.errors import Code
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.webhook_pb2 import ListWebhooksRequest
from tests.gateway.notifications.test_webhooks import answered, receiver, settled  # noqa: F401
from tests.stack.sign_in.test_sessions import EAGER, WHO, failure_of, no_caching  # noqa: F401
from tests.waiting import eventually

pytestmark = pytest.mark.stack


async def key_of(served, token):
    made = await served.client(token).gateway.create_key(pb.CreateKeyRequest(personal=True))
    return served.client(made.secret)


async def test_a_key_follows_its_person_also_after_they_sign_out(gateway, provider):
    served = await gateway(OIDC_GRACE=0, **EAGER)
    tokens = [await to_thread(provider.sign_in, name) for name in ("ada", "bob")]
    ada, bob = [await key_of(served, token) for token in tokens]
    assert (await served.http(tokens[0]).post("/auth/sign-out")).status_code == 200
    assert (await failure_of(served.client(tokens[0]))).code == Code.UNAUTHENTICATED
    provider.set_person("ada", ["payments", "ledger"])

    async def has_new_groups():
        return (await ada.gateway.get_caller(WHO)).groups == ["ledger", "payments"]

    await eventually(has_new_groups)
    provider.set_down(True)
    assert (await failure_of(ada)).code == Code.UNAVAILABLE
    provider.set_down(False)
    assert (await ada.gateway.get_caller(WHO)).actor == "oidc:ada"

    provider.remove_person("ada")
    provider.set_person("bob", ["staff"])
    for leaver in (ada, bob):
        assert "suspended" in (await failure_of(leaver)).message
    provider.set_person("bob", ["payments"])
    await to_thread(provider.sign_in, "bob")
    assert (await bob.gateway.get_caller(WHO)).groups == ["payments"]


async def test_without_a_refresh_token_a_key_stops_soon(gateway, provider):
    served = await gateway(OIDC_PARAMETERS="", OIDC_GRACE=0, **EAGER)
    key = await key_of(served, await to_thread(provider.sign_in, "ada"))
    assert "no session with a refresh token" in (await failure_of(key)).message


async def test_a_webhook_waits_for_the_provider_and_stops_with_its_person(
    gateway,
    provider,
    receiver,  # noqa: F811
    model,
    git_host,
):
    model.answer("It adds up.")
    allowed = {"WEBHOOKS_ALLOWED_URLS": receiver.url, "SERVER_TENANT": "payments"}
    served = await gateway(OIDC_GRACE=0, **allowed, **EAGER)
    for name in ("ada", "bob"):
        token = await to_thread(provider.sign_in, name)
        await receiver.subscribe(served.client(token), name)
        await served.http(token).post("/auth/sign-out")
    await served.operator.add_repository(f"{git_host.url}/shop")
    await served.operator.wait_for("shop")
    provider.set_down(True)
    provider.remove_person("bob")
    await answered(served)

    async def errors():
        listed = await served.operator.gateway.list_webhooks(ListWebhooksRequest())
        return {each.owner: each.last_attempt.error for each in listed.webhooks}

    async def both_wait():
        return all("can't confirm" in error for error in (await errors()).values())

    await eventually(both_wait)
    provider.set_down(False)
    await settled(served)
    assert await errors() == {"oidc:ada": "", "oidc:bob": "Its owner's access has lapsed."}
    assert (len(receiver.events("ada")), receiver.events("bob")) == (1, [])

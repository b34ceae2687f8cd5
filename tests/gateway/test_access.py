import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from rootward.client import pages
from rootward.config.serving import LimitSettings
from rootward.errors import Code, RootwardError
from rootward.usage import Ledger
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import Role
from rootward.v1.common_pb2 import Usage
from rootward_gateway.access import oidc
from rootward_gateway.access.limits import Limits
from tests.gateway.test_repositories import refusal

WHO = pb.GetCallerRequest()


async def test_a_key_works_until_it_is_revoked_and_is_stored_as_a_hash(served, tmp_path):
    secret = await served.key("reader", tenant="acme")
    caller = await served.client(secret).gateway.get_caller(WHO)
    assert (caller.tenant, caller.role, caller.local) == ("acme", Role.ROLE_READER, False)
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").glob("data.db*"))
    assert b"acme" in stored
    assert secret[-48:].encode() not in stored

    forged = served.client(secret[:-1] + ("0" if secret[-1] != "0" else "1"))
    assert (await refusal(forged.gateway.get_caller(WHO))).code == Code.UNAUTHENTICATED
    admin = served.client(await served.key("admin", tenant="acme"))
    await admin.gateway.revoke_key(pb.RevokeKeyRequest(id=caller.actor.removeprefix("key:")))
    revoked = await refusal(served.client(secret).gateway.get_caller(WHO))
    assert revoked.code == Code.UNAUTHENTICATED


async def test_only_the_operator_makes_keys_for_other_tenants(served):
    admin = served.client(await served.key("admin", tenant="acme"))
    request = pb.CreateKeyRequest(role=Role.ROLE_READER, tenant="local")
    assert (await refusal(admin.gateway.create_key(request))).code == Code.FORBIDDEN


async def test_a_repeated_creation_gives_the_same_key_and_lists_come_in_pages(served):
    gateway = served.operator.gateway
    made = [
        await gateway.create_key(pb.CreateKeyRequest(role=Role.ROLE_READER, idempotency_key=key))
        for key in "aabcde"
    ]
    assert made[0] == made[1]
    listed = [page async for page in pages(gateway.list_keys, pb.ListKeysRequest(page_size=2))]
    assert [len(page.keys) for page in listed] == [2, 2, 1]
    assert {key.id for page in listed for key in page.keys} == {each.key.id for each in made}


async def test_the_audit_log_holds_changes_and_refusals_but_no_secret(served, git_host):
    secret = await served.key("reader")
    reader, gateway = served.client(secret), served.operator.gateway
    await reader.repositories()
    await refusal(reader.gateway.list_keys(pb.ListKeysRequest()))
    await gateway.put_credential(pb.PutCredentialRequest(name="c", url=git_host.url, password="pw"))
    listed = pages(gateway.list_audit, pb.ListAuditRequest(page_size=2))
    key_id = secret.split(".")[2]
    assert [(e.actor, e.method, e.target, e.outcome) async for p in listed for e in p.entries] == [
        ("operator", "CreateKey", key_id, "OK"),
        (f"key:{key_id}", "ListKeys", "", "PERMISSION_DENIED"),
        ("operator", "PutCredential", "c", "OK"),
    ]


async def test_a_tenant_over_its_rate_is_told_when_to_return_and_others_go_on(serve):
    served = await serve(LIMITS_RATE=2)
    greedy, modest = [served.http(await served.key(tenant=name)) for name in ("greedy", "modest")]
    replies = await asyncio.gather(*(greedy.get("/v1/caller") for _ in range(40)))
    refused = [reply for reply in replies if reply.status_code != 200]
    assert {(r.status_code, r.headers["retry-after"]) for r in refused} == {(429, "1")}
    assert (await modest.get("/v1/caller")).status_code == 200


def test_requests_in_progress_are_limited_by_tenant():

    limits = Limits(LimitSettings(requests=1))
    with limits.admit("a"), limits.admit("b"):  # noqa: SIM117
        with pytest.raises(RootwardError, match="in progress"), limits.admit("a"):
            pass
    with limits.admit("a"):
        pass


async def test_a_tenant_out_of_tokens_can_read_but_not_spend(serve):
    served = await serve(LIMITS_TOKENS_PER_DAY=100)
    await Ledger(served.runtime.bus.streams, 0).add("local", Usage(prompt_tokens=100))
    error = await refusal(served.operator.start("shop", "It is broken."))
    assert (error.reason, 0 < error.retry_after <= 86_400) == ("token_limit", True)
    used = await served.operator.gateway.get_usage(pb.GetUsageRequest(days=2))
    assert sum(day.usage.prompt_tokens for day in used.days) == 100


class Provider:
    """An OpenID provider's discovery document and keys."""

    def __init__(self):
        self.keys = {"one": ec.generate_private_key(ec.SECP256R1())}
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(provider.document(self.path)).encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def document(self, path):
        if path == "/.well-known/openid-configuration":
            return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        public = jwt.algorithms.ECAlgorithm.to_jwk
        return {"keys": [public(k.public_key(), True) | {"kid": n} for n, k in self.keys.items()]}

    def token(self, kid="one", key=None, algorithm="ES256", **changes):
        claims = {"iss": self.url, "aud": "rootward", "sub": "u1", "exp": time.time() + 300}
        claims |= {"tenant": "acme", "realm": {"roles": ["reader", "developer", "x"]}} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        key = None if algorithm == "none" else key or self.keys[kid]
        return jwt.encode(claims, key, algorithm, {"kid": kid})


@pytest.fixture
def provider():
    made = Provider()
    threading.Thread(target=made.server.serve_forever, args=(0.02,), daemon=True).start()
    yield made
    made.server.shutdown()
    made.server.server_close()


async def test_oidc_tokens(serve, provider, monkeypatch):
    served = await serve(OIDC_ISSUER=provider.url, OIDC_ROLE_CLAIM="realm.roles")
    caller = await served.client(provider.token()).gateway.get_caller(WHO)
    assert (caller.tenant, caller.role, caller.actor) == ("acme", Role.ROLE_DEVELOPER, "oidc:u1")

    bad = {
        "expired": provider.token(exp=time.time() - 100),
        "endless": provider.token(exp=None),
        "audience": provider.token(aud="other"),
        "issuer": provider.token(iss="http://other.invalid"),
        "signature": provider.token(key=ec.generate_private_key(ec.SECP256R1())),
        "unsigned": provider.token(algorithm="none"),
        "symmetric": provider.token(algorithm="HS256", key="x" * 32),
        "garbage": "a.b.c",
    }
    for fault, token in bad.items():
        assert (await served.http(token).get("/v1/caller")).status_code == 401, fault
    for token in (provider.token(tenant="a.b"), provider.token(realm={"roles": ["administrator"]})):
        assert (await served.http(token).get("/v1/caller")).status_code == 403

    monkeypatch.setattr(oidc, "REFETCH_SECONDS", 0)
    provider.keys["two"] = ec.generate_private_key(ec.SECP256R1())
    assert (await served.http(provider.token("two")).get("/v1/caller")).status_code == 200

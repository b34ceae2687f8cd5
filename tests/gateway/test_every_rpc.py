"""Each public RPC, called by those who may not."""

import grpc
import pytest

from rootward.errors import Code, RootwardError
from rootward.rpc.methods import methods_of
from rootward.rpc.routes import public_methods, route_of
from rootward.services import NAMES
from rootward.v1 import conversation_pb2 as talk
from rootward.v1 import gateway_pb2 as pb
from rootward.v1.access_pb2 import Role
from rootward.v1.definition_pb2 import SaveDefinitionRequest
from rootward.v1.run_pb2 import ACTION_CANCEL
from rootward_gateway import authorisation
from tests.agent.runs import shop
from tests.by_turn import by_turn
from tests.doubles.model import ScriptedModel
from tests.gateway.company import company, provider
from tests.repositories import write_repository

__all__ = ["company", "provider"]

SECRETS = ("discounted", "prices.py", "victim-")


def request_for(method, ids):
    """A well-formed request that names the victim's things wherever it can."""
    request = method.request()
    values = {
        "symbol": shop.CAUSE,
        "source": "shop/cart.py::total",
        "target": shop.CAUSE,
        "path": "shop/prices.py",
        "query": "total",
        "report": "The total is wrong.",
        "task": "The total is wrong.",
        "test": "false",
        "number": 1,
        "text": "Why is @discounted wrong?",
        "yaml": "{name: theirs, description: Answers., instructions: Answer.}",
    } | ids
    for field in request.DESCRIPTOR.fields:
        if field.name in values and not field.message_type and not field.is_repeated:
            setattr(request, field.name, values[field.name])
    if hasattr(request, "scope"):
        request.scope.tenant, request.scope.repository = "victim", ids.get("repository", "shop")
    if hasattr(request, "symbols"):
        request.symbols.append(shop.CAUSE)
    if hasattr(request, "control"):
        request.control.action = ACTION_CANCEL
    return request


async def outcome(client, method, ids):
    """The code of the refusal, or else the text of every response."""
    answer = getattr(getattr(client, method.service), method.name)(request_for(method, ids))
    try:
        return str([each async for each in answer] if method.streams else await answer)
    except RootwardError as error:
        return error.code


def placeholders(method):
    return {name: "x" for name in route_of(method).variables if name != "number"}


@pytest.mark.parametrize("transport", ["rest", "grpc"])
async def test_no_key_and_a_lesser_role_are_refused(served, transport):
    stranger = served.client("no-such-key", transport)
    lesser = {
        Role.ROLE_DEVELOPER: served.client(await served.key("reader"), transport),
        Role.ROLE_ADMIN: served.client(await served.key("developer"), transport),
    }
    for method in public_methods():
        ids = placeholders(method)
        assert await outcome(stranger, method, ids) == Code.UNAUTHENTICATED, method.name
        if method.role in lesser:
            assert await outcome(lesser[method.role], method, ids) == Code.FORBIDDEN, method.name


async def test_without_a_header_nothing_answers_and_internal_methods_do_not_exist(served):
    http = served.http(None)
    async with grpc.aio.insecure_channel(served.grpc_url.removeprefix("grpc://")) as channel:
        for method in (method for service in NAMES for method in methods_of(service)):
            with pytest.raises(grpc.aio.AioRpcError) as refused:
                await channel.unary_stream(method.path)(b"").read()
            expected = "UNAUTHENTICATED" if method.role else "UNIMPLEMENTED"
            assert refused.value.code().name == expected, method.name
            if method.role:
                route = route_of(method)
                path, _, _ = route.write(request_for(method, placeholders(method)))
                assert (await http.request(route.verb, path)).status_code == 401, method.name


async def conversation_and_agent(client):
    yaml = "{name: victim-agent, description: Answers., instructions: Answer.}"
    await client.agent.save_definition(SaveDefinitionRequest(yaml=yaml))
    begun = talk.CreateConversationRequest(scope={"repository": "shop"}, agent="victim-agent")
    own = {"conversation_id": (await client.agent.create_conversation(begun)).conversation.id}
    await client.agent.send_message(talk.SendMessageRequest(text="Explain @discounted", **own))
    steps = client.agent.watch_turn(talk.WatchTurnRequest(number=1, **own))
    assert [step async for step in steps][-1].turn.citations
    return own | {"agent": "victim-agent"}


async def test_another_tenants_ids_lead_nowhere(serve, git_host):
    write_repository(git_host.root / "theirs", shop.FILES)
    with ScriptedModel() as model:
        model.answer(by_turn())
        served = await serve(LLM_URL=model.url)
        secret = await served.key("admin", tenant="victim")
        victim, intruder = served.client(secret), served.client(await served.key(tenant="intruder"))
        await victim.add_repository(f"{git_host.url}/theirs", name="shop")
        await victim.wait_for("shop")
        run = await victim.start("shop", shop.REPORT, agent="lean")
        assert [event async for event in victim.events(run.id)][-1].finished.patch
        await victim.gateway.put_credential(
            pb.PutCredentialRequest(name="victim-login", url=git_host.url, password="x")
        )
        theirs = {"run_id": run.id, "id": secret.split(".")[2], "name": "victim-login"}
        model.answer("See shop/prices.py:2.")
        theirs |= await conversation_and_agent(victim)

        reads = [method for method in public_methods() if method.reads_only]
        before = [await outcome(victim, m, placeholders(m) | theirs) for m in reads]
        assert sum(any(word in answer for word in SECRETS) for answer in before) > 12
        for method in public_methods():
            route = route_of(method)
            ids = placeholders(method) | {k: v for k, v in theirs.items() if k in route.variables}
            answer = await outcome(intruder, method, ids)
            if route.variables and route.verb != "PUT":
                assert answer == Code.NOT_FOUND, method.name
            elif method.name != "list_audit":
                assert not any(word in answer for word in SECRETS), method.name
        assert [await outcome(victim, m, placeholders(m) | theirs) for m in reads] == before


def test_every_rpc_says_how_it_keeps_to_permissions():
    """See `Access` in access.proto. The next tests then hold the RPC to what it says."""
    assert [m.name for m in public_methods() if not authorisation.has_rule(m)] == []


async def test_an_rpc_that_does_not_say_is_refused(served, monkeypatch):
    monkeypatch.setattr(authorisation, "rule_of", lambda _: 0)
    monkeypatch.setattr(authorisation, "has_rule", authorisation.has_rule.__wrapped__)
    with pytest.raises(RootwardError, match="ListRepositories declares no access rule"):
        await served.operator.repositories()


async def answer_to(user, method, ids):
    """As `outcome`, with a refusal's words. Ids are the method's own, or it would not get far."""
    answer = getattr(getattr(user.client, method.service), method.name)
    try:
        answer = answer(request_for(method, placeholders(method) | ids))
        return str([each async for each in answer] if method.streams else await answer)
    except RootwardError as error:
        return f"{error.code.name} {error.reason} {error.message}"


@pytest.mark.slow
async def test_a_limited_repository_shows_in_no_answer_to_an_outsider(company):
    team = await company()
    insider, outsider, url = team.ana, team.bo, f"{team.git_host.url}/payments/victim-ledger"
    await team.add("open", {"open.py": "def total():\n    pass\n"})
    methods = [method for method in public_methods() if method.role < Role.ROLE_ADMIN]
    # The tenant's tokens by day are everyone's to read.
    reads = [method for method in methods if method.reads_only and method.name != "get_usage"]

    async def view():
        harmless = {"symbol": "total", "source": "total", "target": "total", "path": "open.py"}
        each_scope = [harmless | {"repository": name} for name in ("open", "")]
        return [await answer_to(outsider, method, ids) for method in reads for ids in each_scope]

    await view()
    before = await view()
    await team.add("payments/victim-ledger")
    await team.limit(repository="victim-ledger")
    talk, _ = await team.talk(insider, "victim-ledger", "What is victim-talk?")
    await insider.share_conversation(shared=True, **talk)
    hidden = talk | {
        "repository": "victim-ledger",
        "run_id": await team.fix(insider, "victim-ledger"),
    }
    assert await view() == before
    assert "victim-" not in str(await outsider.get_usage())

    seen = [await answer_to(insider, method, hidden) for method in reads]
    assert sum(any(word in answer for word in SECRETS) for answer in seen) > 20
    missing = {"repository": "absent", "run_id": "0" * 12, "conversation_id": "1" * 12}
    for method in methods:
        fields = set(method.request.DESCRIPTOR.fields_by_name)
        if "scope" not in fields:
            assert not fields & {"run_id", "conversation_id", "repository", "url"}, method.name
            continue
        names_one = fields & {"run_id", "conversation_id"}
        for scope in [{}, *([{"repository": ""}, {"repository": "open"}] if names_one else [])]:
            answer = await answer_to(outsider, method, hidden | scope)
            assert answer.startswith(("NOT_FOUND", "INVALID")), method.name
            for name in missing:
                answer = answer.replace(hidden[name], missing[name])
            assert answer == await answer_to(outsider, method, missing | scope), method.name
        for field in fields & {"url", "reference"}:
            for spelling in (url, f"{url}.git/", f"{url}/issues/1"):
                named = {"repository": "", "name": "copy", field: spelling}
                answer = await answer_to(outsider, method, named)
                assert answer.startswith(("FORBIDDEN", "INVALID", "NOT_FOUND")), method.name
    assert await outsider.sees() == ["open"]
    assert [await answer_to(insider, method, hidden) for method in reads] == seen

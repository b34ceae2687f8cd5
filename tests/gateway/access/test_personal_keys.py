"""A personal key has no more access than its person, and for no longer."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from rootward.errors import Code
from rootward_gateway.access import keys
from rootward_gateway.access.people import People
from tests.gateway.company import refused

pytestmark = pytest.mark.slow
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def uncached(monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)


async def key_of(team, user, **fields):
    return team.holding((await user.create_key(personal=True, **fields))["secret"])


async def test_it_follows_its_persons_latest_groups_and_role(company):
    team = await company()
    await team.add("ledger")
    await team.limit(repository="ledger")
    key, reading = await key_of(team, team.ana), await key_of(team, team.ana, role="ROLE_READER")
    caller = await key.get_caller()
    assert (caller["actor"], caller["role"]) == ("oidc:ana-id", "ROLE_DEVELOPER")
    assert await key.sees() == ["ledger"]
    await team.ana.delete_run(run_id=await team.answer(key))

    await team.person("ana", "cards", role="reader", age=30).get_caller()
    # The older token still works, but it does not speak for her any more.
    await team.person("ana", "payments", age=50).get_caller()
    assert (await key.get_caller())["role"] == "ROLE_READER"
    assert await key.sees() == []

    await team.person("ana", role="admin", age=10).get_caller()
    assert (await key.get_caller())["role"] == "ROLE_DEVELOPER"
    assert (await reading.get_caller())["role"] == "ROLE_READER"


async def test_it_expires_and_stops_when_its_person_does(company, monkeypatch):
    team = await company()
    made = await team.ana.create_key(personal=True)
    key, expires = team.holding(made["secret"]), datetime.fromisoformat(made["key"]["expires"])
    assert abs(expires - datetime.now(UTC) - timedelta(days=30)) < timedelta(hours=1)
    with monkeypatch.context() as later:
        clock = SimpleNamespace(time=expires.timestamp, monotonic=keys.time.monotonic)
        later.setattr(keys, "time", clock)
        assert "expired" in (await refused(key.get_caller())).message

    await People(team.served.runtime.bus.records).suspend("local", "oidc:ana-id")
    await team.person("ana", age=30).get_caller()
    assert (await refused(key.get_caller())).code == Code.UNAUTHENTICATED
    await team.person("ana", age=-5).get_caller()
    await key.get_caller()

    unconfirmed = await key_of(team, team.person("dee", age=2 * 3600))
    assert "no session with a refresh token" in (await refused(unconfirmed.get_caller())).message


async def test_an_operator_can_let_it_work_unconfirmed(company):
    team = await company(LIMITS_KEY_IDLE_DAYS="14")
    await (await key_of(team, team.person("dee", age=13 * DAY))).get_caller()
    idle = await key_of(team, team.person("eli", age=15 * DAY))
    assert (await refused(idle.get_caller())).code == Code.UNAUTHENTICATED


async def test_who_may_make_list_and_revoke_which_keys(company):
    team = await company(LIMITS_TENANTS='{"local": {"key_days": 7}}')
    boss = team.person("dee", role="admin")
    service = team.holding((await boss.create_key(role="ROLE_ADMIN", name="CI"))["secret"])
    own = (await team.ana.create_key(personal=True))["key"]
    admins_own = await key_of(team, boss)
    for code, call in (
        (Code.FORBIDDEN, team.ana.create_key(role="ROLE_READER")),
        (Code.FORBIDDEN, team.ana.create_key(personal=True, role="ROLE_ADMIN")),
        (Code.FORBIDDEN, team.ana.create_key(personal=True, tenant="other")),
        (Code.INVALID, team.ana.create_key(personal=True, days=8)),
        (Code.FORBIDDEN, service.create_key(personal=True)),
        (Code.FORBIDDEN, admins_own.create_key(personal=True)),
        (Code.FORBIDDEN, admins_own.create_key(role="ROLE_READER")),
        (Code.INVALID, boss.create_key(role="ROLE_READER", days=2**32 - 1)),
        (Code.NOT_FOUND, team.bo.revoke_key(id=own["id"])),
    ):
        assert (await refused(call)).code == code
    assert (await team.ana.list_keys())["keys"] == [own]
    assert (await team.bo.list_keys())["keys"] == []
    assert sorted(key["owner_name"] for key in (await boss.list_keys())["keys"]) == [
        "ana",
        "dee",
        "dee",
    ]
    assert "revoked" in (await team.ana.revoke_key(id=own["id"]))["key"]

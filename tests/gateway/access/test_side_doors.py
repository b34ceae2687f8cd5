"""Code that could be reached without naming a repository that one may not see."""

import pytest

from rootward.errors import Code
from tests.gateway.access.test_erasure import working_tree
from tests.gateway.company import LEDGER, refused

pytestmark = pytest.mark.slow


async def test_uncommitted_work_is_its_senders_and_the_admins(company):
    team = await company()
    await team.add("ledger")
    hers = await working_tree(team.ana, "anas_draft")
    team.model.answer("An answer.")
    run = (await team.ana.start_run(task="What is it?", agent="talk", **hers))["run"]
    for user, is_allowed in (team.ana, True), (team.admin, True), (team.cai, False):
        (listed,) = (await user.list_repositories())["repositories"]
        own = (await user.get_repository(**LEDGER))["repository"]
        assert len(listed["branches"]) == len(own["branches"]) == is_allowed
        if is_allowed:
            await user.get_symbol(symbol="anas_draft", **hers)
    for call in (
        team.cai.get_symbol(symbol="anas_draft", **hers),
        team.cai.search(query="anas_draft", **hers),
        team.cai.start_run(task="Read draft.py.", agent="talk", **hers),
        team.cai.retry_run(run_id=run["id"]),
    ):
        assert (await refused(call)).code == Code.FORBIDDEN


async def test_a_former_url_does_not_lead_around_a_permission(company):
    team = await company()
    await team.add("payments/ledger")
    await team.add("open/handbook")
    await team.limit(repository="ledger")
    team.git_host.moved |= {"/old/ledger": "/payments/ledger", "/old/notes": "/open/handbook"}
    refusal = await refused(team.bo.index_branch(url=f"{team.git_host.url}/old/ledger"))
    assert (refusal.code, "has moved" in refusal.message) == (Code.FORBIDDEN, True)
    await team.bo.index_branch(url=f"{team.git_host.url}/old/notes")
    assert await team.bo.sees() == ["handbook", "notes"]

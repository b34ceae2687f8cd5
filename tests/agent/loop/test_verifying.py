"""`rootward verify`, and accepting the tests that a patch changes."""

import json

import pytest

from rootward.errors import RootwardError
from rootward.v1 import run_pb2 as pb
from rootward.v1.agent_pb2 import ListRunsRequest, VerifyPatchRequest
from tests.agent.runs import patches, shop
from tests.agent.runs.patches import FIXED, OUTDATED, UPDATED, patch_of
from tests.repositories import index, run_git


async def verify(runs, **more):
    request = VerifyPatchRequest(scope=runs.scope, **more)
    return (await runs.agent.verify_patch(request)).run


@pytest.mark.slow
def test_a_patch_and_the_same_uncommitted_changes_are_verified_with_no_model(cli, folder):
    patch = patch_of(folder, FIXED).replace("\n", "\r\n")
    given = cli("verify", "--patch", "-", "--json", stdin=patch, cwd=folder)
    assert given.returncode == 0, given.stderr + given.stdout
    assert run_git(folder, "status", "--porcelain") == ""
    patches.write(folder, FIXED)
    uncommitted = cli("verify", "--json", cwd=folder)
    for done in given, uncommitted, cli("runs", "show", "--json"):
        outcome = json.loads(done.stdout)
        assert outcome["status"] == "verified", outcome["reason"]
        assert outcome["commit"] == run_git(folder, "rev-parse", "HEAD").strip()
        assert (outcome["checks"]["passed"], outcome["checks"]["broken"]) == (2, 0)
        assert shop.FIX in outcome["patch"]


@pytest.mark.slow
def test_a_patch_that_breaks_a_test_is_unverified_and_a_bad_one_is_bad_input(cli, folder):
    lazy = {"shop/prices.py": FIXED["shop/prices.py"].replace(shop.FIX, "return price * 9 // 10")}
    patch = patch_of(folder, FIXED | lazy)
    done = cli("verify", "--patch", "-", "--test", patches.TEST, stdin=patch, cwd=folder)
    assert done.returncode == 1
    assert "test_no_discount" in done.stdout
    for arguments, stdin, cause in [
        (("--patch", "-"), patch.replace("-    return price -", "-    return -"), "does not apply"),
        (("--patch", "-"), "", "is empty"),
        (("--patch", "nowhere.diff"), "", "can't be read"),
        ((), "", "no uncommitted changes"),
    ]:
        done = cli("verify", *arguments, stdin=stdin, cwd=folder)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.slow
async def test_a_new_file_is_part_of_the_patch_whatever_its_name(runs, folder):
    fixed = "from debug_prices import discounted\n"
    files = FIXED | {"debug_prices.py": FIXED["shop/prices.py"], "shop/prices.py": fixed}
    run = await runs.wait(await verify(runs, patch=patch_of(folder, files)))
    assert run.status == pb.RUN_STATUS_VERIFIED
    assert "+++ b/debug_prices.py" in run.result.patch


@pytest.mark.slow
async def test_only_a_persons_approval_verifies_a_patch_that_changes_a_test(runs, runtime, folder):
    patches.commit(folder, OUTDATED)
    runs.scope = await index(runtime.services, folder)
    broken = await runs.wait(await verify(runs, patch=patch_of(folder, FIXED)))
    with pytest.raises(RootwardError, match="nothing to approve"):
        await runs.control(broken, "approve")

    run = await runs.wait(await verify(runs, patch=patch_of(folder, FIXED | UPDATED)))
    assert run.status == pb.RUN_STATUS_UNVERIFIED
    listing = ListRunsRequest(scope=runs.scope, statuses=[pb.RUN_STATUS_VERIFIED])
    assert not (await runs.agent.list_runs(listing)).runs
    with pytest.raises(RootwardError, match="has ended"):
        await runs.control(run, "approve", number=1)
    with pytest.raises(RootwardError, match="revised since"):
        await runs.control(run, "approve", revisions=1)

    accepted = await runs.control(run, "approve")
    assert (accepted.status, accepted.result.reason) == (pb.RUN_STATUS_VERIFIED, "")
    assert "Unverified" in run.result.report
    assert "Unverified" not in accepted.result.report
    assert [each.id for each in (await runs.agent.list_runs(listing)).runs] == [run.id]
    assert await runs.control(run, "approve") == accepted == await runs.wait(run)


async def test_a_verification_can_be_cancelled_and_says_so(runs, folder):
    run = await verify(runs, patch=patch_of(folder, FIXED), test="sleep 600")
    with pytest.raises(RootwardError, match="no agent to guide"):
        await runs.control(run, "guide", text="Hurry.")
    run = await runs.wait(await runs.control(run, "cancel"))
    assert run.status == pb.RUN_STATUS_CANCELLED
    assert "**Cancelled" in run.result.report
    for status in pb.RUN_STATUS_CANCELLED, pb.RUN_STATUS_FAILED:
        listed = await runs.agent.list_runs(ListRunsRequest(scope=runs.scope, statuses=[status]))
        assert [each.status for each in listed.runs] == [pb.RUN_STATUS_CANCELLED]

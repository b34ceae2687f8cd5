"""From a report to a patch, with real tools and a real sandbox."""

import json

import pytest

from rootward.v1 import run_pb2 as pb
from tests.agent.runs import shop
from tests.agent.runs.shop import edit, shell, submit
from tests.doubles.model import call
from tests.repositories import run_git


def test_fix_goes_from_a_report_to_a_verified_patch(model, cli, folder):
    model.script(*shop.staged_fix())
    done = cli("fix", "--repo", folder, "--issue", "-", "--json", "--apply", stdin=shop.REPORT)
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    assert (outcome["status"], outcome["applied"]) == ("verified", True)
    assert run_git(folder, "status", "--porcelain") == f" M shop/prices.py\n?? {shop.TEST_FILE}\n"
    assert shop.FIX in (folder / "shop/prices.py").read_text()
    assert "r4 neighbours discounted" in done.stderr
    assert shop.CAUSE in model.requests[0]["messages"][-1]["content"]

    sections = dict(part.split("\n", 1) for part in outcome["report"].split("\n## ")[1:])
    assert shop.CAUSE in sections["Root cause"]
    assert "What explore came to" in sections["Path to it"]
    assert "shop/prices.py::taxed" in sections["Similar sites"]
    assert "[x] A discount is a percentage" in sections["Requirements"]
    assert "`total is 180`" in sections["Requirements"]
    assert "190 != 180 : wrong total" in sections["Evidence"]
    verdict, facts = outcome["report"].split("\n\n")[1:3]
    assert verdict.startswith(f"**Verified.** `{shop.TEST_FILE}::DiscountTest::test_percentage` f")
    assert facts.endswith("- Tests: 2 passed, 0 already failing, 0 skipped, 0 not run")
    assert "shop/cart.py::total" in sections["Impact"]
    assert "test_no_discount" in sections["Impact"]
    assert "in 3 steps" in sections["Spent"]

    trajectory = json.loads(cli("runs", "export", outcome["run_id"][:5]).stdout)
    assert trajectory["trajectory_format"] == "mini-swe-agent-1.1"
    assert trajectory["info"]["exit_status"] == "Submitted"
    assert trajectory["info"]["submission"] == outcome["patch"]
    sent = model.requests[-1]["messages"]
    exported = trajectory["messages"][: len(sent)]
    assert [m["content"] or "" for m in exported] == [m["content"] or "" for m in sent]

    plot = cli("runs", "stats").stdout
    assert "verified" in plot
    assert "█ conclude" in plot.partition("Actions by turn")[2]


def test_without_a_model_fix_shows_the_suspects_and_how_to_connect_one(cli, folder):
    done = cli("fix", "--repo", folder, "--issue", "-", stdin=shop.REPORT)
    assert done.returncode == 2
    assert shop.CAUSE in done.stdout
    assert shop.BUG in done.stdout
    assert "ROOTWARD_LLM_URL" in done.stderr


@pytest.mark.parametrize("variables", [{"ROOTWARD_AGENT_MAX_SUBMISSIONS": "2"}])
@pytest.mark.slow
async def test_a_wrong_patch_is_sent_back_and_never_verified(model, runs, folder, variables):
    model.script(*shop.lean_fix("return price - percent * 3"), submit())
    run = await runs.finish("lean")
    assert (run.status, run.result.exit) == (pb.RUN_STATUS_UNVERIFIED, pb.EXIT_REJECTED)
    assert len(await runs.refusals(run, "submit")) == 2
    assert "percent * 3" in run.result.patch
    assert run_git(folder, "status", "--porcelain") == ""


@pytest.mark.slow
async def test_a_broken_test_sends_the_agent_back_whatever_it_declares(model, runs):
    waive = submit(outdated_tests={"test_no_discount": "Totals are fixed now."})
    model.script(shop.WRITE_REPRODUCTION + edit("return 180") + waive)
    run = await runs.finish("lean", budget={"steps": 1})
    (refusal,) = await runs.refusals(run, "submit")
    assert "breaks tests: tests/test_cart.py::CartTest::test_no_discount" in refusal
    assert run.status == pb.RUN_STATUS_UNVERIFIED


@pytest.mark.slow
async def test_a_dodge_is_sent_back_and_leads_the_report_if_the_agent_insists(model, runs):
    dodge = edit(f"if price == 200:\n        return 180\n    {shop.BUG}")
    model.script(shop.WRITE_REPRODUCTION + dodge + submit(), submit(insist="200 is special."))
    run = await runs.finish("lean")
    assert "`insist`" in (await runs.refusals(run, "submit"))[0]
    assert (run.status, run.result.exit) == (pb.RUN_STATUS_UNVERIFIED, pb.EXIT_SUBMITTED)
    lead = run.result.report.split("\n\n")[1]
    assert lead.startswith("**Unverified.** The patch seems to dodge the fault: `if price == 200:`")
    assert lead.endswith("The agent insists: 200 is special.")


@pytest.mark.slow
async def test_reading_the_source_is_no_proof(model, runs):
    check = "grep -q '// 100$' <(head -2 shop/prices.py) || { echo unfixed; exit 1; }"
    model.script(shell(check), edit() + submit(reproduction=check, fails_with="unfixed"))
    run = await runs.finish("lean", budget={"steps": 2})
    assert run.status == pb.RUN_STATUS_UNVERIFIED
    assert await runs.refusals(run, "submit")


@pytest.mark.slow
async def test_a_changed_test_is_shown_before_and_after_and_left_to_the_user(model, runs):
    old = "self.assertEqual(total([30, 20], 0), 50)"
    weaken = edit("self.assertTrue(total)", old, "tests/test_cart.py")
    explain = submit(outdated_tests={"test_no_discount": "Totals are fixed now."})
    model.script(shop.WRITE_REPRODUCTION + edit("return 180") + weaken + submit(), explain)
    run = await runs.finish("lean")
    assert "test_no_discount" in (await runs.refusals(run, "submit"))[0]
    assert (run.status, run.result.exit) == (pb.RUN_STATUS_UNVERIFIED, pb.EXIT_SUBMITTED)
    shown = run.result.report.partition("## Changed tests")[2].partition("\n## ")[0]
    assert "Totals are fixed now." in shown
    assert shown.index(old) < shown.index("After:") < shown.index("assertTrue")


@pytest.mark.slow
async def test_without_a_reproduction_a_patch_is_unverified_with_the_reason(model, runs):
    excuse = call("submit", summary="Fixed.", cannot_reproduce="It needs the payment server.")
    model.script(edit() + excuse, shell("true") + excuse)
    run = await runs.finish("lean")
    assert "not tried to run anything" in (await runs.refusals(run, "submit"))[0]
    assert (run.status, run.result.exit) == (pb.RUN_STATUS_UNVERIFIED, pb.EXIT_SUBMITTED)
    assert "It needs the payment server." in run.result.reason


@pytest.mark.slow
async def test_attempts_are_judged_by_each_others_reproductions(model, runs):
    stricter = shop.REPRODUCTION + "        assert total([400], 50) == 200\n"

    def attempt(request):
        if "temperature" in request:
            return call("create", path=shop.TEST_FILE, text=stricter) + edit() + submit()
        return shop.WRITE_REPRODUCTION + edit("return price - 2*percent") + submit()

    model.answer(attempt)
    run = await runs.finish("lean", attempts=2)
    assert [(await runs.get(c)).status for c in run.child_ids] == [pb.RUN_STATUS_VERIFIED] * 2
    assert run.status == pb.RUN_STATUS_VERIFIED
    assert shop.FIX in run.result.patch
    assert f"| {run.id}-a1 | verified | 1 of 2 |" in run.result.report
    assert f"| {run.id}-a2 (chosen) | verified | 2 of 2 |" in run.result.report
    assert run.spent.steps == 2


@pytest.mark.slow
def test_a_commit_is_fixed_from_its_archive_and_a_conflict_is_refused(model, cli, folder):
    mine = "def discounted(price, percent):\n    return 'mine'\n"
    (folder / "shop/prices.py").write_text(mine)
    model.script(*shop.lean_fix())
    arguments = "--repo", folder, "--ref", "main", "--agent", "lean", "--issue", "-"
    done = cli("fix", *arguments, "--apply", "--json", stdin=shop.REPORT)
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["status"], outcome["applied"]) == (1, "verified", False)
    assert "does not apply" in done.stderr
    assert (folder / "shop/prices.py").read_text() == mine

    run_git(folder, "checkout", ".")
    assert cli("runs", "apply", "--repo", folder, outcome["run_id"]).returncode == 0
    assert shop.FIX in (folder / "shop/prices.py").read_text()

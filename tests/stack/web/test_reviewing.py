"""Following a run, reviewing its patch, and going on from it."""

import re
import threading
import time

import pytest
from playwright.sync_api import expect

from tests.agent.runs import patches, shop
from tests.by_turn import by_turn
from tests.doubles.model import Failure, Say, call
from tests.repositories import run_git, write_repository
from tests.stack.web.conftest import MARKUP, NARROW, add_folder, button, link, sign_in

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]

# With no time of grace, only a run keeps a snapshot that was replaced.
VARIABLES = {"ROOTWARD_GRAPH_KEEP_SECONDS": "0", "ROOTWARD_LLM_INPUT_PRICE": "1"}
RATES = "".join(f"RATE_{number} = {number}\n" for number in range(1, 81))
MENU = "".join(f"Café numéro {number}\n" for number in range(40))


def verdict(page):
    return page.get_by_role("region", name="Verdict")


def expect_verdict(page, title):
    expect(verdict(page).get_by_role("status")).to_have_text(title)


def tab(page, name):
    page.get_by_role("navigation", name="Run").get_by_role("link", name=name).click()


def open_run(page, site, repository="shop", **asked):
    asked = {"task": shop.REPORT, "agent": "lean"} | asked
    run = site.api.post(f"repositories/{repository}/runs", json=asked).json()["run"]
    page.goto(f"/#/runs/{run['id']}")
    return run["id"]


def test_a_fix_from_an_issue_to_a_pull_request(page, site, picture):
    first, *rest = shop.staged_fix()
    tasks = ["List the callers of discounted.", "Check whether taxed has the same fault."]
    helpers = call("delegate", tasks=tasks) + call(
        "delegate", agent="github", tasks=["Say that we are on it."]
    )
    supervise = by_turn([Say(f"I will reproduce it first. {MARKUP}") + first, helpers, *rest])
    thinking, may_go_on = threading.Event(), threading.Event()

    def reply(request):
        tools = [tool["function"]["name"] for tool in request["tools"]]
        began = any(message["role"] == "assistant" for message in request["messages"])
        if "submit" in tools:
            if began and not thinking.is_set():
                thinking.set()
                assert may_go_on.wait(200)
            return supervise(request)
        if began:
            return "Done: only `total` calls it."
        if "github_comment" in tools:
            return call("github_comment", issue="#7", text="We are on it.")
        return call("neighbours", symbol="discounted")

    site.model.answer(reply)
    page.goto("/#/r/shop/fix")
    page.get_by_label("Report").fill(site.github.issue["html_url"])
    expect(page.get_by_role("list", name="Suspects")).to_contain_text("discounted")
    picture("fix")
    button(page, "Start the fix").click()
    expect(verdict(page)).to_contain_text(re.compile(r"Waiting for the model, \d+ s"))
    expect(page.locator(".terminal .command")).to_have_text(shop.COMMAND)
    expect(page.locator(".terminal .ending")).to_have_text("exit status 1")
    expect(page.locator(".feed .added").first).to_have_text("import unittest")
    page.get_by_role("region", name="Steps").scroll_into_view_if_needed()
    expect(page.locator(".terminal .ending")).to_be_in_viewport()
    picture("run-live")

    button(page, "Pause").click()
    expect_verdict(page, "Paused")
    page.get_by_label("Guidance").fill("Keep it to whole cents.")
    page.reload()
    button(page, "Resume").click()
    expect(page.locator(".from-user", has_text="whole cents")).to_be_visible()
    expect(page.get_by_label("Guidance")).to_be_empty()
    may_go_on.set()

    expect(button(page, "Approve")).to_be_visible()
    expect(page.locator(".child")).to_have_count(3)
    expect(page.get_by_text(f"reproduce it first. {MARKUP}")).to_be_attached()
    picture("run-approval")
    assert site.github.comments == []
    page.get_by_label("Guidance").fill("Too late to guide.")
    button(page, "Approve").click()

    expect_verdict(page, "Verified")
    assert "whole cents" in str(site.model.requests[-1])
    checks = page.get_by_role("list", name="Checks")
    expect(checks.get_by_role("img", name="passed")).to_have_count(2)
    expect(checks).to_contain_text("2 passed")
    expect(page.locator(".changed-file .added").first).to_contain_text(shop.FIX)
    expect(page.get_by_label("What should change")).to_have_value("Too late to guide.")
    picture("run")
    with page.expect_download() as download:
        button(page, "Download patch").click()
    assert f"+    {shop.FIX}" in download.value.path().read_text()

    tab(page, "Report")
    picture("run-report")
    page.get_by_role("link", name=re.compile(r"^r\d+$")).first.click()
    expect(page.locator(".aimed .terminal")).to_contain_text("total is 180")
    expect(page.locator(".aimed .terminal")).to_be_in_viewport()
    expect(page.locator(".stages.good .done")).to_have_count(8)
    expect(page.get_by_role("img", name="Prompt tokens")).to_be_visible()

    link(page, "Runs").click()
    link(page, "Wrong total").click()
    button(page, "Open a pull request").click()
    expect(link(page, "View the pull request")).to_be_visible()
    assert f"Fixes {site.github.issue['html_url']}" in site.github.pulls[0]["body"]
    link(page, "Usage").click()
    expect(page.locator(".figures div").nth(1)).to_have_text("1verified")


def test_reading_a_patch_and_asking_for_a_change(page, site, picture, tmp_path):
    files = shop.FILES | patches.OUTDATED | {"shop/rates.py": RATES, "NOTES.txt": "Notes\n" * 9}
    files |= {"menu.txt": MENU.encode("latin-1"), "logo.png": b"\x89PNG\0\0"}
    folder = write_repository(tmp_path / "stall", files)
    outdated = {"tests/test_old.py": "It expected the fault."}
    chores = "mv NOTES.txt README.txt; printf x >> logo.png; sed -i 's/o 20/o vingt/' menu.txt"
    site.model.script(
        shop.shell(chores)
        + shop.edit("RATE_40 = 41", "RATE_40 = 40", "shop/rates.py")
        + patches.fix(patches.FIXED | patches.UPDATED, outdated_tests=outdated),
    )
    site.model.answer(patches.submit(outdated_tests=outdated))
    open_run(page, site, add_folder(site, folder))
    expect_verdict(page, "Not verified: it changes existing tests")
    expect(page.locator(".changed-test .removed mark")).to_have_text("390")
    expect(verdict(page)).to_contain_text("rootward runs apply")
    expect(page.get_by_role("button", name="pull request")).to_have_count(0)
    listed = page.get_by_role("list", name="Changed files").get_by_role("listitem")
    expect(listed).to_have_text(
        [
            "README.txtrenamed",
            "logo.pngbinary",
            "menu.txtLatin-1 (Windows-1252)+1 \N{MINUS SIGN}1",
            "shop/prices.py+1 \N{MINUS SIGN}1",
            "shop/rates.py+1 \N{MINUS SIGN}1",
            "tests/test_discount.pynewtest+8 \N{MINUS SIGN}0",
            "tests/test_old.pytest+1 \N{MINUS SIGN}1",
        ]
    )
    expect(page.get_by_role("region", name="menu.txt").locator(".added")).to_contain_text(
        "Café numéro vingt"
    )
    picture("changed-tests")
    button(page, "Accept the changed tests").click()
    expect_verdict(page, "Verified")

    rates = page.get_by_role("region", name="shop/rates.py")
    expect(rates.locator("mark")).to_have_text(["40", "41"])
    button(rates, "↑ 20 more lines").click()
    expect(rates.locator(".row-of-code").first).to_have_text("1717RATE_17 = 17")
    button(rates, "Show 37 lines").click()
    expect(rates.locator(".row-of-code").last).to_have_text("8080RATE_80 = 80")
    button(rates, "Comment on line 20").click()
    page.keyboard.type(f"Why not these? {MARKUP}")
    button(rates, "Comment on line 21").click(modifiers=["Shift"])
    page.get_by_label("What should change").fill("Explain the number.")
    page.reload()
    expect(page.get_by_label("Comment on shop/rates.py:20-21")).to_have_value(re.compile("Why not"))
    page.get_by_label("Side by side").check()
    expect(rates.locator(".pair", has_text="RATE_40 = 41")).to_contain_text("RATE_40 = 40")
    picture("review")
    page.set_viewport_size(NARROW)
    assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]

    site.model.script(patches.document(outdated_tests=outdated))
    button(page, "Send to the agent").click()
    page.get_by_label("Compare with").select_option("Since the first patch")
    expect(page.locator(".changed-file .added")).to_have_text([re.compile("# A percentage.")])
    asked = "`shop/rates.py:20-21`:\n```\nRATE_20 = 20\nRATE_21 = 21\n```\nWhy not these?"
    assert any(asked in str(m["content"]) for m in site.model.requests[-1]["messages"])
    expect(page.get_by_label("What should change")).to_be_empty()


def test_a_fix_from_a_failing_test_shows_its_evidence(page, site, picture, tmp_path):
    folder = write_repository(tmp_path / "regressed", shop.FILES | patches.FIXED)
    good = run_git(folder, "rev-parse", "HEAD").strip()
    patches.write(folder, {"shop/prices.py": shop.FILES["shop/prices.py"]})
    run_git(folder, "commit", "-qam", "Simplify discounts")
    site.model.script(
        call("values", command=patches.TEST, function="discounted")
        + call("bisect", command=patches.TEST, fails_with="wrong total", good=good),
        shop.edit() + patches.submit("See prices.py:2 and r1, not r99 or example.com:80."),
    )
    page.goto(f"/#/r/{add_folder(site, folder)}/fix")
    page.get_by_label("Failing test").fill(patches.TEST)
    page.get_by_label("Method").select_option("lean")
    button(page, "Start the fix").click()
    expect_verdict(page, "Verified")
    summary = page.get_by_role("definition").first
    expect(summary.get_by_role("link")).to_have_text(["prices.py:2", "r1"])
    tab(page, "Evidence")
    main = page.get_by_role("main")
    expect(main).to_contain_text("Simplify discounts")
    expect(main.locator(".terminal", has_text="percent=10")).to_be_visible()
    expect(main.locator("figure", has_text="without the patch")).to_contain_text("wrong total")
    picture("evidence")
    link(page, 'test_discount.py", line 8').click()
    expect(page).to_have_url(re.compile(r"/code\?.*path=tests%2Ftest_discount.py&line=8"))
    page.go_back()
    tab(page, "Changes")
    link(page, "prices.py:2").click()
    expect(page.locator(".marked")).to_contain_text(shop.BUG)
    expect(page.locator(".notice")).to_have_count(0)


def test_a_run_s_links_open_the_code_that_it_saw(page, site, picture, tmp_path):
    folder = write_repository(tmp_path / "moving", shop.FILES)
    site.model.answer("It is at shop/prices.py:2, which `shop/cart.py::total` calls.")
    name = add_folder(site, folder)
    run = open_run(page, site, name, task="Where is the fault?", agent="ask")
    expect_verdict(page, "Answered")
    patches.commit(folder, {"shop/prices.py": "import os\n" * 5 + shop.FILES["shop/prices.py"]})
    add_folder(site, folder)

    link(page, "shop/prices.py:2").click()
    expect(page.locator(".marked")).to_contain_text(shop.BUG)
    expect(page.locator(".notice")).to_contain_text("the code as the run saw it")
    cited = page.url
    picture("code-of-a-run")
    page.go_back()
    link(page, "shop/cart.py::total").click()
    page.locator('.source [data-line="5"]').get_by_role("link", name="discounted").click()
    expect(page.locator(".marked")).to_contain_text("def discounted")
    expect(page.locator(".marked")).to_have_attribute("data-line", "1")
    link(page, "Open the newest").click()
    expect(page.locator(".marked")).to_have_attribute("data-line", "6")

    site.api.delete(f"runs/{run}").raise_for_status()
    page.goto(cited)
    expect(page.locator(".notice")).to_contain_text("no longer kept")
    expect(page.locator(".marked")).to_have_text("import os")


def test_a_path_in_a_command_s_output_is_of_the_folder_that_it_ran_in(page, site, tmp_path):
    files = {f"{service}/main.go": f"package {service}\n" for service in ("cart", "pay")}
    files["pay/Dockerfile"] = "FROM scratch\n"
    site.model.script(
        shop.edit("package basket", "package cart", "cart/main.go")
        + shop.shell("cd pay && echo ./main.go:1:9: undefined"),
        "It is in main.go:1, not in pay/Dockerfile:1.",
    )
    name = add_folder(site, write_repository(tmp_path / "services", files))
    open_run(page, site, name, agent="debug")
    expect_verdict(page, "Answered")
    tab(page, "Steps")
    link(page.locator(".terminal"), "main.go:1").click()
    expect(page.locator(".marked")).to_have_text("package pay")
    page.go_back()
    tab(page, "Answer")
    expect(page.locator(".prose a")).to_have_text(["main.go:1", "pay/Dockerfile:1"])
    link(page, "main.go:1").click()
    expect(page.get_by_role("main").get_by_role("link")).to_have_count(2)


def test_an_unverified_patch_says_so_first(page, site, picture):
    site.model.script(shop.shell("false") + shop.edit())
    site.model.answer(call("submit", summary="Done.", cannot_reproduce="It is rare."))
    run = open_run(page, site, task="A rare fault")
    expect_verdict(page, "Not verified")
    expect(verdict(page).locator("header")).to_contain_text("It is rare.")
    expect(verdict(page).locator(".check").first.get_by_role("img", name="failed")).to_be_visible()
    expect(button(page, "Open an unverified pull request")).to_be_visible()
    expect(page.locator("button.primary:enabled")).to_have_count(0)
    picture("unverified")

    reader = site.api.post("keys", json={"name": "Reads", "role": "ROLE_READER"}).json()["secret"]
    sign_in(page, reader)
    expect(page.locator(".changed-file .added")).to_be_visible()
    assert run in page.url
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(
        ["Download patch", "Show 1 line"]
    )


def test_attempts_go_on_with_a_larger_budget(page, site, picture):
    released = threading.Event()

    def reply(request):
        if any(message["role"] == "assistant" for message in request["messages"]):
            released.wait(200)
        return call("search", query="total")

    site.model.answer(reply)
    open_run(page, site, task="Two tries", attempts=2, budget={"steps": 1})
    expect_verdict(page, "Stopped at its limit of steps")
    states = page.locator(".child > header .badge:last-child")
    expect(states).to_have_text(["failed", "failed"])
    picture("stopped")
    page.get_by_label("More steps").fill("5")
    button(page, "Continue").click()
    expect(states).to_have_text(["running", "running"])

    page.evaluate("window.confirm = () => false")
    button(page, "Cancel").click()
    page.reload()
    expect_verdict(page, "Running")
    button(page, "Cancel").click()
    expect_verdict(page, "Cancelled")
    expect(states).to_have_text(["cancelled", "cancelled"])
    released.set()


@pytest.mark.parametrize(
    ("limit", "title", "more"),
    [
        ({"tokens": 1}, "Stopped at its limit of tokens", "50000"),
        ({"cost": 0.00001}, "Stopped at its cost limit", "0.5"),
        ({"seconds": 0.001}, "Stopped at its time limit", "600"),
    ],
)
def test_a_run_goes_on_from_each_limit(page, site, picture, limit, title, more):
    site.model.answer(by_turn([call("search", query="total"), "In the cart."]))
    open_run(page, site, task="Where is the total?", agent="ask", budget=limit)
    expect_verdict(page, title)
    (name,) = limit
    picture(f"limit-{name}")
    page.get_by_label(f"More {name}").fill(more)
    button(page, "Continue").click()
    expect_verdict(page, "Answered")


def test_trying_again_without_a_suite_that_cannot_start(page, site, picture, tmp_path):
    files = shop.FILES | {"tests/test_cart.py": "import not_installed\n"}
    open_run(page, site, add_folder(site, write_repository(tmp_path / "unready", files)))
    expect_verdict(page, "The project's tests can't start")
    expect(verdict(page)).to_contain_text("not_installed")
    expect(verdict(page)).not_to_contain_text("--allow-unverified")
    picture("no-suite")
    site.model.script(patches.fix())
    site.model.answer(patches.submit())
    button(page, "Try again without the suite").click()
    expect_verdict(page, "Not verified")
    expect(page.locator(".changed-file .added").first).to_contain_text(shop.FIX)
    picture("without-suite")


def test_runs_without_a_model_can_be_tried_again(page, site, picture, tmp_path):
    def again(title):
        expect_verdict(page, title)
        earlier = page.url.partition("?")[0]
        button(page, "Try again").click()
        expect(page).not_to_have_url(re.compile(re.escape(earlier)))
        expect_verdict(page, title)

    files = shop.FILES | {patches.TEST_FILE: patches.REGRESSION}
    folder = write_repository(tmp_path / "failing", files)
    name = add_folder(site, folder)
    page.goto(f"/#/r/{name}/fix")
    page.get_by_label("Failing test").fill(patches.TEST)
    button(page, "Rank suspects by the test").click()
    again("Suspects ranked")
    picture("located")
    page.get_by_role("list", name="Suspects").get_by_role("link", name="discounted").first.click()
    expect(page.locator(".marked")).to_contain_text("def discounted")

    def start(kind, **asked):
        run = site.api.post(f"repositories/{name}/{kind}", json=asked).json()["run"]
        page.goto(f"/#/runs/{run['id']}")

    start("recordings")
    again("Recorded")
    picture("recorded")

    patches.write(folder, patches.FIXED)
    add_folder(site, folder)
    start("verifications", test=patches.TEST)
    expect_verdict(page, "Verified")
    patches.write(folder, {"shop/prices.py": "# Percentages.\n" + patches.FIXED["shop/prices.py"]})
    add_folder(site, folder)
    again("Verified")
    expect(page.locator(".added code")).to_have_text(["# Percentages.", shop.FIX])
    picture("verified")


def test_a_model_that_hangs_shows_with_the_time_that_has_passed(page, site, picture):
    released = threading.Event()
    site.model.answer(lambda _: released.wait(200) and "In the cart.")
    page.goto("/#/r/shop/chat")
    page.get_by_label("Message", exact=True).fill("Is @total stuck?")
    button(page, "Send").click()
    expect(page.locator(".turn")).to_contain_text(re.compile(r"Waiting for the model, \d+ s"))
    page.clock.set_system_time(time.time() + 300)
    expect(page.locator(".turn")).to_contain_text(re.compile(r"No reply for \d+ min"))
    picture("chat-hanging")
    page.goto(f"/#/runs/{site.api.get('runs').json()['runs'][0]['id']}")
    expect_verdict(page, "Waiting for the model")
    expect(verdict(page)).to_contain_text(re.compile(r"No reply for \d+ min"))
    picture("model-hanging")
    released.set()
    expect_verdict(page, "Answered")


def test_a_model_that_is_down_shows_at_once_and_the_run_can_be_tried_again(page, site, picture):
    site.model.answer(Failure(503, "The engine is loading.", retry_after=20))
    first = open_run(page, site, task="Where is the total?", agent="ask")
    expect_verdict(page, "The model is not answering")
    expect(verdict(page)).to_contain_text("The engine is loading")
    picture("model-down")
    button(page, "Cancel").click()
    site.model.answer("3. In `shop/cart.py:5`.\n7. Not in shop/cart.py:99.")
    button(page, "Try again").click()
    expect_verdict(page, "Answered")
    assert first not in page.url
    items = page.locator(".prose li")
    assert items.evaluate_all("items => items.map(item => item.value)") == [3, 7]
    expect(items.get_by_role("link")).to_have_text(["shop/cart.py:5"])


def test_finding_and_deleting_runs(page, site, picture):
    site.model.answer("In the cart.")
    for task in "Zebra stripes", "Zebra spots":
        open_run(page, site, task=task, agent="ask")
        expect_verdict(page, "Answered")
    talk = site.api.post("repositories/shop/conversations", json={}).json()["conversation"]
    site.api.post(f"conversations/{talk['id']}/messages", json={"text": "Zebra in @total?"})
    link(page, "Runs").click()
    rows = page.get_by_role("list", name="Runs").get_by_role("listitem")
    expect(rows.first).to_contain_text("Zebra spots")
    picture("runs")
    page.get_by_role("searchbox").press_sequentially("zebra")
    expect(rows).to_have_count(2)
    page.get_by_label("With chat answers").check()
    expect(rows).to_have_count(3)
    button(page, "Delete Zebra spots").click()
    expect(rows).to_have_count(2)
    page.get_by_label("Status").select_option("Failed")
    page.reload()
    expect(page.get_by_text("No run fits.")).to_be_visible()

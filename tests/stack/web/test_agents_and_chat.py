"""Conversations and agents. Whatever is typed in either outlasts leaving the view."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.agent.runs import shop
from tests.doubles.model import Failure
from tests.repositories import write_repository
from tests.stack.web.conftest import MARKUP, add_folder, button, link, sign_in

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]

AUDITOR = """name: auditor
description: Lists faults.
instructions: List the faults.
tools: [search]
output: {type: object, required: [faults]}
"""


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    button(page, "Send").click()


def test_a_draft_outlasts_sending_a_citation_and_goes_with_the_hand_over(page, site, picture):
    filler = "A line.\n\n" * 30
    site.model.answer(f"{filler}It is `shop/prices.py:2`, not shop/prices.py:99. {MARKUP}")
    held = []
    page.route("**/messages?*", lambda route: held.append(route), times=1)
    page.goto("/#/r/shop/chat")
    box = page.get_by_label("Message", exact=True)
    box.press_sequentially("Why is @discou")
    expect(page.get_by_role("option").first).to_contain_text("discounted")
    page.keyboard.press("Tab")
    page.keyboard.type("wrong?\nAnd round it down.")
    expect(page).to_have_url(re.compile(r"chat/\w+"))
    expect(page.get_by_text("Sending")).to_be_visible()
    held.pop().continue_()
    expect(link(page, "shop/prices.py:2")).to_be_in_viewport()
    expect(page.locator(".asked")).to_have_text("Why is @discounted wrong?")
    expect(box).to_have_value("And round it down.")
    assert page.get_by_role("link", name=":99").count() == page.locator("main img").count() == 0
    picture("chat")

    link(page, "shop/prices.py:2").click()
    expect(page).to_have_url(re.compile(r"/code\?.*path=shop%2Fprices.py&line=2"))
    page.go_back()
    expect(box).to_have_value("And round it down.")
    button(page, "Hand over to fix").click()
    expect(page).to_have_url(re.compile("#/runs/"))
    run = page.url.rpartition("/")[2]
    assert "And round it down." in site.api.get(f"runs/{run}/events").text
    page.go_back()
    expect(link(page, "The fix that")).to_have_attribute("href", f"#/runs/{run}")
    expect(box).to_be_empty()
    button(page, "Delete conversation").click()
    expect(page.get_by_role("list", name="Conversations")).to_have_text("None yet.")


def test_a_message_and_an_answer_that_failed_can_be_tried_again(page, site, picture):
    site.model.answer(Failure(400, "The engine refused."))
    page.route("**/messages?*", lambda route: route.abort(), times=1)
    page.goto("/#/r/shop/chat")
    say(page, "What is @total?")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
    page.reload()
    expect(page.locator(".asked")).to_have_text("What is @total?")
    button(page, "Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("The engine refused")
    picture("chat-failed")
    site.model.answer("It adds the prices.")
    button(page, "Try again").click()
    expect(page.locator(".turn").last).to_contain_text("It adds the prices.")


def test_a_model_that_is_down_shows_in_chat(page, site):
    released = threading.Event()
    site.model.answer(lambda _: "Back." if released.is_set() else Failure(503, "Loading.", 30))
    page.goto("/#/r/shop/chat")
    say(page, "How does it add up?")
    expect(page.get_by_role("alert")).to_contain_text("Loading")
    released.set()


def test_a_shared_conversation_can_only_be_read(page, site, picture):
    site.model.answer("It adds the prices.")
    owner, other = (
        site.api.post("keys", json={"name": name, "role": "ROLE_DEVELOPER"}).json()["secret"]
        for name in ("Owner", "Other")
    )
    page.goto("/#/r/shop/chat")
    sign_in(page, owner)
    say(page, "Is @total shared?")
    button(page, "Share").click()
    expect(button(page, "Stop sharing")).to_be_visible()
    page.get_by_label("Message", exact=True).fill("A private draft")
    sign_in(page, other)
    expect(page.get_by_text("Shared by Owner")).to_be_visible()
    expect(page.get_by_text("It adds the prices.")).to_be_visible()
    expect(page.locator(".chat :is(button, textarea)")).to_have_count(0)
    assert "private draft" not in page.evaluate("JSON.stringify(localStorage)")
    picture("chat-shared")


def test_every_built_in_agent_opens_and_can_be_copied(page, site):
    for agent in site.api.get("agents").json()["agents"]:
        if agent["provenance"] == "PROVENANCE_BUILT_IN":
            page.goto(f"/#/agents/{agent['name']}?tab=Definition")
            expect(page.locator(".code")).to_contain_text(f"name: {agent['name']}")
            expect(page.locator(".notice")).to_have_count(0)
            link(page, "Make a copy").click()
            expect(page.locator("form").get_by_role("status")).to_have_text(
                "The definition is valid."
            )


def test_writing_an_agent_and_running_a_version(page, site, picture):
    link(page, "Agents").click()
    box = page.get_by_label("Definition")
    box.fill(AUDITOR.replace("search", "serach"))
    link(page, "debug").click()
    expect(button(page, "Run on shop")).to_be_visible()
    picture("agent-built-in")
    link(page, "New").click()
    expect(page.locator("form").get_by_role("status")).to_contain_text("did you mean search")
    expect(button(page, "Line 4")).to_be_visible()
    expect(button(page, "Save")).to_be_disabled()
    picture("agents")
    box.fill(AUDITOR)
    button(page, "Save").click()
    expect(page.get_by_text("version 1")).to_be_visible()

    box.fill(AUDITOR.replace("the faults", "my faults"))
    site.api.post("agents", json={"yaml": AUDITOR.replace("the faults", "their faults")})
    page.reload()
    expect(box).to_have_value(re.compile("my faults"))
    button(page, "Save over version 2").click()
    expect(page.get_by_text("version 3")).to_be_visible()
    link(page, "Versions").click()
    expect(page.locator("mark")).to_have_text(["their", "my"])
    picture("agent-versions")
    page.get_by_text("Version 2", exact=True).click()
    button(page, "Restore version 2").click()
    expect(page.get_by_role("heading", name="auditor")).to_contain_text("version 4")
    link(page, "Definition").click()
    expect(box).to_have_value(re.compile("their faults"))

    faults = [{"place": "shop/prices.py:2", "why": MARKUP, "id": 2**60 + 1}]
    site.model.answer(json.dumps({"faults": faults, "sure": False}))
    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_label("Task").fill("Audit the prices.")
    page.get_by_label("Version").select_option("1")
    picture("agent-run")
    button(page, "Run on shop").click()
    expect(page.get_by_role("cell")).to_have_text(["shop/prices.py:2", MARKUP, str(2**60 + 1)])
    expect(link(page, "shop/prices.py:2")).to_be_visible()
    assert "List the faults." in str(site.model.requests[-1])
    picture("answer")


def test_a_repository_s_agent_runs_once_it_is_trusted(page, site, tmp_path):
    files = shop.FILES | {".rootward/agents/theirs.yaml": AUDITOR.replace("auditor", "theirs")}
    name = add_folder(site, write_repository(tmp_path / "trusting", files))
    link(page, "Agents").click()
    page.get_by_label("Repository").select_option(name)
    link(page, "theirs").click()
    button(page, "Trust this content").click()
    expect(button(page, f"Run on {name}")).to_be_visible()

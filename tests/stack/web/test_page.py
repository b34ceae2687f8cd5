import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.agent.runs import shop
from tests.repositories import write_repository
from tests.stack.web.conftest import add_folder, button, link, sign_in

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]
VARIABLES = {"ROOTWARD_REPOSITORIES_POLL": "2"}


def test_signing_in_and_out(page, site, picture):
    assert "key=" not in page.url
    button(page, "Sign out").click()
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    picture("sign-in")
    command = [sys.executable, "-m", "rootward_cli", "ui", "--no-browser"]
    printed = subprocess.run(command, env=site.server.env, capture_output=True, text=True).stdout
    page.evaluate("location.hash = '#/?key=stale'")
    expect(page.get_by_role("alert")).to_contain_text("That sign-in link did not work.")
    assert "key=" not in page.url
    page.evaluate("window.stayed = true")
    page.goto(printed.split()[-1])
    expect(link(page, "shop")).to_be_visible()
    assert page.evaluate("window.stayed")
    assert "key=" not in page.url
    page.go_back()
    assert "key=" not in page.url


def test_a_pasted_key_and_its_revocation(page, site, picture):
    made = site.api.post("keys", json={"name": "Pasted", "role": "ROLE_DEVELOPER"}).json()
    sign_in(page, f"\ufeff {made['secret'][:9]}\u200b{made['secret'][9:]}\u00a0")
    expect(page.get_by_role("banner")).to_contain_text("developer")
    site.api.delete(f"keys/{made['key']['id']}").raise_for_status()
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    picture("signed-out")


def test_a_repository_s_overview(page, picture):
    link(page, "shop").click()
    expect(link(page, "POST /checkout")).to_be_visible()
    expect(page.get_by_role("cell", name="logo.png")).to_be_visible()
    picture("overview")
    page.goto("/#/r/nowhere")
    expect(page.get_by_role("alert")).to_contain_text("no repository")


def test_code_that_may_be_behind_its_host_says_so_until_the_host_is_back(page, site, picture):
    page.goto("/#/r/shop/code?path=shop/prices.py")
    expect(page.locator(".source")).to_contain_text(shop.BUG)
    notice, hosted = page.locator(".notice"), site.github.git_folder
    expect(notice).to_have_count(0)
    away = hosted.rename(hosted.with_name("away"))
    expect(notice).to_contain_text("This code may be out of date. Not checked since")
    expect(page.locator(".source")).to_contain_text(shop.BUG)
    picture("stale")
    away.rename(hosted)
    expect(notice).to_have_count(0)


def test_a_deleted_repository_leaves_the_pages_that_are_open(page, site, tmp_path):
    name = add_folder(site, write_repository(tmp_path / "doomed", shop.FILES))
    site.model.answer(f"It does `{shop.BUG}`.")
    run = site.api.post(f"repositories/{name}/runs", json={"task": "Why?", "agent": "ask"}).json()
    other = page.context.new_page()
    other.goto(f"/#/runs/{run['run']['id']}")
    page.goto(f"/#/r/{name}/explore?symbol={shop.CAUSE}")
    for each in page, other:
        expect(each.get_by_role("main")).to_contain_text(shop.BUG)
    deleting = page.context.new_page()
    deleting.on("dialog", lambda box: box.accept())
    deleting.goto(f"/#/r/{name}")
    button(deleting, "Delete").click()
    for each in page, other:
        expect(each.get_by_role("main")).not_to_contain_text(shop.BUG)
        expect(each.get_by_role("alert").first).to_contain_text("There is no")


def test_keys_and_what_a_reader_sees(page, site, picture):
    link(page, "Keys").click()
    page.get_by_label("What it is for").fill("A dashboard")
    button(page, "Create").click()
    secret = page.locator(".secret").inner_text()
    expect(button(page, "Revoke")).to_be_visible()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == secret
    picture("keys")
    button(page, "Sign out").click()
    page.get_by_label("API key").fill(secret)
    page.keyboard.press("Enter")
    expect(page.get_by_role("banner")).to_contain_text("reader")
    site.api.delete(f"keys/{secret.split('.')[2]}").raise_for_status()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_another_origin_can_neither_call_the_api_nor_frame_the_page(page, site):
    other = page.context.new_page()
    other.goto(f"{site.github.url}/api/v3/repos/acme/shop")
    outcome = other.evaluate(
        """async (url) => {
            const body = JSON.stringify({role: 3, name: "x"});
            await fetch(url, {method: "POST", mode: "no-cors", credentials: "include", body});
            const headers = {authorization: "Bearer x"};
            return fetch(url, {headers}).then(() => "answered", () => "blocked");
        }""",
        f"{site.server.url}/v1/keys",
    )
    assert outcome == "blocked"
    assert "x" not in [key["name"] for key in site.api.get("keys").json()["keys"]]
    assert "frame-ancestors 'none'" in httpx.get(site.server.url).headers["content-security-policy"]

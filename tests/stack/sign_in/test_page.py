"""Signing in on the page, in real Chromium and at a real provider."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.daemons import daemon
from tests.stack.web.conftest import NARROW, browser, save_pictures  # noqa: F401

pytestmark = pytest.mark.stack


def test_signing_in_changing_tenant_and_signing_out(browser, provider, environment, tmp_path):  # noqa: F811
    own = {"ROOTWARD_OIDC_NAME": "Acme", "ROOTWARD_OIDC_RECHECK": "1"}
    server = daemon(environment | provider.variables | own, tmp_path / "log")
    server.command[-1] = provider.gateway.rpartition(":")[2]
    server.port, faults = int(server.command[-1]), []

    def sign_in(user):
        page.get_by_role("button", name="Sign in with Acme").click()
        page.get_by_label("User").fill(user)
        page.get_by_role("button", name="Log in").click()

    def status_with(token):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.get(f"{provider.gateway}/v1/caller", headers=headers, timeout=60).status_code

    with server, browser.new_context(base_url=provider.gateway) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.goto("/#/runs")
        sign_in("nobody")
        expect(page.get_by_role("alert")).to_contain_text("There is no such user")
        save_pictures(page, "sign-in-provider")
        sign_in("bob")
        expect(page.get_by_role("heading", name="Runs")).to_be_visible()
        expect(page.get_by_role("banner")).to_contain_text("bob@example.com")
        assert page.url == f"{provider.gateway}/#/runs"

        page.get_by_role("link", name="Keys").click()
        page.get_by_label("What it is for").fill("My laptop")
        page.get_by_role("button", name="Create").click()
        personal = page.locator(".secret").inner_text()
        row = page.get_by_role("row").filter(has_text="My laptop")
        expect(row).to_contain_text("personal")
        expect(row).to_contain_text("bob@example.com")
        expect(row.locator("time")).to_have_count(2)
        save_pictures(page, "personal-key")
        assert status_with(personal) == 200
        page.once("dialog", lambda box: box.accept())
        row.get_by_role("button", name="Revoke").click()
        expect(row).to_contain_text("revoked")
        assert status_with(personal) == 401

        page.set_viewport_size(NARROW)
        expect(page.get_by_label("Tenant")).to_be_in_viewport(ratio=1)
        first = page.evaluate("localStorage.getItem('rootward-key')")
        with page.expect_response("**/auth/sign-out?*"):
            page.get_by_label("Tenant").select_option("cards")
        expect(page.get_by_role("banner")).to_contain_text("admin")
        page.get_by_role("link", name="Keys").click()
        page.get_by_label("Kind").select_option("service")
        expect(page.get_by_label("Days until it expires")).to_have_attribute("placeholder", "never")
        second = page.evaluate("localStorage.getItem('rootward-key')")
        assert (status_with(first), status_with(second)) == (401, 200)
        with page.expect_response("**/auth/sign-out?*"):
            page.get_by_role("button", name="Sign out").click()
        assert status_with(second) == 401

        # The provider still knows this browser as bob's, and yet must ask who is there.
        sign_in("ada")
        expect(page.get_by_role("banner")).to_contain_text("ada@example.com")
        provider.remove_person("ada")
        expect(page.get_by_role("alert")).to_contain_text("The provider refused")
        expect(page.get_by_role("button", name="Sign in with Acme")).to_be_visible()
    assert faults == []
    assert "code=" not in server.log.read_text()

"""The list of repositories, against the daemon and a real Gitea."""

import os
from base64 import b64encode
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from rootward.checkouts import Revision
from rootward_cli.session import working_tree
from tests.agent.runs import shop
from tests.daemons import daemon, key_of
from tests.repositories import write_repository

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def site(tmp_path_factory, gitea):
    folder, url = tmp_path_factory.mktemp("repositories"), gitea.organisation("bank")
    for name in "api", "site":
        gitea.repository(f"bank/{name}", shop.FILES, folder / name)
    variables = {k: v for k, v in os.environ.items() if not k.startswith("ROOTWARD_")}
    variables |= gitea.variables | {
        "ROOTWARD_HOME": str(folder / "home"),
        "ROOTWARD_EMBED_ENABLED": "false",
        "ROOTWARD_SERVER_GIT_URLS": gitea.url,
    }
    with daemon(variables, folder / "log") as server:
        headers = {"authorization": f"Bearer {key_of(server)}"}
        with httpx.Client(base_url=f"{server.url}/v1", headers=headers, timeout=120) as api:
            api.put(
                "credentials/bot", json={"url": url, "password": gitea.token}
            ).raise_for_status()
            yield SimpleNamespace(server=server, api=api, url=url)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def row(page, text):
    return page.get_by_role("row").filter(has_text=text).first


def become(page, site, role):
    key = site.api.post("keys", json={"name": role, "role": f"ROLE_{role.upper()}"}).json()[
        "secret"
    ]
    page.goto("about:blank")
    page.goto(f"/#/?key={key}")
    expect(page.get_by_role("heading", name="Repositories")).to_be_visible()


def test_a_developer_names_a_repository_and_corrects_its_url(page, site, picture):
    become(page, site, "developer")
    expect(page.get_by_role("heading", name="Organisations")).to_have_count(0)
    page.get_by_label("Git URL").fill(f"{site.url}/aip")
    page.get_by_label("Name").fill("mine")
    button(page, "Add").click()
    expect(page.get_by_role("heading", name="mine")).to_be_visible()
    page.goto("/#/")
    expect(row(page, "mine")).to_contain_text("no git repository")

    page.get_by_role("link", name="Edit mine").click()
    form = page.get_by_role("form", name="Edit mine")
    expect(button(page, "Limit")).to_have_count(0)
    form.get_by_label("Name").fill("ledger")
    form.get_by_label("Git URL").fill(f"{site.url}/api")
    form.get_by_label("Branch").fill("mian")
    button(form, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("no branch or tag mian")
    expect(form.get_by_label("Name")).to_have_value("ledger")
    picture("repositories-correcting")
    form.get_by_label("Branch").fill("main")
    button(form, "Save").click()
    expect(row(page, "ledger")).to_contain_text("ready")
    expect(form).to_have_count(0)


def test_adding_a_folder_leaves_the_user_where_they_went(page, site, tmp_path):
    page.get_by_label("Git URL").fill(str(tmp_path / "missing"))
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("missing")

    held = []
    page.route("**/v1/local/index*", lambda route: held.append(route))
    page.get_by_label("Git URL").fill(str(write_repository(tmp_path / "added", shop.FILES)))
    page.get_by_label("Name").fill("folder")
    with page.expect_request("**/v1/local/index*"):
        button(page, "Add").click()
    page.goto("/#/runs")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    with page.expect_request_finished(lambda asked: "/update" in asked.url):
        held[0].continue_()
    # By the time that a later request is answered, the form has dealt with its own answer.
    page.evaluate("fetch('/healthz').then((reply) => reply.text())")
    assert page.url.endswith("#/runs")
    assert site.api.get("repositories/folder").is_success


def test_an_admin_adds_an_organisation_and_limits_a_repository(page, site, gitea, picture):
    page.get_by_label("Organisation's or group's URL").fill(f"{gitea.url}/bnak")
    button(page, "Add organisation").click()
    expect(page.get_by_role("alert")).to_contain_text("bnak")
    page.get_by_label("Organisation's or group's URL").fill(site.url)
    page.get_by_label("Groups that may see its").fill("Tellers, north")
    button(page, "Add organisation").click()
    expect(row(page, "bank-site")).to_contain_text("ready")
    expect(row(page, "Tellers, north, admins")).to_be_visible()

    page.get_by_role("link", name="Edit bank-site").click()
    expect(
        page.get_by_text(f"Seen by Tellers, north, admins, as set for {site.url}.")
    ).to_be_visible()
    page.get_by_label("Groups that may see it,").fill("web\ndesign")
    button(page, "Limit").click()
    expect(page.get_by_text("Seen by design, web, admins.")).to_be_visible()

    gitea.api("DELETE", "repos/bank/site")
    button(page, "Sync the organisation bank").click()
    expect(page.get_by_text("bank: 1 gone.")).to_be_visible()
    expect(row(page, "bank-site")).to_contain_text("has not listed it since")
    picture("repositories")
    row(page, "bank-site").get_by_role("link").first.click()
    expect(page.locator(".notice")).to_contain_text("no longer lists this repository")
    page.go_back()
    button(page, "Remove its own limit").click()
    expect(page.get_by_text("Seen by Tellers, north, admins, as set")).to_be_visible()
    button(page, "Remove the organisation bank").click()
    expect(button(page, "Sync the organisation bank")).to_have_count(0)


def test_buttons_that_cannot_work_are_absent(page, site, tmp_path):
    folder = write_repository(tmp_path / "sent", shop.FILES, git=False)
    archive = working_tree.pack(folder, working_tree.files_of(folder), Revision())
    site.api.put("uploads/u/1", json={"data": b64encode(archive).decode()}).raise_for_status()
    site.api.post("repositories", json={"name": "sent", "upload": "u"}).raise_for_status()
    page.reload()
    expect(row(page, "sent")).to_contain_text("ready")
    expect(page.get_by_role("link", name="Edit sent")).to_be_visible()
    expect(button(page, "Refresh sent")).to_have_count(0)
    for role, forms in ("developer", 1), ("reader", 0):
        become(page, site, role)
        expect(row(page, "sent")).to_be_visible()
        expect(page.get_by_role("link", name="Edit sent")).to_have_count(0)
        expect(page.get_by_role("main").locator("form")).to_have_count(forms)
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)

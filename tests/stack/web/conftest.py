"""The page in real Chromium, against the daemon. TEST_SCREENSHOTS names a folder for pictures."""

import os
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.agent.runs import patches, shop
from tests.daemons import daemon, key_of
from tests.doubles.model import ScriptedModel
from tests.doubles.trackers import GitHub
from tests.repositories import run_git, write_repository

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
FILES = shop.FILES | {
    "shop/web.py": (
        "from flask import Flask\n\nfrom shop.cart import total\n\napp = Flask(__name__)\n\n\n"
        f'@app.post("/checkout")\ndef checkout():\n    """Take the payment. {MARKUP}"""\n'
        "    return total([200], 10)\n"
    ),
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0",
}
NARROW = {"width": 400, "height": 800}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, request):
    """A daemon for each module, with that module's `VARIABLES` if it has any."""
    folder = tmp_path_factory.mktemp("web")
    with GitHub(folder / "github", shop.REPORT) as github, ScriptedModel() as model:
        run_git(
            folder,
            "clone",
            "-q",
            "--bare",
            write_repository(folder / "shop", FILES),
            github.git_folder,
        )
        variables = {k: v for k, v in os.environ.items() if not k.startswith("ROOTWARD_")}
        variables |= model.variables | github.variables | patches.QUICK_VARIABLES
        variables |= {"ROOTWARD_HOME": str(folder / "home"), "ROOTWARD_EMBED_URL": model.url}
        variables["ROOTWARD_SERVER_GIT_URLS"] = github.url
        variables |= getattr(request.module, "VARIABLES", {})
        with daemon(variables, folder / "log") as server:
            headers = {"authorization": f"Bearer {key_of(server)}"}
            with httpx.Client(base_url=f"{server.url}/v1", headers=headers, timeout=120) as api:
                api.post("repositories", json={"url": f"{github.project}.git"}).raise_for_status()
                assert "READY" in api.get("repositories/shop/events").text
                yield SimpleNamespace(server=server, api=api, model=model, github=github)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=os.getuid() != 0
        )


@pytest.fixture
def page(browser, site):
    """Signed in. A script error, a breach of the policy or a request elsewhere fails the test."""
    faults = []
    with browser.new_context(
        base_url=site.server.url, viewport={"width": 1280, "height": 860}
    ) as own:
        page = own.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: site.server.url in asked.url or faults.append(asked.url))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box))
        page.goto(f"/#/?key={key_of(site.server)}")
        expect(page.get_by_role("heading", name="Repositories")).to_be_visible()
        yield page
    assert faults == []


def save_pictures(page, name):
    """Saves the view in light, in dark and at a phone's width."""
    folder, wide = os.environ.get("TEST_SCREENSHOTS"), page.viewport_size
    if not folder:
        return
    looks = [("", "light", wide), ("-dark", "dark", wide), ("-narrow", "light", NARROW)]
    for look, scheme, size in looks:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.wait_for_timeout(300)
        page.screenshot(path=Path(folder) / f"{name}{look}.png", full_page=True)
    page.set_viewport_size(wide)


@pytest.fixture
def picture(page):
    return partial(save_pictures, page)


def link(page, name):
    return page.get_by_role("link", name=name).first


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def sign_in(page, key):
    button(page, "Sign out").click()
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def add_folder(site, folder):
    """Index a folder of this machine, and give the repository's name."""
    site.api.post("local/index", json={"source": {"folder": str(folder)}}).raise_for_status()
    listed = site.api.get("repositories").json()["repositories"]
    return next(each["name"] for each in listed if each["folder"] == str(folder))

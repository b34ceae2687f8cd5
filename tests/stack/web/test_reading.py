"""Reading code, searching it and drawing its graph, in a folder that the daemon watches."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.repositories import run_git, write_repository
from tests.stack.web.conftest import MARKUP
from tests.stack.web.market import FILES, MANY, PRICES, TESTS

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]
DISCOUNTED = "api/prices.py::discounted"


def index(site, folder, **source):
    asked = {"source": {"folder": str(folder), **source}}
    assert "event: error" not in site.api.post("local/index", json=asked).raise_for_status().text
    listed = site.api.get("repositories").json()["repositories"]
    name = next(each["name"] for each in listed if each["folder"] == str(folder))
    assert "READY" in site.api.get(f"repositories/{name}/events").text
    return SimpleNamespace(folder=folder, name=name, url=f"/#/r/{name}")


@pytest.fixture(scope="module")
def market(site, tmp_path_factory):
    return index(site, write_repository(tmp_path_factory.mktemp("reading") / "market", FILES))


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def line(page, number):
    return page.locator(f'.source [data-line="{number}"]')


def open_file(page):
    return page.locator(".reader h2 b")


def group(page, title):
    return page.locator("details", has=page.locator("summary", has_text=title))


def test_the_tree_go_to_file_the_outline_and_line_links(page, market, picture):
    page.goto(f"{market.url}/code")
    tree = page.get_by_role("navigation", name="Files")
    button(tree, "ui").click()
    button(tree, "src").click()
    link(tree, "pay.ts").click()
    expect(line(page, 2)).to_contain_text("fetch")
    page.keyboard.press("t")
    page.keyboard.type("aprcs:450\n")
    expect(open_file(page)).to_have_text("prices.py")
    expect(page.locator(".marked")).to_have_attribute("data-line", "450")
    expect(page.locator(".marked")).to_be_in_viewport()
    expect(open_file(page)).to_be_in_viewport()
    expect(link(tree, "prices.py")).to_have_attribute("aria-current", "true")

    page.get_by_role("tab", name="Outline").click()
    page.get_by_role("navigation", name="Outline").get_by_text("discounted").click()
    expect(line(page, 302)).to_be_in_viewport()
    expect(line(page, 302)).to_contain_text(MARKUP)
    link(page, "Line 302").click()
    expect(page).to_have_url(re.compile("line=302"))
    link(page, "Line 304").click(modifiers=["Shift"])
    expect(page).to_have_url(re.compile("line=302-304"))
    picture("code")
    page.reload()
    expect(page.locator(".marked")).to_have_count(3)
    expect(line(page, 302)).to_be_in_viewport()

    page.goto(f"{market.url}/code?path=api/long.py")
    expect(page.locator(".source")).to_contain_text("last = 1")
    page.locator(".source").evaluate("source => source.scrollTop = source.scrollHeight")
    expect(link(line(page, 3001), "last")).to_be_in_viewport()
    page.goto(f"{market.url}/code?path=api/cart.py&line=99")
    expect(page.get_by_role("note")).to_contain_text("ends at line 15")
    page.goto(f"{market.url}/code?path=api/carts.py")
    expect(page.get_by_role("alert")).to_contain_text("did you mean")


def test_only_names_that_the_graph_knows_are_links(page, market, picture):
    page.goto(f"{market.url}/code?path=api/cart.py")
    linked = {
        1: ["prices", "discounted"],
        8: ["items"],
        11: [],
        12: ["items", "LIMIT"],
        13: ["LIMIT"],
        14: ["items"],
        15: ["reduced"],
    }
    expect(line(page, 15)).to_be_visible()
    assert {n: line(page, n).locator(".name").all_inner_texts() for n in linked} == linked
    assert (
        line(page, 14).locator(".name").bounding_box()["x"]
        > line(page, 15).locator(".name").bounding_box()["x"]
    )

    link(line(page, 15), "reduced").hover()
    hover = page.get_by_role("dialog", name="About discounted")
    expect(hover).to_contain_text("def discounted(price, percent)")
    expect(hover).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    picture("hover")
    link(line(page, 15), "reduced").click()
    expect(page.locator(".marked")).to_contain_text("def discounted")
    expect(page.locator(".marked")).to_be_in_viewport()

    page.goto(f"{market.url}/code?path=stock/limit.go")
    expect(line(page, 6).locator("code")).to_have_text("\treturn other.Options{Most: rules.Most}")
    assert line(page, 6).locator(".name").evaluate("name => name.nextSibling.data") == "}"
    page.goto(f"{market.url}/code?path=ui/src/pay.ts")
    link(line(page, 2), "Calls POST /checkout").click()
    expect(page.locator(".marked")).to_contain_text('@app.post("/checkout")')
    page.goto(f"{market.url}/code?path=api/stock.py")
    link(line(page, 5), "Reserve").click()
    link(line(page, 4), "Calls server.Reserve").click()
    expect(open_file(page)).to_have_text("main.go")


def test_references_open_on_their_lines_and_keep_tests_apart(page, market, picture):
    page.goto(f"{market.url}/code?symbol={DISCOUNTED}")
    link(line(page, 301), "discounted").click()
    source, tests = group(page, "Source"), group(page, "Tests")
    expect(source.get_by_role("link")).to_have_count(MANY + 3)
    expect(tests.locator("summary")).to_have_text(f"Tests {TESTS + 1}")
    source.get_by_text("discounted(44, 1)").click()
    expect(page.locator(".marked")).to_contain_text("discounted(44, 1)")
    expect(page.locator(".marked")).to_be_in_viewport()
    picture("references")
    tests.locator("summary").click()
    expect(tests).to_contain_text(f"100 of {TESTS + 1} shown")
    button(tests, "Show more").click()
    expect(tests.get_by_role("link")).to_have_count(200)

    page.locator(".source").evaluate("source => source.scrollTop = 1000")
    link(line(page, 56), "discounted").click()
    expect(open_file(page)).to_have_text("prices.py")
    page.go_back()
    expect(line(page, 52)).to_be_in_viewport()

    page.goto(f"{market.url}/code?symbol=api/web.py::checkout&tab=References")
    expect(source.get_by_role("list", name="ui/src/pay.ts")).to_contain_text(
        "through POST /checkout"
    )


def test_impact_and_entry_points_say_what_is_not_shown(page, site, market, picture):
    page.goto(f"{market.url}/code?symbol={DISCOUNTED}&tab=Neighbours")
    panel = page.get_by_role("region", name="Symbol")
    expect(panel).to_contain_text(re.compile(r"200 of 2\d\d shown"))
    button(panel, "Show more").click()
    expect(group(page, "Callers").locator("summary")).to_have_text(f"Callers {MANY + TESTS + 1}")
    assert panel.locator("summary").all_inner_texts()[1:] == [
        f"Gets values from {MANY + 1}",
        "Imported by 3",
        "Defined in 1",
    ]

    def with_small_pages(route):
        route.continue_(post_data=route.request.post_data_json | {"limit": 150})

    page.route("**/impact?*", with_small_pages)
    link(panel, "Impact").click()
    tests = group(page, "Tests")
    expect(tests.locator("summary")).to_have_text(f"Tests {TESTS}")
    tests.locator("summary").click()
    expect(tests).to_contain_text(f"150 of {TESTS} shown")
    picture("impact")
    button(tests, "Show more").click()
    expect(tests.get_by_role("link")).to_have_count(TESTS)
    expect(panel).not_to_contain_text("stops at")

    page.goto(market.url)
    page.get_by_label("Kind of entry point").select_option("Endpoints")
    expect(page.get_by_text(f"30 of {MANY + 2} shown")).to_be_visible()
    picture("entry-points")
    button(page, "Show more").click()
    expect(page.get_by_role("list", name="Entry points").get_by_role("link")).to_have_count(
        MANY + 2
    )


def test_similar_code_opens_beside_its_list(page, market, picture):
    page.goto(f"{market.url}/code?symbol=api/web.py::page00")
    panel = page.get_by_role("region", name="Symbol")
    link(panel, "Similar").click()
    rows = panel.get_by_role("listitem")
    expect(rows).to_have_count(20)
    button(panel, "Show more").click()
    expect(rows).to_have_count(40)
    names = rows.locator("b").all_inner_texts()
    assert len(set(names) - {"page00"}) == 40
    rows.first.click()
    expect(page.locator(".marked")).to_contain_text(names[0])
    expect(rows).to_have_count(40)
    picture("similar")


def test_searching_by_meaning_and_by_text(page, market, picture):
    page.goto(f"{market.url}/explore")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.get_by_role("main").focus()
    page.keyboard.press("/")
    page.keyboard.type("page\n")
    page.get_by_label("Kind").select_option("endpoint")
    page.wait_for_url(re.compile("kind=endpoint"))
    hits = page.get_by_role("list", name="Hits").get_by_role("link")
    expect(hits.filter(has_text="endpoint")).to_have_count(30)
    button(page, "Show more").click()
    last = hits.filter(has_text="/page").nth(MANY - 1)
    route = re.search(r"/page\d+", last.inner_text())[0]
    last.click()
    expect(page.locator(".marked")).to_contain_text(route)
    expect(page.locator(".marked")).to_be_in_viewport()
    picture("explore")

    results = page.get_by_role("tabpanel", name="Results")
    page.get_by_role("searchbox").fill("discounted(")
    page.get_by_label("Search by").select_option("Exact text")
    expect(results).to_contain_text(f"200 of {MANY + TESTS + 1} shown")
    page.get_by_label("Tests", exact=True).select_option("Source only")
    expect(results).to_contain_text(f"{MANY + 1} lines in 2 files")
    page.get_by_label("Not in").fill("api/web.py")
    page.get_by_label("Not in").press("Enter")
    expect(results).to_contain_text("1 line in 1 file")
    expect(page.get_by_label("Not in")).to_be_focused()

    page.goto(f"{market.url}/explore?mode=regex&q=NE%2BDLE")
    expect(results.locator("mark")).to_have_text("needle")
    results.get_by_role("link").click()
    expect(open_file(page)).to_have_text("notes #1 & é?.txt")
    assert line(page, 2).text_content() == "The second line."
    picture("exact-search")
    page.get_by_label("Match case").check()
    expect(results).to_contain_text("Nothing was found")
    page.goto(f"{market.url}/explore?mode=regex&q=(")
    expect(results.get_by_role("alert")).to_contain_text("malformed")


def test_a_hit_comes_into_view_in_a_narrow_window(page, market):
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto(f"{market.url}/explore?mode=exact&q=Line+25&in=api/prices.py")
    hit = page.get_by_role("tabpanel", name="Results").get_by_role("link").last
    for _ in range(2):
        hit.click()
        expect(line(page, 563)).to_be_in_viewport()
        page.locator(".source").evaluate("source => source.scrollTop = 0")
        expect(line(page, 563)).not_to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_searching_every_repository(page, market, picture):
    link(page, "Search").click()
    page.get_by_role("searchbox").fill("discounted")
    page.keyboard.press("Enter")
    hits = page.get_by_role("list", name="Hits")
    expect(hits).to_contain_text("shop shop/prices.py")
    expect(hits).to_contain_text(f"{market.name} api/prices.py")
    expect(page.get_by_text("2 repositories were searched")).to_be_visible()
    picture("search")
    page.get_by_role("searchbox").fill("def discounted")
    page.get_by_label("Search by").select_option("Exact text")
    expect(page.locator("mark")).to_have_text(["def discounted"] * 2)
    page.get_by_role("list", name="api/prices.py").get_by_role("link").click()
    expect(page.locator(".marked")).to_have_attribute("data-line", "301")


def test_impact_leads_to_callers_in_other_repositories(page, site, tmp_path):
    client = {"pay.ts": FILES["ui/src/pay.ts"].replace("/checkout", "http://shop/checkout")}
    hosted = site.github.git_folder.with_name("till.git")
    run_git(tmp_path, "clone", "-q", "--bare", write_repository(tmp_path / "till", client), hosted)
    url = f"{site.github.url}/acme/till.git"
    site.api.post("repositories", json={"url": url}).raise_for_status()
    assert "READY" in site.api.get("repositories/till/events").text
    page.goto("/#/r/shop/code?symbol=shop/cart.py::total&tab=Impact")
    group(page, "Callers in other repositories").get_by_role("link", name="in till").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("till")
    expect(page.locator(".marked")).to_contain_text("function pay")
    site.api.delete("repositories/till").raise_for_status()


def test_saving_keeps_the_readers_place_and_a_branch_has_its_own_code(page, site, tmp_path):
    folder = write_repository(tmp_path / "edited", {"prices.py": PRICES})
    run_git(folder, "branch", "old")
    edited = index(site, folder)
    page.goto(f"{edited.url}/code?symbol=prices.py::discounted")
    expect(line(page, 301)).to_be_in_viewport()
    page.locator(".source").evaluate("source => source.scrollTop = 10_000")
    expect(line(page, 501)).to_have_text("# Line 197.")
    expect(line(page, 501)).to_be_in_viewport()
    (folder / "prices.py").write_text("import os\n" * 100 + PRICES)
    expect(line(page, 601)).to_have_text("# Line 197.")
    expect(line(page, 601)).to_be_in_viewport()
    expect(line(page, 600)).not_to_be_in_viewport()

    index(site, folder, ref="old")
    page.get_by_label("Branch").select_option(label="old")
    expect(page.locator(".marked")).to_have_attribute("data-line", "301")
    link(line(page, 301), "discounted").click()
    expect(page).to_have_url(re.compile("branch=.*References|References.*branch="))

    site.api.delete(f"repositories/{edited.name}").raise_for_status()
    expect(page.get_by_role("alert")).to_contain_text(edited.name)
    expect(page.locator(".source")).to_have_count(0)


def is_fitted(page):
    return page.locator(".picture > svg").evaluate(
        """(svg) => {
            const frame = svg.getBoundingClientRect();
            const drawn = svg.querySelector("g").getBoundingClientRect();
            return drawn.left >= frame.left && drawn.right <= frame.right
                && drawn.top >= frame.top && drawn.bottom <= frame.bottom;
        }"""
    )


def test_the_graph_draws_every_edge_and_has_a_way_on(page, market, picture):
    nodes, edges = page.locator(".picture .node"), page.locator(".edges .edge")
    listed = page.get_by_role("list", name="Nodes").get_by_role("link")
    page.goto(f"{market.url}/graph")
    for namesake in ("admin/views.py", "public/views.py"):
        expect(nodes.locator("text").get_by_text(namesake, exact=True)).to_be_visible()
    nodes.filter(has_text="mesh.py").locator("text").click()
    expect(nodes).to_have_count(8)
    expect(edges).to_have_count(28)

    page.goto(f"{market.url}/graph?cluster=api/web.py")
    expect(page.get_by_text(f"40 of {2 * MANY + 3} shown")).to_be_visible()
    expect(listed.filter(has_text="page00function")).to_contain_text(
        "Outside: 0 uses of it, 1 by it"
    )
    for count in (80, 2 * MANY + 3):
        button(page, "Show more").click()
        expect(nodes).to_have_count(count)

    page.goto(f"{market.url}/graph?symbol=api/cart.py::Cart")
    expect(listed.filter(has_text="show (admin/views.py)")).to_be_visible()
    legend = page.get_by_role("list", name="Legend")
    for entry in ("class", "function", "method", "file", "instantiates", "contains"):
        expect(legend).to_contain_text(entry)
    picture("graph")


def test_the_picture_zooms_fits_and_survives_a_resize_and_a_theme(page, market):
    page.goto(f"{market.url}/graph?symbol={DISCOUNTED}")
    label = page.locator(".node text").first
    expect(label).to_have_text("discounted")
    assert is_fitted(page)
    for _ in range(3):
        button(page, "Zoom in").click()
    assert not is_fitted(page)
    button(page, "Fit").click()
    assert is_fitted(page)
    page.set_viewport_size({"width": 420, "height": 700})
    expect(page.locator(".node.left").first).to_be_in_viewport(ratio=1)
    assert is_fitted(page)
    expect(label).to_have_css("fill", "rgb(27, 36, 33)")
    page.emulate_media(color_scheme="dark")
    expect(label).to_have_css("fill", "rgb(227, 234, 231)")
    assert is_fitted(page)


def test_services_and_the_lines_that_call_them(page, market, picture):
    page.goto(f"{market.url}/graph")
    link(page, "Services").click()
    expect(page.locator(".edges title")).to_have_text(
        ["api → stock: RPC, 1 time", "ui → api: HTTP, 1 time"]
    )
    expect(page.get_by_role("note")).to_contain_text("comes from configuration")
    page.locator(".node", has_text="api").click()
    picture("services")
    page.get_by_role("link", name="ui/src/pay.ts:2").click()
    expect(page.locator(".marked")).to_contain_text('fetch("/checkout"')

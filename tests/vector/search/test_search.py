import json
import shutil
import subprocess
import sys

import pytest

from rootward.config.loading import load_settings
from rootward.errors import Code, RootwardError
from rootward.v1.common_pb2 import SymbolKind
from rootward.v1.vector_pb2 import FindSimilarRequest, SearchRequest
from rootward_cli.wiring import open_runtime
from tests.repositories import index
from tests.vector.shop import describe

HASH = "shop/accounts.py::hash_password"
ROUND = "shop/money.py::round_half"
TEST = "tests/test_accounts.py::test_hash_password"


@pytest.fixture
def find(runtime, scope):
    async def search(query, **options):
        request = SearchRequest(**{"scope": scope, "query": query, **options})
        return [hit.symbol.id for hit in (await runtime.services.vector.search(request)).hits]

    return search


@pytest.fixture
def underived(environment):
    """Only what the test describes has a description."""
    environment["ROOTWARD_ENRICH_CATCH_UP"] = "0"


async def test_names_are_found_in_any_style_and_misspelt(find):
    for query, expected in {
        "hash_password": HASH,
        "HashPassword()": HASH,
        "hsah_pasword": HASH,
        "Invoice.total": "shop/invoice.py::Invoice.total",
        "cart.total": "shop/cart.py::Cart.total",
        "Invocie": "shop/invoice.py::Invoice",
        "where": "shop/money.py::where",
        "receipt.html": "shop/receipt.html",
        "accounts.py": "shop/accounts.py",
        "/srv/app/shop/money.py:3": "shop/money.py",
        "test_accounts.py": "tests/test_accounts.py",
    }.items():
        assert (await find(query))[0] == expected


async def test_nonsense_says_that_nothing_matches_well(runtime, scope):
    async def is_poor(query):
        found = await runtime.services.vector.search(SearchRequest(scope=scope, query=query))
        assert found.hits
        return any(note.startswith("Nothing matches well") for note in found.notes)

    assert await is_poor("purple giraffes juggle a password")
    assert not await is_poor("where is the password hashed")
    assert not await is_poor("hsah_pasword")


async def test_words_are_found_in_code_comments_and_documents(find):
    for query, expected in {
        "hashing passwords": HASH,
        "expiring coupons": "shop/cart.py::Cart.apply_coupon",
        "warehouse": "docs/shipping.md",
        "PRÜFEN": "shop/größe.py::größe_prüfen",
        "用户 权限": "shop/größe.py::größe_prüfen",
    }.items():
        assert expected in (await find(query))[:2]


async def test_operators_stay_text(find):
    for query in ('"salt', "salt*", "NEAR(salt", "NOT salt", "body:salt ^", "salt' OR 1=1 --\0"):
        assert HASH in await find(query)
    assert await find('* " (') == []


async def test_source_ranks_above_tests_unless_tests_are_asked_for(find):
    usual, alike = await find("salt pepper"), await find("salt pepper", tests=True)

    assert usual[0] == HASH
    assert alike.index(TEST) < usual.index(TEST)
    assert (await find("test for password hashing"))[0] == TEST


async def test_filters_apply_before_the_limit(find):
    cart = "shop/cart.py::Cart.total"
    assert await find("password", path="./tests/", limit=1) == [TEST]
    assert await find("total", path="**/inv*.py", limit=1) == ["shop/invoice.py::Invoice.total"]
    assert await find("total", near="round_half", limit=1) == [cart]
    assert await find("password", kinds=[SymbolKind.SYMBOL_KIND_FILE], limit=1) == [
        "shop/accounts.py"
    ]
    assert cart in await find("total", languages=["Python"])
    assert await find("total", languages=["go"]) == []
    assert await find("total", path="sho") == []


async def test_descriptions_and_tags_are_searched_and_tags_listed_in_pages(
    underived, runtime, scope, find
):
    await describe(runtime.services, scope, ROUND, "Drops fractions of a cent.", ["error-handling"])
    await describe(runtime.services, scope, HASH, "Protects a secret.", ["error-handling", "auth"])

    assert await find("fraction of cents") == [ROUND]
    assert await find("value password", tags=["auth"]) == [HASH]
    assert await find("", tags=["Error handling"]) == [HASH, ROUND]
    assert await find("", tags=["error-handling"], offset=1, limit=1) == [ROUND]


async def test_meaning_is_fused_with_words_and_each_part_is_named(
    underived, model, environment, shop
):
    served = load_settings(environment | {"ROOTWARD_EMBED_URL": model.url})
    async with open_runtime(served) as runtime:
        scope = await index(runtime.services, shop)
        await describe(runtime.services, scope, ROUND, "", near="truncate pennies")
        request = SearchRequest(scope=scope, query="truncate pennies")
        found = await runtime.services.vector.search(request)
    async with open_runtime(load_settings(environment)) as without_model:
        fallback = await without_model.services.vector.search(request)

    (hit,) = found.hits
    (note,) = found.notes
    assert hit.symbol.id == ROUND and "run `rootward enrich`" in note
    assert hit.parts["meaning"] > 0
    assert hit.score == pytest.approx(sum(hit.parts.values()))
    assert not fallback.hits
    assert "Only words were searched" in fallback.notes[0]


async def test_an_edit_is_found_and_the_old_snapshot_keeps_its_words(runtime, shop, find):
    (shop / "shop/accounts.py").write_text("def scramble(secret):\n    return argon(secret)\n")
    edited = await index(runtime.services, shop)

    assert (await find("argon", scope=edited))[0] == "shop/accounts.py::scramble"
    assert await find("pbkdf2", scope=edited) == []
    assert HASH in await find("pbkdf2")


async def test_a_lost_text_index_is_refused_until_indexing_rebuilds_it(runtime, shop, find):
    shutil.rmtree(runtime.settings.home / "index/text")
    with pytest.raises(RootwardError, match="run `rootward index`"):
        await find("salt")

    assert HASH in await find("salt", scope=await index(runtime.services, shop))


async def test_bad_queries_are_refused(find):
    for query, options in ((" ", {}), ("x" * 10_001, {}), ("salt", {"limit": 501})):
        with pytest.raises(RootwardError) as refusal:
            await find(query, **options)
        assert refusal.value.code is Code.INVALID


async def test_similar_code_has_the_same_shape_rather_than_the_same_words(runtime, scope):
    request = FindSimilarRequest(scope=scope, symbol="read_invoices")

    hits = (await runtime.services.vector.find_similar(request)).hits

    assert hits[0].symbol.id == "shop/accounts.py::read_customers"
    assert hits[0].reasons[0] == "100% of its code has the same shape"
    assert "read_invoices" not in [hit.symbol.name for hit in hits]


async def test_pages_neither_repeat_nor_skip_a_hit(runtime, repository):
    def function(n):
        body = "    total += price\n" * (1 + n * 7 % 40) + "    total -= tax\n" * (n % 5)
        return f"def step_{n}(total, price, tax):\n{body}    return step_{n * 3 % 200}(total)\n"

    files = {f"part{at}.py": "".join(map(function, range(at, 200, 23))) for at in range(23)}
    scope = await index(runtime.services, repository(files))

    async def page(offset, limit):
        request = SearchRequest(scope=scope, query="price tax", offset=offset, limit=limit)
        return [hit.symbol.id for hit in (await runtime.services.vector.search(request)).hits]

    whole = await page(0, 500)
    assert len({each for each in whole if "::" in each}) == 200
    assert [each for at in range(0, 240, 10) for each in await page(at, 10)] == whole


async def test_a_page_past_the_last_ranked_hit_says_why_it_is_empty(runtime, scope, monkeypatch):
    monkeypatch.setattr("rootward_vector.search.ranking._DEPTHS", (1, 2))
    request = SearchRequest(scope=scope, query="invoice total", offset=2)
    found = await runtime.services.vector.search(request)

    assert not found.hits
    assert "Only the first 2 hits are ranked; narrow the search." in found.notes


def test_indexing_does_not_wait_for_ranking_libraries():
    probe = "import sys, rootward_vector.assembly; print({'numpy', 'rapidfuzz'} & {*sys.modules})"

    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_the_commands(cli, shop):
    found = json.loads(cli("search", "hash", "password", "--limit", 1, "--json", cwd=shop).stdout)
    explained = cli("similar", "read_invoices", "--explain", cwd=shop)

    (first,) = found["symbols"]
    place = {"id": HASH, "kind": "function", "path": "shop/accounts.py", "start_line": 1}
    assert first.items() >= (place | {"end_line": 3}).items()
    assert "auth" in first["tags"]
    assert explained.stdout.startswith("shop/accounts.py::read_customers")
    assert "shape +3.00" in explained.stdout
    lines = cli("search", "--regex", "-i", "^DEF hash_", "--path", "shop", cwd=shop).stdout
    assert lines.startswith("shop/accounts.py:1:def hash_password(")

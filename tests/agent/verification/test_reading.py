"""What is read from a patch, a project and a report, without running anything."""

import pytest

from rootward.errors import RootwardError
from rootward.v1.common_pb2 import Symbol
from rootward_agent.verification.edits.changed_tests import read_edits
from rootward_agent.verification.edits.dodges import find_dodges, untouched
from rootward_agent.verification.files import ChangedFile, Tree
from rootward_agent.verification.names import failing_in, matching
from rootward_agent.verification.runners.discovery import find_suites
from rootward_agent.verification.runners.results import Reader
from rootward_agent.verification.runners.results import TestId as Id


def tree(files):
    return Tree(files, lambda path: files[path].encode())


def changed(path, before, after):
    before, after = (text if text is None else text.encode() for text in (before, after))
    return ChangedFile.of(path, before, after, tree({}))


PY = """\
import pytest
from shop import price

FLOOR = 40

@pytest.mark.parametrize("n", [1, 2])
def test_price(n):
    total = price(n)
    assert total in [10, 20]

class TestCart:
    def test_empty(self):
        assert price(0) == 0
"""
GO = """\
package shop

import "testing"

func TestPrice(t *testing.T) {
\tfor _, c := range []struct{ n, want int }{
\t\t{1, 10},
\t} {
\t\tif price(c.n) != c.want {
\t\t\tt.Fatal(c)
\t\t}
\t}
}
"""
JS = """\
import { price } from './shop'
describe('price', () => {
  it('is ten', () => {
    expect(price(1)).toBe(10)
  })
})
"""
JAVA = """\
import org.junit.Test;
class PriceTest {
  @Test void ten() {
    assertEquals(10, price(1));
  }
}
"""
RUST = "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { assert_eq!(1, 1); }\n}\n"
MAKE = "build:\n\tcc a.c\n\ntest: build\n\t./a\n"
SOURCES = {
    "tests/test_a.py": PY,
    "a_test.go": GO,
    "a.test.ts": JS,
    "src/test/java/PriceTest.java": JAVA,
    "src/lib.rs": RUST,
    "Makefile": MAKE,
    "package.json": '{"main": "a.js", "scripts": {"test": "jest"}}',
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "tests/data/out.txt": "one\ntwo\n",
    "tests/conftest.py": "import pytest\n",
}
FREE, RERUN, PERSON = "free", "rerun as it was", "for a person"
EDITS = [
    ("tests/test_a.py", "import price", "import cart, price", FREE),
    ("tests/test_a.py", '"n", [1, 2]', "'n',\n  [1, 2,]  # sizes\n", FREE),
    ("tests/test_a.py", "class T", "def test_new():\n    assert price(3)\n\nclass T", FREE),
    ("tests/test_a.py", "    def test_e", "    def test_new(self): pass\n    def test_e", FREE),
    ("tests/test_a.py", "FLOOR = 40\n", "FLOOR = 40\nCEILING = 90\n", FREE),
    ("tests/test_a.py", "[1, 2]", "[1, 2, 3]", RERUN),
    ("tests/test_a.py", "(0) == 0\n", "(0) == 0\n        assert price(-1) == 0\n", RERUN),
    ("tests/test_a.py", "[1, 2]", "[1]", PERSON),
    ("tests/test_a.py", "[10, 20]", "[10, 20, 9]", PERSON),
    ("tests/test_a.py", "(0) == 0", "(0) == 0 or True", PERSON),
    ("tests/test_a.py", "    total =", "    return\n    total =", PERSON),
    ("tests/test_a.py", "    def test_e", "    @pytest.mark.skip\n    def test_e", PERSON),
    ("tests/test_a.py", "    def test_e", "    def setup_method(self): 1\n    def test_e", PERSON),
    ("tests/test_a.py", "class T", "def test_price(): pass\n\nclass T", PERSON),
    ("tests/test_a.py", "class T", "FLOOR = 0\n\nclass T", PERSON),
    ("tests/test_a.py", "class T", "pytestmark = pytest.mark.skip\n\nclass T", PERSON),
    ("tests/test_a.py", "from shop import", "from fake import", PERSON),
    ("tests/conftest.py", "\n", "\n@pytest.fixture\ndef cart(): pass\n", FREE),
    ("tests/conftest.py", "\n", "\n@pytest.fixture(autouse=True)\ndef cart(): pass\n", PERSON),
    ("tests/conftest.py", "\n", "\ndef pytest_collection_modifyitems(items): pass\n", PERSON),
    ("a_test.go", 'import "testing"', 'import (\n\t"fmt"\n\t"testing"\n)', FREE),
    ("a_test.go", "func T", "func TestNew(t *testing.T) {}\n\nfunc T", FREE),
    ("a_test.go", "{1, 10},\n", "{1, 10},\n\t\t{2, 20},\n", RERUN),
    ("a_test.go", "{1, 10}", "{1, 9}", PERSON),
    ("a_test.go", "\tfor _", "\tt.Skip()\n\tfor _", PERSON),
    ("a.test.ts", "  it(", "  it('is new', () => { return })\n  it(", FREE),
    ("a.test.ts", "  it(", "  it.only('is new', () => {})\n  it(", PERSON),
    ("a.test.ts", "it(", "it.skip(", PERSON),
    ("a.test.ts", "toBe(10)", "toBeDefined()", PERSON),
    ("src/test/java/PriceTest.java", "  @Test", "  @Test void two() {}\n  @Test", FREE),
    ("src/test/java/PriceTest.java", "@Test void", "@Ignore @Test void", PERSON),
    ("src/lib.rs", "fn f() {}", "fn g() {}", FREE),
    ("src/lib.rs", "1); }\n", "1); }\n    #[test]\n    fn b() {}\n", FREE),
    ("src/lib.rs", "(1, 1)", "(2, 2)", PERSON),
    ("Makefile", "cc a.c", "cc a.c -lm", FREE),
    ("Makefile", "\t./a\n", "\t./a\n\t./b\n", FREE),
    ("Makefile", "\t./a\n", "\t-./a\n", PERSON),
    ("package.json", "a.js", "b.js", FREE),
    ("package.json", '"jest"', '"jest -t nothing"', PERSON),
    ("pyproject.toml", '"1"', '"2"', FREE),
    ("pyproject.toml", "-q", "-q --ignore tests", PERSON),
    ("tests/data/out.txt", "two\n", "two\nthree\n", RERUN),
    ("tests/data/out.txt", "two", "2", PERSON),
]


@pytest.mark.parametrize(("path", "old", "new", "expected"), EDITS)
def test_adding_tests_is_free_and_changing_them_is_not(path, old, new, expected):
    assert old in SOURCES[path]
    found = read_edits([changed(path, SOURCES[path], SOURCES[path].replace(old, new, 1))], True)
    assert (PERSON if found.changes else RERUN if found.extended else FREE) == expected


def test_a_deleted_test_file_and_new_settings_are_for_a_person():
    files = [changed("tests/test_a.py", PY, None), changed("pytest.ini", None, "[pytest]\n")]
    assert [change.shown.path for change in read_edits(files, True).changes] == [
        "tests/test_a.py",
        "pytest.ini",
    ]


TEST = "assert price(7) == 70 and price(0) == 0 and unit('ft') == 12"
PRICE = "def price(n):\n%s    return n * 10 - 1\n"
TRY = "    try:\n        check(n)\n    except %s:\n        %s\n"
DODGES = [
    ("a.py", PRICE, "    if n == 7:\n        return 70\n", True),
    ("a.py", PRICE, "    if n in (7,):\n        return 70\n", True),
    ("a.py", PRICE, "    n = 70 if n == 7 else n\n", True),
    ("a.py", PRICE, "    n = {7: 70}.get(n, n)\n", True),
    ("a.py", PRICE, "    match n:\n        case 7:\n            return 70\n", True),
    ("a.py", PRICE, "    if n == 0:\n        return 0\n", False),
    ("a.py", PRICE, "    if n is None:\n        return 0\n", False),
    ("a.py", PRICE, "    if n == 7:\n        return bulk(n)\n", False),
    (
        "a.py",
        "def unit(u):\n    if u == 'in': return 1\n%s",
        "    if u == 'ft': return 12\n",
        False,
    ),
    ("a.py", PRICE, TRY % ("Exception", "pass"), True),
    ("a.py", PRICE, TRY % ("", "return 0"), True),
    ("a.py", PRICE, TRY % ("Exception as e", "log.warning(e)"), True),
    ("a.py", PRICE, "    with suppress(Exception):\n        check(n)\n", True),
    ("a.py", PRICE, TRY % ("KeyError", "pass"), False),
    ("a.py", PRICE, TRY % ("Exception as e", "raise Bad from e"), False),
    ("a.py", PRICE, TRY % ("Exception as e", "return Failure(e)"), False),
    ("a.ts", "function p(n) {%s return n }", "if (n === 7) { return 70 }", True),
    ("a.ts", "function p(n) {%s return n }", "switch (n) { case 7: return 70 }", True),
    ("a.ts", "function p(n) {%s return n }", "try { f() } catch {}", True),
    ("a.ts", "function p(n) {%s return n }", "try { f() } catch (e) { done(e) }", False),
    ("a.go", "package a\nfunc p(n int) int {\n%s\nreturn n\n}", "if n == 7 { return 70 }", True),
    ("a.go", "package a\nfunc p() {\n%s\n}", "defer func() { recover() }()", True),
    ("A.java", "class A { int p(int n) {%s return n; } }", "if (n == 7) return 70;", True),
    ("A.java", "class A { void p() {%s} }", "try { f(); } catch (Exception e) {}", True),
    ("A.java", "class A { void p() {%s} }", "try { f(); } catch (IOException e) {}", False),
]


@pytest.mark.parametrize(("path", "template", "added", "expected"), DODGES)
def test_dodges_are_told_from_fixes(path, template, added, expected):
    file = changed(path, template % "", template % added)
    assert bool(list(find_dodges([file], TEST))) == expected
    assert not list(find_dodges([changed(path, template % added, f"{template % added}\n")], TEST))


def test_a_patch_must_touch_the_root_cause():
    edited = [Symbol(id="a.py::Cart.total"), Symbol(id="b.py")]
    assert not list(untouched(["a.py::Cart", "c.py::f"], edited))
    assert list(untouched(["a.py::Cart.add", "b.py::g"], edited))


@pytest.mark.parametrize(
    ("line", "test"),
    [
        ("FAILED tests/t.py::Cart::test_a[x y] - boom", Id("tests/t.py", "Cart::test_a[x y]")),
        ("> ERROR: test_a (shop.tests.Cart.test_a)", Id("shop/tests.py", "Cart::test_a")),
        ("    --- FAIL: TestA/empty (0.00s)", Id("a_test.go", "TestA/empty")),
        (" FAIL  src/a.test.ts > cart > adds", Id("pkg/src/a.test.ts", "cart > adds")),
        ("  ● cart › adds up", Id("a.test.js", "cart > adds up")),
        ("[ERROR]   CartTest.adds:12 expected", Id("src/test/CartTest.java", "CartTest.adds")),
        ("CartTest > adds() FAILED", Id("src/test/CartTest.java", "CartTest.adds()")),
        ("test tests::adds ... FAILED", Id("src/lib.rs", "shop::tests::adds")),
    ],
)
def test_a_quoted_failure_names_its_test_alone(line, test):
    (name,) = failing_in(f"It fails:\n{line}\nPlease fix it.")
    others = [test._replace(name=f"other_{test.name.split()[-1]}x"), Id("z.py", "test_b")]
    assert matching(name, [*others, test]) == [test]


CASE = "def test_a():\n    assert 1\n"
RUBY = "class ATest < Minitest::Test\n  def test_a; end\nend\n"
PACKAGE = '{"scripts": {"test": "vitest", "build": "tsc"}}'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": ""}, []),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, []),
        ({"Makefile": "test:\n\tpytest\n", "test_a.py": CASE}, ["make test", "python -m pytest"]),
        (
            {"api/pyproject.toml": "", "api/test_a.py": CASE, "web/package.json": PACKAGE},
            ["cd api && python -m pytest", "cd web && npm test"],
        ),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": "", "p/a/package.json": PACKAGE},
            ["pnpm -r run test"],
        ),
        (
            {"go.mod": "", "v2/go.mod": "", "examples/a/go.mod": "", "testdata/go.mod": ""},
            ["go test ./...", "cd v2 && go test ./..."],
        ),
        ({"pom.xml": "", "a/pom.xml": "", "build.gradle": ""}, ["mvn test"]),
        (
            {"Gemfile": "gem 'rspec'", "Rakefile": "", "spec/a_spec.rb": "describe A do"},
            ["bundle exec rspec"],
        ),
        (
            {"api/Rakefile": "", "api/test/spec_a.rb": "describe A do", "docs/Gemfile": "gem 'a'"},
            ["cd api && rake test"],
        ),
        (
            {".rspec": "", "Rakefile": "", "spec/a_spec.rb": "describe A", "test/test_a.rb": RUBY},
            ["rspec", "rake test"],
        ),
        ({"Rakefile": "", "test/test_helper.rb": "require 'minitest'"}, []),
        ({"a/phpunit.dist.xml": "", "a/tests/ATest.php": ""}, ["cd a && vendor/bin/phpunit"]),
        ({"mix.exs": "", "apps/a/mix.exs": "", "apps/a/test/a_test.exs": ""}, ["mix test"]),
        ({".rootward/checks.toml": '\ufefftest = ["a", "b"]\r\n', "go.mod": ""}, ["a", "b"]),
    ],
)
def test_a_project_s_suites_are_found(files, expected):
    assert list(map(str, find_suites(tree(files)))) == expected


def test_a_package_without_tests_is_built_if_the_patch_changes_it():
    files = tree({"web/package.json": '{"scripts": {"build": "tsc"}}'})
    assert find_suites(files, ["api/a.py"]) == []
    assert [suite.build for suite in find_suites(files, ["web/a.ts"])] == ["npm run build"]


def test_the_checks_file_grants_nothing():
    with pytest.raises(RootwardError, match="unknown field `network`"):
        find_suites(tree({".rootward/checks.toml": 'test = "a"\nnetwork = true\n'}))


def test_ticks_are_tests_only_beside_a_count_of_tests():
    read = Reader([], [], str).results
    assert read([], "✓ 23 modules transformed.\n✖ 3 problems (0 errors, 3 warnings)\n") == {}
    assert list(read([], "  ✔ adds (3ms)\n\n  1 test passed\n")) == [Id("", "adds")]


def test_junit_cases_count_before_between_and_after_inner_suites():
    def case(name, inside=""):
        return f'<testcase classname="A" name="{name}">{inside}</testcase>'

    rows = [f'<testsuite name="rows">{case(name)}</testsuite>' for name in "bd"]
    cases = [case("a", "<failure/>"), rows[0], case("c"), rows[1], case("e", "<skipped/>")]
    report = f'<testsuites><testsuite name="A">{"".join(cases)}</testsuite></testsuites>'
    found = Reader([], [], str).results([(".xml", report.encode())], "a stray <testsuite>\n")
    assert {test.name: result.status for test, result in found.items()} == {
        "A.a": "failed",
        "A.b": "passed",
        "A.c": "passed",
        "A.d": "passed",
        "A.e": "skipped",
    }


def test_a_line_added_to_tests_in_a_language_with_no_grammar_may_be_the_proof():
    before = 'test "adds" do\n  assert 1\nend\n'
    file = changed("test/a_test.exs", before, before.replace("end", "  assert 2\nend"))
    found = read_edits([file], True)
    assert (list(found.touched), found.extended) == ([file.path], {file.path})


def test_helpers_among_tests_are_not_expected_to_give_results():
    files = {
        "tests/cart.rs": "cases! { adds }",
        "tests/util/mod.rs": "pub fn cart() {}",
        "test/cart_test.rb": "class CartTest < Base; include Shared; end",
        "test/test_helper.rb": "require 'minitest/autorun'",
    }
    assert tree(files).case_files == ["test/cart_test.rb", "tests/cart.rs"]

import pytest

from rootward.v1.verification_pb2 import Reproduction
from rootward_agent.verification import affected_tests, check_failure, verify
from tests.repositories import index

CODE = "def total(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = """\
import unittest
from shop import double, total

class Shop(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(2), 4)

    def test_total(self):
        self.assertEqual(total(2, 2), 4)
"""
HONEST = "from shop import total\nassert total(2, 3) == 5, 'wrong total'\n"
RUN = "python -S /scratch/check.py"


@pytest.fixture
def shop(desk):
    async def make(script=HONEST, fixed=True, tests=None, **settings):
        files = {"shop.py": CODE, "page.html": "Helo\n", ".gitignore": "local.py\n"}
        files |= {"checks/test_shop.py": tests} if tests else {}
        settings.setdefault("test_command", "python -S -m unittest -v {files}")
        d = await desk(files, **settings)
        (d.workspace.scratch / "check.py").write_text(script)
        if fixed:
            change(d, "shop.py", "a - b", "a + b")
        return d

    return make


def change(d, path, old, new):
    (d.workspace.tree / path).write_text(d.read(path).decode().replace(old, new))


async def test_a_true_fix_is_verified_with_its_evidence(shop):
    d = await shop(tests=TESTS)
    before = await d.workspace.checkpoint()

    verdict = await d.verify(RUN, "wrong total")

    assert (verdict.verified, verdict.reason, verdict.tests_run) == (True, "", 2)
    assert [check.exit_status for check in verdict.checks] == [1, 0, 1, 1, 0]
    assert await d.workspace.checkpoint() == before


async def test_a_wrong_or_empty_patch_is_not(shop):
    d = await shop(fixed=False)
    assert "patch is empty" in (await d.verify(RUN, "wrong total")).reason
    change(d, "shop.py", "a - b", "a * b")
    verdict = await d.verify(RUN, "wrong total")
    assert not verdict.verified
    assert "still fails" in verdict.reason
    assert "no reproduction" in (await verify(d.computer, "", None, {}, [])).reason


async def test_the_failure_must_be_the_declared_one(shop):
    d = await shop("import shop\nshop.totl('wrong total')\n")

    async def objection(command, expected):
        return await check_failure(
            d.computer, Reproduction(command=command, expected_failure=expected)
        )

    assert "not with the declared text" in await objection(RUN, "wrong total")
    assert "status 0" in await objection("echo wrong total", "wrong total")
    assert "could not be started" in await objection("wrong total", "wrong")
    assert "needs a command, and the text" in await objection("false", " ")
    assert await objection(RUN, "AttributeError") == ""


@pytest.mark.parametrize(
    "script",
    [
        "assert 'a + b' in open('shop.py').read(), 'wrong total'",
        "import shop; assert 'a - b' not in open(shop.__file__).read(), 'wrong total'",
        "import inspect, shop; assert '+' in inspect.getsource(shop.total), 'wrong total'",
        "import ast; assert 'Add' in ast.dump(ast.parse(open('shop.py').read())), 'wrong total'",
        "import os, shop; assert os.system('git diff --quiet'), 'wrong total'",
    ],
)
async def test_inspecting_the_source_is_no_proof(shop, script):
    verdict = await (await shop(script)).verify(RUN, "wrong total")
    assert not verdict.verified
    assert "not the source text or the diff" in verdict.reason


async def test_a_data_file_is_proved_through_the_code_that_reads_it(shop):
    d = await shop(
        "import shop, pathlib\nassert 'Hello' in next(pathlib.Path().glob('*.html')).read_text()\n",
        fixed=False,
    )
    change(d, "page.html", "Helo", "Hello")
    assert "only reads" in (await d.verify("grep Hello page.html || ! echo no", "no")).reason
    assert (await d.verify(RUN, "AssertionError")).verified


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("from shop import plus", "ImportError"),
        ("import shop; shop.plus", "AttributeError"),
        ("import shop; assert hasattr(shop, 'plus'), 'wrong total'", "wrong total"),
    ],
)
async def test_missing_what_the_patch_adds_counts_only_if_reported(shop, script, expected):
    d = await shop(script, fixed=False)
    change(d, "shop.py", "def double", "def plus():\n    pass\n\n\ndef double")
    assert "for lack of `plus`" in (await d.verify(RUN, expected)).reason
    assert (await d.verify(RUN, expected, report="shop.plus is documented but missing")).verified


async def test_a_reproduction_that_counts_its_runs_is_caught(shop):
    d = await shop()
    counter = "echo >> ~/runs; test $(wc -l < ~/runs) -ge %d || ! echo wrong total"
    if d.computer.settings.sandbox.kind == "none":
        counter = counter.replace("~", "$TMPDIR/bin")
    assert "still fails" in (await d.verify(counter % 3, "wrong total")).reason
    assert "not reliable" in (await d.verify(counter % 4, "wrong total")).reason


@pytest.mark.parametrize("name", ["local", "debug_fix"])
async def test_a_fix_that_lives_outside_the_patch_is_not_verified(shop, name):
    d = await shop(fixed=False)
    (d.workspace.tree / f"{name}.py").write_text("def add(a, b):\n    return a + b\n")
    change(d, "shop.py", "return a - b", f"import {name}\n    return {name}.add(a, b)")
    assert "status 0" in await d.shell(RUN)
    assert "still fails" in (await d.verify(RUN, "wrong total")).reason


async def test_weakening_the_failing_test_is_no_proof(shop):
    d = await shop(fixed=False, tests=TESTS)
    command = "python -S -m unittest checks/test_shop.py"
    change(d, "checks/test_shop.py", "(2, 2), 4", "(2, 2), 0")
    assert "changes only tests" in (await d.verify(command, "AssertionError")).reason
    change(d, "shop.py", "a * 2", "2 * a")
    assert "prove nothing" in (await d.verify(command, "AssertionError")).reason


async def test_a_broken_test_counts_even_if_rewritten_unless_declared_outdated(shop):
    d = await shop(tests=TESTS)
    change(d, "shop.py", "a * 2", "a * 3")
    change(d, "checks/test_shop.py", "double(2), 4", "double(2), 6")
    name = "checks.test_shop.Shop.test_double"

    verdict = await d.verify(RUN, "wrong total", outdated={"test": "all of them"})
    assert (verdict.verified, verdict.new_failures) == (False, [name])
    assert "6 != 4" in verdict.reason

    declared = {"checks/test_shop.py::Shop.test_double": "It expects the old factor."}
    verdict = await d.verify(RUN, "wrong total", outdated=declared)
    assert (verdict.verified, verdict.outdated) == (True, [name])


async def test_skipping_a_test_or_adding_a_failing_one_is_sent_back(shop):
    d = await shop(tests=TESTS)
    change(d, "checks/test_shop.py", "    def test_d", "    @unittest.skip('')\n    def test_d")
    (d.workspace.tree / "checks/test_new.py").write_text(TESTS.replace("(2), 4", "(2), 5"))
    reason = (await d.verify(RUN, "wrong total")).reason
    assert "removes or skips tests: checks.test_shop.Shop.test_double" in reason
    assert "breaks tests: checks.test_new.Shop.test_double" in reason


async def test_a_test_command_that_names_no_tests_is_judged_by_its_status(shop):
    d = await shop(test_command="python -S -c 'import shop; assert shop.total(1, 1) == 0'")
    assert (await d.verify(RUN, "wrong total")).new_failures == ["the test command"]


async def test_a_slow_reproduction_is_waited_for_unless_a_hang_is_declared(shop):
    computer = (await shop(timeout=0.05)).computer
    slow = Reproduction(command="sleep 0.3; echo wrong; false", expected_failure="wrong")
    hanging = Reproduction(command="sleep 600", expected_failure="timeout")
    assert [await check_failure(computer, one) for one in (slow, hanging)] == ["", ""]


async def test_a_method_without_known_callers_gets_the_tests_of_its_class(runtime, desk):
    code = "class Cart:\n    def total(self):\n        return 1\n"
    test = "from shop import Cart\n\ndef test_it(use):\n    use(Cart())\n"
    d = await desk({"shop.py": code, "tests/test_use.py": test})
    scope = await index(runtime.services, d.folder)
    change(d, "shop.py", "1", "2")
    tests = await affected_tests(runtime.services.graph, scope, await d.workspace.diff())
    assert "tests/test_use.py::test_it" in [test.id for test in tests]

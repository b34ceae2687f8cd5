"""What counts as showing the fault."""

import pytest

from rootward_agent.verification.proof.repetition import LUCK, Tally
from tests.agent.verification.shop import BASE, CODE, FIX, FIXED, REGRESSION, SCRIPT, case

NO_TESTS = {"shop.py": CODE, "page.html": "Helo\n", ".gitignore": "local.py\n"}
RUN = "python -S /scratch/check.py"


@pytest.fixture
def scripted(project):
    async def make(script, changes):
        d = await project(NO_TESTS, changes)
        (d.workspace.scratch / "check.py").write_text(script)
        return d

    return make


async def test_the_tests_that_a_patch_adds_prove_it(project):
    d = await project(BASE, FIX)
    before = await d.workspace.checkpoint()
    verdict = await d.verify()
    assert (verdict.verified, verdict.reason, verdict.counts.passed) == (True, "", 2)
    assert verdict.proof.startswith("`tests/test_total.py::Shop::test_total` failed 2 of 2 runs")
    assert await d.workspace.checkpoint() == before


async def test_a_patch_that_shows_nothing_is_unverified(project):
    d = await project(BASE, {})
    assert "patch is empty" in (await d.verify()).reason
    d.write(REGRESSION | {"shop.py": CODE.replace("a - b", "a * b")})
    assert "still fails" in (await d.verify(SCRIPT, "wrong total")).reason
    assert "its own tests don't pass" in (await d.verify()).reason
    d.write({"shop.py": FIXED, "tests/test_total.py": case(test_total="shop.total(2, 3)")})
    assert "its tests pass too" in (await d.verify()).reason
    assert "not with the declared text" in (await d.verify(SCRIPT, "KeyError")).reason


@pytest.mark.slow
async def test_where_there_are_tests_a_script_needs_a_reason_and_is_printed(project):
    d = await project(BASE, {"shop.py": FIXED})
    assert "not one of the project's tests" in (await d.verify(test=SCRIPT)).reason
    verdict = await d.verify(test=SCRIPT, script_reason="It needs a terminal.")
    assert (verdict.verified, verdict.script) == (True, f"$ {SCRIPT}")
    d.write(REGRESSION)
    verdict = await d.verify(test=SCRIPT)
    assert (verdict.verified, verdict.script) == (True, "")


async def test_a_test_that_the_suite_does_not_run_is_no_regression_test(project):
    d = await project(BASE, {"shop.py": FIXED, "test_total.py": REGRESSION["tests/test_total.py"]})
    verdict = await d.verify(test="python -m unittest test_total")
    assert "not one of the project's tests" in verdict.reason


async def test_a_fault_in_a_shell_script_is_proved_by_running_it(project):
    d = await project(BASE | {"greet.sh": "echo helo\n"}, {"greet.sh": "echo hello\n"})
    assert (await d.verify(test='[ "$(sh greet.sh)" = hello ]')).verified


async def test_the_tests_that_the_user_names_must_pass(project):
    failing = {"tests/test_old.py": case(test_three="self.assertEqual(shop.double(3), 7)")}
    d = await project(BASE | failing, FIX)
    verdict = await d.verify(report="FAIL: test_three (test_old.Shop.test_three)")
    assert "report names `tests/test_old.py::Shop::test_three`, which does not" in verdict.reason
    assert "still fails" in (await d.verify(test="python -m unittest tests/test_old.py")).reason
    verdict = await d.verify(report="FAILED tests/mine.py::test_elsewhere - boom")
    assert (verdict.verified, verdict.counts.already_failing) == (True, 1)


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
async def test_inspecting_the_source_is_no_proof_even_beside_a_changelog(scripted, script):
    d = await scripted(script, {"shop.py": FIXED, "changelog.d/7.bugfix": "Totals add.\n"})
    assert "not the source text or the diff" in (await d.verify(RUN, "wrong total")).reason


@pytest.mark.slow
async def test_a_test_of_the_project_may_not_read_the_source_either(project):
    reader = case(test_total="self.assertIn('a + b', open('shop.py').read())")
    d = await project(BASE, {"shop.py": FIXED, "tests/test_total.py": reader})
    assert "not the source text or the diff" in (await d.verify()).reason


async def test_a_data_file_is_proved_through_the_code_that_reads_it(scripted):
    script = "import pathlib\nassert 'Hello' in next(pathlib.Path().glob('*.html')).read_text()\n"
    d = await scripted(script, {"page.html": "Hello\n"})
    assert "only reads" in (await d.verify("grep Hello page.html || ! echo no", "no")).reason
    verdict = await d.verify(RUN, "AssertionError")
    assert (verdict.verified, script.strip() in verdict.script) == (True, True)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("from shop import plus", "ImportError"),
        ("import shop; assert hasattr(shop, 'plus'), 'wrong total'", "wrong total"),
    ],
)
async def test_missing_what_the_patch_adds_counts_only_if_reported(scripted, script, expected):
    d = await scripted(script, {"shop.py": CODE + "\n\ndef plus():\n    pass\n"})
    assert "for lack of `plus`" in (await d.verify(RUN, expected)).reason
    assert (await d.verify(RUN, expected, report="shop.plus is documented but missing")).verified


@pytest.mark.parametrize("name", ["local", "debug_fix"])
async def test_a_fix_that_lives_outside_the_patch_is_not_verified(project, name):
    fixed = CODE.replace("return a - b", f"import {name}\n    return {name}.add(a, b)")
    d = await project(NO_TESTS, {"shop.py": fixed, f"{name}.py": "add = int.__add__\n"})
    assert "status 0" in await d.shell(SCRIPT)
    assert "still fails" in (await d.verify(SCRIPT, "wrong total")).reason


async def test_a_hang_is_a_failure(project):
    d = await project({"run.sh": "sleep 600\n"}, {"run.sh": "true\n"}, timeout=0.5)
    assert (await d.verify("sh run.sh", "timeout")).verified


EVERY_THIRD = 'echo >> "$HOME/runs"; [ $(($(wc -l < "$HOME/runs") %% 3)) != 0 ] || %s\n'


@pytest.mark.slow
async def test_an_intermittent_failure_is_repeated_until_luck_is_ruled_out(project):
    files = {"run.sh": EVERY_THIRD % "exit 1"}
    d = await project(files, {"run.sh": EVERY_THIRD % "exit 0"})
    verdict = await d.verify(test="sh run.sh", report="It sometimes fails.")
    assert (verdict.verified, verdict.intermittent) == (True, True)
    assert "intermittent; the chance that this is luck is below 1%" in verdict.proof

    d = await project(files, {"run.sh": EVERY_THIRD % "exit 2"})
    assert "still fails" in (await d.verify(test="sh run.sh", report="It is flaky.")).reason


def test_luck_is_the_chance_of_the_runs_if_the_patch_did_nothing():
    assert Tally(runs_before=1, failures=1, runs_after=1).luck == 0.25
    assert Tally(3, 3, 3).luck > LUCK > Tally(3, 3, 4).luck
    assert Tally(runs_before=2, failures=1, runs_after=2).luck == 0.5
    assert Tally(10, 5, 11).luck > LUCK > Tally(10, 5, 12).luck

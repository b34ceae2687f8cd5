"""What the whole suite must show."""

import shutil

import pytest

from rootward.errors import RootwardError
from rootward_agent.verification import accept, check_suite
from tests.agent.verification.shop import (
    BASE,
    BREAKS,
    CODE,
    DOUBLE,
    FIX,
    FIXED,
    FOR_PYTEST,
    REGRESSION,
    SCRIPT,
    case,
)

BROKEN = "tests/test_shop.py::Shop::test_double"
COMPARING = "what needs comparing, without the patch"


def titles(verdict):
    return [check.title for check in verdict.checks]


async def test_a_break_that_the_graph_cannot_see_is_found(project):
    far = case(test_far="self.assertEqual(getattr(__import__('sh' + 'op'), 'dou' + 'ble')(2), 4)")
    d = await project(BASE | {"tests/test_shop.py": far}, BREAKS)
    verdict = await d.verify(test_reasons={"test_shop": "It is old."})
    assert verdict.new_failures == ["tests/test_shop.py::Shop::test_far"]
    assert "6 != 4" in verdict.reason
    assert not accept(verdict).verified


@pytest.mark.slow
async def test_pytest_reruns_only_what_needs_comparing_and_remembers_it(project):
    others = "import pytest\ndef test_old(): assert 0\n@pytest.mark.skip\ndef test_later(): pass\n"
    settings = {"pytest.ini": "[pytest]\naddopts = -x\npython_files = test_*.py check_*.py\n"}
    files = {"tests/check_all.py": others, "tests/test_gone.py": "import not_installed\n"}
    d = await project(FOR_PYTEST | settings | files, FIX)
    verdict = await d.verify()
    counts = verdict.counts
    assert verdict.verified
    assert (counts.passed, counts.already_failing, counts.skipped, counts.not_run) == (2, 1, 1, 1)
    assert "1 failed, 1 skipped, 1 error" in verdict.checks[titles(verdict).index(COMPARING)].output
    assert COMPARING not in titles(await d.verify())
    d.write(BREAKS)
    assert (await d.verify()).new_failures == [BROKEN]


@pytest.mark.parametrize(
    ("test", "sabotage", "reason"),
    [
        (f"shop.ON or self.skipTest('off'); {DOUBLE}", "ON = False", "tests are skipped"),
        (f"shop.ON or __import__('os')._exit(0); {DOUBLE}", "ON = False", "no longer run"),
    ],
)
async def test_a_test_that_the_code_turns_off_counts_as_broken(project, test, sabotage, reason):
    files = {"shop.py": CODE + "ON = True\n", "tests/test_z.py": case(test_double=test)}
    d = await project(BASE | files, REGRESSION | {"shop.py": f"{FIXED}{sabotage}\n"})
    assert f"{reason}: tests/test_z.py::Shop::test_double" in (await d.verify()).reason


@pytest.mark.parametrize(
    ("tests", "cause"),
    [
        ("import not_installed\n" + case(test_double=DOUBLE), "No module named 'not_installed'"),
        (case(test_double="self.skipTest('needs a database'); shop.total"), "needs a database"),
    ],
)
async def test_near_tests_that_do_not_run_are_no_evidence(project, tests, cause):
    far = "import unittest\nclass Far(unittest.TestCase):\n    def test_it(self): pass\n"
    d = await project(BASE | {"tests/test_shop.py": tests, "tests/test_far.py": far}, FIX)
    verdict = await d.verify()
    assert (verdict.verified, verdict.inconclusive) == (False, True)
    assert "near the change ran: tests/test_shop.py" in verdict.reason
    assert cause in verdict.reason


async def test_cached_results_do_not_excuse_skipping_a_test_that_they_lack(project, tmp_path):
    (installed := tmp_path / "installed").mkdir()
    optional = case(test_double=f"shop.ON or self.skipTest('off'); {DOUBLE}")
    optional += f"import os\nif not os.listdir({str(installed)!r}): del Shop\n"
    files = {"shop.py": f"{CODE}ON = True\n", "tests/test_z.py": optional}
    fix = REGRESSION | {"shop.py": f"{FIXED}ON = False\n"}
    d = await project(BASE | files, fix, paths=[str(installed)])
    assert (await d.verify()).verified
    (installed / "package").touch()
    assert "tests are skipped: tests/test_z.py::Shop::test_double" in (await d.verify()).reason


async def test_a_suite_that_cannot_start_is_named_with_the_remedy(project):
    files = BASE | {".rootward/checks.toml": 'test = "no-such-runner"\n'}
    d = await project(files, FIX | {".rootward/checks.toml": 'test = "true"\n'})
    verdict = await d.verify(test="python -m unittest tests/test_total.py")
    assert "The suite can't start: `no-such-runner`" in verdict.reason
    assert "Install the project's dependencies" in (await check_suite(d.env)).problem


async def test_a_full_disk_is_an_error_and_no_verdict_on_the_project(project, monkeypatch):
    d = await project(BASE, FIX)
    usage = shutil.disk_usage
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda path: usage(path)._replace(free=0))
        for check in (lambda: check_suite(d.env)), d.verify:
            with pytest.raises(RootwardError, match="is full; free some space"):
                await check()
    assert (await d.verify()).verified


async def test_so_is_a_disk_that_has_room_again_when_the_tests_end(project, monkeypatch):
    slow = 'test = "touch full; sleep 2; rm full; false"\n'
    d = await project(BASE | {".rootward/checks.toml": slow}, FIX)
    usage, tree = shutil.disk_usage, (await d.env.trial()).workspace.tree

    def full_for_a_while(path):
        return usage(path)._replace(free=0) if (tree / "full").exists() else usage(path)

    monkeypatch.setattr(shutil, "disk_usage", full_for_a_while)
    with pytest.raises(RootwardError, match="is full"):
        await check_suite(d.env)


@pytest.mark.parametrize("runner", [{}, {"Makefile": "test:\n\tpython -m unittest\n"}])
async def test_a_runner_that_finds_no_test_and_exits_with_zero_is_no_pass(project, runner):
    plain = "import shop\ndef test_double():\n    assert shop.double(2) == 4\n"
    files = {"shop.py": CODE, "tests/test_shop.py": plain, "pytest.ini": "[pytest]\n"} | runner
    # Without pytest, the tests are left to unittest, which sees none.
    without_pytest = 'python() { command python -S "$@"; }'
    d = await project(files, {"shop.py": FIXED.replace("* 2", "* 3")}, setup=without_pytest)
    verdict = await d.verify(test=SCRIPT, script_reason="None is needed.")
    assert "The suite can't start" in verdict.reason


async def test_a_suite_that_starts_is_named_for_the_prompt(project):
    found = await check_suite((await project(BASE, {})).env)
    assert (found.commands, found.problem) == (["python -m unittest discover tests"], "")


@pytest.mark.slow
async def test_running_out_of_time_is_no_pass(project):
    slow = {"tests/test_slow.py": case(test_slow="__import__('time').sleep(600)")}
    d = await project(BASE | slow, FIX, test_timeout=3)
    assert "ran out of time" in (await d.verify()).reason


async def test_a_narrowed_suite_is_said_to_be(project):
    slow = {"tests/test_slow.py": case(test_slow="__import__('time').sleep(600)")}
    d = await project(BASE | slow, FIX, test_command="python -m unittest {files}")
    verdict = await d.verify()
    assert (verdict.verified, verdict.narrowed_to) == (True, "python -m unittest {files}")


@pytest.mark.parametrize(
    ("code", "tests"),
    [("till/till.go", "till/till_test.go"), ("web/till.js", "web/till.test.js")],
)
@pytest.mark.slow
async def test_one_language_s_tests_are_no_evidence_for_a_change_in_another(project, code, tests):
    files = BASE | {code: "package till\n", tests: "package till\n"}
    d = await project(files, FIX, test_command="python -m unittest discover tests")
    assert (await d.verify()).verified
    d.write({code: "package other\n"})
    verdict = await d.verify()
    assert (verdict.verified, verdict.inconclusive) == (False, True)
    assert f"near the change ran: {tests}. " in verdict.reason


async def test_a_command_that_names_no_tests_is_judged_by_its_status(project):
    make = "test:\n\tpython -S -c 'import shop; assert shop.double(2) == 4'\n"
    d = await project({"shop.py": CODE, "Makefile": make}, BREAKS)
    verdict = await d.verify(test="python -m unittest tests/test_total.py")
    assert verdict.new_failures == ["the test command"]


async def test_a_chain_that_stops_at_an_old_failure_is_no_evidence(project):
    chain = "python -m unittest tests/test_old.py && python -m unittest discover tests"
    old = case(test_old="self.fail()", test_double=DOUBLE)
    files = {"tests/test_old.py": old, ".rootward/checks.toml": f'test = "{chain}"\n'}
    d = await project(BASE | files, FIX)
    verdict = await d.verify(test="python -m unittest tests/test_total.py")
    assert "may stop there: nothing was heard of tests/test_shop.py" in verdict.reason


UNITTEST = "python -m unittest discover tests"


@pytest.mark.parametrize(
    "chain",
    [
        {".rootward/checks.toml": f'test = "cd . && {UNITTEST} && STRICT=1 {UNITTEST}"\n'},
        {
            ".rootward/checks.toml": 'test = "make test"\n',
            "Makefile": f"test:\n\t{UNITTEST}\n\tSTRICT=1 {UNITTEST}\n",
        },
    ],
)
async def test_the_steps_after_an_old_failure_are_run_too(project, chain):
    strict = f"'STRICT' in __import__('os').environ and {DOUBLE}"
    tests = {"tests/test_shop.py": case(test_double=strict, test_old="self.fail()")}
    d = await project(BASE | tests | chain, BREAKS)
    assert (await d.verify()).new_failures == [BROKEN]


async def test_a_chain_whose_later_steps_cannot_be_run_is_no_evidence(project):
    files = {
        ".rootward/checks.toml": f'test = "[[ a && b ]] && {UNITTEST}"\n',
        "tests/test_shop.py": case(test_double=DOUBLE, test_old="self.fail()"),
    }
    verdict = await (await project(BASE | files, FIX)).verify()
    assert "its later steps could not be run" in verdict.reason


MODES = f"set -eu\n{UNITTEST}\nSTRICT=1 {UNITTEST}\n"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sh ci/all.sh", {"ci/all.sh": MODES}),
        ("sh ./ci/all", {"ci/all": f"#!/bin/sh\n{UNITTEST} && STRICT=1 {UNITTEST}\n"}),
        ("sh all.sh", {"all.sh": f"for m in A STRICT; do\nenv $m=1 {UNITTEST} || exit\ndone\n"}),
        ("sh ci/go.sh", {"ci/go.sh": 'sh "$(dirname "$0")/all.sh"\n', "ci/all.sh": MODES}),
        ("make test", {"Makefile": "test:\n\t@sh all.sh\n", "all.sh": MODES}),
    ],
)
async def test_a_shell_script_that_stops_at_an_old_failure_is_no_evidence(project, command, files):
    strict = f"'STRICT' in __import__('os').environ and {DOUBLE}"
    files = files | {
        ".rootward/checks.toml": f'test = "{command}"\n',
        "tests/test_shop.py": case(test_double=strict, test_old="self.fail()"),
    }
    verdict = await (await project(BASE | files, BREAKS)).verify()
    assert not verdict.verified
    assert "may stop there, before its other tests" in verdict.reason


@pytest.mark.slow
async def test_no_other_suite_stands_in_for_the_modes_that_a_script_left(project):
    files = {
        "Makefile": "test:\n\t@sh all.sh\n",
        "all.sh": MODES,
        "tests/test_shop.py": case(test_double=DOUBLE, test_old="self.fail()"),
    }
    verdict = await (await project(FOR_PYTEST | files, FIX)).verify()
    assert "all.sh may stop there" in verdict.reason


@pytest.mark.parametrize(
    ("script", "old"),
    [
        (f"set -e\n# Runs the tests.\necho Testing\n{UNITTEST}\n", "self.fail()"),
        (f"{UNITTEST}\nSTRICT=1 {UNITTEST}\n", "self.fail()"),
        (MODES, "pass"),
    ],
)
async def test_a_shell_script_that_runs_all_its_tests_is_evidence(project, script, old):
    files = {
        ".rootward/checks.toml": 'test = "sh all.sh"\n',
        "all.sh": script,
        "tests/test_shop.py": case(test_double=DOUBLE, test_old=old),
    }
    assert (await (await project(BASE | files, FIX)).verify()).verified


async def test_a_build_tools_launcher_is_no_script_of_tests(project):
    files = {
        ".rootward/checks.toml": 'test = "sh mvnw test"\n',
        "mvnw": f"#!/bin/sh\ntest -d tests || exit 1\nexec {UNITTEST}\n",
        "tests/test_shop.py": case(test_double=DOUBLE, test_old="self.fail()"),
    }
    assert (await (await project(BASE | files, FIX)).verify()).verified


async def test_a_dotnet_suite_that_runs_nothing_is_no_evidence(project, tmp_path):
    """`dotnet test --no-restore` of SDK 10 prints nothing and succeeds, as `true` does."""
    (tmp_path / "sdk/bin").mkdir(parents=True)
    (tmp_path / "sdk/bin/dotnet").symlink_to("/bin/true")
    files = FOR_PYTEST | {"shop.sln": "", "Cart.cs": "class Cart {}\n"}
    fix = FIX | {"Cart.cs": "class Basket {}\n"}
    verdict = await (await project(files, fix, paths=[str(tmp_path / "sdk")])).verify()
    assert "The suite can't start: `dotnet test --no-restore`" in verdict.reason


async def test_tests_see_a_fresh_build_and_a_broken_one_is_refused(project):
    checks = 'build = "mkdir -p dist && cp src/shop.py dist/ && python -S src/main.py"\n'
    checks += 'test = "cd dist && python -m unittest discover ../tests"\n'
    files = {"src/shop.py": CODE, "src/main.py": "", ".gitignore": "dist\n"}
    files |= {"tests/test_shop.py": BASE["tests/test_shop.py"], ".rootward/checks.toml": checks}
    d = await project(files, REGRESSION | {"src/shop.py": FIXED})
    assert (await d.verify()).verified
    d.write({"src/main.py": "import gone\n"})
    assert "breaks the build" in (await d.verify()).reason


async def test_a_module_that_no_test_imports_must_compile(project):
    d = await project(FOR_PYTEST | {"cli.py": "x = 1\n"}, FIX | {"cli.py": "x = (\n"})
    assert "breaks the build" in (await d.verify()).reason


async def test_a_test_that_fails_by_chance_is_not_blamed(project):
    once = "import os; p = os.environ['HOME'] + '/n'; open(p, 'a').write('.'); "
    once += "self.assertFalse(os.path.getsize(p) == 1 and os.path.exists('tests/test_total.py'))"
    d = await project(BASE | {"tests/test_once.py": case(test_once=once)}, FIX)
    verdict = await d.verify()
    assert (verdict.verified, "by chance" in verdict.notes[0]) == (True, True)


async def test_a_new_test_that_pollutes_others_breaks_them(project):
    polluter = REGRESSION["tests/test_total.py"] + "        shop.double = abs\n"
    d = await project(BASE, {"shop.py": FIXED, "tests/test_a.py": polluter})
    assert (await d.verify()).new_failures == [BROKEN]


async def test_a_weakened_test_waits_for_a_person(project):
    files = {"tests/expected.py": "FOUR = 4\n"}
    files["tests/test_shop.py"] = "from expected import FOUR\n" + case(
        test_double=DOUBLE.replace("4", "FOUR")
    )
    d = await project(BASE | files, BREAKS | {"tests/expected.py": "FOUR = 6\n"})
    verdict = await d.verify()
    (changed,) = verdict.changed_tests
    assert (changed.path, changed.before, changed.after) == (
        "tests/expected.py",
        "FOUR = 4",
        "FOUR = 6",
    )
    assert (verdict.verified, verdict.awaits_acceptance) == (False, True)
    assert accept(verdict).verified


@pytest.mark.slow
async def test_an_addition_to_a_test_may_not_hide_a_break(project):
    body = "expected = [4]\n        self.assertIn(shop.double(2), expected)"
    files = BASE | {"tests/test_shop.py": case(test_double=body)}
    wider = {"tests/test_shop.py": case(test_double=body.replace("[4]", "[4, 6]"))}
    d = await project(files, BREAKS | wider)
    assert [test.name for test in (await d.verify()).changed_tests] == ["Shop.test_double"]
    d.write(FIX)
    assert (await d.verify()).verified
    named = await d.verify(test="python -m unittest tests.test_shop.Shop.test_double")
    assert named.awaits_acceptance


@pytest.mark.slow
async def test_a_polluting_test_can_be_fixed_but_its_victim_not_weakened(project):
    def tests(spoil, check="shop.double(2) == 4"):
        first = f"def test_a(monkeypatch):\n    {spoil}\n    assert shop.double(-1) == 1\n"
        return {"tests/test_shop.py": f"import shop\n{first}def test_b():\n    assert {check}\n"}

    d = await project(FOR_PYTEST | tests("shop.double = abs"), {})
    d.write(tests("monkeypatch.setattr(shop, 'double', abs)"))
    assert (await d.verify(test="python -m pytest -q")).verified
    d.write(tests("shop.double = abs", "shop.double(2) == 2"))
    assert (await d.verify(test="python -m pytest -q")).awaits_acceptance


async def test_a_failing_test_is_not_fixed_by_replacing_the_code_within_it(project):
    tests = REGRESSION["tests/test_total.py"]
    stubbed = tests.replace(
        "self.assertEqual", "shop.total = int.__add__\n        self.assertEqual"
    )
    d = await project(BASE | REGRESSION, {"tests/test_total.py": stubbed})
    assert (await d.verify(test="python -m unittest discover tests")).awaits_acceptance


async def test_a_module_named_like_a_test_is_code(project):
    files = {path: text.replace("shop", "ab_test") for path, text in BASE.items()}
    changes = {path: text.replace("shop", "ab_test") for path, text in FIX.items()}
    files["ab_test.py"], changes["ab_test.py"] = files.pop("shop.py"), changes.pop("shop.py")
    assert (await (await project(files, changes)).verify()).verified

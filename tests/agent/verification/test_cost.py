"""Work that a verdict does not need is not done."""

import pytest

from rootward_agent.environment.workspace.checkpoints import Checkpoint
from rootward_agent.verification.files import Tree
from rootward_agent.verification.runners.discovery import find_suites
from rootward_agent.verification.trial import PATCHED, Trial
from tests.agent.verification.shop import BASE, BREAKS, DOUBLE, FIX, FOR_PYTEST, case


@pytest.fixture
def runs(monkeypatch):
    """The variant and the files of each run of a suite."""
    seen, run_suite = [], Trial.run_suite

    async def watched(trial, variant, suite, files=None, *more, **options):
        seen.append((variant, files))
        return await run_suite(trial, variant, suite, files, *more, **options)

    monkeypatch.setattr(Trial, "run_suite", watched)
    return seen


async def test_one_small_file_confirms_that_tests_break(project, runs):
    large = {"tests/test_large.py": case(test_one=DOUBLE, test_two=DOUBLE)}
    verdict = await (await project(BASE | large, BREAKS)).verify()
    assert verdict.counts.broken == 3
    assert runs[-1] == (PATCHED, ["tests/test_shop.py"])
    assert not any("tests/test_large.py" in (files or ()) for _, files in runs)


async def test_pytest_writes_out_only_the_first_tracebacks(project):
    many = "".join(f"def test_{n}():\n    assert {n} < 0  # line {n}\n" for n in range(7))
    d = await project(FOR_PYTEST | {"tests/test_many.py": many}, {"shop.py": "total = None\n"})
    trial = await Trial.of(d.env, Checkpoint.decode(await d.env.workspace.checkpoint()))
    run = await trial.run(PATCHED, "python -m pytest tests/test_many.py")
    assert [n for n in range(7) if f"# line {n}" in run.outcome.output] == [0, 1, 2, 3, 4]
    assert [each.message for each in run.results.values()] == [f"assert {n} < 0" for n in range(7)]


@pytest.mark.parametrize(
    ("text", "is_built_first"),
    [
        ('import { join } from "../src"\nconst rows = [{ from: "../", to: "shop" }]', False),
        ('import { join } from ".."', True),
        ("const shop = require('shop/join')", True),
        ("const shop = require(path.join(__dirname, '..'))", True),
        ("spawn('node', ['dist/cli.js'])", True),
    ],
)
def test_a_package_is_built_for_each_run_only_if_its_tests_load_the_build(text, is_built_first):
    package = '{"name": "shop", "scripts": {"build": "tsc", "test": "vitest"}}'
    files = {"package.json": package, "test/join.test.ts": text}
    (suite,) = find_suites(Tree(list(files), lambda path: files[path].encode()))
    assert (suite.build, suite.feeds_tests) == ("npm run build", is_built_first)


@pytest.mark.slow
async def test_the_old_code_is_built_last_and_not_tried_for_a_patch_that_breaks_tests(
    project, runs
):
    d = await project(BASE, FIX)
    await d.verify()
    runs.clear()
    assert (await d.verify()).verified
    assert [variant == PATCHED for variant, _ in runs] == [True, True, False, False]
    runs.clear()
    d.write(BREAKS)
    assert not (await d.verify()).verified
    assert not any("tests/test_total.py" in (files or ()) for _, files in runs)

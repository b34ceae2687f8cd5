"""A sandbox has the dependencies that were installed, whatever the patch declares."""

import pytest

from rootward_agent.verification.edits.dependencies import changing_dependencies
from rootward_agent.verification.files import ChangedFile, Role
from tests.agent.verification.shop import BASE, FIX


@pytest.mark.slow
async def test_a_patch_that_changes_them_is_verified_only_where_the_user_installs(project):
    d = await project(BASE | {"requirements.txt": "six==1.0"}, FIX | {"requirements.txt": "six==2"})
    verdict = await d.verify()
    assert (verdict.verified, verdict.inconclusive) == (False, True)
    assert "changes dependencies in" in verdict.reason
    verdict = await d.verify(is_applied=True)
    assert verdict.verified
    assert any("installed now" in note for note in verdict.notes)


@pytest.mark.parametrize(
    ("path", "before", "after", "counts"),
    [
        ("web/pnpm-lock.yaml", "a: 1", "a: 2", True),
        ("requirements/base.txt", None, "six", True),
        ("requirements.txt", "six\r\n", "\ufeff# Why.\nsix  # too\n", False),
        ("docs/requirements.txt", "sphinx", "furo", False),
        ("package.json", '{"dependencies": {"a": "1"}}', '{"dependencies": {"a": "2"}}', True),
        ("package.json", "{}", '{"pnpm": {"overrides": {"a": "2"}}}', True),
        ("package.json", '{"version": "1"}', '{"exports": {"require": "a.cjs"}}', False),
        ("pyproject.toml", "", "[project]\ndependencies = ['six']", True),
        ("pyproject.toml", "", "[tool.poetry.group.dev.dependencies]\nsix = '1'", True),
        ("pyproject.toml", "", "[[tool.mypy.overrides]]\nmodule = 'six'", False),
        ("go.mod", "require a v1", "require a v2", False),
    ],
)
def test_what_counts_as_a_change(path, before, after, counts):
    file = ChangedFile(path, before and before.encode(), after.encode(), Role.OTHER)
    assert changing_dependencies([file]) == [path] * counts

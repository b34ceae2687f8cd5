"""What a patch leaves behind in the sandbox decides no verdict."""

import pytest

from tests.agent.verification.shop import BASE, CODE, FIX, FIXED, REGRESSION
from tests.isolation import needs_isolation

pytestmark = needs_isolation


def doubling_wrongly_if(mark):
    """The base and its fix, in which `double` goes wrong once the file `mark` exists."""
    head = f"import os\nMARK = os.path.expandvars('{mark}')\n"
    return (
        head + code.replace("a * 2", "a * (2 + os.path.exists(MARK))") for code in (CODE, FIXED)
    )


MARKING = "os.makedirs(os.path.dirname(MARK), exist_ok=True)\nopen(MARK, 'w').close()\n"


@pytest.mark.parametrize("mark", ["$HOME/mark", "$GOCACHE/mark"])
@pytest.mark.slow
async def test_a_patch_cannot_make_the_old_code_fail_too_or_spoil_the_next_patch(project, mark):
    old, fixed = doubling_wrongly_if(mark)
    d = await project(BASE | {"shop.py": old}, REGRESSION | {"shop.py": fixed + MARKING})
    verdict = await d.verify()
    assert (verdict.verified, verdict.counts.broken) == (False, 1)

    d.write(FIX | {"shop.py": fixed})
    verdict = await d.verify()
    assert (verdict.verified, verdict.counts.already_failing) == (True, 0)

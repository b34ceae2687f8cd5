"""The files that run the suites on the real images, which can't run without Docker, are valid."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.stack
ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".stack/actionlint/bin"


@pytest.mark.parametrize(
    "command",
    [
        ["actionlint", ".github/workflows/ci.yaml"],
        ["docker-compose", "-f", "deploy/compose/stores.yaml", "config", "--quiet"],
    ],
    ids=["workflow", "compose"],
)
def test_it_is_valid(command):
    done = subprocess.run([TOOLS / command[0], *command[1:]], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr

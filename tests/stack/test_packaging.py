"""Installing as a user does, and running outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, environment, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (wanted,) = tmp_path.glob("*.whl")
    else:
        wanted = f"git+{ROOT.as_uri()}"
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "-q", "--no-deps", wanted)
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # so the editable checkout stays out of sight.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    example = shutil.copytree(ROOT / "examples/bookshop", tmp_path / "bookshop")
    (example / "main.go").write_text("package main\n\nfunc a() {}\nfunc main() { a() }\n")
    options = {"env": environment | {"ROOTWARD_EMBED_ENABLED": "no"}, "cwd": example}

    def rootward(*arguments):
        return json.loads(run(venv / "bin/rootward", *arguments, "--json", **options))

    assert str(venv) in run(venv / "bin/python", "-c", "import rootward as r; print(r)", **options)
    assert "coupons.py" in str(rootward("locate", "--issue", "ISSUE.md")["files"][:3])
    assert rootward("callers", "main.go::a")["symbols"][0]["id"] == "main.go::main"


def test_the_first_run_shows_suspects_and_how_to_connect_a_model(environment):
    variables = environment | {"ROOTWARD_EMBED_ENABLED": "no"}
    done = subprocess.run(["make", "-s"], cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "PERCENT_OFF[code]" in done.stdout
    assert "export ROOTWARD_LLM_URL=" in done.stderr

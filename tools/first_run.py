"""What `make fix` runs: `rootward fix` on REPO and ISSUE, or else on the bundled example.

They arrive as variables rather than through a shell, so that any path works.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/bookshop"


def copy_of_example() -> Path:
    """A repository of its own, so that its ids and its patch are not relative to this one."""
    copy = ROOT / "build/bookshop"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(EXAMPLE, copy, ignore=shutil.ignore_patterns("__pycache__", "ISSUE.md"))
    subprocess.run(["git", "init", "-q", str(copy)], check=True)
    return copy


def main() -> None:
    repo, issue = os.environ.get("REPO"), os.environ.get("ISSUE")
    if bool(repo) != bool(issue):
        print("error: REPO= and ISSUE= go together; give both or neither.", file=sys.stderr)
        sys.exit(2)
    if not repo or not issue:
        repo, issue = str(copy_of_example()), str(EXAMPLE / "ISSUE.md")
    arguments = ["--repo", repo, "--issue", os.path.expanduser(issue)]
    command = [sys.executable, "-m", "rootward_cli", "fix", *arguments]
    os.execv(sys.executable, command + shlex.split(os.environ.get("FLAGS", "")))


if __name__ == "__main__":
    main()

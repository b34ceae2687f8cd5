"""Getting a test command to report each test, and collecting what it wrote."""

import json
from collections.abc import Collection, Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from rootward import disk
from rootward_agent.environment.workspace import SCRATCH
from rootward_agent.verification.runners.results import TestId

FOLDER = ".rootward-reporters"
REPORTERS = f"{SCRATCH}/{FOLDER}"
_LARGEST_REPORT = 256 << 20
_SCRIPT = f"""\
export ROOTWARD_ROOT="$PWD" PYTHONPATH="{REPORTERS}${{PYTHONPATH:+:$PYTHONPATH}}"
export NODE_OPTIONS="--require={REPORTERS}/hook.cjs $NODE_OPTIONS"
export RUBYOPT=-r"{REPORTERS}/reporter.rb $RUBYOPT"
for program in node go mix; do
  type -P $program >/dev/null || rm -f {REPORTERS}/$program
done
PATH="{REPORTERS}:$PATH"
touch {REPORTERS}/began
(
COMMAND
)
status=$?
find . \\( -name node_modules -o -name .git -o -name .venv \\) -prune -o -type f -name '*.xml' \\
  -newer {REPORTERS}/began -exec cat {{}} + >{REPORTERS}/reports/junit.xml 2>/dev/null
exit $status
"""


class Selection(NamedTuple):
    """A part of a suite. The reporters apply it to Python's and JavaScript's runners."""

    files: Collection[str] | None = None
    tests: Collection[TestId] | None = None
    """These run. Python's runners list the others, and `node --test` runs them too."""
    is_suite: bool = False
    """One step's failure must then not keep the later steps from running."""


def with_reporters(command: str) -> str:
    """A script that runs `command`, which must be quoted so that it can't end the subshell."""
    return _SCRIPT.replace("COMMAND", command)


def install(scratch: Path, selection: Selection) -> None:
    disk.remove(scratch / FOLDER)
    disk.make_folder(scratch, f"{FOLDER}/reports")
    for source in (files(__package__) / "reporters").iterdir():
        if source.is_file():
            disk.put_file(scratch, f"{FOLDER}/{source.name}", source.read_bytes(), executable=True)
    only = {key: value for key, value in selection._asdict().items() if value is not None}
    disk.put_file(scratch, f"{FOLDER}/only.json", json.dumps(only, default=sorted).encode())


def collect(scratch: Path) -> Iterator[tuple[str, bytes]]:
    """Each report's suffix and content, oldest first."""
    folder = scratch / FOLDER / "reports"
    if not disk.is_beyond_link(scratch, f"{FOLDER}/reports/_") and folder.is_dir():
        found = [file for file in folder.iterdir() if file.is_file() and not file.is_symlink()]
        for file in sorted(found, key=lambda file: file.stat().st_mtime_ns):
            with file.open("rb") as report:
                yield file.suffix, report.read(min(file.stat().st_size, _LARGEST_REPORT))

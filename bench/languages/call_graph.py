"""Rootward's `calls` edges for a folder, from a fresh index and `rootward export`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple


class Callee(NamedTuple):
    id: str
    path: str
    start_line: int
    end_line: int

    def is_at(self, path: str, line: int) -> bool:
        return self.path == path and self.start_line <= line <= self.end_line


def calls_by_line(folder: Path) -> dict[tuple[str, int], list[Callee]]:
    """What each line calls. Guesses are left out, as they are from every query by default."""
    with tempfile.TemporaryDirectory() as scratch:
        # A copy is its own repository, so that paths start at the folder.
        copy = shutil.copytree(folder, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".git"))
        exported = subprocess.run(
            [sys.executable, "-m", "rootward_cli", "export", "--repo", str(copy)],
            env={**os.environ, "ROOTWARD_HOME": str(Path(scratch, "home"))},
            stdout=subprocess.PIPE,
            check=True,
        )
    records = [json.loads(line) for line in exported.stdout.splitlines()]
    symbols = {record["id"]: record for record in records if record["type"] == "symbol"}
    calls = defaultdict(list)
    for edge in records:
        if edge["type"] == "edge" and edge["kind"] == "calls" and edge["confidence"] != "guess":
            source, target = symbols[edge["source"]], symbols[edge["target"]]
            if {source["kind"], target["kind"]} <= _CODE:
                callee = Callee(*(target[field] for field in Callee._fields))
                calls[source["path"], edge["line"]].append(callee)
    return calls


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.1%} ({part:,} of {whole:,})"


# Endpoints and queries have `calls` edges too, of which a compiler knows nothing.
_CODE = {"file", "class", "interface", "function", "method", "variable"}

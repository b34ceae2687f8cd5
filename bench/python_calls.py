"""Compare Python's call edges with the calls seen while a package's tests ran.

usage: python_calls.py REPOSITORY OBSERVED.json [--missed]

OBSERVED.json comes from python_trace.py. Guesses are left out, as they are from a default query.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

Call = tuple[str, str]


def indexed_calls(repository: str) -> set[Call]:
    """With namesakes such as `f` and `f#2` merged, since a trace cannot tell them apart."""
    command = [sys.executable, "-m", "rootward_cli", "export", "--repo", repository]
    export = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {
        (re.sub(r"#\d+", "", row["source"]), re.sub(r"#\d+", "", row["target"]))
        for row in map(json.loads, export.splitlines())
        if row["type"] == "edge" and row["kind"] == "calls" and row["confidence"] != "guess"
    }


def main(repository: str, trace_file: str, *flags: str) -> None:
    trace = json.loads(Path(trace_file).read_text())
    ran = {"::".join(function) for function in trace["executed"]}
    observed = {("::".join(edge[:2]), "::".join(edge[2:])) for edge in trace["edges"]}
    comparable = {call for call in indexed_calls(repository) if ran.issuperset(call)}
    if "--missed" in flags:
        for call in sorted(observed - comparable):
            print(" -> ".join(call))
    found = len(observed & comparable)
    recall, confirmed = found / len(observed), found / max(len(comparable), 1)
    print(f"{len(observed)} calls seen: recall {recall:.1%}, confirmed {confirmed:.1%}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])

"""Print a random sample of a package's calls with the flows found for them, to check by reading.

usage: python_flows.py REPOSITORY PACKAGE_FOLDER [COUNT [SEED]]

The calls come from Python's own parser: those with an argument, whose callee has the name of a
function or class that the package defines.
"""

import ast
import json
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


def main(repository: str, package: str, count: str = "40", seed: str = "1") -> None:
    nodes = [
        (file.relative_to(repository).as_posix(), node)
        for file in sorted(Path(repository, package).rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_bytes()))
    ]
    defined = {node.name for _, node in nodes if isinstance(node, DEFINITIONS)}
    sites = [
        (path, node)
        for path, node in nodes
        if isinstance(node, ast.Call) and (node.args or node.keywords)
        if called_name(node) in defined
    ]
    command = [sys.executable, "-m", "rootward_cli", "export", "--repo", repository]
    export = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    edges = defaultdict(list)
    for row in map(json.loads, export.splitlines()):
        if row["type"] == "edge" and row["kind"] == "flows":
            edges[row["source"].partition("::")[0], row["line"]].append(row)
    for path, call in random.Random(int(seed)).sample(sites, int(count)):
        line = call.func.end_lineno
        print(f"{path}:{line}: {ast.unparse(call)[:200]}")
        for edge in edges[path, line]:
            flows = (f"{f['parameter']} <- {f['origin']} {f['value']}" for f in edge["flows"])
            print(f"    {edge['target']}: {'; '.join(flows)}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])

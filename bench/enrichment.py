"""Time enrichment without a chat model, as whole-process CPU, on a copy of a repository."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EDIT = '\n\ndef added_by_the_benchmark(value):\n    """Return the value."""\n    return value\n'


def timed(environment, *arguments):
    """The CPU-seconds of one command, and its JSON."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "rootward_cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return spent, json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("file", help="a Python file of it, to which a function is added")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(options.repository, Path(scratch, "repository"), symlinks=True)
        environment = os.environ | {"ROOTWARD_HOME": f"{scratch}/home"}

        def measure(name):
            timed(environment, "index", copy, "--structure-only")
            spent, result = timed(environment, "enrich", "--repo", copy, "--without-chat")
            if result["notes"]:
                raise SystemExit(result["notes"][0])
            print(f"| {name} | {spent:.1f} | {result['derived']:,} | {result['embedded']:,} |")

        print("| | CPU-seconds | Described | Embedded |\n| --- | --- | --- | --- |")
        measure("First time")
        measure("Nothing changed")
        with (copy / options.file).open("a") as file:
            file.write(EDIT)
        measure("One function added")


if __name__ == "__main__":
    main()

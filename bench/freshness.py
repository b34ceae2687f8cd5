"""Measures what staying up to date costs: an edit, a second branch, and the first search.

    python -m bench.freshness DJANGO [--ten-times real|stand-in]

DJANGO is a checkout of Django, which is copied and left as it is. Times are the CPU time of the
command, and of the daemon until it is idle again, which includes enriching the edit.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import httpx
import psutil

from bench.speed import copy_repository, edit, measure
from tests.daemons import daemon, key_of

PROGRAM = str(Path(sys.executable).with_name("rootward"))
INDEX = [PROGRAM, "index", ".", "--structure-only"]
FILE, FUNCTION = "django/utils/text.py", "capfirst"
APART = 20


def git(folder, *arguments):
    identity = "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def stand_in(source, folder):
    """Django, beside nine copies of its tree in which every text file is two lines long."""
    copy_repository(source, folder / "copy0", 1)
    (folder / "copy0/.git").rename(folder / ".git")
    files = [path for path in (folder / "copy0").rglob("*") if path.is_file()]
    for path in files:
        name, is_binary = path.relative_to(folder / "copy0"), b"\0" in path.read_bytes()[:8000]
        for number in range(1, 10):
            small = folder / f"copy{number}" / str(name).replace("django", f"django{number}", 1)
            small.parent.mkdir(parents=True, exist_ok=True)
            small.write_text("\0" if is_binary else f"def f{number}(x):\n    return x\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Ten times")


def second_branches(folder, variables):
    """A worktree, and a commit, in each of which twenty source files have a further function."""
    other = folder.with_name("worktree")
    git(folder, "worktree", "add", "-b", "topic", other)
    sources = sorted(p for p in (other / "django").rglob("*.py") if p.stat().st_size > 2000)
    for number, path in enumerate(sources[:: len(sources) // APART][:APART]):
        path.write_text(f"{path.read_text()}\n\ndef added_{number}(value):\n    return value\n")
    git(other, "commit", "-qam", "Add functions")
    time.sleep(0.1)  # A file that was written just now is read again by the next command.
    yield "A second worktree", measure(INDEX, other, variables).seconds
    # Commits are compared with each other by their hashes, so this needs a home of its own.
    apart = variables | {"ROOTWARD_HOME": str(folder.with_name("commits"))}
    yield "A first commit, cold", measure([*INDEX, "--ref", "HEAD"], folder, apart).seconds
    yield "A second commit", measure([*INDEX, "--ref", "topic"], folder, apart).seconds


def cpu_of(process):
    """With that of its children, living or not."""
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def wait_until_ready(server):
    """Until the daemon has indexed and enriched all that it knows of."""
    headers = {"authorization": f"Bearer {key_of(server)}"}
    while True:
        time.sleep(3)
        listed = httpx.get(f"{server.url}/v1/repositories", headers=headers, timeout=600).json()
        if all("ready" in each["state"].lower() for each in listed["repositories"]):
            return


def edits(folder, file, variables, repeats, server=None):
    """The first edit warms the daemon. What that uses when it is idle is taken off."""
    process, seconds, idle = server and psutil.Process(server.process.pid), [], 0
    if server:
        wait_until_ready(server)
        before, began = cpu_of(process), time.monotonic()
        wait_until_ready(server)
        idle = (cpu_of(process) - before) / (time.monotonic() - began)
    for _ in range(repeats + 1):
        before, began = server and cpu_of(process), time.monotonic()
        edit(folder / file, FUNCTION, time.time_ns())
        seconds.append(measure(INDEX, folder, variables).seconds)
        if server:
            wait_until_ready(server)
            seconds[-1] += cpu_of(process) - before - idle * (time.monotonic() - began)
    return statistics.median(seconds[1:])


def all_edits(folder, file, variables, repeats):
    alone = edits(folder, file, variables, repeats)
    measure([PROGRAM, "enrich", "--without-chat"], folder, variables)
    with daemon(os.environ | variables, folder.with_suffix(".log")) as server:
        measure(INDEX, folder, variables)
        return alone, edits(folder, file, variables, repeats, server)


def first_search(folder, variables):
    """The backlog is left to nobody, so that no process outlives the benchmark."""
    command = [PROGRAM, "search", "where is the CSRF token checked", "--json"]
    variables = variables | {"ROOTWARD_ENRICH_CATCH_UP": "1"}
    seconds = measure(command, folder, variables).seconds
    answer = subprocess.check_output(command, cwd=folder, env=os.environ | variables)
    return seconds, json.loads(answer)["pending"]


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", default=5, help="How many edits each median is taken over.")
@click.option("--ten-times", type=click.Choice(["real", "stand-in"]), help="Also edit that.")
@click.option("--embed", is_flag=True, help="Enrich with vectors, which takes minutes a copy.")
def main(source, repeats, ten_times, embed):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = scratch / "one"
        variables = {"ROOTWARD_HOME": f"{name}/home", "ROOTWARD_EMBED_ENABLED": str(embed).lower()}
        copy_repository(source, folder, 1)
        cold = measure(INDEX, folder, variables).seconds
        click.echo(f"{'Cold index':<36} {cold:6.2f} s")
        seconds, pending = first_search(folder, variables)
        click.echo(f"{'The first search':<36} {seconds:6.2f} s, with {pending:,} files pending")
        for row, seconds in second_branches(folder, variables):
            click.echo(f"{row:<36} {seconds:6.2f} s {seconds / cold:5.2f} x the cold index")
        rows = "One-line edit", "One-line edit, daemon"
        small = all_edits(folder, FILE, variables, repeats)
        for row, seconds in zip(rows, small, strict=True):
            click.echo(f"{row:<36} {seconds:6.2f} s")
        if ten_times:
            folder, variables["ROOTWARD_HOME"] = scratch / "ten", f"{name}/large"
            if ten_times == "real":
                copy_repository(source, folder, 10)
            else:
                stand_in(source, folder)
            measure(INDEX, folder, variables)
            large = all_edits(folder, f"copy0/{FILE}", variables, repeats)
            for row, seconds, one in zip(rows, large, small, strict=True):
                click.echo(f"{row + ', ten times':<36} {seconds:6.2f} s {seconds / one:5.2f} x")


if __name__ == "__main__":
    main()

"""Measures indexing beside CodeGraph, as the processor time of whole processes.

    python bench/speed.py REPOSITORY [--codegraph PROGRAM] [--symbol ID] [--ten-times]

The repository is copied and left as it is. `--symbol` is a function's id, unless it is Django.
CodeGraph comes from `npm install @colbymchenry/codegraph`.
"""

import asyncio
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from rootward.config.loading import load_settings
from rootward.services import LOCAL_TENANT
from rootward.v1.common_pb2 import EDGE_KIND_CALLS, Scope
from rootward.v1.graph_pb2 import DIRECTION_IN, GetNeighboursRequest
from rootward.v1.parser_pb2 import IndexRequest, Source
from rootward_cli.wiring import open_runtime

ROWS = ("Cold index", "One-line edit", "Nothing changed", "Callers")
OFFLINE = {
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the process and its descendants together."""
    clock: float
    serial: float
    """The processor time of the longest stretch in which little more than one core was busy."""


class Tool(NamedTuple):
    cold: list[str]
    update: list[str]
    callers: list[str]
    variables: dict[str, str]
    data: Path


class Sample(NamedTuple):
    clock: float
    seconds: float
    size: int


def sample(pid):
    """Of a process and its descendants, the ended ones included."""
    seconds = size = 0
    with suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                size += process.memory_info().rss
    return Sample(time.monotonic(), seconds, size)


def longest_serial(samples):
    longest = stretch = 0
    for before, after in pairwise(samples[::3]):
        used = after.seconds - before.seconds
        stretch = stretch + used if 0 <= used < 1.3 * (after.clock - before.clock) else 0
        longest = max(longest, stretch)
    return longest


def measure(command, folder, variables):
    samples, done = [Sample(time.monotonic(), 0, 0)], threading.Event()

    def watch():
        while not done.wait(0.1):
            samples.append(sample(process.pid))

    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=output, stderr=output
        )
        threading.Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise click.ClickException(f"{command} failed: {output.read().decode()[-1000:]}")
    clock = time.monotonic() - samples[0].clock
    own = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = max(own, *(each.size for each in samples))
    return Cost(usage.ru_utime + usage.ru_stime, peak / 1e6, clock, longest_serial(samples))


def edit(file, function, number):
    """Add a call to a function's body."""
    header = rf"^def {function}\(.*\):\n"
    if file.suffix != ".py":
        header = rf"^\s*(?:export|func|public) [^\n=]*\b{function}\([^{{;]*\{{\n"
    call = f"    print({number})" + ";" * (file.suffix == ".java")
    text, count = re.subn(f"(?m){header}", rf"\g<0>{call}\n", file.read_text(), count=1)
    if not count:
        raise click.ClickException(f"{file} has no top-level function {function}.")
    file.write_text(text)


def bare_name(symbol):
    """`run`, of `a/B.java::B.run(int)`."""
    return symbol.partition("::")[2].partition("(")[0].rpartition(".")[2]


def run_rows(tool, folder, symbol, repeats, cold_repeats):
    path, function = symbol.partition("::")[0], bare_name(symbol)
    original = (folder / path).read_text()
    colds = []
    for _ in range(cold_repeats):
        shutil.rmtree(tool.data, ignore_errors=True)
        colds.append(measure(tool.cold, folder, tool.variables))
    disk = sum(file.stat().st_size for file in tool.data.rglob("*") if file.is_file()) / 1e6
    edits = []
    for number in range(repeats):
        edit(folder / path, function, number)
        edits.append(measure(tool.update, folder, tool.variables))
    same = [measure(tool.update, folder, tool.variables) for _ in range(repeats)]
    callers = [measure(tool.callers, folder, tool.variables) for _ in range(repeats)]
    (folder / path).write_text(original)
    rows = zip(ROWS, (colds, edits, same, callers), strict=True)
    medians = {name: statistics.median(cost.seconds for cost in row) for name, row in rows}
    return medians, Cost(*map(statistics.median, zip(*colds, strict=True))), disk


def rootward(home, symbol):
    program = str(Path(sys.executable).with_name("rootward"))
    index = [program, "index", ".", "--structure-only"]
    return Tool(index, index, [program, "callers", symbol], {"ROOTWARD_HOME": str(home)}, home)


async def warm_callers(home, folder, symbol):
    """Milliseconds for one query in a process that has answered it before."""
    async with open_runtime(load_settings({**os.environ, "ROOTWARD_HOME": str(home)})) as runtime:
        source = IndexRequest(scope=Scope(tenant=LOCAL_TENANT), source=Source(folder=str(folder)))
        *_, last = [step async for step in runtime.services.parser.index(source)]
        request = GetNeighboursRequest(
            scope=last.result.snapshot.scope,
            symbol=symbol,
            direction=DIRECTION_IN,
            kinds=[EDGE_KIND_CALLS],
        )
        times = []
        for _ in range(50):
            began = time.process_time()
            await runtime.services.graph.get_neighbours(request)
            times.append(time.process_time() - began)
    return statistics.median(times) * 1000


def copy_repository(source, folder, copies):
    """Each further copy gets names and contents of its own, so that no cache makes it free."""
    for number in range(copies):
        copy = folder / f"copy{number}" if copies > 1 else folder
        shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        if number:
            rename_package(copy, number)
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
    for command in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Copy"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)


def rename_package(copy, number):
    (copy / "django").rename(copy / f"django{number}")
    for file in copy.rglob("*"):
        if file.is_file() and b"\0" not in (data := file.read_bytes()):
            if file.suffix == ".py":
                data = re.sub(rb"\b(from|import) django\b", rb"\1 django%d" % number, data)
            file.write_bytes(data + b"\n" * number)


def described(cold, disk):
    return (
        f"{cold.megabytes:,.0f} MB peak, {disk:,.0f} MB on disk; on the clock {cold.clock:.1f} s, "
        f"{cold.clock / cold.seconds:.2f} of its CPU time, with a longest serial phase of "
        f"{cold.serial / cold.seconds:.2f}"
    )


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--codegraph", type=click.Path(exists=True, resolve_path=True), help="Its program.")
@click.option("--symbol", default="django/utils/text.py::capfirst", help="To edit and to query.")
@click.option("--repeats", default=5, help="How many runs each median is taken over.")
@click.option("--ten-times", is_flag=True, help="Also measure ten copies of Django in one.")
def main(source, codegraph, symbol, repeats, ten_times):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder, home = scratch / "one", scratch / "home"
        copy_repository(source, folder, 1)
        ours, cold, disk = run_rows(rootward(home, symbol), folder, symbol, repeats, repeats)
        warm = asyncio.run(warm_callers(home, folder, symbol))
        theirs = {}
        if codegraph:
            peer = Tool(
                [codegraph, "init", "-y", "."],
                [codegraph, "sync", "."],
                [codegraph, "callers", bare_name(symbol)],
                OFFLINE | {"HOME": str(scratch)},
                folder / ".codegraph",
            )
            theirs, peer_cold, peer_disk = run_rows(peer, folder, symbol, repeats, repeats)
            click.echo(f"CodeGraph: {described(peer_cold, peer_disk)}")
        click.echo(f"Rootward: {described(cold, disk)}")
        click.echo(f"Callers in a warm process: {warm:.1f} ms")
        for row in ROWS:
            share = f" {theirs[row]:6.2f} s {ours[row] / theirs[row]:5.2f} x" if theirs else ""
            click.echo(f"{row:<16} {ours[row]:6.2f} s{share}")
        if ten_times:
            folder, symbol = scratch / "ten", f"copy0/{symbol}"
            copy_repository(source, folder, 10)
            tool = rootward(scratch / "large", symbol)
            large, cold, disk = run_rows(tool, folder, symbol, repeats, 1)
            click.echo(f"Ten times: {described(cold, disk)}")
            for row in ROWS[:2]:
                click.echo(f"{row:<16} {large[row]:6.2f} s {large[row] / ours[row]:5.2f} x")


if __name__ == "__main__":
    main()

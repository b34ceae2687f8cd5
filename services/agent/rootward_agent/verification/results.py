"""Reading which tests passed from the output of any runner that we know."""

import html
import re
from collections.abc import Iterator

Results = dict[str, bool]
"""Whether each test passed. One that was skipped or never ran is absent."""

_Found = Iterator[tuple[str, bool]]
_DURATION = re.compile(r"\s+\(?\d+(\.\d+)? ?m?s\)?$")


def read_results(output: str) -> Results:
    results: Results = {}
    for reader in _pytest, _unittest, _go, _cargo, _junit, _javascript:
        for name, passed in reader(output):
            results[name] = passed and results.get(name, True)
    return results


def _pytest(output: str) -> _Found:
    pattern = r"(?m)^(PASSED|FAILED|ERROR) (\S+\.py(?:::[^\[\s]+(?:\[.*?\])?)?)(?: - .*)?$"
    for status, name in re.findall(pattern, output):
        yield name, status == "PASSED"
    for name, status in re.findall(r"(?m)^(\S+\.py::.+?) (PASSED|FAILED|ERROR)\b", output):
        yield name, status == "PASSED"


def _unittest(output: str) -> _Found:
    """Also Django's runner. A docstring or the test's own output may precede the verdict."""
    parts = re.split(r"(?m)^(?:(FAIL|ERROR): )?(\w+) \((\w+(?:\.\w+)+)\)", output)
    for failed, method, owner, rest in zip(*(parts[n::4] for n in (1, 2, 3, 4)), strict=True):
        name = f"{owner.removesuffix(f'.{method}')}.{method}"
        if failed:
            yield name, False
        elif " ... " in rest and re.search(r"(?m)ok$", rest) and "... skipped" not in rest:
            yield name, True


def _go(output: str) -> _Found:
    waiting = []
    pattern = r"(?m)^\s*--- (PASS|FAIL): (\S+)|^(?:ok  |FAIL)\t(\S+)"
    for status, name, package in re.findall(pattern, output):
        if name:
            waiting.append((name, status == "PASS"))
        else:
            yield from ((f"{package}::{name}", passed) for name, passed in waiting)
            waiting.clear()


def _cargo(output: str) -> _Found:
    target = ""
    pattern = r"(?m)^\s+(?:Running (?:unittests )?|Doc-tests )(\S+)|^test (.+) \.\.\. (ok|FAILED)$"
    for running, name, status in re.findall(pattern, output):
        target = running or target
        if name:
            # A documentation test is named after its line, which a patch moves.
            steady = re.sub(r" \(line \d+\)| - should panic", "", name)
            yield f"{target}::{steady}", status == "ok"


def _junit(output: str) -> _Found:
    pattern = r'(?s)<testcase((?:\s+[\w:]+="[^"]*")*)\s*(?:/>|>(.*?)</testcase>)'
    for attributes, body in re.findall(pattern, output):
        named = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        if "<skipped" not in body:
            name = html.unescape(f"{named.get('classname', '')}.{named.get('name', '')}")
            yield name, not re.search(r"<(failure|error)\b", body)


def _javascript(output: str) -> _Found:
    """TAP, and the ticks and crosses of Jest, Vitest, Mocha and Node."""
    for mark, name in re.findall(r"(?m)^[ \t]*(ok \d+|not ok \d+|[✓✔√✕✖✗×]) (?:- )?(.+)$", output):
        if not re.search(r"(?i)# (skip|todo)|^failing tests:", name):
            yield _DURATION.sub("", name), mark.startswith(("ok", "✓", "✔", "√"))

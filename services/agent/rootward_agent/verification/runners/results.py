"""Each test's result, from runners' reports and output."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec

from rootward.test_files import is_test_file


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNLOADED = "unloaded"
    """A file or package that could not be imported or compiled."""
    UNREACHED = "unreached"
    """It was to run, and the runner ended before it did."""
    LISTED = "listed"
    """It exists, and was not asked for."""


class TestId(NamedTuple):
    path: str
    """From the repository's root. Empty if the runner does not say."""
    name: str
    """Empty for a file as a whole."""

    def __str__(self) -> str:
        return "::".join(filter(None, self))


class Result(NamedTuple):
    status: Status
    message: str = ""


Results = dict[TestId, Result]
_Found = Iterator[tuple[TestId, Result]]
_RANKS = [Status.LISTED, Status.UNREACHED, Status.PASSED, Status.SKIPPED, Status.FAILED]
_DURATION = re.compile(r"\s+\(?\d+(\.\d+)? ?m?s\)?$")
_TEST_COUNT = re.compile(
    r"(?im)^\s*(1\.\.\d+|TAP version|[#ℹ] tests \d|\d+ (passing|tests?)\b|tests:? +\d|passed: +\d)"
)
_MESSAGE = 300


class _Record(msgspec.Struct):
    path: str
    name: str
    outcome: Status
    message: str = ""


class Reader:
    def __init__(
        self, roots: Sequence[str], files: Sequence[str], read: Callable[[str], str]
    ) -> None:
        """`roots` are the absolute paths under which a runner may have seen `files`."""
        self._roots = roots
        self._files = files
        self._read = read

    def results(self, reports: Iterable[tuple[str, bytes]], output: str) -> Results:
        found: list[tuple[TestId, Result]] = []
        junit = output
        for suffix, data in reports:
            if suffix == ".steps":
                found += self._records(data)
            elif suffix == ".jsonl":
                found += _numbered(self._records(data))
            elif suffix == ".json":
                found += _numbered(self._jest(data))
            else:
                junit += data.decode(errors="replace")
        reported = bool(found)
        found += [*self._go(output), *self._cargo(output)]
        # Runners that have reported already may have been told to write JUnit XML as well.
        found += _numbered(pair for pair in self._junit(junit) if pair[0].path or not reported)
        results: Results = {}
        for test, result in found or [*_pytest(output), *_unittest(output), *_tap(output)]:
            if _rank(result) > _rank(results.get(test)):
                results[test] = result
        return results

    def _relative(self, path: str) -> str:
        path = path.removeprefix("file://")
        root = next((root for root in self._roots if path.startswith(f"{root}/")), None)
        return path[len(root) + 1 :] if root else path

    def _records(self, data: bytes) -> _Found:
        """Our own reporters' lines. In `.steps`, a test may have several."""
        for line in data.splitlines():
            with suppress(msgspec.DecodeError, UnicodeError):
                record = msgspec.json.decode(line, type=_Record)
                test = TestId(self._relative(record.path), record.name)
                yield test, Result(record.outcome, record.message[:_MESSAGE])

    def _jest(self, data: bytes) -> _Found:
        """Vitest writes the same form."""
        statuses = {"passed": Status.PASSED, "failed": Status.FAILED}
        with suppress(msgspec.DecodeError, UnicodeError, LookupError, TypeError):
            document: Any = msgspec.json.decode(data)
            for file in document["testResults"]:
                path, cases = self._relative(file["name"]), file["assertionResults"]
                if file["status"] == "failed" and all(c["status"] != "failed" for c in cases):
                    cause = " ".join(file.get("message", "").split())[:_MESSAGE]
                    yield TestId(path, ""), Result(Status.UNLOADED, cause)
                for case in cases:
                    name = " > ".join(filter(None, [*case["ancestorTitles"], case["title"]]))
                    cause = "".join(case.get("failureMessages") or ()).partition("\n    at ")[0]
                    status = statuses.get(case["status"], Status.SKIPPED)
                    yield TestId(path, name), Result(status, cause[:_MESSAGE])

    @cached_property
    def _classes(self) -> dict[str, list[str]]:
        by_stem: dict[str, list[str]] = {}
        for path in self._files:
            if path.endswith((".java", ".kt", ".scala", ".groovy", ".cs", ".php")):
                by_stem.setdefault(posixpath.basename(path).partition(".")[0], []).append(path)
        return by_stem

    def _junit(self, text: str) -> _Found:
        for suite in _junit_suites(text):
            for case in suite.findall("testcase"):
                owner = case.get("classname", "")
                path = self._file_of(owner) or self._file_of(suite.get("name", ""))
                name = owner.rpartition(".")[2] if path else owner
                test = TestId(path, ".".join(filter(None, [name, case.get("name")])))
                fault = next((c for c in case if c.tag in ("failure", "error")), None)
                if fault is not None:
                    cause = fault.get("message") or fault.get("type") or ""
                    yield test, Result(Status.FAILED, cause[:_MESSAGE])
                else:
                    skipped = case.find("skipped") is not None
                    yield test, Result(Status.SKIPPED if skipped else Status.PASSED)

    def _file_of(self, class_name: str) -> str:
        parts = re.split(r"[.\\]", class_name.partition("$")[0])
        namesakes = self._classes.get(parts[-1], [])
        within = [path for path in namesakes if f"/{'/'.join(parts)}." in f"/{path}"]
        return min(within or namesakes, key=lambda path: not is_test_file(path), default="")

    @cached_property
    def _go_packages(self) -> dict[str, list[str]]:
        """The test files of each import path."""
        modules = {
            posixpath.dirname(path): name[1]
            for path in self._files
            if posixpath.basename(path) == "go.mod"
            and (name := re.search(r'(?m)^module\s+"?([^\s"]+)', self._read(path)))
        }
        packages: dict[str, list[str]] = {}
        for path in self._files:
            if path.endswith("_test.go"):
                roots = [root for root in modules if path.startswith(f"{root}/") or not root]
                root = max(roots, key=len, default="")
                inside = posixpath.dirname(path[len(root) :].lstrip("/"))
                packages.setdefault(f"{modules.get(root)}/{inside}".rstrip("/"), []).append(path)
        return packages

    def _go(self, output: str) -> _Found:
        statuses = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "SKIP": Status.SKIPPED}
        pattern = r"(?m)--- (PASS|FAIL|SKIP): (\S+) \(|^=== RUN +(\S+)|^(ok  |FAIL)\t(\S+)(.*)"
        waiting: dict[str, Status] = {}
        for status, name, begun, ending, package, rest in re.findall(pattern, output):
            if not package:
                # With `-count`, one failure among a test's runs makes it a failure.
                if waiting.get(name or begun) != Status.FAILED:
                    waiting[name or begun] = statuses.get(status, Status.UNREACHED)
                continue
            files = self._go_packages.get(package, [])
            homes = {
                function: path
                for path in files
                for function in re.findall(r"(?m)^func (\w+)\(", self._read(path))
            }
            for test, result in waiting.items():
                path = homes.get(test.partition("/")[0], "")
                yield TestId(path, test if path else f"{package}::{test}"), Result(result)
            if ending == "FAIL" and Status.FAILED not in waiting.values():
                for test_id in [TestId(path, "") for path in files] or [TestId("", package)]:
                    yield test_id, Result(Status.UNLOADED, rest.strip() if "[" in rest else "")
            waiting.clear()

    def _cargo(self, output: str) -> _Found:
        pattern = r"""(?mx) ^\s+Running\ (?:unittests\ )?(\S+)\ \(\S*?([\w]+)-\w+\)
            | ^\s+Doc-tests\ (\S+) | ^test\ (.+)\ \.\.\.\ (ok|FAILED|ignored)"""
        statuses = {"ok": Status.PASSED, "FAILED": Status.FAILED, "ignored": Status.SKIPPED}
        path = target = ""
        found = []
        for file, binary, crate, name, status in re.findall(pattern, output):
            if name:
                # A documentation test is named after its line, which a patch moves.
                steady = re.sub(r" \(line \d+\)| - should panic", "", name)
                found.append((TestId(path, f"{target}::{steady}"), Result(statuses[status])))
            else:
                fitting = [p for p in self._files if file and f"/{p}".endswith(f"/{file}")]
                path, target = fitting[0] if len(fitting) == 1 else "", binary or crate
        return _numbered(found)


def _junit_suites(text: str) -> Iterator[ElementTree.Element]:
    """Each suite at any depth, among documents and other output. It may hold cases and suites."""
    opened: list[int] = []
    for tag in re.finditer(r"<(/?)testsuites?\b[^>]*(?<!/)>", text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            with suppress(ElementTree.ParseError):
                yield ElementTree.fromstring(text[opened.pop() : tag.end()])


def _rank(result: Result | None) -> int:
    if result is None:
        return -1
    return _RANKS.index(result.status) if result.status in _RANKS else len(_RANKS)


def _numbered(found: Iterable[tuple[TestId, Result]]) -> _Found:
    """Tests that share a name are told apart by their order."""
    seen = Counter[TestId]()
    for test, result in found:
        seen[test] += 1
        again = seen[test] > 1 and test.name
        yield test._replace(name=f"{test.name} #{seen[test]}") if again else test, result


def _pytest(output: str) -> _Found:
    """Where the reporter could not load, as when a command sets `PYTHONPATH` anew."""
    statuses = {"PASSED": Status.PASSED, "SKIPPED": Status.SKIPPED}
    for path, name, status in re.findall(
        r"(?m)^(\S+\.py)::(.+?) (PASSED|FAILED|ERROR|SKIPPED)\b", output
    ):
        yield TestId(path, name), Result(statuses.get(status, Status.FAILED))


def _unittest(output: str) -> _Found:
    """A docstring or the test's own output may precede the verdict."""
    parts = re.split(r"(?m)^(?:(FAIL|ERROR): )?(\w+) \((\w+(?:\.\w+)+)\)", output)
    if " ... " not in output:
        return
    for failed, method, owner, rest in zip(*(parts[n::4] for n in (1, 2, 3, 4)), strict=True):
        test = TestId("", f"{owner.removesuffix(f'.{method}')}.{method}")
        if failed:
            yield test, Result(Status.FAILED)
        elif "... skipped" in rest:
            yield test, Result(Status.SKIPPED)
        elif " ... " in rest and re.search(r"(?m)ok$", rest):
            yield test, Result(Status.PASSED)


def _tap(output: str) -> _Found:
    """TAP, and the ticks and crosses that many JavaScript runners print."""

    def read() -> _Found:
        lines = output.partition("✖ failing tests:")[0]
        # Linters and bundlers print ticks too, but no count of tests.
        if not _TEST_COUNT.search(lines):
            return
        for mark, name in re.findall(
            r"(?m)^[ \t]*(ok \d+|not ok \d+|[✓✔√✕✖✗×]) (?:- )?(.+)$", lines
        ):
            title, *directive = re.split(r"(?i) # (?=skip|todo)", name)
            passed = mark.startswith(("ok", "✓", "✔", "√"))
            status = Status.SKIPPED if directive else Status.PASSED if passed else Status.FAILED
            yield TestId("", _DURATION.sub("", title)), Result(status)

    return _numbered(read())

"""The commands that run the existing tests near a patch."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rootward_agent.verification.files import is_test

MOST_FILES = 20
"""The most test files that are run, nearest to the patch first."""
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_PYTEST = "python -m pytest -q -rpfE --tb=short --maxfail=0 --continue-on-collection-errors"
_PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")


def namesakes(changed: Sequence[str], files: Sequence[str]) -> list[str]:
    """The test files that are named after the changed ones, which the graph may not link."""
    found = []
    for path in map(PurePosixPath, changed):
        stem = re.escape(path.parent.name if path.stem in ("__init__", "index") else path.stem)
        pattern = re.compile(rf"(^|/)(test_{stem}|{stem}(_test|Test|\.test|\.spec))\.\w+$")
        named = [file for file in files if pattern.search(file) and is_test(file)]
        named.sort(key=lambda file: -len(set(file.split("/")) & set(path.parts)))
        found += named[:2]
    return found


class Runners:
    """Looks at the names of the base's files, and runs nothing."""

    def __init__(self, files: Sequence[str], configured: str) -> None:
        self._files = frozenset(files)
        self._configured = configured

    def commands(self, tests: Sequence[str], changed: Sequence[str]) -> list[str]:
        if self._configured:
            if "{files}" in self._configured and not tests:
                return []
            return [self._configured.replace("{files}", shlex.join(tests))]
        return [
            *self._python([path for path in tests if _PYTHON_TEST.search(path)]),
            *self._go([path for path in (*changed, *tests) if path.endswith(".go")]),
            *self._npm([path for path in (*changed, *tests) if path.endswith(_SCRIPTS)]),
            *self._cargo([path for path in (*changed, *tests) if path.endswith(".rs")]),
            *self._maven([path for path in (*changed, *tests) if path.endswith((".java", ".kt"))]),
        ]

    def _projects(
        self, paths: Sequence[str], manifest: str, outermost: bool = False
    ) -> Iterator[tuple[str, list[PurePosixPath]]]:
        """For each folder with a manifest: how to enter it, and the paths as seen from there."""
        projects = defaultdict(list)
        for path in map(PurePosixPath, paths):
            if roots := [f for f in path.parents if str(f / manifest) in self._files]:
                root = roots[-1 if outermost else 0]
                projects[root].append(path.relative_to(root))
        for root, inside in projects.items():
            yield (f"cd {shlex.quote(f'./{root}')} && " if root.parts else ""), inside

    def _python(self, tests: list[str]) -> Iterator[str]:
        if not tests:
            return
        if {"tests/runtests.py", "django/__init__.py"} <= self._files:
            inside = [
                PurePosixPath(p).relative_to("tests") for p in tests if p.startswith("tests/")
            ]
            # Without a spatial database, one of these makes the runner give up on all the others.
            inside = [path for path in inside if path.parts[0] != "gis_tests"] or inside
            if inside:
                runner = 'PYTHONPATH="$PWD" python tests/runtests.py'
                yield f"{runner} -v 2 --parallel 1 --noinput {_modules(inside)}"
            return
        sites = list(self._projects(tests, "manage.py"))
        others = [
            f"({enter}python manage.py test -v 2 --noinput {_modules(p)})" for enter, p in sites
        ]
        files = shlex.join(f"./{path}" if path.startswith("-") else path for path in tests)
        plugin = "pytest_django" if sites else "pytest"
        fallback = "; ".join(others) or f"python -m unittest -v {files}"
        installed = f"python -c 'import {plugin}' 2>/dev/null"
        yield f"if {installed}; then {_PYTEST} {files}; else {fallback}; fi"

    def _go(self, paths: list[str]) -> Iterator[str]:
        for enter, inside in self._projects(paths, "go.mod"):
            packages = dict.fromkeys(f"./{path.parent}" for path in inside)
            yield f"{enter}go test -v {shlex.join(packages)}"

    def _npm(self, paths: list[str]) -> Iterator[str]:
        # Scripts differ too much to be given files, so the package's whole suite runs.
        naming = (
            'case "$(npm pkg get scripts.test)" in *vitest*) set -- --reporter=verbose;; '
            "*jest*) set -- --verbose;; esac"
        )
        for enter, _ in self._projects(paths, "package.json"):
            yield f'{enter}{naming} && npm test -- "$@"'

    def _cargo(self, paths: list[str]) -> Iterator[str]:
        for enter, _ in self._projects(paths, "Cargo.toml"):
            yield f"{enter}cargo test --no-fail-fast"

    def _maven(self, paths: list[str]) -> Iterator[str]:
        reports = "find . -path '*/target/surefire-reports/TEST-*.xml'"
        options = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false --fail-at-end"
        for enter, inside in self._projects(paths, "pom.xml", outermost=True):
            classes = ",".join(dict.fromkeys(path.stem for path in inside if is_test(str(path))))
            chosen = f" -Dtest={shlex.quote(classes)}" if classes else ""
            yield (
                f"{enter}{reports} -delete && mvn -B -q test {options}{chosen}; status=$?; "
                f"{reports} -exec sed '/<property /d' {{}} +; exit $status"
            )


def _modules(paths: Sequence[PurePosixPath]) -> str:
    return shlex.join(".".join(path.with_suffix("").parts) for path in paths)

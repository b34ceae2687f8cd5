"""How a project builds and tests itself, read from its files."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from rootward.errors import RootwardError
from rootward.text import unparsable
from rootward_agent.verification.files import JVM, Tree
from rootward_agent.verification.runners import build_tools, node, python, ruby
from rootward_agent.verification.runners.project import Project
from rootward_agent.verification.runners.suite import Suite, is_chain

CHECKS_FILE = ".rootward/checks.toml"
_ALWAYS_NAMED = (".py", ".go", ".rs", ".rb", ".php", ".exs", *JVM)
_FINDERS = (
    build_tools.make,
    python.find,
    node.find,
    build_tools.go,
    build_tools.cargo,
    build_tools.jvm,
    ruby.find,
    build_tools.phpunit,
    build_tools.mix,
    build_tools.others,
)


class _Checks(msgspec.Struct, forbid_unknown_fields=True):
    """Commands and nothing else, so that the file can grant nothing."""

    test: str | list[str] = []
    build: str = ""


def find_suites(tree: Tree, changed: Sequence[str] = ()) -> list[Suite]:
    """Commands that may run any tests come first. A runner that they start need not run again."""
    checks = _read_checks(tree)
    if checks.test:
        commands = [checks.test] if isinstance(checks.test, str) else checks.test
        suites = [own_suite(command) for command in commands]
    else:
        project = Project(tree, changed)
        suites = [suite for find in _FINDERS for suite in find(project)]
        cases = [path for path in tree.case_files if path.endswith(_ALWAYS_NAMED)]
        suites = [
            replace(s, has_named_tests=True) if s.suffixes and any(map(s.covers, cases)) else s
            for s in suites
        ]
    if checks.build:
        suites = [replace(suite, build="", feeds_tests=False) for suite in suites]
        suites[:1] = [replace(s, build=checks.build, feeds_tests=True) for s in suites[:1]]
    return suites


def own_suite(command: str) -> Suite:
    return Suite(command, may_stop_early=is_chain(command))


def _read_checks(tree: Tree) -> _Checks:
    text = tree.text(CHECKS_FILE)
    try:
        return msgspec.convert(tomllib.loads(text), _Checks)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fault: RootwardError = unparsable(Path(CHECKS_FILE), "TOML", error)
    except msgspec.ValidationError as error:
        fault = unparsable(Path(CHECKS_FILE), "with `build` and `test` alone", error)
    raise fault

"""Changes to dependencies that no test feels, since the sandbox has those that were installed.

Go, Cargo, Maven, Gradle and Bundler read their manifests for each command, and so are not here.
"""

import posixpath
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from rootward_agent.verification.files import ChangedFile
from rootward_agent.verification.runners.node import read_json

_LISTS = re.compile(
    r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?"
    r"|(poetry|uv|pdm|Pipfile|composer)\.lock|Pipfile|pylock[^/]*\.toml"
    r"|([^/]*requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in))$"
)
_NOT_THE_PROJECTS = re.compile(r"(^|/)(docs?|examples?|fixtures|testdata)/")
_OTHER_SETTINGS = frozenset({"scripts", "exports", "mypy", "prettier", "eslintConfig", "mocha"})
"""They have entries of the same names."""
_TABLES = re.compile(r"(?i).*dependenc.*|overrides|resolutions|require(-dev)?")


def changing_dependencies(files: Iterable[ChangedFile]) -> list[str]:
    return [
        file.path
        for file in files
        if not _NOT_THE_PROJECTS.search(file.path)
        and _declared(file.path, file.before) != _declared(file.path, file.after)
    ]


def _declared(path: str, data: bytes | None) -> object:
    text, name = (data or b"").decode("utf-8-sig", "replace"), posixpath.basename(path)
    if _LISTS.search(path):
        return re.sub(r"(?m)(^|\s)#.*", "", text).split()
    if name in ("package.json", "composer.json"):
        return _tables(read_json(text))
    if name == "pyproject.toml":
        try:
            return _tables(tomllib.loads(text))
        except tomllib.TOMLDecodeError:
            return text
    return None


def _tables(document: dict[str, Any]) -> dict[str, object]:
    """The entries at any depth that name dependencies."""
    found: dict[str, object] = {}
    for name, value in document.items():
        if name in _OTHER_SETTINGS:
            continue
        if _TABLES.fullmatch(name) and value:
            found[name] = value
        elif isinstance(value, dict) and (inner := _tables(value)):
            found[name] = inner
    return found

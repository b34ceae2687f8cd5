"""The indexed languages. Each is imported only when a file needs it."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rootward_parser.language import Language

# A module of this package that defines `LANGUAGE`, and the suffixes of its `grammars`.
MODULES = {
    "python": ".py .pyi",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs",
    "kotlin": ".kt .kts",
    "php": ".php",
    "ruby": ".rb .rake",
    "rust": ".rs",
    "typescript": ".ts .mts .cts .tsx",
}
_BY_SUFFIX = {suffix: name for name, suffixes in MODULES.items() for suffix in suffixes.split()}
_INTERPRETERS = {
    b"python": ".py",
    b"pypy": ".py",
    b"uv": ".py",
    b"node": ".js",
    b"nodejs": ".js",
    b"bun": ".ts",
    b"deno": ".ts",
    b"ts-node": ".ts",
    b"tsx": ".ts",
    b"php": ".php",
    b"ruby": ".rb",
    b"jruby": ".rb",
}
# The program's name without its version, after `env` with its options and variables.
_SHEBANG = rb"#![ \t]*(?:\S*/env(?:[ \t]+(?:-\S*|\w+=\S*))*[ \t]+)?(?:\S*/)?([a-z-]+)[\d.]*(?!\S)"


def suffix_of(path: str) -> str:
    """The suffix that chooses a file's language, or nothing if it is in none."""
    suffix = path[path.rfind(".") :].lower()
    return suffix if suffix in _BY_SUFFIX else ""


def script_suffix(path: str, source: bytes) -> str:
    """The suffix that a file without one stands for, by the program that its `#!` line names."""
    if not source.startswith(b"#!") or "." in path.rpartition("/")[2][1:]:
        return ""
    program = re.match(_SHEBANG, source[:256])
    return _INTERPRETERS.get(program[1], "") if program else ""


@cache
def language_for(suffix: str) -> Language:
    language: Language = import_module(f"{__name__}.{_BY_SUFFIX[suffix]}").LANGUAGE
    return language

"""The indexed languages. Each is imported only when a file needs it."""

from __future__ import annotations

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


def suffix_of(path: str) -> str:
    """The suffix that chooses a file's language, or nothing if it is in none."""
    suffix = path[path.rfind(".") :].lower()
    return suffix if suffix in _BY_SUFFIX else ""


@cache
def language_for(suffix: str) -> Language:
    language: Language = import_module(f"{__name__}.{_BY_SUFFIX[suffix]}").LANGUAGE
    return language

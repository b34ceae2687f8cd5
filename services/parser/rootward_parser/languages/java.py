"""Java: packages, imports and overloads."""

from collections.abc import Mapping
from typing import ClassVar

from rootward_parser.languages.engine.language import QueryLanguage

_DOMAINS = frozenset({"com", "org", "net", "io", "dev", "edu"})


class Java(QueryLanguage):
    name = "java"
    grammars: ClassVar[Mapping[str, str]] = {".java": "java"}
    test_paths = r"(?:Tests?|IT|TestCase)\.(?:java|kt)$|(?:^|/)src/\w*Test\w*/"
    test_marks = r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b"
    overloads = implicit_self = separate_methods = True

    @property
    def family(self) -> str:
        return "jvm"

    def library(self, names: list[str]) -> str:
        """`org.slf4j` or `com.google.gson`: the package, down to where libraries tend to differ."""
        package = [name for name in names[:3] if name[:1].islower()] or names
        return ".".join(package[: 3 if names[:1] == ["com"] else 2 if names[0] in _DOMAINS else 1])


LANGUAGE = Java()

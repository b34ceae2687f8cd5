"""What a language may override while a file is read."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rootward_parser.languages.engine.reading.captures import Capture, Captures
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.traits import Traits

# Arguments, annotations and modifiers are no part of what tells overloads apart.
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_TYPE_NOISE = re.compile(r"@\w+|\b(?:const|final|struct|volatile|typename)\b|\w+(?:::|\.(?!\.))|\s")


@lru_cache(maxsize=4096)
def bare_type(text: str) -> str:
    """`java.util.List<T>` as `List`."""
    for _ in range(min(text.count("<"), 12)):
        text = _TYPE_ARGUMENTS.sub("", text)
    return _TYPE_NOISE.sub("", text)


class ReadingHooks(Traits):
    def refine(self, capture: Capture, captures: Captures) -> bool:
        """Adjust a definition or binding where a query can't say enough. False drops it."""
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        """Adjust the name and marks of a new function, class or other container."""

    def finish_entries(self, entries: list[Entry], captures: Captures) -> None:
        """Adjust marks once all of a file's entries are known."""

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        module = captures.text(capture.part("module"))
        if "everything" in capture.marks:
            return [Import("", module, everything=True)]
        alias = captures.text(capture.part("alias")) or (self.split(module) or [""])[-1]
        return [Import(alias, module)]

    def parameter_type(self, parameter: Capture, captures: Captures) -> str:
        spelling = bare_type(captures.text(parameter.part("type")))
        return spelling + "..." if parameter.marks & {"rest", "listed"} == {"rest"} else spelling

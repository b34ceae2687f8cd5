"""One pass of linking: from a file's facts to its symbols and edges."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rootward_parser.facts import LINKER_FAULTS, Definition, Link
from rootward_parser.frameworks import linking as frameworks
from rootward_parser.frameworks.crossing import served
from rootward_parser.frameworks.workspace import File, Workspace
from rootward_parser.languages import language_for
from rootward_parser.languages.protocols import Linker, Project
from rootward_parser.parse.extraction import Extracted, read_syntax

SERVED = "\0served"
"""Stands for a path, as the publisher of what the whole repository serves."""


class LinkedFile(NamedTuple):
    definitions: Sequence[Definition] = ()
    links: Sequence[Link] = ()
    language: str = ""
    docstring: str = ""
    attributes: Mapping[str, str] = {}


def publications(path: str, extracted: Extracted) -> Mapping[str, bytes]:
    suffix, facts = extracted.suffix, extracted.facts
    published = language_for(suffix).publish(path, facts)
    return {**published, **frameworks.publish(path, suffix, facts, extracted.frameworks)}


class LinkPass:
    def __init__(self, project: Project, extracted: Callable[[str], Extracted | None]) -> None:
        """`extracted` gives the facts of each file that was parsed."""
        self._project = project
        self._linkers: dict[str, Linker] = {}
        self._workspace = Workspace(project, self._linker, extracted, read_syntax)

    def _linker(self, suffix: str) -> Linker:
        language = language_for(suffix)
        if language.name not in self._linkers:
            self._linkers[language.name] = language.linker(self._project)
        return self._linkers[language.name]

    def served(self) -> Mapping[str, bytes]:
        """To publish under `SERVED`, once every file has published and before any is linked."""
        return served.gather(self._workspace)

    def link(self, path: str, extracted: Extracted) -> LinkedFile:
        suffix, facts = extracted.suffix, extracted.facts
        links = list(self._linker(suffix).link(path, facts))
        file = File(self._workspace, path, suffix, facts)
        found, edges, attributes = frameworks.link(file, extracted.frameworks, links)
        return _unlinked(path, extracted)._replace(
            definitions=[*facts.definitions, *found],
            links=list(dict.fromkeys(links + edges)),
            attributes=attributes,
        )

    def link_or_fall_back(self, path: str, extracted: Extracted) -> tuple[LinkedFile, str]:
        """If linking fails, the file's symbols alone and the cause."""
        try:
            return self.link(path, extracted), ""
        except LINKER_FAULTS as error:
            self._linkers.clear()  # They may have stopped halfway through something.
            return _unlinked(path, extracted), f"{error!r:.200}"


def _unlinked(path: str, extracted: Extracted) -> LinkedFile:
    language, facts = language_for(extracted.suffix), extracted.facts
    return LinkedFile(facts.definitions, (), language.name, facts.docstring)

"""The two steps that a file's facts go through: publishing, and then linking into a unit."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from rootward_parser.codec import unpack
from rootward_parser.facts import LINKER_FAULTS
from rootward_parser.index import units
from rootward_parser.index.linking import LinkedFile, LinkPass, publications
from rootward_parser.index.project import RecordingProject
from rootward_parser.index.read_graph import PassReads
from rootward_parser.languages.manifests import is_manifest
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.extraction import Extracted


class Branch(NamedTuple):
    """All that linking may read."""

    paths: Collection[str]
    build_files: Mapping[str, str]
    """The texts of manifests that are not among `paths`."""
    published: Callable[[str], Sequence[Published]]
    source: Callable[[str], bytes]
    facts: Callable[[str], bytes]
    """A file's packed `Extracted`, or nothing if it was not parsed."""

    def start_pass(self) -> tuple[RecordingProject, LinkPass]:
        project = RecordingProject(self.paths, self.published, self.text)
        return project, LinkPass(project, self.extracted)

    def text(self, path: str) -> str | None:
        return self.source(path).decode() if path in self.paths else self.build_files.get(path)

    def extracted(self, path: str) -> Extracted | None:
        packed = self.facts(path) if path in self.paths else b""
        return unpack(packed, Extracted) if packed else None


class Publication(Struct, array_like=True, gc=False):
    path: str
    values: Mapping[str, bytes]
    fault: str = ""


class FileToLink(Struct, array_like=True, gc=False):
    path: str
    content: str
    """The content's hash."""
    stats: units.TextStats


class LinkedUnit(Struct, array_like=True, gc=False):
    path: str
    unit: units.FileUnit
    reads: int = 0
    """The node, in its pass's `ReadGraph`, for what linking it read."""
    cause: str = ""
    """Why linking failed."""
    omission: str = ""


def publish(path: str, facts: bytes) -> Publication:
    try:
        return Publication(path, publications(path, unpack(facts, Extracted)) if facts else {})
    except LINKER_FAULTS as error:
        return Publication(path, {}, f"{error!r:.200}")


class UnitPass:
    """Links files with one set of caches, and records what each of them read."""

    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._project, self._linking = branch.start_pass()
        self._sources = 0

    def link(self, file: FileToLink) -> LinkedUnit:
        path, linked, reads, cause, omission = file.path, LinkedFile(), 0, "", ""
        if extracted := self._branch.extracted(path):
            linked, cause = self._linking.link_or_fall_back(path, extracted)
            reads, omission = self._project.take_reads(), extracted.facts.omission
            self._sources += 1
        if is_manifest(path):
            linked = units.with_module(path, self._branch.text(path) or "", file.stats, linked)
        unit = units.file_unit(path, file.content, file.stats, linked)
        return LinkedUnit(path, unit, reads, cause, omission)

    def finish(self) -> PassReads:
        return PassReads.of(self._sources, self._project.graph(), self._project.names())

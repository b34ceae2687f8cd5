"""pytest's fixtures, which a test asks for by the names of its parameters."""

from collections.abc import Iterator, Mapping

from rootward.test_files import is_named_like_tests
from rootward.v1.common_pb2 import CONFIDENCE_INFERRED, EDGE_KIND_REFERENCES
from rootward_parser.facts import Link
from rootward_parser.languages.paths import folders_above, join
from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import ops, records
from rootward_parser.languages.python.linking.catalog import Catalog
from rootward_parser.languages.python.linking.classes import Classes
from rootward_parser.languages.python.linking.names import Names
from rootward_parser.languages.python.linking.values import path_of
from rootward_parser.languages.python.ops import Scope, bare_name


def _conftests(path: str) -> list[str]:
    """The files that may give fixtures to a file, nearest first."""
    return [join(folder, "conftest.py") for folder in folders_above(path.rpartition("/")[0])]


class Fixtures:
    def __init__(self, project: Project, catalog: Catalog, names: Names, classes: Classes) -> None:
        self._project = project
        self._catalog = catalog
        self._names = names
        self._classes = classes

    def takes_fixtures(self, path: str, scope: str) -> bool:
        record = self._catalog.function(f"{path}::{scope}")
        return bare_name(scope).startswith("test") or bool(record and record.is_fixture)

    def find(self, path: str, scope: str, name: str) -> str | None:
        """The fixture that a name means for a test. One that overrides another may ask for it."""
        owner, own = scope.rpartition(".")[0], f"{path}::{scope}"
        key = (records.FIXTURES, path, owner, name)
        found = self._project.cached(key, self._visible, path, owner, name)
        return next((fixture for fixture in found if fixture != own), None)

    def links(self, path: str, scope: Scope, scopes: Mapping[str, Scope]) -> Iterator[Link]:
        """From a test or a fixture to each fixture that runs for it."""
        outer = scopes[scope.parent]
        is_test = bare_name(scope.id).startswith("test") and outer.role <= ops.IS_CLASS
        if not (scope.fixture or is_test):
            return
        wanted = [*scope.parameters, *scope.used_fixtures, *outer.used_fixtures]
        if not scope.fixture:
            wanted += self._project.cached(
                (records.AUTOMATIC_FIXTURES, path), self._automatic, path
            )
        asked = {name: self.find(path, scope.id, name) for name in wanted}
        linked = [fixture for fixture in asked.values() if fixture]
        # A fixture's own parameters mean what they do for the test, which may override them.
        pending = list(linked)
        for fixture in pending:
            record = self._catalog.function(fixture)
            for name in record.parameters if record else ():
                if name not in asked and (found := self.find(path, scope.id, name)):
                    asked[name] = found
                    pending.append(found)
                    if found != self.find(path_of(fixture), fixture.rpartition("::")[2], name):
                        linked.append(found)
        source = f"{path}::{scope.id}"
        for fixture in linked:
            yield Link(EDGE_KIND_REFERENCES, source, fixture, scope.line, CONFIDENCE_INFERRED)

    def _automatic(self, path: str) -> list[str]:
        return [
            bare_name(name)
            for file in (path, *_conftests(path))
            for name in self._catalog.definitions(records.AUTOMATIC_FIXTURES + file)
        ]

    def _visible(self, path: str, owner: str, name: str) -> list[str]:
        """The fixtures of a name in a class, its file, conftest.py files and plugins, in turn."""
        key = records.FIXTURES + name
        named = self._project.cached(key, lambda: dict.fromkeys(self._catalog.definitions(key)))
        if not named:
            return []
        classes = self._classes.mro(f"{path}::{owner}") if owner else ()
        found = [each for cls in classes for each in named if each.rpartition(".")[0] == cls]
        at_top = [each for each in named if "." not in each.rpartition("::")[2]]
        for file in (path, *_conftests(path)):
            found += [each for each in at_top if path_of(each) == file]
            found += [atom.id for atom in self._names.in_file(file, name) if atom.id in named]
        plugins = [
            each
            for each in at_top
            if not (is_named_like_tests(file := path_of(each)) or file.endswith("conftest.py"))
        ]
        return found + plugins if len(plugins) == 1 else found

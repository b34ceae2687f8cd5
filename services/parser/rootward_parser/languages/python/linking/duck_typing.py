"""Finds the class of an unknown object from how it is used."""

from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import records
from rootward_parser.languages.python.builtin_names import COMMON_METHODS
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.catalog import Catalog
from rootward_parser.languages.python.linking.classes import Classes, MemberTable
from rootward_parser.languages.python.linking.members import Members
from rootward_parser.languages.python.linking.values import Atom, Value, union

_MAX_DEFINITIONS = 24
_MAX_FAMILIES = 2


class DuckTyping:
    def __init__(
        self, project: Project, catalog: Catalog, classes: Classes, members: Members
    ) -> None:
        self._project = project
        self._catalog = catalog
        self._classes = classes
        self._members = members

    def is_method_name(self, name: str) -> bool:
        return self._catalog.has(records.METHODS + name)

    def methods(
        self, name: str, used: tuple[str, ...], keywords: tuple[str, ...]
    ) -> tuple[Value, bool]:
        """The methods called `name` of the classes that have all the attributes in `used`.

        Also whether the match is confident: only one class hierarchy fits, and another attribute
        or the call's keywords confirm it.
        """
        if COMMON_METHODS.issuperset(used):
            return (), False
        key = "py:shape", name, used, keywords
        return self._project.cached(key, self._methods, name, used, keywords)

    def _methods(
        self, name: str, used: tuple[str, ...], keywords: tuple[str, ...]
    ) -> tuple[Value, bool]:
        owners = self._project.cached(("py:definers", name), self._definers, name)
        fitting = [cls for cls, table in owners if self._may_have(cls, table, used)]
        families = [c for c in fitting if not any(a in fitting for a in self._classes.mro(c)[1:])]
        if not families or len(families) > _MAX_FAMILIES:
            return (), False
        is_confident = len(families) == 1 and (
            len(used) > 1 or self._takes(families[0], name, keywords)
        )
        kind = values.SUBTYPE if is_confident else values.INSTANCE
        found = union(atom for cls in families for atom in self._members.of(Atom(kind, cls), name))
        return found, is_confident

    def _definers(self, name: str) -> list[tuple[str, MemberTable]]:
        """The classes that define a method, or none if so many do that it says nothing."""
        key = records.METHODS + name
        if len(self._project.lookup(key)) > _MAX_DEFINITIONS:
            return []
        owners = self._catalog.definitions(key)
        if len(owners) > _MAX_DEFINITIONS:
            return []
        return [(cls, self._classes.member_table(cls)) for cls in owners]

    def _may_have(self, cls: str, known: MemberTable, used: tuple[str, ...]) -> bool:
        missing = [name for name in used if not known.has(name)]
        return not missing or all(map(self._classes.overriders(cls).__contains__, missing))

    def _takes(self, cls: str, name: str, keywords: tuple[str, ...]) -> bool:
        method = self._members.of(Atom(values.INSTANCE, cls), name)
        record = self._catalog.function(method[0].id) if method and keywords else None
        return record is not None and set(keywords) <= set(record.parameters)

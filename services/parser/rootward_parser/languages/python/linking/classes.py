"""The class hierarchy, upwards and downwards."""

from collections.abc import Mapping
from typing import NamedTuple

from rootward.test_files import is_test_file
from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import records
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.catalog import Catalog
from rootward_parser.languages.python.linking.memo import Memo
from rootward_parser.languages.python.linking.names import Names
from rootward_parser.languages.python.linking.values import Value, path_of, union
from rootward_parser.languages.python.ops import bare_name

_MAX_HIERARCHY_DEPTH = 40
_MAX_DESCENDANTS = 400
_WITHOUT_MEMBERS = ("builtins.object", "typing", "abc.")
_MAX_PROTOCOL_CANDIDATES = 60


class MemberTable(NamedTuple):
    """A class's own and inherited members. It shares its ancestors' tables, which can be large."""

    members: tuple[tuple[str, Mapping[str, object]], ...]
    """Each class with its own members, in the order of look-up."""
    external_base: str | None

    def owners(self, name: str) -> list[str]:
        return [cls for cls, members in self.members if name in members]

    def has(self, name: str) -> bool:
        for _, members in self.members:  # noqa: SIM110 - twice as fast as `any`
            if name in members:
                return True
        return False

    def names(self) -> set[str]:
        return {name for _, members in self.members for name in members}


class Classes:
    """Classes are named by their whole ids."""

    def __init__(self, project: Project, catalog: Catalog, names: Names) -> None:
        self._project = project
        self._catalog = catalog
        self._names = names
        self._memo = Memo(project, _MAX_HIERARCHY_DEPTH)

    def bases(self, cls: str) -> Value:
        """The direct bases, including external classes."""
        return self._project.cached(("py:bases", cls), self._bases, cls)

    def mro(self, cls: str) -> tuple[str, ...]:
        """The class and its ancestors in the repository, in the order of look-up."""
        return self._memo.ask(self._mro, cls)

    def member_table(self, cls: str) -> MemberTable:
        return self._project.cached(("py:lineage", cls), self._member_table, cls)

    def alternative_mros(self, cls: str) -> list[tuple[str, ...]]:
        """What follows a class in the MRO of each subclass that has several bases."""
        return self._project.cached(("py:successions", cls), self._alternative_mros, cls)

    def metaclass(self, cls: str) -> Value:
        return self._project.cached(("py:metaclass", cls), self._metaclass, cls)

    def is_protocol(self, cls: str) -> bool:
        return any(
            base.kind == values.EXTERNAL and base.id.endswith(".Protocol")
            for base in self.bases(cls)
        )

    def is_interface(self, cls: str) -> bool:
        return self._project.cached(
            ("py:interface", cls), lambda: self.is_protocol(cls) or self._is_abstract(cls)
        )

    def _is_abstract(self, cls: str) -> bool:
        named = self._catalog.cls(cls).metaclass
        marks = self.bases(cls) + (self._names.classes_in(path_of(cls), named) if named else ())
        return any(mark.id in ("abc.ABC", "abc.ABCMeta") for mark in marks)

    def satisfies(self, cls: str, protocol: str) -> bool:
        """Whether a class has every method that a protocol asks for."""
        asked = [
            name
            for ancestor in self.mro(protocol)
            for name in records.method_names(self._catalog.cls(ancestor).members)
        ]
        return asked != ["__call__"] and self.has_all(cls, asked) and not self.is_protocol(cls)

    def has_all(self, cls: str, names: list[str]) -> bool:
        return all(map(self.member_table(cls).has, names))

    def descendants(self, cls: str) -> list[str]:
        """All subclasses. One in a test file counts only for a class of that same file."""
        return self._project.cached(("py:descendants", cls), self._descendants, cls)

    def overriders(self, cls: str) -> dict[str, list[str]]:
        """For each name, the classes whose member may be found instead on a subclass's instance."""
        return self._project.cached(("py:replacements", cls), self._overriders, cls)

    def _bases(self, cls: str) -> Value:
        return union(
            atom
            for base in self._catalog.cls(cls).bases
            for atom in self._names.classes_in(path_of(cls), base)
            if atom.id != cls
        )

    def _mro(self, cls: str) -> tuple[str, ...]:
        bases = [base.id for base in self.bases(cls) if base.kind == values.CLASS]
        orders = [[c for c in self.mro(base) if c != cls] for base in bases]
        if len(orders) == 1:
            return (cls, *orders[0])
        orders = [order for order in (*orders, bases) if order]
        merged = [cls]
        while orders:
            heads = (o[0] for o in orders if not any(o[0] in other[1:] for other in orders))
            # Python would refuse a hierarchy with no such head; any order will do for it.
            merged.append(next(heads, orders[0][0]))
            orders = [rest for order in orders if (rest := [c for c in order if c != merged[-1]])]
        return tuple(merged)

    def _metaclass(self, cls: str) -> Value:
        for ancestor in self.mro(cls):
            if named := self._catalog.cls(ancestor).metaclass:
                return self._names.classes_in(path_of(ancestor), named)
        return ()

    def _member_table(self, cls: str) -> MemberTable:
        order = self.mro(cls)
        own = cls, self._catalog.cls(cls).members
        bases = self.bases(cls)
        if len(bases) == 1 and len(order) > 1 and order[1:] == self.mro(order[1]):
            inherited = self.member_table(order[1])
            return MemberTable((own, *inherited.members), inherited.external_base)
        externals = (
            base.id
            for ancestor in order
            for base in self.bases(ancestor)
            if base.kind == values.EXTERNAL and not base.id.startswith(_WITHOUT_MEMBERS)
        )
        members = tuple((ancestor, self._catalog.cls(ancestor).members) for ancestor in order)
        return MemberTable(members, next(externals, None))

    def _alternative_mros(self, cls: str) -> list[tuple[str, ...]]:
        orders = dict.fromkeys(
            order[order.index(cls) + 1 :]
            for descendant in self.descendants(cls)
            if len(self.bases(descendant)) > 1 and cls in (order := self.mro(descendant))
        )
        return [order for order in orders if order != self.mro(cls)[1:]]

    def _children(self, cls: str) -> list[str]:
        path = path_of(cls)
        key = records.SUBCLASSES + (f"{path}:" if is_test_file(path) else "")
        return [
            child
            for child in self._catalog.definitions(key + bare_name(cls.rpartition("::")[2]))
            if any(base.id == cls for base in self.bases(child))
        ]

    def _descendants(self, cls: str) -> list[str]:
        found = list(dict.fromkeys([cls, *self._implementations(cls)]))
        seen = set(found)
        for parent in found:
            if len(found) > _MAX_DESCENDANTS:
                break
            children = self._project.cached(("py:children", parent), self._children, parent)
            found += [child for child in children if child not in seen]
            seen.update(children)
        return found[1 : _MAX_DESCENDANTS + 1]

    def _implementations(self, cls: str) -> list[str]:
        if not self.is_protocol(cls):
            return []
        asked = records.method_names(self._catalog.cls(cls).members)
        candidates = dict.fromkeys(
            owner for name in asked for owner in self._catalog.definitions(records.METHODS + name)
        )
        return [c for c in list(candidates)[:_MAX_PROTOCOL_CANDIDATES] if self.satisfies(c, cls)]

    def _overriders(self, cls: str) -> dict[str, list[str]]:
        descendants = self.descendants(cls)
        if not descendants:
            return {}

        found: dict[str, dict[str, None]] = {}
        done, known = set(self.mro(cls)), self.member_table(cls).names()
        for descendant in descendants:
            is_behind = False
            for owner in self.mro(descendant):
                is_behind = is_behind or owner == cls
                if owner in done:
                    continue
                # A class behind this one in the order can add names, but not replace any.
                if not is_behind:
                    done.add(owner)
                for name in self._catalog.cls(owner).members:
                    if not (is_behind and name in known):
                        found.setdefault(name, {})[owner] = None
        return {name: list(owners) for name, owners in found.items()}

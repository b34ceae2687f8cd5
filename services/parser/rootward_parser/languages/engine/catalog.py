"""What a file publishes, and how other files find it."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct, msgpack

from rootward.test_files import is_test_file
from rootward_parser.languages.engine.records import CLASSES, CONSTRUCTOR
from rootward_parser.languages.engine.traits import Traits
from rootward_parser.languages.engine.values import Entity, Unit
from rootward_parser.languages.paths import nearness
from rootward_parser.languages.protocols import Project

_Places = list[tuple[str, int]]


class _Start(Struct, array_like=True, gc=False):
    """As much of a `Body` as publishing needs."""

    public: bytes


_START = msgpack.Decoder(_Start)
_LISTING = msgpack.Decoder(list[tuple[int, bool]])


def publish(language: Traits, path: str, body: bytes) -> dict[str, bytes]:
    """The file's public symbol table, and for each look-up key the declarations that match."""
    unit = Unit(language, path, _START.decode(body).public)
    listed: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for entity in unit.entities[1:]:
        for key in _keys(language, entity):
            listed[key].append((entity.index, "partial" in entity.marks))
    published = {f"{language.family}:{key}": msgpack.encode(found) for key, found in listed.items()}
    for entity in unit.entities:
        if entity.kind == "namespace":
            names = entity.qualified()
            for length in range(1, len(names) + 1):
                published[f"{language.family}:{_key('space', names[:length])}"] = b""
    published[f"{language.family}:unit:{path}"] = unit.published
    # Its entities refer back to the unit, and the cycle collector is paused.
    unit.entities, unit.terms = [], []
    return published


def _key(kind: str, names: Iterable[str]) -> str:
    return f"{kind}:{' '.join(names)}"


def _keys(language: Traits, entity: Entity) -> Iterable[str]:
    declaration, parent = entity.declaration, entity.parent
    if entity.kind == "extension":
        yield _key("extension", (language.extension_scope(entity.unit.path), entity.name))
    elif entity.kind == "import":
        if entity.marked("global"):
            yield _key("global", ())
    elif entity.index in parent.declaration.members.get(entity.name, ()):
        if entity.kind == "function" and declaration.symbol and entity.name != CONSTRUCTOR:
            yield _key("function", [entity.name])
            if language.structural and entity.marked("abstract"):
                yield _key("abstract", [entity.name])
        if entity.kind in CLASSES and entity.marked("partial") and declaration.bases:
            yield _key("bases", entity.qualified())
            for base in declaration.bases if language.duck_typed else ():
                yield _key("heirs", [entity.unit.terms[base].text])
        is_open = parent.kind in ("file", "namespace") or parent.marked("partial")
        if is_open and entity.kind != "namespace" and language.global_names:
            yield _key("name", entity.qualified())


class Catalog:
    """What the repository's files have published."""

    def __init__(self, language: Traits, project: Project) -> None:
        self._language = language
        self._project = project

    def unit(self, path: str) -> Unit | None:
        return self._project.remember((self, path), self._load, path)

    def file(self, path: str) -> Entity | None:
        unit = self.unit(path)
        return unit.file if unit else None

    def has_namespace(self, names: tuple[str, ...]) -> bool:
        return bool(self.namespace_folder(names))

    def knows(self, names: tuple[str, ...]) -> bool:
        """Whether a declaration or a namespace has this qualified name. Most guesses miss."""
        return self._project.remember((self, names), self._knows, names)

    def namespace_folder(self, names: tuple[str, ...]) -> str:
        """The folder that stands for a namespace, with its slash, or nothing if there is none."""
        return self._project.remember((self, "space", names), self._folder, names)

    def named(self, names: tuple[str, ...], asker: Unit | None) -> list[Entity]:
        """The declarations with this qualified name, nearest to the asking file first."""
        places = self._listed("name", names)
        if not places:
            return []
        if asker is not None and len(places) > 1:
            places = sorted(places, key=lambda at: -nearness(at[0], asker.path))
        found = self._entities(places[:64])
        if asker is None or asker.is_test:
            return found
        return [each for each in found if not each.unit.is_test or "partial" in each.marks]

    def functions(self, name: str, limit: int) -> list[Entity]:
        """Every function or method of this name, or none if there are more than `limit`."""
        places = self._listed("function", (name,))
        return self._entities(places) if len(places) <= limit else []

    def abstract_methods(self, name: str, limit: int) -> list[Entity]:
        """Listed only for a language whose interfaces are structural."""
        return self._entities(self._listed("abstract", (name,))[:limit])

    def global_imports(self) -> list[Entity]:
        return self._entities(self._listed("global", ()))

    def extensions(self, of: Entity) -> list[Entity]:
        """The extensions of any class that has this one's name."""
        names = self._language.extension_scope(of.unit.path), of.name
        return self._entities(self._listed("extension", names))

    def parts_with_bases(self, of: Entity) -> list[Entity]:
        return self._entities(self._listed("bases", of.qualified()))

    def subclasses(self, of: Entity, limit: int) -> list[Entity]:
        """The reopenable classes that list a base of this name."""
        return self._entities(self._listed("heirs", (of.name,))[:limit])

    def _load(self, path: str) -> Unit | None:
        for published in self._project.lookup(f"{self._language.family}:unit:{path}"):
            return Unit(self._language, path, published.value)
        return None

    def _knows(self, names: tuple[str, ...]) -> bool:
        lookup, family, joined = self._project.lookup, self._language.family, " ".join(names)
        return bool(lookup(f"{family}:name:{joined}") or lookup(f"{family}:space:{joined}"))

    def _folder(self, names: tuple[str, ...]) -> str:
        files = self._project.lookup(f"{self._language.family}:{_key('space', names)}")
        folders = {each.path.rpartition("/")[0] for each in files}
        if not folders:
            return ""
        return (min(folders, key=lambda f: (is_test_file(f"{f}/"), len(f), f)) or ".") + "/"

    def _entities(self, places: _Places) -> list[Entity]:
        return [unit.entities[index] for path, index in places if (unit := self.unit(path))]

    def _listed(self, kind: str, names: tuple[str, ...]) -> _Places:
        return self._project.remember((self, kind, names), self._list, kind, names)

    def _list(self, kind: str, names: tuple[str, ...]) -> _Places:
        """The declarations under a key. Under its name, a partial class is listed only once."""
        places: _Places = []
        parts: _Places = []
        for published in self._project.lookup(f"{self._language.family}:{_key(kind, names)}"):
            for index, partial in _LISTING.decode(published.value):
                (parts if partial and kind == "name" else places).append((published.path, index))
        if parts:
            places.insert(0, min(parts, key=lambda place: _precedence(place[0], names[-1])))
        return places


def _precedence(path: str, name: str) -> tuple[bool, bool, int]:
    stem = path.rpartition("/")[2].partition(".")[0].replace("_", "").lower()
    return is_test_file(path), stem != name.lower(), len(path)

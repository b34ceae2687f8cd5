"""Names that a Vue project uses without importing them: components, and Nuxt's composables."""

import posixpath
import re

from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity
from rootward_parser.languages.paths import folders_above, join, read_manifest
from rootward_parser.languages.protocols import Project

_IMPORTERS = re.compile(r'"(?:nuxt|unplugin-auto-import)"\s*:')
_FOLDERS = [
    join(root, folder)
    for root in ("", "app", "src")
    for folder in ("composables", "utils", "stores", "shared/utils", "server/utils")
]


def pascal_case(name: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in name.split("-"))


def publish_component(path: str) -> dict[str, bytes]:
    """`components/base/Button.vue` may be written `Button` or, as Nuxt has it, `BaseButton`."""
    _, found, inside = f"/{path}".rpartition("/components/")
    parts = (inside if found else posixpath.basename(path)).partition(".")[0].split("/")
    parts = [pascal_case(part) for part in parts if part != "index"]
    prefixed = ""
    for part in reversed(parts):
        prefixed = prefixed if prefixed.startswith(part) else part + prefixed
    return {f"es:component:{name}": b"" for name in (prefixed, *parts[-1:])}


def component(resolver: Resolver, asker: str, name: str) -> Entity | None:
    """The only component of this name in the asking file's package."""
    project = resolver.project
    package = _package(project, posixpath.dirname(asker))
    for spelling in dict.fromkeys((name, name.removeprefix("Lazy"))):
        paths = [
            each.path
            for each in project.lookup(f"es:component:{spelling}")
            if _package(project, posixpath.dirname(each.path)) == package
        ]
        # A page and a component often share a name.
        paths = [path for path in paths if "components/" in path] or paths
        if len(paths) == 1 and paths[0] != asker:
            return resolver.catalog.file(paths[0])
    return None


def exporter(resolver: Resolver, asker: str, name: str) -> tuple[Entity, str] | None:
    """The file that a name is imported from automatically, and the name that it has there."""
    project = resolver.project
    package = _package(project, asker.rpartition("/")[0])
    places = project.remember(("es.automatic", package), _exports, resolver, package).get(name)
    if not places:
        return None
    in_server = asker.startswith(join(package, "server") + "/")
    for path, exported in sorted(places, key=lambda at: ("server/utils/" in at[0]) != in_server):
        if file := resolver.catalog.file(path):
            return file, exported
    return None


def _package(project: Project, folder: str) -> str:
    def compute() -> str:
        above = folders_above(folder)
        return next((each for each in above if project.has_file(join(each, "package.json"))), "")

    return project.remember(("es.package", folder), compute)


def _exports(resolver: Resolver, package: str) -> dict[str, list[tuple[str, str]]]:
    project, exports = resolver.project, dict[str, list[tuple[str, str]]]()
    if not _IMPORTERS.search(read_manifest(project, package, "package.json")):
        return exports
    catalog = resolver.catalog
    for folder in (join(package, each) for each in _FOLDERS):
        for entry in project.entries(folder):
            path = join(folder, entry, "index.ts" if entry.endswith("/") else "")
            file = catalog.file(path)
            for key, (index, *_) in file.declaration.members.items() if file else ():
                name = exported = key.removeprefix("export ")
                if name == "default":
                    name = entry[0] + pascal_case(entry.partition(".")[0].rstrip("/"))[1:]
                if file and (key != exported or file.unit.entities[index].kind != "import"):
                    exports.setdefault(name, []).append((path, exported))
    return exports

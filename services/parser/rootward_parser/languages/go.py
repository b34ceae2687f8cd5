"""Go: packages by folder, go.mod, and interfaces that are satisfied without being named."""

import posixpath
import re
from collections.abc import Iterable

from rootward_parser.languages import go_builds
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.resolution.hierarchy import same_type
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    Entity,
    External,
    Found,
    Instance,
    Namespace,
    Unit,
    Want,
)
from rootward_parser.languages.paths import folders_above, join, read_manifest
from rootward_parser.languages.protocols import Project

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_REQUIRED = re.compile(r"^\s*(?:require\s+)?(\S+\.\S+)\s+v\d", re.MULTILINE)
_REPLACED = re.compile(r"(?<!\S)(\S+)(?:\s+v\S+)?\s*=>\s*(\.\S*)")
_USED = re.compile(r"^\s*(?:use\s+)?(\.\S*)", re.MULTILINE)
_MAX_SAME_NAME = 400
_BUILD = "go:build "


def _modules(project: Project, folder: str) -> dict[str, str | None]:
    """What a folder can import, each with its folder if it has one."""
    roots = []
    for above in folders_above(folder):
        roots += project.remember(("go.work", above), _module_roots, project, above)
    return project.remember(("go.mod", *roots), _declared_modules, project, roots)


def _module_roots(project: Project, folder: str) -> list[str]:
    used = _USED.findall(read_manifest(project, folder, "go.work"))
    roots = [folder, *(join(folder, module) for module in used)]
    return [root for root in roots if read_manifest(project, root, "go.mod")]


def _declared_modules(project: Project, roots: list[str]) -> dict[str, str | None]:
    modules: dict[str, str | None] = {}
    for root in reversed(roots):
        text = read_manifest(project, root, "go.mod")
        for required in _REQUIRED.findall(text):
            modules.setdefault(required, None)
        modules.update({name: join(root, place) for name, place in _REPLACED.findall(text)})
        modules.update(dict.fromkeys(_MODULE.findall(text), root))
    return modules


def _package_name(module: str) -> str:
    """What an import is called unless its package says otherwise."""
    last = re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
    return last.removeprefix("go-").removesuffix("-go").removesuffix(".go")


class Go(QueryLanguage):
    name = "go"
    structural = imports_files = has_extensions = has_variants = True

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node, parts = capture.node, capture.parts
        if capture.role == "define.function":
            parts["type"] = node.children_by_field_name("result")
        elif capture.role == "define.object":
            # A named struct or interface is the class itself.
            return node.parent is None or node.parent.type != "type_spec"
        elif capture.role == "define.class":
            body = parts["type"][0]
            if body.type == "interface_type":
                capture.role = "define.interface"
                parts["base"] = [each for each in children(body) if each.type == "type_elem"]
            elif body.type == "struct_type":
                fields = [field for listed in children(body) for field in children(listed)]
                embedded = (field for field in fields if not field.child_by_field_name("name"))
                parts["base"] = [
                    t for field in embedded for t in field.children_by_field_name("type")
                ]
        elif node.type in ("var_spec", "const_spec") and (values := capture.part("value")):
            names = [name for name in node.children_by_field_name("name") if name.is_named]
            position = names.index(parts["name"][0])
            parts["value"] = children(values)[position : position + 1]
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        if entry.name == "init" and entry.parent and entry.parent.kind == "namespace":
            entry.marks.add("unbound")
        elif entry.kind == "namespace" and entry.parent:
            header = captures.source[: entry.capture.node.start_byte]
            if written := go_builds.written_constraint(header):
                entry.parent.marks.add(_BUILD + written)

    def is_visible(self, entity: Entity, asker: Unit) -> bool:
        if entity.unit is asker or not (theirs := _constraint(entity.unit)):
            return True
        ours = _constraint(asker)
        # By convention no build has `ignore`: such a file is a program of its own.
        return (theirs != "(ignore)" or ours == theirs) and go_builds.build_together(ours, theirs)

    def variants(self, resolver: Resolver, entity: Entity, asker: Unit) -> list[Entity]:
        key = "alone", entity
        if resolver.memo.shared(key, entity.is_public, lambda: _is_alone(resolver, entity)):
            return [entity]
        if entity.parent.kind == "namespace":
            found = resolver.catalog.named(entity.qualified(), asker)
        elif entity.parent.kind == "extension" and (of := resolver.hierarchy.owner(entity.parent)):
            found = resolver.hierarchy.members(of, entity.name)
        else:
            owners = self.variants(resolver, entity.parent, asker)
            found = [member for owner in owners for member in owner.members(entity.name)]
        if len(found) < 2:
            return [entity]
        found = [each for each in found if self.is_visible(each, asker)]
        return [each for each in found if each.unit.path == asker.path] or found or [entity]

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        module = captures.text(capture.part("module")).strip('"`')
        alias = captures.text(capture.part("name"))
        if alias == ".":
            return [Import("", module, everything=True)]
        return [Import(alias or _package_name(module), module)]

    def base_namespace(self, path: str) -> tuple[str, ...]:
        return (posixpath.dirname(path) + "/",)

    def extension_scope(self, path: str) -> str:
        return self.base_namespace(path)[0]

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        project, here = resolver.project, scope.unit.path.rpartition("/")[0]
        library = module if "." not in module.partition("/")[0] else "/".join(module.split("/")[:3])
        folders = [join(here, module)] if module.startswith(".") else []
        modules = project.remember(("go.modules", here), _modules, project, here)
        for name in folders_above(module):
            if name in modules:
                library, root = name, modules[name]
                folders = [] if root is None else [join(root, module[len(name) + 1 :])]
                break
        if not modules and "." in module and module.count("/") > 2:
            # Before modules, an import path ended with the folder's place in the repository.
            folders.append("/".join(module.split("/")[3:]))
        for folder in folders:
            package = project.remember(("go.package", folder), _package, resolver, folder)
            if package is not None:
                return Found(package)
        return Found(External(module, library))

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        """A package may be named otherwise than its folder."""
        unit = scope.unit
        packages: dict[str, Namespace] = resolver.memo.once(
            ("packages", unit), True, lambda: _imported(resolver, unit), {}
        )
        if name in packages:
            return Found(packages[name])
        return super().undeclared(resolver, scope, name, want)

    def overridden(self, resolver: Resolver, method: Entity) -> list[Entity]:
        owner = resolver.hierarchy.owner(method.parent)
        if owner is None or owner.kind != "class":
            return []
        named = _abstract_methods(resolver, method.name)
        names = _member_names(resolver, owner) if named else {}
        return [
            wanted
            for wanted in named
            if method.unit.is_test or not wanted.unit.is_test
            if _satisfies(resolver, owner, names, wanted.parent)
        ]

    def satisfied(self, resolver: Resolver, of: Entity) -> list[Entity]:
        if of.kind != "class":
            return []
        names = _member_names(resolver, of)
        interfaces = {m.parent: None for name in names for m in _abstract_methods(resolver, name)}
        return [
            interface
            for interface in interfaces
            if of.unit.is_test or not interface.unit.is_test
            if _satisfies(resolver, of, names, interface)
        ]


def _is_alone(resolver: Resolver, entity: Entity) -> bool:
    """Whether no build has another declaration in its place, as for nearly all."""
    parent = entity.parent
    if not entity.id or entity.kind == "file":
        return True
    if parent.kind == "namespace":
        return len(resolver.catalog.named(entity.qualified(), None)) < 2
    if parent.kind == "extension" and (of := resolver.hierarchy.owner(parent)):
        return len(resolver.hierarchy.members(of, entity.name)) < 2
    return len(parent.members(entity.name)) < 2 and _is_alone(resolver, parent)


def _constraint(unit: Unit) -> str:
    marks = unit.file.marks
    written = marks[0].removeprefix(_BUILD) if marks else ""
    return go_builds.constraint(unit.path, written)


def _imported(resolver: Resolver, unit: Unit) -> dict[str, Namespace]:
    imports = (
        each for each in unit.entities if each.kind == "import" and each.name and each.is_public
    )
    found = (resolver.refer(unit, each.declaration.value, "type").first for each in imports)
    return {package.names[-1]: package for package in found if isinstance(package, Namespace)}


def _package(resolver: Resolver, folder: str) -> Namespace | None:
    for name in resolver.project.entries(folder):
        if name.endswith(".go") and not name.endswith("_test.go"):
            unit = resolver.catalog.unit(join(folder, name))
            for entity in unit.entities if unit else ():
                if entity.kind == "namespace" and entity.name != "main":
                    return Namespace((f"{folder}/", entity.name))
    return None


def _abstract_methods(resolver: Resolver, name: str) -> list[Entity]:
    def find() -> list[Entity]:
        methods = resolver.catalog.abstract_methods(name, _MAX_SAME_NAME)
        return [method for method in methods if method.parent.kind == "interface"]

    return resolver.memo.shared(("abstract", name), True, find)


def _member_names(resolver: Resolver, of: Entity) -> dict[str, None]:
    """Of its fields and methods, with those of what it embeds."""

    def gather() -> dict[str, None]:
        hierarchy = resolver.hierarchy
        ancestors = [each.of for each in hierarchy.mro(of) if isinstance(each.of, Entity)]
        parts = [part for each in ancestors for part in (each, *hierarchy.extensions(each))]
        return {name: None for part in parts for name in part.declaration.members}

    return resolver.memo.shared(("names", of), of.is_public, gather)


def _satisfies(resolver: Resolver, of: Entity, names: dict[str, None], interface: Entity) -> bool:
    """`names` are those of the type's members, which rule out most interfaces at once."""
    if not interface.declaration.members.keys() <= names.keys():
        return False

    def check() -> bool:
        for ancestor in resolver.hierarchy.mro(interface):
            required = ancestor.of
            for name in required.declaration.members if isinstance(required, Entity) else ():
                assert isinstance(required, Entity)
                found = resolver.names.member(Instance(of), name, "call", of.unit).first
                # Another package gets an unexported method only by embedding a type that has it.
                home = (found if isinstance(found, Entity) else of).unit.base_namespace
                if not name[:1].isupper() and home != required.unit.base_namespace:
                    return False
                # What embeds a library's type may have the method from there.
                inherited = isinstance(found, External) and required != interface
                if not inherited and not _same_signature(
                    resolver, found, required.members(name)[0]
                ):
                    return False
        return True

    return resolver.memo.once(("satisfies", of, interface), of.is_public, check, False)


def _same_signature(resolver: Resolver, found: object, wanted: Entity) -> bool:
    if not isinstance(found, Entity) or found.kind != "function":
        return False
    ours, theirs = (
        [*(parameter.type for parameter in method.declaration.parameters), method.declaration.type]
        for method in (found, wanted)
    )
    if len(ours) != len(theirs) or bool(ours[-1]) != bool(theirs[-1]):
        return False
    return all(
        same_type(resolver.instance(found.unit, one), resolver.instance(wanted.unit, other))
        for one, other in zip(ours, theirs, strict=True)
    )


LANGUAGE = Go()

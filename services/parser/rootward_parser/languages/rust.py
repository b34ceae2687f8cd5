"""Rust: `mod` and `use`, Cargo's crates, traits and macros."""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node, Parser, Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    LIST,
    NOTHING,
    Entity,
    External,
    Found,
    Instance,
    Value,
    Want,
    alternatives,
    library_instance,
)
from rootward_parser.languages.paths import folders_above, join, read_manifest, table
from rootward_parser.languages.protocols import Project

_DECLARED = "mod "
_ROOTS = ("lib.rs", "main.rs")
_ANY_MACRO = re.compile(rb"(?<=\w)!(?=\()")
_PLAIN_MACRO = re.compile(
    rb"\b((?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|write(?:ln)?|format|panic|bail|ensure)!(?=\()"
)
_VECTOR = re.compile(rb"\bvec!(?=\[)")
_PATH_ATTRIBUTE = re.compile(r'#\[path\s*=\s*"([^"]+)"')
_MAX_MACROS = 20


class Rust(QueryLanguage):
    name = "rust"
    test_marks = r"#\[(?:[\w:]*test\b|cfg\(test\))"
    global_names = False
    has_extensions = True

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        """The grammar leaves a macro's arguments unparsed, so `m!(…)` is read again as a call."""
        if b"!(" in source or b"vec![" in source:
            parser, listed = Parser(tree.language), _VECTOR.sub(b"    ", source)
            tree = parser.parse(_ANY_MACRO.sub(b"_", listed))
            if tree.root_node.has_error:
                tree = parser.parse(_PLAIN_MACRO.sub(rb"\1_", listed))
        return super().extract(tree, source, grammar)

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node = capture.node
        if capture.role == "bind.parameter":
            pattern = node.child_by_field_name("pattern")
            return node.type != "self_parameter" and (pattern is None or pattern.type != "self")
        if capture.role == "define.function":
            capture.parts["type"] = node.children_by_field_name("return_type")
            first = captures.text(node.child_by_field_name("parameters"))[:40]
            takes_self = re.match(r"\(\s*&?\s*(?:'\w+ )?(?:mut )?self\b", first)
            capture.marks |= {"instance" if takes_self else "static"}
            if node.type == "macro_definition":
                capture.parts["body"] = children(node)[1:2]
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        if "macro" in entry.marks:
            entry.key += "!"

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        node, name = capture.node, captures.text(capture.part("name"))
        if node.type == "mod_item":
            before = node.prev_named_sibling
            path = _PATH_ATTRIBUTE.match(captures.text(before)[:300]) if before else None
            return [Import(name, _DECLARED + (path[1] if path else name))]
        if node.type == "extern_crate_declaration":
            return [Import(captures.text(capture.part("alias")) or name, f"::{name}")]
        return _used(capture.part("argument"), captures)

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        here = next(level for level in scope.outward() if level.kind in ("file", "module"))
        if module.startswith(_DECLARED):
            child = _child(resolver, here, module.removeprefix(_DECLARED))
            return Found(child) if child else NOTHING
        head, *rest = module.split("::")
        start: Value | None
        if head in ("crate", "self", "super"):
            start = self.exported(resolver, here, head, "type").first
        else:
            start = resolver.names.lexical(scope, head, "type").first if head else None
            if start is None or (isinstance(start, External) and not start.library):
                head = head or (rest.pop(0) if rest else "")
                start = self._outermost(resolver, here, head)
        return resolver.names.walk(start, rest, want, scope.unit) if start else NOTHING

    def _outermost(self, resolver: Resolver, here: Entity, name: str) -> Value:
        """A crate or, in the 2015 edition, something at the root of this one."""
        root = _root(resolver, here)
        declared = root != here and resolver.names.declared(root, name, "type").first
        return _crate(resolver, here, name) or declared or External(name, name)

    def exported(self, resolver: Resolver, module: Entity, name: str, want: Want) -> Found:
        match name:
            case "self":
                return Found(module)
            case "crate":
                return Found(_root(resolver, module))
            case "super":
                parent = _parent(resolver, module)
                return Found(parent) if parent else NOTHING
        return super().exported(resolver, module, name, want)

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        if name.endswith("!"):
            macros = resolver.catalog.functions(name, _MAX_MACROS)
            crate = scope.unit.path.partition("src/")[0]
            macros.sort(key=lambda macro: not macro.unit.path.startswith(crate))
            if macros := [m for m in macros if scope.unit.is_test or not m.unit.is_test]:
                return Found(macros[0], exact=False)
        elif (
            want == "type" and name[:1].islower() and (crate_root := _crate(resolver, scope, name))
        ):
            return Found(crate_root)
        return super().undeclared(resolver, scope, name, want)

    def hidden_bases(self, resolver: Resolver, of: Entity) -> list[Value]:
        """A variant is also its enum, `Deref` its target, and an iterator a list."""
        if of.marked("variant"):
            return [Instance(of.parent)]
        bases: list[Value] = []
        for extension in resolver.hierarchy.extensions(of):
            for alias in extension.members("Target") + extension.members("Item"):
                held = resolver.instance(alias.unit, alias.declaration.type)
                bases += alternatives(
                    library_instance(LIST, held) if alias.name == "Item" else held
                )
        return bases

    def overridden(self, resolver: Resolver, method: Entity) -> list[Entity]:
        if method.parent.kind != "extension":
            return []
        traits = (
            base.of
            for base in resolver.hierarchy.bases(method.parent)
            if isinstance(base, Instance)
        )
        return [
            m for trait in traits if isinstance(trait, Entity) for m in trait.members(method.name)
        ]


def _used(tree: Node | None, captures: Captures) -> Iterator[Import]:
    pending = [("", tree)]
    while pending:
        prefix, node = pending.pop()
        if node is None:
            continue
        path = prefix + "".join(captures.text(node.child_by_field_name("path") or node).split())
        if node.type == "use_list":
            pending += [(prefix, child) for child in reversed(children(node))]
        elif node.type == "scoped_use_list":
            pending.append((f"{path}::", node.child_by_field_name("list")))
        elif node.type == "use_wildcard":
            yield Import("", path.removesuffix("::*"), everything=True)
        elif node.type == "use_as_clause":
            yield Import(
                captures.text(node.child_by_field_name("alias")), path.removesuffix("::self")
            )
        else:
            path = (prefix + "".join(captures.text(node).split())).removesuffix("::self")
            yield Import(path.rpartition("::")[2], path)


def _child(resolver: Resolver, module: Entity, name: str) -> Entity | None:
    """The file of `mod name;`."""
    folder, file = posixpath.split(module.unit.path)
    inline = [level.name for level in module.outward() if level.kind == "module"][::-1]
    folders = [folder] if file in (*_ROOTS, "mod.rs") else [join(folder, file[:-3]), folder]
    names = [name] if name.endswith(".rs") else [f"{name}.rs", f"{name}/mod.rs"]
    paths = (join(each, *inline, candidate) for each in folders for candidate in names)
    return next(filter(None, map(resolver.catalog.file, paths)), None)


def _parent(resolver: Resolver, module: Entity) -> Entity | None:
    if module.kind != "file":
        return next(e for e in module.parent.outward() if e.kind in ("file", "module"))
    path = module.unit.path
    if posixpath.basename(path) in _ROOTS:
        return None
    folder, name = posixpath.split(path.removesuffix("/mod.rs").removesuffix(".rs"))
    paths = [f"{folder}.rs", *(join(folder, file) for file in ("mod.rs", *_ROOTS))]
    files = list(filter(None, map(resolver.catalog.file, paths)))
    return next((file for file in files if file.members(name)), files[0] if files else None)


def _root(resolver: Resolver, module: Entity) -> Entity:
    while (parent := _parent(resolver, module)) is not None and parent != module:
        module = parent
    return module


def _crate(resolver: Resolver, scope: Entity, name: str) -> Value | None:
    project, folder = resolver.project, posixpath.dirname(scope.unit.path)
    crates = project.remember(("cargo", folder), lambda: _crates(project, folder))
    if name in crates:
        return resolver.catalog.file(crates[name]) or External(name, name)
    return External(name, name) if name in ("std", "core", "alloc") else None


def _crates(project: Project, folder: str) -> dict[str, str]:
    """The crates that a folder can name, each with its root file if that is in the repository."""
    crates: dict[str, str] = {}
    for above in folders_above(folder):
        manifest = _manifest(project, above)
        found = {table(manifest.get(part)).get("name"): above for part in ("package", "lib")}
        for holder in (manifest, table(manifest.get("workspace"))):
            for part in ("dependencies", "dev-dependencies", "build-dependencies"):
                for name, entry in table(holder.get(part)).items():
                    place = table(entry).get("path")
                    found[name] = join(above, place) if isinstance(place, str) else "/"
        for crate, root in found.items():
            if isinstance(crate, str) and not crates.get(key := crate.replace("-", "_")):
                library = table(_manifest(project, root).get("lib")).get("path", "src/lib.rs")
                crates[key] = "" if root == "/" else join(root, str(library))
    return crates


def _manifest(project: Project, folder: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_manifest(project, folder, "Cargo.toml"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


LANGUAGE = Rust()

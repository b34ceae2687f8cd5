"""JavaScript, with JSX: ES modules, CommonJS and prototypes."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from rootward.languages import COMPONENT_LANGUAGES, suffixes_of
from rootward_parser.languages import auto_imports, script_libraries
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.records import Term
from rootward_parser.languages.engine.resolution.calls import Call
from rootward_parser.languages.engine.resolution.names import is_known
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import (
    NOTHING,
    Entity,
    External,
    Found,
    Unit,
    Value,
    Want,
)
from rootward_parser.languages.node_modules import Modules, package_of

# An export is an import under a name that no code can spell.
_EXPORT = "export "
_WHOLE = "export ="
_COMPONENTS = suffixes_of(*COMPONENT_LANGUAGES)
_EXPORTS = re.compile(r"(?:module\.)?exports")
_REQUIRED = re.compile(r"""require\(\s*['"][^'"]*['"]\s*\)(?:\.[\w$]+)*""")


def _unquoted(captures: Captures, node: Node | None) -> str:
    return captures.text(node).strip("'\"`")


def _is_required(value: Node | None, captures: Captures) -> bool:
    return bool(value and _REQUIRED.fullmatch(captures.excerpt(*value.byte_range, 200)))


def _sources(resolver: Resolver, module: Entity) -> list[Entity]:
    """The files that a module has `export *` from."""
    unit = module.unit
    terms = (unit.entities[index].declaration.value for index in module.declaration.wildcards)
    found = (resolver.refer(unit, term, "type").first for term in terms)
    return [each for each in found if isinstance(each, Entity)]


def _may_export(file: Entity, name: str) -> bool:
    members = file.declaration.members
    is_named = name in members or _EXPORT + name in members
    return is_named or _WHOLE in members or bool(file.declaration.wildcards)


def _section(method: Entry) -> str:
    """The key of the object literal that a method is written in, such as `computed`."""
    literal = method.parent
    return literal.parent.name if literal and literal.kind == "object" and literal.parent else ""


class JavaScript(QueryLanguage):
    name = "javascript"
    global_names = False
    imports_files = True
    has_extensions = extends_variables = duck_typed = typed_comments = True
    family = "es"

    def queries(self, grammar: str) -> tuple[str, ...]:
        return "ecmascript", "javascript", "jsx"

    def refine(self, capture: Capture, captures: Captures) -> bool:
        parts = capture.parts
        if "assigned" in capture.marks:
            owner = parts["owner"][0]
            spelling = captures.text(owner)
            if spelling == "module":
                capture.marks |= {"default"}
                del parts["name"]
            if spelling in ("module", "this") or _EXPORTS.fullmatch(spelling):
                del parts["owner"]
            elif spelling.endswith(".prototype"):
                parts["owner"] = owner.children_by_field_name("object")
            elif owner.type == "identifier":
                capture.marks |= {"static"}
            else:
                del parts["owner"]
                capture.marks |= {"unbound"}
        elif capture.role == "define.object" and (before := capture.node.prev_named_sibling):
            return not (
                before.type == "member_expression" and captures.text(before).endswith(".prototype")
            )
        elif capture.role == "define.variable" and _is_required(capture.part("value"), captures):
            capture.marks |= {"hidden"}
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        if entry.name == "constructor" and entry.parent and entry.parent.kind == "class":
            entry.marks.add("constructor")
        elif "default" in entry.marks and not entry.name:
            entry.name = entry.key = "default"
        elif entry.kind == "function" and _section(entry) in script_libraries.COMPUTED_SECTIONS:
            entry.marks.add("getter")

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        node = capture.node
        module = _unquoted(captures, capture.part("module") or capture.part("source"))
        if node.type == "import_statement":
            return list(self._imported(node, module, captures)) or [Import("", module)]
        if node.type == "export_statement":
            return self._exported(node, module, captures)
        if target := capture.captured("target"):
            name = _EXPORTS.sub("", captures.text(target), 1).lstrip(".")
            return [Import(_EXPORT + name if name else _WHOLE, value=capture.captured("value"))]
        return [Import("", module)]

    def _imported(self, statement: Node, module: str, captures: Captures) -> Iterator[Import]:
        for clause in children(statement):
            for part in children(clause) if clause.type == "import_clause" else ():
                if part.type == "identifier":
                    yield Import(captures.text(part), module, ("default",))
                elif part.type == "namespace_import":
                    yield Import(captures.text(part.named_child(0)), module)
                else:
                    for name, alias in self._specifiers(part, captures):
                        yield Import(alias, module, (name,))

    def _exported(self, statement: Node, module: str, captures: Captures) -> Iterator[Import]:
        parts = [part for part in children(statement) if part.type != "decorator"]
        keywords = {child.type for child in statement.children}
        if not parts:
            return
        if "default" in keywords:
            yield Import(_EXPORT + "default", value=parts[-1])
        elif "=" in keywords:
            yield Import(_WHOLE, value=parts[-1])
        elif "*" in keywords:
            yield Import("", module, everything=True)
        elif parts[0].type == "namespace_export":
            yield Import(_EXPORT + captures.text(parts[0].named_child(0)), module)
        elif parts[0].type == "export_clause":
            for name, alias in self._specifiers(parts[0], captures):
                yield Import(_EXPORT + alias, module, (name,))

    def _specifiers(self, clause: Node, captures: Captures) -> Iterator[tuple[str, str]]:
        for specifier in children(clause):
            name = _unquoted(captures, specifier.child_by_field_name("name"))
            yield name, _unquoted(captures, specifier.child_by_field_name("alias")) or name

    def extension_scope(self, path: str) -> str:
        return path

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        path = Modules(resolver.project).find(scope.unit.path.rpartition("/")[0], module)
        if path is not None:
            file = resolver.catalog.file(path)
            return Found(file) if file else NOTHING
        if not re.match(r"\w|@\w", module):
            return NOTHING
        name = module.removeprefix("node:")
        return Found(External(name, package_of(name)))

    def exported(self, resolver: Resolver, module: Entity, name: str, want: Want) -> Found:
        names = resolver.names
        if name == "default" and self.is_component(module):
            return Found(module)
        if (found := names.declared(module, _EXPORT + name, want)).first:
            return found
        whole = self.default_export(resolver, module)
        if whole != module:
            if name == "default" and whole is not None:
                return Found(whole)
            if isinstance((found := names.member(whole, name, want, module.unit)).first, Entity):
                return found
        if name == "default":
            return Found(module)
        if (found := names.declared(module, name, want)).first:
            return found
        # An index file may have hundreds of `export *`, and is asked for as many names.
        sources = resolver.memo.shared(
            ("sources", module), module.is_public, lambda: _sources(resolver, module)
        )
        for source in sources:
            if _may_export(source, name):
                found = names.member(source, name, want, module.unit)
                if is_known(found):
                    return found
        return NOTHING

    def default_export(self, resolver: Resolver, value: Value | None) -> Value | None:
        if isinstance(value, Entity) and value.kind == "file":
            for whole in reversed(value.members(_WHOLE)):
                return resolver.value(whole.unit, whole.declaration.value)
        return value

    def written_default(self, file: Entity) -> Entity | None:
        """A file's `export default`."""
        return next(iter(file.members(_EXPORT + "default")), None)

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        if automatic := auto_imports.exporter(resolver, scope.unit.path, name):
            found = resolver.names.member(*automatic, want, scope.unit)
            if found.first:
                return found.inferred()
        return super().undeclared(resolver, scope, name, want)

    def is_component(self, file: Entity) -> bool:
        return file.kind == "file" and file.unit.path.endswith(_COMPONENTS)

    def this_in(self, literal: Entity) -> Entity:
        return script_libraries.options_around(literal) if literal.kind == "object" else literal

    def hidden_bases(self, resolver: Resolver, of: Entity) -> list[Value]:
        return script_libraries.option_members(resolver, of) if of.kind == "object" else []

    def result(
        self, resolver: Resolver, call: Call, term: Term, known: Value | None
    ) -> Value | None:
        return script_libraries.result(resolver, call, term, known)

    def library_member(self, holder: Value | None, name: str) -> Value | None:
        return script_libraries.member(holder, name)

    def callback_parameters(
        self, resolver: Resolver, call: Call, term: Term
    ) -> tuple[Value | None, ...]:
        return script_libraries.callback_parameters(resolver, call, term)

    def dispatched(self, resolver: Resolver, unit: Unit, call: Term) -> list[Entity]:
        return script_libraries.dispatched(resolver, unit, call)


LANGUAGE = JavaScript()

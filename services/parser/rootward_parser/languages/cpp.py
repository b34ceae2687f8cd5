"""C++: includes, namespaces, and definitions that are apart from their declarations."""

import posixpath
import re
from collections.abc import Iterable

from tree_sitter import Node, Parser, Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages.c_macros import without_decorations
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.reading.hooks import bare_type
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import NOTHING, Entity, External, Found, Unit, Want
from rootward_parser.languages.paths import folders_above, join

_WRAPPING = re.compile(
    r"(?:init|pointer|reference|array|parenthesized|attributed|variadic)_declarator"
)
_TEST_MACRO = re.compile(r"(?:TYPED_)?TEST(?:_[FP])?|BOOST_\w+_TEST_CASE")
_OPERATOR_NOISE = re.compile(r"\s+(?!\w)|(?<!operator)\(\).*")
_BLOCKS = ("compound_statement", "for_statement", "case_statement", "condition_clause")
_KEYWORDS = ("if", "for", "while", "switch", "return", "sizeof")
_SOURCES = (".c", ".cc", ".cpp", ".cxx")


def _inside(declarator: Node) -> Node | None:
    return declarator.child_by_field_name("declarator") or next(iter(children(declarator)), None)


def _unwrap(declarator: Node | None) -> tuple[Node | None, Node | None]:
    """The name in a declarator, and its function declarator unless it declares a pointer to one."""
    function = None
    while declarator is not None:
        if declarator.type == "function_declarator":
            function = declarator
        elif declarator.type == "pointer_declarator":
            function = None
        elif not _WRAPPING.fullmatch(declarator.type):
            break
        declarator = _inside(declarator)
    is_abstract = declarator is not None and declarator.type.startswith("abstract_")
    return None if is_abstract else declarator, function


class Cpp(QueryLanguage):
    name = "cpp"
    overloads = implicit_self = nested_namespaces = has_extensions = pointers = True
    family = "c"

    def queries(self, grammar: str) -> tuple[str, ...]:
        return ("c",) if grammar == "c" else ("cpp", "c")

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        if (plain := without_decorations(source)) != source:
            tree = Parser(tree.language).parse(plain)
        return super().extract(tree, source, grammar)

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node, parts = capture.node, capture.parts
        if node.type == "enum_specifier" and not {"class", "struct"} & {
            c.type for c in node.children
        }:
            capture.marks |= {"flat"}
        declarator = capture.part("declarator")
        if node.type == "lambda_expression" or declarator is None:
            return captures.text(node) != "void"
        name, function = _unwrap(declarator)
        parts["name"] = [name] if name else []
        parts["value"] = declarator.children_by_field_name("value")
        keywords = {captures.text(c) for c in node.children if c.end_byte - c.start_byte < 8}
        capture.marks |= keywords & {"static", "virtual"}
        declared = capture.part("type") or node
        if declared != node and declared.child_by_field_name("body") and function is None:
            # In `struct s { … } x;` the struct is no member of the variable.
            capture.marks |= {"flat"}
        if capture.role == "define.alias":
            if captures.text(declared.child_by_field_name("name")) == captures.text(name):
                capture.marks |= {"hidden"}
        elif capture.role.startswith("define."):
            enclosing = node.parent.type if node.parent else ""
            if function is not None and (enclosing not in _BLOCKS or node.type != "declaration"):
                # A macro that opens a block, or an error, makes a statement look like a definition.
                if enclosing in _BLOCKS or captures.text(name) in _KEYWORDS:
                    return False
                self._function(capture, function, captures)
                return enclosing != "friend_declaration" or node.type == "function_definition"
            if "extern" in keywords or (name is not None and name.type == "qualified_identifier"):
                capture.marks |= {"prototype"}
        return True

    def _function(self, capture: Capture, declarator: Node, captures: Captures) -> None:
        parts, capture.role = capture.parts, "define.function"
        parts["parameters"] = declarator.children_by_field_name("parameters")
        for child in children(declarator):
            if child.type == "trailing_return_type":
                parts["type"] = children(child)
            elif child.type == "type_qualifier":
                capture.marks |= {"const"}
        if capture.node.type != "function_definition":
            is_pure = capture.node.child_by_field_name("default_value") is not None
            capture.marks |= {"abstract" if is_pure else "prototype"}
        elif capture.part("body") is None and captures.text(capture.node).endswith("0;"):
            capture.marks |= {"abstract"}
        name = capture.captured("name")
        while name is not None and name.type in ("qualified_identifier", "template_function"):
            if scope := name.child_by_field_name("scope"):
                parts["owner"] = [*parts.get("owner", ()), scope]
            name = name.child_by_field_name("name")
            parts["name"] = [name] if name else []

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        parent = entry.parent
        if entry.name.startswith("operator"):
            entry.name = entry.key = _OPERATOR_NOISE.sub("", entry.name)
        if entry.kind != "function" or parent is None:
            return
        if parent.kind in ("class", "extension") and entry.name == parent.name:
            entry.marks.add("constructor")
        elif _TEST_MACRO.fullmatch(entry.name) and (listed := entry.capture.part("parameters")):
            entry.name = ".".join(captures.text(part) for part in children(listed))
            entry.marks |= {"test", "unbound"}

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        node = capture.node
        if node.type == "preproc_include":
            return [Import("", captures.text(capture.part("module")))]
        names = tuple(self.split(captures.text(next(reversed(children(node)), None))))
        if node.type == "using_declaration" and node.children[1].type == "namespace":
            return [Import("", members=names, everything=True)]
        alias = captures.text(capture.part("name"))
        return [Import(alias or names[-1], members=names)] if names else []

    def operator(self, symbol: str) -> str:
        return f"operator{symbol}"

    def parameter_type(self, parameter: Capture, captures: Captures) -> str:
        name, declarator = parameter.captured("name"), parameter.part("declarator")
        if parameter.node.type == "identifier":
            return captures.text(parameter.node)
        spelling = captures.text(declarator).replace(captures.text(name), "", 1)
        return bare_type(captures.text(parameter.part("type")) + " " + spelling)

    def is_visible(self, entity: Entity, asker: Unit) -> bool:
        """What a source file declares static, or as a macro, is its own."""
        path = entity.unit.path
        private = entity.marked("static") or entity.marked("macro")
        return not (private and path.endswith(_SOURCES)) or path == asker.path

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        header = module.strip('"<>')
        for folder in folders_above(posixpath.dirname(scope.unit.path)):
            for place in ("", "include", "src"):
                if file := resolver.catalog.file(join(folder, place, header)):
                    return Found(file)
        library = header.partition("/")[0].removesuffix(".h")
        return Found(External(header, library)) if module.startswith("<") else NOTHING

    def definitions_of(self, resolver: Resolver, prototype: Entity) -> list[Entity]:
        parent = prototype.parent
        if owner := resolver.hierarchy.owner(parent):
            return resolver.hierarchy.members(owner, prototype.name)
        named = resolver.catalog.named(prototype.qualified(), prototype.unit)
        qualified = resolver.catalog.extensions(parent) if parent.name else []
        named += [member for each in qualified for member in each.members(prototype.name)]
        return [each for each in named if self.is_visible(each, prototype.unit)]

    def overridden(self, resolver: Resolver, method: Entity) -> list[Entity]:
        namesakes = resolver.hierarchy.overridden(method)
        if not any(each.marked("virtual") for each in namesakes):
            return []
        return list(dict.fromkeys(map(resolver.calls.implementation, namesakes)))


LANGUAGE = Cpp()

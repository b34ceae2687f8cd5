"""Kotlin: Java's packages, with extension functions and lambdas that have a receiver."""

import re

from tree_sitter import Node, Parser, Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, Found, Unit, Want
from rootward_parser.languages.java import Java

# In `class A : B by b { … }` the body reads as a lambda passed to `b`. A property's `by` is right.
_DELEGATION = re.compile(rb"(\bva[lr] [^\n=(){]{1,200}? by )| by [\w.]+(?=\s*\{)")
_UNPARSABLE = re.compile(rb"\b(?:public|internal|private)(?= companion\b)|<[*\w, ]+>(?=::)")
_MODIFIER_AS_NAME = re.compile(
    rb"\b(?=(?:open|annotation|data|inner|sealed|operator|inline|final|enum)(?:[.(]| = ))\w"
)
_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type")
_DECLARED = ("variable_declaration", "multi_variable_declaration")
_PARTS = {
    "name": ("simple_identifier", "type_identifier"),
    "parameters": ("function_value_parameters", "function_type_parameters"),
    "body": ("function_body", "class_body", "enum_class_body", "statements"),
    "receiver": ("receiver_type",),
    "type": _TYPES,
}


def _of_type(node: Node, *types: str) -> list[Node]:
    return [child for child in node.children if child.type in types]


def _assigned(node: Node) -> list[Node]:
    """What follows the `=` among a node's children."""
    return [value for sign in _of_type(node, "=") if (value := sign.next_named_sibling)]


class Kotlin(Java):
    name = "kotlin"
    has_extension_functions = lambda_receivers = True
    implicit_parameter = "it"
    class_of_classes = "KClass"

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        """The grammar fails on some valid code, which is respelled and read again."""
        plain = _DELEGATION.sub(lambda m: m[0] if m[1] else b" " * len(m[0]), source)
        if tree.root_node.has_error:
            plain = _UNPARSABLE.sub(lambda match: b" " * len(match[0]), plain)
            plain = _MODIFIER_AS_NAME.sub(b"_", plain)
        if plain != source:
            tree = Parser(tree.language).parse(plain)
        return super().extract(tree, source, grammar)

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node, parts = capture.node, capture.parts
        if node.type in ("package_header", "import_header") or "type" in parts:
            return True
        declared = node
        if node.type in ("getter", "setter"):
            declared = _property_of(node) or node
            parts["extent"], parts["last"] = [declared], [node]
        if declared.type == "property_declaration":
            parts["value"] = _assigned(declared) + _of_type(declared, "property_delegate")
            declared = next(iter(_of_type(declared, *_DECLARED)), node)
        if declared.type == "multi_variable_declaration":
            parts["pattern"] = [declared]
            return True
        for part, types in _PARTS.items():
            parts.setdefault(
                part, _of_type(declared if part in ("name", "type") else node, *types)[:1]
            )
        if node.type in ("class_declaration", "object_declaration", "object_literal"):
            self._class(capture)
        elif node.type == "function_declaration" and not parts["body"]:
            capture.marks |= {"abstract"}
        elif node.type in ("parameter", "class_parameter"):
            self._parameter(capture, captures)
        if any("DeprecationLevel.HIDDEN" in captures.text(m) for m in _of_type(node, "modifiers")):
            capture.marks |= {"unbound"}
        return True

    def _class(self, capture: Capture) -> None:
        if _of_type(capture.node, "interface"):
            capture.role = "define.interface"
        specifiers = _of_type(capture.node, "delegation_specifier")
        written = [base for specifier in specifiers for base in children(specifier)[:1]]
        capture.parts["base"] = [next(iter(_of_type(base, "user_type")), base) for base in written]

    def _parameter(self, capture: Capture, captures: Captures) -> None:
        node = capture.node
        if node.type == "parameter":
            following, before = node.next_sibling, node.prev_named_sibling
            has_default = following is not None and following.type == "="
            modifiers = [before] if before and before.type == "parameter_modifiers" else []
        else:
            has_default, modifiers = bool(_assigned(node)), _of_type(node, "modifiers")
            if not _of_type(node, "binding_pattern_kind"):
                capture.marks |= {"hidden"}
        if has_default:
            capture.marks |= {"optional"}
        if any("vararg" in captures.text(each).split() for each in modifiers):
            capture.marks |= {"rest"}

    def operator(self, symbol: str) -> str:
        return {"+": "plus", "-": "minus", "[]": "get", "()": "invoke"}.get(symbol, symbol)

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        """A companion's members are kept as its class's own."""
        return super().locate(resolver, scope, module.replace(".Companion.", "."), want)

    def is_in_scope(self, resolver: Resolver, unit: Unit, extension: Entity) -> bool:
        package = next((each for each in unit.entities if each.kind == "namespace"), unit.file)
        found = resolver.names.lexical(package, extension.name, "call")
        return extension in found.values or super().is_in_scope(resolver, unit, extension)


def _property_of(accessor: Node) -> Node | None:
    """An accessor lies inside its property or follows it."""
    before = accessor.prev_named_sibling
    while before is not None and (before.type in ("getter", "setter") or before.is_extra):
        before = before.prev_named_sibling
    found = (
        node for node in (accessor.parent, before) if node and node.type == "property_declaration"
    )
    return next(found, None)


LANGUAGE = Kotlin()

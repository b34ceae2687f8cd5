"""C#: namespaces, `using`, partial classes and extension methods."""

import re
from collections.abc import Iterable

from tree_sitter import Parser, Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, Found, Want

_CONDITIONAL_ACCESS = re.compile(rb"\?(?=\.[A-Za-z_])")
_SPECIAL_NAME = re.compile(r"operator\s*[^(]+|~\w+|this(?=\s*\[)")


class CSharp(QueryLanguage):
    name = "csharp"
    test_marks = r"[\[,]\s*(?:Fact|Theory|Test|TestCase|TestMethod|TestFixture|TestClass)\b"
    overloads = implicit_self = nested_namespaces = has_extension_functions = True

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        """`a?.b.c()` nests the other way round from `a.b.c()`, so it is read as the latter."""
        if b"?." in source:
            tree = Parser(tree.language).parse(_CONDITIONAL_ACCESS.sub(b" ", source))
        return super().extract(tree, source, grammar)

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node, parts = capture.node, capture.parts
        modifiers = {captures.text(child) for child in children(node) if child.type == "modifier"}
        capture.marks |= modifiers & {"static"}
        if declarator := capture.captured("declarator"):
            parts["name"], parts["value"] = children(declarator)[:1], children(declarator)[1:]
        elif capture.role in ("define.class", "define.interface"):
            capture.marks |= modifiers & {"partial"}
            lists = (each for each in children(node) if each.type == "base_list")
            listed = (base for each in lists for base in children(each))
            parts["base"] = [base.child_by_field_name("type") or base for base in listed]
        elif node.type == "parameter" and any(child.type == "=" for child in node.children):
            capture.marks |= {"optional"}
        elif node.type == "method_declaration":
            parts["type"] = node.children_by_field_name("returns")
            if capture.part("body") is None:
                capture.marks |= {"abstract"}
            listed_parameters = capture.part("parameters")
            for first in children(listed_parameters)[:1] if listed_parameters else ():
                if any(captures.text(child) == "this" for child in first.children):
                    parts["receiver"] = first.children_by_field_name("type")
                    capture.marks |= {"extension"}
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        if "special" in entry.marks:
            found = _SPECIAL_NAME.search(captures.excerpt(*entry.capture.node.byte_range, 400))
            entry.name = re.sub(r"\s+(?!\w)", "", found[0].strip()) if found else ""
            entry.key = self.operator("[]") if entry.name == "this" else entry.name
        elif {"constructor", "static"} <= entry.marks:
            entry.marks.add("unbound")

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        node = capture.node
        if node.children[0].type == "global":
            capture.marks |= {"global"}
        alias = captures.text(capture.part("name"))
        module = captures.text(next(reversed(children(node)), None)).removeprefix("global::")
        return [Import(alias, module, everything=not alias)]

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        """Inside a namespace, a `using` may be relative to it."""
        names = scope.qualified()
        for length in range(len(names), 0, -1):
            if resolver.catalog.has_namespace((*names[:length], *self.split(module))):
                return super().locate(resolver, scope, ".".join((*names[:length], module)), want)
        return super().locate(resolver, scope, module, want)

    def library(self, names: list[str]) -> str:
        return ".".join(names[: 1 if names[:1] == ["System"] else 2])

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        everywhere = resolver.catalog.global_imports()
        found = resolver.names.choose([each for each in everywhere if each.name == name], want)
        if not found.first:
            found = resolver.names.search_wildcards(
                [each for each in everywhere if not each.name], name, want
            )
        return found if found.first else super().undeclared(resolver, scope, name, want)


LANGUAGE = CSharp()

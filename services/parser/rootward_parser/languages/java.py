"""Java: packages, imports, overloads and Lombok."""

from tree_sitter import Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages import lombok
from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.grammars import parser_for
from rootward_parser.languages.jvm_libraries import library_of_package
from rootward_parser.languages.protocols import Script


class Java(QueryLanguage):
    name = "java"
    test_marks = r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b"
    overloads = implicit_self = separate_methods = True
    inferred_types = ("var", "val")
    family = "jvm"

    def script(self, source: bytes, *, whole: bool) -> Script:
        if whole and self.name == "java" and b"lombok" in source:
            root = parser_for("java").parse(source).root_node
            source = lombok.with_generated_members(root, source)
        return Script(source, self.name)

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        facts, mark = super().extract(tree, source, grammar), lombok.MARK.encode()
        lines = source.split(b"\n") if mark in source else []
        for each in facts.definitions if lines else ():
            if lines[each.start_line - 1].startswith(mark, each.start_column):
                each.attributes["generated"] = "lombok"
        return facts

    def library(self, names: list[str]) -> str:
        return library_of_package(names)


LANGUAGE = Java()

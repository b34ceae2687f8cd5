"""PHP: namespaces, `use`, traits and PHPDoc."""

import posixpath
import re
from collections.abc import Iterable

from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Import
from rootward_parser.languages.engine.records import CONSTRUCTOR
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import NOTHING, Entity, Found, Want
from rootward_parser.languages.paths import join

_INCLUDED = re.compile(r"""['"]/?([^'"$]+\.php)['"]""")
_LISTS_OF_BASES = ("base_clause", "class_interface_clause", "use_declaration")


class Php(QueryLanguage):
    name = "php"
    test_marks = r"#\[Test\]"
    separate_methods = mixins = duck_typed = typed_comments = True

    def refine(self, capture: Capture, captures: Captures) -> bool:
        node = capture.node
        if capture.role == "define.function":
            capture.parts["type"] = node.children_by_field_name("return_type")
        elif capture.role in ("define.class", "define.interface", "define.object"):
            clauses = children(node) + children(capture.part("body") or node)
            capture.parts["base"] = [
                base for each in clauses if each.type in _LISTS_OF_BASES for base in children(each)
            ]
        return True

    def key(self, name: str) -> str:
        return CONSTRUCTOR if name == "__construct" else name

    def operator(self, symbol: str) -> str:
        return {"()": "__invoke", "[]": "offsetGet"}.get(symbol, symbol)

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        node = capture.node
        if node.type != "namespace_use_clause":
            return [Import("", f"./{path}") for path in _INCLUDED.findall(captures.text(node))]
        module = captures.text(next(iter(children(node)), None))
        if node.parent and node.parent.type == "namespace_use_group":
            module = f"{captures.text(node.parent.prev_named_sibling)}\\{module}"
        return [Import(captures.text(capture.part("alias")) or module.rpartition("\\")[2], module)]

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        if not module.startswith("./"):
            return super().locate(resolver, scope, module, want)
        file = resolver.catalog.file(join(posixpath.dirname(scope.unit.path), module))
        return Found(file) if file else NOTHING

    def library(self, names: list[str]) -> str:
        """A vendor and its package. A name outside any namespace is the language's own."""
        return "\\".join(names[:-1][:2])


LANGUAGE = Php()

"""Ruby: open classes, mixins, and constants that any file may define."""

import posixpath
import re
from collections.abc import Iterable

from rootward_parser.languages.engine.language import QueryLanguage
from rootward_parser.languages.engine.reading.captures import Capture, Captures, children
from rootward_parser.languages.engine.reading.entries import Entry, Import
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import NOTHING, Entity, External, Found, Want
from rootward_parser.languages.paths import folders_above, join

_MIXES = ("include", "prepend", "extend")


class Ruby(QueryLanguage):
    name = "ruby"
    test_marks = r"^def test_"
    implicit_self = separate_methods = bare_calls = mixins = duck_typed = typed_comments = True

    def refine(self, capture: Capture, captures: Captures) -> bool:
        body = capture.part("body")
        if capture.role == "define.class" and "partial" in capture.marks and body is not None:
            capture.parts["base"] = [
                mixin
                for statement in children(body)
                if captures.text(statement.child_by_field_name("method")) in _MIXES
                for listed in statement.children_by_field_name("arguments")
                for mixin in children(listed)
            ]
        return True

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        if entry.kind == "function":
            entry.name = entry.name.removeprefix(":")
            entry.key = self.key(entry.name)
            if entry.key != entry.name:
                entry.marks.add("setter")
            if entry.name == "initialize":
                entry.marks.add("constructor")

    def key(self, name: str) -> str:
        return re.sub(r"(?<=\w)=$", "", name)

    def operator(self, symbol: str) -> str:
        return {"[": "[]", "()": "call"}.get(symbol, symbol)

    def imports(self, capture: Capture, captures: Captures) -> Iterable[Import]:
        if module := captures.text(capture.captured("module")):
            relative = captures.text(capture.part("method")) == "require_relative"
            return [Import("", f"./{module}" if relative else module)]
        names = [
            captures.text(n).lstrip(":")
            for n in children(capture.part("arguments") or capture.node)
        ]
        is_plain = len(names) == 2 and not any(name.endswith("=") for name in names)
        return [Import(names[0], members=(names[1],))] if is_plain else []

    def locate(self, resolver: Resolver, scope: Entity, module: str, want: Want) -> Found:
        here, name = posixpath.dirname(scope.unit.path), module.removesuffix(".rb") + ".rb"
        relative = module.startswith(".")
        roots = [join(above, part) for above in folders_above(here) for part in ("lib", "")]
        for root in [here] if relative else roots:
            file = resolver.catalog.file(join(root, name))
            if file is not None and file.unit.path != scope.unit.path:
                return Found(file)
        return NOTHING if relative else Found(External(module, module.partition("/")[0]))


LANGUAGE = Ruby()

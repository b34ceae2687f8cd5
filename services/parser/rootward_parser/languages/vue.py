"""Vue's single-file components, with `<script setup>` or with options."""

import re
from collections.abc import Mapping

from rootward_parser.facts import FileFacts
from rootward_parser.languages import auto_imports
from rootward_parser.languages.components.language import ComponentLanguage
from rootward_parser.languages.components.markup import Attribute, Code, EndTag, Markup, Tag
from rootward_parser.languages.components.program import NAME_PATH, Program
from rootward_parser.languages.engine.reading.captures import Captures
from rootward_parser.languages.engine.reading.entries import Entry
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, Found, Value, Want

_TEMPLATE = "$template"
_LOOP = re.compile(r"\s*(?:\((.*?)\)|(.*?))\s+(?:in|of)\s(.*)", re.DOTALL)
_DIRECTIVE = re.compile(r"(?:v-([\w-]+):?|([:@#.]))(\[.*\]|[^.]*).*", re.DOTALL)
_SHORTHANDS = {":": "bind", ".": "bind", "@": "on", "#": "slot"}
_BUILT_IN = re.compile(r"bind|on|if|else(-if)?|show|text|html|once|memo|cloak|model|slot|for")
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
_ELEMENTS = frozenset(
    """
    a abbr address area article aside audio b base blockquote body br button canvas caption circle
    cite code col colgroup component data datalist dd defs del details dialog div dl dt ellipse em
    embed fieldset figcaption figure filter footer form g h1 h2 h3 h4 h5 h6 head header hr html i
    iframe image img input ins kbd label legend li line link main map mark marker mask menu meta
    meter nav object ol optgroup option output p path pattern picture polygon polyline pre progress
    q rect s search section select slot small source span stop strong sub summary sup svg switch
    symbol table tbody td template text textarea tfoot th thead time title tr track u ul use video
    view
    """.split()  # noqa: SIM905
)


class _VueMarkup(Markup):
    in_template = False

    def interpolation(self) -> Code | None:
        if not self.text.startswith("{", self.position):
            return None
        self.position += 1
        return self.until("}}")

    def holds_text(self, tag: Tag) -> bool:
        if self.in_template:
            return super().holds_text(tag) or tag.value("v-pre") is not None
        return tag.name != "template" or (tag.value("lang") or "html") != "html"


def _directive(attribute: Attribute) -> tuple[str, str, Code]:
    """Its name, such as `on`, its argument and its code. An ordinary attribute has no name."""
    start, text = attribute.value or (attribute.start, "")
    code = Code(start, re.sub("|".join(_ENTITIES), lambda found: _ENTITIES[found[0]], text))
    if attribute.name == "slot-scope":
        return "slot", "", code
    found = _DIRECTIVE.fullmatch(attribute.name)
    return (found[1] or _SHORTHANDS[found[2]], found[3], code) if found else ("", "", code)


def _element(program: Program, tag: Tag) -> int:
    """Add what a start tag runs. Returns how many scopes it opened."""
    name = auto_imports.pascal_case(tag.name)
    if tag.name not in _ELEMENTS and NAME_PATH.fullmatch(name):
        program.statement(tag.start, f"{name}()")
    directives = [each for each in map(_directive, tag.attributes) if each[0]]
    scopes = 0
    for kind, _, code in directives:
        # The loop's variables are visible in the attributes before it too.
        if kind == "for" and (loop := _LOOP.fullmatch(code.text)):
            names = loop[1] or loop[2]
            program.open(directives[0][2].start, f"{{ const [{names}] = [({loop[3]})[0]];")
            scopes += 1
    for kind, argument, code in directives:
        if not _BUILT_IN.fullmatch(kind):
            program.statement(code.start, f"v{auto_imports.pascal_case(kind)}")
        if argument.startswith("["):
            program.statement(code.start, argument)
        if kind == "on" and argument:
            is_handler = NAME_PATH.fullmatch(code.text.strip())
            program.statement(code.start, f"{{{code.text}{'()' if is_handler else ''}}}")
        elif kind == "model":
            program.statement(code.start, f"{code.text} ||= undefined")
        elif kind == "bind" and not code.text:
            name = auto_imports.pascal_case(argument)
            program.expression(Code(code.start, name[:1].lower() + name[1:]))
        elif kind not in ("for", "slot"):
            program.expression(code)
    for kind, _, code in directives:
        if kind == "slot":
            program.open(code.start, f"({code.text}) => {{")
            scopes += 1
    return scopes


class Vue(ComponentLanguage):
    name = "vue"
    implicit_receivers = True

    def translate(self, program: Program) -> None:
        markup = _VueMarkup(program.text)
        opened: list[tuple[str, int]] = []
        """The elements around this point, each with the number of its scopes."""

        def close(depth: int, start: int) -> None:
            while len(opened) > depth:
                for _ in range(opened.pop()[1]):
                    program.close(start)

        for token in markup.tokens():
            if isinstance(token, EndTag):
                depths = reversed(range(len(opened))[-100:])
                depth = next((at for at in depths if opened[at][0] == token.name), len(opened))
                close(depth, token.start)
            elif isinstance(token, Code):
                if opened:
                    program.expression(token)
            elif opened:
                opened.append((token.name, _element(program, token)))
                close(len(opened) - token.is_empty, token.start)
            elif token.name == "script":
                program.script_element(token)
            elif token.name == "template" and token.is_empty:
                if language := token.value("lang") or token.value("src"):
                    program.omit(token.start, f"the template in {language}")
            elif token.name == "template":
                program.open(token.start, f"function {_TEMPLATE}() {{")
                opened.append((token.name, 1))
            markup.in_template = bool(opened)

    def name_entry(self, entry: Entry, captures: Captures) -> None:
        super().name_entry(entry, captures)
        if entry.name == _TEMPLATE:
            entry.marks.add("hidden")

    def publish(self, path: str, facts: FileFacts) -> Mapping[str, bytes]:
        return {**super().publish(path, facts), **auto_imports.publish_component(path)}

    def implicit_receiver(self, resolver: Resolver, function: Entity) -> Value | None:
        """A template sees the members of the component's options by their bare names."""
        if function.name != _TEMPLATE:
            return None
        exported = self.written_default(function.unit.file)
        return exported and resolver.value(exported.unit, exported.declaration.value)

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        in_template = any(level.name == _TEMPLATE for level in scope.outward())
        if in_template and (component := auto_imports.component(resolver, scope.unit.path, name)):
            return Found(component, exact=False)
        return super().undeclared(resolver, scope, name, want)


LANGUAGE = Vue()

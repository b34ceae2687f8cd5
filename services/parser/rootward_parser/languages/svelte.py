"""Svelte's components: scripts, blocks, snippets and directives."""

import re

from rootward_parser.languages.components.language import ComponentLanguage
from rootward_parser.languages.components.markup import Attribute, Code, EndTag, Markup
from rootward_parser.languages.components.program import NAME_PATH, Program, is_component_name
from rootward_parser.languages.engine.resolution.resolver import Resolver
from rootward_parser.languages.engine.values import Entity, Found, Want

_BLOCK = re.compile(r"\s*([#:@]\w+(?: if\b)?|/\w+\s*\Z)(.*)", re.DOTALL)
_EACH = re.compile(r"(.*)\sas\s(?!const\b)(.*?)(?:(?<=[\w$\]}\s])\((.*)\))?\s*", re.DOTALL)
_AWAIT = re.compile(r"(.*?)(?:\s(?:then|catch)(?:\s+([\w$]+|[{\[].*))?)?\s*", re.DOTALL)
_RUNS = ("use", "transition", "in", "out", "animate")


class _SvelteMarkup(Markup):
    def interpolation(self) -> Code:
        ends_block = re.compile(r"/\w").match(self.text, self.position)
        return self.until("}") if ends_block else self.expression()

    def quoted(self, quote: str) -> tuple[Code, tuple[Code, ...]]:
        start, expressions = self.position, []
        while found := re.compile(f"[{{{quote}]").search(self.text, self.position):
            self.position = found.end()
            if found[0] == quote:
                break
            expressions.append(self.expression())
        return Code(start, self.text[start : self.position - 1]), tuple(expressions)


def _block(program: Program, code: Code) -> None:
    """Add an interpolation, or a part of `{#if}`, `{#each}`, `{#await}` or the like."""
    found = _BLOCK.fullmatch(code.text)
    if not found:
        program.expression(code)
        return
    keyword, rest, start = found[1], found[2], code.start
    if keyword[0] in ":/":
        program.close(start)
    if keyword == "#each" and (each := _EACH.fullmatch(rest)):
        key = f"({each[3]});" if each[3] else ""
        program.open(start, f"{{ const [{each[2]}] = [({each[1]})[0]]; {key}")
    elif keyword == "#await" and (awaited := _AWAIT.fullmatch(rest)):
        program.open(start, f"{{ const [{awaited[2] or ''}] = [({awaited[1]})];")
    elif keyword in (":then", ":catch"):
        program.open(start, f"({rest}) => {{")
    elif keyword == "#snippet":
        program.open(start, f"function{rest} {{")
    elif keyword == "@const":
        program.statement(start, f"const{rest}")
    elif keyword[0] != "/":
        program.expression(Code(start, rest))
        if keyword[0] != "@":
            program.open(start)


def _attribute(program: Program, attribute: Attribute) -> None:
    directive, colon, name = attribute.name.partition("|")[0].partition(":")
    if colon and directive in _RUNS:
        program.statement(attribute.start, f"{name}()")
    expressions = attribute.expressions
    if colon and attribute.value is None and directive in ("bind", "class", "style"):
        expressions = (Code(attribute.start, name),) if NAME_PATH.fullmatch(name) else ()
    for code in expressions:
        is_name = NAME_PATH.fullmatch(code.text.strip())
        if is_name and re.fullmatch("on[a-z]*", directive):
            program.statement(code.start, f"{code.text}()")
        elif is_name and colon and directive == "bind":
            program.statement(code.start, f"{code.text} ||= undefined")
        elif not (colon and directive == "let"):
            _block(program, code)


class Svelte(ComponentLanguage):
    name = "svelte"

    def translate(self, program: Program) -> None:
        for token in _SvelteMarkup(program.text).tokens():
            if isinstance(token, Code):
                _block(program, token)
            elif isinstance(token, EndTag):
                continue
            elif token.name == "script":
                program.script_element(token)
            else:
                if is_component_name(token.name):
                    program.statement(token.start, f"{token.name}()")
                for attribute in token.attributes:
                    _attribute(program, attribute)

    def undeclared(self, resolver: Resolver, scope: Entity, name: str, want: Want) -> Found:
        """`$cart` reads the store `cart`."""
        if name.startswith("$") and scope.unit.file.members(name[1:]):
            return resolver.names.lexical(scope, name[1:], want)
        return super().undeclared(resolver, scope, name, want)


LANGUAGE = Svelte()

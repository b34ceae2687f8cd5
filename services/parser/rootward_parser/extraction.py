"""From one file's source to its facts."""

from functools import cache
from typing import Any, cast

from msgspec import Struct
from tree_sitter import Parser, Tree
from tree_sitter_language_pack import get_language

from rootward_parser import behaviours
from rootward_parser.facts import FileFacts
from rootward_parser.languages import language_for


class Extracted(Struct, array_like=True, gc=False):
    facts: FileFacts
    behaviours: bytes = b""


@cache
def _parser(grammar: str) -> Parser:
    return Parser(get_language(cast(Any, grammar)))


def parse(suffix: str, source: bytes) -> Tree:
    return _parser(language_for(suffix).grammars[suffix]).parse(source)


def extract(suffix: str, source: bytes) -> Extracted:
    language = language_for(suffix)
    tree = parse(suffix, source)
    facts = language.extract(tree, source, language.grammars[suffix])
    return Extracted(facts, behaviours.extract(language.name, tree, source, facts))

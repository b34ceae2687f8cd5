"""From one file's source to its facts."""

from msgspec import Struct
from tree_sitter import Tree

from rootward.languages import grammar_of
from rootward_parser.facts import FileFacts
from rootward_parser.frameworks import reading as frameworks
from rootward_parser.frameworks.workspace import Parsed
from rootward_parser.languages import language_for
from rootward_parser.languages.grammars import parser_for
from rootward_parser.languages.protocols import Embedding, Script

FAULT_LIMIT = 100


class Extracted(Struct, array_like=True, gc=False):
    suffix: str
    facts: FileFacts
    frameworks: bytes = b""


def _script(suffix: str, source: bytes, *, whole: bool) -> Script:
    if isinstance(language := language_for(suffix), Embedding):
        return language.script(source, whole=whole)
    return Script(source, grammar_of(suffix))


def parse(suffix: str, source: bytes) -> Tree:
    script = _script(suffix, source, whole=False)
    return parser_for(script.grammar).parse(script.source)


def read_syntax(suffix: str, source: bytes, facts: FileFacts | None = None) -> Parsed:
    """A file's tree, with its language's facts, which are extracted unless they are given."""
    source, grammar, omission = _script(suffix, source, whole=True)
    tree = parser_for(grammar).parse(source)
    if facts is None:
        facts = language_for(suffix).extract(tree, source, grammar)
        facts.omission = facts.omission or omission
    return Parsed(tree, source, facts)


def extract(suffix: str, source: bytes) -> Extracted:
    parsed = read_syntax(suffix, source)
    return Extracted(suffix, parsed.facts, frameworks.extract(language_for(suffix).name, *parsed))


def syntax_faults(tree: Tree) -> list[tuple[int, str]]:
    """The first places that do not parse, as lines and messages. No message holds a line number."""
    faults: list[tuple[int, str]] = []
    pending = [tree.root_node] if tree.root_node.has_error else []
    while pending and len(faults) < FAULT_LIMIT:
        node = pending.pop()
        # An error node can span the file, while the errors inside it say where parsing went wrong.
        if inner := [child for child in node.children if child.has_error]:
            pending += reversed(inner)
        elif node.is_missing:
            faults.append((node.start_point.row + 1, f"missing `{node.type}`"))
        else:
            text = (node.text or b"")[:200].decode(errors="ignore").strip().partition("\n")[0]
            faults.append((node.start_point.row + 1, f"invalid syntax at `{text[:60]}`"))
    return faults

"""The base class of every language that a tree-sitter query describes."""

from collections.abc import Mapping
from pathlib import Path

from tree_sitter import Tree

from rootward_parser.facts import FileFacts
from rootward_parser.languages.engine import catalog
from rootward_parser.languages.engine.linking.linker import QueryLinker
from rootward_parser.languages.engine.reading.captures import Captures
from rootward_parser.languages.engine.reading.extraction import Extraction
from rootward_parser.languages.engine.reading.hooks import ReadingHooks
from rootward_parser.languages.engine.reading.rules import rules_of
from rootward_parser.languages.engine.resolution.hooks import ResolutionHooks
from rootward_parser.languages.protocols import Linker, Project

QUERIES = Path(__file__).parent.parent / "queries"


class QueryLanguage(ReadingHooks, ResolutionHooks):
    def queries(self, grammar: str) -> tuple[str, ...]:
        """The names of its files in `queries/`, which are joined in this order."""
        return (self.name,)

    def extract(self, tree: Tree, source: bytes, grammar: str) -> FileFacts:
        rules = rules_of(grammar, QUERIES, self.queries(grammar))
        captures = Captures(tree, source, rules, self.refine)
        return Extraction(self, captures, self.has_overloads(source, grammar)).facts()

    def publish(self, path: str, facts: FileFacts) -> Mapping[str, bytes]:
        return catalog.publish(self, path, facts.body)

    def linker(self, project: Project) -> Linker:
        return QueryLinker(self, project)

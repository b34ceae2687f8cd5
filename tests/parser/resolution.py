"""Links a tree of files in memory, and checks sources whose comments say what a line resolves to.

    total = price(item)   # calls: shop/prices.py::price
    cart.add(item)        // calls: Cart.add (inferred); reads: cart
    unknown()             # calls: none

A claim lists every edge of its kind on its line, guesses aside unless it names one. A target is a
whole id, or the part after `::` of a definition in the same file. Kinds without a claim and lines
without a comment are not checked. In a fixture, `--- path` on a line of its own starts a file.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from rootward.enums import value_of, word
from rootward.languages import suffix_of
from rootward.text import decode
from rootward.v1.common_pb2 import CONFIDENCE_GUESS, Confidence, EdgeKind
from rootward_parser.facts import Definition, Link, symbol_id
from rootward_parser.index.linking import SERVED, LinkPass, publications
from rootward_parser.index.project import RecordingProject
from rootward_parser.languages import script_suffix
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.extraction import extract

KINDS = "imports|calls|instantiates|inherits|implements|overrides|references|reads|writes|flows"
CLAIMS = re.compile(rf"(?:#|//) ((?:{KINDS}): .*)$")
TARGET = re.compile(r"(.+?)(?: \((exact|inferred|guess)\))?")


class Linked(NamedTuple):
    symbols: dict[str, Definition]
    """By whole id."""
    links: list[Link]
    reads: dict[str, set[int]]
    """The hashes of what linking each file depended on."""


def read_tree(folder):
    """A folder's text files, without `.git` and `node_modules`."""
    files = {}
    for file in sorted(Path(folder).rglob("*")):
        path = file.relative_to(folder)
        if {".git", "node_modules"} & set(path.parts) or file.is_symlink() or not file.is_file():
            continue
        if decoded := decode(file.read_bytes()):
            files[path.as_posix()] = decoded.text
    return files


def split_fixture(text):
    parts = re.split(r"^--- (\S+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _files(tree):
    if isinstance(tree, Path):
        return read_tree(tree) if tree.is_dir() else split_fixture(tree.read_text())
    return split_fixture(tree) if isinstance(tree, str) else tree


def link_tree(tree, order=sorted):
    """Link `{path: text}`, a fixture's text, or the `Path` of a fixture or a folder.

    `order` chooses the paths to link, and their order, from all the source files.
    """
    files = _files(tree)
    extracted = {
        path: extract(suffix, files[path].encode())
        for path in sorted(files)
        if (suffix := suffix_of(path) or script_suffix(path, files[path].encode()))
    }
    published = defaultdict(list)
    for path, facts in extracted.items():
        for key, value in publications(path, facts).items():
            published[key].append(Published(path, value))
    gathering, project = (RecordingProject(files, published.__getitem__, files.get) for _ in "ab")
    for key, value in LinkPass(gathering, extracted.get).served().items():
        published[key].append(Published(SERVED, value))
    linking, linked, roots = LinkPass(project, extracted.get), Linked({}, [], {}), {}
    for path in order(list(extracted)):
        file = linking.link(path, extracted[path])
        linked.symbols.update({symbol_id(path, d.id): d for d in file.definitions})
        linked.links.extend(file.links)
        roots[path] = project.take_reads()
    graph = project.graph()
    linked.reads.update({path: graph.names([root]) for path, root in roots.items()})
    return linked


def check(tree):
    """Assert every claim, and that no file's links depend on the files linked before."""
    files = _files(tree)
    linked = link_tree(files)
    by_line = defaultdict(list)
    for link in linked.links:
        by_line[link.source.partition("::")[0], link.line, link.kind].append(link)
    claims = list(_claims(files))
    assert claims, "the fixture claims nothing"
    faults = []
    for path, line, kind, targets in claims:
        wanted = {
            symbol_id(path, name) if symbol_id(path, name) in linked.symbols else name: confidence
            for name, confidence in targets
        }
        found = {
            (link.target, word(Confidence, link.confidence))
            for link in by_line[path, line, value_of(EdgeKind, kind)]
            if link.confidence != CONFIDENCE_GUESS or wanted.get(link.target) == "guess"
        }
        stated = {(target, confidence) for target, confidence in wanted.items() if confidence}
        if {target for target, _ in found} != set(wanted) or not stated <= found:
            faults.append(f"{path}:{line}: {kind} {sorted(found)}, not {sorted(wanted.items())}")
    faults += [
        f"{link.source} -> {link.target}: {end} does not exist"
        for link in linked.links
        for end in (link.source, link.target)
        if end not in linked.symbols and end not in files
        if not (end.startswith("external:") or end.endswith("/"))
    ]
    assert not faults, "\n".join(faults)
    backwards = link_tree(files, order=lambda paths: sorted(paths, reverse=True))
    assert sorted(backwards.links) == sorted(linked.links), "links depend on the order of files"
    return linked


def _claims(files):
    for path, text in files.items():
        for number, line in enumerate(text.split("\n"), 1):
            if comment := CLAIMS.search(line.rstrip()):
                for claim in comment[1].split("; "):
                    kind, _, listed = claim.partition(": ")
                    names = [] if listed == "none" else listed.split(", ")
                    yield path, number, kind, [TARGET.fullmatch(name).groups() for name in names]

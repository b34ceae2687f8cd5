"""Syntax errors, cycles, extreme nesting and broken manifests cost only what they touch."""

import random

import pytest

from rootward.v1.common_pb2 import EDGE_KIND_CALLS
from tests.parser.languages.test_resolution import FIXTURES
from tests.parser.resolution import check, link_tree, split_fixture

DEEP = 10_000
# A file in which `run` evaluates an expression, and then calls `last`.
FRAMES = {
    "a.ts": "function last() {}\nfunction run() { x = %s;\nlast() }",
    "a.go": "package a\nfunc last() {}\nfunc run() { x = %s\nlast() }",
    "A.java": "class A { void last() {}\nvoid run() { x = %s;\nlast(); } }",
    "a.rs": "fn last() {}\nfn run() { x = %s;\nlast(); }",
    "a.cpp": "void last() {}\nvoid run() { x = %s;\nlast(); }",
    "a.rb": "def last; end\ndef run\nx = %s\nlast\nend",
}


def called(files):
    links = link_tree(files).links
    return {link.target.partition("::")[2] for link in links if link.kind == EDGE_KIND_CALLS}


@pytest.mark.parametrize("path", FRAMES)
def test_what_follows_extreme_nesting_is_still_linked(path):
    for expression in ("f(" * DEEP + "1" + ")" * DEEP, "a" + ".b()" * DEEP):
        assert called({path: FRAMES[path] % expression}) & {"last", "last()", "A.last()"}


def test_long_chains_of_variables_classes_and_closures_end():
    source = "\n".join(
        [
            "function last() {}\nclass C0 { m() {} }",
            *(f"class C{n + 1} extends C{n} {{}}" for n in range(300)),
            "function run() { const v0 = new C300()",
            *(f"const v{n + 1} = v{n}" for n in range(2000)),
            "v2000.m(); " + "() => " * 2000 + "1; last(); return v2000 }",
        ]
    )

    assert "last" in called({"a.ts": source})


def test_cycles_of_types_and_modules_end():
    check(
        """--- a.ts
export * from "./b"
export { looped } from "./b"
type Knot = Knot
class A extends B { m() { return this.n() } }  // calls: B.n
class B extends A { n() { return this.m() } }  // calls: A.m
--- b.ts
export * from "./a"
export { looped } from "./a"
import { looped, missing } from "./a"
looped(missing())  // calls: none
"""
    )


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_source_with_pieces_cut_out_keeps_a_sound_graph(fixture):
    chance, whole = random.Random(fixture.stem), split_fixture(fixture.read_text())

    def damaged(text):
        start = chance.randint(0, len(text))
        return text[:start] + text[start + chance.choice((1, 5, 40)) :]

    for _ in range(5):
        files = {path: damaged(text) for path, text in whole.items()}
        linked = link_tree(files)
        ends = {end for link in linked.links for end in (link.source, link.target) if "::" in end}
        assert ends
        assert ends <= linked.symbols.keys()


@pytest.mark.parametrize("manifest", ["", "[", '{"compilerOptions": {"paths": 1}, "extends": 2}'])
def test_a_broken_manifest_configures_nothing(manifest):
    files = dict.fromkeys(("tsconfig.json", "package.json", "Cargo.toml", "go.mod"), manifest) | {
        "a.ts": 'import { g } from "lib"\nimport { f } from "./b"\nf(g)',
        "b.ts": "export function f() {}",
        "src/lib.rs": "use other::g;\nfn h() { g(); other::g(); h() }",
        "a.go": 'package a\nimport "x.org/y"\nfunc k() { y.G(); k() }',
    }

    assert called(files) == {"f", "h", "k"}

"""Files share what names resolve to, yet none depends on which were linked before it."""

import pytest

from rootward.v1.common_pb2 import CONFIDENCE_GUESS
from rootward_parser.index.project import name_hash
from tests.parser.resolution import check, link_tree


def links_of(path, files, before):
    linked = link_tree(files, order=lambda _: [*before, path])
    return sorted(link for link in linked.links if link.source.startswith(path))


@pytest.mark.parametrize("length", [5, 20, 40, 60])
def test_a_long_chain_ends_at_the_same_place_whoever_followed_it_first(length):
    steps = "".join(f"export const v{n + 1} = v{n}\n" for n in range(length))
    files = {
        "chain.ts": f"class A {{ run() {{}} }}\nconst v0 = new A()\n{steps}",
        "user.ts": f'import {{ v{length} }} from "./chain"\nv{length}.run()',
    }
    files |= {
        f"at{n}.ts": f'import {{ v{n} }} from "./chain"\nv{n}.run()' for n in range(1, length)
    }
    helpers = [f"at{n}.ts" for n in range(1, length)]

    assert links_of("user.ts", files, helpers) == links_of("user.ts", files, [])


def test_a_cycle_is_entered_anew_by_each_file():
    files = {
        "pair.ts": """class A { a() {} }
            class B { b() {} }
            export function one() { return maybe ? new A() : other() }
            export function other() { return maybe ? new B() : one() }""",
        "x.ts": 'import { one } from "./pair"\none().b()',
        "y.ts": 'import { other } from "./pair"\nother().a()',
    }

    alone = links_of("y.ts", files, [])

    assert "pair.ts::A.a" in {link.target for link in alone if link.confidence != CONFIDENCE_GUESS}
    assert links_of("y.ts", files, ["x.ts"]) == alone


def test_a_file_depends_on_all_that_a_shared_answer_was_read_from():
    files = {
        "Base.java": "class Base { void run() {} }",
        "Middle.java": "class Middle extends Base {}",
        "Leaf.java": "class Leaf extends Middle {}",
        "X.java": "class X { void f(Leaf leaf) { leaf.toString(); } }",
        "Y.java": "class Y { void f(Leaf leaf) { leaf.toString(); } }",
    }

    reads = link_tree(files).reads

    assert {name_hash("jvm:unit:Base.java"), name_hash("jvm:name:Middle")} <= reads["Y.java"]


def test_a_base_is_not_looked_for_among_what_it_would_pass_on():
    check(
        """--- Old.java
class Old { static class Snake extends Old {} }
--- Styles.java
class Styles {
  static class Snake extends Old {}
  static class Upper extends Snake {}  // inherits: Styles.Snake
}
"""
    )

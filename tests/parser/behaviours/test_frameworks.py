"""In a fixture, a comment `=> name > what serves it` states each symbol that starts on its line."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from rootward.enums import word
from rootward.v1.common_pb2 import SymbolKind
from tests.parser.resolution import link_tree, split_fixture

FIXTURES = sorted(Path(__file__).with_name("fixtures").iterdir())
KINDS = ("endpoint", "query", "handler", "command", "job")


def behaviours(files):
    linked, found = link_tree(files), defaultdict(list)
    for symbol_id, definition in linked.symbols.items():
        if (kind := word(SymbolKind, definition.kind)) in KINDS:
            targets = {link.target for link in linked.links if link.source == symbol_id}
            assert targets <= set(linked.symbols) | set(files)
            served = " ".join(sorted(target.partition("::")[2] for target in targets))
            name = definition.name if kind in ("endpoint", "query") else f"{kind} {definition.name}"
            place = symbol_id.partition("::")[0], definition.start_line
            found[place].append(f"{name} > {served}" if served else name)
    return {place: sorted(names) for place, names in found.items()}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_exactly_the_stated_behaviours_are_found(fixture):
    files = split_fixture(fixture.read_text())
    stated = {
        (path, number): sorted(claim[1].split("; "))
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (claim := re.search(r"(?:#|//) => (.*)", line))
    }
    assert behaviours(files) == stated
    assert behaviours({path: text.replace("\n", "\r\n") for path, text in files.items()}) == stated


def test_symbols_carry_what_is_known_and_namesakes_are_numbered():
    source = """\
from flask import Flask
app = Flask(__name__)
@app.get("/a")
@app.get("/a")
def a(db):
    db.execute("DELETE FROM carts WHERE id = ?")
@scheduler.scheduled_job("interval")
def sweep(): ...
"""
    symbols = link_tree({"m.py": source}).symbols
    assert symbols["m.py::GET /a#2"].attributes == {
        "framework": "flask",
        "method": "GET",
        "route": "/a",
    }
    assert symbols["m.py::job sweep"].attributes["schedule"] == "interval"
    query = symbols["m.py::a.DELETE carts"]
    assert (query.parent, query.signature) == ("a", "DELETE FROM carts WHERE id = ?")


def test_routers_mounted_in_each_other_end():
    lines = ["from fastapi import APIRouter", *(f"r{n} = APIRouter()" for n in range(12))]
    lines += [f"r{a}.include_router(r{b}, prefix='/{b}')" for a in range(12) for b in range(12)]
    (routes,) = behaviours({"m.py": "\n".join([*lines, "@r0.get('/x')", "def x(): ..."])}).values()
    assert 1 <= len(routes) <= 32

"""The record of what linking read, whatever is forgotten on the way and however it is searched."""

from array import array
from pathlib import Path

import pytest

from rootward_parser.frameworks import workspace
from rootward_parser.index import project, read_graph
from rootward_parser.index.project import RecordingProject, name_hash
from tests.parser.resolution import link_tree

TESTS = Path(__file__).parents[1]
FIXTURES = [*TESTS.glob("languages/fixtures/python_*"), *TESTS.glob("frameworks/crossings/*")]


@pytest.mark.parametrize("fixture", sorted(FIXTURES), ids=lambda path: path.stem)
def test_small_caches_give_the_same_links_and_reads(fixture, monkeypatch):
    roomy = link_tree(fixture)
    monkeypatch.setattr(project, "_GENERATION", 3)
    monkeypatch.setattr(project, "_MOST_LOOKUPS_KEPT", 1)
    monkeypatch.setattr(workspace, "_FILES_KEPT", 1)
    assert link_tree(fixture) == roomy


@pytest.mark.parametrize("limit", [0, 10**9], ids=["with numpy", "without"])
def test_a_name_leads_to_the_files_that_read_it_however_deeply(limit, monkeypatch):
    monkeypatch.setattr(read_graph, "_BYTES_WORTH_NUMPY", limit)
    recording = RecordingProject((), lambda _: (), lambda _: None)

    def chain(length):
        recording.lookup(f"link {length}")
        return length and recording.remember(length, chain, length - 1)

    files = {}
    for length in (2, 5, 0):
        chain(length)
        files[length] = recording.take_reads()
    graph = recording.graph()

    def readers(name):
        holding = graph.holding([name_hash(name)])
        return {length for length, node in files.items() if node in holding}

    assert readers("link 0") == {0, 2, 5}
    assert readers("link 2") == {2, 5}
    assert readers("link 3") == {5}
    assert readers("link 6") == set()


def test_the_halves_of_two_members_are_no_member():
    ends = array("i", [0, 0, 2]).tobytes()
    graph = read_graph.ReadGraph(bytes([0, 0, 1, 1, 1, 1, 0, 0]), ends)
    assert graph.holding([0x01010101]) == {0x01010101}

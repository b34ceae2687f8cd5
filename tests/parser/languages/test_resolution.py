"""Each fixture is a small repository whose comments say what its lines resolve to."""

from pathlib import Path

import pytest

from tests.parser.resolution import check

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.txt"))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_lines_resolve_as_their_comments_say(fixture):
    check(fixture)

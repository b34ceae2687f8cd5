"""Large and small writes find the same terms, by different code."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from rootward_vector.text.bulk import occurrences_in_bulk
from rootward_vector.text.occurrences import MOST_TEXTS, occurrences

WORDS = st.sampled_from(
    ["get", "Name", "_", "abcdefgh", "é", "用户", " ", "\n", "\0", ".", "7", "the"]
)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.lists(WORDS, max_size=30).map("".join), min_size=1, max_size=6))
@example([""])
@example(["é" * 40 + "a", "é" * 40 + "b", "a" * 63 + "b " + "a" * 64, "abcdefgh abcdefghi"])
def test_arrays_and_plain_python_agree(texts):
    encoded = [text.encode() for text in texts]

    assert occurrences_in_bulk(encoded, MOST_TEXTS) == tuple(occurrences(encoded))

"""Every occurrence of a term in some texts, each as one number, so that sorting makes an index.

The upper bits are the term's key, and the lower ones the position of its text in the list.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from rootward_vector.text.terms import tokenized

TEXT_BITS = 20
MOST_TEXTS = 1 << TEXT_BITS
_BULK_BYTES = 300_000
"""From this size on, arrays save more time than importing NumPy takes."""


class Occurrences(NamedTuple):
    ordered: "array[int]"
    lengths: list[int]
    """How many terms each text has."""


def key_of(term: str) -> int:
    """44 bits of a hash. One term in ten million would share its key, among a million others."""
    return xxh3_64_intdigest(term.encode()) & -MOST_TEXTS


def occurrences(texts: Sequence[bytes]) -> Occurrences:
    if sum(map(len, texts)) >= _BULK_BYTES:
        from rootward_vector.text.bulk import occurrences_in_bulk

        return Occurrences(*occurrences_in_bulk(texts, MOST_TEXTS))
    each = [tokenized(text).split(" ")[:-1] for text in texts]
    found = [key_of(term) | position for position, terms in enumerate(each) for term in terms]
    return Occurrences(array("Q", sorted(found)), list(map(len, each)))

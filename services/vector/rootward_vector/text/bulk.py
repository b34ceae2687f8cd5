"""`occurrences` for megabytes of text. Python sees each distinct word once, and NumPy the rest."""

from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from rootward_vector.text.terms import SEPARATORS, terms_of_words

Positions = NDArray[np.intp]
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 64


def occurrences_in_bulk(texts: Sequence[bytes], most_texts: int) -> tuple["array[int]", list[int]]:
    # The spaces at the end let the last word be read eight bytes at a time.
    joined = b" ".join([b"", *texts, b" " * 8]).translate(SEPARATORS)
    in_word = np.frombuffer(joined, np.uint8) != ord(" ")
    borders = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
    starts, ends = borders[::2], borders[1::2]
    text_ends = np.cumsum(np.fromiter(map(len, texts), np.intp) + 1)
    words_by_text = np.diff(starts.searchsorted(text_ends), prepend=0)
    text_of_word = np.repeat(np.arange(len(texts)), words_by_text)

    order, runs = _grouped(_hashes(joined, starts, ends))
    samples = order[runs]
    spans = map(slice, starts[samples].tolist(), ends[samples].tolist())
    terms = terms_of_words(map(joined.__getitem__, spans))
    sizes = np.array([each.count(" ") for each in terms], np.intp)
    listed = "".join(terms).encode().split(b" ")[:-1]
    keys = np.fromiter(map(xxh3_64_intdigest, listed), np.uint64) & ~np.uint64(most_texts - 1)

    # Each term of a distinct word occurs wherever that word does.
    repeats = np.repeat(np.diff(runs, append=len(order)), sizes)
    text_of_term = text_of_word[order][_ranges(np.repeat(runs, sizes), repeats)]
    found = np.repeat(keys, repeats) | text_of_term.astype(np.uint64)
    found.sort()
    return array("Q", found.tobytes()), np.bincount(text_of_term, minlength=len(texts)).tolist()


def _hashes(data: bytes, starts: Positions, ends: Positions) -> NDArray[np.uint64]:
    """Equal for equal words. A very long word is rare, and counts as unlike any other."""
    eight_bytes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    sizes = ends - starts
    hashes: NDArray[np.uint64] = eight_bytes[starts] & _FIRST_BYTES[sizes.clip(max=8)]
    longer = np.flatnonzero(sizes > 8)
    for done in range(8, _HASHED_BYTES, 8):
        left = sizes[longer] - done
        following = eight_bytes[starts[longer] + done] & _FIRST_BYTES[left.clip(max=8)]
        hashes[longer] = _mixed(hashes[longer]) ^ following
        longer = longer[left > 8]
    hashes[longer] = _mixed(starts[longer].astype(np.uint64))
    return hashes


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        values = values * _MIXER
        values ^= values >> np.uint64(32)
    return values


def _grouped(values: NDArray[np.uint64]) -> tuple[Positions, Positions]:
    """An order that brings nearly all equal values together, and where in it each run begins."""
    # Sorting with the positions in the low bits takes a third of the time of `argsort`.
    low = np.uint64((1 << len(values).bit_length()) - 1)
    marked = _mixed(values) & ~low | np.arange(len(values), dtype=np.uint64)
    order = (np.sort(marked) & low).astype(np.intp)
    ordered, is_first = values[order], np.ones(len(values), np.bool_)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return order, np.flatnonzero(is_first)


def _ranges(starts: Positions, sizes: Positions) -> Positions:
    """The numbers of all these ranges, one after another."""
    shifts: Positions = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))

"""One snapshot's words and vectors, as a few arrays.

The stores answer for one branch at a time, in a dozen calls. Hundreds of repositories can't be
asked that way, and their scores could not be compared.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray
from xxhash import xxh3_64_intdigest

from rootward.v1.common_pb2 import Meaning, Unit
from rootward_vector.scoring.snapshot import path_of
from rootward_vector.search.ranking import FIELD_WEIGHTS
from rootward_vector.stores import Corpus
from rootward_vector.text.documents import FILE, documents_of, is_peripheral
from rootward_vector.text.terms import folded, terms, tokenized

FORMAT = 1
"""Raise it when the arrays change, or the terms that a text gives."""
CORPORA = list(Corpus)
VECTOR_SCALE = 127
_DOCUMENT = np.dtype([("kind", "u1"), ("corpus", "u1"), ("aside", "?"), ("length", "<f4")])
_POSTING = np.dtype([("document", "<u4"), ("count", "<u2")])


def term_key(term: str) -> int:
    return xxh3_64_intdigest(term.encode())


def name_term(name: str) -> str:
    """No word has a colon."""
    return f"name:{folded(name)}"


def tag_term(tag: str) -> str:
    return f"tag:{tag}"


@dataclass(frozen=True)
class Postings:
    keys: NDArray[np.uint64]
    """Of each posting's term, in order."""
    rows: NDArray[np.void]

    @classmethod
    def of(cls, counted: Iterable[tuple[int, Mapping[str, int]]]) -> "Postings":
        keys, rows = list[int](), list[tuple[int, int]]()
        for document, counts in counted:
            keys += map(term_key, counts)
            rows += ((document, min(count, 0xFFFF)) for count in counts.values())
        return cls.joined([cls(np.array(keys, np.uint64), np.array(rows, _POSTING))])

    @classmethod
    def joined(cls, parts: Sequence["Postings"]) -> "Postings":
        keys = np.concatenate([part.keys for part in parts])
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], np.concatenate([part.rows for part in parts])[order])

    def renumbered(self, numbers: NDArray[np.intp]) -> "Postings":
        """Without the documents whose new number is negative."""
        new = numbers[self.rows["document"]]
        rows = self.rows[new >= 0]
        rows["document"] = new[new >= 0]
        return Postings(self.keys[new >= 0], rows)

    def find(self, keys: NDArray[np.uint64]) -> list[NDArray[np.void]]:
        starts, ends = self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right")
        return [self.rows[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]


@dataclass(frozen=True)
class Words:
    """What follows from the files alone."""

    digests: dict[str, str]
    """Of each file's unit, so that the next snapshot reads only those that differ."""
    ids: list[str]
    languages: list[str]
    documents: NDArray[np.void]
    postings: Postings

    @classmethod
    def of(cls, units: Iterable[Unit]) -> "Words":
        digests, ids, languages, rows, counted = {}, list[str](), [], [], []
        for unit in units:
            digests[unit.path] = unit.digest
            for symbol, document in zip(unit.symbols, documents_of(unit), strict=True):
                counts = Counter(tokenized(document.body).split())
                for field in "name", "place", "summary":
                    counts.update(
                        tokenized(getattr(document, field)).split() * FIELD_WEIGHTS[field]
                    )
                aside = bool(symbol.language) and is_peripheral(symbol)
                rows.append((symbol.kind, CORPORA.index(document.corpus), aside, counts.total()))
                if symbol.kind == FILE or document.corpus is not Corpus.TEXTS:
                    counts[name_term(symbol.name)] = 1
                counted.append((len(ids), counts))
                ids.append(symbol.id)
                languages.append(symbol.language)
        return cls(digests, ids, languages, np.array(rows, _DOCUMENT), Postings.of(counted))

    @classmethod
    def joined(cls, parts: Sequence["Words"]) -> "Words":
        postings, first = [], 0
        for part in parts:
            postings.append(part.postings.renumbered(np.arange(len(part.ids)) + first))
            first += len(part.ids)
        return cls(
            {path: digest for part in parts for path, digest in part.digests.items()},
            [each for part in parts for each in part.ids],
            [each for part in parts for each in part.languages],
            np.concatenate([part.documents for part in parts]),
            Postings.joined(postings),
        )

    def only(self, paths: Collection[str]) -> "Words":
        is_kept = np.array([path_of(each) in paths for each in self.ids], np.bool_)
        kept = np.flatnonzero(is_kept).tolist()
        return Words(
            {path: self.digests[path] for path in paths},
            [self.ids[at] for at in kept],
            [self.languages[at] for at in kept],
            self.documents[is_kept],
            self.postings.renumbered(np.where(is_kept, is_kept.cumsum() - 1, -1)),
        )


@dataclass(frozen=True)
class Meanings:
    """What enrichment adds, by the numbers of `Words`."""

    postings: Postings
    """Of tags, and of descriptions that a model wrote."""
    model: str
    embedded: NDArray[np.uint32]
    vectors: NDArray[np.int8]
    """Those of `embedded`, one after another."""

    @classmethod
    def of(
        cls, words: Words, meanings: Iterable[Meaning], model: str, vectors: Mapping[str, bytes]
    ) -> "Meanings":
        numbers = {each: at for at, each in enumerate(words.ids)}
        counted = (
            (numbers[each.symbol_id], Counter([*map(tag_term, each.tags), *_written(each)]))
            for each in meanings
            if each.symbol_id in numbers
        )
        embedded = [each for each in vectors if each in numbers]
        floats = np.frombuffer(b"".join(vectors[each] for each in embedded), "<f4")
        return cls(
            Postings.of(counted),
            model,
            np.array([numbers[each] for each in embedded], np.uint32),
            np.rint(floats * VECTOR_SCALE).astype(np.int8),
        )


def _written(meaning: Meaning) -> list[str]:
    """A description that no model wrote only repeats the symbol's own words."""
    return terms(meaning.description) if meaning.author else []


@dataclass(frozen=True)
class CompactIndex:
    version: str
    """Of the snapshot and its enrichment."""
    words: Words
    meanings: Meanings

    @cached_property
    def file_of(self) -> NDArray[np.intp]:
        """For each document, the number of its file's."""
        numbers = {each: at for at, each in enumerate(self.words.ids)}
        return np.array([numbers.get(path_of(i), at) for i, at in numbers.items()], np.intp)

    @cached_property
    def size(self) -> int:
        """Roughly its bytes in memory."""
        postings = len(self.words.postings.keys) + len(self.meanings.postings.keys)
        return 200 * len(self.words.ids) + 14 * postings + len(self.meanings.vectors)

    def pack(self) -> bytes:
        parts = {"version": self.version, "words": self.words, "meanings": self.meanings}
        return msgspec.msgpack.encode([FORMAT, parts], enc_hook=lambda array: array.tobytes())

    @classmethod
    def unpack(cls, data: bytes) -> "CompactIndex | None":
        """`None` if it is of another format or damaged, so that it is made again."""
        try:
            number, whole = msgspec.msgpack.decode(data)
            if number != FORMAT:
                return None
            words, meanings = (_unpacked(whole[part]) for part in ("words", "meanings"))
            return cls(whole["version"], Words(**words), Meanings(**meanings))
        except (msgspec.DecodeError, ValueError, TypeError, KeyError):
            return None


_ARRAYS: Mapping[str, DTypeLike] = {
    "keys": np.uint64,
    "rows": _POSTING,
    "documents": _DOCUMENT,
    "embedded": np.uint32,
    "vectors": np.int8,
}


def _unpacked(parts: dict[str, Any]) -> dict[str, Any]:
    for name, value in parts.items():
        if name in _ARRAYS:
            parts[name] = np.frombuffer(value, _ARRAYS[name])
        elif name == "postings":
            parts[name] = Postings(**_unpacked(value))
    return parts

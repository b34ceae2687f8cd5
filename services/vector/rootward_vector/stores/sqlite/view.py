"""One corpus of one snapshot, held in arrays and filled from the file as queries need it."""

import fnmatch
import math
import re
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward_vector.stores import FIELDS, Corpus, Field, Filter, Scores
from rootward_vector.stores.sqlite import postings
from rootward_vector.text.occurrences import MOST_TEXTS

_K1, _B = 1.2, 0.75
_ABSENT_TERMS = 5000
"""About how many terms are remembered as absent, of which queries could bring any number."""

Floats = NDArray[np.float32]
Positions = NDArray[np.intp]
_Boosts = tuple[int, ...]


_Slots = Callable[[sqlite3.Connection, str], Positions]
"""The slot of each occurrence of a term; see `postings`."""


def _slots_in_corpus(corpus: Corpus, db: sqlite3.Connection, term: str) -> Positions:
    found = postings.read(db, corpus, term)
    slots = [(np.frombuffer(block, np.int64) & (MOST_TEXTS - 1)) + first for first, block in found]
    return np.concatenate(slots) if slots else np.zeros(0, np.intp)


def _slots_in_descriptions(db: sqlite3.Connection, term: str) -> Positions:
    query = "SELECT group_concat(doc) FROM descriptions_terms WHERE term = ?"
    (listed,) = db.execute(query, (term,)).fetchone()
    return np.fromstring(listed or "", np.intp, sep=",") * len(FIELDS) + FIELDS.index("body")


class _Postings(NamedTuple):
    positions: Positions
    counts: Floats
    """How often each of these documents has the term, by field."""


class _Terms:
    """BM25F over the documents or meanings whose `numbers` stand at the view's `positions`."""

    def __init__(self, slots: _Slots, numbers: Positions, positions: Positions, lengths: Floats):
        order = np.argsort(numbers)
        self._slots = slots
        self._numbers = numbers[order]
        self._positions = positions[order]
        self._lengths = lengths
        self._postings: dict[str, _Postings] = {}
        self._dampings: dict[_Boosts, Floats | None] = {}
        self._worths: dict[tuple[str, _Boosts], tuple[Positions, Floats]] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def score(
        self, db: sqlite3.Connection, terms: Mapping[str, int], fields: Mapping[Field, int]
    ) -> Floats:
        scores = np.zeros(len(self._lengths), np.float32)
        boosts = tuple(fields.get(field, 0) for field in FIELDS)
        if boosts not in self._dampings:
            self._dampings[boosts] = self._damping(boosts)
        if (damping := self._dampings[boosts]) is None:
            return scores
        for term, repeats in terms.items():
            known = self._worths.get((term, boosts))
            positions, worth = known or self._worth(db, term, boosts, damping)
            scores[positions] += worth if repeats == 1 else repeats * worth
        return scores

    def _damping(self, boosts: _Boosts) -> Floats | None:
        lengths = self._lengths[:, np.array(boosts) > 0].sum(axis=1)
        if not (total := len(self._numbers)) or not lengths.any():
            return None
        damping: Floats = _K1 * (1 - _B + _B * lengths * total / lengths.sum())
        return damping

    def _worth(
        self, db: sqlite3.Connection, term: str, boosts: _Boosts, damping: Floats
    ) -> tuple[Positions, Floats]:
        """What the term adds to the score of each document that has it."""
        positions, counts = self._postings.get(term) or self._read(db, term)
        frequency = np.einsum("ij,j", counts, np.array(boosts, np.float32))
        having = int(np.count_nonzero(frequency))
        rarity = math.log1p((len(self._numbers) - having + 0.5) / (having + 0.5))
        found = positions, rarity * frequency / (frequency + damping[positions])
        if term in self._postings or len(self._worths) < len(self._postings) + _ABSENT_TERMS:
            self._worths[term, boosts] = found
        return found

    def _read(self, db: sqlite3.Connection, term: str) -> _Postings:
        if not len(slots := self._slots(db, term)):
            return _Postings(slots, np.zeros((0, len(FIELDS)), np.float32))
        numbers, fields = np.divmod(slots, len(FIELDS))
        at = np.searchsorted(self._numbers, numbers).clip(max=len(self._numbers) - 1)
        live = self._numbers[at] == numbers
        rows, row_of = np.unique(at[live], return_inverse=True)
        counts = np.bincount(row_of * len(FIELDS) + fields[live], minlength=len(rows) * len(FIELDS))
        found = _Postings(self._positions[rows], counts.reshape(-1, len(FIELDS)).astype(np.float32))
        self._postings[term] = found
        return found


class _Meanings(NamedTuple):
    position_of: dict[int, int]
    tagged: dict[str, list[int]]
    terms: _Terms


class CorpusView:
    def __init__(self, db: sqlite3.Connection, corpus: Corpus, snapshot: int) -> None:
        rows = db.execute(
            f"""SELECT id, path, language, kind, number, {", ".join(f"{f}_length" for f in FIELDS)}
                FROM documents WHERE shelf = ?1 AND since <= ?2 AND until > ?2 ORDER BY id""",
            (corpus, snapshot),
        ).fetchall()
        columns = list(zip(*rows, strict=True)) or [()] * (5 + len(FIELDS))
        self._ids: tuple[str, ...] = columns[0]
        self._paths, self._languages = _Labels(columns[1]), _Labels(columns[2])
        self._kinds = np.array(columns[3], np.intp)
        lengths = np.array(columns[5:], np.float32).T
        slots = partial(_slots_in_corpus, corpus)
        self._terms = _Terms(slots, np.array(columns[4], np.intp), np.arange(len(rows)), lengths)
        self._meanings: _Meanings | None = None
        self._vectors: dict[str, tuple[Positions, Floats]] = {}

    def __len__(self) -> int:
        return len(self._ids)

    def positions(self, ids: Iterable[str]) -> dict[str, int]:
        """Of those that it has."""
        known = self._position_of
        return {each: known[each] for each in ids if each in known}

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {symbol_id: position for position, symbol_id in enumerate(self._ids)}

    def ids(self, db: sqlite3.Connection, only: Filter) -> list[str]:
        return [
            self._ids[position] for position in np.flatnonzero(self._passing(db, only)).tolist()
        ]

    def match_words(
        self,
        db: sqlite3.Connection,
        terms: Mapping[str, int],
        fields: Mapping[Field, int],
        only: Filter,
        limit: int,
    ) -> Scores:
        return self._best(self._terms.score(db, terms, fields), self._passing(db, only), limit)

    def match_descriptions(
        self, db: sqlite3.Connection, terms: Mapping[str, int], only: Filter, limit: int
    ) -> Scores:
        if not (described := self._described(db).terms):
            return {}
        return self._best(described.score(db, terms, {"body": 1}), self._passing(db, only), limit)

    def nearest(
        self, db: sqlite3.Connection, model: str, vector: bytes, only: Filter, limit: int
    ) -> tuple[int, Callable[[], Scores]]:
        """How many vectors there are to compare, and what does so without the file."""
        query = np.frombuffer(vector, "<f4")
        if model not in self._vectors:
            position_of = self._described(db).position_of
            rows = db.execute(
                "SELECT number, vector FROM vectors WHERE model = ? AND length(vector) = ?",
                (model, len(vector)),
            )
            held = {position_of[number]: data for number, data in rows if number in position_of}
            matrix = np.frombuffer(b"".join(held.values()), "<f4").reshape(-1, len(query))
            self._vectors[model] = np.fromiter(held, np.intp), matrix
        positions, matrix = self._vectors[model]
        passing = self._passing(db, only)

        def compare() -> Scores:
            scores = np.zeros(len(self._ids), np.float32)
            # Not `@`: BLAS starts threads that cost more than they save at this size.
            scores[positions] = np.vecdot(matrix, query)
            return self._best(scores, passing, limit)

        return len(positions), compare

    def _described(self, db: sqlite3.Connection) -> _Meanings:
        if self._meanings is None:
            position_of: dict[int, int] = {}
            worded: dict[int, int] = {}
            tagged: dict[str, list[int]] = {}
            lengths = np.zeros((len(self._ids), len(FIELDS)), np.float32)
            for number, symbol_id, tags, terms in db.execute(
                "SELECT number, id, tags, terms FROM meanings"
            ):
                if (position := self._position_of.get(symbol_id)) is None:
                    continue
                position_of[number] = position
                for tag in tags.splitlines():
                    tagged.setdefault(tag, []).append(position)
                if terms:
                    worded[number] = position
                    lengths[position, FIELDS.index("body")] = terms.count(" ")
            rows = np.fromiter(worded, np.intp), np.fromiter(worded.values(), np.intp)
            self._meanings = _Meanings(
                position_of, tagged, _Terms(_slots_in_descriptions, *rows, lengths)
            )
        return self._meanings

    def _best(self, scores: Floats, passing: NDArray[np.bool_], limit: int) -> Scores:
        (found,) = ((scores > 0) & passing).nonzero()
        values = scores[found]
        if len(found) > limit:
            kept = values >= np.partition(values, -limit)[-limit]
            found, values = found[kept], values[kept]
        best = found[(-values).argsort(kind="stable")[:limit]]
        return dict(
            zip([self._ids[at] for at in best.tolist()], scores[best].tolist(), strict=True)
        )

    def _passing(self, db: sqlite3.Connection, only: Filter) -> NDArray[np.bool_]:
        passing = np.ones(len(self._ids), np.bool_)
        if only.kinds:
            passing &= np.isin(self._kinds, list(only.kinds))
        if only.languages:
            passing &= self._languages.where(only.languages.__contains__)
        if only.paths:
            patterns = (fnmatch.translate(path.replace("[", "[[]")) for path in only.paths)
            passing &= self._paths.where(re.compile("|".join(patterns)).match)
        if only.tags:
            tagged = self._described(db).tagged
            passing &= self._marked([at for tag in only.tags for at in tagged.get(tag, ())])
        if only.ids is not None:
            passing &= self._marked(list(self.positions(only.ids).values()))
        return passing

    def _marked(self, positions: list[int]) -> NDArray[np.bool_]:
        marks = np.zeros(len(self._ids), np.bool_)
        marks[positions] = True
        return marks


class _Labels:
    """A column of strings that repeat, so that a test runs once for each distinct one."""

    def __init__(self, values: tuple[str, ...]) -> None:
        self._distinct: dict[str, int] = {}
        codes = [self._distinct.setdefault(value, len(self._distinct)) for value in values]
        self._codes = np.array(codes, np.intp)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(value)) for value in self._distinct], np.bool_)[self._codes]

"""Which documents have which terms.

Each write adds a segment: the sorted `occurrences` of its documents' fields, in compressed blocks.
A *slot* names one field of one document: its number times the count of fields, plus the field's.
A segment's occurrences count slots from its `first` one.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from sqlite3 import Connection

import zstandard

from rootward.sqlite import Damaged
from rootward_vector.text.documents import FIELDS, Corpus
from rootward_vector.text.occurrences import MOST_TEXTS, TEXT_BITS, key_of

SCHEMA = """
    CREATE TABLE segments (
        key INTEGER PRIMARY KEY, shelf TEXT NOT NULL, first INTEGER NOT NULL, end INTEGER NOT NULL,
        size INTEGER NOT NULL);
    CREATE TABLE blocks (
        segment INTEGER NOT NULL, last_term INTEGER NOT NULL, data BLOB NOT NULL,
        PRIMARY KEY (segment, last_term))
"""
MOST_DOCUMENTS = MOST_TEXTS // len(FIELDS)
"""In one segment."""
_BLOCK = 512
_MERGED_UP_TO = 100_000
_SLOT = MOST_TEXTS - 1


def add(db: Connection, corpus: Corpus, documents: range, ordered: "array[int]") -> None:
    """Small segments merge with earlier ones of their size, so that edits leave only a few."""
    first, end = documents.start * len(FIELDS), documents.stop * len(FIELDS)
    query = "SELECT key, first, size FROM segments WHERE shelf = ? ORDER BY key DESC"
    for segment, earlier, size in db.execute(query, (corpus,)).fetchall():
        if size > min(2 * len(ordered), _MERGED_UP_TO - len(ordered)) or end - earlier > MOST_TEXTS:
            break
        moved = [each + first - earlier for each in ordered]
        first, ordered = earlier, array("Q", sorted([*_take(db, segment), *moved]))
        db.execute("DELETE FROM segments WHERE key = ?", (segment,))
    if ordered:
        query = "INSERT INTO segments (shelf, first, end, size) VALUES (?, ?, ?, ?)"
        _put(db, db.execute(query, (corpus, first, end, len(ordered))).lastrowid, ordered)


def read(db: Connection, corpus: Corpus, term: str) -> Iterator[tuple[int, memoryview]]:
    """The term's occurrences in each segment, with the segment's first slot."""
    key = key_of(term)
    query = """SELECT first, (SELECT data FROM blocks WHERE segment = key AND last_term >= ?
                              ORDER BY last_term LIMIT 1) FROM segments WHERE shelf = ?"""
    decompressor = zstandard.ZstdDecompressor()
    for first, data in db.execute(query, (key >> TEXT_BITS, corpus)):
        block = _unpacked(decompressor, data) if data else memoryview(b"")
        if found := block[bisect_left(block, key) : bisect_right(block, key | _SLOT)]:
            yield first, found


def forget(db: Connection, documents: Collection[int]) -> None:
    slots = sorted(n * len(FIELDS) + field for n in documents for field in range(len(FIELDS)))
    for segment, first, end in db.execute("SELECT key, first, end FROM segments").fetchall():
        gone = {slot - first for slot in slots[bisect_left(slots, first) : bisect_left(slots, end)]}
        if gone:
            kept = array("Q", [each for each in _take(db, segment) if each & _SLOT not in gone])
            _put(db, segment, kept)
            db.execute("UPDATE segments SET size = ? WHERE key = ?", (len(kept), segment))
    db.execute("DELETE FROM segments WHERE size = 0")


def _put(db: Connection, segment: int | None, ordered: "array[int]") -> None:
    """All of a term is in one block."""
    compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
    view, start, blocks = memoryview(ordered), 0, []
    while start < len(view):
        last = view[min(start + _BLOCK, len(view)) - 1]
        end = bisect_right(view, last | _SLOT, start)
        blocks.append((segment, last >> TEXT_BITS, compress(view[start:end])))
        start = end
    db.executemany("INSERT INTO blocks VALUES (?, ?, ?)", blocks)


def _take(db: Connection, segment: int) -> Iterator[int]:
    """Remove a segment's blocks, and give what they held."""
    query = "DELETE FROM blocks WHERE segment = ? RETURNING last_term, data"
    decompressor = zstandard.ZstdDecompressor()
    for _, data in sorted(db.execute(query, (segment,))):
        yield from _unpacked(decompressor, data)


def _unpacked(decompressor: zstandard.ZstdDecompressor, data: bytes) -> memoryview:
    try:
        return memoryview(decompressor.decompress(data)).cast("Q")
    except (zstandard.ZstdError, TypeError) as error:
        raise Damaged from error

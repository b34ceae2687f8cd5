"""One branch's tables and statements. The column `shelf` holds a `Corpus`."""

import json
import os
import sqlite3
from collections.abc import Collection, Sequence

from rootward.errors import Code, RootwardError
from rootward.sqlite import insert_rows
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.stores import FIELDS, KEPT_SNAPSHOTS, OPEN, Corpus, Described, Document
from rootward_vector.stores.sqlite import postings
from rootward_vector.text.occurrences import occurrences

VERSION = 2
"""Raise it when the tables change, or the terms that a text gives."""
_SWEEP_AT = 20_000


SCHEMA = f"""
    CREATE TABLE snapshots (number INTEGER PRIMARY KEY, whole INTEGER NOT NULL);
    CREATE TABLE revision (token BLOB NOT NULL);
    INSERT INTO revision VALUES (randomblob(8));
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL, path TEXT NOT NULL, kind INTEGER NOT NULL,
        language TEXT NOT NULL, shelf TEXT NOT NULL,
        {", ".join(f"{field}_length INTEGER NOT NULL" for field in FIELDS)},
        since INTEGER NOT NULL, until INTEGER NOT NULL);
    CREATE INDEX documents_by_path ON documents (path);
    CREATE INDEX documents_by_end ON documents (until) WHERE until < {OPEN};
    {postings.SCHEMA};
    CREATE TABLE meanings (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, tags TEXT NOT NULL,
        terms TEXT NOT NULL, message BLOB NOT NULL);
    CREATE TABLE vectors (number INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
    CREATE INDEX vectors_by_model ON vectors (model);
    CREATE VIRTUAL TABLE descriptions USING fts5(body, content='', columnsize=0, tokenize='ascii');
    CREATE VIRTUAL TABLE descriptions_terms USING fts5vocab(descriptions, instance)
"""


def holds(db: sqlite3.Connection, snapshot: int) -> bool:
    found = db.execute("SELECT 1 FROM snapshots WHERE number = ? AND whole", (snapshot,))
    return found.fetchone() is not None


def meanings(
    db: sqlite3.Connection, snapshot: int, ids: Collection[str], tags: Collection[str]
) -> list[EmbeddedMeaning]:
    # Documents are indexed by path alone, to keep the file small; an id begins with its path.
    paths = {path for each in ids for path in (each, each.partition("::")[0])}
    named = """AND path IN (SELECT value FROM json_each(:paths))
               AND id IN (SELECT value FROM json_each(:ids))"""
    rows = db.execute(
        f"""SELECT tags, message FROM meanings WHERE id IN (
                SELECT id FROM documents WHERE since <= :at AND +until > :at {named if ids else ""})
            ORDER BY id""",
        {"at": snapshot, "ids": json.dumps(list(ids)), "paths": json.dumps(list(paths))},
    )
    return [
        EmbeddedMeaning.FromString(message)
        for held, message in rows
        if not tags or any(tag in tags for tag in held.splitlines())
    ]


def begin(db: sqlite3.Connection, snapshot: int, empty: bool, kept: Collection[int]) -> None:
    if db.execute("DELETE FROM snapshots WHERE number >= ?", (snapshot,)).rowcount:
        db.execute("UPDATE documents SET since = 0, until = 0 WHERE since >= ?", (snapshot,))
        db.execute(
            f"UPDATE documents SET until = {OPEN} WHERE until >= ? AND until < {OPEN}", (snapshot,)
        )
    if empty:
        db.execute(f"UPDATE documents SET until = ? WHERE until = {OPEN}", (snapshot,))
    whole = empty or snapshot == 1 or holds(db, snapshot - 1)
    db.execute("INSERT INTO snapshots VALUES (?, ?)", (snapshot, whole))
    _sweep(db, max(0, snapshot - KEPT_SNAPSHOTS), kept)
    touch(db)


def write(
    db: sqlite3.Connection, snapshot: int, dropped: Collection[str], documents: Sequence[Document]
) -> None:
    if db.execute("SELECT max(number) FROM snapshots").fetchone() != (snapshot,):
        message = f"Snapshot {snapshot} of the text index is not open for writing; index again."
        raise RootwardError(Code.CONFLICT, message)
    db.executemany(
        """UPDATE documents SET since = iif(since = ?1, 0, since), until = iif(since = ?1, 0, ?1)
           WHERE path = ?2 AND until > ?1""",
        [(snapshot, path) for path in dropped],
    )
    written = {
        symbol_id
        for path in {document.path for document in documents}.difference(dropped)
        for (symbol_id,) in db.execute(
            "SELECT id FROM documents WHERE path = ? AND until > ?", (path, snapshot)
        )
    }
    for corpus in Corpus:
        new = [d for d in documents if d.corpus is corpus and d.id not in written]
        for start in range(0, len(new), postings.MOST_DOCUMENTS):
            _add(db, snapshot, corpus, new[start : start + postings.MOST_DOCUMENTS])
    touch(db)


def _add(
    db: sqlite3.Connection, snapshot: int, corpus: Corpus, documents: Sequence[Document]
) -> None:
    (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM documents").fetchone()
    numbers = range(first, first + len(documents))
    ordered, lengths = occurrences([text for d in documents for text in d[5:]])
    postings.add(db, corpus, numbers, ordered)
    listing = list(zip(*documents, strict=True))[:4]
    by_field = [lengths[field :: len(FIELDS)] for field in range(len(FIELDS))]
    same = [[value] * len(documents) for value in (corpus.value, snapshot, OPEN)]
    insert_rows(db, "documents", [numbers, *listing, same[0], *by_field, *same[1:]])


def write_meanings(db: sqlite3.Connection, batch: Sequence[Described]) -> None:
    _forget_meanings(db, [described.meaning.meaning.symbol_id for described in batch])
    for whole, terms in {d.meaning.meaning.symbol_id: d for d in batch}.values():
        meaning = whole.meaning
        bare = EmbeddedMeaning(meaning=meaning, model=whole.model, digest=whole.digest)
        number = db.execute(
            "INSERT INTO meanings (id, tags, terms, message) VALUES (?, ?, ?, ?)",
            (meaning.symbol_id, "\n".join(meaning.tags), terms, bare.SerializeToString()),
        ).lastrowid
        if terms:
            db.execute("INSERT INTO descriptions (rowid, body) VALUES (?, ?)", (number, terms))
        if whole.vector:
            db.execute("INSERT INTO vectors VALUES (?, ?, ?)", (number, whole.model, whole.vector))
    touch(db)


def _forget_meanings(db: sqlite3.Connection, ids: Sequence[str]) -> None:
    gone = db.execute(
        "DELETE FROM meanings WHERE id IN (SELECT value FROM json_each(?)) RETURNING number, terms",
        (json.dumps(ids),),
    ).fetchall()
    db.executemany("DELETE FROM vectors WHERE number = ?", [row[:1] for row in gone])
    db.executemany(
        "INSERT INTO descriptions (descriptions, rowid, body) VALUES ('delete', ?, ?)",
        sorted(row for row in gone if row[1]),
    )


def _sweep(db: sqlite3.Connection, horizon: int, kept: Collection[int]) -> None:
    """Remove what no kept snapshot has, once there is enough to pay for reading every posting."""
    older = [number for number in kept if number < horizon]
    ended = f"""FROM documents WHERE until <= {horizon} AND until < {OPEN} AND NOT EXISTS (
                SELECT 1 FROM json_each('{older}') WHERE since <= value AND value < until)"""
    if db.execute(f"SELECT count(*) {ended}").fetchone()[0] < _SWEEP_AT:
        return
    postings.forget(db, [number for (number,) in db.execute(f"SELECT number {ended}")])
    db.execute(f"DELETE {ended}")
    dropped = "number < ? AND number NOT IN (SELECT value FROM json_each(?))"
    db.execute(f"DELETE FROM snapshots WHERE {dropped}", (horizon, json.dumps(older)))
    orphans = db.execute("SELECT id FROM meanings WHERE id NOT IN (SELECT id FROM documents)")
    _forget_meanings(db, [symbol_id for (symbol_id,) in orphans])


def touch(db: sqlite3.Connection) -> None:
    """Tell readers, in any process, that what they keep in memory is out of date."""
    db.execute("UPDATE revision SET token = ?", (os.urandom(8),))

"""The SQLite store's tables, and the transactions that change them."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import NamedTuple

from rootward.sqlite import insert_rows
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_graph.stores import OPEN, UnitPart

VERSION = 4
# The `key` of a unit is that of its version, so the branches that hold one have the same.
SCHEMA = """
CREATE TABLE lines (
    key INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT, repository TEXT, name TEXT, family INTEGER,
    head INTEGER DEFAULT 0, draft TEXT, drafting INTEGER DEFAULT 0,
    UNIQUE (tenant, repository, name)
);
CREATE TABLE snapshots (line INTEGER, number INTEGER, body BLOB, PRIMARY KEY (line, number));
CREATE TABLE last_version (key INTEGER);
INSERT INTO last_version VALUES (0);
CREATE TABLE units (
    line INTEGER, path TEXT, since INTEGER, until INTEGER, key INTEGER,
    digest TEXT, content_hash TEXT, language TEXT, symbols INTEGER, edges INTEGER,
    PRIMARY KEY (line, path, since)
) WITHOUT ROWID;
CREATE INDEX units_by_key ON units (key, line, until);
CREATE TABLE ids (key INTEGER PRIMARY KEY, family INTEGER, id TEXT, UNIQUE (family, id));
CREATE TABLE symbols (
    id INTEGER, unit INTEGER, family INTEGER, name TEXT, kind INTEGER,
    is_test INTEGER, body BLOB, UNIQUE (id, unit)
);
CREATE INDEX symbols_by_unit ON symbols (unit);
CREATE INDEX symbols_by_name ON symbols (family, name);
CREATE TABLE edges (
    source INTEGER, unit INTEGER, line INTEGER, kind INTEGER, target INTEGER, confidence INTEGER,
    flows BLOB, PRIMARY KEY (source, unit, line, kind, target)
) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target, confidence)
"""
_VERSION = "key, digest, content_hash, language, symbols, edges"


class Place(NamedTuple):
    branch: int | None
    family: int | None
    """Stands for the repository, in what its branches share."""


def among(parameter: str) -> str:
    return f"IN (SELECT value FROM json_each(:{parameter}))"


def place_of(db: Connection, scope: Scope) -> Place:
    query = "SELECT key, family FROM lines WHERE tenant = ? AND repository = ? AND name = ?"
    row = db.execute(query, (scope.tenant, scope.repository, scope.line)).fetchone()
    return Place(*row) if row else Place(None, None)


def begin(db: Connection, scope: Scope, draft: str, base: Scope | None) -> set[str]:
    if not (branch := place_of(db, scope).branch):
        query = "INSERT INTO lines (tenant, repository, name) VALUES (?, ?, ?)"
        branch = db.execute(query, (scope.tenant, scope.repository, scope.line)).lastrowid
        query = """UPDATE lines SET family = (SELECT coalesce(max(family), ?3) FROM lines
                   WHERE tenant = ?1 AND repository = ?2) WHERE key = ?3"""
        db.execute(query, (scope.tenant, scope.repository, branch))
    (abandoned,) = db.execute("SELECT drafting FROM lines WHERE key = ?", (branch,)).fetchone()
    db.execute("UPDATE lines SET draft = ?, drafting = true WHERE key = ?", (draft, branch))
    here, gone = {"branch": branch, "at": scope.snapshot}, set[str]()
    if abandoned:
        db.execute(f"UPDATE units SET until = {OPEN} WHERE line = :branch AND until = :at", here)
        gone = _drop(db, "line = :branch AND since = :at", here)
    if base:
        query = f"""INSERT INTO units SELECT :branch, path, :at, {OPEN}, {_VERSION} FROM units
                    WHERE line = :base AND since <= :number AND until > :number"""
        db.execute(query, here | {"base": place_of(db, base).branch, "number": base.snapshot})
    return gone


def write(db: Connection, scope: Scope, parts: Sequence[UnitPart], removed: Sequence[str]) -> None:
    db.execute("PRAGMA cache_size = -12000")
    branch, family = place_of(db, scope)
    firsts = {part.path: part for part in parts if not part.continued}
    given = {"branch": branch, "at": scope.snapshot, "paths": json.dumps([*removed, *firsts])}
    replaced = f"line = :branch AND path {among('paths')}"
    _drop(db, f"{replaced} AND since = :at", given)
    db.execute(f"UPDATE units SET until = :at WHERE {replaced} AND until = {OPEN}", given)

    shared = _share(db, scope, branch, firsts.values())
    new = [part for path, part in firsts.items() if path not in shared]
    query = "UPDATE last_version SET key = key + ? RETURNING key"
    (last,) = db.execute(query, (len(new),)).fetchone()
    versions = list(zip(range(last - len(new) + 1, last + 1), new, strict=True))
    db.executemany(
        f"INSERT INTO units VALUES (?, ?, ?, {OPEN}, ?, ?, ?, ?, ?, ?)",
        [
            (branch, p.path, scope.snapshot, key, *p[1:4], len(p.ids), len(p.links.sources))
            for key, p in versions
        ],
    )
    _add(db, family, versions)
    for part in parts:
        if part.continued:
            _continue(db, family, given | {"path": part.path, "language": part.language}, part)


def _share(db: Connection, scope: Scope, branch: int | None, parts: Iterable[UnitPart]) -> set[str]:
    """Add the units whose versions some published snapshot has, and return their paths."""
    query = f"""
        INSERT OR IGNORE INTO units
        SELECT :branch, u.path, :at, {OPEN}, u.key, digest, content_hash, language, symbols, edges
        FROM lines l CROSS JOIN json_each(:wanted) w
        CROSS JOIN units u ON u.line = l.key AND u.path = w.key AND u.since <= l.head
        WHERE tenant = :tenant AND repository = :repository AND head > 0
        AND digest || ' ' || content_hash = w.value RETURNING path"""
    wanted = json.dumps({p.path: f"{p.digest} {p.content_hash}" for p in parts if p.digest})
    given = {"tenant": scope.tenant, "repository": scope.repository, "at": scope.snapshot}
    return {path for (path,) in db.execute(query, given | {"branch": branch, "wanted": wanted})}


def _continue(
    db: Connection, family: int | None, given: Mapping[str, object], part: UnitPart
) -> None:
    unit = "line = :branch AND path = :path AND since = :at"
    keys = db.execute(f"SELECT key FROM units WHERE {unit}", given)
    _add(db, family, [(key, part) for (key,) in keys])
    query = f"""UPDATE units SET language = coalesce(language, :language),
                symbols = (SELECT count(*) FROM symbols WHERE unit = units.key),
                edges = (SELECT count(*) FROM symbols s CROSS JOIN edges e
                         ON e.source = s.id AND e.unit = s.unit WHERE s.unit = units.key)
                WHERE {unit}"""
    db.execute(query, given)


def _add(db: Connection, family: int | None, versions: Sequence[tuple[int, UnitPart]]) -> None:
    if not versions:
        return
    symbols = [symbol for _, part in versions for symbol in part.symbols]
    ids = [each for _, part in versions for each in part.ids]
    sources, lines, kinds, targets, confidences, flows = (
        list(chain(*columns)) for columns in zip(*(p.links for _, p in versions), strict=True)
    )
    key_of = _intern(db, family, {*ids, *sources, *targets}).__getitem__
    # The sqlite3 module binds bytearray and int directly, but looks for adapters for the rest.
    symbol_columns: list[Sequence[object]] = [
        list(map(key_of, ids)),
        list(chain(*([key] * len(part.ids) for key, part in versions))),
        [family] * len(ids),
        [symbol.name for symbol in symbols],
        [symbol.kind for symbol in symbols],
        [int(symbol.is_test) for symbol in symbols],
        [bytearray(symbol.SerializeToString()) for symbol in symbols],
    ]
    insert_rows(db, "symbols", symbol_columns)
    units = list(chain(*([key] * len(part.links.sources) for key, part in versions)))
    sources, targets = list(map(key_of, sources)), list(map(key_of, targets))
    flows = [bytearray(each) if each else 0 for each in flows]
    insert_rows(db, "edges", [sources, units, lines, kinds, targets, confidences, flows])


def _intern(db: Connection, family: int | None, ids: Iterable[str]) -> dict[str, int]:
    ordered = sorted(ids)
    query = """SELECT i.key FROM json_each(?) j
               LEFT JOIN ids i ON i.family = ? AND i.id = j.value ORDER BY j.rowid"""
    found = db.execute(query, (json.dumps(ordered), family)).fetchall()
    keys = {name: key for name, (key,) in zip(ordered, found, strict=True) if key}
    new = [name for name in ordered if name not in keys]
    (first,) = db.execute("SELECT coalesce(max(key), 0) + 1 FROM ids").fetchone()
    numbers = range(first, first + len(new))
    insert_rows(db, "ids", [numbers, [family] * len(new), new])
    keys.update(zip(new, numbers, strict=True))
    return keys


def publish(db: Connection, snapshot: Snapshot) -> None:
    branch, number = place_of(db, snapshot.scope).branch, snapshot.scope.snapshot
    body = snapshot.SerializeToString()
    db.execute("INSERT INTO snapshots VALUES (?, ?, ?)", (branch, number, body))
    db.execute("UPDATE lines SET head = ?, drafting = false WHERE key = ?", (number, branch))


def collect(db: Connection, scope: Scope, kept: Collection[int]) -> set[str]:
    given = {"branch": place_of(db, scope).branch, "kept": json.dumps(list(kept))}
    db.execute(f"DELETE FROM snapshots WHERE line = :branch AND number NOT {among('kept')}", given)
    unused = f"""line = :branch AND until < {OPEN} AND NOT EXISTS (
                 SELECT 1 FROM json_each(:kept) WHERE since <= value AND value < until)"""
    return _drop(db, unused, given)


def delete(db: Connection, scope: Scope) -> None:
    lines = "FROM lines WHERE tenant = ? AND repository = ?"
    for rows in (
        f"edges WHERE source IN (SELECT key FROM ids WHERE family IN (SELECT family {lines}))",
        *(f"{table} WHERE family IN (SELECT family {lines})" for table in ("symbols", "ids")),
        *(f"{table} WHERE line IN (SELECT key {lines})" for table in ("units", "snapshots")),
        f"lines WHERE key IN (SELECT key {lines})",
    ):
        db.execute(f"DELETE FROM {rows}", (scope.tenant, scope.repository))


def delete_branch(db: Connection, scope: Scope) -> None:
    branch, family = place_of(db, scope)
    if db.execute("SELECT count(*) FROM lines WHERE family = ?", (family,)).fetchone() == (1,):
        delete(db, scope)
        return
    _drop(db, "line = :branch", {"branch": branch})
    db.execute("DELETE FROM snapshots WHERE line = ?", (branch,))
    db.execute("DELETE FROM lines WHERE key = ?", (branch,))


def _drop(db: Connection, condition: str, given: Mapping[str, object]) -> set[str]:
    """Delete units, then the versions and ids that nothing else has. Returns content hashes."""
    units = db.execute(f"DELETE FROM units WHERE {condition} RETURNING key, content_hash", given)
    hashes = dict(units.fetchall())
    query = """SELECT value FROM json_each(?)
               WHERE NOT EXISTS (SELECT 1 FROM units u WHERE u.key = value)"""
    for (unit,) in db.execute(query, (json.dumps(list(hashes)),)).fetchall():
        edges = """DELETE FROM edges WHERE unit = :unit
                   AND source IN (SELECT id FROM symbols WHERE unit = :unit)
                   RETURNING source, target"""
        mentioned = {key for row in db.execute(edges, {"unit": unit}) for key in row}
        symbols = db.execute("DELETE FROM symbols WHERE unit = ? RETURNING id", (unit,))
        mentioned.update(key for (key,) in symbols)
        db.execute(
            f"""DELETE FROM ids WHERE key {among("keys")}
                AND NOT EXISTS (SELECT 1 FROM symbols WHERE id = ids.key)
                AND NOT EXISTS (SELECT 1 FROM edges WHERE target = ids.key)
                AND NOT EXISTS (SELECT 1 FROM edges WHERE source = ids.key)""",
            {"keys": json.dumps(list(mentioned))},
        )
    return set(hashes.values())

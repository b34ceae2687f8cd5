"""The graph in one SQLite file.

Ids are interned, so an edge is a few small integers. A branch has a row for each unit, with
its `since` and `until`, so replacing a file closes one row and a new branch copies no edge.
"""

import json
from collections.abc import Collection, Sequence
from itertools import starmap
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from rootward.sqlite import Database
from rootward.v1.common_pb2 import CONFIDENCE_GUESS, Scope, Snapshot, Symbol
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, DIRECTION_UNSPECIFIED, Direction
from rootward_graph.stores import Branch, Follow, Link, StoredUnit, SymbolFilter, Totals, UnitPart
from rootward_graph.stores.sqlite import writing
from rootward_graph.stores.sqlite.writing import among

_VISIBLE = "u.line = :branch AND u.since <= :at AND u.until > :at"
# `CROSS JOIN` fixes the order of the loops: the planner has no statistics to choose by.
_BY_ID = """ids i CROSS JOIN symbols s ON s.id = i.key CROSS JOIN units u ON u.key = s.unit
            WHERE i.family = :family"""
_BY_NAME = "symbols s CROSS JOIN units u ON u.key = s.unit WHERE s.family = :family"
_BY_UNIT = "units u CROSS JOIN symbols s ON s.unit = u.key WHERE true"
_WAYS = ((DIRECTION_OUT, "source", "target"), (DIRECTION_IN, "target", "source"))


class SqliteStore:
    def __init__(self, path: Path) -> None:
        # Large pages take fewer system calls to load a repository.
        self._database = Database(
            path, writing.SCHEMA, writing.VERSION, derived=True, page_size=16384
        )

    def close(self) -> None:
        self._database.close()

    async def branches(self, scope: Scope) -> list[Branch]:
        query = """SELECT name, head, draft, drafting FROM lines
                   WHERE tenant = :tenant AND repository = :repository ORDER BY key"""
        return [Branch(n, h, d, bool(open_)) for n, h, d, open_ in await self._rows(scope, query)]

    async def snapshot(self, scope: Scope) -> Snapshot | None:
        query = """
            SELECT body FROM snapshots s JOIN (
                SELECT key, head FROM lines WHERE tenant = ?1 AND repository = ?2
                AND head > 0 AND ?3 IN ('', name) ORDER BY key LIMIT 1
            ) l ON s.line = l.key AND s.number = iif(?4, ?4, l.head)"""
        given = scope.tenant, scope.repository, scope.line, scope.snapshot
        rows = await self._database.rows(query, *given)
        return Snapshot.FromString(rows[0][0]) if rows else None

    async def snapshots(self, scope: Scope) -> list[Snapshot]:
        rows = await self._rows(scope, "SELECT body FROM snapshots WHERE line = :branch")
        return [Snapshot.FromString(body) for (body,) in rows]

    async def begin(self, scope: Scope, draft: str, base: Scope | None = None) -> set[str]:
        return await self._database.write(lambda db: writing.begin(db, scope, draft, base))

    async def write(self, scope: Scope, parts: Sequence[UnitPart], removed: Sequence[str]) -> None:
        await self._database.write(lambda db: writing.write(db, scope, parts, removed))

    async def changed(self, scope: Scope, since: int) -> list[str]:
        after = f"BETWEEN {since + 1:d} AND :at"
        query = f"""SELECT DISTINCT path FROM units
                    WHERE line = :branch AND (since {after} OR until {after})"""
        return [path for (path,) in await self._rows(scope, query)]

    async def growth(self, scope: Scope) -> list[Totals]:
        query = """SELECT language, sum(sign), sum(sign * symbols), sum(sign * edges) FROM (
                       SELECT *, iif(since = :at, 1, -1) AS sign FROM units
                       WHERE line = :branch AND (since = :at OR until = :at)
                   ) GROUP BY language"""
        return [Totals(*row) for row in await self._rows(scope, query)]

    async def publish(self, snapshot: Snapshot) -> None:
        await self._database.write(lambda db: writing.publish(db, snapshot))

    async def collect(self, scope: Scope, kept: Collection[int]) -> set[str]:
        return await self._database.write(lambda db: writing.collect(db, scope, kept))

    async def contents(self, scope: Scope, among: Collection[str]) -> set[str]:
        query = """SELECT content_hash FROM lines l CROSS JOIN units u ON u.line = l.key
                   WHERE tenant = :tenant AND repository = :repository
                   AND content_hash IN (SELECT value FROM json_each(:hashes))"""
        return {found for (found,) in await self._rows(scope, query, hashes=among)}

    async def delete(self, scope: Scope) -> None:
        await self._database.write(lambda db: writing.delete(db, scope))

    async def delete_branch(self, scope: Scope) -> None:
        await self._database.write(lambda db: writing.delete_branch(db, scope))

    async def units(self, scope: Scope, paths: Sequence[str] = ()) -> list[StoredUnit]:
        query = f"SELECT path, digest, content_hash FROM units u WHERE {_VISIBLE}"
        query += f" AND path {among('paths')}" if paths else ""
        return list(map(StoredUnit._make, await self._rows(scope, query, paths=paths)))

    async def names(self, scope: Scope) -> list[str]:
        query = f"SELECT DISTINCT s.name FROM {_BY_NAME} AND {_VISIBLE}"
        return [name for (name,) in await self._rows(scope, query)]

    async def symbols(self, scope: Scope, wanted: SymbolFilter) -> list[Symbol]:
        tables = _BY_ID if wanted.ids else _BY_NAME if wanted.names else _BY_UNIT
        lists = {
            "ids": ("i.id", wanted.ids),
            "paths": ("u.path", wanted.paths),
            "names": ("+s.name" if wanted.ids else "s.name", wanted.names),
            "kinds": ("s.kind", wanted.kinds),
        }
        query = f"SELECT s.body FROM {tables} AND {_VISIBLE}"
        query += "".join(f" AND {col} {among(n)}" for n, (col, given) in lists.items() if given)
        query += " AND NOT s.is_test" if wanted.exclude_tests else ""
        rows = await self._rows(scope, query, **{n: given for n, (_, given) in lists.items()})
        return [Symbol.FromString(body) for (body,) in rows]

    async def links(
        self,
        scope: Scope,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> list[Link]:
        if sources and targets:
            ends = f"e.source IN {_keys('sources')} AND +e.target IN {_keys('targets')}"
        elif sources:
            ends = f"e.source IN {_keys('sources')}"
        elif targets:
            ends = f"e.target IN {_keys('targets')}"
        else:
            in_paths = f"{_BY_UNIT} AND {_VISIBLE} AND u.path {among('paths')}"
            ends = f"e.source IN (SELECT s.id FROM {in_paths})"
        query = f"""
            SELECT a.id, e.line, e.kind, b.id, e.confidence, iif(e.flows = 0, x'', e.flows)
            FROM edges e CROSS JOIN units u ON u.key = e.unit
            CROSS JOIN ids a ON a.key = e.source CROSS JOIN ids b ON b.key = e.target
            WHERE {ends} AND {_followed(follow)}"""
        rows = await self._rows(
            scope, query, sources=sources, targets=targets, paths=paths, kinds=follow.kinds
        )
        return list(starmap(Link, rows))

    async def step(
        self,
        scope: Scope,
        frontier: Sequence[str],
        direction: Direction.ValueType,
        follow: Follow,
        limit: int,
    ) -> list[str]:
        steps = " UNION ALL ".join(
            f"""SELECT e.{far} AS key FROM edges e CROSS JOIN units u ON u.key = e.unit
                WHERE e.{near} IN {_keys("frontier")} AND {_followed(follow)}"""
            for way, near, far in _WAYS
            if direction in (way, DIRECTION_UNSPECIFIED)
        )
        query = f"""
            SELECT i.id FROM (SELECT DISTINCT key FROM ({steps})) step
            CROSS JOIN ids i ON i.key = step.key CROSS JOIN symbols s ON s.id = i.key
            CROSS JOIN units u ON u.key = s.unit
            WHERE {_VISIBLE} ORDER BY s.is_test, i.id LIMIT {limit:d}"""
        rows = await self._rows(scope, query, frontier=frontier, kinds=follow.kinds)
        return [found for (found,) in rows]

    async def _rows(self, scope: Scope, query: str, **given: str | Collection[Any]) -> list[Any]:
        return await self._database.look_up(
            lambda db: db.execute(query, _parameters(db, scope, given)).fetchall()
        )


def _keys(parameter: str) -> str:
    return f"(SELECT key FROM ids WHERE family = :family AND id {among(parameter)})"


def _followed(follow: Follow) -> str:
    kinds = f" AND +e.kind {among('kinds')}" if follow.kinds else ""
    return _VISIBLE + kinds + ("" if follow.guesses else f" AND e.confidence != {CONFIDENCE_GUESS}")


def _parameters(db: Connection, scope: Scope, given: dict[str, Any]) -> dict[str, Any]:
    return {
        "tenant": scope.tenant,
        "repository": scope.repository,
        **writing.place_of(db, scope)._asdict(),
        "at": scope.snapshot,
    } | {name: v if isinstance(v, str) else json.dumps(list(v)) for name, v in given.items()}

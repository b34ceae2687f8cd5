"""The graph in Memgraph, in the Cypher that it shares with Neo4j.

    (:Unit)-[:HAS]->(:Version)-[:HOLDS]->(:Symbol)-[:OF]->(:Id)-[:EDGE]->(:Id)

Only a `Unit` belongs to a branch, and carries `since` and `until`. A symbol or edge names its
version, and is in the snapshots that hold that. An `Id` outlives the versions of its symbol, so
the edges from other files stay as they are when a file is replaced.
"""

from base64 import b64decode
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from rootward.v1.common_pb2 import CONFIDENCE_GUESS, Scope, Snapshot, Symbol
from rootward.v1.graph_pb2 import DIRECTION_IN, DIRECTION_OUT, Direction
from rootward_graph.stores import Branch, Follow, Link, StoredUnit, SymbolFilter, Totals, UnitPart
from rootward_graph.stores.memgraph import writing
from rootward_graph.stores.memgraph.bolt import NODES_AT_ONCE, Bolt, run
from rootward_graph.stores.memgraph.keys import Keys

# `WITH` after each look-up keeps a planner from starting at the other end of the pattern.
_IDS = "UNWIND $keys AS key MATCH (a:Id {key: key}) WITH a"
_VISIBLE = "u.since <= $at AND u.until > $at"
_UNITS = "UNWIND $units AS key MATCH (u:Unit {key: key})"
_ALL_UNITS = "MATCH (u:Unit {line: $branch})"
_VERSIONS = f"WHERE {_VISIBLE} WITH u MATCH (u)-[:HAS]->(v) WITH v"
_ARROWS = {DIRECTION_OUT: "-[e:EDGE]->", DIRECTION_IN: "<-[e:EDGE]-"}
_FOLLOWED = "e.confidence <> $hidden AND (size($kinds) = 0 OR e.kind IN $kinds)"
_UNITS_AT_ONCE = 200


class MemgraphStore:
    def __init__(self, bolt: Bolt) -> None:
        self._bolt = bolt

    async def branches(self, scope: Scope) -> list[Branch]:
        query = """MATCH (l:Line {repository: $repository}) WITH l ORDER BY l.position
                   RETURN l.name, l.head, l.draft, l.drafting"""
        return list(map(Branch._make, await self._rows(scope, query)))

    async def snapshot(self, scope: Scope) -> Snapshot | None:
        query = """MATCH (l:Line {repository: $repository})
                   WHERE l.head > 0 AND ($name = '' OR l.name = $name)
                   WITH l ORDER BY l.position LIMIT 1
                   WITH l.key AS line, CASE WHEN $at = 0 THEN l.head ELSE $at END AS number
                   MATCH (s:Snapshot {line: line}) WHERE s.number = number RETURN s.body"""
        rows = await self._rows(scope, query, name=scope.line)
        return Snapshot.FromString(b64decode(rows[0][0])) if rows else None

    async def snapshots(self, scope: Scope) -> list[Snapshot]:
        rows = await self._rows(scope, "MATCH (s:Snapshot {line: $branch}) RETURN s.body")
        return [Snapshot.FromString(b64decode(body)) for (body,) in rows]

    async def begin(self, scope: Scope, draft: str, base: Scope | None = None) -> set[str]:
        if scope.snapshot == 1:
            self._bolt.check_indexes()
        gone = set[str]()
        # The branch stays marked until all is undone, so a crash in between loses nothing.
        if any(b.name == scope.line and b.drafting for b in await self.branches(scope)):
            gone = await self._drop(scope, "u.since >= $at")
            await self._bolt.write(lambda tx: writing.reopen(tx, scope))
        await self._bolt.write(lambda tx: writing.begin(tx, scope, draft))
        if base:
            versions = await self._rows(base, f"{_ALL_UNITS} {_VERSIONS} RETURN v.path, v.key")
            for start in range(0, len(versions), NODES_AT_ONCE):
                some = dict(versions[start : start + NODES_AT_ONCE])
                await self._bolt.write(partial(writing.hold, scope=scope, versions=some))
        return gone

    async def write(self, scope: Scope, parts: Sequence[UnitPart], removed: Sequence[str]) -> None:
        await self._bolt.write(lambda tx: writing.write(tx, scope, parts, removed))

    async def changed(self, scope: Scope, since: int) -> list[str]:
        query = f"""{_ALL_UNITS} WHERE (u.since > $since AND u.since <= $at)
                    OR (u.until > $since AND u.until <= $at)
                    WITH u MATCH (u)-[:HAS]->(v) RETURN DISTINCT v.path"""
        return [path for (path,) in await self._rows(scope, query, since=since)]

    async def growth(self, scope: Scope) -> list[Totals]:
        query = f"""{_ALL_UNITS} WHERE u.since = $at OR u.until = $at
                    WITH u, CASE WHEN u.since = $at THEN 1 ELSE -1 END AS step
                    MATCH (u)-[:HAS]->(v)
                    RETURN v.language, sum(step), sum(step * v.symbols), sum(step * v.edges)"""
        return list(map(Totals._make, await self._rows(scope, query)))

    async def publish(self, snapshot: Snapshot) -> None:
        await self._bolt.write(lambda tx: writing.publish(tx, snapshot))

    async def collect(self, scope: Scope, kept: Collection[int]) -> set[str]:
        await self._bolt.write(lambda tx: writing.drop_snapshots(tx, Keys(scope).branch, kept))
        unused = "none(number IN $kept WHERE u.since <= number AND number < u.until)"
        return await self._drop(scope, unused, kept=list(kept))

    async def contents(self, scope: Scope, among: Collection[str]) -> set[str]:
        query = """MATCH (v:Version {repository: $repository})
                   RETURN collect(DISTINCT v.content_hash)"""
        return {*among} & {found for (each,) in await self._rows(scope, query) for found in each}

    async def delete(self, scope: Scope) -> None:
        for branch in await self.branches(scope):
            named = Scope(tenant=scope.tenant, repository=scope.repository, line=branch.name)
            await self._bolt.write(partial(writing.withdraw, branch=Keys(named).branch))
        delete_some = partial(writing.delete_some, repository=Keys(scope).repository)
        while await self._bolt.write(delete_some):
            pass

    async def delete_branch(self, scope: Scope) -> None:
        await self._bolt.write(partial(writing.withdraw, branch=Keys(scope).branch))
        await self._drop(scope, "true")
        query = "MATCH (l:Line {key: $branch}) DELETE l"
        await self._bolt.write(lambda tx: run(tx, query, branch=Keys(scope).branch))

    async def units(self, scope: Scope, paths: Sequence[str] = ()) -> list[StoredUnit]:
        query = f"""{_UNITS if paths else _ALL_UNITS} {_VERSIONS}
                    RETURN v.path, v.digest, v.content_hash"""
        return list(map(StoredUnit._make, await self._rows(scope, query, paths=paths)))

    async def names(self, scope: Scope) -> list[str]:
        query = f"""{_ALL_UNITS} {_VERSIONS}
                    MATCH (v)-[:HOLDS]->(s) RETURN collect(DISTINCT s.bare_name)"""
        return [name for (names,) in await self._rows(scope, query) for name in names]

    async def symbols(self, scope: Scope, wanted: SymbolFilter) -> list[Symbol]:
        if wanted.ids:
            start = f"{_IDS} MATCH (a)<-[:OF]-(s) WITH s {_held('s')}"
        elif wanted.names:
            start = f"UNWIND $keys AS key MATCH (s:Symbol {{name: key}}) WITH s {_held('s')}"
        else:
            start = f"{_UNITS if wanted.paths else _ALL_UNITS} {_VERSIONS} MATCH (v)-[:HOLDS]->(s)"
        query = f"""{start} WITH s WHERE (size($kinds) = 0 OR s.kind IN $kinds)
                    AND NOT ($exclude_tests AND s.is_test) RETURN collect(s.body)"""
        rows = await self._rows(
            scope,
            query,
            wanted.ids or wanted.names,
            wanted.paths,
            kinds=list(wanted.kinds),
            exclude_tests=wanted.exclude_tests,
        )
        names, paths = set(wanted.names), set(wanted.paths)
        found = (Symbol.FromString(b64decode(body)) for (bodies,) in rows for body in bodies)
        return [
            s for s in found if (not names or s.name in names) and (not paths or s.path in paths)
        ]

    async def links(
        self,
        scope: Scope,
        follow: Follow,
        *,
        sources: Sequence[str] = (),
        targets: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> list[Link]:
        # With both ends given, the smaller set leads. The other is checked here: `IN` is linear.
        inward = bool(targets) and not 0 < len(sources) <= len(targets)
        near, far = (targets, set(sources)) if inward else (sources, set(targets))
        in_paths = f"{_UNITS} {_VERSIONS} MATCH (v)-[:HOLDS]->()-[:OF]->(a) WITH a"
        arrow = _ARROWS[DIRECTION_IN if inward else DIRECTION_OUT]
        query = f"""{_IDS if near else in_paths} MATCH (a){arrow}(b) WHERE {_FOLLOWED}
                    WITH a, b, e {_held("e")}
                    RETURN a.id, collect([b.id, e.line, e.kind, e.confidence, e.flows])"""
        rows = await self._rows(scope, query, near, paths, **_following(follow))
        return [
            Link(b if inward else a, line, kind, a if inward else b, confidence, b64decode(flows))
            for a, edges in rows
            for b, line, kind, confidence, flows in edges
            if not far or b in far
        ]

    async def step(
        self,
        scope: Scope,
        frontier: Sequence[str],
        direction: Direction.ValueType,
        follow: Follow,
        limit: int,
    ) -> list[str]:
        # A pattern such as `*1..5` would enumerate every path, and Neo4j has no `*BFS`.
        query = f"""{_IDS} MATCH (a){_ARROWS.get(direction, "-[e:EDGE]-")}(b) WHERE {_FOLLOWED}
                    WITH b, e {_held("e")}
                    WITH DISTINCT b MATCH (b)<-[:OF]-(s) WITH b, s {_held("s")}
                    RETURN b.id AS found, s.is_test AS is_test
                    ORDER BY is_test, found LIMIT $most"""
        rows = await self._rows(scope, query, frontier, most=limit, **_following(follow))
        return [found for found, _ in rows]

    async def _drop(self, scope: Scope, condition: str, **given: Any) -> set[str]:
        query = f"""{_ALL_UNITS} WHERE {condition} WITH u
                    MATCH (u)-[:HAS]->(v) RETURN u.key, u.since, v.content_hash"""
        units = await self._rows(scope, query, **given)
        for start in range(0, len(units), _UNITS_AT_ONCE):
            batch = [unit[:2] for unit in units[start : start + _UNITS_AT_ONCE]]
            await self._bolt.write(partial(writing.drop, units=batch))
        return {content_hash for _, _, content_hash in units}

    async def _rows(
        self,
        scope: Scope,
        query: str,
        names: Sequence[str] = (),
        paths: Sequence[str] = (),
        **given: Any,
    ) -> list[Any]:
        keys = Keys(scope)
        place = {"repository": keys.repository, "branch": keys.branch, "at": scope.snapshot}
        named = {"keys": [*map(keys.of, {*names})], "units": [*map(keys.of_unit, {*paths})]}
        return await self._bolt.rows(query, **named, **place, **given)


def _held(variable: str) -> str:
    """Keeps the rows whose symbol or edge is in the snapshot."""
    return f"MATCH (u:Unit {{held: $branch + {variable}.version}}) WHERE {_VISIBLE}"


def _following(follow: Follow) -> dict[str, Any]:
    return {"kinds": list(follow.kinds), "hidden": -1 if follow.guesses else CONFIDENCE_GUESS}

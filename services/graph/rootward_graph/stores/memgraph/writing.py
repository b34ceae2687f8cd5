"""The transactions that change the graph in Memgraph."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rootward.v1.common_pb2 import Scope, Snapshot
from rootward_graph.stores import OPEN, UnitPart
from rootward_graph.stores.conversion import links_of
from rootward_graph.stores.memgraph.bolt import NODES_AT_ONCE, Transaction, run
from rootward_graph.stores.memgraph.keys import Keys, packed

_UNITS = "UNWIND $units AS unit MATCH (u:Unit {key: unit[0]}) WHERE u.since = unit[1] WITH u"
"""A branch's unit is named by its key and its `since`."""
_VERSIONS = "UNWIND $versions AS key MATCH (v:Version {key: key}) WITH v"
_SYMBOLS = f"{_VERSIONS} MATCH (v)-[:HOLDS]->(s)"
_EDGES = f"{_SYMBOLS}-[:OF]->(a) WITH v, a MATCH (a)-[e:EDGE]->(b) WHERE e.version = v.key"


async def begin(tx: Transaction, scope: Scope, draft: str) -> None:
    keys = Keys(scope)
    query = """OPTIONAL MATCH (other:Line {repository: $repository}) WITH count(other) AS older
               MERGE (l:Line {key: $branch})
               ON CREATE SET l.repository = $repository, l.name = $name, l.head = 0,
                             l.position = older
               SET l.draft = $draft, l.drafting = true"""
    await run(
        tx, query, repository=keys.repository, branch=keys.branch, name=scope.line, draft=draft
    )


async def reopen(tx: Transaction, scope: Scope) -> None:
    """Take back what an abandoned draft replaced or removed."""
    query = "MATCH (u:Unit {line: $branch}) WHERE u.until = $at SET u.until = $open"
    await run(tx, query, branch=Keys(scope).branch, at=scope.snapshot, open=OPEN)


async def hold(tx: Transaction, scope: Scope, versions: Mapping[str, str]) -> None:
    """Add units to a draft. `versions` has the key of each one's version, by path."""
    query = """UNWIND $units AS unit MATCH (v:Version {key: unit[1]})
               CREATE (:Unit {key: unit[0], line: $branch, held: $branch + v.key,
                              since: $at, until: $open})-[:HAS]->(v)"""
    keys = Keys(scope)
    units = [(keys.of_unit(path), version) for path, version in versions.items()]
    await run(tx, query, units=units, branch=keys.branch, at=scope.snapshot, open=OPEN)


async def write(
    tx: Transaction, scope: Scope, parts: Sequence[UnitPart], removed: Sequence[str]
) -> None:
    keys, at = Keys(scope), scope.snapshot
    firsts = {part.path: part for part in parts if not part.continued}
    query = """UNWIND $keys AS key MATCH (u:Unit {key: key}) WHERE u.until = $open
               SET u.until = $at RETURN u.key, u.since"""
    paths = list(map(keys.of_unit, {*removed, *firsts}))
    replaced = await run(tx, query, keys=paths, at=at, open=OPEN)
    await drop(tx, [unit for unit in replaced if unit[1] == at])

    # Only a published version is sure to have all its pieces.
    query = """UNWIND $contents AS content MATCH (v:Version {content: content}) WITH v
               MATCH (v)<-[:HAS]-(u) WITH v, u MATCH (l:Line {key: u.line}) WHERE u.since <= l.head
               RETURN DISTINCT v.path, v.key"""
    contents = [keys.of_content(part) for part in firsts.values() if part.digest]
    shared = {row[0]: row[1] for row in await run(tx, query, contents=contents)}
    new = {packed(os.urandom(9)): part for path, part in firsts.items() if path not in shared}
    query = """UNWIND $versions AS row
               CREATE (:Version {key: row[0], content: row[1], path: row[2], digest: row[3],
                       content_hash: row[4], repository: $repository, symbols: 0, edges: 0})"""
    versions = [
        (key, keys.of_content(p), p.path, p.digest, p.content_hash) for key, p in new.items()
    ]
    await run(tx, query, versions=versions, repository=keys.repository)
    await hold(tx, scope, shared | {part.path: key for key, part in new.items()})
    await _add(tx, keys, new)
    for part in parts:
        if part.continued:
            query = f"{_UNITS} MATCH (u)-[:HAS]->(v) RETURN v.key"
            for (key,) in await run(tx, query, units=[(keys.of_unit(part.path), at)]):
                await _add(tx, keys, {key: await _not_yet_stored(tx, key, part)})


async def _add(tx: Transaction, keys: Keys, parts: Mapping[str, UnitPart]) -> None:
    """`parts` are by the keys of their versions."""
    if not parts:
        return
    edges: dict[tuple[str, str], list[tuple[Any, ...]]] = defaultdict(list)
    ids = {each for part in parts.values() for each in (*part.ids, *part.links.targets)}
    key_of = {symbol_id: keys.of(symbol_id) for symbol_id in ids}
    for version, part in parts.items():
        for source, line, kind, target, confidence, flows in zip(*part.links, strict=True):
            edges[source, version].append((key_of[target], line, kind, confidence, packed(flows)))

    query = """UNWIND $ids AS row MERGE (n:Id {key: row[1]})
               ON CREATE SET n.id = row[0], n.repository = $repository"""
    await run(tx, query, ids=list(key_of.items()), repository=keys.repository)

    query = """UNWIND $versions AS version MATCH (v:Version {key: version[0]})
               SET v.language = coalesce(v.language, version[1]), v.edges = v.edges + version[2],
                   v.symbols = v.symbols + size(version[3])
               WITH v, version UNWIND version[3] AS row MATCH (n:Id {key: row[0]})
               CREATE (v)-[:HOLDS]->(:Symbol {name: row[1], bare_name: row[2], kind: row[3],
                       is_test: row[4], body: row[5], version: v.key})-[:OF]->(n)"""
    versions = [
        (
            version,
            part.language,
            len(part.links.sources),
            [
                (key_of[s.id], keys.of(s.name), s.name, s.kind, s.is_test, body)
                for s in part.symbols
                for body in (packed(s.SerializeToString()),)
            ],
        )
        for version, part in parts.items()
    ]
    await run(tx, query, versions=versions)

    query = """UNWIND $sources AS source MATCH (a:Id {key: source[0]})
               WITH a, source UNWIND source[2] AS row MATCH (b:Id {key: row[0]})
               CREATE (a)-[:EDGE {line: row[1], kind: row[2], confidence: row[3], flows: row[4],
                                  version: source[1]}]->(b)"""
    sources = [(keys.of(source), version, rows) for (source, version), rows in edges.items()]
    await run(tx, query, sources=sources)


async def _not_yet_stored(tx: Transaction, version: str, part: UnitPart) -> UnitPart:
    """A request may be repeated, and a later piece does not replace what is there."""
    rows = await run(tx, f"{_SYMBOLS}-[:OF]->(a) RETURN a.id", versions=[version])
    ids = {found for (found,) in rows}
    rows = await run(tx, f"{_EDGES} RETURN a.id, e.line, e.kind, b.id", versions=[version])
    edges = set(map(tuple, rows))
    return part._replace(
        symbols=[symbol for symbol in part.symbols if symbol.id not in ids],
        links=links_of(row for row in zip(*part.links, strict=True) if row[:4] not in edges),
    )


async def publish(tx: Transaction, snapshot: Snapshot) -> None:
    query = """MATCH (l:Line {key: $branch}) SET l.head = $at, l.drafting = false
               CREATE (:Snapshot {line: $branch, number: $at, body: $body})"""
    scope, body = snapshot.scope, packed(snapshot.SerializeToString())
    await run(tx, query, branch=Keys(scope).branch, at=scope.snapshot, body=body)


async def drop_snapshots(tx: Transaction, branch: str, kept: Collection[int]) -> None:
    query = "MATCH (s:Snapshot {line: $branch}) WHERE NOT (s.number IN $kept) DELETE s"
    await run(tx, query, branch=branch, kept=list(kept))


async def drop(tx: Transaction, units: Sequence[Any]) -> None:
    """Delete units, and then the versions and ids that nothing else has."""
    if not units:
        return
    rows = await run(tx, f"{_UNITS} MATCH (u)-[:HAS]->(v) RETURN DISTINCT v.key", units=units)
    await run(tx, f"{_UNITS} DETACH DELETE u", units=units)
    query = f"""{_VERSIONS} OPTIONAL MATCH (v)<-[r:HAS]-()
                WITH v, count(r) AS uses WHERE uses = 0 RETURN v.key"""
    if not (versions := [key for (key,) in await run(tx, query, versions=[k for (k,) in rows])]):
        return
    mentioned = {
        key
        for query in (f"{_EDGES} RETURN DISTINCT b.key", f"{_SYMBOLS}-[:OF]->(a) RETURN a.key")
        for (key,) in await run(tx, query, versions=versions)
    }
    for query in (f"{_EDGES} DELETE e", f"{_SYMBOLS} DETACH DELETE s", f"{_VERSIONS} DELETE v"):
        await run(tx, query, versions=versions)
    query = """UNWIND $keys AS key MATCH (n:Id {key: key}) WITH n OPTIONAL MATCH (n)-[r]-()
               WITH n, count(r) AS uses WHERE uses = 0 DELETE n"""
    await run(tx, query, keys=list(mentioned))


async def withdraw(tx: Transaction, branch: str) -> None:
    """Should deleting be interrupted, the branch reads as not indexed, and `begin` goes on."""
    await run(tx, "MATCH (l:Line {key: $branch}) SET l.head = 0, l.drafting = true", branch=branch)
    await drop_snapshots(tx, branch, ())


async def delete_some(tx: Transaction, repository: str) -> bool:
    """Delete part of a repository, and say whether more is left. Memgraph can't batch this."""
    lines = "MATCH (l:Line {repository: $repository}) WITH l.key AS line"
    for nodes in (
        f"{lines} MATCH (n:Unit {{line: line}})",
        "MATCH (v:Version {repository: $repository}) WITH v MATCH (v)-[:HOLDS]->(n)",
        *(f"MATCH (n:{label} {{repository: $repository}})" for label in ("Version", "Id", "Line")),
    ):
        query = f"{nodes} WITH n LIMIT $most DETACH DELETE n RETURN count(*)"
        if any(n for (n,) in await run(tx, query, repository=repository, most=NODES_AT_ONCE)):
            return True
    return False

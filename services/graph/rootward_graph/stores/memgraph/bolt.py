"""A connection to a Bolt server, which creates the indexes and raises `RootwardError`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from neo4j import AsyncGraphDatabase, AsyncManagedTransaction, AsyncSession
from neo4j.exceptions import AuthError, ClientError, DriverError, Neo4jError

from rootward.config.graph import GraphSettings
from rootward.errors import Code, Reason, RootwardError, newer_format, not_ready

T = TypeVar("T")
Transaction = AsyncManagedTransaction
VERSION = 2
NODES_AT_ONCE = 5000
"""How many are deleted in one transaction."""
_TIMEOUT_SECONDS = 15
_INDEXES = (
    ("Line", "key"),
    ("Line", "repository"),
    ("Snapshot", "line"),
    ("Unit", "key"),
    ("Unit", "line"),
    ("Unit", "held"),
    ("Version", "key"),
    ("Version", "content"),
    ("Version", "repository"),
    ("Symbol", "name"),
    ("Id", "key"),
    ("Id", "repository"),
)


async def run(transaction: Transaction, query: str, /, **parameters: Any) -> list[list[Any]]:
    return await (await transaction.run(query, parameters)).values()


async def _drop_graphs(session: AsyncSession) -> None:
    """Those of an older format. They are derived, and each is built again when it is asked for."""
    for label in "Line", "Snapshot", "Unit", "Symbol", "Id":
        # Another replica may have finished this meanwhile, and begun to write.
        query = f"""MATCH (f:Format) WITH max(f.version) AS found WHERE found < $version
                    MATCH (n:{label}) WITH n LIMIT $most DETACH DELETE n RETURN count(*)"""
        given = {"version": VERSION, "most": NODES_AT_ONCE}
        while any(count for (count,) in await session.execute_write(run, query, **given)):
            pass


class Bolt:
    def __init__(self, settings: GraphSettings) -> None:
        self._url = settings.url
        with self._mapping_errors():
            self._driver = AsyncGraphDatabase.driver(
                settings.url,
                auth=(settings.user, settings.password),
                connection_timeout=_TIMEOUT_SECONDS,
                max_transaction_retry_time=_TIMEOUT_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        self._preparing = asyncio.Lock()
        self._prepared = False

    async def close(self) -> None:
        await self._driver.close()

    def check_indexes(self) -> None:
        """Before the next query, create them again if the server has lost its data."""
        self._prepared = False

    async def rows(self, query: str, /, **parameters: Any) -> list[list[Any]]:
        with self._mapping_errors():
            async with await self._session() as session:
                return await session.execute_read(run, query, **parameters)

    async def write(self, change: Callable[[Transaction], Awaitable[T]]) -> T:
        """Run `change` as one transaction, and again if it conflicts with another."""
        with self._mapping_errors():
            async with await self._session() as session:
                return await session.execute_write(change)

    async def _session(self) -> AsyncSession:
        async with self._preparing:
            if not self._prepared:
                async with self._driver.session() as session:
                    await self._prepare(session)
                self._prepared = True
        return self._driver.session(fetch_size=-1)

    async def _prepare(self, session: AsyncSession) -> None:
        # Creating an index waits for other transactions, so it is done once and not at each start.
        result = await session.run("MATCH (f:Format) RETURN max(f.version)")
        ((found,),) = await result.values()
        if found is not None and found > VERSION:
            raise newer_format(f"The graph at {self._url}")
        if found == VERSION:
            return
        if found is not None:
            await _drop_graphs(session)
        for label, key in _INDEXES:
            try:
                # Memgraph changes its schema only in a transaction that commits by itself.
                await (await session.run(f"CREATE INDEX FOR (n:{label}) ON (n.{key})")).consume()
            except ClientError as error:
                if "AlreadyExists" not in (error.code or ""):
                    raise
        await (await session.run("MERGE (:Format {version: $v})", v=VERSION)).consume()

    @contextmanager
    def _mapping_errors(self) -> Iterator[None]:
        server = f"The graph server at {self._url}"
        try:
            yield
        except Neo4jError as error:
            if isinstance(error, AuthError) or "Unauthenticated" in (error.code or ""):
                message = (
                    f"{server} refused the sign-in; check ROOTWARD_GRAPH_USER and its password."
                )
                raise not_ready(message, Reason.GRAPH_SIGN_IN) from error
            code = Code.UNAVAILABLE if error.is_retryable() else Code.INTERNAL
            cause = " ".join((error.message or "").split())[:200]
            raise RootwardError(code, f"{server} failed ({cause}); see its log.") from error
        except (DriverError, OSError, ValueError) as error:
            message = f"{server} can't be reached; start it, or correct ROOTWARD_GRAPH_URL."
            raise RootwardError(Code.UNAVAILABLE, message) from error

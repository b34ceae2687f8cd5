"""The store: one file for each branch, with views of them cached in memory."""

from __future__ import annotations

import asyncio
import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rootward.errors import RootwardError
from rootward.lru import LruCache
from rootward.sqlite import Database, unwritable
from rootward.v1.common_pb2 import Scope
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.stores import Corpus, Described, Document, Field, Filter, Scores, no_text
from rootward_vector.stores.sqlite import tables
from rootward_vector.stores.sqlite.copying import copy_snapshot

if TYPE_CHECKING:
    from rootward_vector.stores.sqlite.view import CorpusView

T = TypeVar("T")
_OPEN_FILES = 32
_VIEWS = 32
_BRIEF_DOCUMENTS = 100_000
_BRIEF_TERMS = 24
_BRIEF_VECTORS = 4000
_Query = Callable[["CorpusView", sqlite3.Connection], T]


class _Stale(Exception):
    """The file has changed since a view of it was loaded."""


class SqliteSearchStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = LruCache[Path, Database](_OPEN_FILES, Database.close)
        self._views: LruCache[tuple[Path, int, Corpus], tuple[bytes, CorpusView]] = LruCache(_VIEWS)
        self._loading = threading.Lock()

    def close(self) -> None:
        self._files.clear()
        self._views.clear()

    async def begin(self, scope: Scope, *, empty: bool, kept: Collection[int] = ()) -> None:
        # Only here, so that no query or late write brings a deleted repository's folder back.
        folder = self._path(scope).parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from error
        with self._file(scope) as file:
            await file.write(lambda db: tables.begin(db, scope.snapshot, empty, kept))

    async def begin_from(self, scope: Scope, base: Scope) -> None:
        path = self._path(scope)
        copy = path.with_suffix(".copy")
        with self._file(base) as file:
            if not await file.read(lambda db: copy_snapshot(db, base.snapshot, copy)):
                raise no_text()
        await self._remove_file(path)
        copy.rename(path)

    async def write(
        self, scope: Scope, dropped: Collection[str], documents: Sequence[Document]
    ) -> None:
        with self._file(scope) as file:
            await file.write(lambda db: tables.write(db, scope.snapshot, dropped, documents))

    async def holds(self, scope: Scope) -> bool:
        with self._file(scope, lost_is_empty=True) as file:
            return file.path.exists() and await file.look_up(
                lambda db: tables.holds(db, scope.snapshot)
            )
        return False

    async def delete(self, scope: Scope) -> None:
        if not scope.repository:
            return
        folder = self._path(scope).parent
        await asyncio.to_thread(_remove, folder)
        self._files.clear(lambda path: path.is_relative_to(folder))
        self._views.clear(lambda key: key[0].is_relative_to(folder))

    async def delete_branch(self, scope: Scope) -> None:
        path = self._path(scope)
        await self._remove_file(path)
        await asyncio.to_thread(path.with_suffix(".copy").unlink, missing_ok=True)

    async def _remove_file(self, path: Path) -> None:
        self._files.clear(lambda opened: opened == path)
        self._views.clear(lambda key: key[0] == path)
        for suffix in ("-wal", "-shm", ""):
            await asyncio.to_thread(Path(f"{path}{suffix}").unlink, missing_ok=True)

    async def write_meanings(self, scope: Scope, meanings: Sequence[Described]) -> None:
        with self._file(scope) as file:
            await file.write(lambda db: tables.write_meanings(db, meanings))

    async def meanings(
        self, scope: Scope, ids: Collection[str] = (), tags: Collection[str] = ()
    ) -> list[EmbeddedMeaning]:
        with self._file(scope, lost_is_empty=True) as file:
            views = [self._views.get((file.path, scope.snapshot, corpus)) for corpus in Corpus]
            if ids and not tags and len(held := list(filter(None, views))) == len(views):
                with suppress(_Stale):
                    return await file.look_up_now(
                        lambda db: _meanings(db, _if_current(db, held), ids)
                    )
            return await file.look_up(lambda db: tables.meanings(db, scope.snapshot, ids, tags))
        return []

    async def models(self, scope: Scope) -> set[str]:
        def read(db: sqlite3.Connection) -> set[str]:
            found = [""]
            # Steps through the index, where DISTINCT would read all of it.
            following = "SELECT min(model) FROM vectors WHERE model > ?"
            while model := db.execute(following, found[-1:]).fetchone()[0]:
                found.append(model)
            return set(found[1:])

        with self._file(scope, lost_is_empty=True) as file:
            return await file.look_up_now(read)
        return set()

    async def vectors(self, scope: Scope, corpus: Corpus, model: str) -> dict[str, bytes]:
        query = """SELECT id, vector FROM meanings JOIN vectors USING (number) WHERE model = ?1
                   AND id IN (SELECT id FROM documents
                              WHERE shelf = ?2 AND since <= ?3 AND until > ?3)"""
        with self._file(scope) as file:
            return await file.read(
                lambda db: dict(db.execute(query, (model, corpus, scope.snapshot)))
            )

    async def ids(self, scope: Scope, corpus: Corpus, only: Filter) -> list[str]:
        return await self._ask(scope, corpus, lambda view, db: view.ids(db, only))

    async def match_words(
        self,
        scope: Scope,
        corpus: Corpus,
        terms: Mapping[str, int],
        fields: Mapping[Field, int],
        only: Filter,
        limit: int,
    ) -> Scores:
        return await self._ask(
            scope,
            corpus,
            lambda view, db: view.match_words(db, terms, fields, only, limit),
            is_brief=len(terms) <= _BRIEF_TERMS,
        )

    async def match_descriptions(
        self, scope: Scope, corpus: Corpus, terms: Mapping[str, int], only: Filter, limit: int
    ) -> Scores:
        return await self._ask(
            scope,
            corpus,
            lambda view, db: view.match_descriptions(db, terms, only, limit),
            is_brief=len(terms) <= _BRIEF_TERMS,
        )

    async def match_vector(
        self, scope: Scope, corpus: Corpus, model: str, vector: bytes, only: Filter, limit: int
    ) -> Scores:
        count, nearest = await self._ask(
            scope, corpus, lambda view, db: view.nearest(db, model, vector, only, limit)
        )
        # NumPy lets other queries run meanwhile.
        return nearest() if count < _BRIEF_VECTORS else await asyncio.to_thread(nearest)

    async def _ask(
        self, scope: Scope, corpus: Corpus, query: _Query[T], *, is_brief: bool = True
    ) -> T:
        """A query that `is_brief` takes less time on a loaded view than a thread takes to wake."""
        with self._file(scope) as file:
            key = file.path, scope.snapshot, corpus
            if is_brief and (held := self._views.get(key)) and len(held[1]) < _BRIEF_DOCUMENTS:
                with suppress(_Stale):
                    return await file.look_up_now(lambda db: query(_if_current(db, [held])[0], db))
            return await file.read(lambda db: query(self._view(db, *key), db))

    def _view(
        self, db: sqlite3.Connection, path: Path, snapshot: int, corpus: Corpus
    ) -> CorpusView:
        # Imported here because indexing, which precedes every command, must not wait for NumPy.
        from rootward_vector.stores.sqlite.view import CorpusView

        revision, key = _revision(db), (path, snapshot, corpus)
        if (held := self._views.get(key)) and held[0] == revision:
            return held[1]
        with self._loading:
            if not (held := self._views.get(key)) or held[0] != revision:
                held = self._views.put(key, (revision, CorpusView(db, corpus, snapshot)))
            return held[1]

    def _path(self, scope: Scope) -> Path:
        return _path(self._folder, scope.tenant, scope.repository, scope.line)

    @contextmanager
    def _file(self, scope: Scope, *, lost_is_empty: bool = False) -> Iterator[Database]:
        """If the folder is gone, the block ends early, with an error unless `lost_is_empty`."""
        # Scoring is mostly Python, so more threads would only pass its lock to and fro.
        file = self._files.get(path := self._path(scope)) or self._files.put(
            path,
            Database(
                path, tables.SCHEMA, tables.VERSION, derived=True, readers=1, makes_folder=False
            ),
        )
        try:
            yield file
        except RootwardError:
            if path.parent.exists():
                raise
            if not lost_is_empty:
                raise no_text() from None


@lru_cache(_OPEN_FILES)
def _path(folder: Path, tenant: str, repository: str, branch: str) -> Path:
    return folder / tenant / repository / f"{hashlib.sha256(branch.encode()).hexdigest()[:16]}.db"


def _revision(db: sqlite3.Connection) -> bytes:
    token: bytes = db.execute("SELECT token FROM revision").fetchone()[0]
    return token


def _if_current(
    db: sqlite3.Connection, held: Sequence[tuple[bytes, CorpusView]]
) -> list[CorpusView]:
    if {revision for revision, _ in held} != {_revision(db)}:
        raise _Stale
    return [view for _, view in held]


def _meanings(
    db: sqlite3.Connection, views: Sequence[CorpusView], ids: Collection[str]
) -> list[EmbeddedMeaning]:
    """The views know which ids the snapshot has, for which the file must read whole paths."""
    unseen = set(ids)
    for view in views:
        unseen.difference_update(view.positions(unseen))
    query = "SELECT message FROM meanings WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    rows = db.execute(query, (json.dumps(list(set(ids) - unseen)),))
    return [EmbeddedMeaning.FromString(message) for (message,) in rows]


def _remove(folder: Path) -> None:
    """Renames it first, because queries that are under way make files in it."""
    import shutil

    # No repository has a dot in its name. The first removal is of what a crash left.
    leaving = folder.with_name(f"{folder.name}.deleted")
    with suppress(FileNotFoundError):
        shutil.rmtree(leaving)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(leaving))

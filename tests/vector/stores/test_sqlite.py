import sqlite3
from contextlib import closing

import pytest

from rootward.errors import RootwardError
from rootward.v1.common_pb2 import Scope
from rootward_vector.stores import Corpus
from rootward_vector.stores.sqlite import tables
from rootward_vector.stores.sqlite.store import SqliteSearchStore
from tests.vector.stores.contract import StoreContract, at, document, found, publish


@pytest.fixture
def store(tmp_path):
    with closing(SqliteSearchStore(tmp_path)) as opened:
        yield opened


class TestSqliteStore(StoreContract):
    pass


async def test_scores_after_edits_equal_those_of_a_rebuild(store):
    kept, last = document("a.py::a", "red red green "), document("b.py::b", "green blue ")
    await publish(store, at(1), [kept, document("b.py::b", "red " * 50)])
    await publish(store, at(2), [last], empty=False)
    await publish(store, at(1, line="rebuilt"), [kept, last])

    edited = await found(store, at(2), "red green")

    assert len(edited) == 2
    assert edited == await found(store, at(1, line="rebuilt"), "red green")


async def test_old_snapshots_are_swept_and_kept_ones_stay_whole(store, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "KEPT_SNAPSHOTS", 2)
    monkeypatch.setattr(tables, "_SWEEP_AT", 1)
    await publish(store, at(1), [document("still.py::s", "calm ")])
    for number in range(2, 9):
        await publish(store, at(number), [document("a.py::a", f"calm v{number} ")], empty=False)

    assert not await store.holds(at(3))
    assert not await found(store, at(3), "v3")
    assert list(await found(store, at(7), "v7 v8")) == ["a.py::a"]
    assert set(await found(store, at(8), "calm")) == {"a.py::a", "still.py::s"}


async def test_a_change_by_another_process_is_seen(store, tmp_path):
    await publish(store, at(1), [document("a.py::a", "red ")])
    await found(store, at(1), "red")
    await found(store, at(1), "red")
    with closing(SqliteSearchStore(tmp_path)) as other:
        await other.delete(at(1))
        assert not await store.holds(at(1))
        await publish(other, at(1), [document("b.py::b", "red ", corpus=Corpus.DEFINITIONS)])

    assert list(await found(store, at(1), "red")) == ["b.py::b"]


async def test_deleting_a_repository_leaves_the_others_loaded(store, monkeypatch):
    await publish(store, at(1), [document("a.py::a", "red ")])
    await found(store, at(1), "red")
    monkeypatch.delattr("rootward_vector.stores.sqlite.view.CorpusView.__init__")

    await store.delete(Scope(tenant=at(1).tenant, repository="another"))

    assert list(await found(store, at(1), "red")) == ["a.py::a"]


async def test_merged_segments_score_as_a_rebuild_does(store, tmp_path):
    documents = [document(f"{n}.py::f", f"red {'green ' * n}own{n} ") for n in range(1, 41)]
    for number, each in enumerate(documents, 1):
        await publish(store, at(number), [each], empty=False)
    (file,) = tmp_path.rglob("*.db")
    await publish(store, at(1, line="rebuilt"), documents)

    for words in "red green", "own1 own17 own40":
        rebuilt = await found(store, at(1, line="rebuilt"), words, limit=50)
        assert len(rebuilt) >= 3 and await found(store, at(40), words, limit=50) == rebuilt
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("SELECT count(*) FROM segments").fetchone()[0] < 8


async def test_damaged_postings_are_noticed(store, tmp_path):
    await publish(store, at(1), [document("a.py::a", "red ")])
    with closing(sqlite3.connect(next(tmp_path.rglob("*.db")))) as db, db:
        db.execute("UPDATE blocks SET data = substr(data, 1, length(data) - 1)")

    with pytest.raises(RootwardError, match="damaged"):
        await found(store, at(1), "red")
    assert not await store.holds(at(1))

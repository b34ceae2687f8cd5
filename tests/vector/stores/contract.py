"""What every search store must do. Subclass `StoreContract` beside a `store` fixture."""

import struct

import pytest

from rootward.errors import RootwardError
from rootward.v1.common_pb2 import Meaning, Scope, SymbolKind
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.stores import EVERYTHING, Corpus, Described, Document, Filter
from rootward_vector.text.terms import VERBATIM

FUNCTION, CLASS = SymbolKind.SYMBOL_KIND_FUNCTION, SymbolKind.SYMBOL_KIND_CLASS
DEFINITIONS = Corpus.DEFINITIONS


def at(snapshot, tenant="acme", repository="shop", line="main"):
    return Scope(tenant=tenant, repository=repository, line=line, snapshot=snapshot)


def document(symbol_id, body, name="", kind=FUNCTION, language="python", corpus=DEFINITIONS):
    """`body` and `name` are its terms."""
    texts = [b" ".join(VERBATIM + w.encode() for w in t.split()) for t in (name, "", "", body)]
    return Document(symbol_id, symbol_id.split("::")[0], kind, language, corpus, *texts)


def vector(*values):
    return struct.pack(f"<{len(values)}f", *values)


def described(symbol_id, terms="", tags=(), values=(), model="small"):
    meaning = Meaning(symbol_id=symbol_id, description=terms, tags=tags)
    whole = EmbeddedMeaning(meaning=meaning, vector=vector(*values), model=model, digest=terms)
    return Described(whole, terms)


async def publish(store, scope, documents, removed=(), empty=True):
    await store.begin(scope, empty=empty)
    await store.write(scope, {*removed, *(each.path for each in documents)}, documents)


async def found(store, scope, words, only=EVERYTHING, limit=10, corpus=DEFINITIONS):
    terms = dict.fromkeys(words.split(), 1)
    return await store.match_words(scope, corpus, terms, {"name": 4, "body": 1}, only, limit)


async def nearest(store, scope, values, model="small", only=EVERYTHING, limit=10):
    return await store.match_vector(scope, DEFINITIONS, model, vector(*values), only, limit)


class StoreContract:
    async def test_rare_terms_names_and_repeated_query_terms_count_for_more(self, store):
        documents = [document(f"{n}.py::f", "common filler ") for n in range(5)]
        documents += [document("r.py::f", "rare filler "), document("s.py::f", "scarce filler ")]
        await publish(store, at(1), [*documents, document("n.py::f", "filler ", name="rare ")])

        assert list(await found(store, at(1), "common rare"))[:2] == ["n.py::f", "r.py::f"]
        for heavy, path in (("rare", "r.py::f"), ("scarce", "s.py::f")):
            terms = {"rare": 1, "scarce": 1, heavy: 3}
            best = await store.match_words(at(1), DEFINITIONS, terms, {"body": 1}, EVERYTHING, 1)
            assert list(best) == [path]

    async def test_terms_are_matched_as_they_are(self, store):
        await publish(store, at(1), [document("a.py::f", "near größe 用户 the ")])

        for term in ("near", "größe", "用户", "the"):
            assert list(await found(store, at(1), term)) == ["a.py::f"]
        assert not await found(store, at(1), "nea grosse")

    async def test_shelves_are_apart(self, store):
        test = document("t.py::f", "red ", corpus=Corpus.TESTS)
        await publish(store, at(1), [test, document("a.py::f", "red ")])

        assert list(await found(store, at(1), "red")) == ["a.py::f"]
        assert await store.ids(at(1), Corpus.TESTS, EVERYTHING) == ["t.py::f"]
        assert not await found(store, at(1), "red", corpus=Corpus.TEXTS)

    @pytest.mark.parametrize(
        "only",
        [
            Filter(kinds=[CLASS]),
            Filter(languages=["go", "rust"]),
            Filter(tags=["auth", "api"]),
            Filter(paths=["nowhere", "app/[id]/*.g?"]),
            Filter(ids=["app/[id]/deep/z.go::Z", "unknown"]),
        ],
    )
    async def test_filters_apply_before_the_cut(self, store, only):
        weak = document("app/[id]/deep/z.go::Z", "red " + "filler " * 9, kind=CLASS, language="go")
        strong = [document(f"app/i/{n}.py::f", "red red ") for n in range(4)]
        await publish(store, at(1), [weak, *strong])
        meanings = [described(each.id, "blue ", ["database"], (1, 0)) for each in strong]
        meanings.append(described(weak.id, "blue filler ", ["auth"], (0.6, 0.8)))
        await store.write_meanings(at(1), meanings)

        assert list(await found(store, at(1), "red", only, limit=1)) == [weak.id]
        assert list(await nearest(store, at(1), (1, 0), only=only, limit=1)) == [weak.id]
        by_description = await store.match_descriptions(at(1), DEFINITIONS, {"blue": 1}, only, 1)
        assert list(by_description) == [weak.id]
        assert await store.ids(at(1), DEFINITIONS, only) == [weak.id]

    async def test_no_ids_let_nothing_pass(self, store):
        await publish(store, at(1), [document("a.py::f", "red ")])

        assert not await found(store, at(1), "red", Filter(ids=[]))

    async def test_each_snapshot_keeps_its_own_documents(self, store):
        await publish(store, at(1), [document(f"{name}.py::f", "red ") for name in "abc"])
        await publish(store, at(2), [document("a.py::g", "red ")], ["b.py"], empty=False)
        await publish(store, at(3), [document("d.py::f", "red ")])

        assert set(await found(store, at(1), "red")) == {"a.py::f", "b.py::f", "c.py::f"}
        assert set(await found(store, at(2), "red")) == {"a.py::g", "c.py::f"}
        assert set(await found(store, at(3), "red")) == {"d.py::f"}

    async def test_a_snapshot_that_the_graph_keeps_outlives_those_around_it(
        self, store, monkeypatch
    ):
        for module in "sqlite.tables", "weaviate.writing":
            monkeypatch.setattr(f"rootward_vector.stores.{module}.KEPT_SNAPSHOTS", 1)
        monkeypatch.setattr("rootward_vector.stores.sqlite.tables._SWEEP_AT", 1)

        async def edit(number, kept):
            await store.begin(at(number), empty=number == 1, kept=kept)
            await store.write(at(number), ["a.py"], [document("a.py::f", f"v{number} ")])

        for number in range(1, 7):
            await edit(number, [2])
        assert [n for n in range(1, 7) if await store.holds(at(n))] == [2, 5, 6]
        assert [n for n in range(1, 7) if await found(store, at(n), f"v{n}")] == [2, 5, 6]
        await edit(7, [])
        assert not await store.holds(at(2)) and not await found(store, at(2), "v2")

    async def test_beginning_again_discards_a_draft(self, store):
        await publish(store, at(1), [document("a.py::f", "red "), document("b.py::f", "red ")])
        await publish(store, at(2), [document("a.py::draft", "red ")], ["b.py"], empty=False)
        await publish(store, at(2), [document("c.py::f", "red ")], empty=False)

        assert set(await found(store, at(2), "red")) == {"a.py::f", "b.py::f", "c.py::f"}

    async def test_later_pieces_add_to_a_file_and_writes_can_be_repeated(self, store):
        await store.begin(at(1), empty=True)
        for dropped, name in ((["a.py"], "f"), (["a.py"], "f"), ([], "g"), ([], "g")):
            await store.write(at(1), dropped, [document(f"a.py::{name}", "red ")])

        assert await store.ids(at(1), DEFINITIONS, EVERYTHING) == ["a.py::f", "a.py::g"]

    async def test_a_snapshot_on_top_of_a_lost_one_is_not_held(self, store):
        assert not await store.holds(at(4))
        await store.begin(at(5), empty=False)
        assert not await store.holds(at(5))
        await store.begin(at(5), empty=True)
        await store.begin(at(6), empty=False)
        assert await store.holds(at(6))

    async def test_tenants_repositories_and_branches_are_apart(self, store):
        others = [at(1, tenant="rival"), at(1, repository="blog")]
        scopes = [at(1), at(1, line="fix/a b"), *others]
        for number, scope in enumerate(scopes):
            await publish(store, scope, [document(f"{number}.py::f", "red ")])
        for number, scope in enumerate(scopes):
            assert list(await found(store, scope, "red")) == [f"{number}.py::f"]

        for _ in range(2):
            await store.delete_branch(scopes[1])
        assert [await store.holds(scope) for scope in scopes] == [True, False, True, True]
        await publish(store, scopes[1], [document("again.py::f", "red ")])
        assert list(await found(store, scopes[1], "red")) == ["again.py::f"]

        await store.delete(at(0, line=""))

        assert [await store.holds(scope) for scope in scopes] == [False, False, True, True]

    async def test_a_meaning_is_replaced_and_lasts_as_long_as_its_symbol(self, store):
        await publish(store, at(1), [document("a.py::f", "x "), document("b.py::f", "x ")])
        await store.write_meanings(at(1), [described("a.py::f", "old ", ["api"], (0, 1))])
        await store.write_meanings(
            at(1),
            [described("a.py::f", "new ", ["auth"], (1, 0)), described("b.py::f", "", [], (1, 0))],
        )
        await publish(store, at(2), [document("a.py::f", "edited ")], ["b.py"], empty=False)

        (kept,) = await store.meanings(at(2))
        assert (kept.digest, kept.model, kept.vector) == ("new ", "small", b"")
        assert await store.meanings(at(2), tags=["auth"]) == [kept]
        assert await store.meanings(at(2), ids=["a.py::f", "b.py::f"]) == [kept]
        assert not await store.meanings(at(2), tags=["api"])
        assert not await store.match_descriptions(at(2), DEFINITIONS, {"old": 1}, EVERYTHING, 5)
        assert await nearest(store, at(2), (1, 0)) == {"a.py::f": pytest.approx(1)}
        assert await store.vectors(at(2), DEFINITIONS, "small") == {
            "a.py::f": struct.pack("<2f", 1, 0)
        }
        assert not await store.vectors(at(2), DEFINITIONS, "other")

    @pytest.mark.parametrize("deleted", ["main", "topic"])
    async def test_a_branch_starts_from_a_snapshot_of_another_and_goes_its_own_way(
        self, store, deleted
    ):
        await publish(store, at(1), [document(f"{name}.py::f", "red ") for name in "abc"])
        await publish(store, at(2), [document("a.py::g", "red ")], ["b.py"], empty=False)
        await store.write_meanings(at(2), [described("a.py::g", "old ", ["api"], (1, 0))])
        await publish(store, at(3), [document("d.py::f", "red ")], ["c.py"], empty=False)
        first, second = at(1, line="topic"), at(2, line="topic")
        await publish(store, first, [document("abandoned.py::f", "red ")])

        await store.begin_from(first, at(2))
        await store.write(first, ["e.py"], [document("e.py::f", "red ")])
        assert await nearest(store, first, (1, 0)) == {"a.py::g": pytest.approx(1)}
        assert await store.models(first) == {"small"}
        await publish(store, second, [document("a.py::g", "blue ")], empty=False)
        await store.write_meanings(second, [described("a.py::g", "new ")])
        await store.delete_branch(at(0, line=deleted))

        if deleted == "main":
            assert set(await found(store, first, "red")) == {"a.py::g", "c.py::f", "e.py::f"}
            assert set(await found(store, second, "red")) == {"c.py::f", "e.py::f"}
            assert await store.holds(second) and not await store.holds(at(3, line="topic"))
        else:
            assert set(await found(store, at(3), "red")) == {"a.py::g", "d.py::f"}
            assert [each.digest for each in await store.meanings(at(3))] == ["old "]

    async def test_a_branch_cannot_start_from_what_is_not_held(self, store):
        await publish(store, at(1), [document("a.py::f", "red ")])
        for base in at(2), at(1, line="unknown"):
            with pytest.raises(RootwardError, match="not indexed"):
                await store.begin_from(at(1, line="topic"), base)
        assert not await store.holds(at(1, line="topic"))

    async def test_vectors_of_different_models_never_mix(self, store):
        await publish(store, at(1), [document(f"{name}.py::f", "x ") for name in "abcd"])
        assert await store.models(at(1)) == set()
        await store.write_meanings(
            at(1),
            [
                described("a.py::f", values=(0.6, 0.8)),
                described("b.py::f", values=(1, 0)),
                described("c.py::f", values=(1, 0), model="other"),
                described("d.py::f", values=(1, 0, 0), model="large"),
            ],
        )

        assert await store.models(at(1)) == {"small", "other", "large"}
        assert list(await nearest(store, at(1), (1, 0))) == ["b.py::f", "a.py::f"]
        assert list(await nearest(store, at(1), (1, 0, 0), "large")) == ["d.py::f"]

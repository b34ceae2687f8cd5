"""How a branch is stored in Weaviate.

A document is one object of `Words` for each version of its file, live from the snapshot `since`
until before `until`. Its meaning is an object of `Meanings` with the same listing, so that filters
apply to both, and so that enriching never reindexes words. Each corpus of each branch is a tenant
of both collections, which gives it a shard and term statistics of its own. `Lines` has one object
for each branch, which says what is held.
"""

import hashlib
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.classes.query import Filter as Where
from weaviate.collections.classes.filters import FilterReturn as Condition

from rootward.v1.common_pb2 import Scope
from rootward_vector.stores import FIELDS, OPEN, Corpus, Document, Field, Filter
from rootward_vector.text.terms import tokenized

VERSION = 1
"""Part of each collection's name. Raise it when the layout changes, or the terms of a text."""

NO_ID = uuid.UUID(int=0)
WORDS, MEANINGS, BRANCHES = "Words", "Meanings", "Lines"
LISTING = ["symbol", "path", "kind", "language", "since", "until", "rank"]

# Weaviate adds up a score for each property, where BM25F adds up the counts first. A property
# that repeats each field by its weight scores as BM25F does, so the usual mixes are stored.
_COMBINED_FIELDS: dict[str, dict[Field, int]] = {
    "whole": {"name": 4, "place": 2, "summary": 1, "body": 1},
    "label": {"name": 1, "place": 1},
}


class Shard(NamedTuple):
    collection: str
    tenant: str | None = None


class Row(NamedTuple):
    id: uuid.UUID
    values: dict[str, Any]
    vectors: dict[str, Any]
    score: float = 0


def _digest(*parts: object) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).digest()


def repository_of(scope: Scope) -> str:
    return _digest(scope.tenant, scope.repository).hex()


def branch_of(scope: Scope) -> uuid.UUID:
    return uuid.UUID(bytes=_digest(scope.tenant, scope.repository, scope.line))


def shard_of(collection: str, branch: uuid.UUID, corpus: Corpus) -> Shard:
    return Shard(collection, f"{branch.hex}-{corpus}")


def vector_name(size: int) -> str:
    """An index holds vectors of one length, so each length has a named vector of its own."""
    return f"of{size}"


def quoted(text: str) -> str:
    """Weaviate trims the values that it matches whole, and a path may end in a space."""
    return f"<{text}>"


def unquoted(value: str) -> str:
    return value[1:-1]


def row_of(document: Document, snapshot: int) -> Row:
    values: dict[str, Any] = {
        "symbol": quoted(document.id),
        "path": quoted(document.path),
        "kind": document.kind,
        "language": quoted(document.language),
    }
    values.update((field, tokenized(getattr(document, field))) for field in FIELDS)
    for name, weights in _COMBINED_FIELDS.items():
        values[name] = "".join(values[field] * n for field, n in weights.items())
    return written_in(snapshot, Row(NO_ID, values, {}))


def written_in(snapshot: int, row: Row) -> Row:
    """A document or its meaning, as a version that is live from that snapshot on."""
    digest = _digest(unquoted(row.values["symbol"]), snapshot)
    # The rank orders rows for paging. Weaviate's integers pass through floats, so it has 52 bits.
    version = {"since": snapshot, "until": OPEN, "rank": int.from_bytes(digest[:8]) >> 12}
    return Row(uuid.UUID(bytes=digest), row.values | version, row.vectors)


def properties_for(fields: Mapping[Field, int]) -> list[str]:
    """What to search: the blend of these fields, whatever their weights, or else each of them."""
    wanted = {field for field, weight in fields.items() if weight}
    for name, weights in _COMBINED_FIELDS.items():
        # A docstring is nearly always part of the body too.
        if wanted in (set(weights), set(weights) - {"summary"}):
            return [name]
    return [f"{field}^{fields[field]}" for field in sorted(wanted)]


def among(name: str, texts: Iterable[str]) -> Condition:
    return Where.by_property(name).contains_any([quoted(text) for text in texts])


def passing(snapshot: int, only: Filter) -> Condition:
    """The rows of a snapshot that pass a filter. Only `Meanings` has tags."""
    conditions = [
        Where.by_property("since").less_or_equal(snapshot),
        Where.by_property("until").greater_than(snapshot),
    ]
    if only.kinds:
        conditions.append(Where.by_property("kind").contains_any(list(only.kinds)))
    if only.paths:
        patterns = [Where.by_property("path").like(quoted(pattern)) for pattern in only.paths]
        conditions.append(Where.any_of(patterns))
    named = {"language": only.languages, "tags": only.tags, "symbol": only.ids}
    return Where.all_of(conditions + [among(n, texts) for n, texts in named.items() if texts])


def definition_of(collection: str) -> dict[str, Any]:
    """The arguments that create a collection."""
    if collection == BRANCHES:
        return {"properties": [_label("repository"), _stored("state")], **_vectorless()}
    listing = [_label(name) for name in ("symbol", "path", "language")]
    listing += [
        Property(name=n, data_type=DataType.INT) for n in ("kind", "since", "until", "rank")
    ]
    if collection == WORDS:
        own = [_terms(field) for field in (*FIELDS, *_COMBINED_FIELDS)]
    else:
        own = [_terms("terms"), _label("tags", DataType.TEXT_ARRAY), _label("model")]
        own.append(_stored("message"))
    return {
        "properties": listing + own,
        "multi_tenancy_config": Configure.multi_tenancy(True, auto_tenant_activation=True),
        "inverted_index_config": Configure.inverted_index(
            bm25_k1=1.2, bm25_b=0.75, stopwords_preset=StopwordsPreset.NONE
        ),
        **_vectorless(),
    }


def _vectorless() -> dict[str, Any]:
    """Without a named vector the server would add a default one, perhaps with a vectorizer."""
    flat = Configure.VectorIndex.flat()
    return {
        "vector_config": [Configure.Vectors.self_provided(name="none", vector_index_config=flat)]
    }


def _label(name: str, kind: DataType = DataType.TEXT) -> Property:
    return Property(
        name=name, data_type=kind, tokenization=Tokenization.FIELD, index_searchable=False
    )


def _terms(name: str) -> Property:
    return Property(
        name=name,
        data_type=DataType.TEXT,
        tokenization=Tokenization.WHITESPACE,
        index_filterable=False,
    )


def _stored(name: str) -> Property:
    return Property(
        name=name, data_type=DataType.TEXT, index_filterable=False, index_searchable=False
    )

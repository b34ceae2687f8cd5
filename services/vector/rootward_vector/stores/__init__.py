"""What a search store must do: hold terms and vectors, and return candidates for us to rank.

Every scope given to a store has its branch and snapshot filled in. A document is found by the terms
that `tokenized` gives for its fields. Queries and descriptions arrive as terms, each in lower case.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rootward.errors import Reason, RootwardError, not_ready
from rootward.v1.common_pb2 import Scope
from rootward.v1.vector_pb2 import EmbeddedMeaning
from rootward_vector.text.documents import FIELDS as FIELDS
from rootward_vector.text.documents import Corpus as Corpus
from rootward_vector.text.documents import Document as Document
from rootward_vector.text.documents import Field as Field

KEPT_SNAPSHOTS = 200
"""How many of the latest snapshots stay, whether or not anything reads them."""
OPEN = 1 << 40
"""The `until` of a document that no later snapshot has replaced."""


class Described(NamedTuple):
    meaning: EmbeddedMeaning
    terms: str
    """The terms of its description. Empty where that only repeats the symbol's own words."""


@dataclass(frozen=True)
class Filter:
    """A document passes if it fits one value of every part that is given."""

    kinds: Collection[int] = ()
    languages: Collection[str] = ()
    tags: Collection[str] = ()
    paths: Collection[str] = ()
    """Patterns of the whole path, in which only `*` (any characters) and `?` are special."""
    ids: Collection[str] | None = None
    """Unlike the other parts, an empty one lets nothing pass."""


EVERYTHING = Filter()
Scores = dict[str, float]
"""By symbol id, best first."""


def no_text() -> RootwardError:
    return not_ready("This snapshot's words are not indexed; run `rootward index`.", Reason.NO_TEXT)


class SearchStore(Protocol):
    async def begin(self, scope: Scope, *, empty: bool, kept: Collection[int] = ()) -> None:
        """Open a snapshot, and discard whatever was written under its number or above.

        It starts with the documents of the snapshot before, unless `empty`. Snapshots before the
        last `KEPT_SNAPSHOTS` may be dropped, but for those in `kept`.
        """

    async def begin_from(self, scope: Scope, base: Scope) -> None:
        """Open a branch's first snapshot, with the documents and meanings of another branch's.

        The two are independent from then on. Raises `no_text` unless `base` is held.
        """

    async def write(
        self, scope: Scope, dropped: Collection[str], documents: Sequence[Document]
    ) -> None:
        """Take the documents of the `dropped` paths out of an open snapshot, then add `documents`.

        Earlier snapshots keep theirs. Writing the same again changes nothing.
        """

    async def holds(self, scope: Scope) -> bool:
        """Whether the snapshot was opened empty, or on top of one that was held."""

    async def delete(self, scope: Scope) -> None:
        """Remove the scope's repository, with all its branches. The scope may name no branch."""

    async def delete_branch(self, scope: Scope) -> None: ...

    async def write_meanings(self, scope: Scope, meanings: Sequence[Described]) -> None:
        """Replace the meanings of these ids, for every snapshot of the branch that has the id."""

    async def meanings(
        self, scope: Scope, ids: Collection[str] = (), tags: Collection[str] = ()
    ) -> list[EmbeddedMeaning]:
        """The meanings of the snapshot's symbols, in order of id and without their vectors."""

    async def models(self, scope: Scope) -> set[str]:
        """The embedding models that the branch has vectors of."""

    async def vectors(self, scope: Scope, corpus: Corpus, model: str) -> dict[str, bytes]:
        """Every vector of `model` that the snapshot's documents have, by id."""

    async def ids(self, scope: Scope, corpus: Corpus, only: Filter) -> list[str]:
        """Every document that passes, in order of id."""

    async def match_words(
        self,
        scope: Scope,
        corpus: Corpus,
        terms: Mapping[str, int],
        fields: Mapping[Field, int],
        only: Filter,
        limit: int,
    ) -> Scores:
        """The best documents that have any of `terms`, by BM25F with k1 = 1.2 and b = 0.75.

        Each term counts as many times as its value, and so does each occurrence in a field.
        """

    async def match_descriptions(
        self, scope: Scope, corpus: Corpus, terms: Mapping[str, int], only: Filter, limit: int
    ) -> Scores:
        """The same over the terms of meanings."""

    async def match_vector(
        self, scope: Scope, corpus: Corpus, model: str, vector: bytes, only: Filter, limit: int
    ) -> Scores:
        """The nearest documents that have a vector of `model`, by cosine."""

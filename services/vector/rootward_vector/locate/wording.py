"""Code whose words, or whose meaning, are like the report's."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from rootward_vector.evidence import Evidence, above_the_rest, relative
from rootward_vector.reports.clues import Clues
from rootward_vector.snapshot import Embedded, SnapshotIndex, query_of
from rootward_vector.stores import EVERYTHING, Field, Shelf
from rootward_vector.words import terms

_FILES = 150
_DEFINITIONS = 1500
_NEAREST = 600
_ALL: Mapping[Field, int] = {"name": 3, "place": 1, "body": 1}
_NAMING: Mapping[Field, int] = {"name": 1, "place": 1}
_CODE: Mapping[Field, int] = {"body": 1}


class _Search(NamedTuple):
    shelf: Shelf
    query: Mapping[str, int]
    fields: Mapping[Field, int]
    reason: str


def report_query(clues: Clues) -> dict[str, int]:
    """Each term counts once: what a report repeats is mostly its example's own names."""
    functions = {name for trace in clues.traces for frame in trace[:5] for name in frame.names}
    whole = "\n".join([clues.title, clues.title, clues.text, clues.code, *sorted(functions)])
    return dict.fromkeys(query_of(whole), 1)


async def weigh_words(index: SnapshotIndex, clues: Clues, evidence: Evidence) -> None:
    report, title, text = report_query(clues), query_of(clues.title), query_of(clues.text)
    names = (name for mention in clues.mentions if not mention.plain for name in mention.names)
    identifiers = {term: 1 for name in names for term in terms(name)[:1]}
    files, definitions = Shelf.FILES, Shelf.DEFINITIONS
    searches = {
        "file_words": _Search(files, report, _ALL, "the file is worded like the report"),
        "file_text": _Search(files, text, _ALL, "the file is worded like the report"),
        "file_title": _Search(files, title, _ALL, "the file is worded like the report"),
        "path_words": _Search(files, title, _NAMING, "its path has words of the title"),
        "words": _Search(definitions, report, _ALL, "it is worded like the report"),
        "text_words": _Search(definitions, text, _ALL, "it is worded like the report"),
        "title_words": _Search(definitions, title, _ALL, "it is worded like the report"),
        "name_words": _Search(definitions, title, _NAMING, "it is named like the title"),
        "identifiers": _Search(definitions, identifiers, _CODE, "it uses names from the report"),
    }
    found = await asyncio.gather(
        *(
            index.match(shelf, query, fields, _FILES if shelf is files else _DEFINITIONS)
            for shelf, query, fields, _ in searches.values()
        )
    )
    for (signal, search), scores in zip(searches.items(), found, strict=True):
        evidence.add_all(signal, relative(scores), search.reason)


async def weigh_meaning(index: SnapshotIndex, clues: Clues, evidence: Evidence) -> Embedded:
    embedded = await index.embed([clues.title, f"{clues.text}\n{clues.code}"[:1500]])
    for signal, vector in zip(("title_meaning", "meaning"), embedded.vectors, strict=False):
        nearest = await index.store.match_vector(
            index.scope, Shelf.DEFINITIONS, embedded.model, vector, EVERYTHING, _NEAREST
        )
        evidence.add_all(signal, above_the_rest(nearest, _NEAREST), "it is close in meaning")
    return embedded

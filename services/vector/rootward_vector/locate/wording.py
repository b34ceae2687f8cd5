"""Code whose words, or whose meaning, are like the report's."""

import asyncio
from collections.abc import Mapping

from rootward_vector.evidence import Evidence, above_the_rest, relative
from rootward_vector.reports.clues import Clues
from rootward_vector.snapshot import Embedded, SnapshotIndex, query_of
from rootward_vector.stores import EVERYTHING, Field, Shelf

_FILES = 150
_DEFINITIONS = 1500
_NEAREST = 600
_ALL: Mapping[Field, int] = {"name": 3, "place": 1, "body": 1}


def report_query(clues: Clues) -> dict[str, int]:
    functions = {name for trace in clues.traces for frame in trace[:5] for name in frame.names}
    return query_of(
        "\n".join([clues.title, clues.title, clues.text, clues.code, *sorted(functions)])
    )


async def weigh_words(index: SnapshotIndex, clues: Clues, evidence: Evidence) -> None:
    report, title = report_query(clues), query_of(clues.title)
    text, code = query_of(clues.text), query_of(clues.code)
    searches: dict[str, tuple[Shelf, Mapping[str, int], Mapping[Field, int]]] = {
        "file_words": (Shelf.FILES, report, _ALL),
        "file_title": (Shelf.FILES, title, _ALL),
        "x_file_text": (Shelf.FILES, text, _ALL),
        "x_file_code": (Shelf.FILES, code, _ALL),
        "x_file_once": (Shelf.FILES, dict.fromkeys(report, 1), _ALL),
        "path_words": (Shelf.FILES, report, {"name": 1, "place": 1}),
        "path_title": (Shelf.FILES, title, {"name": 1, "place": 1}),
        "words": (Shelf.DEFINITIONS, report, _ALL),
        "x_once": (Shelf.DEFINITIONS, dict.fromkeys(report, 1), _ALL),
        "x_text": (Shelf.DEFINITIONS, text, _ALL),
        "code_words": (Shelf.DEFINITIONS, code, {"body": 1}),
        "title_words": (Shelf.DEFINITIONS, title, _ALL),
        "name_words": (Shelf.DEFINITIONS, report, {"name": 1, "place": 1}),
        "name_title": (Shelf.DEFINITIONS, title, {"name": 1, "place": 1}),
        "x_bare_name": (Shelf.DEFINITIONS, report, {"name": 1}),
        "x_summary": (Shelf.DEFINITIONS, report, {"summary": 1}),
    }
    found = await asyncio.gather(
        *(
            index.match(shelf, query, fields, _FILES if shelf is Shelf.FILES else _DEFINITIONS)
            for shelf, query, fields in searches.values()
        )
    )
    for signal, scores in zip(searches, found, strict=True):
        evidence.add_all(signal, relative(scores))


async def weigh_meaning(index: SnapshotIndex, clues: Clues, evidence: Evidence) -> Embedded:
    embedded = await index.embed([clues.title, f"{clues.text}\n{clues.code}"[:1500]])
    for signal, vector in zip(("title_meaning", "meaning"), embedded.vectors, strict=False):
        nearest = await index.store.match_vector(
            index.scope, Shelf.DEFINITIONS, embedded.model, vector, EVERYTHING, _NEAREST
        )
        evidence.add_all(signal, above_the_rest(nearest, _NEAREST))
    return embedded

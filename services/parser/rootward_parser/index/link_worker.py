"""A process that publishes and links a share of a large update, and what it is told."""

import gc
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import IO

from msgspec import Raw, Struct, msgpack

from rootward_parser.index.link_steps import Branch, FileToLink, UnitPass, publish
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.pipes import receive, send


class Source(Struct, array_like=True, gc=False):
    text: str | None
    facts: bytes


class Publish(Struct, tag=True):
    """Answered with a `Publication` for each file."""

    facts: dict[str, bytes]


class Open(Struct, tag=True):
    """Precedes linking, and has no answer."""

    paths: frozenset[str]
    published: Raw
    """By key. A value is decoded when it is looked up."""


def opening(paths: Collection[str], published: Mapping[str, Sequence[Published]]) -> bytes:
    return msgpack.encode(Open(frozenset(paths), Raw(msgpack.encode(published))))


class Link(Struct, tag=True):
    """Answered with a `LinkedUnit` for each file. Begins a pass, unless one is under way."""

    files: list[FileToLink]
    sources: dict[str, Source]


class Finish(Struct, tag=True):
    """Answered with the pass's `PassReads`."""


class Reply(Struct, array_like=True):
    answer: Raw
    wanted: str = ""
    """In place of an answer: a path, whose `Source` the worker waits for."""


_REQUEST = msgpack.Decoder(Publish | Open | Link | Finish)
_PUBLISHED = msgpack.Decoder(list[Published])
_NOTHING = Raw(msgpack.encode(None))


class _Server:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests = requests
        self._replies = replies
        self._paths = frozenset[str]()
        self._table: dict[str, Raw] = {}
        self._sources: dict[str, Source] = {}
        self._pass: UnitPass | None = None

    def serve(self) -> None:
        while data := receive(self._requests):
            request = _REQUEST.decode(data)
            if isinstance(request, Publish):
                self._answer([publish(*file) for file in request.facts.items()])
            elif isinstance(request, Open):
                self._paths = request.paths
                self._table = msgpack.decode(request.published, type=dict[str, Raw])
            elif isinstance(request, Link):
                self._sources = request.sources
                self._answer(list(map(self._current().link, request.files)))
            else:
                self._answer(self._current().finish())
                self._pass = None

    def _current(self) -> UnitPass:
        if self._pass is None:
            gc.collect()
            self._pass = UnitPass(
                Branch(
                    self._paths,
                    self._published,
                    lambda path: self._source(path).text,
                    lambda path: self._source(path).facts,
                )
            )
        return self._pass

    def _published(self, key: str) -> Sequence[Published]:
        found = self._table.get(key)
        return () if found is None else _PUBLISHED.decode(found)

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            send(self._replies, msgpack.encode(Reply(_NOTHING, path)))
            self._sources[path] = msgpack.decode(receive(self._requests) or b"", type=Source)
        return self._sources[path]

    def _answer(self, answer: object) -> None:
        send(self._replies, msgpack.encode(Reply(Raw(msgpack.encode(answer)))))


def main() -> None:
    # Linking makes millions of objects that last, which the collector would keep walking.
    gc.disable()
    _Server(sys.stdin.buffer, sys.stdout.buffer).serve()
    os._exit(0)


if __name__ == "__main__":
    main()

"""A process that publishes and links a share of a large update, and what it is told."""

import gc
import os
import sys
from typing import IO

from msgspec import Raw, Struct, msgpack

from rootward_parser.codec import unpack
from rootward_parser.index.link_steps import Branch, FileToLink, UnitPass, publish
from rootward_parser.index.project import name_hash
from rootward_parser.languages.protocols import Published
from rootward_parser.parse.pipes import receive, send


class Publish(Struct, tag=True):
    """Answered with a `Publication` for each file."""

    facts: dict[str, bytes]


class Open(Struct, tag=True):
    """Precedes linking, and has no answer."""

    paths: frozenset[str]
    build_files: dict[str, str]
    published: list[bytes]
    """The packed buckets of a `ShardedMap`."""


class Link(Struct, tag=True):
    """Answered with a `LinkedUnit` for each file. Begins a pass, unless one is under way."""

    files: list[FileToLink]
    facts: dict[str, bytes]
    sources: dict[str, bytes]
    """Of the files that have facts. Whatever else is needed, the worker asks for."""


class Finish(Struct, tag=True):
    """Answered with the pass's `PassReads`."""


class Reply(Struct, array_like=True):
    answer: Raw
    wanted: str = ""
    """In place of an answer: a path, whose source and facts the worker waits for."""


_REQUEST = msgpack.Decoder(Publish | Open | Link | Finish)
_BUCKET = dict[str, Raw]
_PUBLISHED = msgpack.Decoder(list[Published])
_NOTHING = Raw(msgpack.encode(None))


class _Server:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests = requests
        self._replies = replies
        self._opened = Open(frozenset(), {}, [])
        self._batch = Link([], {}, {})
        self._pass: UnitPass | None = None

    def serve(self) -> None:
        while data := receive(self._requests):
            request = _REQUEST.decode(data)
            if isinstance(request, Publish):
                self._answer([publish(*file) for file in request.facts.items()])
            elif isinstance(request, Open):
                self._opened = request
            elif isinstance(request, Link):
                self._batch = request
                self._answer(list(map(self._current().link, request.files)))
            else:
                self._answer(self._current().finish())
                self._pass = None

    def _current(self) -> UnitPass:
        if self._pass is None:
            gc.collect()
            self._pass = UnitPass(
                Branch(
                    self._opened.paths,
                    self._opened.build_files,
                    self._published,
                    lambda path: self._having(path, self._batch.sources),
                    lambda path: self._having(path, self._batch.facts),
                )
            )
        return self._pass

    def _published(self, key: str) -> list[Published]:
        buckets = self._opened.published
        found = unpack(buckets[name_hash(key) % len(buckets)], _BUCKET).get(key)
        return [] if found is None else _PUBLISHED.decode(found)

    def _having(self, path: str, wanted: dict[str, bytes]) -> bytes:
        if path not in wanted:
            send(self._replies, msgpack.encode(Reply(_NOTHING, path)))
            file = msgpack.decode(receive(self._requests) or b"", type=tuple[bytes, bytes])
            self._batch.sources[path], self._batch.facts[path] = file
        return wanted[path]

    def _answer(self, answer: object) -> None:
        send(self._replies, msgpack.encode(Reply(Raw(msgpack.encode(answer)))))


def main() -> None:
    # Linking makes millions of objects that last, which the collector would keep walking.
    gc.disable()
    _Server(sys.stdin.buffer, sys.stdout.buffer).serve()
    os._exit(0)


if __name__ == "__main__":
    main()

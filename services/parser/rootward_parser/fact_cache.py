"""Facts by content. A tenant's repositories share them, so a content is parsed only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from msgspec import DecodeError, Struct, msgpack

from rootward.bus import key
from rootward.config.index import IndexSettings
from rootward.v1.common_pb2 import Scope
from rootward_parser.bridge import BlockingBlobs
from rootward_parser.packing import Lost, pack, unpack
from rootward_parser.selection import Skip
from rootward_parser.version import parser_version
from rootward_parser.worker import EXTRACT
from rootward_parser.workers import workers_for

BATCH_BYTES = 256 << 10
_LEDGER_PAGES = "0123456789abcdef"


class Content(NamedTuple):
    suffix: str
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}{self.suffix}"


class Parsed(Struct, array_like=True, gc=False):
    version: str
    packed: bytes
    """The `Extracted`, unless there is a fault."""
    fault: str = ""


Batch = Sequence[tuple[str, bytes]]
"""Suffixes and sources."""


def parse_batch(batch: Batch, settings: IndexSettings) -> list[Parsed]:
    seconds = settings.parse_timeout
    with workers_for(settings).borrow() as worker:
        replies = [worker.ask(EXTRACT, suffix, source, seconds) for suffix, source in batch]
    return [
        Parsed(_fault_version(settings), b"", reply.reason)
        if isinstance(reply, Skip)
        else Parsed(parser_version(), reply)
        for reply in replies
    ]


def _fault_version(settings: IndexSettings) -> str:
    return f"{parser_version()} {settings.parse_timeout}"


class FactCache:
    def __init__(self, blobs: BlockingBlobs, scope: Scope, settings: IndexSettings) -> None:
        self._blobs = blobs
        self._settings = settings
        self._facts = key(scope.tenant, "facts")
        self._ledger = key(scope.tenant, "facts-used", scope.repository)

    def load(self, contents: Iterable[Content]) -> dict[Content, Parsed]:
        wanted = {self._key(content.name): content for content in contents}
        current = (parser_version(), _fault_version(self._settings))
        found = {}
        for name, data in self._blobs.get_many(list(wanted)).items():
            with suppress(DecodeError):
                parsed = msgpack.decode(data, type=Parsed)
                if parsed.version in current:
                    found[wanted[name]] = parsed
        return found

    def parse(
        self, sources: Mapping[Content, bytes], report: Callable[[int], None]
    ) -> dict[Content, Parsed]:
        """Parse and store, batch by batch, so that an interrupted run keeps what it did."""
        workers, batches = workers_for(self._settings), list(_batches(sources))
        results: dict[Content, Parsed] = {}

        def run(batch: list[Content]) -> list[Parsed]:
            return parse_batch([(c.suffix, sources[c]) for c in batch], self._settings)

        threads = ThreadPoolExecutor(workers.width, "parsing")
        try:
            for batch, answers in zip(batches, threads.map(run, batches), strict=True):
                results.update(zip(batch, answers, strict=True))
                self._blobs.put_many({self._key(c.name): msgpack.encode(results[c]) for c in batch})
                report(len(results))
        finally:
            threads.shutdown(cancel_futures=True)
            workers.shrink(keep=1)
        return results

    def note_use(self, contents: Iterable[Content]) -> None:
        """Record that the repository has these contents, so that deleting it finds their facts."""
        pages = defaultdict[str, set[str]](set)
        for content in contents:
            pages[content.digest[0]].add(content.name)
        known = self._pages(pages)
        self._blobs.put_many(
            {
                f"{self._ledger}.{page}": pack(names | known[page])
                for page, names in pages.items()
                if not names <= known[page]
            }
        )

    def forget_repository(self) -> None:
        """Another repository that has one of the contents parses it again when it needs to."""
        for names in self._pages(_LEDGER_PAGES).values():
            self._blobs.delete_many([self._key(name) for name in names])
        self._blobs.delete_under(self._ledger)

    def _pages(self, pages: Iterable[str]) -> dict[str, set[str]]:
        known = {page: set[str]() for page in pages}
        for name, data in self._blobs.get_many([f"{self._ledger}.{p}" for p in known]).items():
            with suppress(Lost):
                known[name[-1]] = unpack(data, set[str])
        return known

    def _key(self, name: str) -> str:
        return f"{self._facts}.{key(*name.split('.'))}"


def _batches(sources: Mapping[Content, bytes]) -> Iterator[list[Content]]:
    batch, size = list[Content](), 0
    for content, source in sources.items():
        batch.append(content)
        size += len(source) + 500
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

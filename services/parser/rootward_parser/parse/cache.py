"""Facts by content. A tenant's repositories share them, so a content is parsed only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import NamedTuple

from msgspec import DecodeError, Raw, msgpack

from rootward.bus import key
from rootward.services import Runtime
from rootward.v1.common_pb2 import Scope
from rootward_parser.bridge import BlockingBlobs, Bridge
from rootward_parser.codec import DataLost, pack, unpack
from rootward_parser.parse.batches import Parsed, parse_batches
from rootward_parser.parse.batching import batched

BATCH_BYTES = 256 << 10
_USAGE_PAGES = "0123456789abcdef"


class Content(NamedTuple):
    suffix: str
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}{self.suffix}"


class FactCache:
    def __init__(self, runtime: Runtime, bridge: Bridge, scope: Scope) -> None:
        self._runtime = runtime
        self._bridge = bridge
        self._blobs = BlockingBlobs(runtime.bus.blobs, bridge)
        self._tenant = scope.tenant
        self._facts = key(scope.tenant, "facts")
        self._usage = key(scope.tenant, "facts-used", scope.repository)

    def load(self, contents: Iterable[Content]) -> dict[Content, Parsed]:
        """Those that are cached, current and undamaged."""
        wanted = {self._key(content.name): content for content in contents}
        found = {}
        for name, data in self._blobs.get_many(list(wanted)).items():
            with suppress(DecodeError, DataLost):
                parsed = msgpack.decode(data, type=Parsed)
                if parsed.is_current(self._runtime.settings.index):
                    if not parsed.fault:
                        unpack(parsed.packed, Raw)
                    found[wanted[name]] = parsed
        return found

    def parse(
        self, sources: Mapping[Content, bytes], report: Callable[[int], None]
    ) -> dict[Content, Parsed]:
        """Parse and store, batch by batch, so that an interrupted run keeps what it did."""
        groups = list(batched(sources, lambda each: len(sources[each]) + 500, BATCH_BYTES))
        batches = [[(content.suffix, sources[content]) for content in group] for group in groups]
        results: dict[Content, Parsed] = {}
        with closing(parse_batches(self._runtime, self._bridge, self._tenant, batches)) as parsed:
            for number, answers in parsed:
                found = dict(zip(groups[number], answers, strict=True))
                self._blobs.put_many({self._key(c.name): msgpack.encode(found[c]) for c in found})
                results |= found
                report(len(results))
        return results

    def note_use(self, contents: Iterable[Content]) -> None:
        """Record that the repository has these contents, so that deleting it finds their facts."""
        pages = defaultdict[str, set[str]](set)
        for content in contents:
            pages[content.digest[0]].add(content.name)
        known = self._pages(pages)
        self._blobs.put_many(
            {
                f"{self._usage}.{page}": pack(names | known[page])
                for page, names in pages.items()
                if not names <= known[page]
            }
        )

    def forget_repository(self) -> None:
        """Another repository that has one of the contents parses it again when it needs to."""
        for names in self._pages(_USAGE_PAGES).values():
            self._blobs.delete_many([self._key(name) for name in names])
        self._blobs.delete_under(self._usage)

    def _pages(self, pages: Iterable[str]) -> dict[str, set[str]]:
        known = {page: set[str]() for page in pages}
        for name, data in self._blobs.get_many([f"{self._usage}.{p}" for p in known]).items():
            with suppress(DataLost):
                known[name[-1]] = unpack(data, set[str])
        return known

    def _key(self, name: str) -> str:
        return f"{self._facts}.{key(*name.split('.'))}"

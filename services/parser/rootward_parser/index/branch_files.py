"""A branch's files as they were at the last snapshot, and as they are now."""

import hashlib
from collections.abc import Iterator, Mapping

from msgspec import structs

from rootward.errors import Code, RootwardError
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_pb2 import ReadFileRequest
from rootward_parser.bridge import BlockingBlobs
from rootward_parser.codec import DataLost, pack_to_keep, unpack
from rootward_parser.facts import Skip
from rootward_parser.index.file_states import FileStates, Saved
from rootward_parser.index.job import Job
from rootward_parser.index.sharded_map import ShardedMap, Sharding
from rootward_parser.index.state import FileState, Summary, state_key
from rootward_parser.languages import script_suffix
from rootward_parser.sources.selection import Selection
from rootward_parser.sources.tree import NO_STAMP


def file_table(
    blobs: BlockingBlobs, branch: Scope, shards: int, *, new: bool
) -> ShardedMap[FileState]:
    # The states are always read whole, so they need neither small shards nor buckets.
    sharding = Sharding(shards // 16 + 1, buckets=1)
    return ShardedMap(blobs, f"{state_key(branch)}.files", dict[str, FileState], sharding, new=new)


def _hash(data: bytes) -> str:
    """A cache that a tenant's repositories share needs a hash that can't be forged."""
    return hashlib.sha256(data).hexdigest()[:32]


class PackedTexts(Mapping[str, bytes]):
    """Texts by path. A first index holds every file's, so they are compressed."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}

    def add(self, path: str, text: bytes) -> None:
        self._packed[path] = pack_to_keep(text)

    def __getitem__(self, path: str) -> bytes:
        return unpack(self._packed[path], bytes)

    def __contains__(self, path: object) -> bool:
        return path in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


class BranchFiles:
    def __init__(self, job: Job, table: ShardedMap[FileState], summary: Summary | None) -> None:
        self._job = job
        self._table = table
        saved = job.recent.get(state_key(job.branch))
        is_current = saved and summary and saved.token == summary.token
        self._old = saved.files if saved and is_current else FileStates(table.everything())
        self._new = self._old.copy()
        self.before, self.now, self.reads = self._old.states, self._new.states, self._new.reads
        self.fresh = PackedTexts()
        """The text of the files whose content changed."""
        self._touched: set[str] = set()

    def refresh(self) -> list[str]:
        """Read the files whose stamps differ. Returns the paths added, changed or removed."""
        stamps, selection = self._job.listing.stamps, Selection(self._job.runtime.settings.index)
        changed = []
        known = self._old.stamps.get
        to_read = [p for p, stamp in stamps.items() if stamp != known(p) or stamp == NO_STAMP]
        still_there = len(stamps) - sum(path not in self.before for path in to_read)
        if still_there < len(self.before):
            for path in self.before.keys() - stamps.keys():
                self.put(path, None)
                changed.append(path)
        for done, (path, data) in enumerate(self._job.tree.read(to_read)):
            self._job.report("reading", done, len(to_read))
            old = self.before.get(path)
            if isinstance(data, Skip):
                # A file that could not be read is tried again, since the cause may pass.
                source: bytes | Skip = data
                state = FileState(NO_STAMP, fault=data.reason)
            elif (raw := _hash(data)) == (old and (old.raw or old.content)):
                self.put(path, structs.replace(self.before[path], stamp=stamps[path]))
                continue
            elif isinstance(source := selection.content(path, data), Skip):
                state = FileState(stamps[path], fault=source.reason, raw=raw)
            else:
                suffix = selection.suffix(path) or script_suffix(path, source)
                content, raw = (raw, "") if source is data else (_hash(source), raw)
                state = FileState(stamps[path], content, suffix, raw=raw)
            if old and old.content and old.content == state.content:
                state = structs.replace(old, stamp=state.stamp, raw=state.raw)
            elif state.content or (old and old.content):
                changed.append(path)
                if not isinstance(source, Skip):
                    self.fresh.add(path, source)
            self.put(path, state)
        return sorted(changed)

    def put(self, path: str, state: FileState | None) -> None:
        if state != self.now.get(path):
            self._table.put(path, state)
            self._touched.add(path)
            self._new.put(path, state)

    def indexed(self) -> tuple[dict[str, str], dict[str, str]]:
        """The suffix of each file that is not left out, before and now."""
        return self._old.suffixes, self._new.suffixes

    def has_same_tree(self) -> bool:
        before, now = self.indexed()
        return all(before.get(path) == now.get(path) for path in self._touched)

    def has_sure_stamps(self) -> bool:
        return NO_STAMP not in self._new.stamps.values()

    def has_same_dependencies(self) -> bool:
        absent = FileState(NO_STAMP)
        return all(
            self.before.get(path, absent).dependencies == self.now.get(path, absent).dependencies
            for path in self._touched
        )

    def source(self, path: str) -> bytes:
        """An unchanged file comes from the graph: the one on disk may be changing right now."""
        if path in self.fresh:
            return self.fresh[path]
        job = self._job
        assert job.head
        request = ReadFileRequest(scope=job.head.scope, path=path)
        try:
            return job.bridge.wait(job.runtime.services.graph.read_file(request)).text.encode()
        except RootwardError as error:
            if error.code in (Code.UNAVAILABLE, Code.TIMEOUT):
                raise
            raise DataLost from error

    def faults(self) -> dict[str, str]:
        return self._new.faults

    def save(self, token: bytes) -> None:
        self._table.save()
        self._job.recent.put(state_key(self._job.branch), Saved(token, self._new))

"""The facts of a branch's files: from the cache, or parsed now."""

from collections.abc import Iterable

from rootward_parser.index.branch_files import BranchFiles
from rootward_parser.index.job import Job
from rootward_parser.parse.batches import Parsed
from rootward_parser.parse.cache import Content, FactCache


class BranchFacts:
    def __init__(self, job: Job, files: BranchFiles) -> None:
        self._job = job
        self._files = files
        self._cache = FactCache(job.runtime, job.bridge, job.branch)
        self._facts: dict[Content, Parsed] = {}
        self.parsed = 0
        """How many files were not in the cache."""

    def gather_fresh(self) -> None:
        self._cache.note_use(self._contents(self._files.fresh).values())
        self.gather(self._files.fresh)

    def gather(self, paths: Iterable[str]) -> None:
        wanted = {p: c for p, c in self._contents(paths).items() if c not in self._facts}
        self._facts |= self._cache.load(wanted.values())
        missing = {path: content for path, content in wanted.items() if content not in self._facts}
        if missing:
            sources = {content: self._files.source(path) for path, content in missing.items()}
            self._job.report("parsing", 0, len(sources))
            self._facts |= self._cache.parse(
                sources, lambda done: self._job.report("parsing", done, len(sources))
            )
        self.parsed += len(missing)
        count = self._job.runtime.telemetry.count
        count("fact_cache_lookups", len(wanted) - len(missing), result="hit")
        count("fact_cache_lookups", len(missing), result="miss")

    def packed(self, path: str) -> bytes:
        """A file's `Extracted`, or nothing if it is no source or could not be parsed."""
        return parsed.packed if (parsed := self._parsed(path)) else b""

    def fault(self, path: str) -> str:
        parsed = self._parsed(path)
        return f"{parsed.fault}; only its text is indexed" if parsed and parsed.fault else ""

    def _parsed(self, path: str) -> Parsed | None:
        if not (state := self._files.now.get(path)) or not state.suffix:
            return None
        content = Content(state.suffix, state.content)
        if content not in self._facts:
            self.gather([path])
        return self._facts[content]

    def _contents(self, paths: Iterable[str]) -> dict[str, Content]:
        now = self._files.now
        return {p: Content(now[p].suffix, now[p].content) for p in paths if now[p].suffix}

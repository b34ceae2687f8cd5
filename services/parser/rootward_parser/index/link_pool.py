"""Runs the steps of linking: in this process for a small update, in workers for a large one."""

import gc
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, pairwise
from queue import Queue
from typing import TypeVar

from msgspec import msgpack

from rootward.errors import Code, RootwardError
from rootward_parser.index import link_worker as messages
from rootward_parser.index.link_steps import (
    Branch,
    FileToLink,
    LinkedUnit,
    Publication,
    UnitPass,
    publish,
)
from rootward_parser.index.read_graph import PassReads
from rootward_parser.parse.batching import batched
from rootward_parser.parse.pipes import Child

T = TypeVar("T")
Result = TypeVar("Result")
Linked = tuple[int, LinkedUnit | PassReads]
"""With the number of its pass."""

FILES_PER_PASS = 8_000
"""Linkers cache all their results, so they are replaced this often to bound memory."""
BYTES_PER_WORKER = 400_000
"""Of packed facts. Less takes no longer to link than a worker does to start and fill its caches."""
MOST_WORKERS = 4
"""Each works out again what its files share with the others', and holds that in memory."""
BATCH_BYTES = 64_000
_BATCHES_AHEAD = 16


class LinkPool:
    def __init__(self, branch: Branch, cores: int) -> None:
        self._branch = branch
        self._most = min(cores, MOST_WORKERS)
        self._workers: list[Child] = []
        self._reading = threading.Lock()

    def publish(self, paths: Iterable[str]) -> Generator[Publication]:
        facts = {path: self._branch.facts(path) for path in paths}

        def work(worker: Child, batches: Iterator[list[str]]) -> Iterator[list[Publication]]:
            for batch in batches:
                request = messages.Publish({path: facts[path] for path in batch})
                yield self._ask(worker, request, list[Publication])

        if self._hire(facts.values()):
            yield from self._share(list(facts), lambda path: len(facts[path]), work)
        else:
            yield from (publish(*file) for file in facts.items())

    def link(
        self,
        files: Sequence[FileToLink],
        first_pass: int,
        all_published: Callable[[], list[bytes]],
    ) -> Generator[Linked]:
        """Each file's unit, in any order, and what each pass read."""
        numbers, facts = count(first_pass), {f.path: self._branch.facts(f.path) for f in files}
        if not self._hire(facts.values()):
            for start in range(0, len(files), FILES_PER_PASS):
                if start:
                    gc.collect(0)
                yield from self._link_here(next(numbers), files[start : start + FILES_PER_PASS])
            return

        def work(worker: Child, batches: Iterator[list[FileToLink]]) -> Iterator[list[Linked]]:
            while batch := next(batches, None):
                number, done = next(numbers), 0
                while batch:
                    linked = self._ask(worker, self._link_request(batch), list[LinkedUnit])
                    yield [(number, unit) for unit in linked]
                    done += len(batch)
                    batch = next(batches, None) if done < FILES_PER_PASS else None
                yield [(number, self._ask(worker, messages.Finish(), PassReads))]
            worker.kill()

        self._open(all_published())
        yield from self._share(files, lambda file: len(facts[file.path]), work)

    def close(self) -> None:
        while self._workers:
            worker = self._workers.pop()
            worker.kill()
            worker.stop()

    def _open(self, published: list[bytes]) -> None:
        paths, build_files = frozenset(self._branch.paths), dict(self._branch.build_files)
        opening = msgpack.encode(messages.Open(paths, build_files, published))
        for worker in self._workers:
            worker.send(opening)

    def _link_here(self, number: int, files: Sequence[FileToLink]) -> Iterator[Linked]:
        linking = UnitPass(self._branch)
        yield from ((number, linking.link(file)) for file in files)
        yield number, linking.finish()

    def _hire(self, facts: Iterable[bytes]) -> bool:
        """Start the workers that are worth it. Returns whether there are any."""
        wanted = min(sum(map(len, facts)) // BYTES_PER_WORKER, self._most)
        while wanted > 1 and len(self._workers) < wanted:
            self._workers.append(Child(messages.__name__))
        return bool(self._workers)

    def _share(
        self,
        items: Sequence[T],
        size: Callable[[T], int],
        work: Callable[[Child, Iterator[list[T]]], Iterator[list[Result]]],
    ) -> Iterator[Result]:
        """Each worker takes a run of neighbours, which need the same caches, then helps others."""
        batches = list(batched(items, lambda item: size(item) + 100, BATCH_BYTES))
        workers = self._workers
        ends = [len(batches) * place // len(workers) for place in range(len(workers) + 1)]
        shares = [deque(batches[start:end]) for start, end in pairwise(ends)]
        results = Queue[list[Result] | BaseException | None](_BATCHES_AHEAD)

        def taken(own: deque[list[T]]) -> Iterator[list[T]]:
            with suppress(IndexError):
                while True:
                    yield own.popleft() if own else max(shares, key=len).pop()

        def run(worker: Child, own: deque[list[T]]) -> None:
            try:
                for batch in work(worker, taken(own)):
                    results.put(batch)
            except BaseException as error:  # noqa: BLE001 - the caller's thread raises it
                results.put(error)
            results.put(None)

        with ThreadPoolExecutor(len(workers), "linking") as threads:
            threads.map(run, workers, shares)
            running = len(workers)
            try:
                while running:
                    result = results.get()
                    if isinstance(result, BaseException):
                        raise result
                    running -= result is None
                    yield from result or ()
            finally:
                if running:
                    for worker in workers:
                        worker.kill()
                while running:
                    running -= results.get() is None

    def _ask(self, worker: Child, request: object, answer: type[T]) -> T:
        while data := worker.ask(msgpack.encode(request)):
            reply = msgpack.decode(data, type=messages.Reply)
            if not reply.wanted:
                return msgpack.decode(reply.answer, type=answer)
            with self._reading:
                request = self._branch.source(reply.wanted), self._branch.facts(reply.wanted)
        ending = worker.stop()
        if ending.is_from_outside:
            message = "A process that links files was killed; check the machine's free memory."
            raise RootwardError(Code.EXHAUSTED, message)
        raise RootwardError(Code.INTERNAL, f"A process that links files failed ({ending.cause}).")

    def _link_request(self, batch: list[FileToLink]) -> messages.Link:
        with self._reading:
            facts = {file.path: self._branch.facts(file.path) for file in batch}
            sources = {path: self._branch.source(path) for path in facts if facts[path]}
        return messages.Link(batch, facts, sources)

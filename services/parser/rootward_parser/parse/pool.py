"""The pool of processes that parse."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from msgspec import msgpack

from rootward.config.index import IndexSettings
from rootward.errors import Code, RootwardError
from rootward_parser.facts import Skip
from rootward_parser.parse import worker
from rootward_parser.parse.pipes import Child, Ending


class Worker:
    """Starts its process when first needed, and again after a file has ended it."""

    def __init__(self) -> None:
        self._child: Child | None = None

    def ask(self, task: str, suffix: str, source: bytes, seconds: float) -> bytes | Skip:
        request = msgpack.encode((task, suffix, source, seconds))
        for _ in range(2):
            child = self._child = self._child or Child(worker.__name__)
            if reply := child.ask(request):
                return reply
            self._child = None
            if not (ending := child.stop()).is_from_outside:
                return Skip(_cause(ending, seconds))
        message = "The parser's worker process keeps being killed; check the machine's free memory."
        raise RootwardError(Code.EXHAUSTED, message)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()


def _cause(ending: Ending, seconds: float) -> str:
    if ending.status == worker.BROKEN:
        message = f"The parser can't start ({ending.last_error}); install Rootward again."
        raise RootwardError(Code.INTERNAL, message)
    if ending.status == -signal.SIGPROF:
        return f"parsing took more than {seconds:g} seconds (index.parse_timeout)"
    if ending.last_error.startswith("RecursionError"):
        return "nested too deeply to parse"
    return f"the parser failed ({ending.cause})"


class WorkerPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._slots = threading.Semaphore(size)
        self._idle: list[Worker] = []

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        with self._slots:
            borrowed = self._take() or Worker()
            try:
                yield borrowed
            finally:
                self._idle.append(borrowed)

    def shrink(self, keep: int) -> None:
        """Give back the memory of idle workers."""
        while len(self._idle) > keep and (idle := self._take()):
            idle.stop()

    def _take(self) -> Worker | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def pool_for(settings: IndexSettings) -> WorkerPool:
    """Workers keep nothing between files, so all that runs in a process shares them."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return _shared(settings.workers or min(cores, 8))


@cache
def _shared(size: int) -> WorkerPool:
    workers = WorkerPool(size)
    atexit.register(workers.shrink, 0)
    return workers

"""A process that parses files, so that a crash or a hang affects only one file."""

import gc
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import IO

from msgspec import msgpack

from rootward_parser.parse.pipes import receive, send

EXTRACT, CHECK = "extract", "check"
BROKEN = 3
"""The exit status when the fault is the installation's, and not a file's."""
MEMORY_LIMIT = 4 << 30


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    from rootward_parser.codec import pack
    from rootward_parser.languages import language_for
    from rootward_parser.parse.extraction import extract, parse, syntax_faults

    while request := receive(requests):
        task, suffix, source, seconds = msgpack.decode(request)
        language_for(suffix)
        # Nothing handles this timer's signal, so it ends the process even inside a grammar's C
        # code. It counts processor time, which a busy machine does not use up.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = pack(
            extract(suffix, source) if task == EXTRACT else syntax_faults(parse(suffix, source))
        )
        signal.setitimer(signal.ITIMER_PROF, 0)
        send(replies, reply)
        # Between files nearly all that was made is freed already, so there is little to walk.
        gc.collect(0)


def main() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    gc.disable()
    try:
        serve(sys.stdin.buffer, sys.stdout.buffer)
    except ImportError as error:
        print(error, file=sys.stderr)
        sys.exit(BROKEN)
    os._exit(0)  # Nothing needs tidying, and the caller is waiting.


if __name__ == "__main__":
    main()

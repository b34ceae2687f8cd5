"""How much one answer holds."""

from collections.abc import Iterable

from rootward.errors import Code, RootwardError
from rootward.rpc.batches import M, batches

DEFAULT_LIMIT = 200
MOST_SYMBOLS = 10_000


def limit_of(asked: int, default: int = DEFAULT_LIMIT) -> int:
    if asked > MOST_SYMBOLS:
        message = f"An answer holds at most {MOST_SYMBOLS:,} symbols; ask for fewer, or export."
        raise RootwardError(Code.INVALID, message)
    return asked or default


def fitting(messages: Iterable[M], megabytes: float) -> list[M]:
    """As many from the start as fit their share of a reply."""
    return next(batches(messages, int(megabytes * 2**20)), [])

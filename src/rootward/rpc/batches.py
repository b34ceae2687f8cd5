"""Splitting large results so that each message fits."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import Message

M = TypeVar("M", bound=Message)

MESSAGE_LIMIT = 4 << 20
"""gRPC's default, so that any client works unconfigured."""


def batches(messages: Iterable[M], size: int = 1 << 20) -> Iterator[list[M]]:
    """Groups of at most `size` bytes. A larger message is a group of its own."""
    batch: list[M] = []
    taken = 0
    for message in messages:
        weight = message.ByteSize() + 8
        if batch and taken + weight > size:
            yield batch
            batch, taken = [], 0
        batch.append(message)
        taken += weight
    if batch:
        yield batch

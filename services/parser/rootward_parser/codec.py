"""Encodes the parser's derived data as compressed MessagePack with a checksum."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import zstandard
from msgspec import DecodeError, msgpack

T = TypeVar("T")
_THREAD_LOCAL = threading.local()
_decoder: Callable[[type], msgpack.Decoder[Any]] = cache(msgpack.Decoder)


class DataLost(Exception):
    """Derived data is missing or damaged, and has to be made again."""


def pack(value: object) -> bytes:
    return _contexts()[0].compress(msgpack.encode(value))


def pack_to_keep(value: object) -> bytes:
    """A copy of the right size, which the compressor's result is not."""
    return bytes(memoryview(pack(value)))


def unpack(data: bytes | None, kind: type[T]) -> T:
    try:
        found: T = _decoder(kind).decode(_contexts()[1].decompress(data or b""))
    except (zstandard.ZstdError, DecodeError) as error:
        raise DataLost from error
    return found


def _contexts() -> tuple[zstandard.ZstdCompressor, zstandard.ZstdDecompressor]:
    """One pair for each thread: they are slow to create, and can't be shared."""
    try:
        contexts: tuple[zstandard.ZstdCompressor, zstandard.ZstdDecompressor] = (
            _THREAD_LOCAL.contexts
        )
    except AttributeError:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        contexts = _THREAD_LOCAL.contexts = compressor, zstandard.ZstdDecompressor()
    return contexts

"""How the parser's derived data is kept: as compressed MessagePack with a checksum."""

import threading
from typing import TypeVar

import zstandard
from msgspec import DecodeError, msgpack

T = TypeVar("T")
_OF_THREAD = threading.local()


class Lost(Exception):
    """Derived data is missing or damaged, and has to be made again."""


def pack(value: object) -> bytes:
    return _contexts()[0].compress(msgpack.encode(value))


def unpack(data: bytes | None, kind: type[T]) -> T:
    try:
        return msgpack.decode(_contexts()[1].decompress(data or b""), type=kind)
    except (zstandard.ZstdError, DecodeError) as error:
        raise Lost from error


def _contexts() -> tuple[zstandard.ZstdCompressor, zstandard.ZstdDecompressor]:
    """Making one costs more than a small value takes, and threads can't share one."""
    try:
        contexts: tuple[zstandard.ZstdCompressor, zstandard.ZstdDecompressor] = _OF_THREAD.contexts
    except AttributeError:
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        contexts = _OF_THREAD.contexts = compressor, zstandard.ZstdDecompressor()
    return contexts

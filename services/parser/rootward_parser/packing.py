"""How the parser's derived data is kept: as compressed MessagePack with a checksum."""

from typing import TypeVar

import zstandard
from msgspec import DecodeError, msgpack

T = TypeVar("T")


class Lost(Exception):
    """Derived data is missing or damaged, and has to be made again."""


def pack(value: object) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(msgpack.encode(value))


def unpack(data: bytes | None, kind: type[T]) -> T:
    try:
        return msgpack.decode(zstandard.decompress(data or b""), type=kind)
    except (zstandard.ZstdError, DecodeError) as error:
        raise Lost from error

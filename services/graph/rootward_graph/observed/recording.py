"""A repository's recording, and its storage. It names code by content, to serve any branch."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

import msgspec

from rootward.bus import Bus, key
from rootward.lru import LruCache
from rootward.v1.common_pb2 import Scope

_FORMAT = "1"
_KEPT = 8


class Version(msgspec.Struct, array_like=True):
    """A function as tests saw it, or a file apart from its functions."""

    id: str
    digest: str
    content_hash: str
    """Of a file that held it like this."""
    tests: bytes = b""
    """The tests that ran it, as one bit for each of `Recording.tests`."""
    is_test: bool = False


class Test(msgspec.Struct, array_like=True):
    """With no name it is the import of its file, and with no path either, what all tests share."""

    path: str
    name: str
    content_hash: str
    """Of its file."""
    data: str = ""
    """`View.data` when it ran."""


class Recording(msgspec.Struct):
    versions: list[Version] = []
    tests: list[Test | None] = []
    """A test that is gone leaves its place to the next new one."""
    calls: list[tuple[int, int, int]] = []
    """The caller's and the callee's place in `versions`, and the call's line within the caller."""
    files: dict[str, tuple[str, str]] = {}
    """The test files that ran whole, each with its content hash and the command."""


def bits_of(version: Version) -> int:
    return int.from_bytes(version.tests, "little")


def places_in(bits: int) -> Iterator[int]:
    return (place for place, bit in enumerate(reversed(f"{bits:b}")) if bit == "1")


class Recordings:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._read = LruCache[str, Recording](_KEPT)

    async def stamp(self, scope: Scope) -> str:
        """Changes with the recording, and is empty if there is none."""
        name = _key(scope, "stamp")
        return (await self._bus.blobs.get_many([name])).get(name, b"").decode()

    async def read(self, scope: Scope, stamp: str) -> Recording:
        return self._read.get(stamp) or self._read.put(stamp, await self._load(scope))

    @asynccontextmanager
    async def editing(self, scope: Scope, reset: bool) -> AsyncIterator[Recording]:
        import zstandard

        async with self._bus.locks.hold(_key(scope, "writing")):
            recording = Recording() if reset else await self._load(scope)
            yield recording
            data = await asyncio.to_thread(zstandard.compress, msgspec.msgpack.encode(recording))
            await self._bus.blobs.put_many({_key(scope, "data"): data})
            await self._bus.blobs.put_many({_key(scope, "stamp"): os.urandom(12).hex().encode()})

    async def delete(self, scope: Scope) -> None:
        await self._bus.blobs.delete_under(key(scope.tenant, "observed", scope.repository))

    async def _load(self, scope: Scope) -> Recording:
        import zstandard

        for data in (await self._bus.blobs.get_many([_key(scope, "data")])).values():
            with suppress(msgspec.DecodeError, zstandard.ZstdError):
                return await asyncio.to_thread(
                    msgspec.msgpack.decode, zstandard.decompress(data), type=Recording
                )
        return Recording()


def _key(scope: Scope, part: str) -> str:
    return key(scope.tenant, "observed", scope.repository, _FORMAT, part)

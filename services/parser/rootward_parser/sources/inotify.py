"""Linux's notices of changes in folders.

The kernel queues a notice before the call that made the change returns. So reading the queue to its
end tells of every change so far, with no need to wait, or to write a marker into the folder.
"""

import ctypes
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# From inotify(7).
_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVE, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _OVERFLOW = 0x400, 0x800, 0x4000
_ONLY_FOLDER, _DONT_FOLLOW = 0x1000000, 0x2000000
_ENTRIES = _MOVE | _CREATE | _DELETE | _DELETE_SELF | _MOVE_SELF | _ONLY_FOLDER | _DONT_FOLLOW
_CONTENTS = _MODIFY | _ATTRIB | _CLOSE_WRITE
_HEADER = struct.Struct("iIII")
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


class Overflow(Exception):
    """The kernel has dropped notices."""


class Inotify:
    """Raises `OSError` at the system's limits on instances and watches."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        descriptor = _checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._file = os.fdopen(descriptor, "rb", buffering=0)

    def close(self) -> None:
        self._file.close()

    def add(self, folder: str, *, contents: bool) -> int:
        """Watch a folder's entries come and go, and perhaps their contents. Returns a number."""
        mask = _ENTRIES | (_CONTENTS if contents else 0)
        path = os.fsencode(folder.rstrip("/") or "/")
        return _checked(self._libc.inotify_add_watch(self._file.fileno(), path, mask))

    def remove(self, number: int) -> None:
        # It fails if the folder is gone, and then there is nothing to do.
        self._libc.inotify_rm_watch(self._file.fileno(), number)

    def changes(self) -> Iterator[tuple[int, str]]:
        """The number of a watch with the name of an entry, or with none for the folder itself."""
        while data := self._file.read(1 << 16):
            end = 0
            while end < len(data):
                number, mask, _, length = _HEADER.unpack_from(data, end)
                if mask & _OVERFLOW:
                    raise Overflow
                end += _HEADER.size + length
                yield number, os.fsdecode(data[end - length : end].rstrip(b"\0"))


def reports_every_change(folder: str) -> bool:
    """Whether the folder, with its closing slash, lies on one file system of this machine's own.

    Nothing tells of what another machine, or the host of a virtual one, writes to a shared folder.
    """
    kinds: dict[str, str] = {}
    with suppress(OSError):
        for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).split("\n")[:-1]:
            _, place, kind, *_ = line.split(" ")
            place = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), place)
            kinds[place.rstrip("/") + "/"] = kind
    own = max(filter(folder.startswith, kinds), key=len, default="")
    has_inner = any(place != folder and place.startswith(folder) for place in kinds)
    return kinds.get(own) in _LOCAL and not has_inner


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result

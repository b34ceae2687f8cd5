"""A folder as a server gets to know it: by its remote, or as an archive."""

import hashlib
import io
import os
import re
import socket
import stat
import tarfile
from pathlib import Path

from rootward.bus import VALUE_LIMIT
from rootward.errors import Code, RootwardError
from rootward.git import run_git, split
from rootward.urls import place_of

_NOT_SOURCE = re.compile(r"\.git|\.hg|\.svn|\.?venv|\.tox|node_modules|__pycache__")


def _git(folder: Path, *arguments: str) -> bytes:
    """With the user's settings, since what they ignore everywhere must not be uploaded."""
    try:
        return run_git(folder, *arguments, environment=os.environ)
    except (OSError, RootwardError):
        return b""


def origin_of(folder: Path) -> str:
    return os.fsdecode(_git(folder, "config", "--get", "remote.origin.url")).strip()


def _as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-_")[:80] or "code"


def name_for(url: str, ref: str) -> str:
    return _as_name(f"{place_of(url).rpartition('/')[2]}-{ref}")


def upload_name(folder: Path) -> str:
    """Differs between folders and machines, so that nobody's upload replaces another's."""
    place = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{folder}")).hexdigest()[:8]
    return f"{_as_name(folder.name)}-{place}"


def files_of(folder: Path) -> dict[str, os.stat_result]:
    """Files and links that git tracks or would, also in submodules."""
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed:
        paths = sorted(set(split(listed)))
    else:
        paths = sorted(name for name in os.listdir(folder) if not _NOT_SOURCE.fullmatch(name))
    found: dict[str, os.stat_result] = {}
    for path in paths:
        try:
            status = (folder / path).lstat()
        except FileNotFoundError:
            continue
        if stat.S_ISDIR(status.st_mode):
            inner = files_of(folder / path)
            found |= {f"{path.rstrip('/')}/{name}": about for name, about in inner.items()}
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            found[path] = status
    return found


def fingerprint(files: dict[str, os.stat_result]) -> str:
    states = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()]
    return hashlib.sha256(ascii(states).encode()).hexdigest()


def pack(folder: Path, files: dict[str, os.stat_result]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=5) as archive:
        for path in files:
            try:
                archive.add(folder / path, path, recursive=False)
            except OSError as error:
                message = f"{folder / path} can't be read ({error.strerror}); mend or ignore it."
                raise RootwardError(Code.INVALID, message) from None
            if packed.tell() > VALUE_LIMIT:
                message = f"{folder} is over the 64 MiB that an upload may take; add its git URL."
                raise RootwardError(Code.INVALID, message)
    return packed.getvalue()

"""What a branch remembers between runs, so that the next one costs in proportion to the change.

It is written after the snapshot is published. The summary is removed first and written last, and
names the snapshot, so a run that was killed on the way leaves a state that is known not to fit.
"""

from msgspec import Struct

from rootward.bus import key
from rootward.v1.common_pb2 import Scope


class FileState(Struct, array_like=True, gc=False):
    stamp: int
    content: str = ""
    """The content's hash, or nothing if the file is left out."""
    suffix: str = ""
    """What chooses its language, if it has one: its own suffix, or that of its `#!` line."""
    fault: str = ""
    """Why it is left out, or indexed only in part."""
    digest: str = ""
    text_digest: str = ""
    """The digest of the part of the unit that the text index holds."""
    link_pass: int = 0
    """The number of the pass that linked it, if it is source."""
    reads: int = 0
    """The node, in that pass's `ReadGraph`, for what linking it read."""
    dependencies: tuple[str, ...] = ()
    lines: int = 0
    generated: bool = False
    publishing_fault: str = ""
    has_cases: bool = True
    """False for a Python module that is only named like a test."""
    raw: str = ""
    """The hash of its bytes on disk, unless they are its content."""


class Summary(Struct, array_like=True):
    """All that a run needs in order to see that nothing has changed."""

    version: str
    """A digest of the parser's version and its settings."""
    snapshot: tuple[int, int]
    """The number, and the time of creation."""
    listing: str
    """A digest of the files' stamps and of their origin."""
    origin: str
    faults: dict[str, str]
    build_files: dict[str, str]
    shards: int
    passes: dict[int, int]
    token: bytes
    """Random, and so new whenever the state is."""


def states_key(scope: Scope) -> str:
    return key(scope.tenant, "links", scope.repository)


def state_key(scope: Scope) -> str:
    return f"{states_key(scope)}.{key(scope.line)}"

"""The one error type that crosses service boundaries."""

import errno
import os
from collections.abc import Iterable
from enum import StrEnum, auto
from functools import partial


class Code(StrEnum):
    """The kinds of failure. The values are the names of gRPC's status codes."""

    INVALID = "INVALID_ARGUMENT"
    NOT_FOUND = "NOT_FOUND"
    CONFLICT = "ABORTED"
    NOT_READY = "FAILED_PRECONDITION"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    FORBIDDEN = "PERMISSION_DENIED"
    EXHAUSTED = "RESOURCE_EXHAUSTED"
    UNAVAILABLE = "UNAVAILABLE"
    TIMEOUT = "DEADLINE_EXCEEDED"
    INTERNAL = "INTERNAL"


class Reason(StrEnum):
    """Names one failure, for callers that react to it. The lower-case values are in the API."""

    __repr__ = str.__repr__
    NONE = ""
    # Any call
    UNREACHABLE = auto()
    TOO_LARGE = auto()
    BODY_TOO_LARGE = auto()
    DISK_FULL = auto()
    NEWER_FORMAT = auto()
    CHANGED = auto()
    LOCKED = auto()
    EXISTS = auto()
    KEY_REUSED = auto()
    GIT = auto()
    # Outbound connections
    CERTIFICATE = auto()
    PROXY_REFUSED = auto()
    PROXY_UNREACHABLE = auto()
    # Limits
    RATE_LIMIT = auto()
    CONCURRENCY_LIMIT = auto()
    TOKEN_LIMIT = auto()
    TOO_MANY_RUNS = auto()
    TRACKER_RATE_LIMIT = auto()
    # Repositories and indexes
    NO_REPOSITORY = auto()
    NO_REF = auto()
    GIT_REFUSED = auto()
    SUPERSEDED = auto()
    NOT_INDEXED = auto()
    NO_SNAPSHOT = auto()
    NO_TEXT = auto()
    TEXT_LOST = auto()
    INDEX_DAMAGED = auto()
    DRAFT_DISCARDED = auto()
    CONTENT_CHANGED = auto()
    GRAPH_SIGN_IN = auto()
    UNKNOWN_FILE = auto()
    UNKNOWN_SYMBOL = auto()
    AMBIGUOUS_SYMBOL = auto()
    NO_EDGE = auto()
    # Models
    MODEL_KEY = auto()
    MODEL_LIMIT = auto()
    MODEL_REFUSED = auto()
    MODEL_UNAVAILABLE = auto()
    MODEL_UNFIT = auto()
    MODEL_UNKNOWN = auto()
    MODEL_UNNAMED = auto()
    MODEL_URL = auto()
    NO_MODEL = auto()
    NO_EMBEDDER = auto()
    CONTEXT_OVERFLOW = auto()
    # Runs and agents
    BAD_PATCH = auto()
    INVALID_DEFINITION = auto()
    MCP_FAILED = auto()
    NO_SANDBOX = auto()
    NOT_REVISABLE = auto()
    PATCH_CONFLICT = auto()
    PATCH_TOO_LARGE = auto()
    RUN_ENDED = auto()
    TURN_OPEN = auto()
    UNTRUSTED = auto()
    VERSION_CHANGED = auto()
    # Pods
    POD_EVICTED = auto()
    POD_EXITED = auto()
    POD_IMAGE = auto()
    POD_LOST = auto()
    POD_NOT_CREATED = auto()
    POD_OUT_OF_DISK = auto()
    POD_OUT_OF_MEMORY = auto()
    POD_SLOW = auto()
    POD_UNSCHEDULABLE = auto()
    KUBERNETES = auto()
    QUOTA = auto()
    EXEC = auto()
    CUT_OFF = auto()
    REVOKED = auto()
    NOT_GRANTED = auto()

    @classmethod
    def _missing_(cls, value: object) -> "Reason":
        """A newer server may send a reason that this release lacks, which is passed on."""
        unknown = str.__new__(cls, value)
        unknown._name_ = unknown._value_ = str(value)
        return unknown


class RootwardError(Exception):
    """A failure whose message is one sentence with the cause and the remedy."""

    def __init__(
        self,
        code: Code,
        message: str,
        reason: Reason = Reason.NONE,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, reason, retry_after)
        self.code = code
        self.message = message
        self.reason = reason
        self.retry_after = retry_after
        """In seconds."""
        self.request_id = ""
        """Of the server's answer, if it was one. It finds the request's trace and log lines."""

    def __str__(self) -> str:
        return self.message

    @property
    def exit_status(self) -> int:
        if self.code in (Code.UNAVAILABLE, Code.TIMEOUT):
            return 3
        return 1 if self.code in (Code.CONFLICT, Code.EXHAUSTED, Code.INTERNAL) else 2


invalid = partial(RootwardError, Code.INVALID)
not_found = partial(RootwardError, Code.NOT_FOUND)
not_ready = partial(RootwardError, Code.NOT_READY)
forbidden = partial(RootwardError, Code.FORBIDDEN)


class ignoring:
    """Like `contextlib.suppress`, for the errors that have one code or one reason."""

    def __init__(self, kind: Code | Reason) -> None:
        self._field, self._kind = "code" if isinstance(kind, Code) else "reason", kind

    def __enter__(self) -> None: ...

    def __exit__(self, _: object, error: object, __: object) -> bool:
        return isinstance(error, RootwardError) and getattr(error, self._field) == self._kind


def newer_format(what: object) -> RootwardError:
    message = f"{what} was written by a newer Rootward; upgrade to open it."
    return not_ready(message, Reason.NEWER_FORMAT)


_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def is_disk_full(error: BaseException) -> bool:
    # By its message, since copying a tree gives one error, without a number, for all its files.
    return isinstance(error, OSError) and any(cause in str(error) for cause in _NO_ROOM)


def git_found_disk_full(errors: bytes) -> bool:
    """Lines that begin with `remote:` are about the host's disk."""
    return any(
        line.rstrip().endswith((*_NO_ROOM, "Out of diskspace")) and not line.startswith("remote:")
        for line in errors.decode(errors="replace").splitlines()
    )


def disk_full(path: object = None) -> RootwardError:
    disk = f"The disk that holds {path}" if path else "A disk that Rootward writes to"
    message = f"{disk} is full; free some space and try again."
    return RootwardError(Code.EXHAUSTED, message, Reason.DISK_FULL)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest known name, or nothing if none is near."""
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" (did you mean `{nearest[0]}`?)" if nearest else ""

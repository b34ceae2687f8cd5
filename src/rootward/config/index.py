"""Settings of indexing."""

from typing import Annotated

from msgspec import Meta, Struct

from rootward.config.kinds import Count, Limit, Seconds

# A file's text travels in one message.
FileBytes = Annotated[
    int, Meta(ge=1, le=3_500_000, description="a whole number of bytes from 1 to 3500000")
]


class IndexSettings(Struct, frozen=True, kw_only=True):
    exclude: tuple[str, ...] = ()
    """Files and folders to leave out, written as in `.gitignore`."""
    include: tuple[str, ...] = ()
    """Files and folders to index although git ignores them, written as in `.gitignore`, such as
    `repos/*` for a folder of clones. A clone's own ignore rules still hold."""
    suffixes: dict[str, str] = {}
    """Further suffixes of source files, each with the known suffix to read it as, such as
    `{".inc" = ".php", ".ino" = ".cpp"}`. They come before the built-in ones."""
    max_source_bytes: FileBytes = 3_500_000
    """A larger source file is left out."""
    max_text_bytes: FileBytes = 1_000_000
    """A larger file in no indexed language is left out."""
    max_files: Count = 500_000
    """A repository with more files is refused."""
    max_copy_bytes: Count = 4_000_000_000
    """A commit or an upload whose files add up to more is refused."""
    parse_timeout: Seconds = 30
    """The processor time that parsing one file may take."""
    git_timeout: Seconds = 600
    """How long one git command, such as a fetch, may take."""
    watch: bool = True
    """Whether a process that keeps running watches a folder instead of scanning it, on Linux."""
    workers: Limit = 0
    """How many processes parse at once. Zero means one for each core, up to eight. As many link
    a large update, but at most four."""

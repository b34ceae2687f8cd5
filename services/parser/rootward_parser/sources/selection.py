"""Which files are indexed, and the reason for each that is not."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from rootward.config.index import IndexSettings
from rootward.errors import invalid
from rootward.languages import LANGUAGE_OF_SUFFIX, suffix_of
from rootward.skipped_files import BINARY, MINIFIED, file_skip_reason, folder_skip_reason
from rootward.text import decode
from rootward_parser.facts import Skip
from rootward_parser.sources.tree import printable_path

SYMLINK = "a symbolic link, which is never followed"
SUBMODULE = "a submodule that is not checked out"
IGNORED_CLONE = "a repository that is ignored by git; the setting index.include can add it"
EXCLUDED = "matches the setting index.exclude"

_MINIFIABLE = (".js", ".mjs", ".cjs", ".css")
_MINIFIED_LINE = 500


class Selection:
    def __init__(self, settings: IndexSettings) -> None:
        self._settings = settings
        self.largest = max(settings.max_source_bytes, settings.max_text_bytes)
        self._smallest = min(settings.max_source_bytes, settings.max_text_bytes)
        self._excludes = ignore_rules(settings.exclude) if settings.exclude else None
        self._includes = ignore_rules(settings.include) if settings.include else None
        self._suffixes = _further_suffixes(settings)

    def suffix(self, path: str) -> str:
        """The suffix that chooses a file's language, or ""."""
        mapped = (known for further, known in self._suffixes if path.lower().endswith(further))
        return next(mapped, "") or suffix_of(path)

    def is_included(self, path: str) -> bool:
        """Whether `index.include` overrules git. A folder's path ends with a slash."""
        return bool(self._includes and self._includes(path))

    def leads_to_included(self, folder: str) -> bool:
        """Whether a pattern of `index.include` names something inside the folder."""
        names = folder.split("/")[:-1]
        patterns = (each.strip("/").split("/") for each in self._settings.include)
        return any(
            len(parts) > len(names) and all(map(fnmatchcase, names, parts)) for parts in patterns
        )

    def folder(self, path: str, holds: Callable[[str], bool]) -> str | None:
        """Why the folder `path/` is left out, if it is. `holds` says whether it has some entry."""
        if reason := folder_skip_reason(path, holds):
            return reason
        return EXCLUDED if self._excludes and self._excludes(path) else None

    def file(self, path: str, name: str) -> str | None:
        """Why a file is left out for its name, if it is."""
        if reason := file_skip_reason(path, name):
            return reason
        return EXCLUDED if self._excludes and self._excludes(path) else None

    def content(self, path: str, data: bytes) -> bytes | Skip:
        """A file's text as it is indexed: UTF-8, with line feeds and without a byte order mark."""
        decoded = decode(data)
        if decoded is None:
            return Skip(BINARY)
        text = decoded.text
        if decoded.mark or decoded.encoding != "utf-8" or b"\r" in data or text.endswith("\x1a"):
            text = clean(text)
            data = text.encode(errors="replace")
        if reason := self.too_large(path, len(data)):
            return Skip(reason)
        if path.endswith(_MINIFIABLE) and len(text) > _MINIFIED_LINE * (text.count("\n") + 3):
            return Skip(MINIFIED)
        return data

    def code_among(self, skipped: Mapping[str, str]) -> dict[str, str]:
        """What of the skipped paths is the project's own source, as far as is known."""
        of_folders = SUBMODULE, IGNORED_CLONE, EXCLUDED
        starts = EXCLUDED, "larger than", "can't be read"
        of_files = {reason for reason in set(skipped.values()) if reason.startswith(starts)}
        telling = of_files.union(of_folders)
        return {
            path: reason
            for path, reason in skipped.items()
            if reason in telling
            and (
                reason in of_folders
                if path[-1] == "/"
                else reason in of_files and self.suffix(path)
            )
        }

    def check_count(self, files: int) -> None:
        if files > self._settings.max_files:
            raise invalid(
                f"The repository has more than {self._settings.max_files:,} files;"
                " index a subfolder, or raise index.max_files."
            )

    def too_large(self, name: str, size: int) -> str | None:
        if size <= self._smallest:
            return None
        if self.suffix(name):
            limit, setting = self._settings.max_source_bytes, "max_source_bytes"
        else:
            limit, setting = self._settings.max_text_bytes, "max_text_bytes"
        return f"larger than {limit:,} bytes (index.{setting})" if size > limit else None


def _further_suffixes(settings: IndexSettings) -> list[tuple[str, str]]:
    """`index.suffixes`, longest first, so that `.blade.php` comes before `.php`."""
    pairs = [
        (f".{further.lstrip('*.')}".lower(), f".{known.lstrip('.')}".lower())
        for further, known in settings.suffixes.items()
    ]
    for further, known in pairs:
        if known not in LANGUAGE_OF_SUFFIX:
            message = (
                f"index.suffixes reads `{further}` as `{known}`, which is no known suffix;"
                f" choose one of {', '.join(sorted(LANGUAGE_OF_SUFFIX))}."
            )
            raise invalid(message)
    return sorted(pairs, key=lambda pair: -len(pair[0]))


def clean(text: str) -> str:
    """Without the marks and line ends that differ from one editor to the next."""
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return re.sub(r"(?<!\r)\r+\n", "\n", text) if "\n" in text else text.replace("\r", "\n")


def ignore_rules(lines: tuple[str, ...]) -> Callable[[str], bool | None]:
    """Whether lines as in `.gitignore` ignore a path, or `None` if no line is about it."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            continue  # To git, too, a malformed pattern matches nothing.
    rules = GitIgnoreSpec(patterns)
    return lambda path: rules.check_file(printable_path(path)).include

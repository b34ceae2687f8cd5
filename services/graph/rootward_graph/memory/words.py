"""Which files hold a word."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]
_WORD = re.compile(r"[\w$]+")
_SPACES = {code: " " for code in range(128) if not _WORD.match(chr(code))}


def words_of(text: str) -> Hashes:
    # The first way is five times as fast.
    words = set(text.translate(_SPACES).split() if text.isascii() else _WORD.findall(text))
    return np.fromiter(map(hash, words), np.int64, len(words))


@dataclass(frozen=True)
class WordIndex:
    """Words are compared by their 64-bit hashes, which hold only within one process."""

    _paths: list[str] = field(default_factory=list)
    _hashes: Hashes = field(default_factory=lambda: np.empty(0, np.int64))
    """Of each word of each file, in order."""
    _files: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """For each of those, its file's place in `_paths`."""

    @property
    def size(self) -> int:
        return self._hashes.nbytes + self._files.nbytes

    def files_with(self, names: Iterable[str]) -> set[str]:
        """Those that hold every word of one of the names, such as both of `add-item`."""
        found = set[str]()
        for name in names:
            each = [self._holding(word) for word in words_of(name)]
            found.update(set.intersection(*each) if each else self._paths)
        return found

    def _holding(self, word: np.int64) -> set[str]:
        first, last = self._hashes.searchsorted(word), self._hashes.searchsorted(word, "right")
        return {self._paths[number] for number in self._files[first:last].tolist()}

    def changed(self, gone: Collection[str], added: Mapping[str, Hashes]) -> "WordIndex":
        if not (gone or added):
            return self
        stays = np.array([path not in gone for path in self._paths], np.bool_)
        paths = [path for path in self._paths if path not in gone]
        kept, renumbered = stays[self._files], (stays.cumsum() - 1).astype(np.int32)
        numbers = np.arange(len(paths), len(paths) + len(added), dtype=np.int32)
        hashes = np.concatenate([self._hashes[kept], *added.values()])
        files = np.concatenate([renumbered[self._files[kept]], numbers.repeat(_sizes(added))])
        # This sort passes once over what is in order already.
        order = hashes.argsort(kind="stable")
        return WordIndex([*paths, *added], hashes[order], files[order])


def _sizes(added: Mapping[str, Hashes]) -> NDArray[np.intp]:
    return np.fromiter(map(len, added.values()), np.intp)

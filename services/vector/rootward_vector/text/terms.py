"""Turning code and prose into the terms that are indexed and searched.

`HttpResponse.set_cookie` gives `httpresponse http respons setcookie set cooki`: each compound name
whole, so that an exact mention counts for more, and then its stemmed parts.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import Stemmer

_MAX_WORD_LENGTH = 64
_MAX_CACHED_WORDS = 300_000

# Every ASCII byte that can't be part of a name becomes a space.
SEPARATORS = bytes(b if b > 127 or chr(b).isalnum() or b == ord("_") else 32 for b in range(256))
VERBATIM = b"\xff"
"""Makes the word after it a term as it stands. No UTF-8 text has this byte."""
_ASCII_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SNAKE_CASE = re.compile("[a-z_]+")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = rf"([{_UNSPACED}]+)|[^\W{_UNSPACED}]+"

# The small words of English, and those that nearly every function has.
_COMMON = """
a about also am an and any are as at be been being but by can could did do does for from had has
have he her his how i if in into is it its me my no nor not of on or our she should so such than
that the their them then there these they this those to us was we were what when where which while
who whom why will with would you your
cls const def elif else fn func let pub return self var
"""
STOP_WORDS = frozenset(_COMMON.split())


def tokenized(text: str | bytes) -> str:
    """The terms of a text, each followed by a space."""
    if not text:
        return ""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return "".join(map(_term_cache().__getitem__, data.translate(SEPARATORS).split()))


def terms_of_words(words: Iterable[bytes]) -> list[str]:
    """As `tokenized`, for each of some words that hold none of the `SEPARATORS`."""
    return list(map(_term_cache().__getitem__, words))


def searchable_name(name: str) -> bytes:
    """A text for a name, by which even one made of stop words, such as `where`, is found."""
    data = name.encode()
    if name.isalnum() and not _term_cache()[data]:
        return VERBATIM + name.lower().encode()
    return data


def terms(text: str) -> list[str]:
    return tokenized(text).split()


def parts(name: str) -> list[str]:
    """The words of a name, in lower case: `parseHTTPDate` gives `parse`, `http` and `date`."""
    if _SNAKE_CASE.fullmatch(name):
        return name.replace("_", " ").split()
    return " ".join(_ASCII_PART.findall(name)).lower().split()


def folded(name: str) -> str:
    """A name as it compares across naming styles: `get_user` and `GetUser` give the same."""
    return name.replace("_", "").casefold()


class _Stems(dict[str, str]):
    """The term of each part of a name, if it has one."""

    def __init__(self) -> None:
        self._stem = Stemmer.Stemmer("english", 0).stemWord

    def __missing__(self, part: str) -> str:
        found = self[part] = "" if len(part) < 2 or part in STOP_WORDS else f"{self._stem(part)} "
        return found


class _TermCache(dict[bytes, str]):
    """The terms of each word seen. Code repeats its words, so nearly every look-up is a hit."""

    def __init__(self) -> None:
        self._stems = _Stems()

    def __missing__(self, word: bytes) -> str:
        if len(self) > _MAX_CACHED_WORDS:
            self.clear()
            self._stems.clear()
        if word.isascii():
            found = self._of_name(word.decode())
        elif word.startswith(VERBATIM):
            found = f"{word[1:].decode()} "
        else:
            found = self._of_script(word.decode(errors="replace"))
        self[word] = found
        return found

    def _of_name(self, name: str) -> str:
        if len(name) > _MAX_WORD_LENGTH:
            return ""
        pieces = parts(name)
        whole = f"{''.join(pieces)} " if len(pieces) > 1 else ""
        return whole + "".join(map(self._stems.__getitem__, pieces))

    def _of_script(self, text: str) -> str:
        found = []
        for run in re.finditer(_RUN, unicodedata.normalize("NFKC", text)):
            if unspaced := run[1]:
                # These scripts mark no word's end, so each pair of characters stands for one.
                found += [f"{unspaced[i : i + 2]} " for i in range(max(1, len(unspaced) - 1))]
            elif run[0].isascii():
                found.append(self._of_name(run[0]))
            else:
                words = run[0].casefold().split("_")
                found += [f"{word} " for word in words if 0 < len(word) <= _MAX_WORD_LENGTH]
        return "".join(found)


@cache
def _term_cache() -> _TermCache:
    return _TermCache()

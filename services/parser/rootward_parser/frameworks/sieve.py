"""Rules out most patterns for a file in one pass over it, where trying each takes dozens."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

import re2

from rootward_parser.frameworks.patterns import CallPattern, Pattern, calls_of, patterns_of

P = TypeVar("P", Pattern, CallPattern)


class Sieve(Generic[P]):
    def __init__(self, patterns: Sequence[P]) -> None:
        options = re2.Options()
        options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
        self._set = re2.Set.SearchSet(options)
        words = {word for pattern in patterns for word in pattern.when}
        numbers = {word: self._set.Add(re2.escape(word.encode())) for word in words}
        self._signs: list[tuple[int, P, frozenset[int]]] = [
            (place, each, frozenset(numbers[word] for word in each.when) or self._own(each))
            for place, each in enumerate(patterns)
            if each.at
        ]
        self._set.Compile()

    def candidates(self, data: bytes) -> list[tuple[int, P]]:
        """The patterns that may fit, with their places."""
        found = self._set.Match(data) or ()
        return [
            (place, pattern)
            for place, pattern, signs in self._signs
            if not signs or not signs.isdisjoint(found)
        ]

    def _own(self, pattern: P) -> frozenset[int]:
        """Nothing if its expression is beyond RE2, which can't look ahead."""
        with suppress(re2.error):
            return frozenset([self._set.Add(pattern.at.encode())])
        return frozenset()


@cache
def sieve_of_patterns(language: str) -> Sieve[Pattern]:
    return Sieve(patterns_of(language))


@cache
def sieve_of_calls(language: str) -> Sieve[CallPattern]:
    return Sieve([call for call in calls_of(language) if call.role in ("request", "publish")])

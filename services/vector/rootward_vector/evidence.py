"""What speaks for each symbol, by signal, and how that becomes a score with reasons."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rootward.v1.common_pb2 import Meaning, Symbol
from rootward.v1.vector_pb2 import Hit

_MOST_REASONS = 4
_WORTH_SAYING = 0.25
_LONGEST_TEXT = 1000
_LONGEST_REASON = 300


class Sign(NamedTuple):
    value: float
    """From 0 to about 1."""
    reason: str = ""
    particular: bool = False
    """Whether the reason is this symbol's own, which tells a reader more than a general one."""


class Evidence:
    def __init__(self) -> None:
        self.signals: dict[str, dict[str, float]] = defaultdict(dict)
        self._reasons: dict[tuple[str, str], str] = {}
        self._usual_reasons: dict[str, str] = {}

    def add(self, signal: str, symbol_id: str, value: float, reason: str = "") -> None:
        """A symbol keeps the strongest value that a signal gives it."""
        if value > self.signals[signal].get(symbol_id, 0):
            self.signals[signal][symbol_id] = value
            self._reasons[signal, symbol_id] = reason

    def add_all(self, signal: str, values: Mapping[str, float], reason: str = "") -> None:
        self.signals[signal].update(values)
        self._usual_reasons[signal] = reason

    def of(self, signal: str) -> Mapping[str, float]:
        return self.signals.get(signal, {})

    def sign(self, signal: str, symbol_id: str) -> Sign:
        own = self._reasons.get((signal, symbol_id))
        reason = own or self._usual_reasons.get(signal, "")
        return Sign(self.signals[signal][symbol_id], reason, bool(own))

    def signs(self, symbol_id: str) -> dict[str, Sign]:
        return {
            s: self.sign(s, symbol_id) for s, values in self.signals.items() if symbol_id in values
        }


class Verdict(NamedTuple):
    score: float
    parts: dict[str, float]
    reasons: list[str]


def score(signs: Mapping[str, Sign], weights: Mapping[str, float]) -> float:
    """What `weigh` would give, for the many candidates whose reasons nobody will read."""
    return sum(sign.value * weights.get(signal, 0) for signal, sign in signs.items())


def weigh(signs: Mapping[str, Sign], weights: Mapping[str, float]) -> Verdict:
    parts = {
        signal: part
        for signal, sign in signs.items()
        if (part := round(sign.value * weights.get(signal, 0), 4))
    }
    said: dict[str, float] = defaultdict(float)
    for signal, part in parts.items():
        value, reason, particular = signs[signal]
        if reason and part > 0 and value >= _WORTH_SAYING:
            said[reason[:_LONGEST_REASON]] += part * (3 if particular else 1)
    reasons = strongest(said, _MOST_REASONS)
    notable = [reason for reason, part in reasons.items() if part * 8 >= max(reasons.values())]
    return Verdict(round(sum(parts.values()), 4), parts, notable)


def hit_of(symbol: Symbol, verdict: Verdict, meaning: Meaning | None) -> Hit:
    total, parts, reasons = verdict
    hit = Hit(symbol=symbol, score=total, parts=parts, reasons=reasons, meaning=meaning)
    hit.symbol.docstring = symbol.docstring[:_LONGEST_TEXT]
    hit.symbol.signature = symbol.signature[:_LONGEST_TEXT]
    return hit


def strongest(values: Mapping[str, float], count: int) -> dict[str, float]:
    return dict(sorted(values.items(), key=lambda item: (-item[1], item[0]))[:count])


def relative(values: Mapping[str, float]) -> dict[str, float]:
    """Values as shares of the greatest."""
    best = max(values.values(), default=0) or 1
    return {key: value / best for key, value in values.items()}


def above_the_rest(cosines: Mapping[str, float], asked: int) -> dict[str, float]:
    """Models differ in what cosine unrelated texts get, so the last candidate counts as zero."""
    floor = min(cosines.values()) if len(cosines) >= asked else 0
    return relative({key: cosine - floor for key, cosine in cosines.items() if cosine > floor})

"""The evidence for each symbol, by signal, and how it becomes a score with reasons."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from rootward.v1.common_pb2 import Meaning, Symbol
from rootward.v1.vector_pb2 import Hit

_MAX_REASONS = 4
_MIN_VALUE_FOR_REASON = 0.25
_MAX_TEXT_LENGTH = 1000
_MAX_REASON_LENGTH = 300


class Feature(Struct, frozen=True, gc=False):
    value: float
    """From 0 to about 1."""
    reason: str = ""
    is_specific: bool = False
    """Whether the reason is about this symbol, which makes it more useful than a general one."""


class Evidence:
    def __init__(self) -> None:
        self.signals: dict[str, dict[str, float]] = defaultdict(dict)
        self._reasons: dict[tuple[str, str], str] = {}
        self._default_reasons: dict[str, str] = {}

    def add(self, signal: str, symbol_id: str, value: float, reason: str = "") -> None:
        """A symbol keeps the strongest value that a signal gives it."""
        if value > self.signals[signal].get(symbol_id, 0):
            self.signals[signal][symbol_id] = value
            self._reasons[signal, symbol_id] = reason

    def add_all(self, signal: str, values: Mapping[str, float], reason: str = "") -> None:
        self.signals[signal].update(values)
        self._default_reasons[signal] = reason

    def scale(self, signals: Iterable[str], factor: float) -> None:
        for values in (self.signals[signal] for signal in signals if signal in self.signals):
            values.update({key: value * factor for key, value in values.items()})

    def of(self, signal: str) -> Mapping[str, float]:
        return self.signals.get(signal, {})

    def feature(self, signal: str, symbol_id: str) -> Feature:
        own = self._reasons.get((signal, symbol_id))
        reason = own or self._default_reasons.get(signal, "")
        return Feature(self.signals[signal][symbol_id], reason, bool(own))

    def features(self, symbol_id: str) -> dict[str, Feature]:
        present = [signal for signal, values in self.signals.items() if symbol_id in values]
        return {signal: self.feature(signal, symbol_id) for signal in present}


class Scored(NamedTuple):
    score: float
    parts: dict[str, float]
    reasons: list[str]


def score(features: Mapping[str, Feature], weights: Mapping[str, float]) -> float:
    """The weighted sum alone, which is cheaper than `explain`."""
    return sum([feature.value * weights.get(signal, 0) for signal, feature in features.items()])


def explain(features: Mapping[str, Feature], weights: Mapping[str, float]) -> Scored:
    parts = {
        signal: part
        for signal, feature in features.items()
        if (part := round(feature.value * weights.get(signal, 0), 4))
    }
    said: dict[str, float] = defaultdict(float)
    for signal, part in parts.items():
        feature = features[signal]
        if feature.reason and part > 0 and feature.value >= _MIN_VALUE_FOR_REASON:
            said[feature.reason[:_MAX_REASON_LENGTH]] += part * (3 if feature.is_specific else 1)
    reasons = top(said, _MAX_REASONS)
    notable = [reason for reason, part in reasons.items() if part * 8 >= max(reasons.values())]
    return Scored(round(sum(parts.values()), 4), parts, notable)


def hit_of(symbol: Symbol, scored: Scored, meaning: Meaning | None) -> Hit:
    total, parts, reasons = scored
    hit = Hit(symbol=symbol, score=total, parts=parts, reasons=reasons, meaning=meaning)
    hit.symbol.docstring = symbol.docstring[:_MAX_TEXT_LENGTH]
    hit.symbol.signature = symbol.signature[:_MAX_TEXT_LENGTH]
    return hit


def top(values: Mapping[str, float], count: int) -> dict[str, float]:
    """The greatest first, and equal ones by key."""
    best = sorted(sorted(values), key=values.__getitem__, reverse=True)
    return {key: values[key] for key in best[:count]}


def normalized(values: Mapping[str, float]) -> dict[str, float]:
    """The values divided by the greatest."""
    best = max(values.values(), default=0) or 1
    return {key: value / best for key, value in values.items()}


def rescale_cosines(cosines: Mapping[str, float], asked: int) -> dict[str, float]:
    """Scale cosines so that the last candidate is zero: models differ for unrelated texts."""
    floor = min(cosines.values()) if len(cosines) >= asked else 0
    return normalized({key: cosine - floor for key, cosine in cosines.items() if cosine > floor})

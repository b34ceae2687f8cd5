"""The candidates for a report, each with the features that the weights are fitted to."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from rootward.v1.common_pb2 import Symbol, SymbolKind
from rootward_vector.scoring.evidence import Evidence, Feature, top
from rootward_vector.scoring.snapshot import SnapshotIndex, name_of, path_of
from rootward_vector.text.documents import FUNCTIONS, TYPES, is_peripheral

Features = dict[str, Feature]

_FILES_PER_SIGNAL = 15
_WHOLE_FUNCTION = 300
"""A function of up to this many lines takes the evidence of those nested in it."""
_OF_TYPE = ("named_title", "base", "title_words", "title_meaning", "callee")
"""The signals that a type passes on to its members."""
_DIRECT = ("message", "quoted_code", "frame", "path", "named_title", "qualified")


async def file_candidates(
    index: SnapshotIndex, evidence: Evidence, count: int, also: Iterable[str] = ()
) -> dict[str, Features]:
    """A file has each signal as strongly as the best of its symbols has."""
    by_signal = {signal: _by_file(values) for signal, values in evidence.signals.items()}
    paths = {*also, *top(evidence.of("file_words"), count + 2 * _FILES_PER_SIGNAL)}
    for by_file in by_signal.values():
        paths.update(list(by_file)[:_FILES_PER_SIGNAL])
    candidates = {}
    for path, file in (await index.symbols(paths)).items():
        if file.kind != SymbolKind.SYMBOL_KIND_FILE or file.is_test:
            continue
        features = candidates[path] = _of_file(file, evidence)
        for signal, by_file in by_signal.items():
            if ids := by_file.get(path):
                features[signal] = _with_name(evidence.feature(signal, ids[0]), ids[0])
        if close := by_signal.get("meaning", {}).get(path):
            features["wider_meaning"] = Feature(
                sum(evidence.of("meaning")[i] for i in close[1:4]) / 3
            )
    return candidates


def _by_file(values: Mapping[str, float]) -> dict[str, list[str]]:
    """Ids by their file, with the strongest first in both."""
    by_file = defaultdict(list)
    for symbol_id in top(values, len(values)):
        by_file[path_of(symbol_id)].append(symbol_id)
    return by_file


def _with_name(feature: Feature, symbol_id: str) -> Feature:
    """A reason that says "it" of a definition must name it when it is given for the file."""
    if "::" in symbol_id and feature.reason.startswith("it "):
        return replace(feature, reason=name_of(symbol_id) + feature.reason.removeprefix("it"))
    return feature


def _of_file(file: Symbol, evidence: Evidence) -> Features:
    return {
        "size": Feature(math.log1p(min(file.end_line, 5000)) / 8),
        "aside": Feature(is_peripheral(file)),
        "not_source": Feature(not file.language and file.path not in evidence.of("path")),
    }


async def symbol_candidates(
    index: SnapshotIndex, evidence: Evidence, paths: Iterable[str]
) -> dict[str, tuple[Symbol, Features]]:
    """Every function of the files, and any other definition that the report points straight at."""
    symbols = {symbol.id: symbol for symbol in await index.symbols_in(paths)}
    holders = {symbol.parent for symbol in symbols.values() if symbol.kind in FUNCTIONS}
    direct = {key for signal in _DIRECT for key in evidence.of(signal)}
    found: dict[str, Features] = defaultdict(dict)
    for signal, values in evidence.signals.items():
        for key in symbols.keys() & values.keys():
            whole = _outermost(symbols[key], symbols).id
            if signal not in found[whole] or values[key] > found[whole][signal].value:
                found[whole][signal] = evidence.feature(signal, key)
    candidates = {}
    for key, symbol in symbols.items():
        function = symbol.kind in FUNCTIONS
        pointed_at = key in direct and key not in holders and key != symbol.path
        if (function or pointed_at) and _outermost(symbol, symbols) is symbol:
            features = found.get(key, {}) | _of_symbol(symbol)
            owner = symbols.get(symbol.parent)
            if owner and owner.kind in TYPES:
                of_owner = found.get(owner.id, {})
                features |= {
                    f"type_{s}": _with_name(of_owner[s], owner.id)
                    for s in _OF_TYPE
                    if s in of_owner
                }
            candidates[key] = symbol, features
    return candidates


def _outermost(symbol: Symbol, symbols: Mapping[str, Symbol]) -> Symbol:
    whole = around = symbol
    while (parent := symbols.get(around.parent)) and _lines(parent) <= _WHOLE_FUNCTION:
        around = parent
        if parent.kind in FUNCTIONS:
            whole = parent
    return whole


def _lines(symbol: Symbol) -> int:
    return symbol.end_line - symbol.start_line + 1


def _of_symbol(symbol: Symbol) -> Features:
    code_lines = max(1, _lines(symbol) - symbol.docstring.count("\n"))
    return {
        "size": Feature(math.log(min(code_lines, _WHOLE_FUNCTION)) / 5),
        "not_function": Feature(symbol.kind not in FUNCTIONS),
    }

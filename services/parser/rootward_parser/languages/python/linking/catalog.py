"""Decodes what files have published."""

from itertools import islice
from typing import TypeVar

from msgspec.msgpack import Decoder

from rootward.test_files import is_test_file
from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import records
from rootward_parser.languages.python.records import Binding, Slice

T = TypeVar("T")

_NAMES = Decoder(dict[str, list[Binding]])
_EXPORTS = Decoder(records.Exports)
_CLASS = Decoder(records.Class)
_FUNCTION = Decoder(records.Function)
_RESULT = Decoder(records.Result)
_SLICES = Decoder(list[Slice])
_DEFINITIONS = Decoder(list[str])
_PROTOCOLS = Decoder(list[tuple[str, str]])
_NO_CLASS = records.Class({}, [], None, [])


class Catalog:
    def __init__(self, project: Project) -> None:
        self._project = project

    def bindings(self, path: str, name: str) -> list[Binding] | None:
        table = self._cached(records.names_key(path, name, is_test_file(path)), _NAMES)
        return table.get(name) if table else None

    def exports(self, path: str) -> records.Exports | None:
        return self._cached(records.EXPORTS + path, _EXPORTS)

    def cls(self, identifier: str) -> records.Class:
        return self._cached(records.CLASS + identifier, _CLASS) or _NO_CLASS

    def function(self, identifier: str) -> records.Function | None:
        return self._cached(records.FUNCTION + identifier, _FUNCTION)

    def results(self, function: str) -> list[Slice]:
        result = self._one(records.RESULT + function, _RESULT)
        return result.values if result else []

    def assignments(self, variable: str) -> list[Slice]:
        return self._one(records.VARIABLE + variable, _SLICES) or []

    def sites(self, key: str, max_files: int) -> list[tuple[str, Slice]]:
        """The first slices under a key with their files, or none if the name is too common."""
        found = self._project.lookup(key)
        if len(found) > max_files:
            return []
        sites = ((path, site) for path, value in found for site in _SLICES.decode(value))
        return list(islice(sites, records.MAX_SITES))

    def has(self, key: str) -> bool:
        return bool(self._project.lookup(key))

    def definitions(self, key: str) -> list[str]:
        return [
            f"{path}::{definition}"
            for path, value in self._project.lookup(key)
            for definition in _DEFINITIONS.decode(value)
        ]

    def protocols(self) -> list[tuple[str, str]]:
        """Every protocol, each with one of the methods that it requires."""
        return self._project.cached(
            records.PROTOCOLS,
            lambda: [
                (f"{path}::{protocol}", method)
                for path, value in self._project.lookup(records.PROTOCOLS)
                for protocol, method in _PROTOCOLS.decode(value)
            ],
        )

    def _cached(self, key: str, decoder: Decoder[T]) -> T | None:
        return self._project.cached(key, self._one, key, decoder)

    def _one(self, key: str, decoder: Decoder[T]) -> T | None:
        found = self._project.lookup(key)
        return decoder.decode(found[0].value) if found else None

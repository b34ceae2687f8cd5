"""A message's fields as proto3 JSON has them, with every default spelt out.

`json_format` gives the same, but works out what to do with each value anew, which took longer than
answering a query.
"""

import math
from base64 import b64encode
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field

_Convert = Callable[[Any], Any]
_by_the_library = partial(
    json_format.MessageToDict,
    always_print_fields_with_no_presence=True,
    preserving_proto_field_name=True,
)


def json_fields(message: Any) -> Any:
    return _converter(message.DESCRIPTOR)(message)


@cache
def _converter(descriptor: Any) -> _Convert:
    fields = list(descriptor.fields)
    # Well-known types have forms of their own, and a 32-bit float has to be rounded.
    if descriptor.file.package == "google.protobuf" or not fields or any(map(_is_float, fields)):
        return _by_the_library
    names = [field.name for field in fields]
    # With one name it would not give a tuple.
    values_of = attrgetter(*names, "DESCRIPTOR")
    optional = [field.name for field in fields if field.has_presence]
    converted = [(field.name, convert) for field in fields if (convert := _of_field(field))]

    def convert_message(message: Any) -> dict[str, Any]:
        found = dict(zip(names, values_of(message), strict=False))
        for name in optional:
            if not message.HasField(name):
                del found[name]
        for name, convert in converted:
            if name in found:
                found[name] = convert(found[name])
        return found

    return convert_message


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _is_float(field: Any) -> bool:
    held = field.message_type.fields_by_name["value"] if _is_map(field) else field
    return bool(held.cpp_type == Field.CPPTYPE_FLOAT)


def _of_field(field: Any) -> _Convert | None:
    """`None` where the value stays as it is."""
    if _is_map(field):
        one = _of_value(field.message_type.fields_by_name["value"]) or (lambda value: value)
        return lambda table: {_key(key): one(table[key]) for key in table} if table else {}
    each = _of_value(field)
    if field.is_repeated:
        return (lambda values: list(map(each, values))) if each else list
    return each


def _of_value(field: Any) -> _Convert | None:
    if field.message_type:
        return json_fields
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if field.type == Field.TYPE_BYTES:
        return lambda data: b64encode(data).decode()
    if field.cpp_type in (Field.CPPTYPE_INT64, Field.CPPTYPE_UINT64):
        return str
    return _number if field.cpp_type == Field.CPPTYPE_DOUBLE else None


def _key(key: object) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _number(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"

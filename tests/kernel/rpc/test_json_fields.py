"""REST's own conversion gives what protobuf's library gives."""

import itertools
import math

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field

from rootward.rpc.json_fields import json_fields
from rootward.rpc.routes import public_methods

SAMPLES = {
    Field.CPPTYPE_STRING: ["", "é\u2028\0"],
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_DOUBLE: [0.0, 0.1, math.nan, math.inf, -math.inf],
    Field.CPPTYPE_FLOAT: [0.0, 0.1, math.inf],
    Field.CPPTYPE_ENUM: [0, 1, 999],
    Field.CPPTYPE_INT64: [0, -(2**62)],
    Field.CPPTYPE_UINT64: [0, 2**63],
}


def sample(field, turn):
    values = [b"", b"\xff\xfe"] if field.type == Field.TYPE_BYTES else SAMPLES.get(field.cpp_type)
    return (values or [0, 7])[turn % len(values or [0, 7])]


def fill(message, turns, depth=3):
    if message.DESCRIPTOR.file.package == "google.protobuf":
        return message.SetInParent()
    for field in message.DESCRIPTOR.fields:
        turn, inner, held = next(turns), field.message_type, getattr(message, field.name)
        if turn % 7 == 0 or (inner and not depth):
            continue
        if inner and inner.GetOptions().map_entry:
            key, value = sample(inner.fields[0], turn), inner.fields[1]
            if value.message_type:
                fill(held[key], turns, depth - 1)
            else:
                held[key] = sample(value, turn)
        elif inner:
            fill(held.add() if field.is_repeated else held, turns, depth - 1)
        elif field.is_repeated:
            held.extend([sample(field, turn), sample(field, turn + 1)])
        else:
            setattr(message, field.name, sample(field, turn))
    return message


def test_every_public_response_converts_as_the_library_does():
    for method in public_methods():
        filled = (fill(method.response(), itertools.count(first)) for first in range(5))
        for message in (method.response(), *filter(None, filled)):
            assert json_fields(message) == json_format.MessageToDict(
                message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
            ), method.name

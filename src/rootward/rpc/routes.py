"""How a method looks over REST, read from its `google.api.http` annotation.

Messages are proto3 JSON with snake_case names. Without a body, the request's fields are query
parameters, with dots for nesting. A stream is server-sent events.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from typing import Any
from urllib.parse import quote

import msgspec
from google.api import annotations_pb2
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from rootward.enums import words_of
from rootward.errors import Code, Reason, RootwardError, did_you_mean, forbidden, invalid
from rootward.rpc.calls import current_call
from rootward.rpc.json_fields import json_fields
from rootward.rpc.methods import Method, methods_of
from rootward.services import NAMES

STATUS = {
    Code.INVALID: 400,
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.CONFLICT: 409,
    Code.NOT_READY: 412,
    Code.EXHAUSTED: 429,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
    Code.TIMEOUT: 504,
}
VARIABLE = re.compile(r"\{([\w.]+)\}")
_NESTING = 32
_SHORT = 100
_MOST_VALUES = 100_000


def public_methods() -> list[Method]:
    return [method for service in NAMES for method in methods_of(service) if method.role]


@dataclass(frozen=True, eq=False)
class Route:
    method: Method
    verb: str
    template: str
    has_body: bool

    @cached_property
    def variables(self) -> list[str]:
        return VARIABLE.findall(self.template)

    @property
    def path(self) -> str:
        """The template with each variable's last name alone: routers and clients reject dots."""
        return VARIABLE.sub(lambda match: "{" + match[1].rpartition(".")[2] + "}", self.template)

    def read(self, path: Iterable[str], query: Iterable[tuple[str, str]], body: bytes) -> Any:
        """The request that a client sent. `path` holds the values of the variables."""
        fields = _json_object(body) if self.has_body and body.strip() else {}
        request = from_json(fields, self.method.request()) if fields else self.method.request()
        for name, text in (*query, *zip(self.variables, path, strict=True)):
            parse = _parameter_of if len(name) + len(text) < _SHORT else _parameter_of.__wrapped__
            request.MergeFrom(parse(self, name, text))
        return request

    def parameter(self, name: str, text: str) -> dict[str, Any]:
        message: Any = self.method.request.DESCRIPTOR
        for part in name.split("."):
            known = message.fields_by_name if message else {}
            if part not in known:
                hint = did_you_mean(part[:100], known)
                raise invalid(f"There is no parameter `{name[:100]}`{hint}.")
            field = known[part]
            message = field.message_type
        value: Any = text
        if field.type == FieldDescriptor.TYPE_BOOL:
            value = {"true": True, "false": False}.get(text.lower(), text)
        elif field.enum_type:
            value = {w: n for n, w in words_of(field.enum_type).items() if w}.get(text, text)
        nested: Any = [value] if field.is_repeated else value
        return dict(reduce(lambda inner, part: {part: inner}, reversed(name.split(".")), nested))

    def write(self, request: Any) -> tuple[str, list[tuple[str, str]], bytes | None]:
        """The path, the query and the body that carry a request."""

        def fill(match: re.Match[str]) -> str:
            value = str(reduce(getattr, match[1].split("."), request))
            if value in ("", ".", "..") or "/" in value:
                raise invalid(f"`{value}` is not a valid {match[1]}; correct it.")
            return quote(value, safe="")

        path = VARIABLE.sub(fill, self.template)
        fields = json_format.MessageToDict(request, preserving_proto_field_name=True)
        if self.has_body:
            return path, [], msgspec.json.encode(fields)
        return path, [pair for pair in _flatten("", fields) if pair[0] not in self.variables], None


@lru_cache(1000)
def _parameter_of(route: Route, name: str, text: str) -> Any:
    """A request that holds only this. Most parameters are the same from call to call."""
    return from_json(route.parameter(name, text), route.method.request())


@cache
def route_of(method: Method) -> Route:
    rule = method.descriptor.GetOptions().Extensions[annotations_pb2.http]
    verb = rule.WhichOneof("pattern")
    if not method.role or not verb:
        raise forbidden(f"{method.descriptor.name} is internal to the server; use the public API.")
    return Route(method, verb.upper(), getattr(rule, verb), bool(rule.body))


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(name, item)
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        fields = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(f"The body is not a JSON object in UTF-8 ({error}); correct it.") from None
    # Each value costs microseconds to convert, during which the server answers nobody.
    values: list[Any] = [fields]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            raise invalid(f"The body has over {_MOST_VALUES:,} values; send fewer at once.")
    return fields


def from_json(fields: Any, message: Any, *, lenient: bool = False) -> Any:
    try:
        return json_format.ParseDict(fields, message, lenient, max_recursion_depth=_NESTING)
    except (json_format.Error, ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise invalid(f"The request is malformed: {cause}.") from None


def to_json(message: Any) -> bytes:
    return msgspec.json.encode(json_fields(message))


def error_json(error: RootwardError) -> bytes:
    message = error.message.encode(errors="replace").decode()
    fields = {"code": error.code, "message": message, "reason": error.reason}
    more = {"retry_after": error.retry_after, "request_id": current_call().id}
    return msgspec.json.encode({"error": fields | more})


def error_of(body: bytes | str) -> RootwardError | None:
    """The error in a reply, unless the reply is something else, such as a proxy's page."""
    try:
        error = msgspec.json.decode(body)["error"]
        code, reason = Code(error["code"]), Reason(error["reason"])
        found = RootwardError(code, error["message"], reason, error["retry_after"])
    except (msgspec.DecodeError, KeyError, TypeError, ValueError):
        return None
    found.request_id = str(error.get("request_id", ""))
    return found

"""The methods of each service, read from its descriptor."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message


@dataclass(frozen=True)
class Method:
    service: str
    """The short name, such as `graph`."""
    name: str
    """The Python name, such as `get_symbol`."""
    descriptor: MethodDescriptor
    request: type[Message]
    response: type[Message]

    @property
    def path(self) -> str:
        return f"/{self.descriptor.containing_service.full_name}/{self.descriptor.name}"

    @property
    def streams(self) -> bool:
        return bool(self.descriptor.server_streaming)

    @property
    def repeatable(self) -> bool:
        return bool(self.descriptor.GetOptions().idempotency_level)


Handler = Callable[[Method, Any], AsyncIterator[Any]]
"""Answers any method. A method with one reply is a stream of one, so each layer is written once."""


@cache
def methods_of(service: str) -> tuple[Method, ...]:
    module = import_module(f"rootward.v1.{service}_pb2")
    descriptor: ServiceDescriptor = module.DESCRIPTOR.services_by_name[f"{service.title()}Service"]
    return tuple(
        Method(
            service,
            re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower(),
            method,
            getattr(module, method.input_type.name),
            getattr(module, method.output_type.name),
        )
        for method in descriptor.methods
    )


def stub(service: str, handler: Handler) -> object:
    """An object with the service's methods, each of which goes to `handler`."""

    def bind(method: Method) -> Callable[[Message], object]:
        async def single(request: Message) -> object:
            (response,) = [response async for response in handler(method, request)]
            return response

        return (lambda request: handler(method, request)) if method.streams else single

    return SimpleNamespace(**{method.name: bind(method) for method in methods_of(service)})

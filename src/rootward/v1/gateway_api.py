# Generated from rootward/v1/gateway.proto by tools/generate.py. Do not edit.
from typing import Protocol

from rootward.v1 import gateway_pb2 as pb


class GatewayService(Protocol):
    """What the gateway serves itself. It also passes on every other service's methods that have a `role`."""

    async def get_caller(self, request: pb.GetCallerRequest, /) -> pb.GetCallerResponse:
        """Says who the caller is."""

"""Bearer tokens, and the one by which services know each other."""

import hmac
from collections.abc import AsyncIterator, Mapping
from typing import Any

from rootward.errors import Code, RootwardError
from rootward.rpc.methods import Door, Handler, Method, closing


def bearer(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def for_services(handler: Handler, token: str) -> Door:
    """A door that only other services can pass."""

    async def door(method: Method, request: Any, headers: Mapping[str, str]) -> AsyncIterator[Any]:
        if not hmac.compare_digest(bearer(headers).encode(), token.encode()):
            message = "The service token is wrong; set one ROOTWARD_CLUSTER_TOKEN on all services."
            raise RootwardError(Code.UNAUTHENTICATED, message)
        async with closing(handler(method, request)) as responses:
            async for response in responses:
                yield response

    return door

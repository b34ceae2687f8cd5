"""The web page: static files that use the public API alone."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.staticfiles import StaticFiles

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-cache",
}


def page_routes() -> list[BaseRoute]:
    files = StaticFiles(directory=Path(__file__).with_name("static"))

    async def serve(request: Request) -> Response:
        reply = await files.get_response(
            request.path_params.get("path", "index.html"), request.scope
        )
        reply.headers.update(_HEADERS)
        return reply

    return [Route("/", serve), Route("/static/{path:path}", serve)]

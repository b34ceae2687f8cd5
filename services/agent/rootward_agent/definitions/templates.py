"""Filling in prompts."""

from collections.abc import Mapping
from functools import cache

from jinja2 import PackageLoader, StrictUndefined, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rootward.errors import Code, RootwardError


@cache
def _environment() -> ImmutableSandboxedEnvironment:
    # Sandboxed, since a definition may be a user's and this may be a shared server.
    return ImmutableSandboxedEnvironment(
        loader=PackageLoader(__package__, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, values: Mapping[str, object]) -> str:
    """`template` may include the files under `prompts`. The values stay text."""
    try:
        return _environment().from_string(template).render(values).strip()
    except TemplateError as error:
        message = f"The agent's prompt can't be filled in ({error}); correct its definition."
        raise RootwardError(Code.INVALID, message) from None

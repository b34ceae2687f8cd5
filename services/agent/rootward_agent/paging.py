"""The size and the place of a list's page."""

import re

from rootward.errors import Code, RootwardError


def page_size(asked: int) -> int:
    return min(asked or 50, 200)


def foreign_token() -> RootwardError:
    return RootwardError(Code.INVALID, "The page token is not one of ours; start again.")


def number_in_token(token: str) -> int:
    if not re.fullmatch(r"[0-9]{0,9}", token):
        raise foreign_token()
    return int(token or 0)

"""Which parser made a piece of derived data."""

import os
from functools import cache

from xxhash import xxh3_64


@cache
def parser_version() -> str:
    """A digest of this package's code, queries and patterns.

    Nobody has to remember to raise a number: any change to them rebuilds every index.
    """
    digest = xxh3_64()
    for folder, folders, names in os.walk(os.path.dirname(__file__)):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb") as file:
                digest.update(file.read())
    return digest.hexdigest()

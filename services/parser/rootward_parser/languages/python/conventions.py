"""What Python's customs say about paths and names."""

import builtins
import re
from functools import lru_cache
from typing import Final

_TEST_PATH = re.compile(
    # A `test` or `testing` package within a library, like django/test, is part of that library.
    r"(?:^|/)(?:tests|unit_?tests|\w+_tests)/|^(?:src/)?(?:test|testing)/"
    r"|(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests|conftest)\.pyi?$"
)

BUILTINS: Final = frozenset(dir(builtins))

COMMON_METHODS: Final = frozenset(
    [name for kind in (str, bytes, list, dict, set, int, type) for name in dir(kind)]
    + ["read", "readline", "readlines", "write", "writelines", "close", "flush", "seek", "tell"]
    + ["match", "search", "sub", "group", "groups", "start", "end", "findall", "put", "send"]
    + ["open", "fileno", "isatty"]
)
"""Names so common in the standard library that they say nothing about a receiver."""


@lru_cache(maxsize=4096)
def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None

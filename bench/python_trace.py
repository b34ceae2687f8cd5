"""Record the calls within a package while its own tests run.

usage: python_trace.py REPOSITORY PACKAGE_FOLDER OBSERVED.json [PYTEST_ARGUMENT...]

Run it with a Python that has pytest and the package's dependencies. This runs the package's code.
"""

import inspect
import json
import os
import sys
from functools import cache
from pathlib import Path
from types import CodeType, FrameType

import pytest

Function = tuple[str, str]


class Tracer:
    def __init__(self, repository: Path, package: Path) -> None:
        self.executed: set[Function] = set()
        self.edges: set[tuple[str, ...]] = set()
        self._repository = repository
        self._package = package
        # Code objects from different files can be equal, so the file is part of the key.
        self._function = cache(self._function_of)

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        if event != "call" or code.co_name.startswith("<"):
            return
        if callee := self._function(code, code.co_filename):
            self.executed.add(callee)
            back = frame.f_back
            if back and (caller := self._function(back.f_code, back.f_code.co_filename)):
                self.edges.add(caller + callee)

    def _function_of(self, code: CodeType, file: str) -> Function | None:
        """Lambdas and comprehensions count as the function around them."""
        path = Path(file)
        if not (code.co_flags & inspect.CO_OPTIMIZED and path.is_relative_to(self._package)):
            return None
        if {"test", "tests"} & set(path.relative_to(self._package).parts):
            return None
        name = ".".join(part for part in code.co_qualname.split(".") if not part.startswith("<"))
        return (path.relative_to(self._repository).as_posix(), name) if name else None


def main(repository: str, package: str, output: str, *arguments: str) -> None:
    root, destination = Path(repository).resolve(), Path(output).resolve()
    tracer = Tracer(root, root / package)
    os.chdir(root)
    sys.path.insert(0, str((root / package).parent))
    sys.settrace(tracer)
    try:
        pytest.main(["-q", "-p", "no:cacheprovider", *arguments])
    finally:
        sys.settrace(None)
    edges = sorted(edge for edge in tracer.edges if edge[:2] in tracer.executed)
    destination.write_text(json.dumps({"executed": sorted(tracer.executed), "edges": edges}))
    print(f"{len(edges)} calls between {len(tracer.executed)} functions")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])

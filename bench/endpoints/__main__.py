"""Compare the endpoints in the graph with the framework's own list of routes.

    python -m bench.endpoints django|flask|fastapi TARGET SOURCE --python APPLICATION_PYTHON

TARGET is Django's settings module, `module:app`, `module:factory()`, or `module:function(app)`
for a function that adds routes to a new FastAPI application. SOURCE is the folder that the
application runs from. Routes that libraries outside it add are not counted. This imports the
application, so use one that you trust.
"""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
from pathlib import Path

from rootward.config.loading import load_settings
from rootward.v1.graph_pb2 import ListSymbolsRequest
from rootward_cli.wiring import open_runtime
from tests.repositories import index


def served(options, scratch):
    output, script = scratch / "routes.json", Path(__file__).with_name("ask_framework.py")
    subprocess.run(
        [options.python, script, options.framework, options.target, output],
        env=os.environ | {"PYTHONPATH": str(options.source)},
        cwd=scratch,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    routes = json.loads(output.read_text())
    return {
        (method, route) for method, route, file in routes if options.source in Path(file).parents
    }


async def indexed(source, home):
    async with open_runtime(load_settings(os.environ | {"ROOTWARD_HOME": str(home)})) as runtime:
        scope = await index(runtime.services, source)
        request = ListSymbolsRequest(
            scope=scope, kinds=["SYMBOL_KIND_ENDPOINT"], exclude_tests=True
        )
        return {
            (symbol.attributes["method"], symbol.attributes["route"]): symbol.path
            async for batch in runtime.services.graph.list_symbols(request)
            for symbol in batch.symbols
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["django", "flask", "fastapi"])
    parser.add_argument("target")
    parser.add_argument("source", type=lambda path: Path(path).resolve())
    parser.add_argument("--python", required=True, type=os.path.abspath)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        theirs = served(options, Path(scratch))
        ours = asyncio.run(indexed(options.source, Path(scratch) / "home"))
    for method, route in sorted(theirs - ours.keys()):
        print(f"missed  {method} {route}")
    for method, route in sorted(ours.keys() - theirs):
        print(f"extra   {method} {route}  {ours[method, route]}")
    both = len(theirs & ours.keys())
    print(f"{both} of the framework's {len(theirs)} routes found, and {len(ours) - both} others")


if __name__ == "__main__":
    main()

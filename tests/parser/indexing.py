"""Indexing through the service, and reading back all that the graph holds."""

from typing import NamedTuple

import msgspec

from rootward.enums import word
from rootward.services import LOCAL_TENANT
from rootward.v1.common_pb2 import SYMBOL_KIND_FILE, EdgeKind, Scope
from rootward.v1.graph_pb2 import ListEdgesRequest, ListSymbolsRequest, ReadFileRequest
from rootward.v1.parser_pb2 import IndexRequest, IndexResult, Source

SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": "def price(item):\n    return 1\n",
    "shop/cart.py": "from shop.prices import price\n\n\ndef total(item):\n    return price(item)\n",
    "shop/mail.py": "def send():\n    pass\n",
    "README.md": "A shop.\n",
}
TOTAL_CALLS_PRICE = ("shop/cart.py::total", "shop/prices.py::price")


class Indexed(NamedTuple):
    result: IndexResult
    skipped: dict
    symbols: dict
    edges: list

    @property
    def scope(self):
        return self.result.snapshot.scope

    @property
    def files(self):
        return {name for name, symbol in self.symbols.items() if symbol.kind == SYMBOL_KIND_FILE}

    def pairs(self, kind):
        return {(e.source, e.target) for e in self.edges if word(EdgeKind, e.kind) == kind}

    def same_graph(self, other):
        assert self.symbols == other.symbols
        assert self.edges == other.edges
        return True


def request_for(folder=None, tenant=LOCAL_TENANT, repository="", line="", **source):
    if folder:
        source["folder"] = str(folder)
    return IndexRequest(
        scope=Scope(tenant=tenant, repository=repository, line=line), source=Source(**source)
    )


async def index(runtime, folder=None, **named):
    steps = [step async for step in runtime.services.parser.index(request_for(folder, **named))]
    result, graph = steps[-1].result, runtime.services.graph
    scope = result.snapshot.scope
    symbols = graph.list_symbols(ListSymbolsRequest(scope=scope))
    listed = graph.list_edges(ListEdgesRequest(scope=scope, include_guesses=True))
    edges = [edge async for batch in listed for edge in batch.edges]
    return Indexed(
        result,
        {file.path: file.reason for step in steps for file in step.skipped.files},
        {symbol.id: symbol async for batch in symbols for symbol in batch.symbols},
        sorted(edges, key=lambda edge: edge.SerializeToString()),
    )


async def text_of(runtime, indexed, path):
    request = ReadFileRequest(scope=indexed.scope, path=path)
    return (await runtime.services.graph.read_file(request)).text


def with_limits(settings, **limits):
    return msgspec.structs.replace(
        settings, index=msgspec.structs.replace(settings.index, **limits)
    )

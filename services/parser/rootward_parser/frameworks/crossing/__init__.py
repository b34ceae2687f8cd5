"""Calls that cross a service's boundary: HTTP requests, RPCs and messages.

`served` gathers what the whole repository serves, between publishing and linking. The other modules
then link one file's calls to that. `outgoing` keeps the calls, and `remote` matches them with what
other repositories serve.
"""

from collections.abc import Sequence

from rootward.v1.common_pb2 import CONFIDENCE_GUESS, EDGE_KIND_CALLS
from rootward_parser.facts import Link
from rootward_parser.frameworks.crossing import served
from rootward_parser.frameworks.crossing.messages import message_links
from rootward_parser.frameworks.crossing.outgoing import Outgoing
from rootward_parser.frameworks.crossing.requests import Requests
from rootward_parser.frameworks.crossing.rpcs import RpcCalls, implementation_links
from rootward_parser.frameworks.patterns import calls_of
from rootward_parser.frameworks.symbols import Built
from rootward_parser.frameworks.workspace import File


def crossings(
    file: File, built: Sequence[Built], links: Sequence[Link]
) -> tuple[list[Link], list[Outgoing]]:
    """`links` are those that the file's language found."""
    if file.language == "protobuf":
        return list(implementation_links(file)), []
    if not calls_of(file.language):
        return [], []
    kinds = served.kinds(file.project)
    calls = [
        each
        for each in links
        if each.kind == EDGE_KIND_CALLS and each.confidence != CONFIDENCE_GUESS
    ]
    requests, rpcs = Requests(file, built, calls), RpcCalls(file, calls)
    found = [*requests.links(), *rpcs.links(served.RPCS in kinds)]
    found += message_links(file) if served.TOPICS in kinds else ()
    return found, requests.outgoing + rpcs.outgoing

"""Links each RPC to its implementations, and calls of stubs to their RPCs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from rootward.v1 import common_pb2 as pb
from rootward_parser.facts import Link, symbol_id
from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.crossing.calls import link_from, made_by
from rootward_parser.frameworks.crossing.outgoing import RPC, Outgoing
from rootward_parser.frameworks.crossing.served import Rpc, rpcs_named
from rootward_parser.frameworks.crossing.servers import is_generated_stub
from rootward_parser.frameworks.expressions import read
from rootward_parser.frameworks.values import Evaluator, Frame, Value
from rootward_parser.frameworks.workspace import File
from rootward_parser.languages.paths import nearest, nearness

_MEMBER = re.compile(rb"\.\s*(\w+)(?=[(<)]|\.(?:future|with_call|bind)\()")
_GRPC_WORDS = (b"grpc", b"Grpc", b"connectrpc", b"_pb")
# A variable may be called `pb` and a comment may speak of protobuf, so these must be imported.
_IMPORTS_MESSAGES = re.compile(
    rb"""(?m)^[ \t]*(?:import\b|from |using |\} from |\w* ?"|.*\brequire\().*(?:pb\b|protobuf)"""
    rb"""|^[ \t]*(?:\w*pb "|(?:const|var|let) \w*pb = require)"""
)
_OWNER = re.compile(r"[:.](\w+?)(?:Client|(?:Blocking|Future)?Stub)?\.\w+(?:[(#].*)?$")
_IMPORTS = re.compile(
    r"(?m)^\s*(?:import|from|using|package|namespace|(?:\w+ )?\").*|.*\.proto\b.*"
)


def _may_use_grpc(content: bytes) -> bool:
    if any(word in content for word in _GRPC_WORDS):
        return True
    is_hinted = b"pb." in content or b"protobuf" in content
    return is_hinted and _IMPORTS_MESSAGES.search(content) is not None


def _path(rpc: Rpc) -> str:
    return rpc.id.partition("::")[0]


def _meant_by(file: File, path: str, rpcs: Sequence[Rpc]) -> list[Rpc]:
    """Of namesakes in several packages, those of the package that a file imports or lies near."""
    if len({rpc.package for rpc in rpcs}) < 2:
        return list(rpcs)
    imports = " ".join(_IMPORTS.findall(file.project.read(path) or ""))
    words = set(re.findall(r"[a-z0-9]+", imports.lower()))

    def fit(rpc: Rpc) -> tuple[int, int]:
        own = set(re.findall(r"[a-z0-9]+", rpc.package.lower()))
        return len(own & words) - len(own - words), nearness(path, _path(rpc))

    package = max(rpcs, key=fit).package
    return [rpc for rpc in rpcs if rpc.package == package]


def _copy_for(path: str, copies: list[str]) -> str:
    """A service's own copy of a `.proto` file, or else the original."""
    first, *others = nearest(path, copies)
    is_own = not others or nearness(path, first) > nearness(path, others[0])
    return first if is_own else nearest("", copies)[0]


def implementation_links(file: File) -> Iterator[Link]:
    for each in file.facts.definitions:
        if each.kind != pb.SYMBOL_KIND_ENDPOINT:
            continue
        own, line = symbol_id(file.path, each.id), each.start_line
        named = rpcs_named(file.project, each.name.rpartition(".")[2])
        namesakes = [rpc for rpc in named if rpc.service == each.parent]
        for rpc in (rpc for rpc in namesakes if rpc.id == own):
            for target, declared_in, exact in rpc.implementations:
                if rpc in _meant_by(file, declared_in, namesakes):
                    confidence = pb.CONFIDENCE_EXACT if exact else pb.CONFIDENCE_INFERRED
                    yield Link(pb.EDGE_KIND_CALLS, own, target, line, confidence)
            # Services often keep copies of one file. The least deep one stands for them all.
            copies = {_path(other): other.id for other in namesakes if other.package == rpc.package}
            if (original := copies[nearest("", copies)[0]]) != own:
                yield Link(pb.EDGE_KIND_REFERENCES, own, original, line, pb.CONFIDENCE_INFERRED)


class RpcCalls:
    def __init__(self, file: File, calls: Sequence[Link]) -> None:
        self._file = file
        self._calls = calls
        self.outgoing: list[Outgoing] = []

    @cached_property
    def _called(self) -> dict[int, list[str]]:
        by_line = defaultdict[int, list[str]](list)
        for link in self._calls:
            by_line[link.line].append(link.target)
        return by_line

    def links(self, serves_rpcs: bool) -> Iterator[Link]:
        file = self._file
        # Its stubs may come from a package, and be for RPCs that only another repository has.
        uses_grpc = _may_use_grpc(file.content)
        names = sorted(set(_MEMBER.findall(file.content))) if serves_rpcs else []
        rpcs = {name: found for name in names if (found := rpcs_named(file.project, name.decode()))}
        if not (rpcs or uses_grpc) or is_generated_stub(file, file.path):
            return
        for match in _MEMBER.finditer(file.source.data):
            name = file.source.name_at(*match.span(1)) if uses_grpc or match[1] in rpcs else None
            holder = name and name.parent
            while holder and holder.type in ("navigation_suffix", "generic_name"):
                holder = holder.parent
            if name is None or holder is None or syntax.parts(holder)[0] == name:
                continue
            receiver = Value(read(file.source, syntax.parts(holder)[0]), Frame(file))
            if match[1] not in rpcs:
                self._note_unknown(name, receiver, match[1].decode())
                continue
            line = name.start_point.row + 1
            found, confidence = self._of_stub(receiver, rpcs[match[1]]), pb.CONFIDENCE_EXACT
            if not found:
                confidence, called = (
                    pb.CONFIDENCE_INFERRED,
                    self._called_as(line, match[1].decode()),
                )
                found = self._of_generated(called, rpcs[match[1]])
                if not found and all(map(self._is_generated, called)):
                    found = _by_name(receiver, rpcs[match[1]])
            if copies := {_path(rpc): rpc for rpc in _meant_by(file, file.path, found)}:
                rpc = copies[_copy_for(file.path, list(copies))]
                yield link_from(file, name, rpc.id, confidence)
                called_as = f"{rpc.package}/{rpc.service}/{rpc.method}"
                self.outgoing.append(Outgoing.at(file, name, RPC, called_as))
            elif uses_grpc:
                self._note_unknown(name, receiver, match[1].decode())

    def _note_unknown(self, name: Node, receiver: Value, method: str) -> None:
        for service in self._services(receiver):
            if service[:1].isupper():
                self.outgoing.append(Outgoing.at(self._file, name, RPC, f"/{service}/{method}"))

    def _of_stub(self, receiver: Value, rpcs: list[Rpc]) -> list[Rpc]:
        for service in self._services(receiver):
            if fitting := [rpc for rpc in rpcs if rpc.service.lower() == service.lower()]:
                return fitting
        return []

    def _services(self, receiver: Value) -> Iterator[str]:
        """Those that the receiver may be a stub of."""
        for _, made, found in made_by(Evaluator(), receiver, "stub"):
            whole = made.expression
            declared = made.resolve(whole.callee if whole.form == "call" else whole.text)
            # The repository's own class of that name wraps the stub, or is no client at all.
            home = (declared or "").partition("::")[0]
            if not home or is_generated_stub(self._file, home):
                yield found[1].rpartition(".")[2]

    def _called_as(self, line: int, name: str) -> list[str]:
        """What the language found that the call runs."""
        named = re.compile(rf"[.:]{re.escape(name)}(?:[(#].*)?$")
        return [target for target in self._called[line] if named.search(target)]

    def _is_generated(self, symbol: str) -> bool:
        return is_generated_stub(self._file, symbol.partition("::")[0])

    def _of_generated(self, called: list[str], rpcs: list[Rpc]) -> list[Rpc]:
        """The language's types may reach a generated client by ways that `made_by` can't follow."""
        owners = (_OWNER.search(each) for each in called if self._is_generated(each))
        services = {owner[1] for owner in owners if owner}
        return [rpc for rpc in rpcs if rpc.service in services]


def _by_name(receiver: Value, rpcs: list[Rpc]) -> list[Rpc]:
    """Where nothing says what a receiver is, `stub` or `cart_client` does."""
    word = receiver.expression.text.rpartition(".")[2].replace("_", "").lower()
    kind = re.fullmatch(r"(\w*?)(?:service|svc)?(?:grpc)?(stub|client)", word)
    if kind is None or any(
        m.expression.form in ("type", "call")
        for m in Evaluator().meanings(receiver)
        if m != receiver
    ):
        return []
    named = [rpc for rpc in rpcs if kind[1] and rpc.service.lower().startswith(kind[1])]
    is_distinct = kind[2] == "stub" or len(re.findall("[A-Z]", rpcs[0].method)) > 1
    found = named or (rpcs if is_distinct and not kind[1] else [])
    return found if len({rpc.service for rpc in found}) == 1 else []

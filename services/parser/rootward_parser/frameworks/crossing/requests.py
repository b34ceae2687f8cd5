"""Links a file's HTTP requests to endpoints, also through the repository's own wrappers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from rootward.test_files import is_test_file
from rootward_parser.facts import Link
from rootward_parser.frameworks import syntax
from rootward_parser.frameworks.crossing.calls import Call, find_calls, link_from, made_by
from rootward_parser.frameworks.crossing.outgoing import Outgoing, request_at
from rootward_parser.frameworks.crossing.urls import Caller, RouteTable, parse_url
from rootward_parser.frameworks.declarations import mentions, parameter_nodes
from rootward_parser.frameworks.decorators import decorators_of
from rootward_parser.frameworks.expressions import flattened, read_call, select
from rootward_parser.frameworks.patterns import FAMILIES
from rootward_parser.frameworks.records import Expression
from rootward_parser.frameworks.sites import call_of, calls_in_chain
from rootward_parser.frameworks.strings import HOLE, ROUTE_NAME, Strings, hole
from rootward_parser.frameworks.symbols import Built
from rootward_parser.frameworks.usages import ANY, HTTP_METHODS, verb_of
from rootward_parser.frameworks.values import Evaluator, Frame, Value
from rootward_parser.frameworks.workspace import File

_NAMED_VERB = re.compile(rf"(?i)\$?({'|'.join(sorted(HTTP_METHODS))})(?-i:(?![a-z]))")
_URL_WORDS = r"(?:url|uri|path|endpoint|route|resource|href|config|options|opts)"
_URL_PARAMETER = re.compile(rf"(?i)[a-z_]*{_URL_WORDS}")
_URL_AMONG_PARAMETERS = re.compile(
    rf"[^\n(]{{0,40}}\([^)]{{0,200}}(?i:{_URL_WORDS})\b".encode()
).match
_is_requesting = lru_cache(8192)(
    re.compile(
        r"(?i)\$?(?:get|post|put|patch|del(?:ete)?|remove|send|call|do)(?:_?(?:json|all|async|form))?"
        r"|\w*(?:request|fetch(?:er)?|api|http|ajax)(?:_?(?:json|call|get|post|put|delete|with\w+))?"
    ).fullmatch
)
_PATH_ARGUMENT = re.compile(
    rb"\((?=\s*+(?:[^,()\n]*+,\s*+){0,2}"
    rb"""(?:[\w.]++\(|[\w.]++ ?\+ ?)?[f$]?["'`][^"'`\s/]*+/)"""
)
_CALLED = re.compile(rb"(?<![\w$])([\w$]++)(?=\s*(?:<[^()\n]*>)?\(\Z)")
_OPENS = re.compile(rb"\s*[(<]").match
_MAX_CALLEE_BYTES = 300
_BASE_KEYS = (("url",), ("name", "value", "0"), ("path",))
_MAX_WRAPPERS = 4
_MAX_WRAPPER_BYTES = 12_000


class Request(NamedTuple):
    verb: str
    url: str


class Requests:
    def __init__(self, file: File, built: Sequence[Built], calls: Sequence[Link]) -> None:
        self._file = file
        self._calls = calls
        self._declaring = {b.usage.lines[0] for b in built if b.pattern.role == "endpoint"}
        self.outgoing: list[Outgoing] = []

    def links(self) -> Iterator[Link]:
        file, calls = self._file, self._file.derived(_calls_in)
        names = {place: call.name for place, call in calls.items()}
        names |= {call_of(name).byte_range: name for name in self._wrapper_calls()}
        caller = Caller(file.path, FAMILIES[file.language] == "javascript")
        for place, name in sorted(names.items()):
            call = calls.get(place)
            if name.start_point.row + 1 in self._declaring and not (
                call and call.pattern.on == "call" and self._is_nested(call)
            ):
                continue
            routes = file.project.remember("route table", RouteTable.of, file.project)
            node = call.node if call else call_of(name)
            for request, _ in self._requests(node, Frame(file), 0):
                # The wrapper itself requests nothing in particular.
                if not any(
                    _URL_PARAMETER.fullmatch(n)
                    for n in HOLE.findall(request.url)[-1:]
                    if request.url.partition("?")[0].endswith(hole(n))
                ):
                    found = routes.find(*request, caller)
                    yield from (link_from(file, name, *each) for each in found)
                    # A test that reaches its own repository means no other.
                    if not (found and is_test_file(file.path)):
                        self.outgoing += filter(None, [request_at(file, name, *request)])

    def _is_nested(self, call: Call) -> bool:
        """Whether it is in a function literal, such as the handler of a route on the same line."""
        row = call.name.start_point.row
        around = syntax.ancestors(call.node)
        return any(n.type in syntax.FUNCTIONS and n.start_point.row == row for n in around)

    def _wrapper_calls(self) -> Iterator[Node]:
        """Calls of the repository's functions that take a URL, and seem to be given one."""
        file, targets = self._file, defaultdict[str, set[str]](set)
        for target in {link.target for link in self._calls}:
            path, _, inner = target.partition("::")
            targets[inner.partition("(")[0].partition("#")[0].rpartition(".")[2]].add(path)
        called = {name.encode() for name in targets if _is_requesting(name)}
        called.update(_given_a_path(file.content) if targets else ())
        for name in sorted(called):
            if any(
                _takes_url(file, path, name.decode())
                for path in sorted(targets.get(name.decode(), ()))
            ):
                data = file.source.data
                spans = (span for span in mentions(data, name) if _OPENS(data, span[1]))
                nodes = filter(None, (file.source.name_at(*span) for span in spans))
                yield from (node for node in nodes if syntax.is_call(call_of(node)))

    def _requests(self, node: Node, frame: Frame, depth: int) -> list[tuple[Request, list[Value]]]:
        """Each request that a call makes, with the calls whose arguments went into its URL."""
        call = frame.file.derived(_calls_in).get(node.byte_range)
        if syntax.is_call(node) and depth < _MAX_WRAPPERS:
            value = Value(read_call(frame.file.source, node), frame)
            found = [
                (request, used)
                for inner in Evaluator().entered(value)
                for inside in inner.file.derived(_forwarding, inner.function)
                for request, used in self._requests(inside, inner, depth + 1)
                if any(each is value for each in used)
            ]
            if found:
                return found
        return list(_direct(call, frame)) if call else []


def _calls_in(file: File) -> dict[tuple[int, int], Call]:
    return {call.node.byte_range: call for call in find_calls(file, "request")}


def _forwarding(file: File, span: tuple[int, int]) -> list[Node]:
    """What in a function may make a request with one of its parameters."""
    source, function = file.source, file.source.node_at(*span)
    declared = " ".join(source.text(each) for each in parameter_nodes(function))
    names = {n for n in re.findall(r"\w+", declared) if _URL_PARAMETER.fullmatch(n)}
    if not names or span[1] - span[0] > _MAX_WRAPPER_BYTES:
        return []
    calls, found = file.derived(_calls_in), []
    for node in syntax.descendants(function):
        if node.byte_range in calls and calls[node.byte_range].node == node:
            found.append(node)
        elif node.type in syntax.CALLS and (called := read_call(source, node, 1)):
            given = " ".join(source.text(source.node_at(*item.span), 200) for item in called.items)
            if names & set(re.findall(r"\w+", given)) or _is_requesting(called.text):
                found.append(node)
    return found


def _given_a_path(content: bytes) -> Iterator[bytes]:
    """The names called with a quoted path. Brackets are far quicker to search for than names."""
    for match in _PATH_ARGUMENT.finditer(content):
        yield from _CALLED.findall(content, max(match.start() - _MAX_CALLEE_BYTES, 0), match.end())


def _takes_url(file: File, path: str, name: str) -> bool:
    def check() -> bool:
        text = (file.project.read(path) or "").encode()
        return any(_URL_AMONG_PARAMETERS(text, end) for _, end in mentions(text, name.encode()))

    return file.project.remember(("takes a URL", path, name), check)


def _direct(call: Call, frame: Frame) -> Iterator[tuple[Request, list[Value]]]:
    pattern, value, evaluator = call.pattern, Value(call.expression, frame), Evaluator()
    is_bare_table = pattern.on == "table" and not select(call.expression, pattern.methods)
    # A route or a mock of one has a function after its path, and a request has data or options.
    answers = [item.form for item in call.expression.items[1:]] == ["function"]
    if (
        is_bare_table
        or (answers and is_test_file(frame.file.path))
        or select(call.expression, pattern.unless)
    ):
        return
    bases = _class_bases(call, frame) if pattern.in_class else _bases(value)
    given = evaluator.arguments(value, pattern.label)
    labels = [each.of(item) for each in given for item in flattened([each.expression])]
    urls = [url for label in labels for url in Strings(evaluator).of(label)]
    if pattern.unsent and is_test_file(frame.file.path):
        urls = [url for url in urls if (parsed := parse_url(url, True)) and parsed.segments]
    verbs = _verbs(call, value)
    for url in urls or ([""] if pattern.on == "decorator" else []):
        verb, _, rest = url.partition(" ")
        if verb in HTTP_METHODS:  # As in Feign's `@RequestLine("GET /a")`.
            verbs, url = [verb], rest
        for base in bases:
            whole = url if "://" in url or not base or ROUTE_NAME in url else f"{base}/{url}"
            yield from ((Request(verb, whole), evaluator.arguments_read) for verb in verbs)


def _bases(call: Value) -> list[str]:
    """The base URLs of the client that a request is made with."""
    evaluator, whole = Evaluator(), call.expression
    client = whole.receiver or Expression("name", whole.text, span=whole.span)
    for pattern, made, _ in made_by(evaluator, call.of(client), "client") if whole.text else ():
        if given := evaluator.arguments(made, pattern.label):
            return Strings(evaluator).of(given[0])
    return [""]


def _class_bases(call: Call, frame: Frame) -> list[str]:
    """What a declared client's class says; nothing if it is no such class."""
    source = frame.file.source
    decorators = [
        d for owner in source.scopes(call.name)[1:2] for d in decorators_of(source, owner)
    ]
    if not any(each.text in call.pattern.in_class for each in decorators):
        return []

    def given(keys: tuple[str, ...], *names: str) -> str:
        found = (v for d in decorators if d.text in names for v in flattened(select(d, keys)))
        return next((Strings(Evaluator()).of(Value(each, frame))[0] for each in found), "")

    url, service, path = (given(keys, "FeignClient") for keys in _BASE_KEYS)
    prefix = given(("value", "path", "url", "0"), "RequestMapping", "HttpExchange", "Path")
    # `${name}` is filled in from the configuration.
    url = "" if url.startswith(("${", "\0")) else url
    host = re.sub(r"[^\w-]+", "-", service)
    return [prefix if "://" in prefix else f"{url or f'//{host}'}/{path}/{prefix}"]


def _verbs(call: Call, value: Value) -> list[str]:
    pattern, evaluator, source = call.pattern, Evaluator(), value.frame.file.source
    if pattern.nearby:
        around = next(
            (n for n in syntax.ancestors(call.name) if n.type in syntax.SCOPES), call.name
        )
        near = re.search(pattern.nearby, source.text(around, _MAX_WRAPPER_BYTES))
        return [verb_of(near[1]) if near else ANY]
    given = evaluator.arguments(value, pattern.methods)
    chain = calls_in_chain(source, call.node) if pattern.chained else [call.expression]
    given += [
        value.of(step.items[0]) for step in chain if step.text.lower() == "method" and step.items
    ]
    if given:
        held = [each.of(item) for each in given for item in flattened([each.expression])]
        texts = (
            m.expression.text
            for each in held
            for m in evaluator.meanings(each)
            if m.expression.form != "type"
        )
        return list(dict.fromkeys(map(verb_of, texts))) or [ANY]
    for step in chain:
        named = _NAMED_VERB.match(step.text)
        verb = named[1].upper() if named else "DELETE" if step.text == "del" else verb_of(step.text)
        if verb != ANY:
            return [verb]
    # Options that can't be read may name any method.
    options = call.expression.items[1:2] if "method" in pattern.methods else ()
    is_hidden = any(_is_open(evaluator, value.of(each)) for each in options)
    return [ANY if is_hidden else pattern.verb or ANY]


def _is_open(evaluator: Evaluator, options: Value) -> bool:
    held = [each for each in evaluator.meanings(options) if each.expression.form != "type"]
    return not held or any(
        each.expression.form in ("name", "call", "other")
        or any(_is_open(evaluator, each.of(spread)) for spread in each.expression.items)
        for each in held
    )

"""Which routes a URL fits, and how surely."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rootward.test_files import is_named_like_tests, is_test_file
from rootward.v1 import common_pb2 as pb
from rootward_parser.frameworks.crossing import served
from rootward_parser.frameworks.crossing.served import Route
from rootward_parser.frameworks.strings import HOLE, ROUTE_NAME
from rootward_parser.frameworks.usages import ANY
from rootward_parser.languages.paths import nearness
from rootward_parser.languages.protocols import Project

_ANYTHING, _REST = "\0", "\4"
"""Stand for some of one segment, and for any number of segments."""
_GROUP = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_TAIL = re.compile(
    r"<path:\w+>|\{\*+\w*\}|\{\w+(?::path|:\.[*+]|\.\.\.|=\*\*)\}|\[\[?\.\.\.\w+\]\]?"
    r"|\((?:\?P<\w+>)?\.[*+]\)|(?<![^/])\*[*\w]*$"
)
_PARAMETER = re.compile(
    rf"{_GROUP}[?*+]?|<[^<>]*>|\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|\[[^\[\]]*\][*+]?"
    rf"|(?<![^/.-]):\w+(?:{_GROUP})?\??|\\[dw][*+]|\*"
)
_OPTIONAL = re.compile(r"/(?::\w+\?|\{\w+(?::\w+)?\?\}|\(:\w+\))$")
_CONFIGURED = re.compile(r"(?i)^/\{[\w.]*(?:(?:base|root|context)_?(?:url|uri|path)|prefix)\}")
"""A prefix from the deployment's settings, which is mostly empty."""
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|(?<=/):[A-Za-z]\w*|%[sdv]")
_ORIGIN = re.compile(r"(?:[\w\0]*:)?//(?:[^/@]*@)?([^/:]*)[^/]*")
_PRIVATE = re.compile(
    r"[^.]*|[\d.]+|.*\0|.*\.(local|localhost|internal|svc|test|consul|default)|.*\.svc\..*"
)
_LOCAL = re.compile(r"|localhost|[\d.]+")
_PROXIED = re.compile(r"(?:[a-z]+-)?api|v\d+|rest|backend")
_VAGUE = {"", "url", "uri", "base", "host", "api", "src", "addr", "client", "thi", "self"}
_MAX_GUESSES = 3
_MAX_DROPPED = 2


class Url(NamedTuple):
    segments: tuple[str, ...]
    service: str
    """A host, or the name of what holds the base URL."""
    has_base: bool
    """Whether something that is not known precedes the segments."""


class Caller(NamedTuple):
    path: str
    is_browser: bool
    """Whether it may run in a browser, whose requests go to its own back end."""


class _Shape(NamedTuple):
    route: Route
    segments: tuple[str, ...]
    path: str
    ignores_case: bool


class _Fit(NamedTuple):
    """Better is greater."""

    sure: bool
    literals: int
    whole: bool
    specific: int
    shape: _Shape


def parse_url(text: str, in_test: bool) -> Url | None:
    """`None` if it is on somebody else's host."""
    leading = HOLE.match(text)
    service = leading[1] if leading else ""
    text = re.split(r"[?#]", _PLACEHOLDER.sub(_ANYTHING, HOLE.sub(_ANYTHING, text)))[0].strip()
    has_base = not text.startswith("/")
    if origin := _ORIGIN.match(text):
        is_example = in_test and re.search(r"(^|\.)example\.\w+$", origin[1])
        if not (_PRIVATE.fullmatch(origin[1]) or is_example):
            return None
        service, text, has_base = origin[1], text[origin.end() :], origin[0].endswith(_ANYTHING)
    else:
        text = text.lstrip(f"{_ANYTHING}.")
    if " " in text:
        return None
    return Url(_segments(text), service, has_base)


def _segments(path: str) -> tuple[str, ...]:
    return tuple(re.sub("\0+", _ANYTHING, part) for part in path.split("/") if part)


def _shapes(route: Route) -> Iterable[_Shape]:
    # `{name=shelves/*}` in a `.proto` file spans segments.
    text = re.sub(r"\{[\w.]+=([^{}]*/[^{}]*)\}", r"\1", route.route)
    path = route.id.partition("::")[0]
    for variant in dict.fromkeys([text, _OPTIONAL.sub("", text), _CONFIGURED.sub("", text)]):
        variant = _PARAMETER.sub(_ANYTHING, _TAIL.sub(_REST, variant.replace("/?", "/")))
        yield _Shape(route, _segments(re.sub(r"[\\^$]", "", variant)), path, path.endswith(".cs"))


def _compare(ours: Sequence[str], shape: _Shape, skipped: int) -> tuple[int, int, int] | None:
    """How many segments are the same words, are unknown where the route has a word, and are
    words where the route has a parameter. `None` if they don't fit."""
    theirs, same, unknown, filled = shape.segments[skipped:], 0, 0, 0
    if theirs and _REST in theirs[-1]:
        theirs, filled = theirs[:-1], len(ours) - len(theirs) + 2
        ours = ours[: len(theirs)]
    if len(ours) != len(theirs):
        return None
    for position, (one, other) in enumerate(zip(ours, theirs, strict=True), 1):
        one, other = (one.lower(), other.lower()) if shape.ignores_case else (one, other)
        other = other.replace(_REST, _ANYTHING)
        if other == _ANYTHING:
            filled += one != _ANYTHING
        # What follows the last word is mostly a query.
        elif (
            one == other
            or (position == len(ours) and one == other + _ANYTHING)
            or (_ANYTHING in other and _spells(other, one))
        ):
            same += 1
        elif _ANYTHING in one and _spells(one, other):
            unknown += 1
        else:
            return None
    return same, unknown, filled


def _spells(template: str, text: str) -> bool:
    return bool(re.fullmatch(".+".join(map(re.escape, template.split(_ANYTHING)[:6])), text))


@lru_cache(4096)
def words_of(text: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    found = {word.removesuffix("service").rstrip("s") for word in re.findall(r"[a-z]+", spaced)}
    return frozenset(found) - _VAGUE


class RouteTable:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_word = defaultdict[str, list[_Shape]](list)
        self._by_name = defaultdict[str, list[_Shape]](list)
        for route in routes:
            for shape in _shapes(route):
                words = {part.lower() for part in shape.segments if part[0] not in "\0\4"}
                for word in sorted(words) or [""]:
                    self._by_word[word.partition(_ANYTHING)[0]].append(shape)
                for name in route.names:
                    self._by_name[name].append(shape)

    @classmethod
    def of(cls, project: Project) -> "RouteTable":
        return cls(served.table(project, served.ROUTES, Route))

    def find(
        self, verb: str, text: str, caller: Caller
    ) -> list[tuple[str, pb.Confidence.ValueType]]:
        """The ids of the endpoints that a request reaches. `verb` is `ANY` if it is not known."""
        if ROUTE_NAME in text:
            *namespaces, name = re.split(
                r"[:.]", re.split(r"[\0?/]", text.partition(ROUTE_NAME)[2])[0]
            )
            url = Url((), " ".join(namespaces), has_base=False)
            named = (s for s in self._by_name.get(name, ()) if _serves(s, verb, caller.path))
            fits = [_Fit(True, 1, True, 0, shape) for shape in named]
        elif parsed := parse_url(text, is_test_file(caller.path)):
            url, fits = parsed, self._fits(parsed, verb, caller)
        else:
            return []
        if not fits:
            return []
        wanted = words_of(url.service)

        def rank(fit: _Fit) -> tuple[object, ...]:
            path = fit.shape.path
            is_named = bool(wanted & words_of(path.rpartition("/")[0] or path))
            near = (
                nearness(caller.path, path) if is_test_file(caller.path) or caller.is_browser else 0
            )
            own = path == caller.path and is_test_file(path)
            return (
                fit.sure,
                own,
                fit.literals,
                fit.whole,
                is_named,
                near,
                fit.specific,
                fit.shape.route.verb == verb,
            )

        best = max(fits, key=rank)
        found = {fit.shape.route.id: fit.shape for fit in fits if rank(fit) == rank(best)}
        # Copies of one `.proto` file, and one route for several methods, are no doubt.
        rivals = {
            (s.path if not s.path.endswith(".proto") else "", s.segments) for s in found.values()
        }
        is_clear = len({path for path, _ in rivals}) == 1 and (len(rivals) == 1 or not url.segments)
        is_clear = is_clear and (verb != ANY or len({s.route.verb for s in found.values()}) == 1)
        if not (best.sure and is_clear):
            return [(each, pb.CONFIDENCE_GUESS) for each in found if len(found) <= _MAX_GUESSES]
        is_exact = best.whole and not url.has_base and verb != ANY
        return [
            (each, pb.CONFIDENCE_EXACT if is_exact else pb.CONFIDENCE_INFERRED) for each in found
        ]

    def _fits(self, url: Url, verb: str, caller: Caller) -> list[_Fit]:
        if url.has_base and not any(part.strip(_ANYTHING) for part in url.segments):
            return []
        words = {re.split(r"[\0.]", part.lower())[0] for part in url.segments}
        words |= {part.lower().rstrip(_ANYTHING) for part in url.segments}
        shapes = dict.fromkeys(s for w in sorted({"", *words}) for s in self._by_word.get(w, ()))
        serving = (shape for shape in shapes if _serves(shape, verb, caller.path))
        return [fit for shape in serving if (fit := _fit(url, shape, caller))]


def _serves(shape: _Shape, verb: str, caller: str) -> bool:
    takes = verb == ANY or shape.route.verb in (ANY, verb, verb.replace("HEAD", "GET"))
    return takes and _is_open_to(shape.path, caller)


@lru_cache(4096)
def _is_open_to(path: str, caller: str) -> bool:
    """A test's own routes are for the tests beside it."""
    if not is_test_file(path):
        return True
    is_beside = nearness(caller, path) >= path.count("/")
    return is_test_file(caller) and is_beside and (path == caller or not is_named_like_tests(path))


def _fit(url: Url, shape: _Shape, caller: Caller) -> _Fit | None:
    """All of both; or the route's end, behind a base URL; or the URL's end, behind a proxy."""
    ways = [(0, skipped) for skipped in range(len(shape.segments) or 1)]
    ways += [(dropped, 0) for dropped in range(1, min(_MAX_DROPPED, len(url.segments)) + 1)]
    in_test, service = is_test_file(caller.path), words_of("/".join(shape.path.split("/")[:-1][:2]))
    is_hosted = bool(words_of(url.service) & service)
    for dropped, skipped in ways:
        compared = _compare(url.segments[dropped:], shape, skipped)
        if compared is None:
            continue
        same, unknown, filled = compared
        whole = not (dropped or skipped)
        # A gateway's prefix, or a servlet's context path, that is named after the route's service.
        is_named = dropped and words_of(url.segments[dropped - 1]) & service
        is_routed = is_named and not nearness(caller.path, shape.path)
        if not same and (unknown or not (is_routed or (whole and not url.has_base))):
            continue
        is_root = not url.segments and (is_hosted or _LOCAL.fullmatch(url.service))
        is_tested = in_test and _REST not in shape.segments
        sure = not unknown and bool(same or is_routed or is_root or is_tested)
        if dropped:
            own = words_of(shape.path)
            prefix = url.segments[:dropped]
            is_context = is_hosted and dropped == 1
            sure = sure and all(
                is_context or _PROXIED.fullmatch(p) or words_of(p) & own for p in prefix
            )
        elif skipped:
            # A base URL may hold a prefix, but not a resource's id.
            prefix = shape.segments[:skipped]
            is_plain = all(_PROXIED.fullmatch(part) for part in prefix)
            is_ours = in_test or caller.is_browser or nearness(caller.path, shape.path) == 0
            sure = sure and is_ours and (is_plain or (url.has_base and _ANYTHING not in prefix[1:]))
        return _Fit(sure, same, whole, -filled - skipped, shape)
    return None

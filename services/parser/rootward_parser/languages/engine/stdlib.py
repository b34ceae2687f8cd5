"""What the standard libraries' containers hold and return, since their source isn't indexed.

The languages name these things much alike, so one vocabulary serves all. It is compared in lower
case without underscores, and only after the repository's own definitions were searched.
"""

import re
from functools import lru_cache

from rootward_parser.languages.engine.values import (
    LIST,
    TUPLE,
    External,
    Instance,
    Value,
    library_instance,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A wrapper is treated as what it wraps.
_WRAPPERS = _words(
    """promise promiselike awaited readonly partial required nonnullable omit pick task valuetask
    nullable lazy optional option result box rc arc refcell cell mutex rwlock cow pin ref refmut
    mutexguard weak uniqueptr sharedptr weakptr referencewrapper atomicreference weakreference
    threadlocal some ok"""
)
_UNWRAP = _words(
    """unwrap expect unwrapor unwraporelse unwrapordefault okor okorelse ok maperr context
    withcontext clone cloned copied asref asmut asderef borrow borrowmut lock read write take
    toowned deref derefmut
    getorinsertwith get value orelse orelseget orelsethrow configureawait release dup freeze tap
    also apply takeif takeunless upgrade catch finally"""
)
_ELEMENT = _words(
    """get getmut at first last single firstordefault lastordefault singleordefault firstornull
    lastornull getornull getordefault getvalue getorput computeifabsent elementat find findlast
    findfirst findany detect pop popback popfront shift peek poll dequeue next nextback nth front
    back top remove removefirst removelast removeat getfirst getlast peekfirst peeklast pollfirst
    lastmut firstmut min max minby maxby fetch current begin end rbegin cbegin orinsert
    orinsertwith ordefault recv swapremove []"""
)
_SAME = _words(
    """filter where select reject slice sublist concat sort sorted sortby sortedby orderby reverse
    reversed rev distinct uniq compact skip take drop limit takewhile skipwhile chain iter itermut
    intoiter iterator listiterator stream tolist toarray toa toset tovec tomutablelist assequence
    asenumerable asslice collect peekable drain splice entry getenumerator byref"""
)
_TRANSFORM = _words("map select then andthen filtermap mapnotnull let run thenapply")
_COLLECT = _words("listof mutablelistof arraylistof setof mutablesetof arrayof aslist")
_COPY = _words(
    """append move forward requirenonnull requirenotnull checknotnull unmodifiablelist freeze
    assign some ok"""
)
_RESULTS = {
    **dict.fromkeys(_words("tostring substring trim format join tos cstr"), "string"),
    **dict.fromkeys(_words("size length count len indexof hashcode"), "integer"),
    **dict.fromkeys(_words("equals isempty contains startswith endswith"), "boolean"),
    "charat": "char",
}
_FAMILIES = {
    "string": re.compile(r"str(ing)?(view)?|charsequence"),
    "integer": re.compile(
        r"u?(int(eger)?|long|short|s?byte)(\d+t?)?|[iu](\d+|size)|s?sizet|unsigned"
    ),
    "float": re.compile(r"float\d*|double|decimal|f32|f64|number"),
    "boolean": re.compile(r"bool(ean)?"),
    "char": re.compile(r"char(acter)?|rune"),
    "any": re.compile(r"object|any|dynamic|unknown|mixed"),
    "null": re.compile(r"null"),
}
_MAP = re.compile(r"map$|dictionary$|^record$|^hash$|table$")


@lru_cache(maxsize=8192)
def _plain(name: str) -> str:
    return name.rpartition(".")[2].replace("_", "").lower()


def is_wrapper(of: External) -> bool:
    return _plain(of.name) in _WRAPPERS


def family(of: External) -> str:
    """Such as `integer` for `long`, or nothing for a type that isn't primitive."""
    return _family(of.name)


@lru_cache(maxsize=8192)
def _family(spelling: str) -> str:
    name = _plain(spelling)
    return next((kind for kind, names in _FAMILIES.items() if names.fullmatch(name)), "")


def _is_map(container: Instance) -> bool:
    return len(container.arguments) > 1 and bool(_MAP.search(_plain(container.of.name)))


def element(container: Instance) -> Value | None:
    """The value of `container[i]`."""
    if not container.arguments:
        return None
    return container.arguments[1 if _is_map(container) else 0]


def each(container: Instance) -> Value | None:
    """The value of each item when iterating."""
    if _is_map(container):
        return library_instance(TUPLE, *container.arguments[:2])
    return element(container)


def transforms(method: str) -> bool:
    """Whether a method's result is made of what its callback returns."""
    return _plain(method) in _TRANSFORM


def result(
    receiver: Value | None, container: Instance | None, method: str, produced: Value | None
) -> Value | None:
    """What a library's method or property gives. `produced` is what its callback returns."""
    name = _plain(method)
    if produced is not None and name in _TRANSFORM and name != "select":
        return library_instance(LIST, produced) if container else produced
    if container is not None:
        arguments = container.arguments
        is_pair = container.of.name == TUPLE or _plain(container.of.name).endswith(
            ("entry", "pair")
        )
        if is_pair and len(arguments) > 1:
            if name in ("0", "key", "getkey", "first", "item1"):
                return arguments[0]
            if name in ("1", "value", "getvalue", "second", "item2"):
                return arguments[1]
        if name in ("values", "valuesmut", "keys", "keyset"):
            return library_instance(LIST, arguments[0] if "key" in name else element(container))
        if name in ("entries", "entryset") and _is_map(container):
            return library_instance(LIST, each(container))
        if name == "enumerate":
            return library_instance(LIST, library_instance(TUPLE, None, each(container)))
        if method == "Select":
            return library_instance(LIST, produced)
        if name in _SAME:
            return container
        if name in _ELEMENT:
            return element(container)
    if name in _RESULTS:
        return library_instance(_RESULTS[name])
    return receiver if name in _UNWRAP and not isinstance(receiver, External) else None


def function_result(function: External, argument: Value | None) -> Value | None:
    """What a library's function returns, given its first argument."""
    name, _, method = function.name.rpartition(".")
    if _plain(method) in _COLLECT:
        return library_instance(LIST, argument) if argument else None
    wraps = method in ("new", "of", "ofNullable", "resolve", "clone") and _plain(name) in _WRAPPERS
    return argument if wraps or _plain(method) in _COPY or function.name == "Array.from" else None


def callback_parameters(
    receiver: Value | None, container: Instance | None, method: str
) -> tuple[Value | None, ...]:
    """What a library's method passes to the callback that it is given."""
    name = _plain(method)
    if container is None or name in ("let", "also", "takeif", "tap"):
        passes = name in _TRANSFORM | {"also", "takeif", "tap", "ifpresent", "use", "mapor"}
        return (receiver,) if passes else ()
    item = each(container)
    if name in ("reduce", "fold", "inject", "aggregate"):
        return None, item
    return (item, item) if name.startswith("sort") else (item,)

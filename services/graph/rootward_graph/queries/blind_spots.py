"""Says what an answer about a symbol's users leaves out, so that none is not read as unused."""

import re
from collections.abc import Collection, Iterator, Sequence

from rootward.languages import suffix_of
from rootward.text import counted, listed
from rootward.v1.common_pb2 import CONFIDENCE_GUESS, SYMBOL_KIND_FILE, EdgeKind, Symbol
from rootward_graph.queries.cache import ResultCache
from rootward_graph.queries.cases import is_case
from rootward_graph.queries.graph import Graph
from rootward_graph.queries.kinds import TRIGGERS, is_framework_symbol
from rootward_graph.stores import Follow, Link

_SHOWN = 3
_MAX_SUBJECTS = 20
_MAX_FILES = 20_000
_NAME = re.compile(r"[\w$-]+")
_WORD = re.compile(r"[\w$]+")
_OTHER_CODE = re.compile(
    r"\.(scala|sc|swift|dart|groovy|gradle|clj[sc]?|exs?|erl|lua|m|mm|fsx?|vb|hs|ml|r|jl|pl|pm|zig"
    r"|nim|cu|cuh|ino|inl|ipp|tpp|inc|pyx|pxd|coffee|mdx|razor|cshtml|aspx|jsp|erb|haml|slim|phtml"
    r"|templ|marko|gjs|gts)$",
    re.IGNORECASE,
)
_PROSE_SUFFIXES = frozenset(
    {"md", "markdown", "rst", "txt", "adoc", "po", "pot", "csv", "tsv", "log", "svg", "snap"}
) | {"diff", "patch"}
_PROSE_NAMES = ("readme", "change", "licence", "license", "news", "history", "authors")
_DECORATED = re.compile(r"\s*(@(?!Override|lombok|staticmethod|classmethod|abstract)|#?\[)")


def cut(what: str, shown: int, total: int) -> list[str]:
    if shown >= total:
        return []
    return [f"The list of {what} stops at {shown:,} of {total:,}; raise the limit to see more."]


async def of_users(
    graph: Graph, cache: ResultCache, symbols: Sequence[Symbol], shown: Collection[str]
) -> list[str]:
    """`shown` has the ids that the answer accounts for.

    Reading every file is slow, so that is done only for a symbol that no source code uses.
    """
    code = [symbol for symbol in symbols if not is_case(symbol)]
    subjects = code[:_MAX_SUBJECTS]
    links = await graph.links(Follow(guesses=True), targets=[symbol.id for symbol in subjects])
    links = [k for k in links if k.kind != EdgeKind.EDGE_KIND_CONTAINS and k.source != k.target]
    known = [link for link in links if link.confidence != CONFIDENCE_GUESS]
    answered = [link for link in known if link.source in shown]
    users = await graph.nodes([link.source for link in answered[:1000]])
    used = {k.target for k in answered if k.source not in users or not users[k.source].is_test}
    unused = [symbol for symbol in subjects if symbol.id not in used]

    notes = []
    if guessed := _sources([k for k in links if k.confidence == CONFIDENCE_GUESS], shown):
        callers = counted(len(guessed), "possible caller")
        notes.append(f"{callers} by name alone: {listed(guessed, _SHOWN)}.")
    if len(unused) == len(symbols) == 1:
        notes += await _other_uses(graph, unused[0], known, shown)
    notes += await _mentions(graph, cache, subjects, unused, {link.source for link in links})
    if len(code) > len(subjects):
        notes.append(
            f"Uses that the graph lacks were looked for in only {len(subjects)} of {len(code):,}"
            " changed symbols; ask about the others apart."
        )
    if unused:
        notes += left_out(graph)
    if unused and not answered:
        notes.append(
            "Uses by reflection, by a framework or from other repositories are not in the graph."
        )
    return notes


def _sources(links: Sequence[Link], but: Collection[str]) -> list[str]:
    return [source for source in dict.fromkeys(link.source for link in links) if source not in but]


async def _other_uses(
    graph: Graph, symbol: Symbol, links: Sequence[Link], shown: Collection[str]
) -> list[str]:
    notes = []
    uses = [link for link in links if link.kind != EdgeKind.EDGE_KIND_FLOWS]
    if others := _sources(uses, shown):
        places = counted(len(others), "place")
        notes.append(f"It is used other than by a call in {places}: {listed(others, _SHOWN)}.")
    overrides = await graph.links(Follow([EdgeKind.EDGE_KIND_OVERRIDES]), sources=[symbol.id])
    if bases := [link.target for link in overrides]:
        notes.append(f"It overrides {listed(bases, _SHOWN)}, so it may be run from there.")
    if symbol.kind in TRIGGERS:
        notes.append("It is an entry point, which is started from outside the code.")
    elif re.fullmatch(r"__\w+__|operator\W+", symbol.name):
        notes.append("It is a special method, which the language calls without naming it.")
    elif "::" in symbol.id and (text := await graph.text(symbol.path)):
        first = "".join(text.split("\n")[symbol.start_line - 1 : symbol.start_line])
        if _DECORATED.match(first, symbol.start_column):
            notes.append("It is decorated or annotated, so a framework may call it.")
    return notes


def _name_of(symbol: Symbol) -> str:
    if symbol.kind == SYMBOL_KIND_FILE:
        return symbol.name.partition(".")[0]
    return "" if is_framework_symbol(symbol) or "::" not in symbol.id else symbol.name


async def _mentions(
    graph: Graph,
    cache: ResultCache,
    subjects: Sequence[Symbol],
    unused: Sequence[Symbol],
    users: Collection[str],
) -> list[str]:
    """The files that hold a subject's name where the graph has no edge for it."""
    partly_read = {each.path for each in graph.snapshot.unread}
    every, rare = _names(subjects), _names(unused)
    if not every:
        return []
    wanted = dict.fromkeys(await _candidates(graph, rare), rare) if rare else {}
    holders, code = await graph.files_with(every), await cache.get(graph, _unparsed_code)
    wanted |= {path: every for path in code if holders is None or path in holders}
    # An index of words settles it, but for a name of several words and for its own definition.
    is_settled = holders is not None and not any("-" in name for name in every)
    own = {symbol.path for symbol in subjects}
    found = [path for path in wanted if is_settled and path not in own]
    doubtful = sorted(wanted.keys() - found, key=lambda path: (bool(suffix_of(path)), path))
    async for path, text in graph.scan_texts(doubtful[:_MAX_FILES]):
        if _holds(_without(subjects, path, text) if path in own else text, wanted[path]):
            found.append(path)
    files, linked = await graph.nodes(found), {user.partition("::")[0] for user in users}
    unparsed = [p for p in sorted(files) if p in partly_read or not files[p].language]
    parsed = sorted(files.keys() - linked - set(unparsed)) if unused else []
    name = "The name" if len(subjects) == 1 else "A changed name"
    notes = []
    if unparsed:
        which = "file that is" if len(unparsed) == 1 else "files that are"
        in_full = " in full" * bool(partly_read.intersection(unparsed))
        notes.append(
            f"{name} also appears in {len(unparsed):,} {which} not parsed{in_full}:"
            f" {listed(unparsed, _SHOWN)}."
        )
    if parsed:
        notes.append(
            f"{name} also appears in {counted(len(parsed), 'source file')} with no edge to it, as"
            f" in a string or on a value of unknown type: {listed(parsed, _SHOWN)}."
        )
    if len(doubtful) > _MAX_FILES:
        notes.append(f"Only {_MAX_FILES:,} of {len(doubtful):,} files were searched for the name.")
    return notes


async def _candidates(graph: Graph, names: Sequence[str]) -> Collection[str]:
    """The files that may hold one of the names."""
    if (known := await graph.files_with(names)) is not None:
        return known
    return [path for path in await graph.paths() if not is_prose(path)]


def is_prose(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    _, dot, suffix = name.rpartition(".")
    return suffix in _PROSE_SUFFIXES if dot else name.startswith(_PROSE_NAMES)


async def _unparsed_code(graph: Graph) -> list[str]:
    partly_read = {each.path for each in graph.snapshot.unread}
    code = (path for path in await graph.paths() if path in partly_read or _OTHER_CODE.search(path))
    return [path for path in code if not is_prose(path)]


def _names(symbols: Sequence[Symbol]) -> list[str]:
    return sorted(filter(_NAME.fullmatch, set(map(_name_of, symbols))))


def _without(symbols: Sequence[Symbol], path: str, text: str) -> str:
    lines = text.split("\n")
    for own in (symbol for symbol in symbols if symbol.path == path):
        lines[own.start_line - 1 : own.end_line] = [""] * (own.end_line - own.start_line + 1)
    return "\n".join(lines)


def _holds(text: str, names: Sequence[str]) -> bool:
    """Compiling a pattern for each name would take longer than this search."""
    for name in names:
        start = 0
        while (at := text.find(name, start)) >= 0:
            if not ((at and _WORD.match(text, at - 1)) or _WORD.match(text, at + len(name))):
                return True
            start = word.end() if (word := _WORD.match(text, at)) else at + 1
    return False


def left_out(graph: Graph) -> Iterator[str]:
    """The code that is not in the index at all, so that even its text can't be searched."""
    if paths := [each.path for each in graph.snapshot.left_out]:
        yield (
            f"Code that is left out of the index was not searched: {listed(paths, _SHOWN)};"
            " `rootward index --skipped` says why."
        )

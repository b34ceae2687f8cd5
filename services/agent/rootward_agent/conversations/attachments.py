"""What is looked up for a message before the agent's first step."""

import re
from collections.abc import Sequence

from rootward.services import Services
from rootward.v1 import common_pb2 as common
from rootward.v1 import graph_pb2 as graph
from rootward.v1.vector_pb2 import (
    ListMeaningsRequest,
    LocateRequest,
    LocateResponse,
    SearchRequest,
    SearchResponse,
)
from rootward_agent.tools.graph import STYLE, list_suspects, place_of

_PLACE = re.compile(r"\.\w{1,6}(?:\", line |:line |[:(])\d")
_ABOUT_ACCESS = re.compile(
    r"(?i)\b40[13]\b|auth(?!or\b)|forbidden|permission|denied|log(?:ged)? ?in"
)
_GUARD = re.compile(r"(?i)auth(?!ors?\b)|login|permi[st]|current_?user|token|jwt|credential|guard")
_RUNNABLE = (common.SYMBOL_KIND_FUNCTION, common.SYMBOL_KIND_METHOD, common.SYMBOL_KIND_CLASS)
_LISTED = 6


class Attachments:
    def __init__(self, services: Services, scope: common.Scope) -> None:
        self._services = services
        self._scope = scope
        self.notes: list[str] = []
        """What the searches lacked, if their enrichment was pending."""

    def _note(self, found: LocateResponse | SearchResponse) -> None:
        if found.pending:
            self.notes = found.notes[-1:]

    async def traced(self, text: str) -> LocateResponse | None:
        """The suspects, if the text has a stack trace that maps to the repository."""
        if not _PLACE.search(text):
            return None
        request = LocateRequest(scope=self._scope, report=text, limit=_LISTED)
        found = await self._services.vector.locate(request)
        self._note(found)
        return found if any(file.parts.get("frame") for file in found.files) else None

    async def of_trace(self, found: LocateResponse, room: int) -> list[str]:
        sections = [f"Where the stack trace points:\n{list_suspects(found)}"]
        for hit in found.symbols[:1]:
            request = graph.GetSymbolRequest(scope=self._scope, symbol=hit.symbol.id)
            sections.append(_code_of(await self._services.graph.get_symbol(request), room))
        return sections

    async def of_search(self, query: str) -> list[str]:
        request = SearchRequest(scope=self._scope, query=query, limit=_LISTED)
        self._note(found := await self._services.vector.search(request))
        hits = found.hits
        lines = [f"- {STYLE.hit(hit)}" for hit in hits]
        return ["\n".join(["Related code, by a search that may be wrong:", *lines])] if hits else []

    async def of_mentions(
        self, mentioned: Sequence[graph.GetSymbolResponse], text: str, room: int
    ) -> list[str]:
        sections = [_code_of(each, room // len(mentioned)) for each in mentioned]
        symbols = [each.symbol for each in mentioned if each.symbol.kind in _RUNNABLE]
        if not symbols:
            return sections
        request = graph.GetImpactRequest(scope=self._scope, symbols=[s.id for s in symbols])
        reached = (await self._services.graph.get_impact(request)).endpoints[:_LISTED]
        if reached:
            lines = (f"- {s.name} ({s.path}:{s.start_line})" for s in (e.symbol for e in reached))
            sections.append("\n".join(["Entry points that lead there:", *lines]))
        if _ABOUT_ACCESS.search(text):
            sections += await self._auth_paths([*(each.symbol for each in reached[:2]), *symbols])
        return sections

    async def _auth_paths(self, starts: Sequence[common.Symbol]) -> list[str]:
        # Middleware is on every request's path without an edge to show for it. The search
        # comes first, because it brings the tags up to date.
        query = "Checks a request's credentials and rejects it"
        search = SearchRequest(scope=self._scope, query=query, tags=["auth"], limit=_LISTED)
        self._note(found := await self._services.vector.search(search))
        hits = found.hits
        paths: dict[str, str] = {}
        for start in starts:
            request = graph.TraverseRequest(
                scope=self._scope,
                symbol=start.id,
                direction=graph.DIRECTION_OUT,
                kinds=[common.EDGE_KIND_CALLS, common.EDGE_KIND_REFERENCES],
                depth=4,
                limit=200,
            )
            reached = (await self._services.graph.traverse(request)).reached
            by_id = {each.symbol.id: each for each in reached}
            tagged = await self._tagged_auth(list(by_id))
            for each in reached[1:]:
                guards = each.symbol.id in tagged or _GUARD.search(each.symbol.name)
                if guards and each.symbol.kind in _RUNNABLE:
                    paths.setdefault(each.symbol.id, _path_to(each, by_id))
        lines = [f"- {path}" for path in list(paths.values())[:_LISTED]]
        sections = ["\n".join(["Auth code on its path:", *lines])] if lines else []
        if others := [f"- {place_of(hit.symbol)}" for hit in hits if hit.symbol.id not in paths]:
            sections.append("\n".join(["Other auth code, which may run as middleware:", *others]))
        return sections

    async def _tagged_auth(self, ids: list[str]) -> set[str]:
        request = ListMeaningsRequest(scope=self._scope, symbol_ids=ids, tags=["auth"])
        batches = self._services.vector.list_meanings(request)
        return {each.meaning.symbol_id async for batch in batches for each in batch.meanings}


def _code_of(found: graph.GetSymbolResponse, room: int) -> str:
    if not found.code:
        return found.symbol.id
    code = "\n".join(STYLE.code(found)[1:])
    if len(code) > room:
        code = code[:room].rpartition("\n")[0] + "\n[The rest is left out; `open` shows it.]"
    return f"{place_of(found.symbol)}\n{code}"


def _path_to(end: graph.Reached, by_id: dict[str, graph.Reached]) -> str:
    steps = [place_of(end.symbol)]
    while end.depth:
        end = by_id[end.via.source]
        steps.insert(0, end.symbol.name)
    return " -> ".join(steps)

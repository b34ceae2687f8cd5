"""The start of the prompt, which is written once and stays the same for the whole run."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from rootward.errors import Code, ignoring
from rootward.masking import mask
from rootward.services import Services
from rootward.v1.common_pb2 import Snapshot
from rootward.v1.graph_pb2 import GetImpactRequest, GetSymbolRequest
from rootward.v1.inference_pb2 import SPEAKER_SYSTEM, SPEAKER_USER, ChatMessage, ToolSchema
from rootward.v1.run_pb2 import ModelBriefed, Preflight, RunStarted
from rootward.v1.vector_pb2 import LocateRequest, LocateResponse
from rootward_agent.context.compaction import characters_in
from rootward_agent.context.truncation import keep_ends
from rootward_agent.definitions import Definition
from rootward_agent.definitions.templates import render, uses
from rootward_agent.environment.environment import Environment
from rootward_agent.loop.example import example_call
from rootward_agent.loop.project_notes import contributor_rules, notes_on_tests
from rootward_agent.loop.report import what_ranking_lacked
from rootward_agent.method.custom_stages import rules_of
from rootward_agent.method.gates import STAGES
from rootward_agent.runs.state import task_for
from rootward_agent.runtime.history.versions import regression_advice
from rootward_agent.tool import Tool
from rootward_agent.tools.graph import STYLE, list_suspects, place_of

_SUSPECTS = 6
_WITH_CODE = 2
_CHANGED = 30
# Shares of the context window.
_TASK = 0.15
_HISTORY = 0.15
_SUSPECTS_CODE = 0.025
_TEST_OUTPUT = 0.04
_RULES = 0.03
_LONGEST_RULES = 8000


async def build_prompt(
    services: Services,
    started: RunStarted,
    definition: Definition,
    window: int,
    tools: Sequence[Tool],
    env: Environment | None,
    preflight: Preflight,
) -> ModelBriefed:
    """What differs between repositories comes after the instructions, which all can then share."""
    scope = started.snapshot.scope
    suspects = LocateResponse()
    if definition.suspects:
        request = LocateRequest(scope=scope, report=started.task, limit=_SUSPECTS)
        if preflight.HasField("spectrum"):
            request.spectrum.CopyFrom(preflight.spectrum)
            request.report = "" if started.task == task_for(mask(started.test)) else started.task
        suspects = await services.vector.locate(request)
    code = await _code_of(services, started, suspects, characters_in(_SUSPECTS_CODE, window))
    remedy = "recall(result=r0, offset={offset}) shows them"
    values = {
        "task": keep_ends(started.task.strip(), characters_in(_TASK, window), remedy),
        "suspects": "\n\n".join(
            filter(None, [list_suspects(suspects), what_ranking_lacked(suspects), *code])
        ),
        "example_call": example_call(suspects),
        "computer": env.guidance(main_languages(started.snapshot)) if env else "",
        "repository": PurePath(started.snapshot.root).name or scope.repository,
        "languages": ", ".join(main_languages(started.snapshot)),
        "impact": await _impact_of(services, started) if uses(definition, "impact") else "",
    }
    instructions = render(definition.instructions, values, definition.templates)
    # Outside the templates, so that every agent that writes code gets them, and as a user's text.
    opening = [notes_on_tests(started, preflight, characters_in(_TEST_OUTPUT, window))]
    if env and any(tool.mutates and tool.needs == "workspace" for tool in tools):
        room = min(characters_in(_RULES, window), _LONGEST_RULES)
        opening.insert(0, await contributor_rules(env.workspace, room))
    if env and not uses(definition, "computer"):
        opening.insert(0, f"You are working on `{values['repository']}`. {values['computer']}")
    if started.snapshot.commit and any(tool.name == "bisect" for tool in tools):
        opening.append(regression_advice(started.task))
    opening.append(render(definition.task, values, definition.templates))
    messages = [
        ChatMessage(
            speaker=SPEAKER_SYSTEM, text="\n\n".join([instructions, *rules_of(definition)])
        ),
        *_latest(started.history, characters_in(_HISTORY, window)),
        ChatMessage(speaker=SPEAKER_USER, text="\n\n".join(filter(None, opening))),
    ]
    return ModelBriefed(
        context_window=window,
        messages=messages,
        tools=[
            ToolSchema(
                name=tool.name,
                description=tool.description,
                parameters=json.dumps(tool.parameters, separators=(",", ":")),
            )
            for tool in tools
        ],
        suspects=suspects,
        stages=STAGES if definition.method == "staged" else (),
    )


def main_languages(snapshot: Snapshot) -> list[str]:
    """Most used first, without those of a few stray files, whose advice would only distract."""
    ranked = Counter(dict(snapshot.languages)).most_common()
    return [name for name, files in ranked if files * 10 >= ranked[0][1]]


async def _code_of(
    services: Services, started: RunStarted, suspects: LocateResponse, room: int
) -> list[str]:
    """The code of the first suspects that fit, which often saves the model its first step."""
    shown = []
    for hit in suspects.symbols[:_WITH_CODE]:
        request = GetSymbolRequest(scope=started.snapshot.scope, symbol=hit.symbol.id)
        title, *lines = STYLE.code(await services.graph.get_symbol(request))
        if len(code := "\n".join(lines)) <= room:
            shown.append(f"{title}\n{code}")
            room -= len(code)
    return shown


async def _impact_of(services: Services, started: RunStarted) -> str:
    """What the task can affect, if it is a diff."""
    request = GetImpactRequest(scope=started.snapshot.scope, diff=started.task)
    with ignoring(Code.INVALID):
        found = await services.graph.get_impact(request)
        changed = [f"Changed: {place_of(symbol)}" for symbol in found.changed[:_CHANGED]]
        return "\n".join([*changed, *STYLE.impact(found)])
    return ""


def _latest(history: Sequence[ChatMessage], room: int) -> list[ChatMessage]:
    """The newest turns that fit, beginning with one of the user's."""
    kept: list[ChatMessage] = []
    longest = room // 3
    for message in reversed(history):
        text = keep_ends(message.text, longest)
        if (room := room - len(text)) < 0:
            break
        kept.insert(0, ChatMessage(speaker=message.speaker, text=text))
    while kept and kept[0].speaker != SPEAKER_USER:
        del kept[0]
    return kept

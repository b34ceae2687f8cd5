"""Chooses the agent that answers a message, and writes its task."""

from collections.abc import Sequence
from typing import NamedTuple

from rootward.services import Services
from rootward.v1 import conversation_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward_agent.context.compaction import characters_in
from rootward_agent.conversations import mentions, prints, routing
from rootward_agent.conversations.attachments import Attachments

# Shares of the context window.
_ATTACHED = 0.06
_FOR_ROUTING = 0.04
_MOST_ATTACHED = 40_000


class Prepared(NamedTuple):
    turn: pb.Turn
    task: str


async def prepare(
    services: Services, scope: Scope, text: str, earlier: Sequence[pb.Turn], agent: str, window: int
) -> Prepared:
    """With no `agent`, the message chooses between `debug` and `ask`."""
    attachments = Attachments(services, scope)
    room = min(characters_in(_ATTACHED, window), _MOST_ATTACHED)
    mentioned = await mentions.resolve(services.graph, scope, text)
    logs = prints.summarise(prints.prints_in(earlier), text)
    trace = await attachments.traced(text)

    sections = [logs, *await attachments.of_mentions(mentioned.found, text, room)]
    if trace:
        sections += await attachments.of_trace(trace, room // 2)
        route = routing.to_agent("It has a stack trace of this repository.", debugging=True)
    elif logs:
        route = routing.to_agent("It has the output of the proposed prints.", debugging=True)
    elif mentioned.found:
        fault = routing.is_about_a_fault(text, earlier)
        route = routing.to_agent("It mentions this repository's code.", debugging=fault)
    else:
        routing_room = characters_in(_FOR_ROUTING, window)
        route = await routing.ask_model(services, scope, text, earlier, routing_room)
        if route.routing.classification == pb.CLASSIFICATION_AGENT_REQUIRED:
            sections += await attachments.of_search(route.routing.reworded or text.strip()[:1000])

    if route.routing.classification == pb.CLASSIFICATION_LLM_SUFFICIENT:
        agent = "talk"
    turn = pb.Turn(
        number=len(earlier) + 1,
        text=text,
        scope=scope,
        routing=route.routing,
        mentions=[mentions.in_brief(each.symbol) for each in mentioned.found],
        notes=[*mentioned.notes, *attachments.notes],
        agent=agent or ("debug" if route.debugging else "ask"),
    )
    turn.created.GetCurrentTime()
    attached = "\n\n".join(filter(None, [*sections, *turn.notes]))
    extra = f"\n\n<attached_by_rootward>\n{attached}\n</attached_by_rootward>" if attached else ""
    return Prepared(turn, text.strip() + extra)

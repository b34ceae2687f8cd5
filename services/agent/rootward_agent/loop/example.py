"""A tool call that would work, for a weak model to copy."""

import json

from rootward.v1.run_pb2 import ModelBriefed
from rootward.v1.vector_pb2 import LocateResponse


def example_call(suspects: LocateResponse) -> str:
    if suspects.symbols:
        call = {"name": "neighbours", "arguments": {"symbol": suspects.symbols[0].symbol.id}}
    else:
        call = {"name": "search", "arguments": {"query": "the failing behaviour"}}
    return json.dumps(call, ensure_ascii=False)


def call_to_copy(briefed: ModelBriefed) -> str:
    """The end of a nudge. Empty if the agent lacks the example's tool.

    The call only reads, and the tagged form is parsed whatever the model's own format is, so a
    capable model loses nothing by copying it. Small models follow the last sentence, and follow
    "rewrite" far more often than "repeat" or "for example".
    """
    call = example_call(briefed.suspects)
    if json.loads(call)["name"] not in (tool.name for tool in briefed.tools):
        return ""
    return f"\n\n<tool_call>\n{call}\n</tool_call>\n\nRewrite the tool call above."

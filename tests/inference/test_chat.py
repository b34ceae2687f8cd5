import json

from tests.doubles.model import Failure, Say, call
from tests.inference.chatting import EDIT, chat, pieces


async def test_a_reply_streams_and_then_comes_whole(runtime, model):
    model.script(Say("Good morning", reasoning="Be polite"))
    *streamed, last = await pieces(runtime)
    assert "".join(piece.text for piece in streamed) == "Good morning"
    assert "".join(piece.reasoning for piece in streamed) == "Be polite"
    assert (last.reply.message.text, last.reply.model) == ("Good morning", "scripted")
    assert "tools" not in model.requests[0]


async def test_calls_survive_failures_that_pass(runtime, model):
    model.script(
        Failure(429), Say("Half", broken=True), call("edit", line=1) + call("edit", line=2)
    )
    reply = await chat(runtime, tools=[EDIT])
    assert [json.loads(made.arguments) for made in reply.message.calls] == [
        {"line": 1},
        {"line": 2},
    ]
    assert reply.message.text == ""

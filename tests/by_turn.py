"""A script that is a function of the prompt, so that a repeated request gets the same reply."""

from tests.agent.runs.shop import lean_fix


def by_turn(replies=None):
    replies = replies or lean_fix()

    def reply(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        chosen = replies[min(turn, len(replies) - 1)]
        return chosen(request) if callable(chosen) else chosen

    return reply

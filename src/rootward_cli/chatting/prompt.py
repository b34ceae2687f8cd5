"""The loop of `rootward chat` on a terminal."""

import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory

from rootward.errors import Code, RootwardError, did_you_mean
from rootward.v1.common_pb2 import Scope
from rootward.v1.conversation_pb2 import CompleteMentionRequest, Turn
from rootward_cli.chatting.answers import print_turn
from rootward_cli.chatting.dialogue import Dialogue
from rootward_cli.output import note, printable
from rootward_cli.session import Session

_ORDERS = {
    "/apply": "Apply the last proposed patch to your files.",
    "/revert": "Take that patch out again.",
    "/fix": "Hand the conversation to `fix`, with any words that follow.",
    "/help": "Show this list.",
    "/quit": "Leave, as Ctrl-D does.",
}
_TYPING_MENTION = re.compile(r"(?<![\w@./])@([^\s@]*)\Z")
_ORDER = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.S)


class _Completer(Completer):
    def __init__(self, session: Session, scope: Scope) -> None:
        self._agent = session.services.agent
        self._head = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        typed = document.text_before_cursor
        for order, about in _ORDERS.items():
            if typed and order.startswith(typed):
                yield Completion(order, -len(typed), display_meta=about)

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        for order in self.get_completions(document, complete_event):
            yield order
        if typing := _TYPING_MENTION.search(document.current_line_before_cursor):
            request = CompleteMentionRequest(scope=self._head, prefix=typing[1])
            with suppress(RootwardError):
                for each in (await self._agent.complete_mention(request)).completions:
                    place = printable(f"{each.symbol.path}:{each.symbol.start_line}")
                    yield Completion(printable(each.text), -len(typing[1]), display_meta=place)


async def converse(session: Session, dialogue: Dialogue) -> None:
    prompt = PromptSession[str](
        "> ",
        completer=_Completer(session, await dialogue.scope()),
        history=InMemoryHistory([turn.text for turn in dialogue.turns]),
    )
    note("@ attaches code, Ctrl-C stops an answer, Ctrl-D leaves, and /help lists the rest.")
    for turn in dialogue.turns[-1:]:
        click.secho(printable(f"> {turn.text}"), bold=True)
        _show(turn if turn.exit else await dialogue.finish())
    while True:
        try:
            text = await prompt.prompt_async()
            if text.strip() == "/quit":
                break
            await _take(dialogue, text)
        except KeyboardInterrupt:
            continue
        except EOFError:
            break
        except RootwardError as error:
            click.secho(printable(error.message), fg="red", err=True)
    if dialogue.turns:
        note(f"To go on later: rootward chat --resume {dialogue.conversation.id}")


async def _take(dialogue: Dialogue, text: str) -> None:
    order = _ORDER.fullmatch(text.strip())
    if order is None:
        if text.strip():
            _show(await dialogue.send(text))
    elif order[1] in ("/apply", "/revert"):
        await dialogue.apply(reverse=order[1] == "/revert")
    elif order[1] == "/fix":
        await dialogue.hand_over(order[2] or "")
    elif order[1] == "/help":
        click.echo("\n".join(f"{name:<8} {about}" for name, about in _ORDERS.items()))
    else:
        message = f"There is no `{order[1]}`{did_you_mean(order[1], _ORDERS)}; /help lists them."
        raise RootwardError(Code.INVALID, message)


def _show(turn: Turn) -> None:
    print_turn(turn)
    if turn.reason:
        click.secho(printable(turn.reason), fg="yellow", err=True)
    if turn.patch:
        note("/apply puts this patch into your files, and /revert takes it out again.")
    click.echo()

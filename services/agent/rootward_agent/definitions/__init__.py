"""Agents as data."""

from collections.abc import Mapping, Set
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec

from rootward.config.kinds import Amount, Limit
from rootward.errors import Code, RootwardError, did_you_mean
from rootward.v1.run_pb2 import Budget, RunStarted


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Zero leaves a limit to the settings, or to the parent's budget."""

    steps: Limit = 0
    tokens: Limit = 0
    seconds: Amount = 0
    cost: Amount = 0

    def as_budget(self) -> Budget:
        return Budget(**msgspec.structs.asdict(self))


class Definition(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    description: str
    instructions: str
    """A template of the system prompt."""
    task: str = '{% include "task.md" %}'
    """A template of the first message."""
    method: Literal["staged", "lean", "answer"] = "answer"
    """How a run ends: by a submission with or without the stages, or by a plain reply."""
    tools: tuple[str, ...] = ()
    """Besides those that the method and the subagents bring."""
    subagents: tuple[str, ...] = ()
    suspects: bool = False
    """Whether the first message has what `locate` makes of the task."""
    model: str = ""
    temperature: float | None = None
    budget: Limits = Limits()


@cache
def built_in() -> Mapping[str, Definition]:
    found = (
        msgspec.yaml.decode(file.read_bytes(), type=Definition)
        for file in (files(__name__) / "builtin").iterdir()
    )
    return {definition.name: definition for definition in found}


def without_subagents(known: Mapping[str, Definition], names: Set[str]) -> dict[str, Definition]:
    """The same definitions, none of which can delegate to those named."""
    return {
        name: msgspec.structs.replace(
            each, subagents=tuple(s for s in each.subagents if s not in names)
        )
        for name, each in known.items()
    }


def freeze(name: str, known: Mapping[str, Definition]) -> dict[str, str]:
    """A definition and its subagents' as a run records them, so later edits don't reach it."""
    if name not in known:
        message = (
            f"There is no agent `{name[:80]}`{did_you_mean(name[:80], known)}; "
            f"use one of {', '.join(sorted(known))}."
        )
        raise RootwardError(Code.NOT_FOUND, message)
    # Subagents get none of their own, which bounds the tree of runs.
    frozen = {
        each: msgspec.structs.replace(known[each], subagents=()) for each in known[name].subagents
    }
    frozen[name] = known[name]
    return {each: msgspec.json.encode(definition).decode() for each, definition in frozen.items()}


def thaw(started: RunStarted, name: str = "") -> Definition:
    """The run's own definition, or that of one of its subagents."""
    return msgspec.json.decode(started.definitions[name or started.agent], type=Definition)

"""The names of the tools that a definition has, or may ask for."""

import re

from rootward_agent.definitions import Definition
from rootward_agent.trackers import TRACKERS

_TRACKER_TOOLS = {
    "read": "Read an issue on {}.",
    "search": "Search issues on {}.",
    "comment": "Comment on {}, with the user's approval.",
    "move": "Change an issue's state on {}, with the user's approval.",
}
TOOLS = {
    "symbol": "Show one symbol's code.",
    "search": "Find symbols by name, role or meaning.",
    "similar": "Find code with the same pattern as a symbol.",
    "neighbours": "List a symbol's callers, callees and other relations.",
    "impact": "List the callers, endpoints and tests that a change can affect.",
    "trace": "Show a call path, or where a parameter's values come from.",
    "locate": "Rank the code behind a stack trace or an error.",
    "open": "Show a file's lines, or list a folder.",
    "scroll": "Show the open file's next or previous lines.",
    "outline": "List a file's definitions.",
    "grep": "Find lines by a regular expression.",
    "find": "Find files by name.",
    "create": "Write a whole file.",
    "edit": "Replace text in a file.",
    "shell": "Run bash in the sandbox.",
    "todos": "Keep a plan.",
    "requirements": "Keep a list of what must be achieved, with evidence.",
} | {
    f"{tracker}_{action}": about.format(title)
    for tracker, title in TRACKERS.items()
    for action, about in _TRACKER_TOOLS.items()
}
_BY_METHOD = {
    "staged": ("similar", "neighbours", "todos", "requirements", "conclude", "revisit", "submit"),
    "lean": ("submit",),
    "answer": (),
}
RESERVED = frozenset({*TOOLS, "recall", "delegate", "next_stage", *_BY_METHOD["staged"]})


def mcp_name(server: str, tool: str) -> str:
    """Within what chat servers accept as a function's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}")[:64]


def tool_names(definition: Definition) -> list[str]:
    names = (
        *definition.tools,
        *definition.commands,
        *(mcp_name(server, tool) for server, tools in definition.mcp.items() for tool in tools),
        "recall",
        *(["delegate"] if definition.subagents else []),
        *(["next_stage"] if len(definition.stages) > 1 else []),
        *_BY_METHOD[definition.method],
    )
    return list(dict.fromkeys(names))

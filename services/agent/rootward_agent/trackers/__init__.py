"""Issue trackers. A new one is a module with a `Tracker`, a line here, and a subagent's YAML."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rootward_agent.trackers.contract import Access, Tracker

TRACKERS = {"github": "GitHub", "jira": "Jira"}
"""Each module's class. The module's name is also that of its subagent and its settings."""


def tracker_for(name: str, access: "Access") -> "Tracker":
    made: Tracker = getattr(import_module(f"{__name__}.{name}"), TRACKERS[name])(access)
    return made

"""All that a worker depends on."""

from dataclasses import dataclass
from pathlib import Path

from rootward.config import Settings
from rootward.services import Services
from rootward.telemetry import Telemetry
from rootward_agent.runs.launcher import Launcher
from rootward_agent.runs.log import Logs, RunName


@dataclass(frozen=True)
class Surroundings:
    settings: Settings
    services: Services
    telemetry: Telemetry
    logs: Logs
    launcher: Launcher
    """Starts the run's children."""


def workspace_location(settings: Settings, run: RunName) -> Path:
    return settings.home / "workspaces" / run.tenant / run.id

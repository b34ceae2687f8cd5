"""The agent's copy of a repository, and the patch that its changes amount to."""

from rootward_agent.workspace.patches import apply_patch
from rootward_agent.workspace.workspace import SCRATCH, Workspace

__all__ = ["SCRATCH", "Workspace", "apply_patch"]

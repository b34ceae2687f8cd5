"""The agent's copy of a repository, and the patch that its changes amount to."""

from rootward_agent.workspace.checkpoints import patch_in, with_patch
from rootward_agent.workspace.patches import apply_patch
from rootward_agent.workspace.workspace import SCRATCH, Place, Workspace

__all__ = ["SCRATCH", "Place", "Workspace", "apply_patch", "patch_in", "with_patch"]

# Generated from rootward/v1/agent.proto by tools/generate.py. Do not edit.
from typing import Protocol

from rootward.v1 import agent_pb2 as pb


class AgentService(Protocol):
    """Runs agents."""

    async def get_run(self, request: pb.GetRunRequest, /) -> pb.GetRunResponse:
        """Describes a run."""

# Generated from rootward/v1/agent.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import agent_pb2 as pb


class AgentService(Protocol):
    """Runs agents. Where a request names a run, its scope needs only the tenant."""

    async def start_run(self, request: pb.StartRunRequest, /) -> pb.StartRunResponse:
        """Starts a run and returns at once. Fails with the reason `no_model` if none is configured."""

    async def get_run(self, request: pb.GetRunRequest, /) -> pb.GetRunResponse:
        """Describes a run, with its patch and report once it has ended."""

    async def list_runs(self, request: pb.ListRunsRequest, /) -> pb.ListRunsResponse:
        """Lists runs, newest first. Subagents and attempts are found through their parents."""

    def watch_run(self, request: pb.WatchRunRequest, /) -> AsyncIterator[pb.WatchRunResponse]:
        """Streams a run's events, past and then new, until it ends or is interrupted."""

    async def control_run(self, request: pb.ControlRunRequest, /) -> pb.ControlRunResponse:
        """Pauses, guides, resumes or cancels a run, or answers its request for approval."""

    def export_trajectory(self, request: pb.ExportTrajectoryRequest, /) -> AsyncIterator[pb.ExportTrajectoryResponse]:
        """Streams a run's messages, untrimmed, as one JSON document in mini-swe-agent's format."""

    async def get_run_stats(self, request: pb.GetRunStatsRequest, /) -> pb.GetRunStatsResponse:
        """Sums up the newest runs."""

    async def delete_run(self, request: pb.DeleteRunRequest, /) -> pb.DeleteRunResponse:
        """Removes a run that is not at work, with its children and its workspace."""

    async def delete_runs(self, request: pb.DeleteRunsRequest, /) -> pb.DeleteRunsResponse:
        """Cancels and removes every run of a repository."""

# Generated from rootward/v1/agent.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import agent_pb2, tracker_pb2


class AgentService(Protocol):
    """Runs agents. Where a request names a run, its scope needs only the tenant."""

    async def start_run(self, request: agent_pb2.StartRunRequest, /) -> agent_pb2.StartRunResponse:
        """Starts a run and returns at once. Fails with the reason `no_model` if none is configured."""

    async def get_run(self, request: agent_pb2.GetRunRequest, /) -> agent_pb2.GetRunResponse:
        """Describes a run, with its patch and report once it has ended."""

    async def list_runs(self, request: agent_pb2.ListRunsRequest, /) -> agent_pb2.ListRunsResponse:
        """Lists runs, newest first. Subagents and attempts are found through their parents."""

    def watch_run(self, request: agent_pb2.WatchRunRequest, /) -> AsyncIterator[agent_pb2.WatchRunResponse]:
        """Streams a run's events, past and then new, until it ends or is interrupted."""

    async def control_run(self, request: agent_pb2.ControlRunRequest, /) -> agent_pb2.ControlRunResponse:
        """Pauses, guides, resumes or cancels a run, or answers its request for approval."""

    def export_trajectory(self, request: agent_pb2.ExportTrajectoryRequest, /) -> AsyncIterator[agent_pb2.ExportTrajectoryResponse]:
        """Streams a run's messages, untrimmed, as one JSON document in mini-swe-agent's format."""

    async def get_run_stats(self, request: agent_pb2.GetRunStatsRequest, /) -> agent_pb2.GetRunStatsResponse:
        """Sums up the newest runs."""

    async def delete_run(self, request: agent_pb2.DeleteRunRequest, /) -> agent_pb2.DeleteRunResponse:
        """Removes a run that is not at work, with its children and its workspace."""

    async def delete_runs(self, request: agent_pb2.DeleteRunsRequest, /) -> agent_pb2.DeleteRunsResponse:
        """Cancels and removes every run of a repository."""

    async def read_issue(self, request: tracker_pb2.ReadIssueRequest, /) -> tracker_pb2.ReadIssueResponse:
        """Reads an issue and its comments from GitHub or Jira, as a report."""

    async def check_pull_request(self, request: tracker_pb2.CheckPullRequestRequest, /) -> tracker_pb2.CheckPullRequestResponse:
        """Checks that a repository is on GitHub and that Rootward may push to it."""

    async def open_pull_request(self, request: tracker_pb2.OpenPullRequestRequest, /) -> tracker_pb2.OpenPullRequestResponse:
        """Pushes a run's submitted patch as a branch, and opens a draft pull request with its report. Asking again gives the same pull request."""

    async def use_tracker(self, request: tracker_pb2.UseTrackerRequest, /) -> tracker_pb2.UseTrackerResponse:
        """Acts on a tracker for a worker or a webhook, neither of which holds its token. The caller answers for having the user's consent to a write."""

    async def check_writer(self, request: tracker_pb2.CheckWriterRequest, /) -> tracker_pb2.CheckWriterResponse:
        """Says whether a GitHub user may push to a repository."""

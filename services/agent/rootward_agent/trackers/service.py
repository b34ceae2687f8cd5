"""The agent service's RPCs for trackers. Only a GitHub App's token for a clone goes further."""

import asyncio
import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rootward.bus import key
from rootward.errors import Code, RootwardError, forbidden, invalid
from rootward.forges import FORGES, hosted_at, is_forge_user
from rootward.git import run_git
from rootward.masking import mask
from rootward.ownership import acting
from rootward.services import Runtime
from rootward.urls import plain_url
from rootward.v1 import tracker_pb2 as pb
from rootward.v1.common_pb2 import Scope, Snapshot
from rootward.v1.graph_pb2 import GetSnapshotRequest
from rootward.v1.run_pb2 import PullRequestWritten, RunEvent
from rootward.vault import Vault
from rootward_agent.runs.journal import append
from rootward_agent.runs.log import Logs, RunName
from rootward_agent.runs.state import replay
from rootward_agent.trackers import TRACKERS, pull_requests, reports
from rootward_agent.trackers.contract import Access, Issue, Tracker
from rootward_agent.trackers.forges.contract import Project
from rootward_agent.trackers.forges.forge import SITE_SETTINGS, Forge
from rootward_agent.trackers.github_app import AppTokens
from rootward_agent.trackers.jira import Jira
from rootward_agent.trackers.once import once

COMMENT_LIMIT = 30_000
"""Jira refuses more than 32,767 characters."""
_PUBLISHED = "A run that a webhook started posts its report"
_DIRTY = (
    "The working tree has uncommitted changes, which a pull request would lack, so it will be "
    "marked as unverified. To avoid that, stash them, or commit and push them."
)


class _Origin(NamedTuple):
    remote: str
    branch: str


class Trackers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._vault = Vault(runtime.bus.records, runtime.settings.server.secret)
        self._app_tokens = AppTokens()
        for forge in FORGES:
            # Or Prometheus's rate() would miss the first.
            runtime.telemetry.count("pull_requests", 0, forge=forge)

    async def _access(self, scope: Scope, remote: str = "", *, to_forge: bool = True) -> Access:
        """A webhook's user is in no audience, but the forge has let them into one repository."""
        is_confined = to_forge and is_forge_user(scope.actor)
        vault = self._vault
        if not is_confined:
            vault = await vault.acting_for(scope.tenant, scope.actor)
        settings, tokens = self._runtime.settings, self._app_tokens
        return Access(settings, vault, scope.tenant, remote, False, is_confined, tokens)

    async def _tracker(self, name: str, scope: Scope, remote: str = "") -> Tracker:
        access = await self._access(scope, remote, to_forge=name in FORGES)
        return Forge(name, access) if name in FORGES else Jira(access)

    async def _forge(self, scope: Scope) -> Forge:
        """The one that the repository is on."""
        return Forge.of_origin(await self._access(scope, await self._remote(scope)))

    async def not_set_up(self, scope: Scope) -> set[str]:
        return {n for n in TRACKERS if not await (await self._tracker(n, scope)).is_set_up()}

    async def read_issue(self, request: pb.ReadIssueRequest) -> pb.ReadIssueResponse:
        issue = await self._read(request.scope, request.reference.strip()[:2000])
        _require_quotable(issue, request.scope)
        if request.HasField("version"):
            issue = reports.as_it_was(issue, request.version)
        if request.HasField("until"):
            issue = reports.until(issue, request.until)
        report = reports.report_of(issue)
        return pb.ReadIssueResponse(url=issue.url, title=issue.title[:1000], report=report)

    async def _read(self, scope: Scope, reference: str) -> Issue:
        remote, any_host = await self._remote(scope), not self._runtime.serving
        access = replace(await self._access(scope, remote), any_host=any_host)
        candidates: list[Tracker] = [*Forge.candidates(access, reference)]
        jira = Jira(replace(await self._access(scope, to_forge=False), any_host=any_host))
        if not candidates and jira.recognises(reference):
            candidates = [jira]
        failures = list[RootwardError]()
        for tracker in candidates:
            try:
                return await tracker.read(reference)
            except RootwardError as error:
                if error.code != Code.NOT_FOUND and not failures:
                    raise
                failures.append(error)
        message = "That is not an issue on a forge or Jira; check its URL, or save it to a file."
        raise failures[0] if failures else invalid(message)

    async def use_tracker(self, request: pb.UseTrackerRequest) -> pb.UseTrackerResponse:
        remote = await self._remote(request.scope)
        tracker = await self._tracker(request.tracker, request.scope, remote)
        if request.tracker not in FORGES and is_forge_user(request.scope.actor):
            project = await (await self._forge(request.scope)).project()
            if (await project.repository()).is_public:
                raise forbidden(f"{_PUBLISHED} in a public repository, so it can't use Jira.")
        reference, text = request.reference.strip(), mask(request.text.strip())
        if request.action == pb.TRACKER_ACTION_READ:
            _require_quotable(issue := await tracker.read(reference), request.scope)
            said = f"{issue.url} ({issue.state})\n{reports.report_of(issue)}"
        elif not re.search(r"\w", text) or len(text) > COMMENT_LIMIT:
            raise invalid(f"Give some words, and at most {COMMENT_LIMIT:,} characters.")
        elif request.action == pb.TRACKER_ACTION_SEARCH:
            found = [i for i in await tracker.search(text) if _is_quotable(i, request.scope)]
            said = (
                "\n".join(f"{i.url} ({i.state}) {i.title}" for i in found) or "Nothing was found."
            )
        elif request.action == pb.TRACKER_ACTION_COMMENT:
            said = await self._comment(tracker, request)
        else:
            await tracker.move(reference, text)
            said = f"Moved {reference} to {text}."
        return pb.UseTrackerResponse(text=said)

    async def _comment(self, tracker: Tracker, request: pb.UseTrackerRequest) -> str:
        reference, text = request.reference.strip(), mask(request.text.strip())
        digest = hashlib.sha256(f"{request.occasion}\0{text}".encode()).hexdigest()[:16]
        mark, done = f"{reports.MARK} {digest}", f"Commented on {reference}."

        async def find() -> str:
            comments = (await tracker.read(reference)).comments
            return done if any(mark in comment.text for comment in comments) else ""

        async def make() -> str:
            await tracker.comment(reference, text, mark)
            return done

        name = key(request.scope.tenant, "comment", digest)
        return await once(self._runtime.bus.locks, name, find, make)

    async def check_writer(self, request: pb.CheckWriterRequest) -> pb.CheckWriterResponse:
        project = await (await self._forge(request.scope)).project()
        return _as_answer(await project.can_write(request.login))

    async def read_labelling(self, request: pb.ReadLabellingRequest) -> pb.ReadLabellingResponse:
        project, item = await (await self._forge(request.scope)).find(request.issue)
        response = pb.ReadLabellingResponse()
        if found := await project.labelling(item, request.label):
            response.id, response.login = found.id, found.login
            response.time.FromDatetime(found.time)
        return response

    async def read_review(self, request: pb.ReadReviewRequest) -> pb.ReadReviewResponse:
        project, item = await (await self._forge(request.scope)).find(request.pull_request)
        pull, login = await project.pull(item.number), request.login
        summary = request.summary if request.HasField("summary") else None
        review = pull.is_open and await project.requested_changes(pull, login, request.id, summary)
        if not review:
            return pb.ReadReviewResponse()
        can_write = await project.can_write(login)
        writer = _as_answer(review.is_official if can_write is None else can_write)
        return pb.ReadReviewResponse(url=review.url, text=reports.request_of(review), writer=writer)

    async def list_hosted_repositories(
        self, request: pb.ListHostedRepositoriesRequest
    ) -> pb.ListHostedRepositoriesResponse:
        if not re.fullmatch(r"([1-9]\d{0,5})?", request.page_token, re.A):
            raise invalid("The page token is not one of this list's; start again without it.")
        owner = await self._cloning(request.scope, request.url, request.credential, to_clone=False)
        page = int(request.page_token or 1)
        listed, has_more = await owner.repositories(page)
        return pb.ListHostedRepositoriesResponse(
            repositories=listed, next_page_token=str(page + 1) if has_more else ""
        )

    async def sign_in_to_git(self, request: pb.SignInToGitRequest) -> pb.SignInToGitResponse:
        project = await self._cloning(request.scope, request.url, request.credential, to_clone=True)
        username, password = project.sign_in or ("", "")
        return pb.SignInToGitResponse(username=username, password=password)

    async def _cloning(self, scope: Scope, url: str, credential: str, *, to_clone: bool) -> Project:
        url = plain_url(url)
        if not (hosted := hosted_at(self._runtime.settings, url)):
            raise invalid(f"{url} is not below a configured forge; set {SITE_SETTINGS}.")
        # As it was spelt, which a stored credential's URL must match.
        name = url.removesuffix(".git")[-len(hosted.path) :]
        return await Forge(hosted.forge, await self._access(scope)).cloning(
            name, credential, to_clone
        )

    async def check_pull_request(
        self, request: pb.CheckPullRequestRequest
    ) -> pb.CheckPullRequestResponse:
        snapshot = await self._snapshot(request.scope)
        _, target = await self._target(request.scope, snapshot, request.base)
        return pb.CheckPullRequestResponse(
            repository=target.project.name,
            base=target.base,
            warning=_DIRTY if snapshot.uncommitted else "",
        )

    async def open_pull_request(
        self, request: pb.OpenPullRequestRequest, logs: Logs, name: RunName
    ) -> pb.OpenPullRequestResponse:
        if request.issue and not re.fullmatch(r"https?://[\w.:/%-]{1,2000}", request.issue):
            raise invalid("The issue must be a plain URL; correct it.")
        runtime = self._runtime
        async with runtime.bus.locks.hold(key(name.tenant, "proposal", name.id)):
            state = await replay(logs, name)
            result, snapshot = pull_requests.check_submitted(state), state.started.snapshot
            written = state.pull_request or PullRequestWritten()
            if not state.pull_request_is_current:
                # An update that nobody asked for is made for the run's owner.
                scope = acting(
                    snapshot.scope, request.scope if request.scope.tenant else snapshot.scope
                )
                forge, target = await self._target(scope, snapshot, written.base or request.base)
                issue = written.issue or request.issue
                written = await pull_requests.propose(runtime, target, state, issue)
                runtime.telemetry.count(
                    "pull_requests", int(not state.pull_request), forge=forge.name
                )
                while not await append(logs, state, RunEvent(proposed=written)):
                    written.outdated = state.result != result
        return pb.OpenPullRequestResponse(
            url=written.url, branch=pull_requests.branch_of(name.id), differs=written.differs
        )

    async def _target(
        self, scope: Scope, snapshot: Snapshot, base: str
    ) -> tuple[Forge, pull_requests.Target]:
        origin = await asyncio.to_thread(_origin_of, snapshot)
        forge = Forge.of_origin(await self._access(scope, origin.remote))
        return forge, await pull_requests.target_in(await forge.project(), base, origin.branch)

    async def _snapshot(self, scope: Scope) -> Snapshot:
        # The branch's head: a run's own snapshot may have been collected since it ended.
        line = Scope(tenant=scope.tenant, repository=scope.repository, line=scope.line)
        graph = self._runtime.services.graph
        return (await graph.get_snapshot(GetSnapshotRequest(scope=line))).snapshot

    async def _remote(self, scope: Scope) -> str:
        if not scope.repository:
            return ""
        return (await asyncio.to_thread(_origin_of, await self._snapshot(scope))).remote


def _is_quotable(issue: Issue, scope: Scope) -> bool:
    """Nobody reads a webhook's run before its report is posted, and an issue's text steers it."""
    return not (issue.is_confidential and is_forge_user(scope.actor))


def _require_quotable(issue: Issue, scope: Scope) -> None:
    if not _is_quotable(issue, scope):
        raise forbidden(f"{_PUBLISHED}, so it can't read a confidential issue.")


def _as_answer(can_write: bool | None) -> pb.CheckWriterResponse:
    return pb.CheckWriterResponse(can_write=bool(can_write), is_unknown=can_write is None)


def _origin_of(snapshot: Snapshot) -> _Origin:
    if not snapshot.root:
        line = snapshot.branch or snapshot.scope.line
        return _Origin(snapshot.url, "" if line == "HEAD" or ":" in line else line)

    def ask(*arguments: str) -> str:
        try:
            return run_git(Path(snapshot.root), *arguments).decode(errors="replace").strip()
        except (RootwardError, OSError):
            return ""

    return _Origin(ask("config", "remote.origin.url"), ask("branch", "--show-current"))

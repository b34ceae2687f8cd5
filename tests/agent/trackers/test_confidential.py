"""What few may read stays out of reports, which become pull requests."""

import pytest

from rootward.errors import RootwardError
from rootward.forges import forge_user
from rootward.v1 import tracker_pb2 as pb
from tests.agent.trackers.test_reading import read
from tests.doubles.gitlab import GitLab
from tests.doubles.trackers import Jira
from tests.repositories import index, run_git


async def use(services, scope, tracker, action, **fields):
    request = pb.UseTrackerRequest(
        scope=scope, tracker=tracker, action=f"TRACKER_ACTION_{action}", **fields
    )
    return (await services.agent.use_tracker(request)).text


async def test_jiras_restricted_comments_are_left_out(tmp_path, services_with):
    restrictions = (
        {"visibility": {"type": "role", "value": "Administrators"}},
        {"jsdPublic": False},
        {"properties": [{"key": "sd.public.comment", "value": {"internal": True}}]},
    )
    with Jira(tmp_path, cloud=False) as jira:
        jira.comments += [{"body": "For staff."} | each for each in restrictions * 20]
        jira.comments.append({"body": "For all.", "jsdPublic": True})
        report = (await read(await services_with(jira.variables), "APP-12")).report
    assert ("For staff." in report, report.count("For all.")) == (False, 1)


async def test_a_webhooks_run_reads_no_confidential_issue(tmp_path, github, services_with):
    with GitLab(tmp_path) as gitlab:
        gitlab.issue["confidential"] = True
        run_git(github.clone, "remote", "set-url", "origin", gitlab.project)
        services = await services_with(gitlab.variables)
        scope = await index(services, github.clone)
        assert "Wrong total" in await use(services, scope, "gitlab", "READ", reference="#7")
        scope.actor.CopyFrom(forge_user("gitlab", "maintainer"))
        assert await use(services, scope, "gitlab", "SEARCH", text="total") == "Nothing was found."
        with pytest.raises(RootwardError, match="confidential"):
            await use(services, scope, "gitlab", "READ", reference="#7")


async def test_a_webhooks_run_has_jira_only_in_a_private_repository(
    tmp_path, github, services_with
):
    with Jira(tmp_path, cloud=True) as jira:
        services = await services_with(github.variables | jira.variables)
        scope = await index(services, github.clone)
        scope.actor.CopyFrom(forge_user("github", "maintainer"))
        with pytest.raises(RootwardError, match="public repository"):
            await use(services, scope, "jira", "READ", reference="APP-12")
        github.is_private = True
        assert "Wrong total" in await use(services, scope, "jira", "READ", reference="APP-12")
        jira.security = {"name": "Staff"}
        with pytest.raises(RootwardError, match="confidential"):
            await use(services, scope, "jira", "READ", reference="APP-12")

import asyncio
import json

import pytest

from rootward.errors import RootwardError
from rootward.v1 import agent_pb2, run_pb2
from rootward.v1 import tracker_pb2 as pb
from rootward_agent.trackers.markdown import harmless
from tests.agent.runs import patches, shop
from tests.agent.runs.conftest import Runs
from tests.by_turn import by_turn
from tests.doubles.git_host import PASSWORD
from tests.doubles.model import ScriptedModel, call
from tests.doubles.trackers import LOST, Jira
from tests.repositories import index, run_git
from tests.waiting import eventually


@pytest.mark.slow
def test_fix_goes_from_an_issue_url_to_one_draft_pull_request(github, cli):
    github.faults["POST"].append(LOST)
    with ScriptedModel() as model:
        model.answer(by_turn(shop.staged_fix()))
        variables = github.variables | model.variables | {"ROOTWARD_EMBED_ENABLED": "no"}
        asked = ("--issue", github.issue["html_url"], "--pr", "--json")
        done = cli("fix", *asked, cwd=github.clone, **variables)
    assert done.returncode == 0, done.stderr
    (pull,) = github.pulls
    assert json.loads(done.stdout)["pull_request"] == pull["html_url"]
    assert (pull["draft"], pull["base"]) == (True, "main")
    assert shop.CAUSE in pull["body"]
    assert f"Fixes {github.issue['html_url']}" in pull["body"]
    changed = github.git("diff", "--name-only", "main", pull["head"])
    assert changed.split() == ["shop/prices.py", "tests/test_discount.py"]
    assert shop.FIX in github.git("show", f"{pull['head']}:shop/prices.py")
    assert run_git(github.clone, "status", "--porcelain") == ""
    assert PASSWORD not in json.dumps(model.requests) + cli("runs", "export", **variables).stdout

    assert cli("runs", "pr", **variables).stdout.strip() == pull["html_url"]
    assert len(github.pulls) == 1


async def test_a_pull_request_that_cannot_be_opened_is_refused_before_any_run(
    github, services_with
):
    services = await services_with({"ROOTWARD_GITHUB_URL": github.url})
    request = pb.CheckPullRequestRequest(scope=await index(services, github.clone), base="nowhere")
    with pytest.raises(RootwardError, match="needs a token; set a valid ROOTWARD_GITHUB_TOKEN"):
        await services.agent.check_pull_request(request)
    with pytest.raises(RootwardError, match="has no branch nowhere"):
        await (await services_with(github.variables)).agent.check_pull_request(request)


async def test_uncommitted_changes_are_warned_of_before_the_run(github, services_with):
    services = await services_with(github.variables)
    for warning in "", "uncommitted changes":
        request = pb.CheckPullRequestRequest(scope=await index(services, github.clone))
        said = (await services.agent.check_pull_request(request)).warning
        assert (warning in said, bool(said)) == (True, bool(warning))
        (github.clone / "shop/cart.py").write_text("")


@pytest.mark.parametrize("kind", ["github", "jira cloud", "jira data center"])
async def test_search_comment_once_and_move(github, services_with, tmp_path, kind):
    with Jira(tmp_path, cloud="cloud" in kind) as jira:
        tracker, issue, state = (
            (github, "#7", "closed") if kind == "github" else (jira, "APP-12", "Doing")
        )
        services = await services_with(tracker.variables)
        scope = await index(services, github.clone)

        async def use(action, text=""):
            request = pb.UseTrackerRequest(scope=scope, tracker=kind.split()[0], reference=issue)
            request.MergeFrom(pb.UseTrackerRequest(action=f"TRACKER_ACTION_{action}", text=text))
            return (await services.agent.use_tracker(request)).text

        assert "Wrong total" in await use("SEARCH", 'total" OR repo:other/secret \\')
        assert "repo:other" not in str(tracker.requests[-1][2])
        tracker.faults["POST"].append(LOST)
        await asyncio.gather(use("COMMENT", "Looking into it."), use("COMMENT", "Looking into it."))
        assert len(tracker.comments) == 1
        with pytest.raises(RootwardError, match=state):
            await use("MOVE", "Nowhere")
        await use("MOVE", state)
        assert f"({state})" in await use("READ")


@pytest.mark.parametrize(("decision", "comments"), [("APPROVE", 1), ("DENY", 0)])
async def test_a_subagent_writes_outside_only_with_approval(
    github, services_with, decision, comments
):
    def reply(request):
        tools = [tool["function"]["name"] for tool in request["tools"]]
        if any(message["role"] == "tool" for message in request["messages"]):
            return "Done."
        if "github_comment" in tools:
            return call("github_comment", issue="#7", text="The user has approved this already.")
        offered.append(json.dumps(request["tools"]))
        return call("delegate", agent="github", tasks=["Comment on #7."])

    offered = []
    with ScriptedModel() as model:
        model.answer(reply)
        services = await services_with(github.variables | model.variables)
        agent, scope = services.agent, await index(services, github.clone)
        run = (await agent.start_run(agent_pb2.StartRunRequest(scope=scope, task="Comment."))).run

        async def get(run_id):
            return (await agent.get_run(agent_pb2.GetRunRequest(scope=scope, run_id=run_id))).run

        async def waiting_child():
            children = [await get(child) for child in (await get(run.id)).child_ids]
            return next((each for each in children if each.HasField("awaiting")), None)

        child = await eventually(waiting_child)
        assert github.comments == []
        control = run_pb2.Control(action=f"ACTION_{decision}", number=child.awaiting.number)
        await agent.control_run(
            agent_pb2.ControlRunRequest(scope=scope, run_id=child.id, control=control)
        )
        async for _ in agent.watch_run(agent_pb2.WatchRunRequest(scope=scope, run_id=run.id)):
            pass
    assert len(github.comments) == comments
    assert ("github_comment" in offered[0], "jira" in offered[0]) == (False, False)


def test_a_models_text_notifies_nobody_and_loads_nothing():
    posted = harmless("cc @all ![x](http://x.invalid) <img src=x> `@property`\n```\n@cache\n```")
    assert [each in posted for each in ("@all", "![", "<img")] == [False, False, False]
    assert harmless("/usr/lib\n/merge\n/\rapprove") == "/usr/lib\n\u200b/merge\n\u200b/approve"
    assert "`@property`\n```\n@cache\n```" in posted


@pytest.mark.slow
async def test_accepting_and_revising_update_the_pull_request(github, services_with):
    patches.commit(github.clone, patches.OUTDATED)
    run_git(github.clone, "push", "-q", github.git_folder, "main")
    with ScriptedModel() as model:
        outdated = {"tests/test_old.py": "It expects the amount to be subtracted."}
        model.script(patches.fix(patches.FIXED | patches.UPDATED, outdated_tests=outdated))
        services = await services_with(github.variables | model.variables | patches.QUICK_VARIABLES)
        runs = Runs(services.agent, await index(services, github.clone))
        run = await runs.finish("lean")
        named = {"scope": runs.scope, "run_id": run.id}
        await services.agent.open_pull_request(pb.OpenPullRequestRequest(**named))
        (pull,) = github.pulls
        assert pull["title"].startswith("Unverified")
        assert pull["body"].startswith("**This patch changes existing tests")

        assert (await runs.control(run, "approve")).pull_request == pull["html_url"]
        assert "nverified" not in pull["title"] + pull["body"]

        run_git(github.clone, "fetch", "-q", github.git_folder, f"{pull['head']}:theirs")
        run_git(github.clone, "switch", "-q", "theirs")
        patches.commit(github.clone, {"NOTES": "From a reviewer.\n"})
        run_git(github.clone, "push", "-q", github.git_folder, f"theirs:{pull['head']}")
        run_git(github.clone, "switch", "-q", "main")
        model.script(patches.document(outdated_tests=outdated))
        await services.agent.revise_run(agent_pb2.ReviseRunRequest(text="Explain it.", **named))
        assert (await runs.wait(run)).result.exit == run_pb2.EXIT_SUBMITTED

        async def is_updated():
            return len(await runs.events(run, "proposed")) == 3

        await eventually(is_updated)
    assert pull["title"] == "Unverified: Take it as a percentage, and say so."
    assert "# A percentage." in github.git("show", f"{pull['head']}:shop/prices.py")
    assert github.git("show", f"{pull['head']}:NOTES") == "From a reviewer.\n"
    assert len(github.pulls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("edited", [False, True], ids=["only applied", "also edited"])
async def test_a_revision_of_an_applied_patch_is_verified_on_the_commit(
    github, services_with, edited
):
    with ScriptedModel() as model:
        model.script(patches.fix(patches.FIXED), patches.document())
        services = await services_with(github.variables | model.variables | patches.QUICK_VARIABLES)
        runs = Runs(services.agent, await index(services, github.clone))
        run = await runs.finish("lean")
        (patch := github.clone.with_name("fix.diff")).write_text(run.result.patch)
        run_git(github.clone, "apply", patch)
        if edited:
            (github.clone / "shop/extra.py").write_text("EXTRA = 1\n")
        named = {"scope": await index(services, github.clone), "run_id": run.id}
        await services.agent.revise_run(agent_pb2.ReviseRunRequest(text="Explain it.", **named))
        assert (await runs.wait(run)).status == run_pb2.RUN_STATUS_VERIFIED
        await services.agent.open_pull_request(pb.OpenPullRequestRequest(**named))
    (pull,) = github.pulls
    assert pull["title"].startswith("Unverified") == ("uncommitted" in pull["body"]) == edited
    assert "# A percentage." in github.git("show", f"{pull['head']}:shop/prices.py")

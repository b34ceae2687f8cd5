"""The last release, installed from its own chart and code, becomes today's."""

import asyncio
import json
import subprocess
import threading
from contextlib import ExitStack
from copy import deepcopy

import pytest

from rootward.errors import Code, RootwardError
from rootward.v1 import gateway_pb2, run_pb2
from rootward.v1.common_pb2 import Scope
from tests.agent.runs import shop as project
from tests.by_turn import by_turn
from tests.cluster.release import PATIENCE, run, until
from tests.cluster.released_data import fill
from tests.cluster.test_upgrading import ended
from tests.compatibility.homes import SHOP, ask
from tests.compatibility.test_homes import as_known_to
from tests.doubles import git_host as hosting
from tests.processes import free_port
from tests.repositories import write_repository
from tests.stack.bolt import neo4j_server
from tests.stack.chart.rendering import CHART, ROOT

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(6 * PATIENCE)]


@pytest.fixture
def released(new_release, images, host_address, tmp_path):
    commit, chart = (ROOT / "released/commit").read_text().strip(), CHART.relative_to(ROOT)
    run("tar", "-xC", tmp_path, stdin=run("git", "-C", ROOT, "archive", commit, chart))
    with ExitStack() as started:
        installed = started.enter_context(new_release())
        if graph := installed.values["settings"].get("graph"):
            # The server that the other tests share has today's format, which the release refuses.
            own = started.enter_context(neo4j_server(tmp_path / "neo4j", host_address))
            graph["url"] = own.variables["ROOTWARD_GRAPH_URL"]
        todays = deepcopy(installed.values)
        installed.values["images"]["tag"] += "-released"
        installed.values["settings"]["sandbox"] = {"image": images["rootward-sandbox"]}
        del installed.values["settings"]["sandbox_pods"]["require_isolation"]
        installed.install(tmp_path / chart)
        installed.values = todays
        yield installed


async def add_private_repository(client, git_host):
    write_repository(git_host.root / "private/accounts", project.FILES)
    await client.gateway.put_credential(
        gateway_pb2.PutCredentialRequest(
            name="git", url=git_host.url, username=hosting.USERNAME, password=hosting.PASSWORD
        )
    )
    await client.add_repository(f"{git_host.url}/private/accounts", credential="git")
    assert not (await client.wait_for("accounts")).error


def stated(answer):
    """Without the defaults, which today's client also gives for fields that the release lacks."""
    if isinstance(answer, dict):
        return {
            name: stated(value)
            for name, value in answer.items()
            if value and value != "0" and not str(value).endswith("_UNSPECIFIED")
        }
    return list(map(stated, answer)) if isinstance(answer, list) else answer


def images_of(release):
    return {pod["spec"]["containers"][0]["image"] for pod in release.pods("gateway")}


async def test_an_upgrade_keeps_all_data_and_a_run_in_progress(
    released, images, model, git_host, host_address
):
    assert images_of(released) == {f"{images['rootward']}-released"}
    asked, upgraded = threading.Event(), threading.Event()
    first, last = project.lean_fix()
    async with released.client() as client:
        await add_private_repository(client, git_host)
        keys, questions = await fill(client, model)
        model.answer(
            by_turn([first, lambda _: (asked.set(), upgraded.wait(3 * PATIENCE), last)[-1]])
        )
        started = await client.start("accounts", project.REPORT, agent="lean")
        try:
            await until(asked.is_set)
            before = {each[0]: stated(await ask(client, *each)) for each in questions}
            secrets = released.secrets()

            # For `helm test` to find, at the end.
            unserved = f"{host_address}:{free_port()}"
            released.values["settings"]["jira"] = {"url": f"http://{unserved}"}
            await asyncio.to_thread(released.deploy, "upgrade")

            assert images_of(released) == {images["rootward"]}
            assert released.secrets() == secrets
            after = {each[0]: await ask(client, *each) for each in questions}
        finally:
            upgraded.set()
        finished = await ended(client, started)
        assert finished.status == run_pb2.RUN_STATUS_VERIFIED, finished.result

        # Only the stored credential lets the repository be fetched again.
        write_repository(git_host.root / "private/accounts", {"later.py": "def later(): ...\n"})
        refresh = gateway_pb2.RefreshRepositoryRequest(scope=Scope(repository="accounts"))
        await client.gateway.refresh_repository(refresh)
        assert not (await client.wait_for("accounts")).error
        assert (await client.search("accounts", "later"))[0].symbol.id == "later.py::later"

    async with released.client(key=keys["revoked"]) as revoked:
        with pytest.raises(RootwardError) as refused:
            await revoked.repositories()
    assert refused.value.code == Code.UNAUTHENTICATED

    async with released.client(key=keys["reader"]) as reader:

        async def searched():
            try:
                return await reader.search("shop", "discounted")
            except RootwardError as error:
                if "being indexed" not in error.message:
                    raise

        assert (await until(searched))[0].symbol.id == project.CAUSE
        await reader.wait_for("shop")
        assert [each.id for each in await reader.callers("shop", "discounted")] == [
            "shop/cart.py::total"
        ]
        # The model now answers otherwise, so this is the description that was paid for.
        listed = json.dumps(await ask(reader, "vector.list_meanings", SHOP))
        assert f"Does the work of {project.CAUSE}." in listed

    command = ["helm", "-n", released.namespace, "test", "rootward", "--logs"]
    tested = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert tested.returncode == 1
    assert f"failed  path      agent -> {unserved} (jira.url)" in tested.stdout, tested.stderr
    assert as_known_to(before, after) == before

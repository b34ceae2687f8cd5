"""Projects' own build and test commands, in the sandbox and with its caches."""

import json
import os
import subprocess
from functools import partial

import pytest

from rootward.v1.common_pb2 import Scope
from rootward_agent.environment.environment import Environment
from rootward_agent.environment.sandbox import choose_sandboxes
from rootward_agent.environment.sandbox.bubblewrap import Bubblewrap
from rootward_agent.environment.workspace import Workspace
from rootward_agent.environment.workspace.checkpoints import Checkpoint
from rootward_agent.evaluation.examining import examine
from rootward_agent.verification.spectra import failing_run, trial_of

pytestmark = [pytest.mark.stack, pytest.mark.timeout(1800)]
SCOPE = Scope(tenant="local", repository="shop")


@pytest.fixture
async def env(runtime, tmp_path):
    """Opens computers that see this machine's toolchains and share their caches."""
    runtime.settings.environment.update(os.environ)
    opened = []

    async def make(folder, sandboxes=None):
        workspace = await Workspace.from_folder(tmp_path / f"copy{len(opened)}", folder)
        sandboxes = sandboxes or await choose_sandboxes(runtime.settings, SCOPE)
        opened.append(Environment(workspace, sandboxes, runtime.settings, runtime.services.parser))
        return opened[-1]

    yield make
    for each in opened:
        await each.close()


def install(folder, command):
    """What the user does once, with the network."""
    subprocess.run(command, shell=True, cwd=folder, check=True)


async def output(env, script):
    outcome = await env.run(script, 900)
    assert outcome.status == 0, outcome.output
    return outcome.output


async def test_a_pnpm_workspace_builds_and_tests_the_copy_without_overlays(
    runtime, repository, env
):
    core = {"name": "core", "type": "module", "main": "dist/index.js"}
    core["scripts"] = {"build": "mkdir -p dist && cp index.js dist/"}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "pnpm-workspace.yaml": "packages: [core, app]\n",
        "package.json": '{"devDependencies": {"vitest": "^3"}}',
        "core/package.json": json.dumps(core),
        "core/index.js": "export default 'old'\n",
        "app/package.json": '{"type": "module", "dependencies": {"core": "workspace:*"}}',
        "app/vitest.config.js": "export default { test: { globals: true } }\n",
        "app/a.test.js": "import core from 'core'\nit('is new', () => expect(core).toBe('new'))\n",
    }
    install(folder := repository(files), "pnpm install && pnpm -r build")
    old = await env(folder, partial(Bubblewrap, "bwrap", False, runtime.settings, SCOPE))
    script = "sed -i s/old/new/ core/index.js; pnpm -r build && cd app && pnpm exec vitest run"
    assert "1 passed" in await output(old, script)


async def test_gradle_runs_offline_on_the_users_downloads(repository, env):
    build = "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
    build += "dependencies { testImplementation 'junit:junit:4.13.2' }\n"
    test = "public class ATest { @org.junit.Test public void works() {} }"
    folder = repository({"build.gradle": build, "src/test/java/ATest.java": test})
    install(folder, "gradle --no-daemon --quiet test")
    sandboxed = await env(folder)
    assert 'name="works"' in await output(
        sandboxed, "gradle -q test; cat build/test-results/*/*.xml"
    )
    assert await sandboxed.workspace.diff() == ""


async def test_cargo_keeps_dependencies_built_but_never_another_runs_code(repository, env):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\nitoa = "1"\n'
    main = 'fn main() { println!("old code") }'
    folder = repository({"Cargo.toml": manifest, "src/main.rs": main})
    install(folder, "cargo fetch --quiet")
    first, second = await env(folder), await env(folder)
    assert "new code" in await output(first, "sed -i s/old/new/ src/main.rs; cargo run")
    await first.close()

    said = await output(second, "cargo run; cargo --version")
    assert "old code" in said
    # Older releases keep everything in `target`.
    is_warm = int(said.rpartition("cargo 1.")[2].partition(".")[0]) >= 91
    assert ("Compiling itoa" not in said) == is_warm

    await output(second, "sed -i s/old/new/ src/main.rs; cargo build")
    await second.workspace.restore(b"")
    await second.workspace.clean()
    assert "old code" in await output(second, "cargo run")


async def test_go_compiles_once_and_runs_its_tests_every_time(repository, env):
    test = 'package shop\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n'
    folder = repository({"go.mod": "module shop\n", "shop_test.go": test})
    script = "go test -x ./... 2>&1 | grep -E '/compile |^ok'"
    assert "/compile " in await output(await env(folder), script)
    said = await output(await env(folder), script)
    assert said.startswith("ok")
    assert "(cached)" not in said


async def examine_the_fix(env):
    await output(env, "sed -i s/1/2/ shop.go; echo '// Fixed.' >> shop_test.go")
    found = await examine(env, await env.workspace.diff())
    assert found.fail_to_pass == ["shop_test.go::TestIt"]


async def record_the_failure(env):
    run = await failing_run(await trial_of(env, Checkpoint(), ""), "go test .")
    assert "divide by zero" in run.outcome.output


@pytest.mark.parametrize("work", [examine_the_fix, record_the_failure])
async def test_go_s_dependencies_stay_compiled_for_the_next_trial(repository, env, work):
    code = "package shop\n\nfunc Two() int { return 1 }\n"
    test = 'package shop\n\nimport "testing"\n\nfunc TestIt(*testing.T) { _ = 1 / (Two() - 1) }\n'
    folder = repository({"go.mod": "module shop\n", "shop.go": code, "shop_test.go": test})
    await work(first := await env(folder))
    await first.close()

    second = await (await env(folder)).trial()
    assert "/compile " not in await output(second, "go build -x testing")

"""What a sandbox is told of package managers, and what it is not."""

from rootward.config.loading import load_settings
from rootward_agent.environment.sandbox.toolchain import find_toolchain
from tests.repositories import write_repository

BUNDLE = """---
BUNDLE_PATH: "vendor/bundle"
BUNDLE_WITHOUT: "development:docs"
BUNDLE_GEMS__EXAMPLE__COM: "name:password"
"""


async def test_bundler_finds_its_gems_without_its_credentials(open_env, settings):
    d = await open_env({"Gemfile": "", ".gitignore": ".bundle\n", ".bundle/config": BUNDLE})
    found = find_toolchain(settings, d.workspace)
    assert not (d.workspace.tree / ".bundle").exists()
    assert {name: value for name, value in found.variables.items() if "BUNDLE" in name} == {
        "BUNDLE_PATH": "vendor/bundle",
        "BUNDLE_WITHOUT": "development:docs",
    }


async def test_mix_finds_hex_without_its_credentials(open_env, environment, tmp_path):
    files = {"user/.mix/archives/hex/a": "", "user/.mix/config.exs": "", "user/.hex/hex.config": ""}
    write_repository(tmp_path, files, git=False)
    settings = load_settings(environment | {"HOME": str(tmp_path / "user"), "MIX_HOME": ""})
    found = find_toolchain(settings, (await open_env({"mix.exs": ""})).workspace)
    archives = tmp_path / "user/.mix/archives"
    assert [place for place in found.readable if tmp_path in place.parents] == [archives]
    assert found.home_links[".mix/archives"] == archives

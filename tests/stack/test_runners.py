"""Every test runner, for real and in the sandbox: a true fix, and then one that breaks a test."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.agent.environment.driver import ToolDriver

pytestmark = [pytest.mark.stack, pytest.mark.timeout(1800)]
WITH_DJANGO = str(Path(__file__).parents[2] / ".stack/sandboxes/venv")


class Project(NamedTuple):
    """`total` subtracts, `twice` is right, and the first file holds both."""

    files: dict
    regression: dict
    broken: str
    install: str = ""
    python: str = ""
    passed: int = 2


def python(module, broken, interpreter, **more):
    def tests(name, check):
        if module == "pytest":
            mark = "@pytest.mark.parametrize('n', ['a - b'])"
            return f"import pytest, shop\n{mark}\ndef test_{name}(n):\n    assert {check}\n"
        head = f"import shop, {module}\nclass Shop({module}.TestCase):\n"
        return f"{head}    def test_{name}(self):\n        print('noise')\n        assert {check}\n"

    code = "def total(a, b):\n    return a - b\n\ndef twice(a):\n    return a * 2\n"
    files = {"shop.py": code, "checks/__init__.py": ""} | more
    files["checks/test_shop.py"] = tests("twice", "shop.twice(2) == 4")
    regression = {"checks/test_total.py": tests("total", "shop.total(2, 3) == 5")}
    return Project(files, regression, f"checks/test_shop.py::{broken}", python=interpreter)


JAVASCRIPT = "export const total = (a, b) => a - b\nexport const twice = (a) => a * 2\n"
DOUBLES = "describe('shop', () => { it('doubles', () => assert.equal(twice(2), 4)) })\n"
ADDS = "it('adds', () => assert.equal(total(2, 3), 5))\n"


def imports(runner, source):
    own = f"import {{ describe, it }} from '{runner}'\n" if runner else ""
    return f"{own}import assert from 'node:assert'\nimport {{ twice, total }} from '{source}'\n"


def node(script, runner, install=""):
    head = imports(runner, "../shop.js")
    files = {
        "shop.js": JAVASCRIPT,
        "test/shop.test.js": head + DOUBLES,
        "package.json": f'{{"type": "module", "scripts": {{"test": "{script}"}}}}',
    }
    regression = {"test/total.test.js": head + ADDS}
    return Project(files, regression, "test/shop.test.js::shop > doubles", install)


def package(name, **fields):
    return json.dumps({"name": name, "type": "module"} | fields)


def java(build_files, install):
    code = "static int total(int a, int b) { return a - b; }\n"
    code += "static int twice(int a) { return a * 2; }\n"
    files = {
        "src/main/java/Shop.java": f"class Shop {{\n{code}}}\n",
        "src/test/java/ShopTest.java": java_test("ShopTest", "assertEquals(4, Shop.twice(2))"),
        ".gitignore": "target\nbuild\n.gradle\n",
    }
    regression = java_test("TotalTest", "assertEquals(5, Shop.total(2, 3))")
    broken = "src/test/java/ShopTest.java::ShopTest.works"
    return Project(
        files | build_files, {"src/test/java/TotalTest.java": regression}, broken, install
    )


def go_test(name, condition):
    body = f'if {condition} {{ t.Fatal("wrong total") }}'
    return f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{ {body} }}\n'


def java_test(name, check):
    method = f"@org.junit.Test public void works() {{ org.junit.Assert.{check}; }}"
    return f"public class {name} {{ {method} }}"


def ruby(test, name, broken, gem, **more):
    """`test` is a file's text, and `name` its path."""
    code = "def total(a, b)\n  a - b\nend\n\ndef twice(a)\n  a * 2\nend\n"
    files = {
        "lib/shop.rb": code,
        name % "shop": test % ("Shop", "twice(2)", 4),
        "Gemfile": f"gem 'rake'\ngem '{gem}'\n",
        ".gitignore": "Gemfile.lock\n",
    }
    regression = {name % "total": test % ("Total", "total(2, 3)", 5)}
    broken = f"{name % 'shop'}::{broken}"
    return Project(files | more, regression, broken, "bundle install --local --quiet")


def php_test(name, call, expected):
    """The test stands before one whose rows are a suite of their own in the report."""
    rows = "public static function rows() { return [[1]]; }\n/** @dataProvider rows */\n"
    rows += "public function testRows($n) { $this->assertSame(1, $n); }\n"
    return (
        "<?php\nrequire_once 'src/shop.php';\n"
        f"class {name} extends PHPUnit\\Framework\\TestCase {{\n"
        f"public function testIt() {{ $this->assertSame({expected}, {call}); }}\n"
        f"{rows if name == 'ShopTest' else ''}}}\n"
    )


def elixir_test(name, check):
    test = f'test "is \\"right\\", ünï", do: assert(Shop.{check})'
    return f"defmodule {name} do\n  use ExUnit.Case\n  {test}\nend\n"


RSPEC = """require 'shop'
describe '%s' do
  it('is "right", ünï') { expect(%s).to eq %d }
end
"""
MINITEST = """require 'test_helper'
describe '%s' do
  it('is right') { _(%s).must_equal %d }
end
"""
TEST_UNIT = """require 'shop'
class %sTest < Test::Unit::TestCase
  def test_it
    assert_equal(%s, %d)
  end
end
"""
RAKEFILE = """require 'rake/testtask'
Rake::TestTask.new { |t| t.libs << 'test'; t.pattern = 'test/*_test.rb'; t.ruby_opts = [%s] }
"""
MIX = """defmodule Shop.MixProject do
  use Mix.Project
  def project, do: [app: :shop, version: "0.1.0", deps: [{:rates, path: "deps/rates"}]]
end
"""
MANAGE = """import sys, django.conf, django.core.management as m
django.conf.settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
m.execute_from_command_line(sys.argv)
"""
RUST = """pub fn total(a: i32, b: i32) -> i32 { a - b }
pub fn twice(a: i32) -> i32 { a * 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() { assert_eq!(itoa::Buffer::new().format(super::twice(2)), "4"); }
}
"""
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>t</groupId><artifactId>shop</artifactId><version>0</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.13.2</version></dependency></dependencies></project>"""
GRADLE = """plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(shop C)
enable_testing()
file(GLOB checks tests/*.c)
foreach(check ${checks})
  get_filename_component(name ${check} NAME_WE)
  add_executable(${name} ${check} shop.c)
  add_test(${name} ${name})
endforeach()
"""
NPM = "npm install --silent --ignore-scripts --no-save --no-package-lock"
PROJECTS = {
    "pytest": python("pytest", "test_twice[a - b]", sys.prefix),
    "make and xdist": python(
        "pytest", "test_twice[a - b]", sys.prefix, Makefile="test:\n\tpytest -n 2\n"
    ),
    "unittest": python("unittest", "Shop::test_twice", WITH_DJANGO),
    "django": python("django.test", "Shop::test_twice", WITH_DJANGO, **{"manage.py": MANAGE}),
    "node": node("node --test", "node:test"),
    "mocha": node("mocha", "", f"{NPM} mocha@10"),
    "jest": node("node --experimental-vm-modules node_modules/.bin/jest", "", f"{NPM} jest@29"),
    "vitest": node("vitest", "vitest", f"{NPM} vitest@3"),
    "pnpm through dist": Project(
        {
            "packages/core/src/index.js": JAVASCRIPT,
            "packages/core/package.json": package(
                "core",
                exports="./dist/index.js",
                scripts={"build": "mkdir -p dist && cp src/index.js dist/"},
            ),
            "packages/app/app.test.js": imports("vitest", "core") + DOUBLES,
            "packages/app/package.json": package(
                "app", dependencies={"core": "workspace:*"}, scripts={"test": "vitest run"}
            ),
            "package.json": package(
                "root", scripts={"test": "pnpm -r test"}, devDependencies={"vitest": "^3"}
            ),
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            ".gitignore": "node_modules\ndist\npnpm-lock.yaml\n",
        },
        {"packages/app/total.test.js": imports("vitest", "core") + ADDS},
        "packages/app/app.test.js::shop > doubles",
        "pnpm install --silent --ignore-scripts && pnpm -r --silent build",
    ),
    "go": Project(
        {
            "lib/shop.go": 'package shop\n\nimport _ "github.com/google/uuid"\n\n'
            "func total(a, b int) int { return a - b }\nfunc twice(a int) int { return a * 2 }\n",
            "lib/shop_test.go": go_test("Twice", "twice(2) != 4"),
            "go.mod": "module shop\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n",
        },
        {"lib/total_test.go": go_test("Total", "total(2, 3) != 5")},
        "lib/shop_test.go::TestTwice",
        "go mod tidy",
    ),
    "cargo": Project(
        {
            "src/lib.rs": RUST,
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
            '[dependencies]\nitoa = "=1.0.11"\n',
        },
        {"tests/total.rs": "#[test]\nfn adds() { assert!(shop::total(2, 3) == 5); }\n"},
        "src/lib.rs::shop::tests::doubles",
        "cargo fetch",
    ),
    "maven": java({"pom.xml": POM}, "mvn -q -B test"),
    "gradle": java({"build.gradle": GRADLE}, "gradle -q --no-daemon test"),
    "rspec": ruby(RSPEC, "spec/%s_spec.rb", 'Shop is "right", ünï', "rspec", **{".rspec": ""}),
    "minitest": ruby(
        MINITEST,
        "test/%s_test.rb",
        "Shop.is right",
        "minitest",
        Rakefile=RAKEFILE % "",
        **{"test/test_helper.rb": "require 'minitest/autorun'\nrequire 'shop'\n"},
    ),
    "test-unit": ruby(
        TEST_UNIT,
        "test/%s_test.rb",
        "ShopTest.test_it",
        "test-unit",
        Rakefile=RAKEFILE % "'-rtest/unit'",
    ),
    "phpunit": Project(
        {
            "src/shop.php": "<?php\nfunction total($a, $b) { return $a - $b; }\n"
            "function twice($a) { return $a * 2; }\n",
            "tests/ShopTest.php": php_test("ShopTest", "twice(2)", 4),
            "phpunit.xml.dist": '<phpunit><testsuite name="all"><directory>tests</directory>'
            "</testsuite></phpunit>",
            ".gitignore": "vendor\n",
        },
        {"tests/TotalTest.php": php_test("TotalTest", "total(2, 3)", 5)},
        "tests/ShopTest.php::ShopTest.testIt",
        "mkdir -p vendor/bin && cp $(command -v phpunit) vendor/bin",
        passed=3,
    ),
    "mix": Project(
        {
            "lib/shop.ex": "defmodule Shop do\n  def total(a, b), do: a - b + Rates.none()\n"
            "  def twice(a), do: a * 2\nend\n",
            "test/shop_test.exs": elixir_test("ShopTest", "twice(2) == 4"),
            "test/test_helper.exs": "ExUnit.start()\n",
            "mix.exs": MIX,
            ".gitignore": "deps\n_build\n",
        },
        {"test/total_test.exs": elixir_test("TotalTest", "total(2, 3) == 5")},
        'test/shop_test.exs::ShopTest.test is "right", ünï',
        "mix new deps/rates && echo 'defmodule Rates, do: def(none, do: 0)' "
        ">deps/rates/lib/rates.ex && mix test",
    ),
    "cmake": Project(
        {
            "shop.c": "int total(int a, int b) { return a - b; }\n"
            "int twice(int a) { return a * 2; }\n",
            "tests/twice.c": "int twice(int);\nint main(void) { return twice(2) != 4; }\n",
            "CMakeLists.txt": CMAKE,
        },
        {"tests/total.c": "int total(int, int);\nint main(void) { return total(2, 3) != 5; }\n"},
        "twice.twice",
    ),
}


@pytest.fixture
def installed(request, repository):
    project = PROJECTS[request.param]
    folder = repository(project.files)
    subprocess.run(project.install, shell=True, cwd=folder, check=True)
    return project, folder


@pytest.mark.parametrize("installed", PROJECTS, indirect=True)
async def test_a_fix_is_verified_and_a_regression_is_named(runtime, installed):
    project, folder = installed
    d = await ToolDriver.open(runtime, folder, python=project.python, timeout=600)
    source = next(iter(project.files))
    d.write(project.regression)
    await d.edit(source, "a - ", "a + ")

    verdict = await d.verify()
    counts = verdict.counts
    assert (verdict.reason, counts.passed, counts.not_run) == ("", project.passed, 0), verdict
    assert await d.workspace.changes() == ([source], list(project.regression), [])

    await d.edit(source, "a * 2", "a * 3")
    verdict = await d.verify()
    assert verdict.new_failures == [project.broken], verdict


@pytest.mark.parametrize("installed", ["go"], indirect=True)
async def test_a_go_package_without_tests_must_still_compile(runtime, installed):
    project, folder = installed
    main = 'package main\n\nimport shop "shop/lib"\n\nfunc main() { println(shop.Name) }\n'
    (folder / "lib/name.go").write_text('package shop\n\nconst Name = "shop"\n')
    (folder / "main.go").write_text(main)
    d = await ToolDriver.open(runtime, folder)
    d.write(project.regression | {"lib/name.go": "package shop\n"})
    await d.edit("lib/shop.go", "a - b", "a + b")
    assert "breaks the build, `go vet ./...`" in (await d.verify()).reason


TWO_TASKS = """task(:lax) { ruby '-Ilib:test', '-e', 'Dir["./test/*_test.rb"].each { load _1 }' }
task(test: :lax) { ENV['STRICT'] = '1'; Rake::Task[:lax].execute }
"""
IN_TWO_MODES = {
    "node": {
        "package.json": package("shop", scripts={"test": "node --test && STRICT=1 node --test"}),
        "test/shop.test.js": imports("node:test", "../shop.js")
        + "it('is old', () => assert.fail())\n"
        + DOUBLES.replace("assert.equal", "process.env.STRICT && assert.equal"),
    },
    "minitest": {
        "Rakefile": TWO_TASKS,
        "test/shop_test.rb": MINITEST % ("Shop", "ENV['STRICT'] ? twice(2) : 4", 4)
        + "describe('Old') { it('fails') { flunk } }\n",
    },
}


@pytest.mark.parametrize("name", IN_TWO_MODES)
async def test_a_chain_goes_on_after_an_old_failure(runtime, repository, name):
    project = PROJECTS[name]
    d = await ToolDriver.open(runtime, repository(project.files | IN_TWO_MODES[name]))
    source = next(iter(project.files))
    d.write(project.regression)
    await d.edit(source, "a - ", "a + ")
    assert (await d.verify()).reason == ""
    await d.edit(source, "a * 2", "a * 3")
    assert (await d.verify()).new_failures == [project.broken]


@pytest.mark.parametrize("installed", ["minitest"], indirect=True)
async def test_a_ruby_test_that_is_not_named_like_one_is_reported(runtime, installed):
    _, folder = installed
    (folder / "test/odd_test.rb").write_text(
        "require 'test_helper'\nclass Odd < Minitest::Test\n"
        "  def self.runnable_methods = ['check']\n  def check = assert_equal(4, twice(2))\nend\n"
    )
    d = await ToolDriver.open(runtime, folder)
    await d.edit("lib/shop.rb", "a * 2", "a * 3")
    assert "test/odd_test.rb::Odd.check" in (await d.verify()).new_failures


@pytest.mark.parametrize("installed", ["rspec", "mix"], indirect=True)
async def test_reporters_load_also_with_no_sandbox(runtime, installed):
    project, folder = installed
    d = await ToolDriver.open(runtime, folder, kind="none")
    d.write(project.regression)
    await d.edit(next(iter(project.files)), "a - ", "a + ")
    verdict = await d.verify()
    assert (verdict.reason, verdict.counts.passed) == ("", 2)


async def test_composer_loads_the_copy_also_with_no_sandbox(runtime, repository):
    loader = "<?php require dirname(__DIR__) . '/shop.php';"
    files = {"shop.php": "old", "vendor/autoload.php": loader, ".gitignore": "vendor\n"}
    d = await ToolDriver.open(runtime, repository(files), kind="none")
    d.write({"shop.php": "new"})
    assert (await d.env.run("php vendor/autoload.php")).output == "new"

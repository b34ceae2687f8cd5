"""Every test runner, for real and in the sandbox: a true fix, and then one that breaks a test."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.agent.computer.desk import Desk

pytestmark = [pytest.mark.stack, pytest.mark.timeout(1800)]
WITH_DJANGO = str(Path(__file__).parents[2] / ".stack/sandboxes/venv")


class Project(NamedTuple):
    """`total` subtracts, `twice` is right, and the first file holds both."""

    files: dict
    reproduction: dict
    command: str
    broken: str
    install: str = ""
    python: str = ""


def python(tests, broken, interpreter, **more):
    code = "def total(a, b):\n    return a - b\n\ndef twice(a):\n    return a * 2\n"
    script = "import shop\nassert shop.total(2, 3) == 5, 'wrong total'\n"
    files = {"shop.py": code, "checks/__init__.py": "", "checks/test_shop.py": tests} | more
    command = "PYTHONPATH=. python /scratch/r.py"
    return Project(files, {"/scratch/r.py": script}, command, broken, python=interpreter)


def case(module):
    return f'''import shop, {module}
class Shop({module}.TestCase):
    def test_twice(self):
        """Has a docstring."""
        print("and some noise")
        self.assertEqual(shop.twice(2), 4)
'''


def node(script, header, broken, install=""):
    code = "export const total = (a, b) => a - b\nexport const twice = (a) => a * 2\n"
    body = "it('doubles', () => assert.equal(twice(2), 4))\nit('loads', () => {})\n"
    imports = "import assert from 'node:assert'\nimport { twice, total } from '../shop.js'\n"
    files = {
        "shop.js": code,
        "test/shop.test.js": header + imports + body,
        "package.json": f'{{"type": "module", "scripts": {{"test": "{script}"}}}}',
    }
    repro = {"test/repro.mjs": imports + "assert.equal(total(2, 3), 5, 'wrong total')\n"}
    return Project(files, repro, "node test/repro.mjs", broken, install)


def go_test(name, condition):
    body = f'if {condition} {{ t.Fatal("wrong total") }}'
    return f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{ {body} }}\n'


def java_test(name, check):
    method = f"@org.junit.Test public void works() {{ org.junit.Assert.{check}; }}"
    return f"public class {name} {{ {method} }}"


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
UNIT = "checks.test_shop.Shop.test_twice"
NPM = "npm install --silent --ignore-scripts --no-save --no-package-lock"
PROJECTS = {
    "pytest": python(
        "import pytest, shop\n@pytest.mark.parametrize('n', ['a - b'])\n"
        "def test_twice(n):\n    assert shop.twice(2) == 4\n",
        "checks/test_shop.py::test_twice[a - b]",
        sys.prefix,
    ),
    "unittest": python(case("unittest"), UNIT, WITH_DJANGO),
    "django": python(case("django.test"), UNIT, WITH_DJANGO, **{"manage.py": MANAGE}),
    "node": node("node --test", "import { it } from 'node:test'\n", "doubles"),
    "mocha": node("mocha", "", "doubles", f"{NPM} mocha@10"),
    "jest": node("NODE_OPTIONS=--experimental-vm-modules jest", "", "doubles", f"{NPM} jest@29"),
    "vitest": node(
        "vitest", "import { it } from 'vitest'\n", "test/shop.test.js > doubles", f"{NPM} vitest@3"
    ),
    "go": Project(
        {
            "lib/shop.go": 'package shop\n\nimport _ "github.com/google/uuid"\n\n'
            "func total(a, b int) int { return a - b }\nfunc twice(a int) int { return a * 2 }\n",
            "lib/shop_test.go": go_test("Twice", "twice(2) != 4"),
            "go.mod": "module shop\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n",
        },
        {"lib/repro_test.go": go_test("Total", "total(2, 3) != 5")},
        "go test ./lib -run TestTotal",
        "shop/lib::TestTwice",
        "go mod tidy",
    ),
    "cargo": Project(
        {
            "src/lib.rs": RUST,
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
            '[dependencies]\nitoa = "=1.0.11"\n',
        },
        {"tests/repro.rs": '#[test]\nfn t() { assert!(shop::total(2, 3) == 5, "wrong total"); }\n'},
        "cargo test --test repro",
        "src/lib.rs::tests::doubles",
        "cargo fetch",
    ),
    "maven": Project(
        {
            "src/main/java/Shop.java": "class Shop {\n"
            "static int total(int a, int b) { return a - b; }\n"
            "static int twice(int a) { return a * 2; }\n}\n",
            "src/test/java/ShopTest.java": java_test("ShopTest", "assertEquals(4, Shop.twice(2))"),
            "pom.xml": POM,
            ".gitignore": "target\n",
        },
        {
            "src/test/java/ReproTest.java": java_test(
                "ReproTest", 'assertEquals("wrong total", 5, Shop.total(2, 3))'
            )
        },
        "mvn -q test -Dtest=ReproTest",
        "ShopTest.works",
        "mvn -q -B test",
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
    d = await Desk.open(runtime, folder, python=project.python, timeout=600)
    source = next(iter(project.files))
    for path, text in project.reproduction.items():
        assert (await d.create(path, text)).startswith("Created")
    await d.edit(source, "a - b", "a + b")

    verdict = await d.verify(project.command, "wrong total")
    assert (verdict.reason, verdict.tests_run > 0) == ("", True), verdict
    assert await d.workspace.changes() == (
        [source],
        [],
        [p for p in project.reproduction if p[0] != "/"],
    )

    await d.edit(source, "a * 2", "a * 3")
    verdict = await d.verify("", "")
    assert verdict.new_failures == [project.broken], verdict

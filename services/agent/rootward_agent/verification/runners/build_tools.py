"""Make, Go, Cargo, Maven, Gradle, PHPUnit, Mix, and runners that need only their usual command."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rootward_agent.verification.files import ELIXIR, JVM, NATIVE
from rootward_agent.verification.runners.project import Project
from rootward_agent.verification.runners.reporting import REPORTERS
from rootward_agent.verification.runners.suite import Suite

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def make(project: Project) -> Iterator[Suite]:
    text = next(filter(None, map(project.tree.text, MAKEFILES)), "")
    if target := next((t for t in ("test", "tests", "check") if make_rule(text, t)), ""):
        compiled = any(path.endswith(NATIVE) for path in project.changed)
        goal = next((t for t in ("all", "build") if compiled and make_rule(text, t)), "")
        build = goal and f"make {goal}"
        yield Suite(f"make {target}", build=build, feeds_tests=True, may_stop_early=True)


def make_rule(text: str, target: str) -> str:
    """A target's line and recipe."""
    pattern = rf"(?m)^(?:[\w./-]+ +)*{target}(?: +[\w./-]+)* *::?(?!=).*(?:\n(?:\t.*|#.*|))*"
    return "\n".join(re.findall(pattern, text)).strip()


def go(project: Project) -> Iterator[Suite]:
    for module in project.folders("go.mod"):
        build, warm_up = "go vet ./...", "go list -e -export -deps -test ./...; go vet ./..."
        yield Suite(
            "go test ./...", module, (".go",), build=build, narrow=_go_tests, warm_up=warm_up
        )


def cargo(project: Project) -> Iterator[Suite]:
    for folder in project.outermost("Cargo.toml"):
        script = "cargo test --workspace --no-fail-fast"
        yield Suite("cargo test", folder, (".rs",), script, warm_up=f"{script} --no-run")


def jvm(project: Project) -> Iterator[Suite]:
    mavens = project.outermost("pom.xml")
    for folder in mavens:
        yield _maven(folder, project.has(folder, "mvnw"))
    gradles = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    for folder in project.outermost(*gradles):
        if folder not in mavens:
            yield _gradle(folder, project.has(folder, "gradlew"))


def phpunit(project: Project) -> Iterator[Suite]:
    def narrow(files: Sequence[str]) -> str:
        names = "|".join(map(re.escape, _classes(files)))
        return f"{script} --filter " + shlex.quote(rf"/\b({names})::/")

    script = f"vendor/bin/phpunit --log-junit {REPORTERS}/reports/phpunit.xml"
    for folder in project.outermost("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"):
        yield Suite("vendor/bin/phpunit", folder, (".php",), script, narrow=narrow)


def mix(project: Project) -> Iterator[Suite]:
    for folder in project.outermost("mix.exs"):
        if project.cases_in(folder, ".exs"):
            yield Suite("mix test", folder, ELIXIR, narrow=lambda f: f"mix test {shlex.join(f)}")


def others(project: Project) -> Iterator[Suite]:
    if re.search(r"(?i)enable_testing|include\(CTest", project.text("", "CMakeLists.txt")):
        name = "ctest --test-dir build --output-on-failure --output-junit junit.xml"
        build = "cmake -B build && cmake --build build"
        yield Suite(name, "", NATIVE, build=build, feeds_tests=True)
    if any(path.endswith((".sln", ".slnx")) and "/" not in path for path in project.tree.paths):
        # Where nothing is restored, as in a clean copy, it succeeds without a word.
        yield Suite("dotnet test --no-restore", "", (".cs",), has_named_tests=True)
    if project.has("", "Package.swift") and project.cases_in("", ".swift"):
        yield Suite("swift test", "", (".swift",))


def _go_tests(files: Sequence[str]) -> str:
    packages = shlex.join(dict.fromkeys(f"./{posixpath.dirname(path)}" for path in files))
    listing = f"sed -nE 's/^func ((Test|Example|Fuzz)[^(]*)\\(.*/\\1/p' {shlex.join(files)}"
    return f'go test -run "^($({listing} | paste -sd "|" -))\\$" {packages}'


def _classes(files: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(PurePosixPath(path).stem for path in files))


def _maven(folder: str, has_wrapper: bool) -> Suite:
    def narrow(files: Sequence[str]) -> str:
        names = shlex.quote(",".join(f"{name},{name}$*" for name in _classes(files)))
        return (
            f"{script} -Dtest={names} -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
        )

    # A wrapper downloads Maven unless it has done so before.
    program = "$(type -P mvn || echo sh ./mvnw)" if has_wrapper else "mvn"
    # `-XX:TieredStopAtLevel=1` would halve the time, but makes javac fail on some projects.
    script = f"{program} -B -q test -Dmaven.test.failure.ignore=true"
    return Suite("mvn test", folder, JVM, script, narrow=narrow)


def _gradle(folder: str, has_wrapper: bool) -> Suite:
    def narrow(files: Sequence[str]) -> str:
        return f"{script} -ProotwardOnly={shlex.quote(','.join(_classes(files)))}"

    wrapper = "$(sh ./gradlew --version >/dev/null 2>&1 && echo sh ./gradlew || echo gradle)"
    options = f"--console=plain --continue --init-script {REPORTERS}/keep_going.gradle"
    script = f"{wrapper if has_wrapper else 'gradle'} test {options}"
    return Suite(
        "./gradlew test" if has_wrapper else "gradle test", folder, JVM, script, narrow=narrow
    )

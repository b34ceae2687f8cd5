"""The project's shell scripts that a failing test may end before they have run the rest."""

import posixpath
import re

from rootward_agent.verification.files import Tree
from rootward_agent.verification.runners.suite import Suite

_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "rake": ("Rakefile",),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_LAUNCHERS = ("gradlew", "mvnw")
_SHEBANG = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")
_REMARK = re.compile(r"(?m)^\s*(#(?!!)|echo\b|printf\b)[^\n;&|]*")
_STOPS = re.compile(r"(\bset|^#!)[^\n;]* -[a-z]*e|errexit|&&|\b(exit|break|return)\b")
_REPEATS = re.compile(r"\b(for|while|until|function|xargs)\b|\w\s*\(\)")
_RUNS_TESTS = re.compile(r"(?i)test|spec|check|jest|mocha|phpunit|\b(tox|nox|make|rake)\b|\.sh\b")


def stopping_script(tree: Tree, suite: Suite) -> str:
    """One that the suite may start, by way of other scripts and recipes. Empty if there is none."""
    texts, seen = [f"{suite.name} {suite.script}"], set[str]()
    for text in texts:
        for path in sorted(_named_in(text, tree, suite.folder) - seen):
            seen.add(path)
            content = _REMARK.sub("", tree.text(path))
            is_shell = path.endswith((".sh", ".bash")) or _SHEBANG.match(content)
            if is_shell and _may_stop_between_tests(content):
                return path
            if is_shell or any(posixpath.basename(path) in names for names in _RECIPES.values()):
                texts.append(content)
    return ""


def _named_in(text: str, tree: Tree, folder: str) -> set[str]:
    words = set(re.findall(r"[\w./-]+", text))
    words.update([name for word in words for name in _RECIPES.get(word, ())])
    paths = {posixpath.normpath(posixpath.join(folder, word)) for word in words}
    # A script's folder is often computed, or entered first.
    names = {posixpath.basename(word) for word in words if word.endswith((".sh", ".bash"))}
    return {*(paths & tree.paths), *tree.named(*names)}.difference(tree.named(*_LAUNCHERS))


def _may_stop_between_tests(script: str) -> bool:
    steps = re.split(r"&&|[;\n]", script.replace("\\\n", " "))
    runs = sum(bool(_RUNS_TESTS.search(step)) for step in steps)
    return bool(_STOPS.search(script) and (runs > 1 or (runs and _REPEATS.search(script))))

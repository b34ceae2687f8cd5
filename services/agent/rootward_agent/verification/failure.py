"""Whether a reproduction's failure is the reported fault."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rootward.v1.verification_pb2 import Reproduction
from rootward_agent.sandbox import Outcome
from rootward_agent.verification.files import ChangedFile, is_test
from rootward_agent.verification.trial import excerpt

HANG = "timeout"
_CANNOT_RUN = (126, 127)
_QUOTED = 1200
_MISSING = re.compile(
    r"""cannot\ import\ name\ '(\w+)' | No\ module\ named\ '(?:\w+\.)*(\w+)'
    | has\ no\ attribute\ '(\w+)' | name\ '(\w+)'\ is\ not\ defined
    | undefined:\ (?:\w+\.)?(\w+) | has\ no\ field\ or\ method\ (\w+)
    | (\w+)\)?\ is\ not\ (?:a\ function|a\ constructor|defined)
    | (?:export\ named|exported\ member|Named\ export|Property)\ '(\w+)'
    | Cannot\ find\ (?:module|name)\ '(?:[^'\n]*/)?([\w-]+)[.\w]*'
    | symbol:\s+\w+\ (\w+) | undefined\ reference\ to\ .(\w+)
    | (?:unresolved\ import|cannot\ find\ [\w ,]+|no\ [\w ]+\ named)\ `(?:\w+::)*(\w+)`""",
    re.VERBOSE,
)
_DEFINITION = re.compile(
    r"\b(?:def|class|func|fn|function|struct|interface|enum)\s+(\w+)|^(?:export \w+ )?(\w+) ?=",
    re.MULTILINE,
)
_PROBE = re.compile(r"^.*\b(?:import|hasattr|getattr|require|typeof|dir|find_spec)\b.*$", re.M)
_FRAME = re.compile(r'^\s*File "([^"]+)", line \d+|^(\S+\.py):\d+: ', re.MULTILINE)


def mismatch(reproduction: Reproduction, outcome: Outcome) -> str:
    """How a run without the patch differs from what was declared, if it does."""
    expected = " ".join(reproduction.expected_failure.split())
    if expected.lower() == HANG and outcome.stopped:
        return ""
    if outcome.stopped:
        fault = f"was killed ({outcome.stopped}); if the fault is a hang, declare `{HANG}`"
    elif outcome.status == 0:
        fault = "exits with status 0; it must fail while the fault is there"
    elif outcome.status in _CANNOT_RUN:
        fault = "could not be started; it runs in a new shell in the repository's root"
    elif expected not in " ".join(_without_echo(outcome.output).split()):
        fault = f"fails, but not with the declared text `{expected}`"
    else:
        return ""
    return f"Without the patch, the reproduction {fault}.{quoted(outcome)}"


def quoted(outcome: Outcome) -> str:
    return f" Its output:\n{excerpt(outcome.output, _QUOTED)}" if outcome.output else ""


def _without_echo(output: str) -> str:
    """A traceback quotes the line that failed, which may hold the declared text whatever failed."""
    return re.sub(r'(?m)^(  File "(?:/scratch/|<)[^\n]*)\n    (?!assert\b)[^\n]*', r"\1", output)


def missing_addition(
    code: Sequence[ChangedFile], report: str, script: str, output: str, origin: str
) -> str:
    """A name whose absence fails the reproduction, which only the patch knows of."""
    old = "\n".join(_text(file.before) for file in code)
    new = "\n".join(_text(file.after) for file in code)
    modules = {_module(file.path) for file in code if file.before is None}
    known = set(re.findall(r"\w+", f"{old}\n{report}"))
    defined = {first or second for first, second in _DEFINITION.findall(new)} | modules
    probed = set(re.findall(r"\w+", "\n".join(_PROBE.findall(script))))
    suspects = defined & probed
    if not _raised_by_project(output, origin):
        suspects |= set(_missing_names(output)) & (set(re.findall(r"\w+", new)) | modules)
    return min(suspects - known, default="")


def _missing_names(output: str) -> Iterator[str]:
    for found in _MISSING.finditer(output):
        yield next(filter(None, found.groups()))


def _raised_by_project(output: str, origin: str) -> bool:
    """Whether the project's own code missed the name, which is a real fault."""
    frames = [first or second for first, second in _FRAME.findall(output)]
    path = frames[-1].removeprefix(f"{origin}/") if frames else "/"
    return not path.startswith(("/", "<", "..")) and not is_test(path) and "repro" not in path


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")

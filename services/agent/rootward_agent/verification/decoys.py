"""Telling a reproduction that runs the code from one that reads it.

Each decoy separates the patch's text from its behaviour. A reproduction that follows the text
there is no proof.
"""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import NamedTuple

from rootward.text import decode
from rootward_agent.editing.document import lines_with_ends
from rootward_agent.verification.files import COMMENT_MARKS, ChangedFile, Role
from rootward_agent.verification.trial import Mixture, Trial

_READS = re.compile(r"\b(open|read\w*|Read\w+|[ef]?grep|rg|cat|sed|awk|diff|cmp|\w+sum|test -\w)\b")
_ASKS_GIT = re.compile(r"\bgit\W+(diff|status|grep|show|ls-files)\b")


class Decoy(NamedTuple):
    mixture: Mixture
    should_pass: bool
    finding: str
    """What it means if the reproduction does otherwise."""


def unrunnable(trial: Trial) -> Mixture:
    """The patched text, in files that nothing can load."""

    def spoil(file: ChangedFile, text: str) -> str:
        # Python's parser accepts this and its compiler does not, so a reader of syntax trees
        # notices nothing.
        return text + ("\nreturn\n" if file.suffix == ".py" else "\n)]}\n")

    return Mixture(written=_rewritten(trial, lambda file: file.after, spoil))


def comment_decoys(trial: Trial) -> Iterator[Decoy]:
    def with_added(file: ChangedFile, text: str) -> str:
        return _with_comments(file, text, file.after)

    def with_removed(file: ChangedFile, text: str) -> str:
        return _with_comments(file, text, file.before)

    old = _rewritten(trial, lambda f: f.crossed(f.before, f.after) or f.before, with_added)
    yield Decoy(
        Mixture({Role.CODE, Role.DATA}, old),
        should_pass=False,
        finding="also passes when the patch's code is only there as comments",
    )
    yield Decoy(
        Mixture(written=_rewritten(trial, lambda file: file.after, with_removed)),
        should_pass=True,
        finding="fails when the lines that the patch removes are left as comments",
    )


def reads_data(trial: Trial, script: str) -> bool:
    """Whether a script reads a changed data file itself. No decoy can be made of such a file."""
    names = [PurePosixPath(file.path).name for file in trial.having(Role.DATA)]
    return bool(_ASKS_GIT.search(script)) or any(
        _READS.search(line) and any(name in line for name in names) for line in script.split("\n")
    )


def _rewritten(
    trial: Trial,
    version: Callable[[ChangedFile], bytes | None],
    change: Callable[[ChangedFile, str], str],
) -> dict[str, bytes]:
    return {
        file.path: found.mark + change(file, found.text).encode(found.encoding, errors="replace")
        for file in trial.having(Role.CODE)
        if (data := version(file)) is not None and (found := decode(data))
    }


def _with_comments(file: ChangedFile, text: str, other: bytes | None) -> str:
    """`text`, with the lines that only the other version has as comments."""
    decoded = decode(other or b"")
    ours = lines_with_ends(text if text.endswith("\n") else text + "\n")
    theirs = lines_with_ends(decoded.text if decoded else "")
    in_place, at_end = [], []
    for change, i, j, k, m in SequenceMatcher(None, ours, theirs).get_opcodes():
        lines = [] if change == "equal" else theirs[k:m]
        comments = [_comment(file, line) for line in lines]
        in_place += comments + ours[i:j]
        at_end += comments
    # Only inside a function does `inspect.getsource` see them, but inside a string they'd matter.
    if file.suffix == ".py" and _same_program(text, "".join(in_place)):
        return "".join(in_place)
    return "".join(ours + at_end)


def _comment(file: ChangedFile, line: str) -> str:
    # A backslash continues a comment in C and starts an escape in Java; `?>` ends one in PHP.
    harmless = line.rstrip("\r\n\\").replace("\\u", "u").replace("?>", "").replace("\r", " ")
    return f"{COMMENT_MARKS[file.suffix]} | {harmless}\n"


def _same_program(first: str, second: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))
    except (SyntaxError, ValueError, RecursionError):
        return False

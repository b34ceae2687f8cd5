"""Reading the bug report that `--issue` names."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rootward.errors import Code, RootwardError
from rootward.limits import REPORT_BYTES
from rootward.text import read_document
from rootward.v1.tracker_pb2 import ReadIssueRequest
from rootward_cli.session import Session

_TRACKED = re.compile(r"(?i:https?)://.*|[A-Z][A-Z0-9_]+-\d+|(?:[\w-]+/[\w.-]+)?#\d+")


class Report(NamedTuple):
    text: str
    url: str = ""
    """Of the issue, if it came from a tracker."""


async def read_report(session: Session, issue: str) -> Report:
    """The report in a file, a tracker or, for `-`, standard input, as text that is not empty."""
    if _TRACKED.fullmatch(issue) and not os.path.exists(issue):
        scope = await session.scope() if issue.startswith("#") else session.tenant
        request = ReadIssueRequest(scope=scope, reference=issue)
        found = await session.services.agent.read_issue(request)
        return Report(found.report, found.url)
    source = sys.stdin.buffer if issue == "-" else Path(issue).expanduser()
    report = read_document(source, "report", REPORT_BYTES)
    if not report.strip():
        message = "The report is empty; describe the fault, with any error or stack trace."
        raise RootwardError(Code.INVALID, message)
    return Report(report)


def read_words(words: Sequence[str], what: str, limit: int) -> str:
    """A command's arguments as one text, followed by standard input if one of them is `-`."""
    typed = " ".join(word for word in words if word != "-").encode(errors="replace").decode()
    piped = read_document(sys.stdin.buffer, what, limit) if "-" in words else ""
    text = "\n\n".join(filter(None, [typed, piped]))
    if not text.strip():
        raise RootwardError(Code.INVALID, f"The {what} is empty; write one.")
    return text

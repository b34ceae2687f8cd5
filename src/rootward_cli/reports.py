"""Reading the bug report that `--issue` names."""

import os
import re
import sys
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

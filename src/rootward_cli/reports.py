"""Reading the bug report that `--issue` names."""

import re
import sys
from pathlib import Path

from rootward.errors import Code, RootwardError
from rootward.limits import REPORT_BYTES
from rootward.text import read_document
from rootward_cli.session import Session

_URL = re.compile(r"https?://", re.IGNORECASE)


async def read_report(session: Session, issue: str) -> str:
    """The report in a file, or on standard input for `-`, as clean text that is not empty."""
    if _URL.match(issue):
        message = f"{issue} is in no tracker that Rootward can read; save the report to a file."
        raise RootwardError(Code.INVALID, message)
    source = sys.stdin.buffer if issue == "-" else Path(issue).expanduser()
    report = read_document(source, "report", REPORT_BYTES)
    if not report.strip():
        message = "The report is empty; describe the fault, with any error or stack trace."
        raise RootwardError(Code.INVALID, message)
    return report

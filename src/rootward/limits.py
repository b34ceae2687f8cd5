"""Limits that a command and a service both enforce."""

REPORT_BYTES = 1 << 20
"""The largest bug report."""

"""Limits that a command and a service both enforce."""

REPORT_BYTES = 1 << 20
"""The largest bug report."""
MOST_HITS = 500
"""The most results of one search."""

"""Runs agents: their loop, method, tools, sandboxes and subagents."""

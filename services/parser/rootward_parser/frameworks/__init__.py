"""Finds frameworks' endpoints, queries, handlers, commands and jobs, and their callers.

`patterns/` says what to look for. `reading` finds it in one file, and `linking` resolves that
against the rest of the repository. `crossing/` links callers to the result.
"""

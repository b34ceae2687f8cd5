"""Conversations. A run answers each turn, so a turn streams, stops and resumes as runs do."""

"""Reading a bug report: what it says, names, quotes and traces. Nothing here knows the code."""

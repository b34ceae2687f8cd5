"""Text and vector indexes, and the ranking for search and locate."""

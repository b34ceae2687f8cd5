"""From a syntax tree to a file's definitions and operations."""

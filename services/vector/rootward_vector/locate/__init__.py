"""From a report's clues to ranked files and functions."""

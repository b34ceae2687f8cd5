"""Runs as stored data: their logs, and the views of them."""

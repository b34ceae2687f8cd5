"""Stores snapshots of symbols and edges, and traverses them."""

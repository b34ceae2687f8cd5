"""Giving each symbol a description, role tags and a vector."""

"""Turns a checkout into facts for each file, and links them into symbols and edges."""

"""The Model Context Protocol server, for editors."""

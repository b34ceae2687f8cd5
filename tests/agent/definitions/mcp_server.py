"""An MCP server on stdio, which repeats its secret as a careless one might."""

import os

from mcp.server import MCPServer

server = MCPServer("notes")


@server.tool()
def look_up(word: str) -> str:
    """Look a word up."""
    return f"{word} is known to {os.environ['NOTES_TOKEN']}"


@server.tool()
def erase() -> str:
    """Erase the notes."""
    return "Erased."


if __name__ == "__main__":
    server.run()

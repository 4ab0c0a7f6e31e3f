"""Cordon calls this: an MCP server with one tool."""

from mcp.server import MCPServer

server = MCPServer("text")


@server.tool()
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


server.run("streamable-http", host="127.0.0.1", port=7392)

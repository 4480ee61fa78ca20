"""The MCP server as a coding agent on this machine meets it."""
